// What each file of a recipe holds, read with keys for its ids.
#pragma once

#include "runtime/io/datasets/columns.h"

// A table of words alone whose first row may be a header. It is one of data if another row names
// one of its ids.
typedef struct Doubt {
    const File *file; // NULL where there is no doubt
    int64_t line;
    Phrase text;
} Doubt;

static inline Doubt doubt_about(const Table *table, const File *file) {
    return (Doubt){table->may_have_header ? file : NULL, table->line, shown_phrase(table->row[0])};
}

typedef struct EdgeRows {
    Edges edges; // in the dataset's pool
    Ids *senders, *receivers;
    bool are_places; // and not keys, since they are a matrix's rows and columns
    bool starts_as_pandas;
    Ids types;
    Doubt doubt;
} EdgeRows;

gnn_status read_edge_file(Reading *reading, const EdgeFile *file, EdgeRows *rows);
gnn_status read_edge_table(Reading *reading, const EdgeFile *file, EdgeRows *rows);
gnn_status has_graph_column(Reading *reading, const EdgeFile *file, bool *has);

// For at least `count` edges. `room` is how many then fit.
gnn_status make_edge_room(Reading *reading, Edges *edges, int64_t count, int64_t *room);

typedef struct NodeRows {
    const NodeFile *spec;
    Ids *ids, *graphs;
    bool has_local_ids;
    int32_t type, count;
    int32_t *keys;  // or NULL, where the rows are the nodes in order
    int32_t *lines; // beside the keys
    Matrix x;       // without columns where it has no features
    double *y;      // or NULL
    int32_t y_width;
    bool are_classes, starts_as_pandas;
    Names class_names;
    Header header, target_header;
    uint8_t *roles;      // or NULL
    int32_t *graph_keys; // or NULL
    Doubt doubt;
} NodeRows;

gnn_status read_node_file(Reading *reading, NodeRows *rows);

// Once the dataset has its targets, and the ids their places.
gnn_status read_split_file(Reading *reading, const NodeFile *file, const Ids *ids);

typedef struct Assembly {
    Reading *reading;
    const Recipe *recipe;
    const char **type_names; // sorted; one NULL without types
    int32_t type_count;
    Ids *ids, graphs;
    NodeRows *nodes; // one for each of the recipe's files
    EdgeRows *edges;
    bool has_local_ids;
} Assembly;

static inline bool is_typeless(const Assembly *a, const NodeFile *spec) {
    return a->type_count > 1 && !spec->type && !spec->is_of_graphs;
}

gnn_status assemble(Assembly *a); // once all is read
