// Holds the CUDA module's kernels against the reference, on the emulator or on a real GPU. Each
// array is an allocation of its own, with nothing to spare, so that a stray access is noticed.
//
// device_kernels_test [--small | --pooled] [--f64 | --bf16] [PART OF AN OPERATION'S NAME]
//   --small   a third of the sizes, once each, for compute-sanitizer
//   --pooled  arrays share allocations, which are slow on a GPU and guard nothing there
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel_cases.h"
#include "runtime/order/division.h"

static Compute compute;
static DeviceHeap heap;
static bool is_small;
static DType dtype;

// A list of settings for each way to run a sum or a dot product. Other aggregates take the first
// two.
static const char *const PLANS[] = {
    "tiling=off",
    "tiling=off,group_size=8",
    "tiling=on",
    "tiling=on,tile=16x8,group_size=8",
    "tiling=on,tile=8x16,group_size=12",
    "tiling=on,tile=16x16",
    "threshold=1", // some windows of the largest size
};

static const char *const PRODUCT_PLANS[] = {"products=own", "products=cublas"};

static void *copy_in(const void *from, size_t bytes) {
    return from ? must_have(heap_copy(&heap, from, bytes)) : NULL;
}

static void copy_out(const Operand *host, const Operand *device) {
    Accelerator on = compute.accelerator;
    if (host->data)
        must(on.module->download(on.device, host->data, device->data, operand_bytes(host)));
}

static Division divide(Pool *pool, const Step *step, int rows, PlanSettings settings) {
    bool is_dot = op_has(step->op, IS_SCORE);
    Csr matrix = {rows, (int32_t)step->in[is_dot].rows, (int32_t *)step->link.start,
                  (int32_t *)step->link.index};
    if (heads_of(step) > 1 || dtype == DTYPE_F64) settings.tiles.tiling = TILING_OFF;
    Division division;
    must(divide_work(pool, &matrix, settings.tiles, settings.group_size, 2, &division));
    must(heap_copy_work(&heap, &division.work));
    return division;
}

// Returns how many entries went to tiles.
static int32_t run_on_device(Trial *t, const char *plan) {
    Accelerator on = compute.accelerator;
    PlanSettings settings = DEFAULT_SETTINGS;
    must(parse_settings(plan, &settings, t->pool.error));
    const Step *host = &t->step;
    Step step = *host;
    Division division = {0};
    if (op_has(step.op, IS_AGGREGATE | IS_SOFTMAX | IS_SCORE))
        division = divide(&t->pool, host, t->size.rows, settings);
    step.work = &division.work;
    step.packed_edge_weights =
        must_have(heap_take(&heap, (size_t)division.work.tiles.entry_count * 4));
    for (int k = 0; k < step.input_count; k++) {
        step.in[k].data = copy_in(host->in[k].data, operand_bytes(&host->in[k]));
    }
    bool is_update = host->out.data == host->in[0].data;
    step.out.data =
        is_update ? step.in[0].data : copy_in(host->out.data, operand_bytes(&host->out));
    step.argmax.data = copy_in(host->argmax.data, operand_bytes(&host->argmax));
    step.link.start = copy_in(host->link.start, ((size_t)t->size.rows + 1 + !t->size.rows) * 4);
    step.link.index = copy_in(host->link.index, (size_t)t->entries * 4);
    step.link.entry = copy_in(host->link.entry, (size_t)t->entries * 4);
    step.row_ids = copy_in(host->row_ids, (size_t)t->size.rows * 4);

    Group group = {.steps = &step, .step_count = 1, .rows = t->rows};
    t->state.tf32 = settings.tf32;
    t->state.products = settings.products;
    t->state.workspace =
        must_have(heap_take(&heap, compute.backend->workspace_bytes(compute.backend, &group, 1)));
    must(on.module->run(on.device, &group, 1, &t->state, NULL, &(Replay){0}));

    for (int k = 0; k < step.input_count; k++) copy_out(&host->in[k], &step.in[k]);
    copy_out(&host->out, &step.out);
    copy_out(&host->argmax, &step.argmax);
    (heap.least_chunk_bytes ? heap_rewind : heap_clear)(&heap);
    return division.work.tiles.entry_count;
}

// In every order of the emulator's threads the bits must be the same. A GPU just runs three times.
static bool size_holds(const Case *c, int s, const char *plan, const Trial *drawn,
                       const Trial *want) {
    static const char *const orders[] = {"forward", "reverse", "shuffled"};
    int runs =
        is_small || dtype != DTYPE_F32 || (s == SIZE_COUNT - 1 && !op_has(c->op, SUMS_OVER_ROWS))
            ? 1
            : COUNT(orders);
    // cuBLAS may add all the rows in one chain.
    double tolerance = tolerance_for(c, dtype, want->size) * (c->op == OP_OUTER ? 4 : 1);
    Trial trials[COUNT(orders)];
    bool holds = true;
    for (int i = 0; i < runs; i++) {
        setenv("GNNRUN_EMULATOR_ORDER", orders[COUNT(orders) - runs + i], 1);
        trials[i] = copy_trial(drawn);
        run_on_device(&trials[i], plan);
        holds = holds &&
                steps_agree(&trials[i].step, i ? &trials[0].step : &want->step, i ? 0 : tolerance);
    }
    for (int i = 0; i < runs; i++) pool_clear(&trials[i].pool);
    if (!holds)
        printf("# %d rows, width %d, inner width %d\n", size_for(dtype, s).rows,
               size_for(dtype, s).width, size_for(dtype, s).inner);
    return holds;
}

