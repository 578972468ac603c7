// Orders nodes so that neighbours are near each other, and an aggregation finds its inputs in the
// cache.
#pragma once

#include "runtime/graph/csr.h"

typedef struct NodeOrder {
    int32_t *nodes; // NULL where the graph's own order is about as good
    // The share of edges whose ends are near each other.
    double near_before, near_after;
} NodeOrder;

gnn_status order_by_community(Pool *pool, const Csr *edges, NodeOrder *order);
