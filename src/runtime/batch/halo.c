#include "runtime/batch/halo.h"

// ---- Order ----

static gnn_status order_inner_edges(Pool *pool, Pool *scratch, const Dataset *dataset,
                                    OrderRequest request, NodeOrder *order) {
    const Csr *edges = &dataset->edges;
    int32_t count = csr_entries(&dataset->share.own), *nodes, *number, entries = 0;
    Csr inner = {.rows = count, .columns = count};
    TRY_ARRAY(scratch, nodes, count);
    TRY_ARRAY(scratch, number, dataset->nodes);
    for (int32_t node = 0, next = 0; node < dataset->nodes; node++) {
        number[node] = owns_node(dataset, node) ? next++ : -1;
        if (number[node] < 0) continue;
        nodes[number[node]] = node;
        entries += edges->start[node + 1] - edges->start[node];
    }
    TRY_ZEROS(scratch, inner.start, (int64_t)count + 1);
    TRY_ARRAY(scratch, inner.index, entries);
    for (int32_t i = 0, kept = 0; i < count; i++) {
        for (int32_t j = edges->start[nodes[i]]; j < edges->start[nodes[i] + 1]; j++) {
            inner.index[kept] = number[edges->index[j]];
            kept += inner.index[kept] >= 0;
        }
        inner.start[i + 1] = kept;
    }
    TRY(choose_order(pool, &inner, request, order));
    for (int32_t i = 0; order->nodes && i < count; i++) order->nodes[i] = nodes[order->nodes[i]];
    return GNN_OK;
}

gnn_status order_own_nodes(Pool *pool, const Dataset *dataset, OrderRequest request,
                           NodeOrder *order) {
    *order = (NodeOrder){.kind = ORDER_AUTO};
    if (!may_reorder(request)) return GNN_OK;
    Pool scratch = pool_like(pool);
    gnn_status status = order_inner_edges(pool, &scratch, dataset, request, order);
    pool_clear(&scratch);
    return status;
}

gnn_status put_interior_first(Batch *batch, int32_t **nodes) {
    const Csr *edges = &batch->dataset->edges;
    int32_t *waits;
    Csr sorted;
    TRY_ZEROS(&batch->filling, waits, batch->node_count);
    for (int32_t i = 0; i < batch->node_count; i++) {
        const int32_t *start = edges->start + (*nodes)[i];
        for (int32_t j = start[0]; j < start[1] && !waits[i]; j++)
            waits[i] = !owns_node(batch->dataset, edges->index[j]);
    }
    TRY(csr_group(&batch->filling, waits, *nodes, batch->node_count, 2, &sorted));
    pool_release(&batch->filling, waits);
    pool_release(&batch->filling, *nodes);
    *nodes = sorted.index;
    return GNN_OK;
}

gnn_status measure_hops_across(Batch *batch, Selection selection, const int32_t *nodes,
                               int32_t *hops) {
    const Dataset *dataset = batch->dataset;
    const Csr *edges = &dataset->edges;
    uint8_t *nearness; // ALL_HOPS less the hops, so that the nearest is the largest
    TRY_ARRAY(&batch->filling, nearness, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        int32_t example = example_of(dataset, node);
        nearness[node] = example >= 0 && selection.roles[example] & selection.focus ? ALL_HOPS : 0;
    }
    for (int ring = ALL_HOPS; ring > ALL_HOPS - selection.hops; ring--) {
        for (const int32_t *node = nodes; node < nodes + batch->node_count; node++) {
            if (nearness[*node] != ring) continue;
            for (int32_t j = edges->start[*node]; j < edges->start[*node + 1]; j++) {
                if (!nearness[edges->index[j]]) nearness[edges->index[j]] = (uint8_t)(ring - 1);
            }
        }
        TRY(ranks_reduce(dataset->share.ranks, nearness, dataset->nodes, UNIT_BYTE, REDUCE_MAX,
                         batch->pool.error));
    }
    for (int32_t i = 0; i < batch->node_count; i++) hops[i] = ALL_HOPS - nearness[nodes[i]];
    pool_release(&batch->filling, nearness);
    return GNN_OK;
}

// ---- Halos ----

// The other ranks' nodes that the batch reads, in the order in which it first does.
typedef struct Wanted {
    Batch *batch;
    Pool scratch;
    int32_t count, *nodes, *keys; // by owner, type and ring
} Wanted;

static int32_t key_of(const Dataset *dataset, int owner, int32_t type, int ring) {
    return (owner * dataset->type_count + type) * RINGS + ring;
}

