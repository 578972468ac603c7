// Looks at the stored column that a lookup takes its codes from, so that a code without a row is
// found before the run and not as NaN in it.
#pragma once

#include "runtime/ir/program.h"

typedef struct CodeSurvey {
    bool is_stored; // the value is a column of the nodes' or the edges' features
    int32_t column;
    double largest;  // -1 without rows
    double improper; // a number that is negative or not whole, or else 0
} CodeSurvey;

// All ranks call this together.
gnn_status survey_codes(const Program *program, Value codes, Pool *scratch, CodeSurvey *survey);
