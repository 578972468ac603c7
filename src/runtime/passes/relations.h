// What merging a sum over relations (relations.c) asks of their formulas (relation_formulas.c).
#pragma once

#include "runtime/passes/passes.h"

// One term for each of the relations that make up a matrix, each a value on the nodes at one end.
typedef struct RelationTerms {
    MatrixRef matrix; // with all of those relations
    Side end;
    int32_t count;
    const int32_t *relations; // numbered as in MatrixRef, and rising
    const Value *values;
} RelationTerms;

// Returns the sum of the terms, computed by one formula on all the edges. It returns NO_VALUE if
// the terms differ in more than their relation and their weights, or if that would cost more.
Value sum_on_all_edges(const Plan *plan, Pool *scratch, const RelationTerms *terms);
