#pragma once

#include "runtime/base/pool.h"

// The JSON object that `gnnrun info` prints of a file of weights or of a checkpoint.
gnn_status summarize_model(const char *path, Pool *scratch, const char **json);
