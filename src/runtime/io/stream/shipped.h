// Where the datasets that ship are.
#pragma once

#include "runtime/base/pool.h"

// Looks from the file that holds this code, so that an installation can be moved. The folder is
// NULL if it is not found.
gnn_status find_shipped_datasets(Pool *pool, const char **folder);
