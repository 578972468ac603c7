// Rough sizes and costs, by which the passes choose. A cost is in a core's cycles for one row.
#pragma once

#include "runtime/plan/plan.h"

double cost_of_product(int32_t inputs, int32_t outputs);
double cost_of_gathering(int32_t width); // from the rows of nodes
double cost_of_moving(int32_t width);    // to or from memory, past the caches
double cost_of_step(const Program *program, const Node *node);

// The edges for each receiver.
double expected_degree(const Plan *plan, Rows edges);

// Whether the rows are a step's pairs, and fewer than its nodes.
static inline bool are_few_pairs(const Plan *plan, Rows rows) {
    return rows.matrix.kind == MATRIX_PAIRS && expected_degree(plan, rows) < 1;
}
double expected_bytes(const Plan *plan, Type on_edges);
