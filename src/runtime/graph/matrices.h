// Builds a batch's sparse matrices from the dataset. prepare.c caches them.
#pragma once

#include "runtime/graph/batch.h"

gnn_status build_matrix(Batch *batch, MatrixRef matrix, Csr *csr);

// For each entry of that matrix: its value, and a number that is the same in every batch. Either
// may be NULL.
void fill_entries(const Batch *batch, MatrixRef matrix, Numbers values, uint32_t *ids);

// Divides edge weights in place, by the degrees that one of the INPUT_NORM kinds names.
// INPUT_NORM_SYM needs senders and receivers of one type.
gnn_status normalize_edges(Batch *batch, MatrixRef matrix, const Csr *edges, InputKind norm,
                           Numbers weights);
