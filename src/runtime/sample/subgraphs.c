#include "runtime/sample/subgraphs.h"

#include "runtime/data/ids.h"
#include "runtime/data/share.h"

gnn_status subgraphs_init(Subgraphs *source, const Dataset *dataset, Sampling how, int bits,
                          int threads, const Pool *like) {
    *source = (Subgraphs){pool_like(like), .sample.pool = pool_like(like), .bits = bits,
                          .threads = threads};
    if (!has_all_edges(dataset)) {
        return FAIL(source->pool.error, GNN_ERROR_USAGE,
                    "%s: a sampler needs all the edges, and this rank has only its part",
                    dataset->name);
    }
    TRY(sampler_init(&source->sampler, dataset, how, &source->pool));
    return dataset_edge_ids(dataset, &source->pool, &source->edge_ids);
}

void subgraphs_free(Subgraphs *source) {
    pool_clear(&source->sample.pool);
    pool_clear(&source->pool);
}

static gnn_status find_node(const Subgraphs *source, const NodeType *type, const void *ids,
                            int64_t i, int32_t *node) {
    int64_t id = id_at(ids, source->bits, i);
    if (id < 0 || id >= type->count) {
        return FAIL(source->pool.error, GNN_ERROR_DATA,
                    "the node %lld is out of range: there are %d%s%s, counted from 0",
                    (long long)id, type->count, type->name ? " of the type " : "",
                    type->name ? type->name : "");
    }
    *node = type->first + (int32_t)id;
    return GNN_OK;
}

static gnn_status read_nodes(Subgraphs *source, NodeList nodes) {
    const Dataset *dataset = source->sampler.dataset;
    gnn_error *error = source->pool.error;
    if (dataset->type_count > 1 && nodes.count && !nodes.types)
        return FAIL(error, GNN_ERROR_USAGE, "%s has node types, so each node needs its own",
                    dataset->name);
    TRY_RESERVE(&source->sample.pool, source->sample.seeds, nodes.count);
    for (int64_t i = 0; i < nodes.count; i++) {
        int64_t type = nodes.types ? id_at(nodes.types, source->bits, i) : 0;
        if (type < 0 || type >= dataset->type_count) {
            return FAIL(error, GNN_ERROR_DATA, "the node type %lld is out of range: there are %d",
                        (long long)type, dataset->type_count);
        }
        TRY(find_node(source, &dataset->types[type], nodes.ids, i, &source->sample.seeds[i]));
    }
    return GNN_OK;
}

enum { NODE_IDS, HOPS, NODE_TYPES, STARTS, SENDERS, EDGE_IDS, EDGE_TYPES };

static void list_nodes(const Subgraphs *source) {
    const Dataset *dataset = source->sampler.dataset;
    const Sample *sample = &source->sample;
    void *const *arrays = source->arrays;
    int32_t expanded = expanded_in(sample), bits = source->bits;
    set_id(arrays[STARTS], bits, 0, 0);
    for (int32_t hop = 0, i = 0; hop <= sample->layers; hop++) {
        for (int32_t end = sample->reach[hop]; i < end; i++) {
            int32_t type = type_of_node(dataset, sample->nodes[i]);
            set_id(arrays[NODE_IDS], bits, i, sample->nodes[i] - dataset->types[type].first);
            set_id(arrays[HOPS], bits, i, hop);
            set_id(arrays[STARTS], bits, i + 1, sample->start[i < expanded ? i + 1 : expanded]);
            if (is_typed(dataset)) set_id(arrays[NODE_TYPES], bits, i, type);
        }
    }
}

static void list_edges(const Subgraphs *source) {
    enum { LEAST_PARALLEL_EDGES = 10000, AHEAD = 64 };
    const Dataset *dataset = source->sampler.dataset;
    const Sample *sample = &source->sample;
    void *const *arrays = source->arrays;
    int32_t count = entries_in(sample), bits = source->bits;
    int threads = count < LEAST_PARALLEL_EDGES ? 1 : source->threads;
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int32_t k = 0; k < count; k++) {
        if (k + AHEAD < count)
            __builtin_prefetch(source->edge_ids + sample->entry[k + AHEAD], 0, 2);
        int32_t j = sample->entry[k], relation = dataset->edge_type ? dataset->edge_type[j] : 0;
        set_id(arrays[SENDERS], bits, k, sample->column[k]);
        set_id(arrays[EDGE_IDS], bits, k,
               source->edge_ids[j] - edge_set_of(dataset, relation + 1)->first);
        if (dataset->edge_type) set_id(arrays[EDGE_TYPES], bits, k, relation);
    }
}

