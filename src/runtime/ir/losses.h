// The losses, as formulas of a model's output.
#pragma once

#include "runtime/ir/program.h"

// What an output means, and so how it is scored.
typedef enum Loss { LOSS_CROSS_ENTROPY, LOSS_MSE, LOSS_MAE, LOSS_HUBER, LOSS_BINARY } Loss;

static inline bool is_regression(Loss loss) {
    return loss != LOSS_CROSS_ENTROPY && loss != LOSS_BINARY;
}

// Each value may be NO_VALUE.
typedef struct LossFormula {
    Loss loss;
    Value own; // a script's loss of each example or each target, in place of the built-in one
    Value means, scales; // by which a regression's targets are standardized
    Value class_weights;
    double smoothing; // of the labels
} LossFormula;

static inline LossFormula plain_loss(Loss loss) {
    return (LossFormula){loss, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, 0};
}

// One of the inputs that have a row for each example.
Value formula_examples(Program *program, InputKind kind);

// 1 for each pair that is a link, and 0 for another.
Value formula_pair_labels(Program *program, Rows pairs);

// The loss of each example, summed over its known targets.
Value formula_example_losses(Program *program, LossFormula formula, Value output);

// The mean of the same losses over the known targets of the examples in focus. With class weights,
// it is their sum over the sum of the examples' weights.
Value formula_mean_loss(Program *program, LossFormula formula, Value output);
