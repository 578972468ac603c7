// The public functions that run Lua.
#include "api/call.h"

gnn_status gnn_shell_open(const gnn_dataset *dataset, const gnn_shell_options *options,
                          gnn_shell **shell, gnn_error *error) {
    Call call;
    begin(&call);
    Shell *opened = NULL;
    gnn_status status = require(&call, shell, "gnn_shell_open needs a place for the shell");
    if (!status) status = open_shell(&call, dataset, options, &opened);
    call.ranks = ranks_of(dataset);
    status = finish(&call, status, error);
    if (status) shell_close(opened);
    if (shell) *shell = status ? NULL : (gnn_shell *)opened;
    return status;
}

void gnn_shell_close(gnn_shell *shell) {
    shell_close((Shell *)shell);
}

static gnn_status run(Call *call, Shell *shell, const char *path, const gnn_run_options *given,
                      gnn_run_result *result) {
    TRY(require(call, shell && path, "gnn_shell_run needs a shell and a script"));
    TRY(require(call, !result || is_sized(result), "the size of the result is not set"));
    gnn_run_options options;
    gnn_run_result full = {0};
    TRY(read_run_options(call, given, &options));
    gnn_status status = shell_run(shell, path, &options, &full, &call->error);
    if (result && full.size) copy_fields(result, &full);
    return status;
}

gnn_status gnn_shell_run(gnn_shell *shell, const char *script_path, const gnn_run_options *options,
                         gnn_run_result *result, gnn_error *error) {
    Call call;
    begin(&call);
    call.ranks = shell_ranks((Shell *)shell);
    return finish(&call, run(&call, (Shell *)shell, script_path, options, result), error);
}

static gnn_status run_in_new_shell(Call *call, const char *path, const gnn_dataset *dataset,
                                   const gnn_run_options *given, gnn_run_result *result,
                                   Shell **shell) {
    TRY(require(call, path && dataset, "gnn_run_script needs a script and a dataset"));
    gnn_run_options options;
    TRY(read_run_options(call, given, &options));
    TRY(open_shell(call, dataset,
                   &(gnn_shell_options){sizeof(gnn_shell_options), .compute = options.compute,
                                        .host = options.host},
                   shell));
    return run(call, *shell, path, &options, result);
}

gnn_status gnn_run_script(const char *script_path, const gnn_dataset *dataset,
                          const gnn_run_options *options, gnn_run_result *result,
                          gnn_error *error) {
    Call call;
    begin(&call);
    call.ranks = ranks_of(dataset);
    Shell *shell = NULL;
    gnn_status status = run_in_new_shell(&call, script_path, dataset, options, result, &shell);
    shell_close(shell);
    return finish(&call, status, error);
}

gnn_status gnn_shell_eval(gnn_shell *shell, const char *text, const gnn_run_options *options,
                          int *is_unfinished, gnn_error *error) {
    Call call;
    begin(&call);
    call.ranks = shell_ranks((Shell *)shell);
    gnn_run_options own;
    gnn_status status = require(&call, shell && text, "gnn_shell_eval needs a shell and a text");
    if (!status) status = read_run_options(&call, options, &own);
    if (!status) status = shell_eval((Shell *)shell, text, &own, is_unfinished, &call.error);
    return finish(&call, status, error);
}

gnn_status gnn_shell_complete(gnn_shell *shell, const char *text,
                              void (*receive)(void *user, const char *name), void *user,
                              gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status = require(&call, shell && text && receive,
                                "gnn_shell_complete needs a shell, a text and a function");
    if (!status) status = shell_complete((Shell *)shell, text, receive, user, &call.error);
    return finish(&call, status, error);
}
