#include "kernel_cases.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define UNARY(code, number) \
    { code, R_W, {R_W}, EXTREME, {.a = (number)}, false }
#define BINARY(code)                                                              \
    CASE(code, R_W, SIGNED, R_W, R_W), CASE(code, R_W, SIGNED, R_W, ONE_W),       \
        CASE(code, R_W, SIGNED, R_1, R_W), CASE(code, R_W, SIGNED, R_W, R_1),     \
        CASE(code, R_W, SIGNED, ONE_1, R_W), CASE(code, R_W, SIGNED, R_1, ONE_W), \
        CASE(code, R_W, SIGNED, R_1, ONE_1), CASE(code, R_W, EXTREME, R_W, ONE_1)
#define CASE(code, out, values, ...) \
    { code, out, {__VA_ARGS__}, values, {.a = 0}, false }
#define PRODUCTS(values)                                                                 \
    CASE(OP_LINEAR, R_W, values, R_K, W_K), CASE(OP_LINEAR, R_W, values, R_K, W_K, R_W), \
        {OP_LINEAR, R_W, {R_K, W_K, ONE_W}, values, {.variant = THEN_RELU}, false},      \
        {OP_LINEAR, R_W, {R_K, W_K}, values, {.variant = THEN_RELU}, false},             \
        CASE(OP_MATMUL, R_W, values, R_K, K_W),                                          \
        {OP_MATMUL, R_W, {R_K, K_W, R_W}, values, {.a = 2}, false},                      \
        CASE(OP_OUTER, K_W, values, R_K, R_W)
#define EXTREMES(code)                                                    \
    CASE(code, R_W, EXTREME, S_W), CASE(code, R_W, SIGNED, S_W, ENTRIES), \
        {code, R_W, {S_W}, TIES, {.a = 0}, true}, {                       \
        code, R_W, {S_W, ENTRIES}, TIES, {.a = 0}, true                   \
    }

enum { WHOLE_ROW = -1 }; // as the size of a block

