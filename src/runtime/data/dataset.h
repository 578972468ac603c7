// A dataset in memory. Readers fill it through the dataset_ functions, which check what they are
// given; after that it never changes.
#pragma once

#include <stdbool.h>

#include "kernels/dtype.h"
#include "runtime/base/csr.h"
#include "runtime/base/ranks.h"
#include "runtime/base/text.h"
#include "runtime/data/atoms.h"
#include "runtime/data/header.h"
#include "runtime/data/names.h"
#include "runtime/data/pairs.h"
#include "runtime/data/table_options.h"

typedef enum TargetKind {
    TARGETS_NONE,
    TARGETS_INTEGER,
    TARGETS_WHOLE_FLOAT, // one column of whole numbers, which may be classes or amounts
    TARGETS_REAL,
    TARGETS_MULTI_LABEL, // several columns of 0 and 1
} TargetKind;

// What has the targets.
typedef enum TargetLevel { PER_NODE, PER_GRAPH, PER_EDGE } TargetLevel;

// An example's parts in a split, as bits.
enum { ROLE_TRAIN = 1, ROLE_VAL = 2, ROLE_TEST = 4 };

enum { FEWEST_WORDS = 16 }; // narrower features are no bag of words, and are never kept sparse

typedef struct Features {
    int32_t width, stride;
    Numbers values; // a row for each node, or a number for each entry of `sparse`
    Csr sparse;     // empty where the features are dense
    bool is_own;    // the dense rows are only those of this rank's nodes
} Features;

#define SEEDED_SPLIT "seeded" // what a user asks for to have a split drawn

typedef struct Split {
    const char *name;
    uint8_t *roles; // of each example
} Split;

// A dataset without node types has one, with no name. The dataset numbers its nodes type after
// type, while users count within each.
typedef struct NodeType {
    const char *name;
    int32_t first, count;
    Features features;
    bool has_degrees; // its features are one-hot degrees
    Names ids;
    const int32_t *output_order; // the node for each row of an output; NULL for their own order
    Header header;
    const double *positions; // a point for each node
    int32_t dimensions;
    const char *positions_fault; // why they were left out, or NULL
} NodeType;

// Numbers for each edge that only sampling reads: edge_mask and edge_prob.
typedef enum ChanceKind { CHANCE_MASK, CHANCE_PROB, CHANCE_KINDS } ChanceKind;

typedef struct Encoder Encoder;

// Edges that the user numbers together: one relation of a typed dataset, or all the edges of an
// untyped one. The dataset numbers its edges set after set.
typedef struct EdgeSet {
    const char *name;           // as in "author/writes/paper", or NULL
    int32_t senders, receivers; // their node types
    int32_t first, count;
    Numbers attr; // a row for each edge, in the user's order
    int32_t attr_width;
    const Encoder *encoder;      // makes the rows on demand, in place of `attr`; or NULL
    const char *attr_fault;      // why `attr` was left out; an error only if a script asks for it
    void *chances[CHANCE_KINDS]; // reals in the user's order, or NULL
    const char *chances_faults[CHANCE_KINDS];
    void *times;   // reals that count from one edge's time, and so lose few digits; or NULL
    void *vectors; // of edges between neighbours in three dimensions, in the user's order; or NULL
    bool lacks_weights; // its edge weights are 1, where other sets have weights
    Header header;
} EdgeSet;

// Links that the user's files hold out. They are no edges.
typedef struct HeldOut {
    const char *relation; // of a typed dataset, or NULL
    int part;             // 1 for validation, and 2 for the test
    Pairs pairs;
} HeldOut;

// How the user's edges were sorted. Only EDGES_UNSORTED needs a stored edge id for each entry.
typedef enum EdgeOrder { EDGES_BY_RECEIVER, EDGES_BY_SENDER, EDGES_UNSORTED } EdgeOrder;

// What `gnnrun info` tells of one column of a table.
typedef struct ColumnSummary {
    const char *file, *name, *role, *kind;
    const char *reason;   // why it is not used, or NULL
    const char *examples; // its commonest words, or NULL
    double least, most;   // NaN for words
    int32_t missing;
    int32_t distinct; // the count of words; negative where there are more than were counted
    bool is_date;
} ColumnSummary;

// The files or arrays that a caller has lent, in place of a path.
typedef struct Items {
    const gnn_item *each;
    int64_t count;
} Items;

