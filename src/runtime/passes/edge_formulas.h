// What the passes that rearrange formulas on the edges share.
#pragma once

#include <float.h>

#include "runtime/passes/passes.h"

static inline bool is_on_edges(Type type) {
    return (type.rows.kind == ROWS_ENTRIES || type.rows.kind == ROWS_ENTRIES_BY_TYPE) &&
           (crosses_ranks(type.rows.matrix) || type.rows.matrix.kind == MATRIX_COMPLETE);
}

static inline bool sums_edges(Node node) {
    return node.op == OP_AGGREGATE_SUM && node.link.from == SIDE_ENTRIES &&
           !is_of_entries(node.link.to);
}

static inline double lowest_real(const Plan *plan) {
    return plan->request.backend->real == DTYPE_F64 ? -DBL_MAX : -FLT_MAX;
}

bool has_on_edges(const Plan *plan, Op op, int32_t least_width);

// The number of edges in each of a link's sums. In a sample, that is not INPUT_ENTRY_COUNTS.
Value count_terms(Program *program, LinkRef link);

// A sum along the link, times a factor that was taken out of it.
Value times_shared(Program *program, LinkRef link, Value sum, Value shared);

// Whether the value comes straight from a quotient or a logarithm that nothing bounds, such as
// 1 / degree. The row of a node without edges may then be infinite. No edge reads that row, but
// work that was moved to the nodes would, and its gradient would be NaN.
bool may_be_infinite(const Program *program, Value value);