const Case CASES[] = {
    CASE(OP_COPY, R_W, SIGNED, R_1),
    CASE(OP_COPY, R_W, SIGNED, ONE_W),
    CASE(OP_COPY, R_W, SIGNED, ONE_1),
    BINARY(OP_ADD),
    BINARY(OP_SUBTRACT),
    BINARY(OP_MULTIPLY),
    BINARY(OP_DIVIDE),
    BINARY(OP_MAXIMUM),
// Every elementwise operation gets a case from the table. Its second input, if any, is like the
// first.
#define OPERATION(...)
#define ELEMENTWISE(op, inputs, attributes, ...) \
    {OP_##op,                                    \
     R_W,                                        \
     {R_W, sizeof(inputs) > 2 ? R_W : ABSENT},   \
     EXTREME,                                    \
     {.a = (attributes)&USES_A ? 0.25 : 0},      \
     false},
#include "kernels/op_table.h"
    UNARY(OP_ELU, 1.5),
    UNARY(OP_DROPOUT, 0.3),
    {OP_GATE, R_W, {R_W, R_W}, EXTREME, {.a = 2}, false},
    {OP_GATE, R_W, {ONE_W, R_W}, SIGNED, {.a = 1, .b = 0.2}, false},
    {OP_ELU_GRADIENT, R_W, {R_W, R_W}, SIGNED, {.a = 1.5}, false},
    CASE(OP_ROW_SUM, R_1, SIGNED, R_W),
    CASE(OP_ROW_MAX, R_1, EXTREME, R_W),
    CASE(OP_ROW_MAX, R_W, EXTREME, R_W_BY_K),
    {OP_NOISE, R_W, {ABSENT}, SIGNED, {.stream = 3}, false},
    CASE(OP_SHUFFLE, R_W, EXTREME, R_W),
    {OP_SHUFFLE, R_W, {R_W}, SIGNED, {.b = 1}, false},
    CASE(OP_ROW_PRODUCT, R_W_BY_3, SIGNED, R_W_BY_K, R_3_BY_K),
    CASE(OP_ROW_PRODUCT, R_W_BY_3, SIGNED, R_3_BY_K, R_W_BY_K),
    {OP_ROW_PRODUCT, R_W_BY_3, {R_W_BY_K, R_3_BY_K}, SIGNED, {.variant = X_TRANSPOSED}, false},
    {OP_ROW_PRODUCT, R_W_BY_3, {R_3_BY_K, R_W_BY_K}, SIGNED, {.variant = Y_TRANSPOSED}, false},
    CASE(OP_LOOKUP, R_W, SIGNED, CODES, K_W),
    CASE(OP_SUM_BY_CODE, K_W, SIGNED, CODES, R_W),
    CASE(OP_ATTEND, R_4_BY_K, SMALL, R_W_BY_K, R_W_BY_K, R_3_BY_K),
    {OP_ATTEND, R_4_BY_K, {R_W_BY_K, R_W_BY_K, R_3_BY_K}, SMALL, {.a = 0.3}, false},
    {OP_ATTEND_GRADIENT,
     R_2W_3_BY_K,
     {R_W_BY_K, R_W_BY_K, R_3_BY_K, R_5_BY_K},
     SMALL,
     {.a = 0.3},
     false},
    CASE(OP_CONCAT, R_WK, SIGNED, R_W, R_K),
    {OP_SLICE, R_W, {R_WK}, SIGNED, {.first_column = 1}, false},
    CASE(OP_CROSS_ENTROPY, R_1, SIGNED, R_W, LABELS),
    CASE(OP_CROSS_ENTROPY_GRADIENT, R_W, SIGNED, R_W, LABELS, R_1),
    CASE(OP_CROSS_ENTROPY_GRADIENT, R_W, SIGNED, R_W, LABELS, ONE_1),
    PRODUCTS(SIGNED),
    PRODUCTS(THIN),
    PRODUCTS(DEAD_COLUMNS),
    {OP_MATMUL, R_W, {R_K, K_W, R_W}, THIN_THIRD, {.a = 2}, false},
    CASE(OP_TYPED_MATMUL, R_W, SIGNED, R_K, TYPED_K_W),
    CASE(OP_TYPED_LINEAR, R_W, THIN, R_K, TYPED_W_K),
    CASE(OP_TYPED_OUTER, TYPED_K_W, SIGNED, R_K, R_W),
    CASE(OP_TRANSPOSE, R_W, SIGNED, W_R),
    CASE(OP_COLUMN_SUM, ONE_W, SIGNED, R_W),
    CASE(OP_PAD, R_W, SIGNED, FEWER_W),
    CASE(OP_GATHER, R_W, EXTREME, S_W),
    CASE(OP_DENSIFY, R_W, SIGNED, ENTRIES),
    CASE(OP_AGGREGATE_SUM, R_W, SIGNED, S_W),
    CASE(OP_AGGREGATE_SUM, R_W, SIGNED, S_W, ENTRIES),
    CASE(OP_AGGREGATE_SUM, R_W, NOT_FINITE, S_W, ENTRIES),
    {OP_AGGREGATE_SUM, R_W, {S_W, ONE_1}, SIGNED, {.variant = WITH_SELF}, false},
    {OP_AGGREGATE_SUM, R_W, {S_W, ENTRIES, ONE_1}, SIGNED, {.variant = WITH_SELF}, false},
    EXTREMES(OP_AGGREGATE_MAX),
    EXTREMES(OP_AGGREGATE_MIN),
    CASE(OP_SUM_AT_ARGMAX, R_W, SIGNED, S_W, ARGMAX),
    CASE(OP_SUM_AT_ARGMAX, R_W, SIGNED, S_W, ARGMAX, ENTRIES),
    CASE(OP_PICK, R_W, SIGNED, PICKS, S_1),
    CASE(OP_DOT, ENTRIES, SIGNED, R_W, S_W),
    CASE(OP_DOT, ENTRIES, NOT_FINITE, R_W, S_W),
    CASE(OP_DOT, ENTRIES_K, SIGNED, R_W_BY_K, S_W_BY_K),
    CASE(OP_DOT, ENTRIES_W, SIGNED, R_W_BY_K, S_W_BY_K),
    CASE(OP_AGGREGATE_SUM, R_W_BY_K, SIGNED, S_W_BY_K, ENTRIES_K),
    CASE(OP_AGGREGATE_SUM, R_W_BY_K, NOT_FINITE, S_W_BY_K, ENTRIES_W),
    {OP_ADDITIVE, ENTRIES, {R_W, S_W, ONE_W}, NOT_FINITE, {.a = 0.2}, false},
    {OP_ADDITIVE, ENTRIES_K, {R_W_BY_K, S_W_BY_K, ONE_W_BY_K}, SIGNED, {.a = 0.2}, false},
    {OP_ADDITIVE_GRADIENT, R_W, {S_W, ENTRIES, R_W}, EXTREME, {.a = 0}, false},
    {OP_ADDITIVE_GRADIENT, R_W_BY_K, {S_W_BY_K, ENTRIES_K, R_W_BY_K}, SIGNED, {.a = 0.2}, false},
    {OP_AGGREGATE_MAX, R_W, {S_W, ENTRIES_W}, TIES, {.a = 0}, true},
    {OP_AGGREGATE_MIN, R_W_BY_K, {S_W_BY_K, ENTRIES_K}, EXTREME, {.a = 0}, false},
    {OP_AGGREGATE_MAX,
     R_W_BY_K,
     {S_W_BY_K, ENTRIES_K},
     EXTREME,
     {.variant = ADDS_EDGE_WEIGHTS},
     false},
    {OP_AGGREGATE_MIN, R_W, {S_W, ENTRIES}, TIES, {.variant = ADDS_EDGE_WEIGHTS}, true},
    CASE(OP_SUM_AT_ARGMAX, R_W, SIGNED, S_W, ARGMAX, ENTRIES_W),
    CASE(OP_SOFTMAX, ENTRIES_W, MASKED, ENTRIES_W),
    CASE(OP_SOFTMAX, ENTRIES, MASKED, ENTRIES),
    CASE(OP_SOFTMAX, ENTRIES_W, NOT_FINITE, ENTRIES_W),
    CASE(OP_SOFTMAX_GRADIENT, ENTRIES_W, SIGNED, ENTRIES_W, ENTRIES_W),
    CASE(OP_SOFTMAX_GRADIENT, ENTRIES, SIGNED, ENTRIES, ENTRIES),
    {OP_REPEAT, R_W_BY_K, {R_W}, EXTREME, {.block_width = 1}, false},
    {OP_REPEAT, R_W_BY_K, {R_W}, EXTREME, {.block_width = WHOLE_ROW}, false},
    {OP_FOLD, R_W, {R_W_BY_K}, NOT_FINITE, {.block_width = 1}, false},
    {OP_FOLD, R_W, {R_W_BY_K}, SIGNED, {.block_width = WHOLE_ROW}, false},
    CASE(OP_RESHAPE, R_W, SIGNED, W_R),
    CASE(OP_RESHAPE, R_W, SIGNED, ONE_RW),
    CASE(OP_ASSIGN, R_W, SIGNED, R_W, R_W),
    CASE(OP_SGD, R_W, SIGNED, R_W, R_W, R_W),
    CASE(OP_ADAM, R_W, SIGNED, R_W, R_W, R_W, R_W),
    CASE(OP_SGD_ROWS, R_W, SIGNED, R_W, R_W, R_W),
    CASE(OP_ADAM_ROWS, R_W, SIGNED, R_W, R_W, R_W, R_W),
};

