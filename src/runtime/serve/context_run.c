// One run of a context: the caller's arrays go in, a stage runs, and its results come out.
#include "runtime/data/arrays.h"
#include "runtime/exec/offload.h"
#include "runtime/exec/transfer.h"
#include "runtime/serve/context.h"

enum { FEATURES, EDGE_FEATURES, OUTPUT_WEIGHTS };
enum { OUTPUT, FEATURE_GRADIENT, EDGE_FEATURE_GRADIENT, RESULTS };

// Its output weights and results are checked. One that is not in use has no width.
typedef struct Run {
    Context *context;
    Instance *instance;
    StageId stage;
    const gnn_context_arrays *arrays;
    gnn_matrix output_weights;
    gnn_buffer results[RESULTS];
    bool uses_stream;
} Run;

// ---- Checks ----

static gnn_status check_place(Run *run, const char *name, bool on_device, gnn_real_type type,
                              int64_t column_stride) {
    if (!on_device) return GNN_OK;
    if (!run->uses_stream) TRY(follow_stream(run->context, name));
    run->uses_stream = true;
    if (type == run->context->model->info.type && column_stride == 1) return GNN_OK;
    return FAIL(run->instance->pool.error, GNN_ERROR_USAGE,
                "%s: an array on the device needs the model's type, and no column stride", name);
}

static gnn_status check_input(Run *run, int which, const gnn_matrix *given, int64_t rows,
                              int64_t width, gnn_matrix *matrix) {
    static const char *const names[] = {"the features", "the edge features", "the output weights"};
    *matrix = (gnn_matrix){0};
    if (!width) return GNN_OK;
    gnn_matrix empty = {.width = width};
    if (!rows && (!given || !given->width)) given = &empty;
    TRY(check_matrix(given, names[which], rows, width, matrix, run->instance->pool.error));
    return check_place(run, names[which], matrix->on_device, matrix->type, matrix->column_stride);
}

// Of one node type, or of one edge set. It is called again when they are sent.
static gnn_status check_features(Run *run, int which, int32_t group, gnn_matrix *matrix) {
    const Model *model = run->context->model;
    const Dataset *graph = &run->context->graph;
    bool of_nodes = which == FEATURES;
    const gnn_matrix *given = of_nodes ? run->arrays->features : run->arrays->edge_features;
    const char *name = of_nodes ? graph->types[group].name : graph->edge_sets[group].name;
    gnn_status status =
        check_input(run, which, given ? given + group : NULL,
                    of_nodes ? graph->types[group].count : graph->edge_sets[group].count,
                    of_nodes ? model->types[group].features : model->edge_features[group], matrix);
    if (status && name) name_subject(run->instance->pool.error, name);
    return status;
}

static gnn_status check_result(Run *run, int which, gnn_buffer *given, int64_t rows,
                               int64_t width) {
    static const char *const names[] = {"the output", "the features' gradient",
                                        "the edge features' gradient"};
    gnn_buffer *buffer = &run->results[which];
    gnn_error *error = run->instance->pool.error;
    if (!given) return GNN_OK;
    if (which != OUTPUT && !(run->context->model->gradients & which)) {
        return FAIL(error, GNN_ERROR_USAGE, "%s needs a model that was loaded with %s in gradients",
                    names[which],
                    which == FEATURE_GRADIENT ? "GNN_OF_FEATURES" : "GNN_OF_EDGE_FEATURES");
    }
    if (which != OUTPUT) run->stage = STAGE_GRADIENTS;
    TRY(check_buffer(given, names[which], rows, width, buffer, error));
    return check_place(run, names[which], buffer->on_device, buffer->type, 1);
}

static gnn_status check_arrays(Run *run, const gnn_context_arrays *arrays) {
    _Static_assert((int)FEATURE_GRADIENT == GNN_OF_FEATURES &&
                       (int)EDGE_FEATURE_GRADIENT == GNN_OF_EDGE_FEATURES,
                   "a gradient's number is its bit");
    const gnn_model_info *info = &run->context->model->info;
    const Dataset *graph = &run->context->graph;
    int64_t nodes = graph->nodes, edges = csr_entries(&graph->edges);
    int64_t rows = info->output_rows == GNN_PER_NODE   ? graph->types[info->output_type].count
                   : info->output_rows == GNN_PER_EDGE ? edges
                   : info->output_rows == GNN_PER_PAIR ? run->context->pairs.count
                                                       : graph->members.rows;
    // All of them, so that each is told its shape.
    gnn_status statuses[] = {
        check_result(run, OUTPUT, arrays->output, rows, info->output_width),
        check_result(run, FEATURE_GRADIENT, arrays->feature_gradient, nodes, info->features),
        check_result(run, EDGE_FEATURE_GRADIENT, arrays->edge_feature_gradient, edges,
                     info->edge_features)};
    if (statuses[0] || statuses[1] || statuses[2]) return run->instance->pool.error->status;
    gnn_matrix checked;
    for (int32_t t = 0; t < graph->type_count; t++) TRY(check_features(run, FEATURES, t, &checked));
    for (int32_t s = 0; s < graph->set_count; s++)
        TRY(check_features(run, EDGE_FEATURES, s, &checked));
    if (run->stage != STAGE_GRADIENTS || !arrays->output_weights) return GNN_OK;
    return check_input(run, OUTPUT_WEIGHTS, arrays->output_weights, rows, info->output_width,
                       &run->output_weights);
}