// Until the halo is laid out, a wanted node's column is its place in the list. What an earlier
// batch left there leads to another node, or past the end.
static gnn_status want(Wanted *w, const int32_t *senders, int32_t count, int ring, bool *has_any) {
    const Dataset *dataset = w->batch->dataset;
    for (const int32_t *node = senders; node < senders + count; node++) {
        if (owns_node(dataset, *node)) continue;
        int32_t *place = &w->batch->column[*node];
        *has_any = true;
        if ((uint32_t)*place < (uint32_t)w->count && w->nodes[*place] == *node) continue;
        TRY_RESERVE(&w->scratch, w->nodes, (int64_t)w->count + 1);
        TRY_RESERVE(&w->scratch, w->keys, (int64_t)w->count + 1);
        *place = w->count++;
        w->nodes[*place] = *node;
        w->keys[*place] =
            key_of(dataset, dataset->share.owner[*node], type_of_node(dataset, *node), ring);
    }
    return GNN_OK;
}

static gnn_status want_senders(Wanted *w, int32_t type, int ring) {
    const Batch *batch = w->batch;
    const BatchNodes *own = &batch->types[type];
    const Sample *sample = batch->sample;
    const int32_t *start = sample ? sample->start : batch->dataset->edges.start;
    const int32_t *senders = sample ? sample->sender : batch->dataset->edges.index;
    bool waits = false;
    for (int32_t r = nodes_before(batch, type, ring); r < own->reach[ring]; r++) {
        int32_t row = !sample        ? batch->dataset->types[type].first + own->ids[r]
                      : own->sampled ? own->sampled[r]
                                     : r;
        if (!sample || row < expanded_in(sample)) {
            TRY(want(w, senders + start[row], start[row + 1] - start[row], ring + (ring < ALL_HOPS),
                     &waits));
        }
        batch->halos[type].interior[ring] += !waits;
    }
    return GNN_OK;
}

// Gives each ring and rank its start, from lists that are by key.
static gnn_status count_rows(Batch *batch, int32_t type, const Csr *lists, int32_t **starts) {
    int peers = batch->dataset->share.ranks->job.count;
    TRY_ZEROS(&batch->filling, *starts, RINGS * peers + 1);
    for (int i = 0; i < RINGS * peers; i++) {
        const int32_t *start = lists->start + key_of(batch->dataset, i % peers, type, i / peers);
        (*starts)[i + 1] = (*starts)[i] + start[1] - start[0];
    }
    return GNN_OK;
}

static gnn_status lay_out(Batch *batch, int32_t type, const Csr *wanted, const Csr *asked) {
    Halo *halo = &batch->halos[type];
    const BatchNodes *own = &batch->types[type];
    int32_t first = batch->dataset->types[type].first, extended = 0, sent = 0;
    TRY(count_rows(batch, type, wanted, &halo->received));
    TRY(count_rows(batch, type, asked, &halo->sent));
    TRY_ARRAY(&batch->filling, halo->ids, extended_before(batch, type, RINGS));
    TRY_ARRAY(&batch->filling, halo->sent_places, before_ring(batch, halo->sent, RINGS));
    for (int ring = 0; ring < RINGS; ring++) {
        for (int32_t r = nodes_before(batch, type, ring); r < own->reach[ring]; r++)
            halo->ids[extended++] = own->ids[r];
        for (int peer = 0; peer < batch->dataset->share.ranks->job.count; peer++) {
            int32_t key = key_of(batch->dataset, peer, type, ring);
            for (int32_t j = wanted->start[key]; j < wanted->start[key + 1]; j++)
                halo->ids[extended++] = wanted->index[j] - first;
            for (int32_t j = asked->start[key]; j < asked->start[key + 1]; j++)
                halo->sent_places[sent++] = batch->place[asked->index[j]];
        }
    }
    for (int32_t r = 0; r < extended; r++) batch->column[first + halo->ids[r]] = r;
    return GNN_OK;
}

static gnn_status find_with(Wanted *w) {
    Batch *batch = w->batch;
    const Dataset *dataset = batch->dataset;
    Ranks *ranks = dataset->share.ranks;
    bool unused;
    for (int32_t i = 0; batch->pairs && i < batch->pairs->count; i++) {
        if (owns_node(dataset, batch->pairs->receivers[i]))
            TRY(want(w, batch->pairs->senders + i, 1, 0, &unused));
    }
    for (int ring = 0; ring < RINGS; ring++) {
        for (int32_t t = 0; t < dataset->type_count; t++) TRY(want_senders(w, t, ring));
    }
    Csr wanted, asked;
    TRY(csr_group(&w->scratch, w->keys, w->nodes, w->count, key_of(dataset, ranks->job.count, 0, 0),
                  &wanted));
    TRY(trade_lists(ranks, &w->scratch, &wanted, &asked));
    for (int32_t t = 0; t < dataset->type_count; t++) TRY(lay_out(batch, t, &wanted, &asked));
    return GNN_OK;
}

gnn_status find_halos(Batch *batch) {
    Wanted wanted = {.batch = batch, .scratch = pool_like(&batch->pool)};
    TRY_ZEROS(&batch->filling, batch->halos, batch->dataset->type_count);
    gnn_status status = find_with(&wanted);
    pool_clear(&wanted.scratch);
    return status;
}
