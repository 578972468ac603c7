#include "runtime/ir/gradient_rules.h"

#include <math.h>

#include "runtime/ir/build.h"
#include "runtime/ir/linked_rules.h"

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

// In a sum of squares, one product does for both factors, since doubling the sum's gradient is
// free.
static Value of_multiply(const Derivation *d) {
    Node g = node_of(d->program, d->g);
    Value other = d->node.in[1 - d->input];
    if (d->node.in[0] != d->node.in[1] || g.op != OP_COPY) return times_g(d, other);
    if (d->input == 1) return NO_VALUE;
    return ir_binary(d->program, OP_MULTIPLY, ir_scale(d->program, g.in[0], 2), other);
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

static Value refuse(const Derivation *d) {
    program_refuse(d->program, d->node.site, "this step has no gradient");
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

static Value of_elu_gradient(const Derivation *d) {
    if (d->input == 1) return ir_gate(d->program, times_g(d, d->node.in[0]), d->node.in[1], 0, 1);
    Value inputs[] = {d->g, d->node.in[1]};
    return ir_node(d->program, OP_ELU_GRADIENT, d->node.type, d->node.attributes, 2, inputs);
}

static Value of_sigmoid(const Derivation *d) {
    return ir_binary(d->program, OP_SIGMOID_GRADIENT, d->g, d->self);
}

static Value of_sigmoid_gradient(const Derivation *d) {
    Program *p = d->program;
    if (d->input == 0) return ir_binary(p, d->node.op, d->g, d->node.in[1]);
    return ir_binary(p, OP_MULTIPLY, times_g(d, d->node.in[0]),
                     one_minus(p, ir_scale(p, d->node.in[1], 2)));
}

static Value of_tanh(const Derivation *d) {
    return ir_binary(d->program, OP_TANH_GRADIENT, d->g, d->self);
}

static Value of_tanh_gradient(const Derivation *d) {
    Program *p = d->program;
    if (d->input == 0) return ir_binary(p, d->node.op, d->g, d->node.in[1]);
    return ir_binary(p, OP_MULTIPLY, times_g(d, d->node.in[0]), ir_scale(p, d->node.in[1], -2));
}

static Value of_erf(const Derivation *d) {
    Program *p = d->program;
    Value square = ir_binary(p, OP_MULTIPLY, d->node.in[0], d->node.in[0]);
    return times_g(d, ir_scale(p, ir_unary(p, OP_EXP, ir_scale(p, square, -1), 0), M_2_SQRTPI));
}

static Value of_softplus(const Derivation *d) {
    return times_g(d, ir_unary(d->program, OP_SIGMOID, d->node.in[0], 0));
}

static Value of_sin(const Derivation *d) {
    return times_g(d, ir_unary(d->program, OP_COS, d->node.in[0], 0));
}

static Value of_cos(const Derivation *d) {
    return ir_scale(d->program, times_g(d, ir_unary(d->program, OP_SIN, d->node.in[0], 0)), -1);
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

// At the bound the gradient passes, as in torch.
static Value of_at_least(const Derivation *d) {
    Value floor = ir_constant(d->program, d->node.attributes.a);
    return gate_g(d, ir_binary(d->program, OP_SUBTRACT, floor, d->node.in[0]), 0, 1);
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

static Value of_pad(const Derivation *d) {
    return reshape_g(d, OP_TAKE, (Attributes){0});
}

static Value of_shuffle(const Derivation *d) {
    Attributes inverse = d->node.attributes;
    inverse.b = 1 - inverse.b;
    return reshape_g(d, OP_SHUFFLE, inverse);
}

static Value of_row_max(const Derivation *d) {
    Program *p = d->program;
    int32_t width = type_of(p, d->node.in[0]).width;
    Value is_less =
        ir_binary(p, OP_GREATER, ir_regroup(p, OP_REPEAT, d->self, width, 1), d->node.in[0]);
    Value ties = ir_regroup(p, OP_FOLD, one_minus(p, is_less), d->node.type.width, 1);
    Value share = ir_regroup(p, OP_REPEAT, ir_binary(p, OP_DIVIDE, d->g, ties), width, 1);
    return ir_gate(p, share, is_less, 0, 1);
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
    Value zeros = ir_broadcast(p, ir_constant(p, 0), with_width(type_of(p, g), count));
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

static Value of_cross_entropy_gradient(const Derivation *d) {
    Program *p = d->program;
    Value x = d->node.in[0];
    if (d->input == 2) {
        Value inputs[] = {x, d->node.in[1], ir_constant(p, 1)};
        return times_g(d, ir_node(p, d->node.op, d->node.type, (Attributes){0}, 3, inputs));
    }
    Value chances = ir_unary(p, OP_EXP, ir_log_softmax(p, x), 0);
    Value centred = ir_binary(p, OP_SUBTRACT, d->g, ir_row_sum(p, times_g(d, chances)));
    return ir_binary(p, OP_MULTIPLY, ir_binary(p, OP_MULTIPLY, chances, centred), d->node.in[2]);
}

// The operation `op` on x and y, with the type of the input.
static Value product_of(const Derivation *d, Op op, int64_t variant, Value x, Value y) {
    return ir_node(d->program, op, type_of(d->program, d->node.in[d->input]),
                   (Attributes){.variant = variant}, 2, (Value[]){x, y});
}

static Value of_linear(const Derivation *d) {
    return product_of(d, d->input ? OP_OUTER : OP_MATMUL, 0, d->g, d->node.in[1 - d->input]);
}

static Value of_matmul(const Derivation *d) {
    return d->input ? product_of(d, OP_OUTER, 0, d->node.in[0], d->g)
                    : product_of(d, OP_LINEAR, 0, d->g, d->node.in[1]);
}

static Value of_outer(const Derivation *d) {
    return product_of(d, d->input ? OP_MATMUL : OP_LINEAR, 0, d->node.in[1 - d->input], d->g);
}

static Value of_typed_matmul(const Derivation *d) {
    return d->input ? product_of(d, OP_TYPED_OUTER, 0, d->node.in[0], d->g)
                    : product_of(d, OP_TYPED_LINEAR, 0, d->g, d->node.in[1]);
}

static Value of_typed_linear(const Derivation *d) {
    return product_of(d, d->input ? OP_TYPED_OUTER : OP_TYPED_MATMUL, 0, d->g,
                      d->node.in[1 - d->input]);
}

static Value of_typed_outer(const Derivation *d) {
    return product_of(d, d->input ? OP_TYPED_MATMUL : OP_TYPED_LINEAR, 0, d->node.in[1 - d->input],
                      d->g);
}

static Value of_row_product(const Derivation *d) {
    Value x = d->node.in[0], y = d->node.in[1];
    int64_t variant = d->node.attributes.variant;
    if (d->input == 0) {
        return variant == X_TRANSPOSED
                   ? product_of(d, OP_ROW_PRODUCT, Y_TRANSPOSED, y, d->g)
                   : product_of(d, OP_ROW_PRODUCT, variant ? 0 : Y_TRANSPOSED, d->g, y);
    }
    return variant == Y_TRANSPOSED
               ? product_of(d, OP_ROW_PRODUCT, X_TRANSPOSED, d->g, x)
               : product_of(d, OP_ROW_PRODUCT, variant ? 0 : X_TRANSPOSED, x, d->g);
}

// Nothing flows to a code.
static Value of_lookup(const Derivation *d) {
    return d->input ? product_of(d, OP_SUM_BY_CODE, 0, d->node.in[0], d->g) : NO_VALUE;
}

static Value of_sum_by_code(const Derivation *d) {
    return d->input ? product_of(d, OP_LOOKUP, 0, d->node.in[0], d->g) : NO_VALUE;
}

#define ZERO NULL
#define NONE refuse

const GradientRule GRADIENT_RULES[OP_COUNT] = {
#define OPERATION(op, op_class, inputs, shape, attributes, flags, gradient, ...) gradient,
#include "kernels/op_table.h"
};