// ---- In ----

static UserRows rows_of_matrix(const gnn_matrix *m) {
    return (UserRows){{(void *)m->data, dtype_for(m->type)},
                      m->rows,
                      m->row_stride,
                      m->column_stride,
                      m->on_device};
}

static gnn_status send(const Run *run, Value input, const gnn_matrix *from) {
    return send_rows(run->instance, run->stage, input, rows_of_matrix(from), BY_ID);
}

gnn_status send_own_features(Context *context, StageId stage, int32_t node_type, UserRows rows) {
    const TypeInput *input = &context->model->types[node_type];
    void **copy = &context->features[node_type];
    DType dtype = dtype_for(context->model->info.type);
    if (!*copy)
        TRY_POOL(*copy,
                 pool_array(&context->graph.pool, rows.rows * input->features, dtype_bytes(dtype)));
    Operand x = {*copy,           dtype,           rows.rows,
                 input->features, input->features, .local = NOT_LOCAL,
                 .is_lent = true};
    TRY(send_stored_rows(&context->instance, x, rows));
    bind_features(&context->instance, stage, input->value, x);
    return GNN_OK;
}

// The CPU reads them in place, where they have the model's type and no column stride.
static gnn_status send_features(Run *run, int32_t node_type) {
    Context *context = run->context;
    gnn_real_type type = context->model->info.type;
    gnn_matrix given;
    TRY(check_features(run, FEATURES, node_type, &given));
    if (!given.width) return GNN_OK;
    if (run->instance->offload || given.type != type || given.column_stride != 1)
        return send_own_features(context, run->stage, node_type, rows_of_matrix(&given));
    Operand x = {(void *)given.data,   dtype_for(type),           given.rows,
                 (int32_t)given.width, (int32_t)given.row_stride, .local = NOT_LOCAL,
                 .is_lent = true};
    bind_features(run->instance, run->stage, context->model->types[node_type].value, x);
    return GNN_OK;
}

// Each view of the edges, such as the one with self-loops, has rows of its own.
static gnn_status send_edge_features(Run *run) {
    const Plan *plan = plan_of(run->instance);
    const Dataset *graph = &run->context->graph;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!(plan->facts[v].stages >> run->stage & 1) || !is_input(node, INPUT_EDGE_FEATURES))
            continue;
        gnn_matrix given;
        int32_t set = (int32_t)(edge_set_of(graph, node->link.matrix.relation) - graph->edge_sets);
        TRY(check_features(run, EDGE_FEATURES, set, &given));
        TRY(send(run, v, &given));
    }
    return GNN_OK;
}

static gnn_status send_output_weights(const Run *run) {
    Value value = run->context->model->output_weights;
    if (run->output_weights.width) return send(run, value, &run->output_weights);
    Operand ones;
    TRY(bind_operand(run->instance, run->stage, value, &ones));
    for (int64_t i = 0; i < ones.rows * ones.stride; i++) set_number(numbers_of(&ones, 0), i, 1);
    return run->instance->offload ? offload_refresh(run->instance, ones.data) : GNN_OK;
}

// ---- Out ----

static gnn_status receive_results(const Run *run) {
    for (int which = 0, output = 0; which < RESULTS; which++) {
        if (which != OUTPUT && !(run->context->model->gradients & which)) continue;
        const gnn_buffer *to = &run->results[which];
        UserRows rows = {
            {to->data, dtype_for(to->type)}, to->rows, to->row_stride, 1, to->on_device};
        if (to->width) TRY(fetch_rows(run->instance, run->stage, output, rows, BY_ID));
        output++;
    }
    return GNN_OK;
}

static gnn_status check_and_run(Run *run) {
    const Context *context = run->context;
    TRY(check_arrays(run, run->arrays));
    for (int32_t t = 0; t < context->graph.type_count; t++) TRY(send_features(run, t));
    if (context->model->has_edge_rows) TRY(send_edge_features(run));
    if (run->stage == STAGE_GRADIENTS) TRY(send_output_weights(run));
    TRY(instance_run(run->instance, run->stage));
    return receive_results(run);
}

gnn_status context_run(Context *context, const gnn_context_arrays *arrays) {
    Instance *instance = &context->instance;
    if (!context->has_graph) {
        return FAIL(instance->pool.error, GNN_ERROR_USAGE,
                    "the context has no graph: gnn_context_set_graph has not been called, or has "
                    "failed");
    }
    Run run = {context, instance, .stage = STAGE_EVALUATE, .arrays = arrays};
    gnn_status status = check_and_run(&run);
    if (!run.uses_stream) return status;
    // Also after a failure, since work that reads the caller's arrays may be under way.
    Accelerator on = instance->compute.accelerator;
    gnn_status led = on.module->lead(on.device, context->stream);
    return led ? led : status;
}
