// A recipe says which files hold a dataset's edges and nodes. A manifest writes one out, and the
// names of files suggest one. What it leaves open, the files' headers tell.
#pragma once

#include "runtime/io/reading/reading.h"

// Names one column of a file. If it is all zeros, the file's header decides.
typedef struct Column {
    bool is_given;
    const char *name; // or NULL, for `number`
    int32_t number;   // from 0; -1 is none
} Column;

typedef struct ColumnList {
    bool is_given;
    Column *items;
    int32_t count;
} ColumnList;

typedef struct EdgeFile {
    File *file;
    const char *relation; // "author/writes/paper", or NULL
    bool has_two_kinds;   // its ends are two inferred node types; each edge type becomes a relation
    bool may_have_labels; // since no table of nodes has the ones that are asked for
    Dialect dialect;
    Column sender, receiver, weight, type, graph;
    ColumnList features;
    const char *drop;                                // like --drop, for this file alone
    File *weights_file, *features_file, *types_file; // with a row for each edge
    File *held_out[2];                               // the validation and test links, or NULL
} EdgeFile;

// What a NodeFile holds. Files are read in this order, since features list the nodes that other
// files may name.
typedef enum Holds {
    HOLDS_FEATURES,
    HOLDS_ANYTHING,
    HOLDS_LABELS,
    HOLDS_GRAPHS, // each node's graph
    HOLDS_PARTS,  // train, val or test for each node
    HOLDS_TRAIN,  // these three hold ids, or a mask
    HOLDS_VAL,
    HOLDS_TEST,
    HOLDS_COUNT // no file, but `count`
} Holds;

typedef struct NodeFile {
    File *file;
    Holds holds;
    const char *type; // NULL in a typed graph: the one with as many nodes as it has rows
    bool is_of_graphs;
    Dialect dialect;
    Column id, split, graph;
    ColumnList labels, features;
    const char *drop;
    bool has_rival_features; // another file has unnamed features, which cannot be joined to these
    bool has_rival_labels;   // another file is for labels, or is about the graphs
    const char *split_name;  // or NULL
    int64_t count;
} NodeFile;

typedef struct Recipe {
    File *file; // that it came from, or NULL
    EdgeFile *edges;
    NodeFile *nodes;
    int32_t edge_files, node_files;
    bool is_undirected, has_text_ids;
    bool adds_unlisted_nodes; // nodes that only the edges name are added, with zeros for features
} Recipe;

static inline gnn_status add_edge_file(Reading *reading, Recipe *recipe, EdgeFile file) {
    TRY_RESERVE(&reading->scratch, recipe->edges, recipe->edge_files + 1);
    recipe->edges[recipe->edge_files++] = file;
    return GNN_OK;
}

static inline gnn_status add_node_file(Reading *reading, Recipe *recipe, NodeFile file) {
    TRY_RESERVE(&reading->scratch, recipe->nodes, recipe->node_files + 1);
    recipe->nodes[recipe->node_files++] = file;
    return GNN_OK;
}

gnn_status follow_recipe(Reading *reading, Recipe *recipe);
