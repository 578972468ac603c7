// The public functions on models.
#include "api/models.h"

static gnn_status check_options(Call *call, const gnn_model_options *options) {
    TRY(require(
        call, options->script || options->script_text || options->weights || options->weights_data,
        "a model needs a script, or weights that hold one"));
    TRY(require(call, !options->weights || !options->weights_data,
                "give weights or weights_data, and not both"));
    TRY(require(call, options->weights_data || !options->weights_bytes,
                "weights_bytes is set, but weights_data is NULL"));
    TRY(require(call, !(options->gradients & ~(GNN_OF_FEATURES | GNN_OF_EDGE_FEATURES)),
                "gradients takes GNN_OF_FEATURES and GNN_OF_EDGE_FEATURES"));
    const struct {
        const char *name;
        int64_t value, most;
    } sizes[] = {{"features", options->features, MAX_WIDTH},
                 {"edge_features", options->edge_features, MAX_WIDTH},
                 {"classes", options->classes, MAX_WIDTH},
                 {"relations", options->relations, MAX_RELATIONS},
                 {"nodes", options->nodes, MAX_NODES}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        if (sizes[i].value >= 0 && sizes[i].value <= sizes[i].most) continue;
        return FAIL(&call->error, GNN_ERROR_USAGE, "%s must be from 0 to %lld", sizes[i].name,
                    (long long)sizes[i].most);
    }
    return GNN_OK;
}

static gnn_status load(Call *call, const gnn_model_options *given, gnn_model **loaded) {
    gnn_model_options options = GNN_MODEL_OPTIONS_INIT;
    gnn_host host;
    gnn_model *model;
    TRY(require(call, loaded, "loading a model needs a place for its handle"));
    *loaded = NULL;
    TRY(read_options(call, &options, given, "model options"));
    TRY(check_options(call, &options));
    TRY(read_host(call, options.host, &host));
    TRY_POOL(model, account_open(allocator_of(&host), 0, sizeof *model, &call->error));
    model->memory_limit = host.memory_limit;
    atomic_init(&model->holders, 1);
    gnn_shell_options shell = {sizeof shell, options.compute, .host = &host};
    gnn_status status = open_shell(call, NULL, &shell, &model->shell);
    if (!status) status = shell_load_model(model->shell, &options, &model->model, &call->error);
    if (status) gnn_model_close(model);
    if (!status) *loaded = model;
    return status;
}

gnn_status gnn_model_load_with(const gnn_model_options *options, gnn_model **model,
                               gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, load(&call, options, model), error);
}

gnn_status gnn_model_load(const char *script_path, const char *weights_path, gnn_model **model,
                          gnn_error *error) {
    gnn_model_options options = {sizeof options, script_path, .weights = weights_path};
    return gnn_model_load_with(&options, model, error);
}

void gnn_model_close(gnn_model *model) {
    if (!model || atomic_fetch_sub(&model->holders, 1) != 1) return;
    shell_close(model->shell);
    account_close(&model->account);
}

gnn_status hold_model(Call *call, gnn_model *model) {
    int holders = atomic_load(&model->holders);
    while (holders > 0 && !atomic_compare_exchange_weak(&model->holders, &holders, holders + 1))
        continue;
    return require(call, holders > 0, "the model is being changed");
}

// ---- Reading ----

gnn_status gnn_model_describe(const gnn_model *model, gnn_model_info *info, gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status = require(&call, model && is_sized(info),
                                "gnn_model_describe needs a model, and an info whose size is set");
    if (!status) copy_fields(info, &model->model->info);
    return finish(&call, status, error);
}

gnn_status gnn_model_names(const gnn_model *model, gnn_names kind, int64_t group,
                           const char *const **names, int64_t *count, gnn_error *error) {
    Call call;
    begin(&call);
    NameList list = {0};
    gnn_status status = require(&call, model && count, "gnn_model_names needs a model and a count");
    if (!status) status = model_names(model->model, kind, group, &list, &call.error);
    if (names) *names = list.names;
    if (count) *count = list.count;
    return finish(&call, status, error);
}

gnn_status gnn_model_parameter(const gnn_model *model, int64_t index, gnn_parameter *parameter,
                               gnn_error *error) {
    Call call;
    begin(&call);
    gnn_parameter full;
    gnn_status status =
        require(&call, model && is_sized(parameter),
                "gnn_model_parameter needs a model, and a parameter whose size is set");
    if (!status) status = model_parameter(model->model, index, &full, &call.pool);
    if (!status) copy_fields(parameter, &full);
    return finish(&call, status, error);
}

gnn_status gnn_model_read_parameter(const gnn_model *model, const char *name, gnn_buffer *values,
                                    gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status =
        require(&call, model && name, "gnn_model_read_parameter needs a model and a name");
    return finish(&call, status ? status : model_read(model->model, name, values, &call.pool),
                  error);
}

gnn_status gnn_model_save(const gnn_model *model, const char *path, gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)model);
    gnn_status status = require(&call, model && path, "gnn_model_save needs a model and a path");
    return finish(&call, status ? status : model_save(model->model, path, &call.pool), error);
}

// ---- Changing ----

static gnn_status begin_change(Call *call, gnn_model *model) {
    int holders = 1;
    if (atomic_compare_exchange_strong(&model->holders, &holders, 0)) return GNN_OK;
    return require(call, false,
                   holders > 0 ? "a model cannot change while it has contexts; close them first"
                               : "the model is being changed");
}

// A callback may have closed it meanwhile.
static gnn_status end_change(gnn_model *model, gnn_status status) {
    if (atomic_exchange(&model->holders, 1) < 0) gnn_model_close(model);
    return status;
}

gnn_status gnn_model_write_parameter(gnn_model *model, const char *name, const gnn_matrix *values,
                                     gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)model);
    gnn_status status =
        require(&call, model && name, "gnn_model_write_parameter needs a model and a name");
    if (!status) status = begin_change(&call, model);
    if (!status) status = end_change(model, model_write(model->model, name, values, &call.pool));
    return finish(&call, status, error);
}

static gnn_status train(Call *call, gnn_model *model, const gnn_dataset *dataset,
                        const gnn_run_options *given, gnn_run_result *result) {
    gnn_run_options options;
    gnn_run_result full = {0};
    TRY(require(call, model && dataset, "gnn_model_train needs a model and a dataset"));
    TRY(require(call, !result || is_sized(result), "the size of the result is not set"));
    TRY(read_run_options(call, given, &options));
    TRY(require(
        call,
        !options.script_text && !options.load && !options.arguments && !options.compute &&
            !options.host,
        "a model has its own script, weights, arguments, compute options and host, from its load"));
    TRY(require(call, options.epochs != 0,
                "epochs is 0, so nothing would be trained; start from GNN_RUN_OPTIONS_INIT"));
    TRY(require(
        call, options.runs <= 1,
        "each run would start from the model's parameters; gnn_run_script repeats with seeds"));
    TRY(begin_change(call, model));
    gnn_status status = end_change(
        model, shell_train_model(model->shell, &dataset->data, &options, &full, &call->error));
    if (result && full.size) copy_fields(result, &full);
    return status;
}

gnn_status gnn_model_train(gnn_model *model, const gnn_dataset *dataset,
                           const gnn_run_options *options, gnn_run_result *result,
                           gnn_error *error) {
    Call call;
    begin(&call);
    call.ranks = ranks_of(dataset);
    return finish(&call, train(&call, model, dataset, options, result), error);
}
