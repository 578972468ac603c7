// What the passes that rearrange formulas on the edges share.
#pragma once

#include "runtime/passes/passes.h"

static inline bool is_on_edges(Type type) {
    return type.rows.kind == ROWS_ENTRIES &&
           (crosses_ranks(type.rows.matrix) || type.rows.matrix.kind == MATRIX_COMPLETE);
}

static inline bool sums_edges(Node node) {
    return node.op == OP_AGGREGATE_SUM && node.link.from == SIDE_ENTRIES &&
           !is_of_entries(node.link.to);
}

// A sum along the link, times a factor that was taken out of it.
Value times_shared(Program *program, LinkRef link, Value sum, Value shared);

// Whether the value comes straight from a quotient or a logarithm that nothing bounds, such as
// 1 / degree. The row of a node without edges may then be infinite. No edge reads that row, but
// work that was moved to the nodes would, and its gradient would be NaN.
bool may_be_infinite(const Program *program, Value value);
