// Holds every kernel of every tier against the reference, from one table of cases. Outputs lie
// between guard bytes, and what lies between an input's rows is NaN.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/ir/ops.h"
#include "support.h"

// R is the step's rows, W its width, K an inner width, and S the rows that a link leads from.
typedef enum Shape {
    ABSENT,
    R_W,
    R_1,
    ONE_W,
    ONE_1,
    R_K,
    R_WK, // W + K wide
    W_K,
    K_W,
    W_R,
    S_W,
    FEWER_W,
    ENTRIES,
    LABELS,
    WINNERS,
} Shape;

typedef enum Values { SIGNED, POSITIVE, EXTREME, TIES, THIN, DEAD_COLUMNS } Values;

typedef struct Case { // NOLINT(clang-analyzer-optin.performance.Padding): in reading order
    Op op;
    Shape out, in[MAX_OP_INPUTS];
    Values values; // of the first input
    Attributes attributes;
    bool has_winners;
} Case;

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
        {OP_LINEAR, R_W, {R_K, W_K, ONE_W}, values, {.index = THEN_RELU}, false},        \
        {OP_LINEAR, R_W, {R_K, W_K}, values, {.index = THEN_RELU}, false},               \
        CASE(OP_MATMUL, R_W, values, R_K, K_W),                                          \
        {OP_MATMUL, R_W, {R_K, K_W, R_W}, values, {.a = 2}, false},                      \
        CASE(OP_OUTER, K_W, values, R_K, R_W)
#define EXTREMES(code)                                                    \
    CASE(code, R_W, EXTREME, S_W), CASE(code, R_W, SIGNED, S_W, ENTRIES), \
        {code, R_W, {S_W}, TIES, {.a = 0}, true}, {                       \
        code, R_W, {S_W, ENTRIES}, TIES, {.a = 0}, true                   \
    }

static const Case CASES[] = {
    CASE(OP_COPY, R_W, SIGNED, R_1),
    CASE(OP_COPY, R_W, SIGNED, ONE_W),
    CASE(OP_COPY, R_W, SIGNED, ONE_1),
    BINARY(OP_ADD),
    BINARY(OP_SUBTRACT),
    BINARY(OP_MULTIPLY),
    BINARY(OP_DIVIDE),
    UNARY(OP_RELU, 0),
    UNARY(OP_LEAKY_RELU, 0.2),
    UNARY(OP_ELU, 1.5),
    UNARY(OP_SIGMOID, 0),
    UNARY(OP_TANH, 0),
    UNARY(OP_ERF, 0),
    UNARY(OP_EXP, 0),
    UNARY(OP_LOG, 0),
    UNARY(OP_SQRT, 0),
    UNARY(OP_ABS, 0),
    UNARY(OP_SIGN, 0),
    UNARY(OP_AT_LEAST, 0.25),
    UNARY(OP_DROPOUT, 0.3),
    {OP_GATE, R_W, {R_W, R_W}, EXTREME, {.a = 2}, false},
    {OP_GATE, R_W, {ONE_W, R_W}, SIGNED, {.a = 1, .b = 0.2}, false},
    {OP_ELU_GRADIENT, R_W, {R_W, R_W}, SIGNED, {.a = 1.5}, false},
    CASE(OP_ROW_SUM, R_1, SIGNED, R_W),
    CASE(OP_ROW_MAX, R_1, EXTREME, R_W),
    CASE(OP_CONCAT, R_WK, SIGNED, R_W, R_K),
    {OP_SLICE, R_W, {R_WK}, SIGNED, {.index = 1}, false},
    CASE(OP_CROSS_ENTROPY, R_1, SIGNED, R_W, LABELS),
    CASE(OP_CROSS_ENTROPY_GRADIENT, R_W, SIGNED, R_W, LABELS, R_1),
    CASE(OP_CROSS_ENTROPY_GRADIENT, R_W, SIGNED, R_W, LABELS, ONE_1),
    PRODUCTS(SIGNED),
    PRODUCTS(THIN),
    PRODUCTS(DEAD_COLUMNS),
    CASE(OP_TRANSPOSE, R_W, SIGNED, W_R),
    CASE(OP_COLUMN_SUM, ONE_W, SIGNED, R_W),
    CASE(OP_PAD, R_W, SIGNED, FEWER_W),
    CASE(OP_GATHER, R_W, EXTREME, S_W),
    CASE(OP_DENSIFY, R_W, SIGNED, ENTRIES),
    CASE(OP_AGGREGATE_SUM, R_W, SIGNED, S_W),
    CASE(OP_AGGREGATE_SUM, R_W, SIGNED, S_W, ENTRIES),
    {OP_AGGREGATE_SUM, R_W, {S_W, ONE_1}, SIGNED, {.index = WITH_SELF}, false},
    {OP_AGGREGATE_SUM, R_W, {S_W, ENTRIES, ONE_1}, SIGNED, {.index = WITH_SELF}, false},
    EXTREMES(OP_AGGREGATE_MAX),
    EXTREMES(OP_AGGREGATE_MIN),
    CASE(OP_AGGREGATE_WON, R_W, SIGNED, S_W, WINNERS),
    CASE(OP_AGGREGATE_WON, R_W, SIGNED, S_W, WINNERS, ENTRIES),
    CASE(OP_DOT, ENTRIES, SIGNED, R_W, S_W),
    CASE(OP_ASSIGN, R_W, SIGNED, R_W, R_W),
    CASE(OP_SGD, R_W, SIGNED, R_W, R_W, R_W),
    CASE(OP_ADAM, R_W, SIGNED, R_W, R_W, R_W, R_W),
};

