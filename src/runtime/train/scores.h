// Scores an evaluation's output against the targets, row by row.
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/ir/losses.h"

// The outputs of a model's STAGE_EVALUATE. The second is there only where the output is scored.
enum { MODEL_OUTPUT, EXAMPLE_LOSSES };

typedef struct Score {
    double loss;
    double metric; // accuracy, or mean absolute error; NaN where the output holds NaN
    double weight; // in a mean, which grows with the number of its targets that are known
} Score;

typedef struct Scorer {
    const Dataset *dataset;
    Loss loss;
    Operand output;
} Scorer;

// After STAGE_EVALUATE has run: adds the batch's examples that have one of the roles to the
// device's ScoreSums, or starts those anew.
gnn_status add_scores_on_device(Instance *instance, Loss loss, uint8_t roles, bool is_first);

// `loss` is the sum over the example's known targets, as the plan has computed it.
Score score_row(const Scorer *scorer, int64_t row, int64_t example, double loss);
