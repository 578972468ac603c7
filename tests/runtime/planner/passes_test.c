// Trains random programs on random graphs. Whatever passes run, on whatever tier, the result must
// be that of the unplanned program on the reference; at any thread count it must be the same bits.
// A third of the programs hold a gradient, and their second derivatives meet central differences.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random_programs.h"

enum { PROGRAMS = 300, LARGE_PROGRAMS = 4, ATTENTION_PROGRAMS = 12 };
enum { ALL_PASSES = (1 << PASS_COUNT) - 1 };

// The losses, then what the steps did to each parameter, then the outputs.
typedef struct Outcome {
    double *numbers;
    int64_t ends[3];
} Outcome;

static void record(Pool *pool, Outcome *outcome, int part, double number) {
    int64_t at = outcome->ends[2];
    outcome->numbers = must_have(pool_reserve(pool, outcome->numbers, at + 1, sizeof(double)));
    outcome->numbers[at] = number;
    for (; part < 3; part++) outcome->ends[part]++;
}

static void start(Trainer *t, Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute) {
    compute.verifies_plans = true;
    must(trainer_init(t, dataset, compute, pool));
    t->loss = dataset->classes ? LOSS_CROSS_ENTROPY : LOSS_MSE;
    Builder b;
    Value output = trace_random_model(&b, t, seed);
    Value loss = formula_mean_loss(b.p, plain_loss(t->loss), output);
    PlanRequest request = {.outputs = {[STAGE_TRAIN] = {&loss, 1}, [STAGE_EVALUATE] = {&output, 1}},
                           .updates = {b.updates, b.update_count},
                           .minimizes = true,
                           .optimizer = OP_SGD};
    t->batch_size =
        dataset->target_level == PER_GRAPH || (dataset->is_set && random_below(&b.random, 2)) ? 3
                                                                                              : 0;
    request.fixed_data = !t->batch_size;
    request.evaluates_often = random_below(&b.random, 2);
    must(trainer_compile(t, request, NULL));
    must(trainer_start(t, (InstanceOptions){0}));
    int64_t sizes[PART_COUNT];
    must(trainer_split(t, &(SplitOptions){.by_class = dataset->classes}, sizes));
    must(instance_reset(&t->instance, seed));
    t->instance.state.optimizers[0].rate = 0.05;
}

// The loss of a first step from the seed's weights, moved by `distance` along a direction.
static double loss_at(Trainer *t, uint64_t seed, const double *direction, double distance,
                      double rate) {
    double *weights = (double *)t->parameters->values;
    Operand loss;
    must(instance_reset(&t->instance, seed));
    for (size_t i = 0; direction && i < t->parameters->slot_bytes / sizeof(double); i++)
        weights[i] += distance * direction[i];
    t->instance.state.optimizers[0].rate = rate;
    must(instance_run(&t->instance, STAGE_TRAIN));
    must(instance_output(&t->instance, STAGE_TRAIN, 0, &loss));
    return *(const double *)loss.data;
}

// Whether a step's gradient has the slope that central differences find, along a random direction.
static bool slope_agrees(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute) {
    const double nudge = 1e-7;
    Trainer t;
    Random random = random_stream(seed, "direction", 0);
    start(&t, pool, dataset, seed, compute);
    must(trainer_select_example(&t));
    int64_t count = (int64_t)(t.parameters->slot_bytes / sizeof(double));
    double *first = must_have(pool_array(pool, count, sizeof *first)),
           *weights = (double *)t.parameters->values;
    double *direction = must_have(pool_zeros(pool, count, sizeof *direction)), slope = 0, size = 0;
    memcpy(first, weights, t.parameters->slot_bytes);
    loss_at(&t, seed, NULL, 0, 1);
    for (int32_t p = 0; p < t.parameters->count; p++) {
        Type type = parameter_type(&t.parameters->items[p]);
        int64_t offset = (double *)parameter_data(t.parameters, p) - weights;
        for (int64_t cell = 0;
             t.parameters->items[p].kind == KIND_WEIGHT && cell < (int64_t)type.height * type.width;
             cell++) {
            int64_t i = offset + cell / type.width * padded_stride(type.width) + cell % type.width;
            direction[i] = 2 * random_uniform(&random) - 1;
            slope += (first[i] - weights[i]) * direction[i];
            size += pow(first[i] - weights[i], 2);
        }
    }
    double measured =
        (loss_at(&t, seed, direction, nudge, 0) - loss_at(&t, seed, direction, -nudge, 0)) /
        (2 * nudge);
    trainer_free(&t);
    if (fabs(measured - slope) <= 1e-5 * sqrt(size) + 1e-7) return true;
    printf("# seed %llu has the slope %.9g, and differences give %.9g\n", (unsigned long long)seed,
           slope, measured);
    return false;
}

