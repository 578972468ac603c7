// A dataset that several ranks share. Functions that can fail are called by all of them together.
#pragma once

#include "runtime/data/edges.h"

static inline bool owns_node(const Dataset *dataset, int32_t node) {
    return !dataset->share.ranks || dataset->share.owner[node] == dataset->share.ranks->job.rank;
}

// A graph goes with its first node, and an empty one to the first rank.
static inline bool owns_graph(const Dataset *dataset, int32_t graph) {
    const int32_t *start = dataset->members.start + graph;
    return start[0] < start[1] ? owns_node(dataset, dataset->members.index[start[0]])
                               : is_first_rank(dataset->share.ranks);
}

// Ranks take no targets on edges.
static inline bool owns_example(const Dataset *dataset, int32_t example) {
    if (dataset->target_level == PER_EDGE) return true;
    return dataset->target_level == PER_GRAPH
               ? owns_graph(dataset, example)
               : owns_node(dataset, dataset->types[dataset->target_type].first + example);
}

// Whether edges lead from one rank's nodes to another's.
static inline bool has_halo(const Dataset *dataset) {
    return dataset->share.ranks && !dataset->is_set;
}

static inline bool has_all_edges(const Dataset *dataset) {
    return !dataset->share.whole_start;
}

static inline const int32_t *whole_start(const Dataset *dataset) {
    return has_all_edges(dataset) ? dataset->edges.start : dataset->share.whole_start;
}

static inline int32_t whole_count(const Dataset *dataset, const EdgeSet *set) {
    return has_all_edges(dataset) ? set->count
                                  : dataset->share.whole_counts[set - dataset->edge_sets];
}

// These give the count and the ids of a type's nodes that this process owns. NULL ids stand for 0,
// 1, 2, ...
static inline int32_t own_count(const Dataset *dataset, int32_t type) {
    const int32_t *start = dataset->share.own.start;
    return start ? start[type + 1] - start[type] : dataset->types[type].count;
}

static inline const int32_t *own_ids(const Dataset *dataset, int32_t type) {
    const Csr *own = &dataset->share.own;
    return own->start ? own->index + own->start[type] : NULL;
}

// The reverse of own_ids: where a node's dense features are.
static inline int32_t own_row(const Dataset *dataset, int32_t type, int32_t id) {
    const int32_t *rows = dataset->share.own_row;
    return rows ? rows[dataset->types[type].first + id] : id;
}

// Sets each node's owner: part p goes to rank p modulo the number of ranks.
gnn_status share_nodes(Dataset *dataset, Ranks *ranks, const int32_t *part_of_node);

// Releases the dense features of other ranks' nodes.
gnn_status keep_own_features(Dataset *dataset);

// Partitions a dataset that every rank has read whole. Each rank keeps all the edges.
gnn_status share_whole(Dataset *dataset, Ranks *ranks);

// Replaces this rank's edges of a set by the edges of all ranks.
gnn_status join_edges(Dataset *dataset, int32_t set, Edges *edges);

// An all-to-all exchange. `sent` has equally many rows for each rank, in rank order, and `received`
// gets the rows that each rank has for this one, in the same layout.
gnn_status trade_lists(Ranks *ranks, Pool *pool, const Csr *sent, Csr *received);
