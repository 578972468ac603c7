// The arrays of gnnrun's .npz layout. A plain dataset is one group of them, and a typed one has a
// group for each node type and each relation.
#pragma once

#include "runtime/base/limits.h"
#include "runtime/io/arrays/npz.h"
#include "runtime/io/reading/reading.h"

// Version 2 adds COLUMNS, POSITIONS, those of atoms, HELD_OUT and the targets of edges. A file
// without them is written as version 1.
enum { FORMAT_VERSION = 2 };

typedef enum Part {
    // Of edges.
    EDGE_INDEX,
    CSR_INDPTR,
    CSR_INDICES,
    CSC_INDPTR,
    CSC_INDICES,
    // TC-GNN lists a matrix's rows and columns, so its "sources" are the receivers.
    TCGNN_RECEIVERS,
    TCGNN_SENDERS,
    EDGE_WEIGHT,
    EDGE_MASK,
    EDGE_PROB,
    EDGE_ATTR,
    EDGE_Y,
    EDGE_TRAIN_MASK,
    EDGE_VAL_MASK,
    EDGE_TEST_MASK,
    // Of nodes.
    NUM_NODES,
    X,
    X_INDPTR,
    X_INDICES,
    X_DATA,
    X_SHAPE,
    BATCH,
    POSITIONS,
    NODE_IDS,
    // Of nodes, or of graphs.
    Y,
    TRAIN_MASK,
    VAL_MASK,
    TEST_MASK,
    // Of the file.
    VERSION,
    SPLIT_NOTE,
    SPLIT_NAMES,
    CLASS_NAMES,
    COLUMNS,
    CELL,
    PBC,
    FORCES,
    STRESS,
    HELD_OUT,
    GRAPH_IDS,
    // Only of a plain dataset.
    EDGE_TYPE,
    // Only of other layouts.
    ADJACENCY_SHAPE,
    PART_COUNT
} Part;

typedef struct Parts {
    Dataset *dataset;
    const char *name; // of the node type or the relation; or NULL
    Array of[PART_COUNT];
    const char *faults[PART_COUNT]; // why an optional part could not be read, or NULL
} Parts;

// Returns the part of this name from `first` to `last`, or else PART_COUNT.
Part find_part(const char *name, Part first, Part last);
const char *part_name(Part part);
Destination destination_of(Parts *parts, Part part);

gnn_status wrong_shape(const Parts *parts, Part part, const char *expected);

// Fails unless the part is a vector of `length`. A single column counts as a vector. An absent part
// passes.
gnn_status expect_vector(const Parts *parts, Part part, int64_t length, const char *meaning);

gnn_status matrix_width(const Parts *parts, Part part, int32_t *width);
int32_t integer_in(const Parts *parts, Part part, int index);
void release_part(Parts *parts, Part part);

// For an array that most models do without: keeps a fault in the data for a script that asks for
// it.
gnn_status defer_fault(Parts *parts, gnn_status status, const char **fault);

gnn_status check_version(const Parts *parts);

// Whether the parts hold edges, in any of the known forms.
bool has_edges(const Parts *parts);

// For parts without edges: fails if they hold an incomplete or unreadable form of edges.
gnn_status check_partial_edges(const Parts *parts);

// Brings the edges into one form. The list points into the parts until release_edges.
gnn_status list_edges(Parts *parts, Text *unused, EdgeList *list);
gnn_status check_offsets(const Parts *parts, const EdgeList *list); // once the nodes are counted
void release_edges(Parts *parts);

// The number of nodes that the edges imply, at their senders or their receivers.
int64_t nodes_named(const Parts *parts, const EdgeList *list, bool at_sender);

// Adds a node type to the dataset. `named` is its count where no array of the nodes gives one.
gnn_status take_nodes(Parts *parts, int64_t named);
gnn_status take_edge_attr(Parts *parts, int32_t set); // and edge_mask and edge_prob
gnn_status take_edge_types(Parts *parts);
gnn_status take_features(Parts *parts, int32_t type); // and the positions
gnn_status take_targets(Parts *parts, int32_t type);  // or OF_GRAPHS
// Takes edge_y as the targets if the dataset has none yet, and otherwise lists it as unused.
gnn_status take_edge_targets(Parts *parts, int32_t set, Text *unused);
gnn_status take_atoms(Parts *parts);      // from npz_atoms.c
gnn_status take_file_parts(Parts *parts); // last

// From typed_npz.c. It reads nothing into the dataset if the file has no relation.
gnn_status read_typed_npz(Reading *reading, File *archive);

// ---- From scipy_npz.c ----

gnn_status read_matrix_npz(Reading *reading, File *file, Element element, Matrix *matrix);

// SciPy's CSR or CSC.
typedef struct Compressed {
    Numbers start, index;
    const double *values;
    int64_t start_count, count;
    bool is_by_columns;
} Compressed;

// Checks the parts against the matrix's shape, and adds their entries.
gnn_status add_compressed(Reading *reading, Matrix *matrix, Compressed parts);

// Takes the number of graphs from their ids. Call it before dataset_set_graphs, so that the last
// graphs may have no nodes.
static inline void count_named_graphs(const Parts *file) {
    const Array *ids = &file->of[GRAPH_IDS];
    if (ids->data && ids->count <= MAX_NODES) file->dataset->members.rows = (int32_t)ids->count;
}
