// Builds a batch's sparse matrices from the dataset. prepare.c caches them.
#pragma once

#include "runtime/batch/batch.h"

gnn_status build_matrix(Batch *batch, MatrixRef matrix, Csr *csr);
int32_t rows_in_reach(const Batch *batch, MatrixRef matrix, int32_t hops);

// What to write for each of a matrix's entries. Any array may be NULL.
typedef struct Entries {
    int32_t *index;
    Numbers values;
    uint32_t *ids; // numbers that are the same in every batch
    // These two arrays are written only for a sample's edges.
    int32_t *senders; // within their type
    Numbers scales;
    int32_t count;
} Entries;

// `csr` is what build_matrix made.
void fill_entries(const Batch *batch, MatrixRef matrix, const Csr *csr, Entries entries);

// Whether one of the dataset's entries, in one of the matrix's rows, belongs to it.
static inline bool is_in(const Dataset *dataset, MatrixRef matrix, int32_t entry) {
    if (matrix.relation) return dataset->edge_type[entry] == matrix.relation - 1;
    return dataset->type_count == 1 ||
           is_of_type(&dataset->types[matrix.senders], dataset->edges.index[entry]);
}

// The weight of a node's self-loop in MATRIX_LOOPED. `node` is the dataset's number.
double loop_weight_of(const Dataset *dataset, MatrixRef matrix, int32_t node);

// ---- From degrees.c ----

// Divides edge weights in place, by the degrees that one of the INPUT_NORM kinds names. A sample or
// a rank uses the whole graph's degrees. INPUT_NORM_SYM and INPUT_NORM_OUT need senders and
// receivers of one type.
gnn_status normalize_edges(Batch *batch, MatrixRef matrix, const Csr *edges, InputKind norm,
                           Numbers weights);

// Writes the values of INPUT_ENTRY_COUNTS, one for each row of the matrix.
gnn_status count_entries(Batch *batch, MatrixRef matrix, const Csr *edges, Numbers counts);

// The entry of the last edge from the node to itself, or -1.
int32_t own_loop_of(const Dataset *dataset, MatrixRef matrix, int32_t node);
