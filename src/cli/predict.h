// The command `gnnrun predict`.
#pragma once

#include "cli/command_line.h"

// Before the dataset is opened, which is then read as the model's data was.
gnn_status prepare_to_predict(CommandLine *line, gnn_error *error);

gnn_status predict(const CommandLine *line, const gnn_dataset *dataset, gnn_error *error);
