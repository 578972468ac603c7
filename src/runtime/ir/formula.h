// The operations that a script's formula is made of. These check their operands, and say in a
// user's words what does not fit.
#pragma once

#include "runtime/base/text.h"
#include "runtime/ir/program.h"

typedef enum Loss { LOSS_CROSS_ENTROPY, LOSS_MSE, LOSS_MAE, LOSS_BINARY } Loss;

Phrase describe_type(const Program *program, Type type); // "node rows of width 16"

Value formula_features(Program *program, int32_t node_type);

// An operation that has a name in the table and follows no link. y may be NO_VALUE. A gate passes x
// where y is positive if a is 1, and elsewhere if it is 0.
gnn_status formula_apply(Program *program, Op op, Value x, Value y, double a, Value *result);

// The shapes are the caller's to check. `number` is a slice's first column, a reshape's height, or
// the size of a block to repeat or fold.
Value formula_rearrange(Program *program, Op op, Value x, int32_t width, int32_t number);

// The batch's rows of a matrix that has one for each of the dataset's nodes of a type.
Value formula_node_rows(Program *program, int32_t node_type, Value table);

// A gather, an aggregate or a softmax; `method` is what the script called.
gnn_status formula_follow(Program *program, const char *method, Op op, LinkRef link, Value x,
                          Value *result);

// The INPUT_SENDER_IDS or INPUT_EDGE_IDS of the entries that won a maximum or a minimum.
Value formula_argmax(Program *program, Value extreme, InputKind ids);

// Of the sum of all of y's numbers.
Value formula_gradient(Program *program, Value y, Value x);

// One of the inputs that have a row for each example.
Value formula_examples(Program *program, InputKind kind);

gnn_status formula_assign(Program *program, Value buffer, Value x, Value *result);

// What a regression's targets are standardized by.
typedef struct TargetScale {
    Value means, scales;
} TargetScale;

// The loss of each example, summed over its known targets. The scale may be NULL.
Value formula_example_losses(Program *program, Loss loss, Value output, const TargetScale *scale);

// The mean of the same losses over the known targets of the examples in focus.
Value formula_mean_loss(Program *program, Loss loss, Value output, const TargetScale *scale);