static const Size SIZES[] = {
    {0, 5, 3},     {1, 1, 1},     {1, 9, 40},    {53, 1, 7},     {50, 2, 1},     {7, 7, 16},
    {49, 8, 33},   {20, 16, 9},   {101, 17, 64}, {35, 23, 19},   {211, 41, 45},  {64, 50, 5},
    {30, 64, 200}, {40, 75, 130}, {17, 90, 2},   {45, 107, 37},  {26, 128, 128}, {19, 250, 61},
    {9, 6, 2},     {11, 10, 6},   {21, 53, 256}, {9001, 70, 35},
};

const int CASE_COUNT = COUNT(CASES), SIZE_COUNT = COUNT(SIZES);

Size size_for(DType dtype, int number) {
    Size size = SIZES[number];
    if (dtype != DTYPE_F32 && size.rows > 1000) size.rows /= 4;
    return size;
}

enum { SOURCE_ROWS = 37, GUARD = 256, GUARD_BYTE = 0xa5 };

static const double DOUBLE_GAIN = 0x1p-28; // its rounding, beside float32's

static double draw(Trial *t, Values values, int64_t row, int column) {
    static const float extremes[] = {0,   -0.0F, INFINITY, -INFINITY, NAN,  80,
                                     -80, 100,   -200,     1e-20F,    1e30F};
    double value = 4 * random_uniform(&t->random) - 2;
    switch (values) {
    case POSITIVE: return fabs(value);
    case EXTREME:
        return random_below(&t->random, 12) ? 3 * value
                                            : extremes[random_below(&t->random, COUNT(extremes))];
    case NOT_FINITE: return random_below(&t->random, 150) ? value : extremes[2 + column % 3];
    case MASKED: return random_below(&t->random, 4) ? 1000 + 8 * value : -INFINITY;
    case SMALL: return value / (2 * sqrt(t->size.width));
    case TIES: return round(value);
    case THIN: return random_below(&t->random, 5) ? 0 : value;
    case DEAD_COLUMNS: return (column + row / 18) % 5 < 2 ? 0 : value;
    default: return value;
    }
}

