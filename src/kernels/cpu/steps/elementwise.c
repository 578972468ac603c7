// out[r][c] = f(x[r][c], y[r][c]), where an input of one row or one column is broadcast.

// A long formula is a chain that the processor cannot see past, unless several are interleaved.
#if defined(__GNUC__) && !defined(__clang__) && LANES == 16
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "kernels/cpu/base/tier.h"
#include "kernels/cpu/base/vector_math.h"

typedef struct Lanes {
    Vec x, y, a, b;
} Lanes;

typedef Vec (*Formula)(Lanes in);

INLINE void map_rows(Formula formula, Lanes lanes, View out, View x, View y, int rows,
                     bool repeat_x, bool repeat_y) {
    for (int r = 0; r < rows; r++) {
        const Real *x_row = row_at(x, r), *y_row = row_at(y, r);
        Real *out_row = row_of(out, r);
        if (repeat_x) lanes.x = splat(*x_row);
        if (repeat_y) lanes.y = splat(*y_row);
        _Pragma("GCC unroll 2") for (int c = 0; c < out.width; c += LANES) {
            if (!repeat_x) lanes.x = load(x_row + c);
            if (!repeat_y) lanes.y = load(y_row + c);
            store_narrow(out_row + c, formula(lanes), LANES > 8 ? out.stride : LANES);
        }
    }
}

enum { RUN_VECTORS = 4, RUN = RUN_VECTORS * LANES };

// The usual rows, of whole runs of vectors. A run's formulas are independent, so they overlap.
INLINE void map_runs(Formula formula, Lanes lanes, View out, View x, View y, int rows,
                     bool repeat_y) {
    for (int r = 0; r < rows; r++) {
        const Real *x_row = row_at(x, r), *y_row = row_at(y, r);
        Real *out_row = row_of(out, r), *end = out_row + out.width;
        if (repeat_y) lanes.y = splat(*y_row);
        do {
            Vec results[RUN_VECTORS];
            UNROLL for (size_t v = 0; v < RUN_VECTORS; v++) {
                lanes.x = load(x_row + v * LANES);
                if (!repeat_y) lanes.y = load(y_row + v * LANES);
                results[v] = formula(lanes);
            }
            UNROLL for (size_t v = 0; v < RUN_VECTORS; v++) store(out_row + v * LANES, results[v]);
            x_row += RUN, y_row += repeat_y ? 0 : RUN, out_row += RUN;
        } while (out_row < end);
    }
}

static bool is_scalar(View x) {
    return x.width == 1 && x.stride == 0;
}

static bool lines_up(View x, View out) {
    return is_scalar(x) || (x.width == out.width && x.stride == out.stride && !x.index);
}

INLINE void map(const Block *block, Formula formula, int arity) {
    View out = block->out, x = block->in[0], y = block->in[arity - 1];
    Lanes lanes = {.a = splat((Real)block->step->attributes.a),
                   .b = splat((Real)block->step->attributes.b)};
    int rows = block->rows;
    bool repeat_x = x.width < out.width || is_scalar(x);
    bool repeat_y = y.width < out.width || is_scalar(y);
    // Such a block is one long row, which keeps the vectors full however narrow it is.
    if (lines_up(x, out) && lines_up(y, out)) {
        out.width = rows * (int)out.stride;
        out.stride = LANES;
        rows = 1;
    }
    if (!IS_LEAN && !repeat_x && !repeat_y && out.width % RUN == 0) {
        map_runs(formula, lanes, out, x, y, rows, false);
    } else if (!IS_LEAN && arity == 2 && !repeat_x && out.width % RUN == 0) {
        map_runs(formula, lanes, out, x, y, rows, true);
    } else if (!repeat_x && !repeat_y) {
        map_rows(formula, lanes, out, x, y, rows, false, false);
    } else if (arity == 2 && !repeat_x) {
        map_rows(formula, lanes, out, x, y, rows, false, true);
    } else if (arity == 2 && !repeat_y) {
        map_rows(formula, lanes, out, x, y, rows, true, false);
    } else {
        map_rows(formula, lanes, out, x, y, rows, true, true);
    }
}