typedef struct Request Request;
typedef struct Links Links;
typedef struct Schema Schema;

// One rank's share of a dataset. All ranks number the nodes alike, and have all the targets and
// splits. Each computes the nodes that it owns, and holds only their dense features.
typedef struct Share {
    Ranks *ranks;         // NULL, as is all the rest, for a process that is on its own
    uint16_t *owner;      // of each node; in a set of graphs, one rank owns all of a graph
    Csr own;              // for each type, the ids of this rank's nodes, rising
    int32_t *own_row;     // each owned node's position among its type's in `own`
    uint32_t fingerprint; // of the whole dataset
    bool is_changed;      // the dataset has changed since the fingerprint was taken
    // These describe the whole graph, if this rank has only the edges that its own nodes receive.
    // Otherwise they are NULL.
    int32_t *whole_start;  // the CSR offset of each node's entries
    int32_t *whole_counts; // of each edge set
    int32_t *whole_ids;    // for each local edge id, the whole graph's id within its set
    bool is_symmetric;
} Share;

// The clean-ups of edges, as bits, in the order in which they are made.
enum { TIDY_LOOPS = 1, TIDY_MIRROR = 2, TIDY_MERGE = 4 };

typedef enum FeatureKind {
    FEATURES_STORED,
    FEATURES_ATTRIBUTES, // stored, with those that a TU reader otherwise leaves out
    FEATURES_CONSTANT,
    FEATURES_DEGREE,
    FEATURES_ONE_HOT,
    FEATURES_RANDOM,
    FEATURES_RANDOM_WALK, // after the stored ones
    FEATURE_KINDS
} FeatureKind;

typedef struct FeatureChoice {
    FeatureKind kind;
    int32_t size, classes; // 0: the default
    bool is_chosen;        // by the user, whom a script does not overrule
} FeatureChoice;

// The clean-ups and features that were asked for in a dataset.
typedef struct Preparation {
    int32_t edges; // TIDY_ bits
    FeatureChoice features;
} Preparation;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): no array holds these
typedef struct Dataset {
    Pool pool;
    const char *name;
    const char **files; // that it was read from
    int32_t file_count;
    DType dtype;                      // of its reals: DTYPE_F32 or DTYPE_F64
    const char *own_name;             // that its files give it, or NULL
    const char *split_note;           // what the file says about its split, or NULL
    const char *unused;               // the names of arrays that were not read, or NULL
    const char *made_up;              // what is random and not from the file, or NULL
    Text notes;                       // a line for each thing that was assumed or changed
    bool is_conformed;                // it has the form of `trained_on`
    bool is_derived;                  // some of its arrays belong to another dataset
    bool is_split_chosen;             // by the user, whom a script does not overrule
    Preparation opening, preparation; // asked for when it was opened, and in all
    int32_t changed_edges;            // the clean-ups that made a difference
    bool is_outline;                  // it has no rows, and only stands for `trained_on`
    const Schema *trained_on;         // of the saved model that it is given to, or NULL

    const Request *request;       // how it was opened, to read it again; NULL for arrays
    Items items;                  // that it was read from, or none
    TableOptions table_options;   // all that it was read with
    bool has_tables, has_columns; // as in Reading, of io/reading/reading.h
    ColumnSummary *columns;       // of its tables
    int32_t column_count;
    // Each of these is a message, or NULL.
    const char *fault; // why it could not be read, so that it is empty until a script says how
    const char *class_fault; // why its classes cannot be told
    const char *leak;        // which column gives its targets away

    int32_t nodes, type_count;
    NodeType *types;
    bool has_infinite_features;
    bool keeps_table_order;    // so that its tables set the order of outputs
    bool maps_features;        // the features stay in their mapped file
    bool keeps_features_dense; // sparse features are stored dense too

    int32_t set_count;
    EdgeSet *edge_sets;
    Csr edges; // each receiver's senders, in the order of their edge ids
    EdgeOrder edge_order;
    // For each entry of `edges`, or NULL.
    int32_t *edge_id, *edge_type;
    Numbers edge_weight;
    int32_t relations;
    const char *edge_type_fault;
    Names relation_names; // of the edge types
    int32_t named_relations;
    int32_t tidiness; // the clean-ups that the edges are known to satisfy
    HeldOut *held_out;
    int32_t held_out_count;

    bool is_set; // it is a set of graphs; otherwise `members` has one row
    Csr members; // each graph's nodes
    Names graph_ids;
    const int32_t *graph_output_order; // as a node type's
    Atoms atoms;

    // An example is what has a target: a node of `target_type`, a graph, or an edge of
    // `target_set`.
    TargetKind target_kind;
    TargetLevel target_level;
    int32_t target_type, target_set;
    int32_t examples, target_width, classes;
    Numbers targets;
    bool has_target_gaps; // some row has only some of its targets
    int32_t *labels;      // the targets as classes, negative where unlabelled; NULL if they are not
    Names class_names;
    const char *positive;    // the name of the class that was chosen as positive, or NULL
    bool is_positive_chosen; // by the user, whom a script does not overrule
    Header target_header;
    Split *splits; // the stored splits
    int32_t split_count;
    uint8_t *roles;       // of the split in use, or NULL
    bool uses_all_splits; // each stored split is used in turn
    const Links *links;   // to predict, in place of the targets; or NULL
    Share share;
} Dataset;

