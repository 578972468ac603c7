// The oracle: each operation as its formula, one element at a time, summed in double precision.
#include <float.h>
#include <math.h>

#include "kernels/clock.h"
#include "kernels/reference/elements.h"

static int32_t id_at(const Operand *x, int64_t row, int64_t column) {
    return (int32_t)at(x, row, column);
}

static double broadcast(const Operand *x, int64_t row, int column) {
    return at(x, x->by_row ? row : 0, x->width == 1 ? 0 : column);
}

static double elementwise(const Step *step, int64_t row, int column) {
    double x = broadcast(&step->in[0], row, column);
    double y = step->input_count > 1 ? broadcast(&step->in[1], row, column) : 0;
    double a = step->attributes.a, b = step->attributes.b;
    switch (step->op) {
        // clang-format off
#define OPERATION(...)
#define ELEMENTWISE(op, inputs, attributes, flags, gradient, name, description, formula) \
    case OP_##op: return formula;
#include "kernels/op_table.h"
    // clang-format on
    default: return x;
    }
}

static uint32_t position_of(const Step *step, int64_t row, int column) {
    return id_of_row(step, row) * (uint32_t)step->out.width + (uint32_t)column;
}

static double noise(const Step *step, const RunState *state, int64_t row, int column) {
    Dropout first = dropout_for(step, state), second = second_draw(first);
    uint32_t radius = position_of(step, row, column), angle = radius;
    DROPOUT_DRAW(radius, first);
    DROPOUT_DRAW(angle, second);
    return sqrt(-2 * log(UNIFORM_OF((double)(radius >> UNIFORM_SHIFT)))) *
           cos(2 * M_PI * UNIFORM_OF((double)(angle >> UNIFORM_SHIFT)));
}

static double shuffle(const Step *step, const RunState *state, int64_t row, int column) {
    uint32_t place = shuffled_place(dropout_for(step, state), (uint32_t)step->link.index[row],
                                    (uint32_t)step->out.rows, step->attributes.b != 0);
    return at(&step->in[0], step->link.entry[place], column);
}

static double row_sum(const Operand *x, int64_t row) {
    double sum = 0;
    for (int c = 0; c < x->width; c++) sum += at(x, row, c);
    return sum;
}

static double row_max(const Operand *x, int64_t row, int head, int heads) {
    double best = -INFINITY;
    for (int size = x->width / heads, c = head * size; c < (head + 1) * size; c++) {
        if (at(x, row, c) > best || isnan(at(x, row, c))) best = at(x, row, c);
    }
    return best;
}

static double repeat(const Step *step, int64_t row, int column) {
    int64_t size = step->attributes.block_width, times = step->out.width / step->in[0].width;
    return at(&step->in[0], row, column / size / times * size + column % size);
}

static double fold(const Step *step, int64_t row, int column) {
    int64_t size = step->attributes.block_width, times = step->in[0].width / step->out.width;
    double sum = 0;
    for (int k = 0; k < times; k++)
        sum += at(&step->in[0], row, (column / size * times + k) * size + column % size);
    return sum;
}

static double reshape(const Operand *x, int64_t position) {
    return at(x, position / x->width, position % x->width);
}

static double log_softmax(const Operand *x, int64_t row, int column) {
    double top = row_max(x, row, 0, 1), sum = 0;
    for (int c = 0; c < x->width; c++) sum += exp(at(x, row, c) - top);
    return at(x, row, column) - top - log(sum);
}

static double product(const Step *step, int64_t row, int column) {
    const Operand *x = &step->in[0], *w = &step->in[1];
    double sum = 0;
    for (int k = 0; k < x->width; k++) {
        sum += at(x, row, k) * (step->op == OP_LINEAR ? at(w, column, k) : at(w, k, column));
    }
    bool has_third = step->input_count == 3;
    double third = has_third ? broadcast(&step->in[2], row, column) : 0;
    double gain = third > 0 ? step->attributes.a : 0;
    if (step->op == OP_MATMUL) return !has_third ? sum : gain == 0 ? 0 : gain * sum;
    return step->attributes.variant == THEN_RELU && sum + third < 0 ? 0 : sum + third;
}

