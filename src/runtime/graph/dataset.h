// A dataset in memory. Readers fill it through the dataset_set functions, which check what they
// are given; after that it never changes.
#pragma once

#include <stdbool.h>

#include "runtime/graph/csr.h"

typedef enum TargetKind {
    TARGETS_NONE,
    TARGETS_INTEGER,
    TARGETS_WHOLE_FLOAT, // one column of floats that could be classes
    TARGETS_REAL,
    TARGETS_MULTI_LABEL, // several columns of 0 and 1
} TargetKind;

// An example's parts in a split, as bits.
enum { ROLE_TRAIN = 1, ROLE_VAL = 2, ROLE_TEST = 4 };

typedef struct Dataset {
    Pool pool;
    const char *name;
    const char *path;       // of its file, or NULL
    const char *split_note; // what the file says about its split, or NULL
    const char *unused;     // the names of arrays that were not read, or NULL
    const char *edges_name; // what its file calls the edges; NULL for edge_index
    const char *made_up;    // what is random and not from the file, or NULL

    int32_t nodes;
    Csr edges; // each receiver's senders, in the order of the user's edge ids
    // For each entry of `edges`, or NULL.
    float *edge_weight, *edge_attr;
    int32_t *edge_type;
    int32_t edge_features, relations;
    // Why the file's edge_attr or edge_type is left out. It is an error only for a script that
    // asks.
    const char *edge_attr_fault, *edge_type_fault;

    int32_t features;
    int32_t x_stride;
    float *x; // nodes x features, or NULL where the features are sparse
    Csr x_sparse;
    float *x_values;
    bool has_infinite_features;

    bool is_set; // of graphs; otherwise `members` has one row
    Csr members; // each graph's nodes

    // An example is what has a target: a graph where `per_graph`, else a node.
    TargetKind target_kind;
    bool per_graph;
    int32_t examples, target_width, classes;
    float *targets;
    int32_t *labels; // the targets as classes, negative where unlabelled; NULL if they are not
    uint8_t *roles;  // the stored split, or NULL
} Dataset;

// Call these in order. Arrays that are not const must come from the dataset's pool, and become
// its own. Only the edges and the graphs are required.
gnn_status dataset_set_edges(Dataset *dataset, int32_t nodes, const int32_t *senders,
                             const int32_t *receivers, const float *weights, int32_t count);
// For the same receivers. `attr` has a row for each edge, and a type is from 0 to MAX_RELATIONS
// - 1.
gnn_status dataset_set_edge_attr(Dataset *dataset, const int32_t *receivers, const float *attr,
                                 int32_t width);
gnn_status dataset_set_edge_types(Dataset *dataset, const int32_t *receivers, const int32_t *types);
gnn_status dataset_set_graphs(Dataset *dataset, const int32_t *graph_of_node); // NULL: one graph
gnn_status dataset_set_dense_features(Dataset *dataset, float *x, int32_t width);
gnn_status dataset_set_sparse_features(Dataset *dataset, Csr structure, float *values,
                                       int32_t count);
gnn_status dataset_set_targets(Dataset *dataset, const double *y, int64_t rows, int32_t width,
                               bool integers);
gnn_status dataset_set_mask(Dataset *dataset, uint8_t role, const char *name, const int32_t *mask);

static inline bool has_sparse_features(const Dataset *dataset) {
    return dataset->x_values != NULL;
}

// Whether every edge has a reverse of its own.
bool is_symmetric(const Dataset *dataset);

gnn_status dataset_describe(const Dataset *dataset, Pool *scratch, gnn_dataset_info *info);
