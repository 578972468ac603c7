// Orders nodes so that neighbours are near each other.
#pragma once

#include "runtime/base/csr.h"

// Copies at most `most` of each node's edges, evenly spaced, into `sample`.
gnn_status sample_edges(Pool *pool, const Csr *edges, int32_t most, Csr *sample);

enum { EDGES_FOR_COMMUNITIES = 24 };

// Lists the nodes community by community, going by a sample from sample_edges.
gnn_status order_by_community(Pool *pool, const Csr *sample, int32_t **nodes);
