// Chooses a batch's nodes and their order.
#include "runtime/graph/batch.h"

#include <string.h>

gnn_status batch_init(Batch *batch, const Dataset *dataset, const Pool *like) {
    *batch = (Batch){.pool = pool_like(like), .filling = pool_like(like), .dataset = dataset};
    TRY_ARRAY(&batch->pool, batch->place, dataset->nodes);
    return GNN_OK;
}

void batch_free(Batch *batch) {
    pool_clear(&batch->filling);
    pool_clear(&batch->pool);
}

gnn_status batch_reorder(Batch *batch, OrderRequest request) {
    return choose_order(&batch->pool, &batch->dataset->edges, request, &batch->order);
}

static gnn_status list_nodes(Batch *batch, Selection selection) {
    const Csr *members = &batch->dataset->members;
    batch->graph_count = selection.graphs ? selection.graph_count : members->rows;
    TRY_ARRAY(&batch->filling, batch->graphs, batch->graph_count);
    batch->node_count = 0;
    for (int32_t i = 0; i < batch->graph_count; i++) {
        int32_t graph = batch->graphs[i] = selection.graphs ? selection.graphs[i] : i;
        batch->node_count += members->start[graph + 1] - members->start[graph];
    }
    TRY_ARRAY(&batch->filling, batch->nodes, batch->node_count);
    if (!selection.graphs && batch->order.nodes) {
        memcpy(batch->nodes, batch->order.nodes, (size_t)batch->node_count * sizeof(int32_t));
        return GNN_OK;
    }
    for (int32_t i = 0, count = 0; i < batch->graph_count; i++) {
        int32_t graph = batch->graphs[i];
        for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
            batch->nodes[count++] = members->index[j];
        }
    }
    return GNN_OK;
}

static void record_places(Batch *batch) {
    for (int32_t i = 0; i < batch->node_count; i++) batch->place[batch->nodes[i]] = i;
}

// A search against the direction of the edges, from the nodes in focus.
static gnn_status measure_hops(Batch *batch, Selection selection, int32_t *hops) {
    const Csr *edges = &batch->dataset->edges;
    int32_t *queue, queued = 0;
    TRY_ARRAY(&batch->filling, queue, batch->node_count);
    for (int32_t i = 0; i < batch->node_count; i++) {
        hops[i] = selection.roles[batch->nodes[i]] & selection.focus ? 0 : ALL_HOPS;
        if (hops[i] == 0) queue[queued++] = i;
    }
    for (int32_t next = 0; next < queued && queued < batch->node_count; next++) {
        int32_t node = batch->nodes[queue[next]], farther = hops[queue[next]] + 1;
        if (farther > selection.hops) break;
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t sender = batch->place[edges->index[j]];
            if (hops[sender] <= farther) continue;
            hops[sender] = farther;
            queue[queued++] = sender;
        }
    }
    pool_release(&batch->filling, queue);
    return GNN_OK;
}

gnn_status batch_fill(Batch *batch, Selection selection) {
    pool_clear(&batch->filling);
    batch->prepared = NULL;
    TRY(list_nodes(batch, selection));
    record_places(batch);
    for (int h = 0; h <= ALL_HOPS; h++) batch->reach[h] = batch->node_count;
    if (!selection.focus || batch->dataset->per_graph) return GNN_OK;

    int32_t *hops;
    TRY_ARRAY(&batch->filling, hops, batch->node_count);
    TRY(measure_hops(batch, selection, hops));
    Csr rings;
    TRY(csr_group(&batch->filling, hops, batch->nodes, batch->node_count, ALL_HOPS + 1, &rings));
    for (int h = 0; h <= ALL_HOPS; h++) batch->reach[h] = rings.start[h + 1];
    pool_release(&batch->filling, hops);
    pool_release(&batch->filling, batch->nodes);
    batch->nodes = rings.index;
    record_places(batch);
    return GNN_OK;
}
