#include "runtime/serve/model.h"

#include <math.h>

#include "runtime/data/arrays.h"
#include "runtime/io/weights/safetensors.h"
#include "runtime/split/links.h"

// In a typed graph, only the types that had no features of their own get made ones.
static FeatureChoice made_features(const Model *model, const Schema *schema, int32_t type) {
    const InputSchema *input = &schema->types[type].features;
    bool were_made = input->header.count && input->header.columns->encoding >= ENCODING_DEGREE;
    if (!model->made_features || (has_node_types(schema) && !were_made)) return (FeatureChoice){0};
    return model->made_features == FEATURES_DEGREE
               ? degrees_of_width(input->width)
               : (FeatureChoice){FEATURES_CONSTANT, .size = input->width};
}

static gnn_status find_inputs(Model *model, Pool *lasting) {
    const Plan *plan = &model->executable->plan;
    const Schema *schema = plan->program->schema;
    TRY_ARRAY(lasting, model->types, schema->type_count);
    TRY_ZEROS(lasting, model->edge_features, schema->set_count);
    for (int32_t t = 0; t < schema->type_count; t++) {
        bool is_counted =
            model->reads_nodes && (!has_node_types(schema) || schema->types[t].ids_kept);
        model->types[t] = (TypeInput){NO_VALUE, .nodes = is_counted ? schema->types[t].count : 0};
    }
    model->output_weights = model->edge_vectors = NO_VALUE;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages) continue;
        if (node->op == OP_ARGUMENT) model->output_weights = v;
        if (is_input(node, INPUT_EDGE_VECTORS)) model->edge_vectors = v;
        if (is_input(node, INPUT_EDGE_FEATURES)) {
            model->edge_features[edge_schema_of(schema, node->link.matrix.relation) -
                                 schema->edge_sets] = node->type.width;
            model->has_edge_rows = true;
        }
        if (!is_input(node, INPUT_FEATURES)) continue;
        TypeInput *type = &model->types[node->link.matrix.receivers];
        type->value = v;
        type->made = made_features(model, schema, node->link.matrix.receivers);
        type->features = type->made.kind ? 0 : node->type.width;
    }
    return GNN_OK;
}

static gnn_status copy_descriptions(Model *model) {
    const char **texts[] = {&model->saved.json, &model->saved.ids, &model->saved.seen,
                            &model->link_split};
    Schema *schema;
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (*texts[i]) TRY_POOL(*texts[i], pool_string(&model->pool, *texts[i]));
    }
    SchemaText named = {model->saved.json, model->saved.ids, NULL};
    TRY(schema_read(&model->pool, &named, true, &schema));
    model->known = schema;
    model->clean_ups |= schema->preparation.edges;
    return list_model_names(model, schema, &model->pool, model->names);
}

// A failure leaves the model as it was.
static gnn_status describe_as(Model *model, SchemaText saved, const char *link_split) {
    Model described = *model;
    described.pool = pool_like(&model->pool);
    described.saved = saved;
    described.link_split = link_split;
    gnn_status status = copy_descriptions(&described);
    pool_clear(status ? &described.pool : &model->pool);
    if (!status) *model = described;
    return status;
}

gnn_status model_complete(Model *model, Pool *lasting, SchemaText saved, const char *link_split) {
    const Plan *plan = &model->executable->plan;
    const Schema *schema = plan->program->schema;
    Type output = type_of(plan->program, plan_output(plan, STAGE_EVALUATE, 0));
    bool is_typed = has_node_types(schema);
    TRY(find_inputs(model, lasting));
    model->info =
        (gnn_model_info){.size = sizeof model->info,
                         .features = is_typed ? 0 : model->types->features,
                         .edge_features = is_typed ? 0 : *model->edge_features,
                         .relations = is_typed || model->reads_edge_types ? schema->relations : 0,
                         .nodes = is_typed ? 0 : model->types->nodes,
                         .output_rows = output.rows.kind == ROWS_NODES            ? GNN_PER_NODE
                                        : output.rows.kind == ROWS_GRAPHS         ? GNN_PER_GRAPH
                                        : output.rows.matrix.kind == MATRIX_PAIRS ? GNN_PER_PAIR
                                                                                  : GNN_PER_EDGE,
                         .output_width = output.width,
                         .type = model->parameters->dtype == DTYPE_F64 ? GNN_DOUBLE : GNN_FLOAT,
                         .parameter_names = count_saved_names(model->parameters),
                         .node_types = is_typed ? schema->type_count : 0,
                         .output_type = output.rows.type,
                         .radius = model->vicinity.radius};
    model->has_edge_rows |= model->info.output_rows == GNN_PER_EDGE;
    return describe_as(model, saved, link_split);
}

