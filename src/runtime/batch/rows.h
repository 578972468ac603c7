// Symbolic names for sets of rows, and for the arrays that lead from one set to another. A plan
// speaks in these; a batch turns them into counts and pointers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/limits.h"

// Everything sparse is one of these matrices, so one set of kernels serves them all.
typedef enum MatrixKind {
    MATRIX_EDGES,    // receivers x senders
    MATRIX_LOOPED,   // the same, with one self-loop for every node
    MATRIX_FEATURES, // nodes x features
    MATRIX_MEMBERS,  // graphs x nodes
    MATRIX_STORED,   // nodes x the dataset's rows, with one entry in each row
    MATRIX_PAIRS,    // receivers x senders that are to be scored; all of them are in focus
    MATRIX_COMPLETE, // receivers x senders, with every pair of nodes that are in one graph
    // A group is the edges that have one type and one receiver, or one type and one sender. These
    // two are groups x the entries of parent_of(matrix).
    MATRIX_RECEIVER_GROUPS,
    MATRIX_SENDER_GROUPS,
    // These two are for a graph that ranks share, and have one entry in each row. There, the
    // columns of the edges and of the pairs are ROWS_EXTENDED.
    MATRIX_SENT,   // ROWS_SENT x nodes
    MATRIX_OWN,    // nodes x ROWS_EXTENDED
    MATRIX_POOLED, // nodes x ROWS_POOLED, with one entry in each row
    MATRIX_KINDS
} MatrixKind;

// IR nodes are compared as bytes, so these structs must have no padding.
typedef double PackedDouble __attribute__((aligned(4)));

typedef struct MatrixRef {
    MatrixKind kind;
    PackedDouble loop_weight; // of the loops that MATRIX_LOOPED adds; otherwise 0
    // 0 for all edges between the two node types, or else 1 more than the edge type that it keeps.
    int32_t relation;
    int16_t receivers, senders; // the node types of its rows and of its columns
} MatrixRef;

// A MATRIX_STORED with this relation has columns for only the rank's own nodes.
enum { OWN_ROWS = 1 };

typedef enum RowKind {
    ROWS_NONE,
    ROWS_STORED, // the dataset's nodes, in the user's order
    ROWS_NODES,
    ROWS_GRAPHS,
    ROWS_ENTRIES, // of a matrix, row after row
    ROWS_ENTRIES_BY_COLUMN,
    ROWS_ENTRIES_BY_TYPE,
    ROWS_GROUPS,   // the rows of MATRIX_RECEIVER_GROUPS or MATRIX_SENDER_GROUPS
    ROWS_EXTENDED, // a rank's nodes and its halo: the other ranks' nodes that send to them
    ROWS_SENT,     // a rank's nodes, once for each halo that they are in
    ROWS_POOLED,   // the nodes of all ranks' batches, rank after rank
} RowKind;

// A batch orders its nodes by their distance from those that have a loss, so the nodes within
// `hops` of them are its first rows, and their entries are a matrix's first entries.
typedef struct Rows {
    RowKind kind;
    MatrixRef matrix; // for entries and groups
    int16_t hops;
    int16_t type; // of nodes
} Rows;

typedef enum Side {
    SIDE_ROWS,
    SIDE_COLUMNS,
    SIDE_ENTRIES,
    SIDE_ENTRIES_BY_COLUMN,
    SIDE_ENTRIES_BY_TYPE,
    SIDE_STORED, // a sample's senders, as the dataset's rows; a link only leads from there
    // The entries of parent_of(matrix). A link between those and SIDE_ENTRIES joins each edge to
    // itself.
    SIDE_PARENT_ENTRIES,
    SIDES
} Side;

// Leads from one side of a matrix to another. Swapping the two gives the transpose. A link from the
// columns of MATRIX_MEMBERS to themselves is that of OP_ATTEND.
typedef struct LinkRef {
    MatrixRef matrix;
    Side to, from;
    int32_t hops; // of the matrix's rows
} LinkRef;

enum { RINGS = ALL_HOPS + 1 }; // ring h has the nodes at exactly h hops, and the last has the rest