static bool case_holds(const Case *c) {
    int plans = (c->op == OP_AGGREGATE_SUM || c->op == OP_DOT) && dtype != DTYPE_F64 ? COUNT(PLANS)
                : op_has(c->op, IS_AGGREGATE | IS_SOFTMAX | IS_SCORE | IS_PRODUCT)   ? 2
                                                                                     : 1;
    const char *const *texts = op_has(c->op, IS_PRODUCT) ? PRODUCT_PLANS : PLANS;
    bool holds = true;
    for (int s = is_small; holds && s < SIZE_COUNT; s += is_small ? 3 : 1) {
        if (!is_small && !is_in_sample(s + (c - CASES), 11)) continue;
        Trial drawn = make_trial(c, dtype, size_for(dtype, s), s);
        Trial want = trial_on_host(&drawn, reference_backend(dtype), 1);
        for (int p = 0; holds && p < plans; p++) {
            holds = size_holds(c, s, texts[p], &drawn, &want);
            if (!holds) printf("# with %s\n", texts[p]);
        }
        pool_clear(&want.pool);
        pool_clear(&drawn.pool);
    }
    return holds;
}

// ---- Dense graphs ----

static Operand random_operand(Trial *t, int64_t rows, int32_t width) {
    Operand x = {.rows = rows, .width = width, .stride = padded_stride(width), .local = NOT_LOCAL};
    float *values = x.data = must_have(pool_array(&t->pool, rows * x.stride, sizeof(float)));
    // All of one sign, so that a bias in the rounding adds up.
    for (int64_t i = 0; i < rows * x.stride; i++)
        values[i] = random_between(&t->random, 0.5F, 1.5F);
    return x;
}

// Every row has `length` of the `columns` columns.
static Trial dense_trial(Op op, int rows, int columns, int length, int width) {
    Trial t = {.pool = test_pool(), .random = random_stream(0, "dense", 0), .size.rows = rows};
    t.entries = rows * length;
    t.rows = op == OP_DOT ? t.entries : rows;
    int32_t *start = must_have(pool_array(&t.pool, rows + 1, sizeof *start));
    int32_t *index = must_have(pool_array(&t.pool, t.entries, sizeof *index));
    for (int r = 0; r <= rows; r++) start[r] = r * length;
    for (int32_t j = 0; j < t.entries; j++) index[j] = (j % length + j / length * 3) % columns;
    t.step = (Step){.op = op, .input_count = 2, .link = {start, index, NULL}};
    t.step.in[0] = random_operand(&t, op == OP_DOT ? rows : columns, width);
    t.step.in[1] =
        op == OP_DOT ? random_operand(&t, columns, width) : random_operand(&t, t.entries, 1);
    t.step.out = random_operand(&t, t.rows, op == OP_DOT ? 1 : width);
    return t;
}

// The largest relative error, or infinity if the entries did not go where the plan says.
static double dense_error(Op op, int rows, int columns, int length, int width, const char *plan) {
    Trial t = dense_trial(op, rows, columns, length, width);
    Step exact = t.step;
    exact.out = random_operand(&t, t.step.out.rows, t.step.out.width);
    run_on_host(&t.pool, reference_backend(DTYPE_F32), &exact, t.rows, t.state);
    double worst = run_on_device(&t, plan) == (strstr(plan, "off") ? 0 : t.entries) ? 0 : INFINITY;
    for (int64_t i = 0; i < exact.out.rows * exact.out.stride; i++) {
        if (i % exact.out.stride >= exact.out.width) continue;
        double error =
            fabs(((float *)t.step.out.data)[i] / (double)((float *)exact.out.data)[i] - 1);
        if (!(error <= worst)) worst = isnan(error) ? INFINITY : error;
    }
    pool_clear(&t.pool);
    return worst;
}

static void test_precision(Op op, int length, int width) {
    double cores = dense_error(op, 40, length + 50, length, width, "tiling=off");
    double split = dense_error(op, 40, length + 50, length, width, "tiling=on");
    double plain = dense_error(op, 40, length + 50, length, width, "tiling=on,precision=tf32");
    check(split < 1e-6 && plain > 10 * split && plain < 1e-3 && cores < 1e-6,
          "%s of %d terms: off by %.1e on CUDA cores, %.1e on tiles and %.1e in plain tf32",
          OPS[op].description, op == OP_DOT ? width : length, cores, split, plain);
}

int main(int argc, char **argv) {
    Pool pool = test_pool();
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--f64") == 0) dtype = DTYPE_F64;
        if (strcmp(argv[i], "--bf16") == 0) dtype = DTYPE_BF16;
    }
    compute = open_test_device(dtype);
    heap = (DeviceHeap){.on = compute.accelerator, .pool = &pool};
    const char *only = "";
    for (int i = 1; i < argc; i++) {
        is_small |= strcmp(argv[i], "--small") == 0;
        if (strcmp(argv[i], "--pooled") == 0) heap.least_chunk_bytes = 64 << 20;
        if (argv[i][0] != '-') only = argv[i];
    }
    for (int i = 0; i < CASE_COUNT; i++) {
        const char *name = OPS[CASES[i].op].description;
        if (strstr(name, only))
            check(case_holds(&CASES[i]), "case %d in %s: %s", i, DTYPE_OPTIONS[dtype], name);
    }
    if (!*only && dtype == DTYPE_F32) {
        test_precision(OP_AGGREGATE_SUM, 5, 300);
        test_precision(OP_AGGREGATE_SUM, 2000, 40);
        test_precision(OP_DOT, 60, 300);
    }
    if (!*only && dtype == DTYPE_F32 && !is_small && is_in_sample(1, 3)) {
        check(dense_error(OP_AGGREGATE_SUM, 4101, 4100, 4099, 2, "precision=tf32") < 1e-4,
              "tiles hold more than 2^24 weighted entries");
    }
    heap_clear(&heap);
    pool_clear(&pool);
    close_compute(&compute);
    return finish_tests();
}
