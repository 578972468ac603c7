// A context's life, and its graph.
#include "runtime/exec/context.h"

#include "runtime/exec/offload.h"
#include "runtime/graph/arrays.h"

gnn_status context_init(Context *context, const Model *model, const gnn_context_options *options,
                        const Pool *like) {
    *context = (Context){.model = model, .stream = options->stream};
    region_init(&context->region, like);
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return FAIL(like->error, GNN_ERROR_USAGE, "threads must be from 1 to %d", MAX_THREADS);
    Compute compute = model->session->compute;
    compute.threads = options->threads ? options->threads : 1;
    Accelerator *on = &compute.accelerator;
    if (on->module) TRY(on->module->open(&on->device, like->error));
    TRY(session_copy(&context->session, model->session, &context->graph, compute, like));
    if (on->module)
        context->session.offload->filling = new_pool(&context->region.allocator, like->error);
    return GNN_OK;
}

static void drop_graph(Context *context) {
    Session *session = &context->session;
    if (session->offload) offload_forget_batch(session->offload);
    session->batch = (Batch){0};
    region_rewind(&context->region);
    context->has_graph = false;
    context->features = NULL;
}

void context_free(Context *context) {
    drop_graph(context);
    session_free(&context->session);
    close_compute(&context->session.compute);
    region_clear(&context->region);
}

gnn_status follow_stream(Context *context, const char *name) {
    Accelerator on = context->session.compute.accelerator;
    if (on.device) return on.module->follow(on.device, context->stream);
    return FAIL(context->session.pool.error, GNN_ERROR_USAGE,
                "%s: on_device is set, but the model was loaded for the CPU", name);
}

// ---- A graph that is on the device ----

static gnn_status fetch(Context *context, const void **array, int64_t count, int64_t stride,
                        size_t element_bytes) {
    if (!*array) return GNN_OK;
    Accelerator on = context->session.compute.accelerator;
    int64_t span = count ? (count - 1) * (stride ? stride : 1) + 1 : 0;
    const void *from = *array;
    void *copy;
    TRY_POOL(copy, pool_array(&context->graph.pool, span, element_bytes));
    *array = copy;
    return on.module->download(on.device, copy, from, (size_t)span * element_bytes);
}

static gnn_status fetch_ids(Context *context, gnn_graph *graph) {
    size_t bytes = (size_t)graph->id_bits / 8;
    TRY(follow_stream(context, "the graph"));
    TRY(fetch(context, &graph->senders, graph->edges, graph->id_stride, bytes));
    TRY(fetch(context, &graph->receivers, graph->edges, graph->id_stride, bytes));
    TRY(fetch(context, &graph->pair_senders, graph->pairs, graph->id_stride, bytes));
    TRY(fetch(context, &graph->pair_receivers, graph->pairs, graph->id_stride, bytes));
    TRY(fetch(context, &graph->starts, graph->nodes + 1, 1, bytes));
    TRY(fetch(context, &graph->batch, graph->nodes, 1, bytes));
    return fetch(context, &graph->edge_types, graph->edges, 1, bytes);
}

static gnn_status fetch_weights(Context *context, gnn_graph *graph, gnn_matrix *weights) {
    const char *name = "the edge weights";
    TRY(check_matrix(graph->edge_weights, name, graph->edges, 1, weights,
                     context->graph.pool.error));
    TRY(follow_stream(context, name));
    graph->edge_weights = weights;
    weights->on_device = false;
    return fetch(context, &weights->data, graph->edges, weights->row_stride,
                 dtype_bytes(dtype_for(weights->type)));
}

// ---- Any graph ----

static gnn_status fit_to_model(const Model *model, gnn_graph *graph, gnn_error *error) {
    if (model->nodes && graph->nodes != model->nodes) {
        return FAIL(error, GNN_ERROR_USAGE,
                    "the graph has %lld nodes, and the model, which reads g.nodes, is for %lld",
                    (long long)graph->nodes, (long long)model->nodes);
    }
    if (model->reads_weighted && graph->edges && model->is_weighted == !graph->edge_weights) {
        return FAIL(
            error, GNN_ERROR_USAGE,
            "the graph has %s edge weights, but the script reads g.weighted, and was loaded "
            "with `weighted` at %d",
            graph->edge_weights ? "its" : "no", model->is_weighted);
    }
    if (!model->relations) graph->edge_types = NULL;
    if (!model->relations || graph->edge_types || !graph->edges) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE, "the model has %lld relations, so it needs edge_types",
                (long long)model->relations);
}

// Their numbers come with each run. A device copies whole arrays of ours, so it needs one now.
static gnn_status declare_inputs(Context *context) {
    const gnn_model_info *info = &context->model->info;
    Dataset *data = &context->graph;
    data->edge_sets[0].attr_width = (int32_t)info->edge_features;
    if (!info->features) return GNN_OK;
    if (context->session.offload) {
        TRY_POOL(context->features,
                 pool_zeros(&data->pool, data->nodes * info->features, dtype_bytes(data->dtype)));
    }
    int32_t width = (int32_t)info->features;
    data->types[0].features = (Features){width, width, .values = {context->features, data->dtype}};
    return GNN_OK;
}

static gnn_status prepare_graph(Context *context, gnn_graph graph) {
    const Model *model = context->model;
    Session *session = &context->session;
    Dataset *data = &context->graph;
    gnn_matrix weights;
    *data = (Dataset){.pool = new_pool(&context->region.allocator, session->pool.error),
                      .name = "the graph",
                      .dtype = session->parameters.dtype,
                      .notes.pool = &data->pool,
                      .keeps_features_dense = true,
                      .relations = (int32_t)model->relations};
    TRY(check_graph(&graph, data->pool.error));
    TRY(fit_to_model(model, &graph, data->pool.error));
    if (graph.on_device) TRY(fetch_ids(context, &graph));
    if (graph.edge_weights && graph.edge_weights->on_device)
        TRY(fetch_weights(context, &graph, &weights));
    TRY(dataset_take_graph(data, &graph));
    TRY(dataset_change(data, model->changes));
    TRY(declare_inputs(context));
    TRY(batch_init(&session->batch, data, data->dtype, &data->pool));
    bool has_pairs = model->info.output_rows == GNN_PER_PAIR;
    if (has_pairs) TRY(take_pairs(&data->pool, &graph, &context->pairs));
    TRY(session_select(session, (Selection){.pairs = has_pairs ? &context->pairs : NULL}));
    TRY(session_prepare(session, STAGE_EVALUATE));
    return model->gradients ? session_prepare(session, STAGE_TRAIN) : GNN_OK;
}

gnn_status context_set_graph(Context *context, const gnn_graph *graph) {
    drop_graph(context);
    gnn_status status = prepare_graph(context, *graph);
    context->has_graph = !status;
    if (status != GNN_ERROR_MEMORY) return status;
    // Room that was made for this graph must not stand in the way of a smaller one.
    drop_graph(context);
    region_clear(&context->region);
    session_shrink(&context->session);
    return status;
}
