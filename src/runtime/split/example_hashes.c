#include "runtime/split/example_hashes.h"

#include "runtime/data/encoding.h"
#include "runtime/data/share.h"

// As a float32, so that the run's number type plays no part; nor do zeros, so that sparse and dense
// rows agree.
static uint64_t hash_cell(int64_t column, double value) {
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return single == 0 ? 0 : mix64((uint64_t)column << 32 | bits);
}

static uint64_t hash_row(const Features *x, int32_t id, int64_t row) {
    uint64_t sum = 0;
    if (is_sparse(x)) {
        for (int32_t j = x->sparse.start[id]; j < x->sparse.start[id + 1]; j++)
            sum += hash_cell(x->sparse.index[j], number_at(x->values, j));
        return sum;
    }
    for (int64_t c = 0; c < x->width; c++)
        sum += hash_cell(c, number_at(x->values, row * x->stride + c));
    return sum;
}

// Each rank has filled in its own nodes, and has zeros for the others.
static gnn_status join_ranks(const Dataset *dataset, uint64_t *hashes, gnn_error *error) {
    return ranks_reduce(dataset->share.ranks, hashes, dataset->nodes, UNIT_I64, REDUCE_SUM, error);
}

// One round of Weisfeiler and Leman's refinement. With `reverses`, each neighbour counts once, in
// either direction, so that no clean-up of the edges changes it.
static gnn_status add_neighbours(const Dataset *dataset, const Csr *reverses, const uint64_t *own,
                                 Pool *pool, uint64_t **refined) {
    const Csr *sides[] = {&dataset->edges, reverses};
    int32_t *counted_by; // 1 more than the last node that it was a neighbour of
    TRY_ZEROS(pool, *refined, dataset->nodes);
    TRY_ZEROS(pool, counted_by, reverses ? dataset->nodes : 0);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        if (!owns_node(dataset, node)) continue;
        uint64_t sum = mix64(own[node]);
        for (int side = 0; side < 2 && sides[side]; side++) {
            for (int32_t j = sides[side]->start[node]; j < sides[side]->start[node + 1]; j++) {
                int32_t other = sides[side]->index[j];
                if (reverses && (other == node || counted_by[other] == node + 1)) continue;
                if (reverses) counted_by[other] = node + 1;
                sum += own[other];
            }
        }
        (*refined)[node] = mix64(sum);
    }
    pool_release(pool, counted_by);
    return join_ranks(dataset, *refined, pool->error);
}

gnn_status hash_nodes(const Dataset *dataset, Pool *pool, Hashes *nodes) {
    uint64_t *ids, *features, *one_hop;
    TRY_ARRAY(pool, ids, dataset->nodes);
    TRY_ZEROS(pool, features, dataset->nodes);
    for (int32_t t = 0; t < dataset->type_count; t++) {
        const NodeType *type = &dataset->types[t];
        const int32_t *own = own_ids(dataset, t);
        uint64_t of_type = hash_text(type->name ? type->name : "");
        for (int32_t id = 0; id < type->count; id++)
            ids[type->first + id] = mix64(mix64(of_type) + hash_name(type->ids, id));
        for (int32_t row = 0; row < own_count(dataset, t); row++) {
            int32_t id = own ? own[row] : row;
            uint64_t sum = of_type + hash_row(&type->features, id, row);
            for (int64_t c = 0; c < type->dimensions; c++)
                sum += hash_cell(type->features.width + c,
                                 type->positions[id * (int64_t)type->dimensions + c]);
            features[type->first + id] = mix64(sum);
        }
    }
    TRY(join_ranks(dataset, features, pool->error));
    *nodes = (Hashes){{ids, features}};
    // A graph often has nothing else to be known by.
    Csr transposed, *reverses = dataset->target_level == PER_GRAPH ? &transposed : NULL;
    int32_t *entries;
    if (reverses) TRY(csr_transpose(pool, &dataset->edges, dataset->nodes, reverses, &entries));
    TRY(add_neighbours(dataset, reverses, features, pool, &one_hop));
    TRY(add_neighbours(dataset, reverses, one_hop, pool, &nodes->of[TRAIT_NEIGHBOURHOOD]));
    pool_release(pool, one_hop);
    return GNN_OK;
}

gnn_status hash_graphs(const Dataset *dataset, const Hashes *nodes, Pool *pool, Hashes *graphs) {
    const Csr *members = &dataset->members;
    for (Trait trait = 0; trait < TRAITS; trait++)
        TRY_ZEROS(pool, graphs->of[trait], members->rows);
    for (int32_t g = 0; g < members->rows; g++) {
        uint64_t sum = 1;
        for (int32_t j = members->start[g]; j < members->start[g + 1]; j++)
            sum += nodes->of[TRAIT_NEIGHBOURHOOD][members->index[j]];
        graphs->of[TRAIT_ID][g] = hash_name(dataset->graph_ids, g);
        graphs->of[TRAIT_NEIGHBOURHOOD][g] = mix64(sum);
    }
    return GNN_OK;
}

gnn_status hash_edges(const Dataset *dataset, const Hashes *nodes, Pool *pool, Hashes *edges) {
    const EdgeSet *set = &dataset->edge_sets[dataset->target_set];
    Features row = {set->attr_width, .values.dtype = DTYPE_F64};
    int32_t *senders, *receivers;
    TRY(dataset_edge_ends(dataset, dataset->target_set, pool, &senders, &receivers));
    TRY_POOL(row.values.data, pool_array(pool, row.width, sizeof(double)));
    for (Trait trait = 0; trait < TRAITS; trait++) TRY_ARRAY(pool, edges->of[trait], set->count);
    for (int32_t e = 0; e < set->count; e++) {
        if (row.width) copy_edge_features(set, e, row.values);
        uint64_t own = hash_row(&row, 0, 0);
        for (Trait trait = 0; trait < TRAITS; trait++)
            edges->of[trait][e] =
                mix64(own + nodes->of[trait][senders[e]] + nodes->of[trait][receivers[e]]);
    }
    return GNN_OK;
}

gnn_status clear_repeats(Pool *pool, uint64_t *hashes, int32_t count) {
    int64_t slots = 2;
    while (slots < 2 * (int64_t)count) slots *= 2;
    int32_t *holders; // 1 more than the first place that has a hash
    bool *is_repeated;
    TRY_ZEROS(pool, holders, slots);
    TRY_ZEROS(pool, is_repeated, count);
    for (int32_t i = 0; i < count; i++) {
        uint64_t mask = (uint64_t)slots - 1, slot = hashes[i] & mask;
        while (holders[slot] && hashes[holders[slot] - 1] != hashes[i]) slot = (slot + 1) & mask;
        if (holders[slot]) is_repeated[i] = is_repeated[holders[slot] - 1] = true;
        if (!holders[slot]) holders[slot] = i + 1;
    }
    for (int32_t i = 0; i < count; i++) hashes[i] = is_repeated[i] ? 0 : hashes[i];
    pool_release(pool, holders);
    pool_release(pool, is_repeated);
    return GNN_OK;
}
