// The operations that a script's formula is made of. These check their operands, and say in a
// user's words what does not fit.
#pragma once

#include "runtime/base/text.h"
#include "runtime/ir/program.h"

Phrase describe_type(const Program *program, Type type); // "node rows of width 16"

Value formula_features(Program *program, int32_t node_type);

// An operation that has a name in the table and follows no link. y may be NO_VALUE. A gate passes x
// where y is positive if a is 1, and elsewhere if it is 0.
gnn_status formula_apply(Program *program, Op op, Value x, Value y, double a, Value *result);

// The shapes are the caller's to check. `number` is a slice's first column, a reshape's height, or
// the size of a block to repeat or fold.
Value formula_rearrange(Program *program, Op op, Value x, int32_t width, int32_t number);

// Each row of x and y holds a matrix, whose shapes are the caller's to check.
gnn_status formula_row_product(Program *program, Value x, Value y, int32_t width, Value *result);

// The edge rows of a graph that this one is made from, as its own. An added loop gets zeros.
gnn_status formula_edge_rows(Program *program, MatrixRef matrix, Value x, Value *result);

// The batch's rows of a matrix that has one for each of the dataset's nodes of a type.
Value formula_node_rows(Program *program, int32_t node_type, Value table);

// A gather, an aggregate or a softmax; `method` is what the script called.
gnn_status formula_follow(Program *program, const char *method, Op op, LinkRef link, Value x,
                          Value *result);

// The INPUT_SENDER_IDS or INPUT_EDGE_IDS of the entries that won a maximum or a minimum.
Value formula_argmax(Program *program, Value extreme, InputKind ids);

// Of the sum of all of y's numbers.
Value formula_gradient(Program *program, Value y, Value x);

gnn_status formula_assign(Program *program, Value buffer, Value x, Value *result);
