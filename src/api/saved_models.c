// The public functions on the files of saved models.
#include "api/call.h"
#include "runtime/base/locale.h"
#include "runtime/io/weights/model_summary.h"

static gnn_status summarize(Call *call, const char *path, const gnn_host *given,
                            void (*receive)(void *user, const char *json), void *user) {
    gnn_host host;
    const char *json;
    TRY(require(call, path && receive, "gnn_model_summarize needs a path and a function"));
    TRY(read_host(call, given, &host));
    Locale locale = enter_utf8();
    gnn_status status = summarize_model(path, &call->pool, &json);
    leave_locale(locale);
    if (!status) receive(user, json);
    return status;
}

gnn_status gnn_model_summarize(const char *path, const gnn_host *host,
                               void (*receive)(void *user, const char *json), void *user,
                               gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, summarize(&call, path, host, receive, user), error);
}

static gnn_status predict(Call *call, const char *path, const gnn_dataset *dataset,
                          const gnn_predict_options *given, gnn_predict_result *result,
                          Shell **shell) {
    gnn_predict_options options = GNN_PREDICT_OPTIONS_INIT;
    gnn_predict_result full;
    TRY(read_options(call, &options, given, "predict options"));
    TRY(require(call, path && dataset && options.output,
                "gnn_predict needs a saved model, a dataset and an output"));
    TRY(require(call, !result || is_sized(result), "the size of the result is not set"));
    TRY(require(call, !ranks_of(dataset), "gnn_predict needs a dataset that no ranks share"));
    TRY(require(call, options.top >= 0 && options.top <= MAX_TOP_LINKS,
                phrase("top must be from 1 to %d", MAX_TOP_LINKS).text));
    gnn_shell_options lent = {sizeof lent, .compute = options.compute, .host = options.host};
    TRY(open_shell(call, dataset, &lent, shell));
    TRY(shell_predict(*shell, path, &options, &full, &call->error));
    if (result) copy_fields(result, &full);
    return GNN_OK;
}

gnn_status gnn_predict(const char *model_path, const gnn_dataset *dataset,
                       const gnn_predict_options *options, gnn_predict_result *result,
                       gnn_error *error) {
    Call call;
    begin(&call);
    Shell *shell = NULL;
    gnn_status status = predict(&call, model_path, dataset, options, result, &shell);
    shell_close(shell);
    return finish(&call, status, error);
}
