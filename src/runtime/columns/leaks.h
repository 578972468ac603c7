// Looks for a column that gives the targets away: one that is a copy of them, or that is filled in
// for only one of two classes. A column that merely predicts them well is no leak.
#pragma once

#include "runtime/data/dataset.h"

// Sets dataset->leak. The columns in the list `kept`, which may be NULL, are left alone.
gnn_status find_leak(Dataset *dataset, const char *kept, Pool *scratch);
