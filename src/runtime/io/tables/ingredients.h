// What each file of a recipe holds, read with keys for its ids.
#pragma once

#include "runtime/io/tables/ids.h"
#include "runtime/io/tables/roles.h"

// Records that the first row of a table of words may be a header. The row counts as data if another
// row names one of its ids.
typedef struct Doubt {
    const File *file; // NULL where there is no doubt
    int64_t line;
    Phrase text;
} Doubt;

static inline Doubt doubt_about(const Roles *roles, int32_t column) {
    const Sheet *sheet = &roles->sheet;
    const Series *series = &sheet->columns[column];
    if (!sheet->may_have_header || !sheet->rows || !has_words(series)) return (Doubt){0};
    return (Doubt){roles->file, sheet_line(sheet, 0), shown_phrase(series_text(series, 0, NULL))};
}

typedef struct NodeRows NodeRows;

typedef struct EdgeRows {
    Edges edges;       // in the dataset's pool
    Edges held_out[2]; // the same, for validation and for the test
    Ids *senders, *receivers;
    bool are_places; // the ends are node numbers, not keys, since they come from a matrix
    bool starts_as_pandas;
    bool is_undirected; // the file itself says that it is undirected
    Ids types;
    Names type_names;
    Doubt doubt;
    NodeRows *labels; // with only the edges' targets and split; or NULL
} EdgeRows;

gnn_status read_edge_file(Reading *reading, const EdgeFile *file, EdgeRows *rows);
gnn_status read_edge_table(Reading *reading, const EdgeFile *file, EdgeRows *rows);
gnn_status read_held_out_table(const Roles *training, const EdgeFile *file, int part,
                               EdgeRows *all);

// From edge_table.c. The first has the ends read in the form of the ids that are known.
void want_known_ids(Roles *roles, const EdgeRows *rows);
gnn_status take_ends(Roles *roles, EdgeRows *rows);
gnn_status take_edge_keys(Roles *roles, ColumnRole role, Ids *ids, int32_t **keys);

// ---- From two_kinds.c: edges whose senders and receivers are two kinds of node ----

// If an option or the edge table's first rows say that there are two kinds of node, this gives the
// edge file a relation, and each file of nodes its type.
gnn_status find_two_kinds(Reading *reading, const Roles *preview, Recipe *recipe);

// Fails where the ids of one table may as well number two kinds. The edges still hold keys.
gnn_status check_one_kind(const Roles *roles, const Edges *edges);

// The same check for nodes that other files list. `id_name` is their id column's name, or NULL.
gnn_status check_listed_kind(const Roles *roles, const char *id_name);

// Makes a relation of each edge type, in a new array of the scratch pool.
gnn_status split_by_type(Reading *reading, const EdgeRows *rows, Edges **lists, int32_t *count);

// Makes room for at least `count` edges. `room` gets how many then fit.
gnn_status make_edge_room(Reading *reading, Edges *edges, int64_t count, int64_t *room);

struct NodeRows {
    const NodeFile *spec;
    Ids *ids, *graphs;
    bool has_local_ids;
    int32_t type, count;
    int32_t *keys; // or NULL, where the rows are the nodes in order
    Roles roles;   // of a table; without a width for an array
    Matrix x;      // of an array; without columns where it has no features
    double *y;     // or NULL
    int32_t y_width;
    bool are_classes, are_amounts; // or neither, where whole numbers may be either
    Names class_names;
    const char *class_fault; // as in Dataset
    Header target_header;
    uint8_t *parts;      // of a split, as ROLE_ bits; or NULL
    int32_t *graph_keys; // or NULL
    Doubt doubt;
};

static inline bool has_whole_labels(const NodeRows *rows) {
    for (int64_t i = 0; i < (int64_t)rows->count * rows->y_width; i++) {
        if (rows->y[i] != floor(rows->y[i]) && !isnan(rows->y[i])) return false;
    }
    return true;
}

// Whether the file must list every node, as one with numeric features must. An id that it lacks is
// then a mistake.
static inline bool lists_all_nodes(const NodeRows *rows) {
    bool has_some = rows->x.columns > 0;
    for (int32_t i = 0; i < rows->roles.features.count; i++) {
        CellKind kind = series_of(&rows->roles, rows->roles.features.items[i])->kind;
        has_some |= kind == CELLS_WHOLE || kind == CELLS_REAL || kind == CELLS_LISTS;
    }
    return has_some;
}

// Where the other ids are texts, has an id column with words or fractions read again as words.
static inline void want_ids_of(Roles *roles, ColumnRole role, const Ids *ids) {
    Series *series = series_of(roles, roles->holder[role]);
    if (ids->is_text && (series->strays.count || series->kind == CELLS_REAL))
        roles->is_stale |= want_all_words(series);
}

gnn_status read_node_file(Reading *reading, NodeRows *rows);
gnn_status take_split_columns(NodeRows *rows);

// From table_labels.c. For name_classes, `rows->y` must hold keys of `classes`, or NaN.
gnn_status take_labels(NodeRows *rows);
gnn_status name_classes(Ids *classes, NodeRows *rows);

// Call this once the dataset has its targets, and the ids have their places.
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

gnn_status assemble(Assembly *a);          // once all is read
gnn_status give_all_features(Assembly *a); // from node_features.c, once the rows have their places
