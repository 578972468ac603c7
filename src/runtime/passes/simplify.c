// Tidies up after differentiation, so that the backward pass stores and reads less.
#include "runtime/passes/passes.h"

// These steps broadcast by themselves.
static Value skip_broadcasts(const Rewriter *r) {
    Node node = r->node;
    bool is_binary = class_of_op(node.op) == CLASS_ELEMENTWISE && node.input_count == 2;
    if (!is_binary && node.op != OP_CROSS_ENTROPY_GRADIENT) return NO_VALUE;
    for (int k = is_binary ? 0 : 2; k < node.input_count; k++) {
        Node input = node_of(r->program, node.in[k]);
        if (input.op == OP_COPY) node.in[k] = input.in[0];
    }
    return program_add(r->program, node);
}

// dropout(relu(x)) is positive just where both let the gradient through, so the backward pass
// needs neither the mask nor relu's result.
static Value gate_by_dropout(const Rewriter *r) {
    Node gate = r->node, dropout = node_of(r->program, gate.in[0]);
    if (dropout.op != OP_DROPOUT || gate.attributes.b != 0) return NO_VALUE;
    gate.in[0] = dropout.in[0];
    dropout.in[0] = gate.in[1];
    gate.in[1] = program_find(r->program, dropout);
    if (gate.in[1] == NO_VALUE) return NO_VALUE;
    gate.attributes.a /= 1 - dropout.attributes.a;
    return program_add(r->program, gate);
}

static Value padded(Program *program, Node pad, Value x) {
    pad.in[0] = x;
    pad.type.width = type_of(program, x).width;
    return program_add(program, pad);
}

// The receivers are fewer than their edges, whose rows would have to be stored.
static Value pad_before_gathering(Program *program, Node pad, Node gather) {
    gather.link.hops = pad.type.rows.hops;
    gather.type.rows = pad.type.rows;
    pad.type.rows = rows_of_side(gather.link, SIDE_ROWS);
    gather.in[0] = padded(program, pad, gather.in[0]);
    return program_add(program, gather);
}

// Repeating after padding reads a narrower value.
static Value pad_before_repeating(Program *program, Node pad, Value x) {
    Node repeat = node_of(program, x);
    if (repeat.op == OP_GATHER && repeat.link.from == SIDE_ROWS && repeat.link.to == SIDE_ENTRIES)
        return pad_before_gathering(program, pad, repeat);
    if (repeat.op != OP_REPEAT) return padded(program, pad, x);
    repeat.in[0] = padded(program, pad, repeat.in[0]);
    repeat.type.rows = pad.type.rows;
    return program_add(program, repeat);
}

// Scaling after padding reads a value that is narrower, or usually stored already.
static Value pad_before_scaling(Program *program, Node pad) {
    Node product = node_of(program, pad.in[0]);
    if (product.op != OP_MULTIPLY || has_rows(type_of(program, product.in[1])) ||
        !has_rows(type_of(program, product.in[0]))) {
        return pad_before_repeating(program, pad, pad.in[0]);
    }
    return ir_binary(program, OP_MULTIPLY, pad_before_repeating(program, pad, product.in[0]),
                     product.in[1]);
}

// Roughly, in percent.
static int zeros_in(const Program *program, Value value) {
    Node node = node_of(program, storage_of(program, value));
    if (node.op == OP_SUM_AT_ARGMAX) return are_entries(node.type.rows) ? 90 : 0;
    return node.op == OP_RELU || node.op == OP_DROPOUT || node.op == OP_GATE ? 50 : 0;
}

// x^T y is (y^T x)^T. A product's kernel skips the zeros of its first input, and takes the second
// in whole vectors.
static Value order_factors(const Rewriter *r) {
    const Value *in = r->node.in;
    Type type = r->node.type;
    bool is_narrow = type.width <= 8 && type.height >= 32;
    if (!is_narrow &&
        (zeros_in(r->program, in[1]) <= zeros_in(r->program, in[0]) || type.height < 32))
        return NO_VALUE;
    Value swapped = ir_node(r->program, OP_OUTER, matrix_type(type.width, type.height),
                            (Attributes){0}, 2, (Value[]){in[1], in[0]});
    return ir_node(r->program, OP_TRANSPOSE, type, (Attributes){0}, 1, &swapped);
}

// Values that never change are put in the senders' order once. Drawing their dropout again there
// costs less than reordering its result in each step.
static Value draw_in_other_order(const Rewriter *r) {
    Node gather = r->node, drawn = node_of(r->program, storage_of(r->program, gather.in[0]));
    if (gather.link.to != SIDE_ENTRIES_BY_COLUMN || gather.link.from != SIDE_ENTRIES ||
        gather.type.width > 1 || drawn.op != OP_DROPOUT)
        return NO_VALUE;
    Node old = node_of(r->program, storage_of(r->program, node_of(r->program, r->old).in[0]));
    if (!r->plan->facts[old.in[0]].hoisted) return NO_VALUE;
    gather.in[0] = ir_take(r->program, drawn.in[0], type_of(r->program, gather.in[0]).rows.hops);
    drawn.in[0] = program_add(r->program, gather);
    drawn.type = gather.type;
    return program_add(r->program, drawn);
}

static Value simplify_one(const Rewriter *r) {
    if (r->node.op == OP_GATHER) return draw_in_other_order(r);
    if (r->node.op == OP_OUTER) return order_factors(r);
    if (r->node.op == OP_PAD) return pad_before_scaling(r->program, r->node);
    Value gate = r->node.op == OP_GATE ? gate_by_dropout(r) : NO_VALUE;
    return gate == NO_VALUE ? skip_broadcasts(r) : gate;
}

gnn_status simplify(Plan *plan) {
    return rewrite(plan, simplify_one);
}
