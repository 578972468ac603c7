// A context's life, and its graph.
#include "runtime/serve/context.h"

#include "runtime/columns/conform.h"
#include "runtime/data/arrays.h"
#include "runtime/exec/offload.h"

gnn_status context_init(Context *context, const Model *model, const gnn_context_options *options,
                        const Pool *like) {
    *context = (Context){.model = model, .stream = options->stream};
    region_init(&context->region, like);
    region_init(&context->skin_list.region, like);
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return FAIL(like->error, GNN_ERROR_USAGE, "threads must be from 1 to %d", MAX_THREADS);
    Compute compute = model->compute;
    compute.threads = options->threads ? options->threads : 1;
    Accelerator *on = &compute.accelerator;
    if (on->module) TRY(on->module->open(on->card, &on->device, like->error));
    TRY(instance_init(&context->instance, model->executable, model->parameters, &context->graph,
                      (InstanceOptions){compute, .serves = true}, like));
    if (on->module)
        context->instance.offload->filling = new_pool(&context->region.allocator, like->error);
    return GNN_OK;
}

static void drop_graph(Context *context) {
    Instance *instance = &context->instance;
    if (instance->offload) offload_forget_batch(instance->offload);
    instance->batch = (Batch){0};
    region_rewind(&context->region);
    context->has_graph = false;
    context->features = NULL;
}

void context_free(Context *context) {
    drop_graph(context);
    instance_free(&context->instance);
    close_compute(&context->instance.compute);
    region_clear(&context->skin_list.region);
    region_clear(&context->region);
}

gnn_status follow_stream(Context *context, const char *name) {
    Accelerator on = context->instance.compute.accelerator;
    if (on.device) return on.module->follow(on.device, context->stream);
    return FAIL(context->instance.pool.error, GNN_ERROR_USAGE,
                "%s: on_device is set, but the model was loaded for the CPU", name);
}

// ---- A graph that is on the device ----

static gnn_status fetch(Context *context, const void **array, int64_t count, int64_t stride,
                        size_t element_bytes) {
    if (!*array) return GNN_OK;
    Accelerator on = context->instance.compute.accelerator;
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
    TRY(fetch(context, &graph->pair_types, graph->pairs, 1, bytes));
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

static gnn_status fetch_graph(Context *context, gnn_graph *graph) {
    gnn_matrix *weights;
    if (graph->on_device) TRY(fetch_ids(context, graph));
    if (!graph->edge_weights || !graph->edge_weights->on_device) return GNN_OK;
    TRY_ARRAY(&context->graph.pool, weights, 1);
    return fetch_weights(context, graph, weights);
}

static gnn_status fetch_relations(Context *context, gnn_graph *graph, int32_t count) {
    gnn_edge_list *lists;
    TRY_ARRAY(&context->graph.pool, lists, count);
    for (int32_t r = 0; r < count; r++) {
        gnn_graph own = relation_as_graph(graph, r);
        own.on_device = graph->on_device;
        TRY(check_graph(&own, context->graph.pool.error));
        TRY(fetch_graph(context, &own));
        lists[r] = (gnn_edge_list){own.edges, own.senders, own.receivers, own.edge_weights};
    }
    graph->edges_by_relation = lists;
    return GNN_OK;
}

// ---- Any graph ----

static gnn_status check_nodes(const Model *model, const Dataset *data) {
    for (int32_t t = 0; t < data->type_count; t++) {
        const NodeType *type = &data->types[t];
        if (!model->types[t].nodes || type->count == model->types[t].nodes) continue;
        return FAIL(data->pool.error, GNN_ERROR_USAGE,
                    "the graph has %d nodes%s%s, and the model, which reads g.nodes, is for %d",
                    type->count, type->name ? " of the type " : "", type->name ? type->name : "",
                    model->types[t].nodes);
    }
    return GNN_OK;
}

static gnn_status fit_typed_graph(const Schema *schema, gnn_graph *graph, gnn_error *error) {
    if (!graph->nodes_by_type || !graph->edges_by_relation || graph->senders || graph->receivers ||
        graph->starts || graph->edge_types || graph->edge_weights) {
        return FAIL(error, GNN_ERROR_USAGE,
                    "the model has node types, so a graph needs nodes_by_type and "
                    "edges_by_relation, in place of its senders, receivers and weights");
    }
    graph->nodes = graph->edges = 0;
    for (int32_t t = 0; t < schema->type_count; t++) {
        if (graph->nodes_by_type[t] < 0 || graph->nodes_by_type[t] > MAX_NODES)
            return FAIL(error, GNN_ERROR_USAGE, "nodes_by_type[%d] must be from 0 to %d", t,
                        MAX_NODES);
        graph->nodes += graph->nodes_by_type[t];
    }
    return GNN_OK;
}

static gnn_status fit_plain_graph(const Model *model, gnn_graph *graph, gnn_error *error) {
    bool is_weighted = model->executable->program.schema->edge_sets->is_weighted;
    if (model->reads_weighted && graph->edges && is_weighted == !graph->edge_weights) {
        return FAIL(
            error, GNN_ERROR_USAGE,
            "the graph has %s edge weights, but the script reads g.weighted, and was loaded "
            "with `weighted` at %d",
            graph->edge_weights ? "its" : "no", is_weighted);
    }
    if (!model->info.relations) graph->edge_types = NULL;
    if (!model->info.relations || graph->edge_types || !graph->edges) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE, "the model has %lld relations, so it needs edge_types",
                (long long)model->info.relations);
}

