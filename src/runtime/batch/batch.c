// Chooses a batch's nodes and their order.
#include "runtime/batch/batch.h"

#include <string.h>

#include "runtime/batch/halo.h"
#include "runtime/batch/prepare.h"

gnn_status batch_init(Batch *batch, const Dataset *dataset, DType dtype, const Pool *like) {
    *batch = (Batch){.pool = pool_like(like),
                     .filling = pool_like(like),
                     .dataset = dataset,
                     .is_shared = dataset->share.ranks != NULL,
                     .dtype = dtype};
    TRY_ZEROS(&batch->pool, batch->types, dataset->type_count);
    TRY_ARRAY(&batch->pool, batch->place, dataset->nodes);
    batch->column = batch->place;
    if (has_halo(dataset)) TRY_ZEROS(&batch->pool, batch->column, dataset->nodes);
    return GNN_OK;
}

void batch_free(Batch *batch) {
    pool_clear(&batch->filling);
    pool_clear(&batch->pool);
}

static bool asks_the_same(OrderRequest a, OrderRequest b) {
    return a.kind == b.kind && a.for_cache == b.for_cache && a.tiles.tiling == b.tiles.tiling &&
           a.tiles.height == b.tiles.height && a.tiles.width == b.tiles.width &&
           a.tiles.threshold == b.tiles.threshold;
}

gnn_status batch_reorder(Batch *batch, OrderRequest request) {
    if (batch->is_ordered && asks_the_same(request, batch->order_request)) return GNN_OK;
    batch->is_ordered = batch->is_whole = false;
    pool_release(&batch->pool, batch->order.nodes);
    TRY(batch->is_shared
            ? order_own_nodes(&batch->pool, batch->dataset, request, &batch->order)
            : choose_order(&batch->pool, &batch->dataset->edges, request, &batch->order));
    batch->is_ordered = true;
    batch->order_request = request;
    return GNN_OK;
}

// Of all types, by the dataset's numbers.
static gnn_status list_nodes(Batch *batch, Selection selection, int32_t **nodes) {
    const Dataset *dataset = batch->dataset;
    const Csr *members = &dataset->members;
    int32_t chosen = selection.graphs ? selection.graph_count : members->rows;
    TRY_ARRAY(&batch->filling, batch->graphs, chosen);
    batch->node_count = batch->graph_count = 0;
    for (int32_t i = 0; i < chosen; i++) {
        int32_t graph = selection.graphs ? selection.graphs[i] : i;
        if (dataset->is_set && !owns_graph(dataset, graph)) continue;
        batch->graphs[batch->graph_count++] = graph;
        batch->node_count += has_halo(dataset) ? csr_entries(&dataset->share.own)
                                               : members->start[graph + 1] - members->start[graph];
    }
    TRY_ARRAY(&batch->filling, *nodes, batch->node_count);
    if (!selection.graphs && batch->order.nodes) {
        memcpy(*nodes, batch->order.nodes, (size_t)batch->node_count * sizeof(int32_t));
        return GNN_OK;
    }
    for (int32_t i = 0, count = 0; i < batch->graph_count; i++) {
        int32_t graph = batch->graphs[i];
        for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
            if (owns_node(dataset, members->index[j])) (*nodes)[count++] = members->index[j];
        }
    }
    return GNN_OK;
}

