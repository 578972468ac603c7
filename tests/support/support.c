#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int tests, failures;
static gnn_error error;

bool check(bool passed, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s %d - ", passed ? "ok" : "not ok", ++tests);
    vprintf(format, arguments);
    putchar('\n');
    fflush(stdout);
    va_end(arguments);
    failures += !passed;
    return passed;
}

void skip(const char *name, const char *reason) {
    check(true, "%s # SKIP %s", name, reason);
}

int finish_tests(void) {
    printf("1..%d\n", tests);
    return failures != 0;
}

Pool test_pool(void) {
    return new_pool(&system_allocator, &error);
}

void must(gnn_status status) {
    if (!status) return;
    printf("Bail out! %s\n", error.message);
    exit(1);
}

void *must_have(void *memory) {
    if (!memory) abort();
    return memory;
}

extern const struct CpuTier cpu_tier_wide, cpu_tier_wide_pairs, cpu_tier_narrow_f64;

const Backend *tuned_backend(DType dtype, int rank) {
#ifdef WITHOUT_PORTABLE_TIERS
    return cpu_backend(dtype, rank);
#else
    const struct CpuTier *portable[] = {&cpu_tier_wide, &cpu_tier_wide_pairs};
    int count = dtype == DTYPE_BF16 ? 2 : 1;
    if (dtype == DTYPE_F64) portable[0] = &cpu_tier_narrow_f64;
    return rank < count ? (const Backend *)portable[rank] : cpu_backend(dtype, rank - count);
#endif
}

const char *const DTYPE_OPTIONS[] = {"f32", "f64", "bf16"};

Compute open_test_device(DType dtype) {
    Compute compute;
    must(open_compute(
        &(gnn_compute_options){.threads = 2, .device = "cuda", .dtype = DTYPE_OPTIONS[dtype]}, NULL,
        &compute, &error));
    printf("# on %s\n", compute.accelerator.module->name(compute.accelerator.device));
    return compute;
}

int random_below(Random *random, int bound) {
    return (int)(random_uniform(random) * bound);
}

float random_between(Random *random, float low, float high) {
    return low + (high - low) * (float)random_uniform(random);
}

static void add_edges(Dataset *dataset, DatasetShape shape, Random *random) {
    Pool *pool = &dataset->pool;
    int32_t graphs = shape.graphs ? shape.graphs : 1;
    int32_t count = (int32_t)(shape.edges_per_node * shape.nodes);
    int32_t *senders = must_have(pool_array(pool, count, 4));
    int32_t *receivers = must_have(pool_array(pool, count, 4));
    int32_t *graph_of = must_have(pool_array(pool, shape.nodes, 4));
    float *weights = must_have(pool_array(pool, count, 4));
    // The graphs are interleaved, and the last few nodes of each have no edges.
    int32_t size = shape.nodes / graphs - 1;
    for (int32_t node = 0; node < shape.nodes; node++) graph_of[node] = node % graphs;
    for (int32_t e = 0; e < count; e++) {
        int32_t graph = random_below(random, graphs);
        senders[e] = graph + graphs * random_below(random, size);
        receivers[e] = e % 9 == 0 ? graph : graph + graphs * random_below(random, size);
        if (e % 31 == 0) receivers[e] = senders[e];
        weights[e] = random_between(random, 0.3F, 2);
    }
    EdgeList list = {.count = count,
                     .senders = senders,
                     .receivers = receivers,
                     .weights.data = shape.weighted ? weights : NULL};
    must(dataset_add_nodes(dataset, NULL, shape.nodes));
    must(dataset_set_edges(dataset, &list, 1));
    int32_t *types = must_have(pool_array(pool, count, 4));
    for (int32_t e = 0; e < count; e++) types[e] = e % 7 % EDGE_TYPES == 1 ? 0 : e % 7 % EDGE_TYPES;
    must(dataset_set_edge_types(dataset, types));
    must(dataset_set_graphs(dataset, shape.graphs ? graph_of : NULL));
}

void random_dataset(Dataset *dataset, DatasetShape shape, Random *random) {
    *dataset = (Dataset){.pool = test_pool(), .name = "random"};
    add_edges(dataset, shape, random);
    int64_t cells = (int64_t)shape.nodes * shape.features;
    float *x = must_have(pool_array(&dataset->pool, cells, sizeof *x));
    for (int64_t i = 0; i < cells; i++) {
        x[i] = shape.sparse && random_below(random, 8) ? 0 : random_between(random, -1, 1);
    }
    must(dataset_set_dense_features(dataset, 0, x, shape.features));

    int32_t rows = shape.per_graph ? shape.graphs : shape.nodes, width = shape.classes ? 1 : 2;
    double *y = must_have(pool_array(&dataset->pool, (int64_t)rows * width, sizeof *y));
    int32_t *mask = must_have(pool_array(&dataset->pool, rows, sizeof *mask));
    for (int32_t i = 0; i < rows * width; i++) {
        y[i] = shape.classes ? random_below(random, shape.classes) : random_normal(random);
    }
    for (int32_t i = 0; i < rows; i++)
        mask[i] = i < 2 || random_uniform(random) < shape.train_share;
    must(dataset_set_targets(dataset, shape.per_graph ? OF_GRAPHS : 0, y, width, shape.classes));
    uint8_t *roles;
    must(dataset_split(dataset, "0", &roles));
    for (int32_t i = 0; i < dataset->examples; i++) roles[i] = mask[i] ? ROLE_TRAIN : 0;
}

Value add_weight(Trainer *trainer, int32_t height, int32_t width, double bound) {
    Phrase name = phrase("w%d", trainer->parameters->count);
    Parameter weight = {.rank = 2,
                        .shape = {height, width},
                        .init = INIT_UNIFORM,
                        .scale = bound,
                        .name = name.text};
    must(parameters_add(trainer->parameters, weight));
    return ir_parameter(&trainer->executable.program, trainer->parameters->count - 1, SLOT_VALUE,
                        matrix_type(height, width), true);
}