// The arrays that a program can ask of a batch.
typedef enum InputKind {
    // The features, on ROWS_STORED or on the entries of MATRIX_FEATURES. With a relation r, the
    // input is instead Batch.kept[r - 1]: rows that an earlier pass of an evaluation kept.
    INPUT_FEATURES,
    INPUT_GATHERED, // the same rows, of the batch's nodes within the link's hops
    INPUT_LABELS,
    INPUT_TARGETS,          // 0 where a target is missing
    INPUT_KNOWN,            // 0 where a target is missing, and 1 elsewhere
    INPUT_CLASSES,          // 1 in the label's column, and 0 elsewhere
    INPUT_ROLES,            // a column for each part of the split, with 1 for its examples
    INPUT_FOCUS,            // 1 for an example in focus, and 0 for another
    INPUT_TRAINING_TARGETS, // these two are 0 outside the training set
    INPUT_TRAINING_CLASSES,
    // These two are as the user counts them. With a link to the columns they are of the reversed
    // graph, in the order that its argmax counts in.
    INPUT_SENDER_IDS,
    INPUT_EDGE_IDS,
    INPUT_LOOPS,        // 1 for an edge from a node to itself, and 0 for another
    INPUT_POSITIONS,    // of nodes
    INPUT_FORCES,       // on nodes
    INPUT_STRESSES,     // of graphs: nine numbers and 1 over the volume, or zeros where it has none
    INPUT_EDGE_VECTORS, // as in EdgeSet
    INPUT_EDGE_FEATURES, // 0 for an added loop
    INPUT_SCALES,        // how many edges a sampled edge stands for
    INPUT_EDGE_TYPES,
    INPUT_PAIR_LABELS,    // 1 for a pair that is an edge, and 0 for another
    INPUT_PAIR_TYPES,     // the relations of triples
    INPUT_PAIR_LINKS,     // the number of the link that a pair is, or is a negative of
    INPUT_PAIR_RECEIVERS, // their ids within their type
    INPUT_ROW_COUNT,      // one number: the size of the link's `from` side
    INPUT_ENTRY_COUNTS,   // of each row of the link's matrix; in a sample, the sum of its scales
    INPUT_EDGE_WEIGHTS,
    // Edge weights, divided by weighted degrees.
    INPUT_NORM_SYM,   // the root of both ends' in-degrees
    INPUT_NORM_BOTH,  // the root of the sender's out-degree and the receiver's in-degree
    INPUT_NORM_RIGHT, // the receiver's in-degree
    INPUT_NORM_LEFT,  // the sender's out-degree
    INPUT_NORM_OUT,   // the root of both ends' out-degrees, which is "sym" on the reversed graph
    INPUT_KINDS
} InputKind;

static inline bool is_of_examples(InputKind kind) {
    return kind >= INPUT_LABELS && kind <= INPUT_TRAINING_CLASSES;
}

static inline bool is_graph_matrix(MatrixRef matrix) {
    return matrix.kind == MATRIX_EDGES || matrix.kind == MATRIX_LOOPED;
}

// Whether the matrix's columns may be other ranks' nodes.
static inline bool crosses_ranks(MatrixRef matrix) {
    return is_graph_matrix(matrix) || matrix.kind == MATRIX_PAIRS;
}

static inline bool has_groups(MatrixRef matrix) {
    return matrix.kind == MATRIX_RECEIVER_GROUPS || matrix.kind == MATRIX_SENDER_GROUPS;
}

static inline bool has_one_entry_per_row(MatrixRef matrix) {
    return matrix.kind == MATRIX_STORED || matrix.kind == MATRIX_SENT ||
           matrix.kind == MATRIX_OWN || matrix.kind == MATRIX_POOLED;
}

static inline bool same_matrix(MatrixRef a, MatrixRef b) {
    return a.kind == b.kind && a.loop_weight == b.loop_weight && a.relation == b.relation &&
           a.receivers == b.receivers && a.senders == b.senders;
}

static inline bool same_rows(Rows a, Rows b) {
    return a.kind == b.kind && same_matrix(a.matrix, b.matrix) && a.hops == b.hops &&
           a.type == b.type;
}

static inline Rows all_rows(RowKind kind) {
    return (Rows){.kind = kind, .hops = ALL_HOPS};
}

static inline Rows node_rows(int32_t type) {
    return (Rows){.kind = ROWS_NODES, .hops = ALL_HOPS, .type = (int16_t)type};
}

