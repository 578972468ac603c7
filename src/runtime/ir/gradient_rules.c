#include "runtime/ir/gradient_rules.h"

#include <math.h>

#include "runtime/ir/build.h"

static Value times_g(const Derivation *d, Value factor) {
    return ir_binary(d->program, OP_MULTIPLY, d->g, factor);
}

static Value gate_g(const Derivation *d, Value x, double positive, double otherwise) {
    Attributes gains = {.a = positive, .b = otherwise};
    return ir_node(d->program, OP_GATE, d->node.type, gains, 2, (Value[]){d->g, x});
}

static Value one_minus(Program *program, Value x) {
    return ir_binary(program, OP_SUBTRACT, ir_constant(program, 1), x);
}

static Value pass_on(const Derivation *d) {
    return d->g;
}

static Value of_subtract(const Derivation *d) {
    return d->input == 0 ? d->g : ir_scale(d->program, d->g, -1);
}

static Value of_multiply(const Derivation *d) {
    return times_g(d, d->node.in[1 - d->input]);
}

static Value of_divide(const Derivation *d) {
    Value quotient = ir_binary(d->program, OP_DIVIDE, d->g, d->node.in[1]);
    if (d->input == 0) return quotient;
    return ir_scale(d->program, ir_binary(d->program, OP_MULTIPLY, quotient, d->self), -1);
}

// In a tie, x gets it all.
static Value of_maximum(const Derivation *d) {
    Value lead = ir_binary(d->program, OP_SUBTRACT, d->node.in[1], d->node.in[0]);
    return gate_g(d, lead, d->input, 1 - d->input);
}

// Nothing flows to the condition.
static Value of_gate(const Derivation *d) {
    return d->input ? NO_VALUE
                    : gate_g(d, d->node.in[1], d->node.attributes.a, d->node.attributes.b);
}

// Only the steps of a backward pass have no rule.
static Value refuse(const Derivation *d) {
    program_refuse(d->program, d->node.site,
                   "this gradient is differentiated again, and there are no second derivatives; "
                   "x:detach() makes it a constant");
    return NO_VALUE;
}

static Value of_relu(const Derivation *d) {
    return gate_g(d, d->self, 1, 0);
}

// The result has the input's sign, unless the slope is negative, and is usually stored anyway.
static Value of_leaky_relu(const Derivation *d) {
    double slope = d->node.attributes.a;
    return gate_g(d, slope < 0 ? d->node.in[0] : d->self, 1, slope);
}

static Value of_elu(const Derivation *d) {
    Value inputs[] = {d->g, d->self};
    return ir_node(d->program, OP_ELU_GRADIENT, d->node.type, d->node.attributes, 2, inputs);
}

static Value of_sigmoid(const Derivation *d) {
    return ir_binary(d->program, OP_MULTIPLY, times_g(d, d->self), one_minus(d->program, d->self));
}

static Value of_tanh(const Derivation *d) {
    return times_g(d, one_minus(d->program, ir_binary(d->program, OP_MULTIPLY, d->self, d->self)));
}

static Value of_erf(const Derivation *d) {
    Program *p = d->program;
    Value square = ir_binary(p, OP_MULTIPLY, d->node.in[0], d->node.in[0]);
    return times_g(d, ir_scale(p, ir_unary(p, OP_EXP, ir_scale(p, square, -1), 0), M_2_SQRTPI));
}

static Value of_softplus(const Derivation *d) {
    return times_g(d, ir_unary(d->program, OP_SIGMOID, d->node.in[0], 0));
}

static Value of_exp(const Derivation *d) {
    return times_g(d, d->self);
}

static Value of_log(const Derivation *d) {
    return ir_binary(d->program, OP_DIVIDE, d->g, d->node.in[0]);
}

static Value of_sqrt(const Derivation *d) {
    return ir_binary(d->program, OP_DIVIDE, ir_scale(d->program, d->g, 0.5), d->self);
}

static Value of_abs(const Derivation *d) {
    return times_g(d, ir_unary(d->program, OP_SIGN, d->node.in[0], 0));
}

static Value of_at_least(const Derivation *d) {
    Value floor = ir_constant(d->program, d->node.attributes.a);
    return gate_g(d, ir_binary(d->program, OP_SUBTRACT, d->node.in[0], floor), 1, 0);
}

// The same stream draws the same mask again.
static Value of_dropout(const Derivation *d) {
    return ir_node(d->program, OP_DROPOUT, d->node.type, d->node.attributes, 1, &d->g);
}

// The operation `op` on g, with the type of the input.
static Value reshape_g(const Derivation *d, Op op, Attributes attributes) {
    return ir_node(d->program, op, type_of(d->program, d->node.in[d->input]), attributes, 1, &d->g);
}

static Value of_sum(const Derivation *d) {
    return reshape_g(d, OP_COPY, (Attributes){0});
}

static Value of_take(const Derivation *d) {
    return reshape_g(d, OP_PAD, (Attributes){0});
}

static Value of_transpose(const Derivation *d) {
    return reshape_g(d, OP_TRANSPOSE, (Attributes){0});
}

static Value of_regroup(const Derivation *d) {
    return reshape_g(d, d->node.op == OP_FOLD ? OP_REPEAT : OP_FOLD, d->node.attributes);
}

static Value of_reshape(const Derivation *d) {
    return reshape_g(d, OP_RESHAPE, (Attributes){0});
}

// g, with `count` columns of zeros before or after it.
static Value beside_zeros(Program *p, Value g, int32_t count, bool zeros_first) {
    if (!count) return g;
    Value zero = ir_constant(p, 0);
    Value zeros = ir_node(p, OP_COPY, with_width(type_of(p, g), count), (Attributes){0}, 1, &zero);
    return zeros_first ? ir_concat(p, zeros, g) : ir_concat(p, g, zeros);
}