// The first weights are off by up to the fraction `noise`, as the trial's number draws it.
static Outcome train_from(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute,
                          double noise, int trial) {
    Trainer t;
    start(&t, pool, dataset, seed, compute);
    Random random = random_stream(seed, "noise", (uint64_t)trial);
    Numbers weights = {t.parameters->values, compute.backend->real};
    for (int64_t i = 0;
         noise && i < (int64_t)(t.parameters->slot_bytes / dtype_bytes(weights.dtype)); i++)
        set_number(weights, i,
                   number_at(weights, i) * (1 + (2 * random_uniform(&random) - 1) * noise));
    TensorSet before, after;
    Predictions outputs;
    Outcome outcome = {0};
    must(parameters_export(t.parameters, pool, &before));
    for (int epoch = 1; epoch <= 2; epoch++) {
        EpochProgress progress = {0};
        must(trainer_train_epoch(&t, epoch, &progress));
        record(pool, &outcome, 0, progress.loss.total / progress.loss.examples);
        must(trainer_predict(&t, pool, &outputs));
    }
    must(parameters_fetch(t.parameters));
    must(parameters_export(t.parameters, pool, &after));
    for (int i = 0; i < after.count; i++) {
        for (int64_t j = 0; j < after.tensors[i].count; j++) {
            record(pool, &outcome, 1,
                   number_at(after.tensors[i].values, j) - number_at(before.tensors[i].values, j));
        }
    }
    for (int64_t i = 0; i < outputs.rows * outputs.width; i++)
        record(pool, &outcome, 2, number_at(outputs.values, i));
    trainer_free(&t);
    return outcome;
}

static Outcome train(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute) {
    return train_from(pool, dataset, seed, compute, 0, 0);
}

static bool is_close(Outcome got, Outcome want, DType dtype) {
    // In bfloat16 another unit may be active, or another edge win, so only gross faults show.
    static const double tolerances[][4] = {[DTYPE_F32] = {1e-4, 2e-3, 2e-4, 1e-6},
                                           [DTYPE_F64] = {1e-12, 1e-10, 1e-11, 1e-14},
                                           [DTYPE_BF16] = {3e-2, 0.5, 0.2, 1e-3}};
    for (int64_t part = 0, i = 0; part < 3; part++) {
        double miss = 0, size = 0;
        for (; i < want.ends[part]; i++) {
            miss += pow(got.numbers[i] - want.numbers[i], 2);
            size += pow(want.numbers[i], 2);
        }
        if (sqrt(miss) <= tolerances[dtype][part] * sqrt(size) + tolerances[dtype][3]) continue;
        printf("# part %d is off by %g of %g\n", (int)part, sqrt(miss), sqrt(size));
        return false;
    }
    return true;
}

// A force jumps where a unit turns on or another edge wins. If a few rounding errors in the weights
// take the reference backend itself past the tolerance, then no other can be held to it.
static bool is_chaotic(Pool *pool, const Dataset *dataset, uint64_t seed, Outcome want,
                       DType dtype) {
    static const double noise[] = {
        [DTYPE_F32] = 0x1p-22, [DTYPE_F64] = 0x1p-51, [DTYPE_BF16] = 0x1p-6};
    Compute compute = {
        .backend = reference_backend(dtype), .threads = 1, .skipped_passes = ALL_PASSES};
    for (int trial = 0; seed < LARGE_SEEDS && trial < 30; trial++) {
        if (is_close(train_from(pool, dataset, seed, compute, noise[dtype], trial), want, dtype))
            continue;
        printf("# seed %llu is too sensitive for %s\n", (unsigned long long)seed,
               DTYPE_OPTIONS[dtype]);
        return true;
    }
    return false;
}

static DatasetShape random_shape(Random *random, bool is_large) {
    DatasetShape shape = {.nodes = is_large ? 12000 : 30 + random_below(random, 200)};
    shape.sparse = random_below(random, 2);
    shape.features = (shape.sparse ? 16 : 1) + random_below(random, 40);
    shape.graphs = is_large || random_below(random, 3) ? 0 : 7;
    shape.per_graph = shape.graphs && random_below(random, 2);
    shape.classes = random_below(random, 3) ? 2 + random_below(random, 9) : 0;
    shape.weighted = random_below(random, 2);
    shape.edges_per_node = 0.5 + 3 * random_uniform(random);
    shape.train_share = shape.per_graph ? 0.8 : pow(random_uniform(random), 3);
    return shape;
}

static bool holds_on_device(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute,
                            Outcome want) {
    static const char *const settings[] = {
        "tiling=auto",
        "tiling=on",
        "tiling=on,tile=16x8,group_size=8,reorder=degree",
        "tiling=off,group_size=8,reorder=community",
        "tiling=on,tile=16x16",
    };
    Random random = random_stream(seed, "device", 0);
    for (int i = 0; i < 2; i++) {
        compute.settings = settings[random_below(&random, COUNT(settings))];
        compute.skipped_passes = i ? (unsigned)random_below(&random, ALL_PASSES + 1) : 0;
        if (is_close(train(pool, dataset, seed, compute), want, compute.dtype)) continue;
        if (is_chaotic(pool, dataset, seed, want, compute.dtype)) continue;
        printf("# seed %llu with %s, skipping %#x\n", (unsigned long long)seed, compute.settings,
               compute.skipped_passes);
        return false;
    }
    return true;
}

