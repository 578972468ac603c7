// Chooses the order of a graph's nodes. A new order is kept only where it raises reuse: gathered
// rows stay in a cache, or windows become dense enough for tiles.
#pragma once

#include "runtime/order/tiles.h"

typedef enum OrderKind { ORDER_AUTO, ORDER_OWN, ORDER_COMMUNITY, ORDER_DEGREE } OrderKind;

typedef struct OrderRequest {
    OrderKind kind;
    bool for_cache;     // the gathered rows outgrow a cache
    TileSettings tiles; // TILING_OFF where there are none
    int threads;
} OrderRequest;

enum { NEAR_ROWS = 4096 }; // that many fit in a cache at the usual widths

// Shares of the edges.
typedef struct Reuse {
    double near;  // whose ends are within NEAR_ROWS of each other
    double tiled; // that lie in dense windows; 0 where that was not asked
} Reuse;

typedef struct NodeOrder {
    OrderKind kind; // ORDER_AUTO: no other order was tried
    int32_t *nodes; // NULL for the graph's own
    Reuse before, after;
} NodeOrder;

bool may_reorder(OrderRequest request);
gnn_status choose_order(Pool *pool, const Csr *edges, OrderRequest request, NodeOrder *order);
