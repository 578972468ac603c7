#include "runtime/data/share.h"

#include "runtime/base/limits.h"
#include "runtime/data/partition.h"

gnn_status share_nodes(Dataset *dataset, Ranks *ranks, const int32_t *part_of_node) {
    Pool *pool = &dataset->pool;
    Share *share = &dataset->share;
    share->ranks = ranks;
    share->own.rows = dataset->type_count;
    int32_t count = 0;
    TRY_ARRAY(pool, share->owner, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        share->owner[node] = (uint16_t)(part_of_node[node] % ranks->job.count);
        count += owns_node(dataset, node);
    }
    TRY_ZEROS(pool, share->own_row, dataset->nodes);
    TRY_ZEROS(pool, share->own.start, dataset->type_count + 1);
    TRY_ARRAY(pool, share->own.index, count);
    count = 0;
    for (int32_t t = 0; t < dataset->type_count; t++) {
        const NodeType *type = &dataset->types[t];
        for (int32_t id = 0; id < type->count; id++) {
            if (!owns_node(dataset, type->first + id)) continue;
            share->own_row[type->first + id] = count - share->own.start[t];
            share->own.index[count++] = id;
        }
        share->own.start[t + 1] = count;
    }
    return GNN_OK;
}

gnn_status keep_own_features(Dataset *dataset) {
    for (int32_t t = 0; dataset->share.ranks && t < dataset->type_count; t++) {
        Features *x = &dataset->types[t].features;
        if (!x->width || is_sparse(x) || x->is_own) continue;
        Numbers all = x->values;
        int64_t count = own_count(dataset, t), width = x->width;
        TRY_POOL(x->values.data, pool_array(&dataset->pool, count * width, dtype_bytes(all.dtype)));
        for (int64_t r = 0; r < count; r++) {
            copy_numbers(numbers_from(x->values, r * width),
                         numbers_from(all, own_ids(dataset, t)[r] * width), width);
        }
        x->is_own = true;
        dataset_release(dataset, all.data);
    }
    return GNN_OK;
}

gnn_status share_whole(Dataset *dataset, Ranks *ranks) {
    Pool *pool = &dataset->pool;
    int32_t *part_of_node;
    dataset->share = (Share){.fingerprint = fingerprint(dataset)};
    TRY(ranks_agree(ranks, dataset->share.fingerprint + checksum_of_edges(dataset), pool->error));
    TRY_ZEROS(pool, part_of_node, dataset->nodes);
    if (is_first_rank(ranks)) TRY(choose_parts(dataset, ranks->job.count, pool, part_of_node));
    TRY(ranks_add(ranks, (Numbers){part_of_node, DTYPE_I32}, dataset->nodes, pool->error));
    TRY(share_nodes(dataset, ranks, part_of_node));
    pool_release(pool, part_of_node);
    return keep_own_features(dataset);
}

gnn_status join_edges(Dataset *dataset, int32_t set, Edges *edges) {
    const Share *share = &dataset->share;
    const int32_t *ids = share->whole_ids + dataset->edge_sets[set].first;
    Edges all;
    EdgeArray arrays[EDGE_ARRAYS];
    TRY(allocate_edges_like(dataset, edges, share->whole_counts[set], &all));
    list_edge_arrays(&all, dataset->dtype, arrays);
    for (const EdgeArray *a = arrays; a < arrays + EDGE_ARRAYS; a++) {
        if (*a->data) memset(*a->data, 0, pool_array_bytes(*a->data));
    }
    for (int32_t e = 0; e < edges->count; e++)
        copy_edge(dataset->dtype, &all, ids[e], edges, e, false);
    release_edge_arrays(&dataset->pool, edges);
    *edges = all;
    for (const EdgeArray *a = arrays; a < arrays + EDGE_ARRAYS; a++) {
        TRY(ranks_add(share->ranks, (Numbers){*a->data, a->dtype},
                      *a->data ? (int64_t)all.count * a->width : 0, dataset->pool.error));
    }
    return GNN_OK;
}

static gnn_status swap(Ranks *ranks, Transfer *transfers, int32_t rows, gnn_error *error) {
    TRY(ranks_agree(ranks, (uint64_t)rows, error));
    ranks_start(ranks, transfers, 2 * ranks->job.count);
    ranks->module->wait(transfers, 2 * ranks->job.count);
    return GNN_OK;
}

static Transfer of_ids(int32_t *ids, int32_t count, int peer, bool is_outgoing) {
    return (Transfer){ids, count, sizeof *ids, peer, is_outgoing, NULL};
}

gnn_status trade_lists(Ranks *ranks, Pool *pool, const Csr *sent, Csr *received) {
    int peers = ranks->job.count;
    int32_t each = sent->rows / peers, *sizes;
    Transfer *in, *out;
    *received = *sent;
    TRY_ARRAY(pool, in, 2 * (int64_t)peers);
    TRY_ARRAY(pool, sizes, sent->rows);
    TRY_ZEROS(pool, received->start, sent->rows + 1);
    out = in + peers;
    for (int32_t r = 0; r < sent->rows; r++) sizes[r] = sent->start[r + 1] - sent->start[r];
    for (int32_t peer = 0, first = 0; peer < peers; peer++, first += each) {
        in[peer] = of_ids(received->start + 1 + first, each, peer, false);
        out[peer] = of_ids(sizes + first, each, peer, true);
    }
    TRY(swap(ranks, in, sent->rows, pool->error));
    for (int32_t r = 0; r < sent->rows; r++) {
        if (received->start[r + 1] > MAX_ENTRIES - received->start[r]) {
            return FAIL(pool->error, GNN_ERROR_DATA,
                        "the nodes that other ranks ask for are over the limit of %d", MAX_ENTRIES);
        }
        received->start[r + 1] += received->start[r];
    }
    TRY_ARRAY(pool, received->index, csr_entries(received));
    for (int32_t peer = 0, first = 0; peer < peers; peer++, first += each) {
        const int32_t *from = received->start + first, *to = sent->start + first;
        in[peer] = of_ids(received->index + *from, from[each] - *from, peer, false);
        out[peer] = of_ids(sent->index + *to, to[each] - *to, peer, true);
    }
    return swap(ranks, in, sent->rows, pool->error);
}