static inline Rows entries_of(MatrixRef matrix) {
    return (Rows){.kind = ROWS_ENTRIES, .matrix = matrix, .hops = ALL_HOPS};
}

// A matrix whose two sides have the same node type.
static inline MatrixRef matrix_for(MatrixKind kind, int32_t type) {
    return (MatrixRef){.kind = kind, .receivers = (int16_t)type, .senders = (int16_t)type};
}

// The graph that this one is made from: the same without added loops, or else with all relations.
static inline MatrixRef parent_of(MatrixRef matrix) {
    return (MatrixRef){MATRIX_EDGES, 0, matrix.kind == MATRIX_LOOPED ? matrix.relation : 0,
                       matrix.receivers, matrix.senders};
}

static inline bool is_of_entries(Side side) {
    return side == SIDE_ENTRIES || side == SIDE_ENTRIES_BY_COLUMN || side == SIDE_ENTRIES_BY_TYPE ||
           side == SIDE_PARENT_ENTRIES;
}

static inline bool are_entries(Rows rows) {
    return rows.kind == ROWS_ENTRIES || rows.kind == ROWS_ENTRIES_BY_COLUMN ||
           rows.kind == ROWS_ENTRIES_BY_TYPE;
}

static inline Side side_of_entries(Rows rows) {
    return rows.kind == ROWS_ENTRIES             ? SIDE_ENTRIES
           : rows.kind == ROWS_ENTRIES_BY_COLUMN ? SIDE_ENTRIES_BY_COLUMN
                                                 : SIDE_ENTRIES_BY_TYPE;
}

static inline LinkRef link_between(MatrixRef matrix, Side to, Side from) {
    return (LinkRef){matrix, to, from, ALL_HOPS};
}

static inline LinkRef relink(LinkRef link, Side to, Side from) {
    return (LinkRef){link.matrix, to, from, link.hops};
}

static inline Rows rows_of_side(LinkRef link, Side side) {
    MatrixRef matrix = link.matrix;
    int16_t hops = (int16_t)link.hops;
    if (side == SIDE_ENTRIES) return (Rows){ROWS_ENTRIES, matrix, hops, 0};
    if (side == SIDE_ENTRIES_BY_COLUMN) return (Rows){ROWS_ENTRIES_BY_COLUMN, matrix, hops, 0};
    if (side == SIDE_ENTRIES_BY_TYPE) return (Rows){ROWS_ENTRIES_BY_TYPE, matrix, hops, 0};
    if (side == SIDE_PARENT_ENTRIES) return (Rows){ROWS_ENTRIES, parent_of(matrix), hops, 0};
    if (has_groups(matrix))
        return side == SIDE_ROWS ? (Rows){ROWS_GROUPS, matrix, ALL_HOPS, 0}
                                 : entries_of(parent_of(matrix));
    Rows rows = node_rows(side == SIDE_ROWS ? matrix.receivers : matrix.senders);
    if (matrix.kind == MATRIX_MEMBERS) return side == SIDE_ROWS ? all_rows(ROWS_GRAPHS) : rows;
    if (matrix.kind == MATRIX_POOLED) {
        if (side != SIDE_ROWS) rows.kind = side == SIDE_STORED ? ROWS_STORED : ROWS_POOLED;
        return rows;
    }
    if (matrix.kind == MATRIX_SENT || matrix.kind == MATRIX_OWN) {
        if (matrix.kind == MATRIX_SENT && side == SIDE_ROWS) rows.kind = ROWS_SENT;
        if (matrix.kind == MATRIX_OWN && side == SIDE_COLUMNS) rows.kind = ROWS_EXTENDED;
        rows.hops = hops;
        return rows;
    }
    if (side == SIDE_COLUMNS && matrix.kind == MATRIX_FEATURES) return all_rows(ROWS_NONE);
    if (side == SIDE_STORED || (side == SIDE_COLUMNS && matrix.kind == MATRIX_STORED)) {
        rows.kind = ROWS_STORED;
    } else if (hops < ALL_HOPS && (side == SIDE_ROWS || matrix.kind != MATRIX_COMPLETE)) {
        rows.hops = (int16_t)(hops + (side == SIDE_COLUMNS && matrix.kind != MATRIX_PAIRS));
    }
    return rows;
}
