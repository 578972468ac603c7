// A Lua state of our own, in which scripts and typed text run. gnnrun.h describes the calls.
#pragma once

#include "runtime/serve/model.h"

typedef struct Shell Shell;

// The dataset may be NULL. Each call reports its failure to the error that it is given.
gnn_status shell_open(const Dataset *dataset, const gnn_shell_options *options, Shell **shell,
                      gnn_error *error);
Ranks *shell_ranks(const Shell *shell); // that share its dataset, or NULL. Accepts NULL.
void shell_close(Shell *shell);         // accepts NULL

gnn_status shell_run(Shell *shell, const char *path, const gnn_run_options *options,
                     gnn_run_result *result, gnn_error *error);
gnn_status shell_eval(Shell *shell, const char *text, const gnn_run_options *options,
                      int *is_unfinished, gnn_error *error);
gnn_status shell_complete(Shell *shell, const char *text,
                          void (*receive)(void *user, const char *name), void *user,
                          gnn_error *error);

// On a new shell's dataset.
gnn_status shell_predict(Shell *shell, const char *path, const gnn_predict_options *options,
                         gnn_predict_result *result, gnn_error *error);

// Makes a new shell a model's. The model lasts as long as the shell.
gnn_status shell_load_model(Shell *shell, const gnn_model_options *options, Model **model,
                            gnn_error *error);
gnn_status shell_train_model(Shell *shell, const Dataset *dataset, const gnn_run_options *options,
                             gnn_run_result *result, gnn_error *error);