typedef struct Size {
    int rows, width, inner;
} Size;

// The last is large enough to be cut into chunks. Aggregates also get STREAMED.
static const Size SIZES[] = {
    {0, 5, 3},     {1, 1, 1},      {1, 9, 40},    {53, 1, 7},     {50, 2, 1},
    {7, 7, 16},    {49, 8, 33},    {20, 16, 9},   {101, 17, 64},  {35, 23, 19},
    {211, 41, 45}, {64, 50, 5},    {30, 64, 200}, {40, 75, 130},  {17, 90, 2},
    {45, 107, 37}, {26, 128, 128}, {19, 250, 61}, {9001, 70, 35},
};

static const Size STREAMED = {2100, 1000, 1};

enum { SOURCE_ROWS = 37, GUARD = 256, GUARD_BYTE = 0xa5 };

typedef struct Trial {
    Pool pool;
    Random random;
    Size size;
    Step step;
    int32_t entries;
} Trial;

static float draw(Trial *t, Values values, int64_t row, int column) {
    static const float extremes[] = {0,   -0.0F, INFINITY, -INFINITY, NAN,  80,
                                     -80, 100,   -200,     1e-20F,    1e30F};
    float value = random_between(&t->random, -2, 2);
    switch (values) {
    case POSITIVE: return fabsf(value);
    case EXTREME:
        return random_below(&t->random, 12) ? 3 * value
                                            : extremes[random_below(&t->random, COUNT(extremes))];
    case TIES: return roundf(value);
    case THIN: return random_below(&t->random, 5) ? 0 : value;
    case DEAD_COLUMNS: return (column + row / 18) % 5 < 2 ? 0 : value;
    default: return value;
    }
}

static size_t bytes_of(const Operand *operand) {
    return (size_t)operand->rows * (size_t)operand->stride * sizeof(float);
}