static bool has_own_rows(Shape shape) {
    return shape == R_W || shape == R_1 || shape == R_K || shape == R_WK || shape == R_W_BY_K ||
           shape == LABELS || shape == PICKS || shape >= CODES;
}

static int types_of(const Trial *t) {
    return t->size.rows < 5 ? 1 : 5;
}

// Under DTYPE_BF16 every value is one that a bfloat16 holds, so only the result is rounded.
static Operand make_operand(Trial *t, Shape shape, Values values, bool unpadded, bool as_bf16) {
    int r = t->size.rows, w = t->size.width, k = t->size.inner, few = r > 1000 ? 2 : 1 + k % 9;
    const int sizes[][2] = {
        [R_W] = {r, w},
        [R_1] = {r, 1},
        [ONE_W] = {1, w},
        [ONE_1] = {1, 1},
        [R_K] = {r, k},
        [R_WK] = {r, w + k},
        [W_K] = {w, k},
        [K_W] = {k, w},
        [W_R] = {w, r},
        [TYPED_W_K] = {types_of(t) * w, k},
        [TYPED_K_W] = {types_of(t) * k, w},
        [S_W] = {SOURCE_ROWS, w},
        [FEWER_W] = {r / 2, w},
        [ENTRIES] = {t->entries, 1},
        [ENTRIES_W] = {t->entries, w},
        [ENTRIES_K] = {t->entries, few},
        [R_W_BY_K] = {r, w * few},
        [S_W_BY_K] = {SOURCE_ROWS, w * few},
        [ONE_W_BY_K] = {1, w * few},
        [ONE_RW] = {1, r * w},
        [LABELS] = {r, 1},
        [PICKS] = {r, w},
        [S_1] = {SOURCE_ROWS, 1},
        [ARGMAX] = {SOURCE_ROWS, w},
        [CODES] = {r, 1},
        [R_3_BY_K] = {r, 3 * few},
        [R_4_BY_K] = {r, 4 * few},
        [R_5_BY_K] = {r, 5 * few},
        [R_W_BY_3] = {r, 3 * w},
        [R_2W_3_BY_K] = {r, (2 * w + 3) * few},
    };
    Operand operand = {.rows = sizes[shape][0], .width = sizes[shape][1], .local = NOT_LOCAL};
    bool has_ids = shape == LABELS || shape == ARGMAX || shape == PICKS;
    bool has_rows = has_own_rows(shape) || shape == S_W || shape == S_W_BY_K || shape == FEWER_W;
    as_bf16 &= t->dtype == DTYPE_BF16 && has_rows && operand.width >= LEAST_BF16_WIDTH;
    operand.dtype = has_ids                 ? DTYPE_I32
                    : as_bf16               ? DTYPE_BF16
                    : t->dtype == DTYPE_F64 ? DTYPE_F64
                                            : DTYPE_F32;
    operand.stride = unpadded && !as_bf16 ? operand.width : padded_stride(operand.width);
    operand.by_row = has_own_rows(shape);
    size_t bytes = operand_bytes(&operand) + ARRAY_SLACK;
    char *memory = must_have(pool_array(&t->pool, (int64_t)(bytes + GUARD + GUARD), 1));
    memset(memory, GUARD_BYTE, bytes + GUARD + GUARD);
    operand.data = memset(memory + GUARD, 0xff, bytes);
    for (int64_t row = 0; row < operand.rows; row++) {
        for (int c = 0; c < operand.width; c++) {
            double value =
                has_ids ? random_below(&t->random, shape == LABELS ? w : 3) - (shape == PICKS)
                        : draw(t, values, row, c);
            if (shape == CODES) value = random_below(&t->random, k + 2) - 1;
            if (t->dtype == DTYPE_BF16 && !has_ids) value = from_bf16(to_bf16((float)value));
            set_number(numbers_of(&operand, row), c, value);
        }
    }
    return operand;
}