// On the device, or without one on every CPU tier.
static bool program_holds(uint64_t seed, DType dtype, const Compute *device) {
    Random random = random_stream(seed, "data", 0);
    bool is_large = seed >= LARGE_SEEDS;
    DatasetShape shape = random_shape(&random, is_large);
    if (seed >= ATTENTION_SEEDS || (is_large && has_formulas(seed))) shape.nodes /= 8;
    if (has_formulas(seed) && !is_large)
        shape.nodes = 30 + shape.nodes / 4, shape.edges_per_node *= 3;
    Dataset dataset;
    random_dataset(&dataset, shape, &random);
    Pool pool = test_pool();
    Outcome want = train(
        &pool, &dataset, seed,
        (Compute){.backend = reference_backend(dtype), .threads = 1, .skipped_passes = ALL_PASSES});
    bool holds = !device || holds_on_device(&pool, &dataset, seed, *device, want);
    for (int rank = 0; !device && holds && tuned_backend(dtype, rank); rank++) {
        unsigned choices[] = {0, (unsigned)random_below(&random, ALL_PASSES + 1)};
        for (int i = 0; holds && i < (is_large ? 1 : 2); i++) {
            Compute compute = {.backend = tuned_backend(dtype, rank),
                               .dtype = dtype,
                               .threads = 1,
                               .skipped_passes = choices[i]};
            Outcome got = train(&pool, &dataset, seed, compute);
            holds = is_close(got, want, dtype) || is_chaotic(&pool, &dataset, seed, want, dtype);
            for (compute.threads = 2; holds && is_large && compute.threads < 6;
                 compute.threads += 3) {
                Outcome threaded = train(&pool, &dataset, seed, compute);
                holds =
                    !memcmp(threaded.numbers, got.numbers, (size_t)got.ends[2] * sizeof(double));
            }
            if (!holds) {
                printf("# seed %llu on %s, skipping %#x\n", (unsigned long long)seed,
                       compute.backend->name, choices[i]);
            }
        }
    }
    if (holds && !device && dtype == DTYPE_F64 && has_force(seed))
        holds = slope_agrees(
            &pool, &dataset, seed,
            (Compute){.backend = tuned_backend(dtype, 0), .dtype = dtype, .threads = 1});
    pool_clear(&pool);
    pool_clear(&dataset.pool);
    return holds;
}

static void test_seeds(DType dtype, uint64_t from, uint64_t programs, const Compute *device,
                       int one_in) {
    for (uint64_t first = from; first < from + programs; first += 25) {
        bool holds = true;
        int count = 0;
        for (uint64_t seed = first; seed < first + 25; seed++) {
            if (!is_in_sample((int64_t)seed, one_in)) continue;
            holds &= program_holds(seed, dtype, device);
            count++;
        }
        check(holds, "%d random programs in %s from seed %llu", count, DTYPE_OPTIONS[dtype],
              (unsigned long long)first);
    }
}

static void test_programs(DType dtype, uint64_t programs, bool on_device) {
    Compute opened = on_device ? open_test_device(dtype) : (Compute){0};
    const Compute *device = on_device ? &opened : NULL;
    int one_in = on_device ? 10 : 4;
    test_seeds(dtype, 0, programs, device, one_in);
    test_seeds(dtype, FORMULA_SEEDS, programs / 3, device, one_in);
    for (uint64_t seed = 0; seed < (device || dtype != DTYPE_F32 ? 1 : LARGE_PROGRAMS); seed++) {
        if (!is_in_sample((int64_t)seed + dtype + 1, one_in)) continue;
        check(program_holds(LARGE_SEEDS + FORMULA_SEEDS + seed, dtype, device),
              "large formulas %d in %s", (int)seed, DTYPE_OPTIONS[dtype]);
        check(program_holds(LARGE_SEEDS + seed, dtype, device), "large program %d in %s%s",
              (int)seed, DTYPE_OPTIONS[dtype], device ? "" : ", on 1, 2 and 5 threads");
    }
    for (uint64_t seed = 0; seed < (device || dtype != DTYPE_F32 ? 2 : ATTENTION_PROGRAMS);
         seed++) {
        if (!is_in_sample((int64_t)seed + 2 * (int64_t)dtype, one_in)) continue;
        check(program_holds(ATTENTION_SEEDS + seed, dtype, device), "attention program %d in %s",
              (int)seed, DTYPE_OPTIONS[dtype]);
    }
    close_compute(&opened);
}

// passes_test [PROGRAMS [cuda]]
int main(int argc, char **argv) {
    uint64_t programs = argc > 1 ? strtoull(argv[1], NULL, 10) : PROGRAMS;
    for (DType dtype = 0; dtype < DTYPE_I32; dtype++)
        test_programs(dtype, dtype == DTYPE_F32 ? programs : programs / 3, argc > 2);
    return finish_tests();
}
