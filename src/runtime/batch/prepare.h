// The cache of what has been prepared on a batch.
#pragma once

#include "runtime/batch/matrices.h"

typedef enum Subject {
    SUBJECT_MATRIX,
    SUBJECT_TRANSPOSE, // `detail` is the number of rows that it covers
    SUBJECT_OUTGOING,
    SUBJECT_POSITIONS, // of the entries in one of those two
    SUBJECT_PARENT,    // `detail` is the side that the link leads to
    SUBJECT_ROW_OF_ENTRY,
    SUBJECT_COLUMN_OF_ENTRY, // in the transpose; `detail` is the hops
    SUBJECT_BY_TYPE,         // `detail` is the hops, and the sides of a link
    SUBJECT_COUNTING,        // 0, 1, 2, ... for the entries
    SUBJECT_IDS,             // `detail` is 0, or for those by column 1 more than the hops
    SUBJECT_EDGE_IDS,
    SUBJECT_SENDERS,
    SUBJECT_GATHERED,     // `detail` is the hops
    SUBJECT_USER_ORDER,   // `detail` is the RowKind
    SUBJECT_ROW_OF_PLACE, // the inverse of that
    SUBJECT_INPUT,        // `detail` is the InputKind, and the side that its link leads to
    SUBJECT_ROW_COUNT,    // `detail` is the side and the hops
} Subject;

struct Prepared {
    Prepared *next;
    Subject subject;
    MatrixRef matrix;
    int64_t detail;
    Csr csr;
    void *array;
    bool is_idle; // no plan has asked for it since the batch was handed on
};

// Finds the record, or adds an empty one for the caller to fill.
gnn_status look_up(Batch *batch, Subject subject, MatrixRef matrix, int64_t detail,
                   Prepared **record);

// The same, in any list.
gnn_status find_record(Pool *pool, Prepared **list, Subject subject, MatrixRef matrix,
                       int64_t detail, Prepared **record);

void forget_matrices(Batch *batch, MatrixKind kind);

// Lists a type's ROWS_POOLED. All ranks call it together.
gnn_status pool_nodes(Batch *batch, int32_t type);

// Gives the sender of each of a sample's edges, as an id within its node type.
gnn_status stored_senders(Batch *batch, MatrixRef matrix, const int32_t **senders);

gnn_status matrix_of(Batch *batch, MatrixRef matrix, Csr *csr);

// How many of a matrix's rows are within some hops of the focus.
static inline int32_t rows_within(const Batch *batch, LinkRef link, const Csr *csr) {
    return link.hops == ALL_HOPS ? csr->rows : rows_in_reach(batch, link.matrix, link.hops);
}

// The transpose with its entries, where each sender's edges are in the order of their ids. So the
// lowest id wins a tie on the reversed graph too.
gnn_status outgoing_edges(Batch *batch, MatrixRef matrix, Link *arrays);

// ---- From edge_types.c ----

// A link to or from SIDE_ENTRIES_BY_TYPE.
gnn_status link_by_type(Batch *batch, LinkRef link, Link *arrays);

// Builds MATRIX_RECEIVER_GROUPS or MATRIX_SENDER_GROUPS. A group's edges are in the order of their
// ids.
gnn_status build_groups(Batch *batch, MatrixRef matrix, Csr *groups);

// Writes the values of INPUT_EDGE_TYPES.
gnn_status write_edge_types(Batch *batch, MatrixRef matrix, Numbers values);