static double sum_over_rows(const Step *step, int64_t rows, int64_t row, int column) {
    const Operand *x = &step->in[0], *y = &step->in[1];
    double sum = 0;
    for (int64_t r = 0; r < rows; r++) {
        sum += step->op == OP_OUTER ? at(x, r, row) * at(y, r, column) : at(x, r, column);
    }
    return sum;
}

static double row_product(const Step *step, int64_t row, int column) {
    RowMatrices m = row_matrices(step);
    double sum = 0;
    for (int k = 0; k < m.depth; k++) {
        sum += at(&step->in[0], row, column / m.width * m.x_down + k * m.x_across) *
               at(&step->in[1], row, k * m.y_down + column % m.width * m.y_across);
    }
    return sum;
}

static double look_up(const Step *step, int64_t row, int column) {
    int64_t found = row_of_code(at(&step->in[0], row, 0), step->in[1].rows);
    return found < 0 ? NAN : at(&step->in[1], found, column);
}

static double sum_by_code(const Step *step, int64_t rows, int64_t code, int column) {
    double sum = 0;
    for (int64_t r = 0; r < rows; r++) {
        if (at(&step->in[0], r, 0) == (double)code) sum += at(&step->in[1], r, column);
    }
    return sum;
}

static double densify(const Step *step, int64_t row, int column) {
    double sum = 0;
    for (int32_t j = step->link.start[row]; j < step->link.start[row + 1]; j++) {
        if (step->link.index[j] == column) sum += at(&step->in[0], j, 0);
    }
    return sum;
}

static double message(const Step *step, int32_t entry, int column) {
    bool weighted = has_edge_weights(step->op, step->attributes, step->input_count);
    int head = column / (step->out.width / heads_of(step));
    double weight = weighted ? at(&step->in[edge_weight_input(step->op)], entry, head) : 1;
    double sent = at(&step->in[0], step->link.index[entry], column);
    return step->attributes.variant == ADDS_EDGE_WEIGHTS ? weight + sent : weight * sent;
}

static double aggregate_sum(const Step *step, int64_t row, int column) {
    const Link *link = &step->link;
    double sum = 0;
    if (step->attributes.variant == WITH_SELF && row < step->in[0].rows) {
        sum = at(&step->in[step->input_count - 1], 0, 0) * at(&step->in[0], row, column);
    }
    for (int32_t j = link->start[row]; j < link->start[row + 1]; j++) {
        if (step->op == OP_AGGREGATE_SUM ||
            id_at(&step->in[1], link->index[j], column) == link->entry[j]) {
            sum += message(step, j, column);
        }
    }
    return sum;
}

static double aggregate_extreme(const Step *step, int64_t row, int column) {
    double best = 0;
    int32_t argmax = -1;
    for (int32_t j = step->link.start[row]; j < step->link.start[row + 1]; j++) {
        double value = message(step, j, column);
        if (step->out.dtype != DTYPE_F64) value = (float)value; // which may make a tie
        bool better = step->op == OP_AGGREGATE_MAX ? value > best : value < best;
        if (argmax < 0 || better) argmax = j;
        if (argmax == j || isnan(value)) best = value;
    }
    if (step->has_argmax) put(&step->argmax, row, column, argmax);
    return best;
}

static double score(const Step *step, int64_t entry, int head) {
    const Operand *x = &step->in[0], *y = &step->in[1];
    int64_t row = row_of_entry(step->link.start, x->rows, entry);
    double sum = 0;
    int size = x->width / step->out.width;
    for (int c = head * size; c < (head + 1) * size; c++) {
        double own = at(x, row, c), other = at(y, step->link.index[entry], c), both = own + other;
        sum += step->op == OP_DOT
                   ? own * other
                   : at(&step->in[2], 0, c) * (both > 0 ? both : step->attributes.a * both);
    }
    return sum;
}

static double additive_gradient(const Step *step, int64_t row, int column) {
    const Link *link = &step->link;
    double sum = 0;
    for (int32_t j = link->start[row]; j < link->start[row + 1]; j++) {
        bool is_active =
            at(&step->in[0], link->index[j], column) + at(&step->in[2], row, column) > 0;
        sum += at(&step->in[1], j, column / (step->out.width / heads_of(step))) *
               (is_active ? 1 : step->attributes.a);
    }
    return sum;
}