// A search against the direction of the edges, from the nodes in focus.
static gnn_status measure_hops(Batch *batch, Selection selection, const int32_t *nodes,
                               int32_t *hops) {
    const Csr *edges = &batch->dataset->edges;
    int32_t *queue, queued = 0;
    TRY_ARRAY(&batch->filling, queue, batch->node_count);
    for (int32_t i = 0; i < batch->node_count; i++) {
        int32_t example = example_of(batch->dataset, nodes[i]);
        batch->place[nodes[i]] = i;
        hops[i] = example >= 0 && selection.roles[example] & selection.focus ? 0 : ALL_HOPS;
        if (hops[i] == 0) queue[queued++] = i;
    }
    for (int32_t next = 0; next < queued && queued < batch->node_count; next++) {
        int32_t node = nodes[queue[next]], farther = hops[queue[next]] + 1;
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

// Type after type, and within each by distance from the focus.
static gnn_status group_nodes(Batch *batch, Selection selection, const int32_t *nodes, Csr *rings) {
    const Dataset *dataset = batch->dataset;
    int32_t *keys;
    TRY_ZEROS(&batch->filling, keys, batch->node_count);
    if (selection.focus && dataset->target_level == PER_NODE)
        TRY((has_halo(dataset) ? measure_hops_across : measure_hops)(batch, selection, nodes,
                                                                     keys));
    for (int32_t i = 0, type = 0; dataset->type_count > 1 && i < batch->node_count; i++) {
        while (!is_of_type(&dataset->types[type], nodes[i]))
            type = (type + 1) % dataset->type_count;
        keys[i] += RINGS * type;
    }
    TRY(csr_group(&batch->filling, keys, nodes, batch->node_count, RINGS * dataset->type_count,
                  rings));
    pool_release(&batch->filling, keys);
    return GNN_OK;
}

// Each type's ids are an array of their own, as a device copies whole arrays.
static gnn_status take_type(Batch *batch, int32_t type, const Csr *rings) {
    BatchNodes *own = &batch->types[type];
    const int32_t *start = rings->start + (ptrdiff_t)RINGS * type;
    for (int h = 0; h < RINGS; h++) own->reach[h] = start[h + 1] - start[0];
    TRY_ARRAY(&batch->filling, own->ids, own->reach[ALL_HOPS]);
    for (int32_t i = 0; i < own->reach[ALL_HOPS]; i++) {
        int32_t node = rings->index[start[0] + i];
        batch->place[node] = i;
        own->ids[i] = node - batch->dataset->types[type].first;
    }
    return GNN_OK;
}

static bool holds_already(const Batch *batch, Selection selection) {
    return batch->is_whole && !selection.graphs && selection.roles && !selection.sample &&
           !selection.pairs && selection.focus == batch->whole_focus &&
           selection.hops == batch->whole_hops &&
           memcmp(selection.roles, batch->whole_roles, (size_t)batch->dataset->examples) == 0;
}

static gnn_status note_whole(Batch *batch, Selection selection) {
    if (selection.graphs || !selection.roles || selection.pairs) return GNN_OK;
    TRY_ARRAY(&batch->filling, batch->whole_roles, batch->dataset->examples);
    memcpy(batch->whole_roles, selection.roles, (size_t)batch->dataset->examples);
    batch->whole_focus = selection.focus;
    batch->whole_hops = selection.hops;
    batch->is_whole = true;
    return GNN_OK;
}

static gnn_status split_sample_by_type(Batch *batch, const Sample *sample) {
    const Dataset *dataset = batch->dataset;
    int32_t *types;
    Csr groups;
    TRY_ARRAY(&batch->filling, types, batch->node_count);
    for (int32_t i = 0; i < batch->node_count; i++)
        types[i] = type_of_node(dataset, sample->nodes[i]);
    TRY(csr_group(&batch->filling, types, NULL, batch->node_count, dataset->type_count, &groups));
    batch->sample_place = types;
    for (int32_t t = 0; t < dataset->type_count; t++) {
        BatchNodes *own = &batch->types[t];
        int32_t count = groups.start[t + 1] - groups.start[t];
        own->sampled = groups.index + groups.start[t];
        TRY_ARRAY(&batch->filling, own->ids, count);
        for (int32_t i = 0; i < count; i++) {
            own->ids[i] = sample->nodes[own->sampled[i]] - dataset->types[t].first;
            batch->sample_place[own->sampled[i]] = i;
        }
        for (int h = 0, within = 0; h < RINGS; h++) {
            while (within < count &&
                   (h >= sample->layers || own->sampled[within] < sample->reach[h]))
                within++;
            own->reach[h] = within;
        }
    }
    return GNN_OK;
}

static gnn_status take_sample(Batch *batch, const Sample *sample) {
    batch->node_count = sample->reach[sample->layers];
    batch->graph_count = 0;
    if (batch->dataset->type_count > 1) {
        TRY(split_sample_by_type(batch, sample));
    } else {
        BatchNodes *all = batch->types;
        TRY_ARRAY(&batch->filling, all->ids, batch->node_count);
        memcpy(all->ids, sample->nodes, (size_t)batch->node_count * sizeof *all->ids);
        for (int h = 0; h < RINGS; h++)
            all->reach[h] = sample->reach[h < sample->layers ? h : sample->layers];
    }
    // Pairs need only the seeds, but another rank may ask for any.
    for (int32_t i = 0; i < (has_halo(batch->dataset) ? batch->node_count : sample->reach[0]); i++)
        batch->place[sample->nodes[i]] = batch->sample_place ? batch->sample_place[i] : i;
    return GNN_OK;
}

static gnn_status take_graphs(Batch *batch, Selection selection) {
    int32_t *nodes;
    Csr rings;
    TRY(list_nodes(batch, selection, &nodes));
    if (has_halo(batch->dataset)) TRY(put_interior_first(batch, &nodes));
    TRY(group_nodes(batch, selection, nodes, &rings));
    for (int32_t type = 0; type < batch->dataset->type_count; type++)
        TRY(take_type(batch, type, &rings));
    pool_release(&batch->filling, nodes);
    pool_release(&batch->filling, rings.index);
    return note_whole(batch, selection);
}

// Other ranks' pairs are in a last row of their own.
static gnn_status group_pairs(Batch *batch) {
    const Pairs *pairs = batch->pairs;
    int32_t *rows;
    TRY_ARRAY(&batch->filling, rows, pairs->count);
    for (int32_t i = 0; i < pairs->count; i++) {
        int32_t node = pairs->receivers[i];
        rows[i] = owns_node(batch->dataset, node) ? batch->place[node] : batch->node_count;
    }
    TRY(csr_group(&batch->filling, rows, NULL, pairs->count, batch->node_count + 1,
                  &batch->pair_rows));
    pool_release(&batch->filling, rows);
    return GNN_OK;
}

gnn_status batch_set_pairs(Batch *batch, const Pairs *pairs) {
    forget_matrices(batch, MATRIX_PAIRS);
    pool_release(&batch->filling, batch->pair_rows.start);
    pool_release(&batch->filling, batch->pair_rows.index);
    batch->pair_rows = (Csr){0};
    batch->pairs = pairs;
    batch->focus_count = pairs->count;
    return group_pairs(batch);
}

static gnn_status list_examples(Batch *batch) {
    Rows rows = rows_of_examples(batch->dataset);
    int64_t count = 0;
    if (rows.kind == ROWS_NODES || !batch->sample) {
        TRY(batch_count(batch, rows, &count));
        TRY(batch_user_ids(batch, rows, &batch->examples));
    }
    batch->focus_count = batch->example_count = (int32_t)count;
    if (rows.kind == ROWS_NODES) batch->focus_count = batch->types[rows.type].reach[0];
    for (int64_t i = 0; rows.kind == ROWS_ENTRIES && batch->focus && i < count; i++)
        batch->focus_count -= !(batch->roles[batch->examples[i]] & batch->focus);
    if (batch->pairs) batch->focus_count = batch->pairs->count;
    return GNN_OK;
}

gnn_status batch_fill(Batch *batch, Selection selection) {
    bool is_done = batch->is_handed_on && holds_already(batch, selection);
    batch->is_handed_on = false;
    batch->roles = selection.roles;
    batch->focus = selection.focus;
    if (is_done) return list_examples(batch);
    pool_clear(&batch->filling);
    batch->prepared = NULL;
    batch->pair_rows = (Csr){0};
    for (int32_t t = 0; t < batch->dataset->type_count; t++) batch->types[t].pooled = NULL;
    batch->is_whole = false;
    batch->sample = selection.sample;
    batch->pairs = selection.pairs;
    batch->builder = selection.builder;
    if (batch->builder) {
        memcpy(batch->types->reach, batch->builder->reach, sizeof batch->types->reach);
        batch->example_count = batch->node_count = nodes_in(batch, 0);
        batch->focus_count = batch->types->reach[0];
        return GNN_OK;
    }
    TRY(selection.sample ? take_sample(batch, selection.sample) : take_graphs(batch, selection));
    if (batch->pairs) TRY(group_pairs(batch));
    if (has_halo(batch->dataset)) TRY(find_halos(batch));
    return list_examples(batch);
}