// The rows in a random order, and cut into graphs. A shuffle gets the order and its inverse.
static Link make_graphs(Trial *t, Op op) {
    int rows = t->size.rows;
    int32_t *start = must_have(pool_zeros(&t->pool, rows + 1, sizeof *start));
    int32_t *index = must_have(pool_array(&t->pool, rows, sizeof *index));
    int32_t *entry = must_have(pool_array(&t->pool, rows, sizeof *entry));
    for (int r = 0; r < rows; r++) index[r] = r;
    t->entries = rows;
    random_shuffle(&t->random, index, rows);
    for (int r = 0, graph = 0; r < rows; r++) {
        entry[index[r]] = op == OP_SHUFFLE ? r : graph;
        start[graph + 1] = r + 1;
        graph += !random_below(&t->random, rows > 1000 ? 8 : 40);
    }
    return (Link){start, index, entry};
}

// The first and the last types have no rows, and another has few.
static Link make_types(Trial *t) {
    int rows = t->size.rows, ends[] = {0, rows / 3, rows / 3 + 1, rows, rows};
    int32_t *start = must_have(pool_zeros(&t->pool, rows + 2, sizeof *start));
    for (int type = 0; type < types_of(t); type++) start[type + 1] = rows < 5 ? rows : ends[type];
    return (Link){.start = start};
}

static Link make_link(Trial *t, Op op) {
    if (op_has(op, BY_EDGE_TYPE)) return make_types(t);
    if (op_has(op, MIXES_ALL_ROWS)) return make_graphs(t, op);
    int rows = t->size.rows;
    int32_t *start = must_have(pool_zeros(&t->pool, rows + 1, sizeof *start));
    for (int r = 0; r < rows; r++) {
        start[r + 1] = start[r] + (op == OP_GATHER || op_has(op, UPDATES_ROWS) ? 1
                                   : r == 3                                    ? 150
                                            : random_below(&t->random, 7));
    }
    t->entries = start[rows];
    int32_t *index = must_have(pool_array(&t->pool, t->entries, sizeof *index));
    int32_t *entry = must_have(pool_array(&t->pool, t->entries, sizeof *entry));
    for (int32_t j = 0; j < t->entries; j++) {
        index[j] = random_below(&t->random, op == OP_DENSIFY ? t->size.width : SOURCE_ROWS);
        entry[j] = random_below(&t->random, 3);
    }
    if (op_has(op, IS_SOFTMAX | UPDATES_ROWS)) {
        for (int32_t j = 0; j < t->entries; j++) index[j] = j;
        random_shuffle(&t->random, index, t->entries);
        if (rows % 3 == 0 || op_has(op, UPDATES_ROWS)) return (Link){start, index, entry};
        index = NULL;
    }
    return (Link){start, index, entry};
}