static gnn_status check_weights(const Model *model, const gnn_graph *graph, gnn_error *error) {
    const Schema *known = model->known;
    for (int32_t s = 0; model->knows_its_data && known->reads_edge_weights && s < known->set_count;
         s++) {
        const char *name = known->edge_sets[s].name;
        bool lacks = name
                         ? graph->edges_by_relation[s].edges && !graph->edges_by_relation[s].weights
                         : graph->edges && !graph->edge_weights;
        if (!lacks || !known->edge_sets[s].is_weighted) continue;
        return FAIL(error, GNN_ERROR_USAGE,
                    "the model was trained with edge weights, and %s has none",
                    name ? shown_phrase(name).text : "the graph");
    }
    return GNN_OK;
}

// Their numbers come with each run. A device copies whole arrays of ours, so it needs those now.
static gnn_status declare_inputs(Context *context) {
    const Model *model = context->model;
    Dataset *data = &context->graph;
    for (int32_t s = 0; s < data->set_count; s++)
        data->edge_sets[s].attr_width = model->edge_features[s];
    TRY_ZEROS(&data->pool, context->features, data->type_count);
    for (int32_t t = 0; t < data->type_count; t++) {
        int32_t width = model->types[t].features;
        if (model->types[t].made.kind) TRY(dataset_make_features_of(data, t, model->types[t].made));
        if (!width) continue;
        if (context->instance.offload) {
            TRY_POOL(context->features[t],
                     pool_zeros(&data->pool, (int64_t)data->types[t].count * width,
                                dtype_bytes(data->dtype)));
        }
        data->types[t].features =
            (Features){width, width, .values = {context->features[t], data->dtype}};
    }
    return GNN_OK;
}

// The caller's rows are for its own edges, so a model with edge rows only checks that those are
// as the clean-ups would leave them.
static gnn_status clean_up(const Model *model, Dataset *data) {
    if (!model->clean_ups) return GNN_OK;
    if (!model->has_edge_rows) return dataset_change(data, clean_ups_of(model->clean_ups));
    Dataset tried;
    TRY(dataset_derive(data, pool_like(&data->pool), &tried));
    TRY(dataset_change(&tried, clean_ups_of(model->clean_ups)));
    if (!tried.changed_edges) return GNN_OK;
    return FAIL(data->pool.error, GNN_ERROR_DATA,
                "the model is for graphs after %s, which changes the edges of this one; since it "
                "has a row for each edge, make that change before you pass them",
                option_of(tried.changed_edges));
}

static gnn_status take_graph(Context *context, gnn_graph *graph) {
    const Model *model = context->model;
    const Schema *schema = model->executable->program.schema;
    Dataset *data = &context->graph;
    bool is_typed = has_node_types(schema);
    if (is_typed) TRY(fit_typed_graph(schema, graph, data->pool.error));
    TRY(check_graph(graph, data->pool.error));
    if (!is_typed) TRY(fit_plain_graph(model, graph, data->pool.error));
    TRY(check_weights(model, graph, data->pool.error));
    TRY(fetch_graph(context, graph));
    if (is_typed) TRY(fetch_relations(context, graph, schema->set_count));
    bool may_mirror = model->clean_ups & TIDY_MIRROR && !model->has_edge_rows;
    TRY(is_typed ? dataset_take_typed_graph(data, schema, graph, may_mirror)
                 : dataset_take_graph(data, graph));
    TRY(check_nodes(model, data));
    TRY(clean_up(model, data));
    return conform_types(data, schema);
}

static int32_t count_pair_types(const Instance *instance) {
    const Program *program = program_of(instance);
    for (const Node *node = program->nodes; node < program->nodes + program->count; node++) {
        if (node->op == OP_INPUT && node->attributes.input_kind == INPUT_PAIR_TYPES)
            return 2 * (program->schema->relations ? program->schema->relations : 1);
    }
    return 0;
}

static gnn_status prepare_graph(Context *context, gnn_graph graph) {
    const Model *model = context->model;
    Instance *instance = &context->instance;
    Dataset *data = &context->graph;
    *data = (Dataset){.pool = new_pool(&context->region.allocator, instance->pool.error),
                      .name = "the graph",
                      .dtype = instance->parameters->dtype,
                      .notes.pool = &data->pool,
                      .keeps_features_dense = true,
                      .relations = (int32_t)model->info.relations};
    TRY(take_graph(context, &graph));
    TRY(declare_inputs(context));
    TRY(batch_init(&instance->batch, data, data->dtype, &data->pool));
    bool has_pairs = model->info.output_rows == GNN_PER_PAIR;
    if (has_pairs)
        TRY(take_pairs(data, program_of(instance)->schema->targets.link_set,
                       count_pair_types(instance), &graph, &context->pairs));
    TRY(instance_select(instance, (Selection){.pairs = has_pairs ? &context->pairs : NULL}));
    TRY(instance_prepare(instance, STAGE_EVALUATE));
    return model->gradients ? instance_prepare(instance, STAGE_GRADIENTS) : GNN_OK;
}

gnn_status context_set_graph(Context *context, const gnn_graph *graph) {
    drop_graph(context);
    gnn_status status = prepare_graph(context, *graph);
    context->has_graph = !status;
    if (status != GNN_ERROR_MEMORY) return status;
    // Room that was made for this graph must not stand in the way of a smaller one.
    drop_graph(context);
    region_clear(&context->region);
    instance_shrink(&context->instance);
    return status;
}