// The input from which dataset_set_edges makes one EdgeSet.
typedef struct EdgeList {
    const char *name;
    const char *source; // what the file calls the ids, for messages
    int32_t sender_type, receiver_type;
    int32_t count;
    const int32_t *senders, *receivers;
    Numbers weights;  // or NULL
    bool is_given_up; // the dataset may reuse or release both id arrays, which are in its pool
} EdgeList;

// In place of a node type. For OF_EDGES, `target_set` and `examples` must be set before.
enum { OF_GRAPHS = -1, OF_EDGES = -2 };

// Call these in order. Arrays that are not const must come from the dataset's pool, and become
// its own; their reals have its dtype. Only the nodes, the edges and the graphs are required.
gnn_status dataset_add_nodes(Dataset *dataset, const char *type_name, int64_t count);
gnn_status dataset_set_edges(Dataset *dataset, const EdgeList *lists, int32_t count);
gnn_status dataset_set_edge_attr(Dataset *dataset, int32_t set, Numbers attr, int32_t width);
gnn_status dataset_set_edge_types(Dataset *dataset, const int32_t *types);     // without node types
gnn_status dataset_set_graphs(Dataset *dataset, const int32_t *graph_of_node); // NULL: one graph
gnn_status dataset_check_graphs(const Dataset *dataset, Pool *scratch);        // after new edges
gnn_status dataset_check_features(Dataset *dataset, Numbers rows, int32_t width, const int32_t *ids,
                                  int64_t count, int64_t *nonzeros); // NULL ids: 0, 1, 2, ...
gnn_status dataset_set_dense_features(Dataset *dataset, int32_t type, void *x, int32_t width);
gnn_status dataset_set_sparse_features(Dataset *dataset, int32_t type, Csr structure, void *values,
                                       int32_t count);
gnn_status dataset_set_targets(Dataset *dataset, int32_t type, const double *y, int32_t width,
                               bool integers);

// Call it after the edges. `links` has their kind of ids and types, and its arrays become the
// dataset's.
struct Edges;
gnn_status dataset_hold_out(Dataset *dataset, int part, const struct Edges *links);

// Gives each example the targets and the parts of the one that `origins` names, or none for -1.
gnn_status dataset_move_examples(Dataset *dataset, const int32_t *origins, int32_t count);

// Sets an example's label, and raises `classes` to include it. Too many classes is an error only
// for a script that classifies.
static inline void set_label(Dataset *dataset, int64_t example, double target) {
    int32_t label = target >= INT32_MAX ? INT32_MAX - 1 : target >= 0 ? (int32_t)target : -1;
    dataset->labels[example] = label;
    if (label >= dataset->classes) dataset->classes = label + 1;
}

// Gives the roles of the stored split of this name, which is added if it is new. The first stored
// split becomes the one in use.
gnn_status dataset_split(Dataset *dataset, const char *name, uint8_t **roles);

// Adds a line to the notes. A failure is recorded in `notes.status`.
#define dataset_note(dataset, ...) \
    (text_add(&(dataset)->notes, __VA_ARGS__), text_add(&(dataset)->notes, "\n"))

// A note of something that changes a result, which --quiet does not hide.
#define dataset_warn(dataset, ...) dataset_note(dataset, "warning: " __VA_ARGS__)