void run_on_host(Pool *pool, const Backend *backend, const Step *step, int64_t rows,
                 RunState state) {
    Group group = {.steps = step,
                   .step_count = 1,
                   .rows = rows,
                   .second_sweep = state.threads > 1 ? rows / 3 : 0};
    size_t bytes = backend->workspace_bytes(backend, &group, state.threads);
    state.workspace = memset(must_have(pool_array(pool, (int64_t)bytes, 1)), 0xff, bytes);
    backend->run(backend, &group, 1, &state);
}

// Which operands are bfloat16, where they may be: all, or for every third variant only some. The
// output counts as the last.
static bool is_bf16(Op op, int k, int variant) {
    if (class_of_op(op) == CLASS_UPDATE || op == OP_TRANSPOSE || op == OP_RESHAPE) return false;
    if (k == MAX_OP_INPUTS ? !!op_has(op, WRITES_NO_BF16) : !may_read_bf16(op, k)) return false;
    return variant % 3 || (variant / 3 + (k == twin_input(op)  ? 0
                                          : k == MAX_OP_INPUTS ? 1
                                                               : k)) %
                              2;
}

Trial make_trial(const Case *c, DType dtype, Size size, int variant) {
    Trial t = {.pool = test_pool(), .dtype = dtype, .size = size};
    t.random = random_stream((uint64_t)(c - CASES), "case", (uint64_t)variant);
    Step *step = &t.step;
    *step = (Step){.op = c->op, .attributes = c->attributes, .has_argmax = c->has_argmax};
    if (c->attributes.block_width == WHOLE_ROW) step->attributes.block_width = size.width;
    step->link = make_link(&t, c->op);
    bool is_update = class_of_op(c->op) == CLASS_UPDATE, odd = variant % 2;
    for (int k = 0; k < MAX_OP_INPUTS && c->in[k]; k++) {
        Values values = k == 0 ? c->values : k == 3 ? POSITIVE : SIGNED;
        if (k == 2 && c->values == THIN_THIRD) values = THIN;
        if (k == 1 && op_has(c->op, UPDATES_ROWS)) values = THIN;
        step->in[step->input_count++] =
            make_operand(&t, c->in[k], values, odd && !is_update, is_bf16(c->op, k, variant));
    }
    step->out =
        is_update ? step->in[0]
                  : make_operand(&t, c->out, SIGNED, false, is_bf16(c->op, MAX_OP_INPUTS, variant));
    step->out.by_row |= op_has(c->op, IS_SCORE);
    step->in[0].by_row &= !op_has(c->op, IS_SCORE) && c->op != OP_RESHAPE;
    step->in[2].by_row &= c->op != OP_ADDITIVE_GRADIENT;
    for (int k = 0; k < step->input_count; k++)
        step->in[k].by_row &= !op_has(c->op, MIXES_ALL_ROWS | UPDATES_ROWS);
    step->out.by_row &= !op_has(c->op, UPDATES_ROWS);
    step->argmax = make_operand(&t, c->has_argmax ? PICKS : LABELS, SIGNED, false, false);
    if (odd) {
        uint32_t *ids = must_have(pool_array(&t.pool, t.size.rows, sizeof *ids));
        for (int r = 0; r < t.size.rows; r++) ids[r] = (uint32_t)random_bits(&t.random);
        step->row_ids = ids;
    }
    Optimizer optimizer = {0.1, 0.05, 0.9, odd, 0.9, 0.99, 1e-8, odd};
    t.state = (RunState){.seed = 5, .step = 3, .optimizers = {optimizer}, .threads = 1};
    t.rows = op_has(c->op, IS_SCORE) ? t.entries : size.rows;
    return t;
}

static void *copy_with_guards(Pool *pool, const Operand *operand) {
    size_t bytes = GUARD + operand_bytes(operand) + ARRAY_SLACK + GUARD;
    char *memory = must_have(pool_array(pool, (int64_t)bytes, 1));
    memcpy(memory, (const char *)operand->data - GUARD, bytes);
    return memory + GUARD;
}

