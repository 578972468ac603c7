// Holds every kernel of every CPU tier against the reference.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "kernel_cases.h"

// An aggregate's output of this size is written past the cache.
static const Size STREAMED = {2100, 1000, 1};

static bool case_holds(const Case *c, DType dtype) {
    bool holds = true;
    for (int s = 0; holds && s < SIZE_COUNT + (op_has(c->op, IS_AGGREGATE) && !c->in[1]); s++) {
        if (!is_in_sample(s + (c - CASES) + 7 * (int64_t)dtype, 4)) continue;
        Size size = s < SIZE_COUNT ? size_for(dtype, s) : STREAMED;
        Trial drawn = make_trial(c, dtype, size, s);
        Trial want = trial_on_host(&drawn, reference_backend(dtype), 1);
        for (int rank = 0; holds && tuned_backend(dtype, rank); rank++) {
            Trial got = trial_on_host(&drawn, tuned_backend(dtype, rank), 1);
            holds = steps_agree(&got.step, &want.step, tolerance_for(c, dtype, size));
            if (holds && s == SIZE_COUNT - 1) {
                Trial threaded = trial_on_host(&drawn, tuned_backend(dtype, rank), 3);
                holds = steps_agree(&threaded.step, &got.step, 0);
                pool_clear(&threaded.pool);
            }
            if (!holds) {
                printf("# %s: %d rows, width %d, inner width %d\n",
                       tuned_backend(dtype, rank)->name, size.rows, size.width, size.inner);
            }
            pool_clear(&got.pool);
        }
        pool_clear(&want.pool);
        pool_clear(&drawn.pool);
    }
    return holds;
}

static void test_every_op_has_a_case(void) {
    bool covered[OP_COUNT] = {0}, all = true;
    for (int i = 0; i < CASE_COUNT; i++) covered[CASES[i].op] = true;
    for (int op = 0; op < OP_COUNT; op++) {
        all &= covered[op] || class_of_op(op) < CLASS_ELEMENTWISE;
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
        step.in[0] = (Operand){x, DTYPE_F32, ROW + 1, WIDTH, WIDTH, false, .local = NOT_LOCAL};
        step.out =
            (Operand){out, DTYPE_F32, 1, WIDTH, padded_stride(WIDTH), true, .local = NOT_LOCAL};
        run_on_host(&pool, backend, &step, 1, (RunState){.threads = 1});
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
        Step step = {
            .op = OP_DROPOUT, .input_count = 1, .attributes = {.a = 0.3, .stream = i == 1}};
        step.in[0] = step.out =
            (Operand){masks[i], DTYPE_F32, ROWS, WIDTH, WIDTH, true, .local = NOT_LOCAL};
        RunState state = {.seed = i == 2, .step = 1 + (i == 3), .threads = 1};
        run_on_host(&pool, cpu_backend(DTYPE_F32, 0), &step, ROWS, state);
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
    for (int i = 0; i < CASE_COUNT; i++) {
        for (DType dtype = 0; dtype < DTYPE_I32; dtype++) {
            check(case_holds(&CASES[i], dtype), "case %d in %s: %s", i, DTYPE_OPTIONS[dtype],
                  OPS[CASES[i].op].description);
        }
    }
    test_every_op_has_a_case();
    test_offsets_are_64_bit(reference_backend(DTYPE_F32));
    for (int rank = 0; tuned_backend(DTYPE_F32, rank); rank++)
        test_offsets_are_64_bit(tuned_backend(DTYPE_F32, rank));
    test_dropout_is_random();
#ifdef __x86_64__
    if (strcmp(cpu_backend(DTYPE_F32, 0)->name, "avx512") != 0) {
        skip("AVX-512 instructions", "this processor lacks them; the 16-lane template ran without");
    }
#endif
    return finish_tests();
}