static double typed_product(const Step *step, int64_t row, int column) {
    const Operand *x = &step->in[0], *w = &step->in[1];
    int64_t height = step->op == OP_TYPED_MATMUL ? x->width : step->out.width;
    int64_t first = height * row_of_entry(step->link.start, w->rows / height, row);
    double sum = 0;
    for (int k = 0; k < x->width; k++)
        sum += at(x, row, k) *
               (step->op == OP_TYPED_MATMUL ? at(w, first + k, column) : at(w, first + column, k));
    return sum;
}

static double typed_outer(const Step *step, int64_t row, int column) {
    const Operand *x = &step->in[0];
    const int32_t *start = step->link.start + row / x->width;
    double sum = 0;
    for (int32_t j = start[0]; j < start[1]; j++)
        sum += at(x, j, row % x->width) * at(&step->in[1], j, column);
    return sum;
}

static double sgd(const Step *step, const RunState *state, int64_t row, int column, double g) {
    const Optimizer *o = &state->optimizers[step->attributes.group];
    double p = at(&step->in[0], row, column);
    g += o->weight_decay * p;
    double velocity = o->momentum * at(&step->in[2], row, column) + g;
    put(&step->in[2], row, column, velocity);
    return p - o->rate * (o->nesterov ? g + o->momentum * velocity : velocity);
}

static double adam(const Step *step, const RunState *state, int64_t row, int column, double g) {
    const Optimizer *o = &state->optimizers[step->attributes.group];
    double p = at(&step->in[0], row, column);
    if (o->decoupled) {
        p *= 1 - o->rate * o->weight_decay;
    } else {
        g += o->weight_decay * p;
    }
    double mean = o->beta1 * at(&step->in[2], row, column) + (1 - o->beta1) * g;
    double square = o->beta2 * at(&step->in[3], row, column) + (1 - o->beta2) * g * g;
    put(&step->in[2], row, column, mean);
    put(&step->in[3], row, column, square);
    mean /= 1 - pow(o->beta1, (double)state->step);
    square /= 1 - pow(o->beta2, (double)state->step);
    return p - o->rate * mean / (sqrt(square) + o->epsilon);
}

static double evaluate(const Step *step, int64_t rows, const RunState *state, int64_t r, int c) {
    const Operand *x = &step->in[0], *y = &step->in[1];
    switch (step->op) {
    case OP_DROPOUT: return drop(step, state, position_of(step, r, c), at(x, r, c));
    case OP_NOISE: return noise(step, state, r, c);
    case OP_SHUFFLE: return shuffle(step, state, r, c);
    case OP_ROW_PRODUCT: return row_product(step, r, c);
    case OP_LOOKUP: return look_up(step, r, c);
    case OP_SUM_BY_CODE: return sum_by_code(step, rows, r, c);
    case OP_ROW_SUM: return row_sum(x, r);
    case OP_ROW_MAX: return row_max(x, r, c, step->out.width);
    case OP_CONCAT: return c < x->width ? at(x, r, c) : at(y, r, c - x->width);
    case OP_SLICE: return at(x, r, c + step->attributes.first_column);
    case OP_REPEAT: return repeat(step, r, c);
    case OP_FOLD: return fold(step, r, c);
    case OP_RESHAPE: return reshape(x, r * step->out.width + c);
    case OP_CROSS_ENTROPY: return -log_softmax(x, r, id_at(y, r, 0));
    case OP_CROSS_ENTROPY_GRADIENT:
        return broadcast(&step->in[2], r, 0) * (exp(log_softmax(x, r, c)) - (c == id_at(y, r, 0)));
    case OP_LINEAR:
    case OP_MATMUL: return product(step, r, c);
    case OP_TYPED_MATMUL:
    case OP_TYPED_LINEAR: return typed_product(step, r, c);
    case OP_TYPED_OUTER: return typed_outer(step, r, c);
    case OP_TRANSPOSE: return at(x, c, r);
    case OP_COLUMN_SUM:
    case OP_OUTER: return sum_over_rows(step, rows, r, c);
    case OP_PAD: return r < x->rows ? at(x, r, c) : 0;
    case OP_GATHER: return at(x, step->link.index[r], c);
    case OP_DENSIFY: return densify(step, r, c);
    case OP_AGGREGATE_SUM:
    case OP_SUM_AT_ARGMAX: return aggregate_sum(step, r, c);
    case OP_AGGREGATE_MAX:
    case OP_AGGREGATE_MIN: return aggregate_extreme(step, r, c);
    case OP_ADDITIVE_GRADIENT: return additive_gradient(step, r, c);
    case OP_PICK: return id_at(x, r, c) < 0 ? -1 : at(y, id_at(x, r, c), 0);
    case OP_DOT:
    case OP_ADDITIVE: return score(step, r, c);
    case OP_ASSIGN: return at(y, r, c);
    case OP_SGD: return sgd(step, state, r, c, at(y, r, c));
    case OP_ADAM: return adam(step, state, r, c, at(y, r, c));
    default: return elementwise(step, r, c);
    }
}