static Operand make_operand(Trial *t, Shape shape, Values values, bool unpadded) {
    int r = t->size.rows, w = t->size.width, k = t->size.inner;
    const int sizes[][2] = {
        [R_W] = {r, w},         [R_1] = {r, 1},
        [ONE_W] = {1, w},       [ONE_1] = {1, 1},
        [R_K] = {r, k},         [R_WK] = {r, w + k},
        [W_K] = {w, k},         [K_W] = {k, w},
        [W_R] = {w, r},         [S_W] = {SOURCE_ROWS, w},
        [FEWER_W] = {r / 2, w}, [ENTRIES] = {t->entries, 1},
        [LABELS] = {r, 1},      [WINNERS] = {SOURCE_ROWS, w},
    };
    Operand operand = {.rows = sizes[shape][0], .width = sizes[shape][1], .local = NOT_LOCAL};
    operand.stride = unpadded ? operand.width : padded_stride(operand.width);
    operand.by_row =
        shape == R_W || shape == R_1 || shape == R_K || shape == R_WK || shape == LABELS;
    size_t bytes = bytes_of(&operand) + ARRAY_SLACK;
    char *memory = must_have(pool_array(&t->pool, (int64_t)(bytes + GUARD + GUARD), 1));
    memset(memory, GUARD_BYTE, bytes + GUARD + GUARD);
    operand.data = memset(memory + GUARD, 0xff, bytes);
    for (int64_t row = 0; row < operand.rows; row++) {
        for (int c = 0; c < operand.width; c++) {
            int64_t at = row * operand.stride + c;
            if (shape == LABELS || shape == WINNERS) {
                ((int32_t *)operand.data)[at] = random_below(&t->random, shape == LABELS ? w : 3);
            } else {
                ((float *)operand.data)[at] = draw(t, values, row, c);
            }
        }
    }
    return operand;
}

static Link make_link(Trial *t, Op op) {
    int rows = t->size.rows;
    int32_t *start = must_have(pool_zeros(&t->pool, rows + 1, sizeof *start));
    for (int r = 0; r < rows; r++) {
        start[r + 1] = start[r] + (op == OP_GATHER ? 1
                                   : r == 3        ? 150
                                                   : random_below(&t->random, 7));
    }
    t->entries = start[rows];
    int32_t *index = must_have(pool_array(&t->pool, t->entries, sizeof *index));
    int32_t *entry = must_have(pool_array(&t->pool, t->entries, sizeof *entry));
    for (int32_t j = 0; j < t->entries; j++) {
        index[j] = random_below(&t->random, op == OP_DENSIFY ? t->size.width : SOURCE_ROWS);
        entry[j] = random_below(&t->random, 3);
    }
    return (Link){start, index, entry};
}

static void run_step(Pool *pool, const Backend *backend, const Step *step, int64_t rows,
                     RunState state) {
    Group group = {step, 1, rows, 0, state.threads > 1 ? rows / 3 : 0};
    size_t bytes = backend->workspace_bytes(backend, &group, state.threads);
    state.workspace = memset(must_have(pool_array(pool, (int64_t)bytes, 1)), 0xff, bytes);
    backend->run(backend, &group, 1, &state);
}

// The same case and size always get the same inputs.
static Trial run_case(const Case *c, int size_index, const Backend *backend, int threads) {
    Trial t = {.pool = test_pool(),
               .size = size_index < COUNT(SIZES) ? SIZES[size_index] : STREAMED};
    t.random = random_stream((uint64_t)(c - CASES), "case", (uint64_t)size_index);
    Step *step = &t.step;
    *step = (Step){.op = c->op, .attributes = c->attributes, .has_winners = c->has_winners};
    step->link = make_link(&t, c->op);
    bool is_update = OPS[c->op].class == CLASS_UPDATE, odd = size_index % 2;
    for (int k = 0; k < MAX_OP_INPUTS && c->in[k]; k++) {
        Values values = k == 0 ? c->values : k == 3 ? POSITIVE : SIGNED;
        step->in[step->input_count++] = make_operand(&t, c->in[k], values, odd && !is_update);
    }
    step->out = is_update ? step->in[0] : make_operand(&t, c->out, SIGNED, false);
    step->out.by_row |= c->op == OP_DOT;
    step->in[0].by_row &= c->op != OP_DOT;
    step->winners = make_operand(&t, R_W, SIGNED, false);
    if (odd) {
        uint32_t *ids = must_have(pool_array(&t.pool, t.size.rows, sizeof *ids));
        for (int r = 0; r < t.size.rows; r++) ids[r] = (uint32_t)random_bits(&t.random);
        step->row_ids = ids;
    }
    Optimizer optimizer = {0.1, 0.05, 0.9, odd, 0.9, 0.99, 1e-8, odd};
    RunState state = {.seed = 5, .step = 3, .optimizer = optimizer, .threads = threads};
    run_step(&t.pool, backend, step, c->op == OP_DOT ? t.entries : t.size.rows, state);
    return t;
}

