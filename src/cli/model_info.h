// What a saved model says of itself.
#pragma once

#include <cJSON.h>
#include <stdbool.h>

#include "cli/command_line.h"

// Whether it starts as a safetensors file does, and so as no dataset does.
bool is_model_file(const char *path);

// The caller deletes the summary.
gnn_status read_model_summary(const CommandLine *line, const char *path, cJSON **summary,
                              gnn_error *error);

gnn_status print_model_info(const CommandLine *line, const char *path, gnn_error *error);