// ---- Parameters ----

gnn_status model_parameter(const Model *model, int64_t index, gnn_parameter *parameter,
                           Pool *pool) {
    const Parameters *all = model->parameters;
    if (index < 0 || index >= model->info.parameter_names) {
        return FAIL(pool->error, GNN_ERROR_USAGE,
                    "there is no parameter %lld: the model has %d, counted from 0",
                    (long long)index, (int)model->info.parameter_names);
    }
    const Parameter *own = &all->items[all->names[index].parameter];
    Type type = parameter_type(own);
    *parameter = (gnn_parameter){.size = sizeof *parameter,
                                 .name = all->names[index].text,
                                 .rank = own->rank,
                                 .rows = type.height,
                                 .width = type.width,
                                 .is_trained = own->kind == KIND_WEIGHT};
    _Static_assert(sizeof parameter->shape == sizeof own->shape, "the header's rank is fixed");
    memcpy(parameter->shape, own->shape, sizeof own->shape);
    return GNN_OK;
}

static gnn_status find(const Parameters *all, const char *name, int32_t *index, gnn_error *error) {
    *index = find_parameter(all, name);
    if (*index >= 0 && all->items[*index].kind != KIND_OF_LOSS) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE, "the model has no parameter '%s'%s%s", name,
                all->name_count ? "; its first is " : "",
                all->name_count ? all->names[0].text : "");
}

gnn_status model_read(const Model *model, const char *name, gnn_buffer *values, Pool *pool) {
    const Parameters *all = model->parameters;
    int32_t index;
    gnn_buffer buffer;
    TRY(find(all, name, &index, pool->error));
    Type type = parameter_type(&all->items[index]);
    TRY(check_buffer(values, name, type.height, type.width, &buffer, pool->error));
    if (buffer.on_device)
        return FAIL(pool->error, GNN_ERROR_USAGE, "%s needs a buffer in the CPU's memory", name);
    Numbers stored = {parameter_data(all, index), all->dtype};
    for (int64_t r = 0; r < type.height; r++)
        write_row(&buffer, r, numbers_from(stored, r * padded_stride(type.width)));
    return GNN_OK;
}

gnn_status model_write(Model *model, const char *name, const gnn_matrix *values, Pool *pool) {
    Parameters *all = model->parameters;
    int32_t index;
    Numbers copy = {NULL, all->dtype};
    TRY(find(all, name, &index, pool->error));
    Type type = parameter_type(&all->items[index]);
    Phrase subject = phrase("the values for %s", name);
    TRY(copy_matrix(pool, values, subject.text, type.height, type.width, &copy));
    for (int64_t i = 0; i < (int64_t)type.height * type.width; i++) {
        if (isfinite(number_at(copy, i))) continue;
        return FAIL(pool->error, GNN_ERROR_DATA, "%s hold NaN or an infinity", subject.text);
    }
    parameter_set(all, index, all->values, copy);
    model->is_fresh = false;
    return GNN_OK;
}

gnn_status model_export(const Model *model, Pool *pool, TensorSet *set) {
    TRY(parameters_export(model->parameters, pool, set));
    set->link_split = model->link_split;
    if (model->knows_its_data) set->schema = model->saved;
    return GNN_OK;
}

gnn_status model_save(const Model *model, const char *path, Pool *pool) {
    TensorSet set;
    TRY(model_export(model, pool, &set));
    return safetensors_save(pool, &set, path);
}

gnn_status model_take_parameters(Model *model, const Parameters *trained, const Dataset *dataset,
                                 SchemaText saved) {
    const Parameters *own = model->parameters;
    const Links *links = dataset->links;
    for (const Parameter *each = own->items; each < own->items + own->count; each++) {
        int32_t source = find_parameter(trained, each->name);
        if (source < 0 ||
            memcmp(each->shape, trained->items[source].shape, sizeof each->shape) == 0)
            continue;
        return FAIL(model->pool.error, GNN_ERROR_DATA,
                    "%s has another shape on this dataset than in the model", each->name);
    }
    TRY(describe_as(model, saved, links ? links->text : NULL));
    model->knows_its_data = true;
    model->is_fresh = false;
    for (int32_t i = 0; i < own->count; i++) {
        Type type = parameter_type(&own->items[i]);
        int32_t source = find_parameter(trained, own->items[i].name);
        if (source < 0) continue; // a scale for targets that were not standardized
        memcpy(parameter_data(own, i), parameter_data(trained, source),
               (size_t)type.height * (size_t)padded_stride(type.width) * dtype_bytes(own->dtype));
    }
    return GNN_OK;
}
