// The public functions on contexts.
#include "api/models.h"
#include "runtime/serve/context.h"

struct gnn_context {
    Account account;
    gnn_model *model;
    atomic_bool is_in_use;
    gnn_error error;
    Context context;
};

static gnn_status open_context(Call *call, gnn_model *model, const gnn_context_options *given,
                               gnn_context **opened) {
    gnn_context_options options = GNN_CONTEXT_OPTIONS_INIT;
    if (opened) *opened = NULL;
    TRY(require(call, model && opened,
                "gnn_context_open needs a model and a place for the context"));
    TRY(read_options(call, &options, given, "context options"));
    TRY(hold_model(call, model));
    size_t limit = options.memory_limit ? options.memory_limit : model->memory_limit;
    gnn_context *context =
        account_open(model->account.allocator, limit, sizeof *context, &call->error);
    if (!context) {
        gnn_model_close(model);
        return GNN_ERROR_MEMORY;
    }
    context->model = model;
    Pool pool = new_pool(&context->account.allocator, &context->error);
    gnn_status status = context_init(&context->context, model->model, &options, &pool);
    if (status) {
        call->error = context->error;
        gnn_context_close(context);
    } else {
        *opened = context;
    }
    return status;
}

gnn_status gnn_context_open(gnn_model *model, const gnn_context_options *options,
                            gnn_context **context, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, open_context(&call, model, options, context), error);
}

void gnn_context_close(gnn_context *context) {
    if (!context) return;
    gnn_model *model = context->model;
    context_free(&context->context);
    account_close(&context->account);
    gnn_model_close(model);
}

static gnn_status enter(Call *call, gnn_context *context) {
    TRY(require(call, context, "the context is NULL"));
    TRY(require(call, !atomic_exchange_explicit(&context->is_in_use, true, memory_order_acquire),
                "the context is in use by another call; each thread needs its own"));
    context->error.status = GNN_OK;
    return GNN_OK;
}

static gnn_status leave(Call *call, gnn_context *context, gnn_status status) {
    if (status && !call->error.status) call->error = context->error;
    atomic_store_explicit(&context->is_in_use, false, memory_order_release);
    return status;
}

static gnn_status refuse_force_field(Call *call, const Context *context) {
    return require(call, context->model->info.radius == 0,
                   "a force field makes its own graph: call gnn_context_forces");
}

static gnn_status set_graph(Call *call, Context *context, const gnn_graph *given) {
    gnn_graph graph = GNN_GRAPH_INIT;
    context->has_graph = false;
    TRY(refuse_force_field(call, context));
    TRY(require(call, given, "gnn_context_set_graph needs a graph"));
    TRY(read_options(call, &graph, given, "graph"));
    return context_set_graph(context, &graph);
}

gnn_status gnn_context_set_graph(gnn_context *context, const gnn_graph *graph, gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status = enter(&call, context);
    if (!status) status = leave(&call, context, set_graph(&call, &context->context, graph));
    return finish(&call, status, error);
}

static gnn_status run(Call *call, gnn_context *context, const gnn_context_arrays *given) {
    gnn_context_arrays arrays = GNN_CONTEXT_ARRAYS_INIT;
    TRY(read_options(call, &arrays, given, "arrays"));
    TRY(require(call, arrays.output || arrays.feature_gradient || arrays.edge_feature_gradient,
                "a run needs a buffer for its output or for a gradient"));
    TRY(enter(call, context));
    gnn_status status = refuse_force_field(call, &context->context);
    return leave(call, context, status ? status : context_run(&context->context, &arrays));
}

gnn_status gnn_context_run_with(gnn_context *context, const gnn_context_arrays *arrays,
                                gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, run(&call, context, arrays), error);
}

gnn_status gnn_context_run(gnn_context *context, const gnn_matrix *features, gnn_buffer *output,
                           gnn_error *error) {
    gnn_context_arrays arrays = {sizeof arrays, features, .output = output};
    return gnn_context_run_with(context, &arrays, error);
}

static gnn_status compute_forces(Call *call, gnn_context *context, const gnn_atoms *given,
                                 gnn_forces *result) {
    gnn_atoms atoms = GNN_ATOMS_INIT;
    TRY(require(call, given && result && result->size >= sizeof *result,
                "gnn_context_forces needs atoms, and a result that starts as GNN_FORCES_INIT"));
    TRY(read_options(call, &atoms, given, "atoms"));
    TRY(enter(call, context));
    return leave(call, context, context_forces(&context->context, &atoms, result));
}

gnn_status gnn_context_forces(gnn_context *context, const gnn_atoms *atoms, gnn_forces *result,
                              gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, compute_forces(&call, context, atoms, result), error);
}