static int32_t entry_row(const Link *link, int32_t j) {
    return link->index ? link->index[j] : j;
}

static void softmax_in_row(const Step *step, int64_t row, int c) {
    const Operand *x = &step->in[0], *g = &step->in[1];
    const Link *link = &step->link;
    bool is_gradient = step->op == OP_SOFTMAX_GRADIENT;
    double top = -DBL_MAX, sum = 0;
    int32_t first = link->start[row], end = link->start[row + 1];
    for (int32_t j = first; j < end; j++) top = fmax(top, at(x, entry_row(link, j), c));
    for (int32_t j = first; j < end; j++) {
        int32_t e = entry_row(link, j);
        sum += is_gradient ? at(x, e, c) * at(g, e, c) : exp(at(x, e, c) - top);
    }
    for (int32_t j = first; j < end; j++) {
        int32_t e = entry_row(link, j);
        double coefficient = sum == 0 ? 0 : exp(at(x, e, c) - top) / sum;
        put(&step->out, e, c, is_gradient ? at(x, e, c) * (at(g, e, c) - sum) : coefficient);
    }
}

static void update_rows(const Step *step, const RunState *state) {
    const Operand *g = &step->in[1];
    for (int64_t r = 0; r < g->rows; r++) {
        int64_t row = step->link.index[r];
        bool has_some = false;
        for (int c = 0; c < g->width; c++) has_some |= at(g, r, c) != 0;
        for (int c = 0; has_some && c < g->width; c++)
            put(&step->out, row, c,
                (step->op == OP_ADAM_ROWS ? adam : sgd)(step, state, row, c, at(g, r, c)));
    }
}

static void run_step(const Step *step, int64_t rows, const RunState *state) {
    bool is_softmax = op_has(step->op, IS_SOFTMAX);
    for (int64_t r = 0; r < (is_softmax ? rows : step->out.rows); r++) {
        for (int c = 0; c < step->out.width; c++) {
            if (is_softmax) {
                softmax_in_row(step, r, c);
            } else {
                put(&step->out, r, c, evaluate(step, rows, state, r, c));
            }
        }
    }
}

static void run(const Backend *backend, const Group *groups, int group_count,
                const RunState *state) {
    (void)backend;
    for (int i = 0; i < group_count; i++) {
        const Step *step = groups[i].steps;
        double start = clock_seconds();
        if (op_has(step->op, IS_ATTENTION)) {
            reference_attention(step, state);
        } else if (op_has(step->op, UPDATES_ROWS)) {
            update_rows(step, state);
        } else {
            run_step(step, groups[i].rows, state);
        }
        if (state->step_seconds) state->step_seconds[i] += clock_seconds() - start;
    }
}

static size_t workspace_bytes(const Backend *backend, const Group *group, int threads) {
    (void)backend, (void)threads;
    const Step *step = group->steps;
    return op_has(step->op, IS_ATTENTION) ? (size_t)step->out.width * sizeof(double) : 0;
}

const Backend *reference_backend(DType real) {
    static const Backend backends[] = {
        {"reference", DTYPE_F32, FUSES_NOTHING, padded_stride, workspace_bytes, run, NULL, false},
        {"reference", DTYPE_F64, FUSES_NOTHING, padded_stride, workspace_bytes, run, NULL, false},
    };
    return &backends[real == DTYPE_F64];
}
