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

enum { NEAR_ROWS = 4096 }; // this many rows fit in a cache at the usual widths

// How much reuse an order gives, as fractions of the edges.
typedef struct Reuse {
    double near;  // edges whose ends are within NEAR_ROWS of each other
    double tiled; // edges in dense windows; 0 where tiles would not be used
} Reuse;

typedef struct NodeOrder {
    OrderKind kind; // ORDER_AUTO: no other order was tried
    int32_t *nodes; // the nodes in their new order, or NULL to keep the graph's own
    Reuse before, after;
} NodeOrder;

bool may_reorder(OrderRequest request);
gnn_status choose_order(Pool *pool, const Csr *edges, OrderRequest request, NodeOrder *order);
