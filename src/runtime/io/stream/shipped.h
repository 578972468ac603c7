// Finds the folder of the datasets that ship with gnnrun.
#pragma once

#include "runtime/base/pool.h"

// Searches relative to the binary that holds this code, so that an installation can be moved. The
// folder is NULL if it is not found.
gnn_status find_shipped_datasets(Pool *pool, const char **folder);
