// The ways to work in a shell, beside a plain run.
#pragma once

#include "cli/command_line.h"

gnn_status watch(const CommandLine *line, gnn_shell *shell, gnn_error *error);
gnn_status sweep(const CommandLine *line, gnn_shell *shell, gnn_error *error);
gnn_status repl(const CommandLine *line, gnn_shell *shell, gnn_error *error);
