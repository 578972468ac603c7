// Edges as a list that can still be changed: what readers collect, and what preparation works on.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/pairs.h"

// The arrays are in the dataset's pool, and its reals have the dataset's dtype. Ids count within
// their node types.
typedef struct Edges {
    const char *name; // of a typed graph's relation, or NULL
    int32_t sender_type, receiver_type, count;
    int32_t *senders, *receivers;
    int32_t *types;       // or NULL
    void *weights, *attr; // or NULL
    int32_t attr_width;
    const char *attr_fault;            // as in EdgeSet
    void *chances[CHANCE_KINDS];       // or NULL
    const char *const *chances_faults; // or NULL
    void *times;                       // as in EdgeSet
    Header header;
    int32_t *origins; // where the examples are these edges: which each is, or -1; otherwise NULL
} Edges;

// One of a list's arrays, which it may lack.
typedef struct EdgeArray {
    const char *name;
    void **data;
    DType dtype;
    int32_t width;
} EdgeArray;

enum { EDGE_ARRAYS = 8 };

void list_edge_arrays(Edges *edges, DType real, EdgeArray arrays[EDGE_ARRAYS]);
void release_edge_arrays(Pool *pool, Edges *edges);

// Allocates a list of `count` edges that has the same kinds of arrays as `model`.
gnn_status allocate_edges_like(Dataset *dataset, const Edges *model, int64_t count, Edges *made);

// Makes a list without edges, for a saved model's relation that the data lacks.
struct EdgeSchema;
gnn_status make_empty_edges(Dataset *dataset, const struct EdgeSchema *relation, Edges *made);

// Copies edge `e` of `from`, with all its values, to `place` in `to`. The lists may be the same.
void copy_edge(DType dtype, Edges *to, int64_t place, const Edges *from, int64_t e, bool reversed);

// Makes these edges the dataset's examples, in their present order, so that the targets follow
// them.
gnn_status number_examples(Dataset *dataset, Edges *edges);

// Hands the lists and their arrays to a dataset whose nodes are counted.
gnn_status dataset_take_edges(Dataset *dataset, Edges *lists, int32_t count);

// A copy of one edge set, in the order of its ids, with arrays from `pool`.
gnn_status dataset_list_edges(const Dataset *dataset, int32_t set, Pool *pool, Edges *edges);

gnn_status drop_loops(Dataset *dataset, Edges *edges);
void drop_pairs(const Dataset *dataset, Edges *edges, const PairSet *pairs);
void drop_marked(const Dataset *dataset, Edges *edges, const bool *is_dropped);

// Sorts by sender and receiver, and joins equal edges of one type. As in PyG's coalesce, their
// weights, chances and features add up, but for categories and dates. The first time stays.
gnn_status merge_duplicates(Dataset *dataset, Edges *edges);

typedef enum Mirroring {
    MIRROR_UNPAIRED, // only edges that lack a reverse, so a second mirroring adds none
    MIRROR_ALL,
} Mirroring;

// Appends reverse edges, which have the weights, types and features of their originals, but no
// targets.
gnn_status mirror_edges(Dataset *dataset, Edges *edges, Mirroring which);

// Mirrors each relation within one node type. One between two types gets a reverse relation, named
// as PyG names it. `*lists` is an array of `pool`, and grows.
gnn_status mirror_relations(Dataset *dataset, Pool *pool, Edges **lists, int32_t *count);