// Such an array is the caller's: it is in no pool, has no slack, and may not be written.
static inline bool is_lent(const Dataset *dataset, const void *array) {
    for (int64_t i = 0; array && i < dataset->items.count; i++) {
        if (array == dataset->items.each[i].data) return true;
    }
    return false;
}

// Releases an array that the dataset was read with, if it is the dataset's own.
static inline void dataset_release(Dataset *dataset, void *array) {
    if (!dataset->is_derived && !is_lent(dataset, array)) pool_release(&dataset->pool, array);
}

static inline void release_features(Dataset *dataset, Features old) {
    dataset_release(dataset, old.values.data);
    dataset_release(dataset, old.sparse.start);
    dataset_release(dataset, old.sparse.index);
}

static inline bool is_typed(const Dataset *dataset) {
    return dataset->types[0].name != NULL;
}

static inline bool is_periodic(const Dataset *dataset) {
    for (int32_t g = 0; dataset->atoms.lattices && g < dataset->members.rows; g++) {
        if (repeats(&dataset->atoms.lattices[g])) return true;
    }
    return false;
}

static inline bool is_sparse(const Features *features) {
    return features->sparse.start != NULL;
}

static inline bool is_of_type(const NodeType *type, int32_t node) {
    return node >= type->first && node - type->first < type->count;
}

static inline bool has_mapped_features(const Dataset *dataset) {
    bool has_some = false;
    for (int32_t t = 0; dataset->maps_features && t < dataset->type_count; t++)
        has_some |= pool_is_mapped(dataset->types[t].features.values.data);
    return has_some;
}

// The edge set of a relation, which is numbered as in MatrixRef. Edges of several sets are numbered
// on from the first set's.
static inline const EdgeSet *edge_set_of(const Dataset *dataset, int32_t relation) {
    return &dataset->edge_sets[is_typed(dataset) && relation ? relation - 1 : 0];
}

static inline int32_t type_of_node(const Dataset *dataset, int32_t node) {
    int32_t low = 0, high = dataset->type_count - 1;
    while (low < high) {
        int32_t middle = (low + high + 1) / 2;
        if (dataset->types[middle].first <= node) low = middle;
        if (dataset->types[middle].first > node) high = middle - 1;
    }
    return low;
}

// The node's number among the examples, or -1 if it is not one.
static inline int32_t example_of(const Dataset *dataset, int32_t node) {
    const NodeType *type = &dataset->types[dataset->target_type];
    return dataset->target_level == PER_NODE && is_of_type(type, node) ? node - type->first : -1;
}

// Each entry's edge id, from the dataset itself or in a new array.
gnn_status dataset_edge_ids(const Dataset *dataset, Pool *pool, const int32_t **ids);

// The two ends of each edge of a set, by the dataset's numbers for its nodes.
gnn_status dataset_edge_ends(const Dataset *dataset, int32_t set, Pool *pool, int32_t **senders,
                             int32_t **receivers);

gnn_status dataset_graph_of_node(const Dataset *dataset, Pool *pool, int32_t **graph_of_node);

// Copies a node's features into `row`. On ranks, this rank must hold the node's row.
void copy_node_features(const Dataset *dataset, int32_t type, int32_t id, Numbers row);

// Whether a node type's features are many flags or a bag of words, whose rows may be divided by
// their sums.
gnn_status are_features_counts(const Dataset *dataset, int32_t type, gnn_error *error,
                               bool *answer);

// Whether every edge has a reverse of its own.
bool is_symmetric(const Dataset *dataset);

// A checksum of the edges and the features, all of which this process must hold.
uint32_t fingerprint(const Dataset *dataset);

// A checksum of the targets, and of the stored split that is in use.
uint64_t fingerprint_of_examples(const Dataset *dataset);

// Checksums of what the fingerprints leave out, for ranks to compare. No file stores these, so
// their definitions may change.
uint64_t checksum_of_edges(const Dataset *dataset);
uint64_t checksum_of_examples(const Dataset *dataset);
uint64_t add_checksum(uint64_t sum, const void *data, size_t bytes); // accepts NULL

gnn_status dataset_describe(const Dataset *dataset, Pool *scratch, gnn_dataset_info *info);

// Gives dataset_describe's counts and more, as the JSON object that `gnnrun info` prints.
gnn_status dataset_summarize(const Dataset *dataset, Pool *scratch, const char **json);