Trial copy_trial(const Trial *original) {
    Trial t = *original;
    Step *step = &t.step;
    t.pool = test_pool();
    for (int k = 0; k < step->input_count; k++)
        step->in[k].data = copy_with_guards(&t.pool, &step->in[k]);
    bool is_update = class_of_op(step->op) == CLASS_UPDATE;
    step->out.data = is_update ? step->in[0].data : copy_with_guards(&t.pool, &step->out);
    step->argmax.data = copy_with_guards(&t.pool, &step->argmax);
    return t;
}

Trial trial_on_host(const Trial *original, const Backend *backend, int threads) {
    Trial t = copy_trial(original);
    t.state.threads = threads;
    run_on_host(&t.pool, backend, &t.step, t.rows, t.state);
    return t;
}

static bool guards_are_whole(const Operand *operand) {
    const unsigned char *data = operand->data, *after = data + operand_bytes(operand) + ARRAY_SLACK;
    for (int i = 0; i < GUARD; i++) {
        if (data[-1 - i] != GUARD_BYTE || after[i] != GUARD_BYTE) return false;
    }
    return true;
}

static bool same_bits(double x, double y) {
    return (x == y && !signbit(x) == !signbit(y)) || (isnan(x) && isnan(y));
}

static bool agrees(const Operand *got, const Operand *want, double tolerance) {
    // A float32 on the other side of a tie rounds to the next bfloat16.
    double relative = want->dtype == DTYPE_F64    ? 2e-6 * DOUBLE_GAIN
                      : want->dtype == DTYPE_BF16 ? 1.0 / 128
                                                  : 2e-6;
    int64_t inexact = 0;
    for (int64_t r = 0; r < want->rows; r++) {
        size_t bytes = (size_t)want->width * dtype_bytes(want->dtype);
        if (memcmp(numbers_of(got, r).data, numbers_of(want, r).data, bytes) == 0) continue;
        for (int c = 0; c < want->width; c++) {
            double x = number_at(numbers_of(got, r), c), y = number_at(numbers_of(want, r), c);
            if (same_bits(x, y)) continue;
            bool close = isfinite(y) && fabs(x - y) <= tolerance + relative * fabs(y);
            inexact += fabs(x - y) > tolerance && want->dtype == DTYPE_BF16;
            bool is_rare = inexact <= 2 + want->rows * want->width / 50; // unlike truncation
            if (tolerance > 0 && is_rare && (close || x == y)) continue;
            printf("# row %lld, column %d: %.17g, not %.17g\n", (long long)r, c, x, y);
            return false;
        }
    }
    return guards_are_whole(got);
}

bool steps_agree(const Step *got, const Step *want, double tolerance) {
    bool same = agrees(&got->out, &want->out, tolerance) && agrees(&got->argmax, &want->argmax, 0);
    for (int k = 0; k < want->input_count; k++) {
        same &= agrees(&got->in[k], &want->in[k],
                       class_of_op(want->op) == CLASS_UPDATE ? tolerance : 0);
    }
    return same;
}

static double float_tolerance(const Case *c, Size size) {
    if (op_has(c->op, SUMS_OVER_ROWS)) return 4e-6 * sqrt(size.rows + 1);
    if (op_has(c->op, IS_ATTENTION)) return 2e-4;
    bool sums = op_has(c->op, IS_PRODUCT | IS_AGGREGATE | BY_EDGE_TYPE) ||
                c->op == OP_ROW_PRODUCT || c->op == OP_NOISE || c->op == OP_ROW_SUM ||
                c->op == OP_FOLD || c->op == OP_SOFTMAX_GRADIENT || op_has(c->op, IS_SCORE);
    return sums ? 5e-5 : c->op == OP_EXP || c->op == OP_TANH ? 1e-37 : 2e-6;
}

double tolerance_for(const Case *c, DType dtype, Size size) {
    return float_tolerance(c, size) * (dtype == DTYPE_F64 ? DOUBLE_GAIN : 1);
}