static gnn_status describe(Subgraphs *source, gnn_sample *described) {
    const Dataset *dataset = source->sampler.dataset;
    const Sample *sample = &source->sample;
    int64_t nodes = sample->reach[sample->layers], edges = entries_in(sample);
    void **arrays = source->arrays;
    for (int i = 0; i < SAMPLE_ARRAYS; i++) {
        if ((i == NODE_TYPES && !is_typed(dataset)) || (i == EDGE_TYPES && !dataset->edge_type))
            continue;
        TRY_POOL(arrays[i], pool_reserve(&source->pool, arrays[i], i <= STARTS ? nodes + 1 : edges,
                                         (size_t)source->bits / 8));
    }
    for (int hop = 0; hop <= sample->layers; hop++) {
        source->nodes_within[hop] = sample->reach[hop];
        if (hop < sample->layers) source->edges_within[hop] = sample->start[sample->reach[hop]];
    }
    list_nodes(source);
    list_edges(source);
    *described = (gnn_sample){sizeof *described,
                              sample->layers,
                              nodes,
                              edges,
                              source->nodes_within,
                              source->edges_within,
                              arrays[NODE_IDS],
                              arrays[HOPS],
                              arrays[NODE_TYPES],
                              arrays[STARTS],
                              arrays[SENDERS],
                              arrays[EDGE_IDS],
                              arrays[EDGE_TYPES],
                              sample->scale};
    return GNN_OK;
}

gnn_status subgraphs_draw(Subgraphs *source, NodeList seeds, uint64_t seed, gnn_sample *sample) {
    TRY(read_nodes(source, seeds));
    Draw draw = {source->sample.seeds, (int32_t)seeds.count, mix64(seed),
                 .threads = source->threads};
    TRY(sampler_draw(&source->sampler, draw, &source->sample));
    return describe(source, sample);
}

gnn_status subgraphs_induce(Subgraphs *source, NodeList nodes, gnn_sample *sample) {
    TRY(read_nodes(source, nodes));
    TRY(sampler_induce(&source->sampler, source->sample.seeds, (int32_t)nodes.count,
                       &source->sample));
    return describe(source, sample);
}

// A row's entries are in the order of their ids.
static int32_t find_entry(const Dataset *dataset, int64_t relation, int32_t sender,
                          int32_t receiver) {
    for (int32_t j = dataset->edges.start[receiver]; j < dataset->edges.start[receiver + 1]; j++) {
        if (dataset->edges.index[j] == sender &&
            (relation < 0 || dataset->edge_type[j] == relation))
            return j;
    }
    return -1;
}

gnn_status subgraphs_find_edges(Subgraphs *source, int64_t relation, const void *senders,
                                const void *receivers, int64_t count, void *edge_ids) {
    const Dataset *dataset = source->sampler.dataset;
    if (relation < (is_typed(dataset) ? 0 : -1) || relation >= dataset->relations) {
        return FAIL(source->pool.error, GNN_ERROR_USAGE,
                    "%s has %d relations, and %lld is not one of them", dataset->name,
                    dataset->relations, (long long)relation);
    }
    const EdgeSet *set = edge_set_of(dataset, (int32_t)relation + 1);
    for (int64_t i = 0; i < count; i++) {
        int32_t sender, receiver;
        TRY(find_node(source, &dataset->types[set->senders], senders, i, &sender));
        TRY(find_node(source, &dataset->types[set->receivers], receivers, i, &receiver));
        int32_t entry = find_entry(dataset, relation, sender, receiver);
        set_id(edge_ids, source->bits, i, entry < 0 ? -1 : source->edge_ids[entry] - set->first);
    }
    return GNN_OK;
}