static bool guards_are_whole(const Operand *operand) {
    const unsigned char *data = operand->data, *after = data + bytes_of(operand) + ARRAY_SLACK;
    for (int i = 0; i < GUARD; i++) {
        if (data[-1 - i] != GUARD_BYTE || after[i] != GUARD_BYTE) return false;
    }
    return true;
}

// A tolerance of 0 asks for the same bits.
static bool agrees(const Operand *got, const Operand *want, double tolerance) {
    for (int64_t r = 0; r < want->rows; r++) {
        for (int64_t at = r * want->stride; at < r * want->stride + want->width; at++) {
            if (((const int32_t *)got->data)[at] == ((const int32_t *)want->data)[at]) continue;
            float x = ((const float *)got->data)[at], y = ((const float *)want->data)[at];
            bool close = isfinite(y) && fabsf(x - y) <= tolerance + 2e-6 * fabsf(y);
            if (tolerance > 0 && (close || x == y || (isnan(x) && isnan(y)))) continue;
            printf("# row %lld, column %lld: %.9g, not %.9g\n", (long long)r,
                   (long long)(at - r * want->stride), x, y);
            return false;
        }
    }
    return guards_are_whole(got);
}

static bool steps_agree(const Step *got, const Step *want, double tolerance) {
    bool same =
        agrees(&got->out, &want->out, tolerance) && agrees(&got->winners, &want->winners, 0);
    for (int k = 0; k < want->input_count; k++) {
        same &=
            agrees(&got->in[k], &want->in[k], OPS[want->op].class == CLASS_UPDATE ? tolerance : 0);
    }
    return same;
}

static double tolerance_for(const Case *c, Size size) {
    if (sums_over_rows(c->op)) return 4e-6 * sqrt(size.rows + 1);
    bool sums = is_product(c->op) || is_aggregate(c->op) || c->op == OP_ROW_SUM || c->op == OP_DOT;
    return sums ? 5e-5 : c->op == OP_EXP || c->op == OP_TANH ? 1e-37 : 2e-6;
}

static bool case_holds(const Case *c) {
    bool holds = true;
    for (int s = 0; holds && s < COUNT(SIZES) + (is_aggregate(c->op) && !c->in[1]); s++) {
        Trial want = run_case(c, s, &reference_backend, 1);
        for (int rank = 0; holds && tuned_backend(rank); rank++) {
            Trial got = run_case(c, s, tuned_backend(rank), 1);
            holds = steps_agree(&got.step, &want.step, tolerance_for(c, got.size));
            if (holds && s == COUNT(SIZES) - 1) {
                Trial threaded = run_case(c, s, tuned_backend(rank), 3);
                holds = steps_agree(&threaded.step, &got.step, 0);
                pool_clear(&threaded.pool);
            }
            if (!holds) {
                printf("# %s: %d rows, width %d, inner width %d\n", tuned_backend(rank)->name,
                       got.size.rows, got.size.width, got.size.inner);
            }
            pool_clear(&got.pool);
        }
        pool_clear(&want.pool);
    }
    return holds;
}

static void test_every_op_has_a_case(void) {
    bool covered[OP_COUNT] = {0}, all = true;
    for (int i = 0; i < COUNT(CASES); i++) covered[CASES[i].op] = true;
    for (int op = 0; op < OP_COUNT; op++) {
        all &= covered[op] || OPS[op].class == CLASS_LEAF || OPS[op].class == CLASS_VIEW;
    }
    check(all, "every operation has a case");
}

