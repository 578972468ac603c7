// Scores an evaluation's output against the targets, row by row.
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/ir/losses.h"

typedef struct Score {
    double loss;
    double metric; // accuracy, or mean absolute error; NaN where the output holds NaN
    double weight; // in a mean, which grows with the number of its targets that are known
} Score;

typedef struct Scorer {
    const Dataset *dataset;
    Loss loss;
    Operand output;
    const double *ready; // a device scores every row itself, so that the output stays there
} Scorer;

// Call it after STAGE_EVALUATE has run. With `on_host`, the scorer's output may be read.
gnn_status start_scoring(Instance *instance, Loss loss, bool on_host, Scorer *scorer);

// `loss` is the sum over the example's known targets, as the plan has computed it.
Score score_row(const Scorer *scorer, int64_t row, int64_t example, double loss);
