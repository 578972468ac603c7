// Shorthands that add a node and infer its type. They trust their caller: formula.h has the
// checked ones.
#pragma once

#include "runtime/ir/program.h"

// The arrays that belong to a parameter.
typedef enum Slot { SLOT_VALUE, SLOT_FIRST_MOMENT, SLOT_SECOND_MOMENT, SLOT_COUNT } Slot;

Value ir_node(Program *program, Op op, Type type, Attributes attributes, int count,
              const Value *inputs);

Value ir_constant(Program *program, double number);
// The numbers are given row after row.
Value ir_literal(Program *program, const double *numbers, int32_t height, int32_t width);
Value ir_input(Program *program, InputKind kind, LinkRef link, Type type);
Value ir_parameter(Program *program, int64_t index, Slot slot, Type type, bool trainable);
Value ir_row_count(Program *program, Rows rows);

Value ir_unary(Program *program, Op op, Value x, double a);
Value ir_binary(Program *program, Op op, Value x, Value y);
Value ir_scale(Program *program, Value x, double factor);
Value ir_broadcast(Program *program, Value x, Type type);
// x times `positive` where y is positive, and times `otherwise` elsewhere.
Value ir_gate(Program *program, Value x, Value y, double positive, double otherwise);
Value ir_row_sum(Program *program, Value x);
Value ir_row_max(Program *program, Value x, int32_t heads);
Value ir_log_softmax(Program *program, Value x);
Value ir_column_sum(Program *program, Value x);
// OP_REPEAT or OP_FOLD, to this width, in blocks of `size` columns.
Value ir_regroup(Program *program, Op op, Value x, int32_t width, int32_t size);
Value ir_reshape(Program *program, Value x, int32_t height, int32_t width);
Value ir_slice(Program *program, Value x, int32_t first, int32_t width);
Value ir_concat(Program *program, Value x, Value y);
Value ir_linear(Program *program, Value x, Value w);

Value ir_outer(Program *program, Value x, Value y);

// Those rows of x that are within `hops` of the loss; x itself if it has no others.
Value ir_take(Program *program, Value x, int32_t hops);

Value ir_gather(Program *program, LinkRef link, Value x);
Value ir_aggregate(Program *program, Op op, LinkRef link, Value x,
                   Value edge_weights); // or NO_VALUE
// For each entry of the link's matrix: its row of x times its column's row of y, by heads.
Value ir_dot(Program *program, LinkRef link, Value x, Value y, int32_t heads);
Value ir_additive(Program *program, LinkRef link, Value x, Value y, Value w, int32_t heads,
                  double slope);

// Among the entries that share a row of the link's `to` side. g is NO_VALUE, except in the
// gradient.
Value ir_softmax(Program *program, LinkRef link, Value x, Value g);

Value ir_densify(Program *program, Value values, int32_t width);

Node argmax_node(const Program *program, Value extreme);