static Value of_slice(const Derivation *d) {
    int32_t before = (int32_t)d->node.attributes.first_column;
    int32_t after = type_of(d->program, d->node.in[0]).width - before - d->node.type.width;
    return beside_zeros(d->program, beside_zeros(d->program, d->g, before, true), after, false);
}

static Value of_concat(const Derivation *d) {
    int64_t offset = d->input == 0 ? 0 : type_of(d->program, d->node.in[0]).width;
    return reshape_g(d, OP_SLICE, (Attributes){.first_column = offset});
}

static Value of_cross_entropy(const Derivation *d) {
    Value inputs[] = {d->node.in[0], d->node.in[1], d->g};
    Type type = type_of(d->program, inputs[0]);
    return ir_node(d->program, OP_CROSS_ENTROPY_GRADIENT, type, (Attributes){0}, 3, inputs);
}

static Value of_linear(const Derivation *d) {
    Type type = type_of(d->program, d->node.in[d->input]);
    Value inputs[] = {d->g, d->node.in[1 - d->input]};
    return ir_node(d->program, d->input ? OP_OUTER : OP_MATMUL, type, (Attributes){0}, 2, inputs);
}

// Values on a link's entries, in the order of its transpose.
static Value by_column(Program *p, LinkRef link, Value values) {
    return ir_gather(p, relink(link, SIDE_ENTRIES_BY_COLUMN, SIDE_ENTRIES), values);
}

static Value of_dot(const Derivation *d) {
    Program *p = d->program;
    LinkRef link = d->node.link;
    if (d->input == 0) return ir_aggregate(p, OP_AGGREGATE_SUM, link, d->node.in[1], d->g);
    return ir_aggregate(p, OP_AGGREGATE_SUM, relink(link, SIDE_COLUMNS, SIDE_ROWS), d->node.in[0],
                        by_column(p, link, d->g));
}

// For one end of the entries: the sum over them of g times leaky_relu's slope.
static Value gradient_at_end(const Derivation *d, int end) {
    const Node *node = &d->node;
    Node sum = {.op = OP_ADDITIVE_GRADIENT,
                .input_count = 3,
                .in = {node->in[1 - end], end ? by_column(d->program, node->link, d->g) : d->g,
                       node->in[end]},
                .attributes = node->attributes,
                .link = end ? relink(node->link, SIDE_COLUMNS, SIDE_ROWS) : node->link,
                .type = type_of(d->program, node->in[end])};
    return program_add(d->program, sum);
}

// leaky_relu(x + y) is its slope times x + y, so those two sums give the gradient of w as well.
static Value of_additive(const Derivation *d) {
    Program *p = d->program;
    if (d->input < 2) return ir_binary(p, OP_MULTIPLY, gradient_at_end(d, d->input), d->node.in[2]);
    Value parts[2];
    for (int end = 0; end < 2; end++)
        parts[end] =
            ir_column_sum(p, ir_binary(p, OP_MULTIPLY, gradient_at_end(d, end), d->node.in[end]));
    return ir_binary(p, OP_ADD, parts[0], parts[1]);
}

static Value of_softmax(const Derivation *d) {
    return ir_softmax(d->program, d->node.link, d->self, d->g);
}

// Sends g from the link's `to` side to another. That of a maximum goes only to its argmax.
static Node sent_back(const Derivation *d, Side to, Type type) {
    const Node *node = &d->node;
    Node back = {.op = to == SIDE_ENTRIES ? OP_GATHER : OP_AGGREGATE_SUM,
                 .input_count = 1,
                 .in = {d->g},
                 .link = relink(node->link, to, node->link.to),
                 .type = type};
    if (node->op == OP_AGGREGATE_MAX || node->op == OP_AGGREGATE_MIN) {
        back.op = OP_SUM_AT_ARGMAX;
        back.in[back.input_count++] = program_add(d->program, argmax_node(d->program, d->self));
    }
    return back;
}

// The gradient of an edge weight is the dot product of the two rows that its entry joins. Where
// that has no kernel, these steps on the entries fuse.
static Value of_edge_weights(const Derivation *d) {
    Program *p = d->program;
    const Node *node = &d->node;
    Type edge_weights = type_of(p, node->in[1]);
    if (node->op == OP_AGGREGATE_SUM && edge_weights.width < node->type.width) {
        return ir_dot(p, node->link, d->g, node->in[0], edge_weights.width);
    }
    Value each =
        program_add(p, sent_back(d, SIDE_ENTRIES, with_width(edge_weights, node->type.width)));
    if (node->attributes.variant != ADDS_EDGE_WEIGHTS) {
        each = ir_binary(p, OP_MULTIPLY, each,
                         ir_gather(p, relink(node->link, SIDE_ENTRIES, SIDE_COLUMNS), node->in[0]));
    }
    return ir_regroup(p, OP_FOLD, each, edge_weights.width, 1);
}

static Value of_linked(const Derivation *d) {
    if (d->input == 1) return of_edge_weights(d);
    const Node *node = &d->node;
    Node back = sent_back(d, node->link.from, type_of(d->program, node->in[0]));
    if (node->input_count == 2 && node->attributes.variant != ADDS_EDGE_WEIGHTS) {
        back.in[back.input_count++] = by_column(d->program, node->link, node->in[1]);
    }
    return program_add(d->program, back);
}

#define ZERO NULL
#define NONE refuse

const GradientRule GRADIENT_RULES[OP_COUNT] = {
#define OPERATION(op, op_class, inputs, shape, attributes, flags, gradient, ...) gradient,
#include "kernels/op_table.h"
};
