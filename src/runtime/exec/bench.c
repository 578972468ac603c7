// Times single sparse kernels, planned and run just as a model's are.
#include "runtime/exec/bench.h"

#include <stdlib.h>

#include "kernels/clock.h"
#include "runtime/base/random.h"

// A device's runs are queued back to back, so that the time is not that of waiting for one.
enum { TIMED_RUNS = 7, QUEUED_ON_DEVICE = 10, HEADS = 8 };

typedef struct Timing {
    double plan_ms, run_ms;
} Timing;

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

typedef struct Trial {
    Executable executable;
    Instance instance;
} Trial;

static Value trace_kernel(Program *program, Op op, bool weighted) {
    LinkRef edges = link_between((MatrixRef){.kind = MATRIX_EDGES}, SIDE_ROWS, SIDE_COLUMNS);
    LinkRef stored = link_between((MatrixRef){.kind = MATRIX_STORED}, SIDE_ROWS, SIDE_COLUMNS);
    // The features stand for a layer's input, which is already in the planned order.
    Type x_type = row_type(all_rows(ROWS_NODES), program->dataset->types[0].features.width);
    Type weight_type = row_type(rows_of_side(edges, SIDE_ENTRIES), 1);
    Value x = ir_input(program, INPUT_FEATURES, stored, x_type);
    Value weights = weighted ? ir_input(program, INPUT_EDGE_WEIGHTS, edges, weight_type) : NO_VALUE;
    Value output = op == OP_DOT ? ir_dot(program, edges, x, x, 1)
                                : ir_aggregate(program, op, edges, x, weights);
    if (op == OP_SOFTMAX) {
        Value scores =
            ir_input(program, INPUT_EDGE_FEATURES, edges, with_width(weight_type, HEADS));
        output = ir_softmax(program, relink(edges, SIDE_ROWS, SIDE_ENTRIES), scores, NO_VALUE);
    }
    return output;
}

static gnn_status time_kernel(Trial *trial, const Dataset *dataset, InstanceOptions options,
                              Parameters *none, Op op, bool weighted, Timing *timing) {
    double start = clock_seconds(), seconds[TIMED_RUNS];
    Instance *instance = &trial->instance;
    TRY(executable_init(&trial->executable, dataset, &none->pool));
    Value output = trace_kernel(&trial->executable.program, op, weighted);
    PlanRequest request = {.outputs[STAGE_EVALUATE] = {&output, 1},
                           .fixed_data = true,
                           .evaluates_often = true,
                           .skipped = 1U << PASS_HOIST};
    TRY(executable_compile(&trial->executable, request, &options.compute, NULL));
    TRY(instance_init(instance, &trial->executable, none, dataset, options, &none->pool));
    TRY(instance_select(instance, (Selection){0}));
    TRY(instance_prepare(instance, STAGE_EVALUATE));
    TRY(instance_wait(instance));
    timing->plan_ms = 1e3 * (clock_seconds() - start);
    int queued = instance->offload ? QUEUED_ON_DEVICE : 1;
    for (int i = -1; i < TIMED_RUNS; i++) { // the first only warms up
        start = clock_seconds();
        for (int k = 0; k < queued; k++) TRY(instance_run(instance, STAGE_EVALUATE));
        TRY(instance_wait(instance));
        if (i >= 0) seconds[i] = (clock_seconds() - start) / queued;
    }
    qsort(seconds, TIMED_RUNS, sizeof *seconds, ascending);
    timing->run_ms = 1e3 * seconds[TIMED_RUNS / 2];
    return GNN_OK;
}

static void end_trial(Trial *trial) {
    instance_free(&trial->instance);
    executable_free(&trial->executable);
}

// The first kernel's instance lives on, so that the others can take its order of the nodes.
static gnn_status time_kernels(Trial *first, const Dataset *dataset, Compute compute,
                               Parameters *none, gnn_bench_result *result) {
    static const Op ops[] = {OP_AGGREGATE_SUM, OP_AGGREGATE_MAX, OP_DOT, OP_SOFTMAX};
    Timing sum, others[COUNT(ops)];
    InstanceOptions options = {compute, .order = NULL};
    TRY(parameters_allocate(none, compute.accelerator));
    TRY(time_kernel(first, dataset, options, none, OP_AGGREGATE_SUM, false, &sum));
    options.order = &first->instance.batch.order;
    for (size_t i = 0; i < COUNT(ops); i++) {
        Trial trial = {0};
        gnn_status status = time_kernel(&trial, dataset, options, none, ops[i], i == 0, &others[i]);
        end_trial(&trial);
        TRY(status);
    }
    *result =
        (gnn_bench_result){sizeof *result,   sum.plan_ms,      sum.run_ms,      others[0].run_ms,
                           others[1].run_ms, others[2].run_ms, others[3].run_ms};
    return GNN_OK;
}

static gnn_status random_array(Pool *pool, const char *purpose, int64_t count, Numbers *array) {
    Random random = random_stream(0, purpose, 0);
    TRY_POOL(array->data, pool_array(pool, count, dtype_bytes(array->dtype)));
    for (int64_t i = 0; i < count; i++) set_number(*array, i, random_uniform(&random));
    return GNN_OK;
}

// A typed graph is timed as one of a single type.
gnn_status bench_kernels(const Dataset *graph, int32_t width, Compute compute, Pool *scratch,
                         gnn_bench_result *result) {
    Numbers reals = {NULL, compute.backend->real};
    NodeType nodes = {.count = graph->nodes,
                      .features = {.width = width,
                                   .stride = compute.backend->row_stride(width),
                                   .values = reals}};
    EdgeSet edges = {.count = csr_entries(&graph->edges), .attr = reals, .attr_width = HEADS};
    Dataset dataset = {.name = graph->name,
                       .nodes = nodes.count,
                       .type_count = 1,
                       .types = &nodes,
                       .set_count = 1,
                       .edge_sets = &edges,
                       .edges = graph->edges,
                       .edge_weight = reals,
                       .members = graph->members};
    TRY(random_array(scratch, "features", (int64_t)nodes.count * nodes.features.stride,
                     &nodes.features.values));
    TRY(random_array(scratch, "weights", edges.count, &dataset.edge_weight));
    TRY(random_array(scratch, "scores", (int64_t)edges.count * HEADS, &edges.attr));
    Trial first = {0};
    Parameters none = {pool_like(scratch), .dtype = reals.dtype};
    gnn_status status = time_kernels(&first, &dataset, compute, &none, result);
    end_trial(&first);
    parameters_free(&none);
    return status;
}
