// The losses, as formulas of a model's output.
#pragma once

#include "runtime/ir/program.h"

// What an output means, and so how it is scored.
typedef enum Loss {
    LOSS_CROSS_ENTROPY,
    LOSS_MSE,
    LOSS_MAE,
    LOSS_HUBER,
    LOSS_BINARY,
    LOSS_BPR
} Loss;

static inline bool is_regression(Loss loss) {
    return loss == LOSS_MSE || loss == LOSS_MAE || loss == LOSS_HUBER;
}

// Each value may be NO_VALUE.
typedef struct LossFormula {
    Loss loss;
    Value own; // a script's loss of each example or each target, in place of the built-in one
    Value means, scales; // by which a regression's targets are standardized
    Value class_weights;
    double smoothing; // of the labels
    // Of a step on pairs:
    int32_t links;      // the most that it has
    bool has_negatives; // or else a link's rivals are all the nodes of its receiver's type
    bool is_whole;      // its batch is the whole graph
} LossFormula;

static inline LossFormula plain_loss(Loss loss) {
    return (LossFormula){loss, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, .smoothing = 0};
}

// One of the inputs that have a row for each example.
Value formula_examples(Program *program, InputKind kind);

// One of the inputs that have a number for each pair.
Value formula_pairs(Program *program, InputKind kind, MatrixRef pairs);

// The loss of each example, summed over its known targets.
Value formula_example_losses(Program *program, LossFormula formula, Value output);

// The mean of the same losses over the known targets of the examples in focus. With class weights,
// it is their sum over the sum of the examples' weights.
Value formula_mean_loss(Program *program, LossFormula formula, Value output);
