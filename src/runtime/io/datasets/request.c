// Opens a dataset as a user asks, and remembers how, so that it can be read again.
#include "runtime/data/change.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/weights/safetensors.h"

struct Request {
    const char *name;
    gnn_dataset_options options; // without those of tables
    TableOptions tables;
    bool is_plain;
    Items items;
};

// A file that is no saved model tells nothing. Loading its weights will say what is wrong with it.
static gnn_status read_expectations(const char *path, Pool *pool, const Schema **expected,
                                    bool *is_version_1) {
    TensorSet set;
    Schema *schema;
    gnn_status status = safetensors_read_metadata(pool, path, &set);
    if (!status && set.schema.json) status = schema_read(pool, &set.schema, false, &schema);
    if (status == GNN_ERROR_MEMORY) return status;
    if (!status && set.schema.json) *expected = schema;
    *is_version_1 = !status && set.version == 1;
    pool->error->status = GNN_OK;
    return GNN_OK;
}

// A model of arrays has no names for its features, and takes a table's numbers in their order.
static bool takes_nameless_features(const Schema *model) {
    const InputSchema *features = &model->types->features;
    return features->is_read && !has_named_columns(&features->header);
}

static gnn_status expect_model(Dataset *dataset, const Request *request, OpenOptions *how) {
    const Schema *model = how->expected;
    if (!request->options.features)
        how->wants_attributes = model->opening.features.kind == FEATURES_ATTRIBUTES;
    how->is_plain |= takes_nameless_features(model) && !model->targets.class_names.texts;
    how->leaves_out_targets &= !model->targets.is_read;
    TableOptions remembered = model->table_options;
    remembered.of[OPTION_DATES] = NULL; // since each column remembers its own order
    return add_table_options(&how->tables, &remembered, &dataset->pool);
}

static gnn_status open_for_model(Dataset *dataset, const Request *request, OpenOptions how,
                                 Pool *scratch) {
    bool is_version_1 = false; // such weights were trained on a published dataset as it is stored
    if (request->options.model)
        TRY(read_expectations(request->options.model, scratch, &how.expected, &is_version_1));
    if (how.expected) TRY(expect_model(dataset, request, &how));
    TRY(dataset_open(dataset, request->name, how));
    bool is_by_name = strcmp(dataset->name, request->name) != 0 && !dataset->share.ranks;
    return is_by_name && !dataset->items.count && !is_version_1 ? prepare_as_published(dataset)
                                                                : GNN_OK;
}

static gnn_status read_as_asked(Dataset *dataset, const Request *request) {
    const gnn_dataset_options *options = &request->options;
    FeatureChoice features;
    TRY(parse_features(options->features, &features, dataset->pool.error));
    TRY(check_table_options(&request->tables, dataset->pool.error));
    OpenOptions how = {options->shipped_folder,
                       options->shown_name,
                       features.kind == FEATURES_ATTRIBUTES,
                       options->ranks,
                       NULL,
                       options->for_predicting != 0,
                       request->is_plain,
                       request->tables};
    Pool scratch = pool_like(&dataset->pool);
    dataset->keeps_table_order = options->keeps_table_order != 0;
    dataset->maps_features = dataset->keeps_features_dense = options->map_features != 0;
    gnn_status status = open_for_model(dataset, request, how, &scratch);
    pool_clear(&scratch);
    TRY(status);
    if (options->map_features && !has_mapped_features(dataset)) {
        return FAIL(
            dataset->pool.error, GNN_ERROR_DATA,
            "%s: features can only be mapped from a folder of .npy files, such as x.npy and "
            "edge_index.npy; `gnnrun convert` and unzip make one",
            dataset->name);
    }
    for (int32_t t = 0; options->map_features && t < dataset->type_count; t++) {
        const void *values = dataset->types[t].features.values.data;
        if (pool_is_mapped(values)) pool_read_at_random(values); // now that they are checked
    }
    return GNN_OK;
}

// The caller's texts need not outlive the call.
static gnn_status keep_request(Dataset *dataset, const Request *given) {
    const gnn_dataset_options *o = &given->options;
    Request *request;
    TRY_ARRAY(&dataset->pool, request, 1);
    *request = (Request){given->name,
                         {sizeof *o, o->shipped_folder, o->features, NULL, o->split, o->shown_name,
                          o->drop_loops, o->mirror, o->merge, .map_features = o->map_features,
                          .ranks = o->ranks, .model = o->model, .for_predicting = o->for_predicting,
                          .positive = o->positive, .keeps_table_order = o->keeps_table_order},
                         .is_plain = given->is_plain,
                         .items = given->items};
    gnn_dataset_options *own = &request->options;
    const char **texts[] = {&request->name,   &own->shipped_folder, &own->features, &own->split,
                            &own->shown_name, &own->model,          &own->positive};
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (*texts[i]) TRY_POOL(*texts[i], pool_string(&dataset->pool, *texts[i]));
    }
    dataset->request = request;
    dataset->items = request->items;
    return add_table_options(&request->tables, &given->tables, &dataset->pool);
}

// Leaves it without nodes, and with the failure for whoever finds that a script does not help.
static gnn_status put_off_failure(Dataset *dataset, const Request *request) {
    Pool *pool = &dataset->pool;
    Edges none = {0};
    pool_clear(pool);
    *dataset = (Dataset){.pool = *pool,
                         .dtype = dataset->dtype,
                         .has_tables = true,
                         .has_columns = true,
                         .notes.pool = pool};
    TRY_POOL(dataset->fault, pool_string(pool, pool->error->message));
    TRY_POOL(dataset->name,
             pool_string(pool, request->options.shown_name ? request->options.shown_name
                                                           : request->name));
    pool->error->status = GNN_OK;
    TRY(keep_request(dataset, request));
    TRY(dataset_add_nodes(dataset, NULL, 0));
    TRY(dataset_take_edges(dataset, &none, 1));
    return dataset_set_graphs(dataset, NULL);
}

static gnn_status follow_request(Dataset *dataset, const Request *request) {
    TRY(keep_request(dataset, request));
    gnn_status status = read_as_asked(dataset, dataset->request);
    if (status == GNN_ERROR_DATA && dataset->has_tables && request->options.for_script)
        return put_off_failure(dataset, request);
    return status ? status : dataset_change_as(dataset, &request->options);
}

gnn_status dataset_open_with(Dataset *dataset, const char *name, Items items,
                             const gnn_dataset_options *options) {
    return follow_request(dataset,
                          &(Request){name, *options, table_options_of(options), false, items});
}

bool needs_rereading(const Dataset *dataset, const TableOptions *scripted, bool is_plain) {
    if (!dataset->request) return false;
    TableOptions overruled = *scripted;
    // A manifest's own choice gives way to a script's.
    for (TableOption o = 0; o < TABLE_OPTIONS; o++) {
        const char *used = dataset->table_options.of[o];
        bool is_list = o >= OPTION_DROP && o <= OPTION_CATEGORIES;
        if (!is_list && scripted->of[o] && used && !dataset->request->tables.of[o] &&
            strcmp(used, scripted->of[o]) != 0)
            return true;
        if (!is_list && dataset->request->tables.of[o]) overruled.of[o] = NULL;
    }
    return !covers_options(&dataset->table_options, &overruled) ||
           (is_plain && dataset->has_columns && !dataset->request->is_plain);
}

gnn_status dataset_reread(Dataset *dataset, const Dataset *original, const TableOptions *scripted,
                          bool is_plain) {
    Request request = *original->request;
    request.is_plain = is_plain;
    TRY(add_table_options(&request.tables, scripted, &dataset->pool));
    return follow_request(dataset, &request);
}