#define ELEMENTWISE(name, arity, expression) \
    INLINE Vec name##_formula(Lanes in) {    \
        return expression;                   \
    }                                        \
    static void name(const Block *block) {   \
        map(block, name##_formula, arity);   \
    }

INLINE Vec gated(Vec g, Vec factor) {
    return keep_where(factor != 0, factor * g);
}

// log(1 + x) = 2 atanh(x / (2 + x)), for x from 0 to 1.
INLINE Vec log_one_plus(Vec x) {
    enum { DEGREE = IS_DOUBLE ? 33 : 13 };
    Vec s = x / (2 + x), s2 = s * s, series = splat((Real)2 / DEGREE);
    UNROLL for (int k = DEGREE - 2; k >= 3; k -= 2) series = series * s2 + (Real)2 / (Real)k;
    return 2 * s + series * s2 * s;
}

ELEMENTWISE(copy, 1, in.x)
ELEMENTWISE(add, 2, in.x + in.y)
ELEMENTWISE(subtract, 2, in.x - in.y)
ELEMENTWISE(multiply, 2, (in.x * in.y))
ELEMENTWISE(divide, 2, in.x / in.y)
ELEMENTWISE(maximum, 2, spread_nan(larger(in.y, in.x), in.y))
ELEMENTWISE(greater, 2, keep_where(in.x > in.y, splat(1)))
ELEMENTWISE(relu, 1, larger(splat(0), in.x))
ELEMENTWISE(leaky_relu, 1, choose(in.x > 0, in.x, (in.a * in.x)))
ELEMENTWISE(elu, 1, choose(in.x > 0, in.x, (in.a * vec_expm1_negative(smaller(splat(0), in.x)))))
ELEMENTWISE(sigmoid, 1, vec_sigmoid(in.x))
ELEMENTWISE(hyperbolic_tangent, 1, vec_tanh(in.x))
ELEMENTWISE(error_function, 1, vec_erf(in.x))
ELEMENTWISE(softplus, 1, larger(splat(0), in.x) + log_one_plus(vec_exp(-magnitude(in.x))))
ELEMENTWISE(sine, 1, vec_sine(in.x, 0))
ELEMENTWISE(cosine, 1, vec_sine(in.x, 1))
ELEMENTWISE(exponential, 1, vec_exp(in.x))
ELEMENTWISE(logarithm, 1, vec_log(in.x))
ELEMENTWISE(root, 1, square_root(in.x))
ELEMENTWISE(absolute, 1, magnitude(in.x))
ELEMENTWISE(sign, 1, keep_where(magnitude(in.x) > 0, with_sign_of(splat(1), in.x)))
ELEMENTWISE(at_least, 1, larger(in.a, in.x))
ELEMENTWISE(two_way_gate, 2, gated(in.x, choose(in.y > 0, in.a, in.b)))
ELEMENTWISE(one_way_gate, 2, keep_where(in.y > 0, (in.a * in.x)))
ELEMENTWISE(sigmoid_gradient, 2, (in.x * in.y * (1 - in.y)))
ELEMENTWISE(tanh_gradient, 2, (in.x * ((1 - in.y) * (1 + in.y))))
ELEMENTWISE(elu_gradient, 2, choose(in.y > 0, in.x, (in.x * (in.y + in.a))))

static void gate(const Block *block) {
    const Attributes *factors = &block->step->attributes;
    (factors->a != 0 && factors->b == 0 ? one_way_gate : two_way_gate)(block);
}

const Kernel *const TIERED(elementwise_kernels)[OP_COUNT] = {
    [OP_COPY] = &(const Kernel){.run = copy},
    [OP_ADD] = &(const Kernel){.run = add},
    [OP_SUBTRACT] = &(const Kernel){.run = subtract},
    [OP_MULTIPLY] = &(const Kernel){.run = multiply},
    [OP_DIVIDE] = &(const Kernel){.run = divide},
    [OP_MAXIMUM] = &(const Kernel){.run = maximum},
    [OP_GREATER] = &(const Kernel){.run = greater},
    [OP_RELU] = &(const Kernel){.run = relu},
    [OP_LEAKY_RELU] = &(const Kernel){.run = leaky_relu},
    [OP_ELU] = &(const Kernel){.run = elu},
    [OP_SIGMOID] = &(const Kernel){.run = sigmoid},
    [OP_TANH] = &(const Kernel){.run = hyperbolic_tangent},
    [OP_ERF] = &(const Kernel){.run = error_function},
    [OP_SOFTPLUS] = &(const Kernel){.run = softplus},
    [OP_SIN] = &(const Kernel){.run = sine},
    [OP_COS] = &(const Kernel){.run = cosine},
    [OP_EXP] = &(const Kernel){.run = exponential},
    [OP_LOG] = &(const Kernel){.run = logarithm},
    [OP_SQRT] = &(const Kernel){.run = root},
    [OP_ABS] = &(const Kernel){.run = absolute},
    [OP_SIGN] = &(const Kernel){.run = sign},
    [OP_AT_LEAST] = &(const Kernel){.run = at_least},
    [OP_GATE] = &(const Kernel){.run = gate},
    [OP_SIGMOID_GRADIENT] = &(const Kernel){.run = sigmoid_gradient},
    [OP_TANH_GRADIENT] = &(const Kernel){.run = tanh_gradient},
    [OP_ELU_GRADIENT] = &(const Kernel){.run = elu_gradient},
};
