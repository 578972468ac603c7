// A rank's batch of a graph that ranks share: how its nodes are ordered, and whose rows it needs.
#pragma once

#include "runtime/batch/batch.h"

// As choose_order, but of this rank's nodes, by the edges among them.
gnn_status order_own_nodes(Pool *pool, const Dataset *dataset, OrderRequest request,
                           NodeOrder *order);

// Moves to the front the nodes whose senders are all this rank's, since those need not wait for a
// halo.
gnn_status put_interior_first(Batch *batch, int32_t **nodes);

// Gives each of the batch's nodes its hops from the focus, along any rank's edges.
gnn_status measure_hops_across(Batch *batch, Selection selection, const int32_t *nodes,
                               int32_t *hops);

// Finds the rows that this rank receives and sends. All ranks call it together, once the batch has
// its nodes and pairs.
gnn_status find_halos(Batch *batch);

// The number of this rank's own nodes of a type in the rings before `ring`.
static inline int32_t nodes_before(const Batch *batch, int32_t type, int ring) {
    return ring ? batch->types[type].reach[ring - 1] : 0;
}

static inline int32_t before_ring(const Batch *batch, const int32_t *starts, int ring) {
    return starts[(ptrdiff_t)ring * batch->dataset->share.ranks->job.count];
}

static inline int32_t extended_before(const Batch *batch, int32_t type, int ring) {
    return nodes_before(batch, type, ring) + before_ring(batch, batch->halos[type].received, ring);
}
