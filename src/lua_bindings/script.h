#pragma once

#include "runtime/exec/session.h"

// Runs lua/run.lua on the script, in a Lua state of its own.
gnn_status run_script(const char *path, const Dataset *dataset, const gnn_run_options *options,
                      Compute compute, const Pool *like, gnn_run_result *result);