// Only the pages that are touched take memory.
static void test_offsets_are_64_bit(const Backend *backend) {
    enum { ROW = 1 << 24, WIDTH = 128 };
    size_t bytes = ((size_t)ROW + 2) * WIDTH * sizeof(float);
    float *x = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (x == MAP_FAILED) {
        skip("offsets are 64-bit", "8 GB of addresses are not to be had");
        return;
    }
    x[(size_t)ROW * WIDTH + 5] = 7;
    static const int32_t start[] = {0, 1}, index[64] = {ROW};
    static const Op ops[] = {OP_GATHER, OP_AGGREGATE_SUM, OP_AGGREGATE_MAX};
    Pool pool = test_pool();
    bool right = true;
    for (int i = 0; i < COUNT(ops); i++) {
        float *out = must_have(pool_zeros(&pool, padded_stride(WIDTH), sizeof *out));
        Step step = {.op = ops[i], .input_count = 1, .link = {start, index, NULL}};
        step.in[0] = (Operand){x, DTYPE_F32, ROW + 1, WIDTH, WIDTH, false, NOT_LOCAL};
        step.out = (Operand){out, DTYPE_F32, 1, WIDTH, padded_stride(WIDTH), true, NOT_LOCAL};
        run_step(&pool, backend, &step, 1, (RunState){.threads = 1});
        right &= out[5] == 7;
    }
    check(right, "%s: row 2^24 at width 128 is the right row", backend->name);
    pool_clear(&pool);
    munmap(x, bytes);
}

static double kept_together(const float *x, const float *y, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) kept += x[i] != 0 && y[i] != 0;
    return (double)kept / count;
}

static void test_dropout_is_random(void) {
    enum { ROWS = 4000, WIDTH = 64, CELLS = ROWS * WIDTH };
    Pool pool = test_pool();
    float *masks[4];
    for (int i = 0; i < 4; i++) {
        masks[i] = must_have(pool_array(&pool, CELLS, sizeof(float)));
        for (int j = 0; j < CELLS; j++) masks[i][j] = 1;
        Step step = {.op = OP_DROPOUT, .input_count = 1, .attributes = {.a = 0.3, .index = i == 1}};
        step.in[0] = step.out = (Operand){masks[i], DTYPE_F32, ROWS, WIDTH, WIDTH, true, NOT_LOCAL};
        RunState state = {.seed = i == 2, .step = 1 + (i == 3), .threads = 1};
        run_step(&pool, cpu_backend(0), &step, ROWS, state);
    }
    const double margin = 0.005; // five standard deviations
    check(fabs(kept_together(masks[0], masks[0], CELLS) - 0.7) < margin, "dropout keeps its share");
    const float *others[] = {masks[1], masks[2], masks[3], masks[0] + 1, masks[0] + WIDTH};
    const char *names[] = {"streams", "seeds", "steps", "columns", "rows"};
    for (int i = 0; i < COUNT(others); i++) {
        check(fabs(kept_together(masks[0], others[i], CELLS - WIDTH) - 0.49) < margin,
              "dropout is independent across %s", names[i]);
    }
    pool_clear(&pool);
}

int main(void) {
    for (int i = 0; i < COUNT(CASES); i++) {
        check(case_holds(&CASES[i]), "case %d: %s", i, OPS[CASES[i].op].description);
    }
    test_every_op_has_a_case();
    test_offsets_are_64_bit(&reference_backend);
    for (int rank = 0; tuned_backend(rank); rank++) test_offsets_are_64_bit(tuned_backend(rank));
    test_dropout_is_random();
    if (strcmp(cpu_backend(0)->name, "avx512") != 0) {
        skip("AVX-512 instructions", "this processor lacks them; the 16-lane template ran without");
    }
    return finish_tests();
}
