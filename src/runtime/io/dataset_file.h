#pragma once

#include "runtime/graph/dataset.h"

// Reads the file `name`, or else the dataset of that name in `shipped_folder`, which may be NULL.
// The dataset starts out with only its pool and dtype set, and the caller clears that even on
// failure.
gnn_status dataset_open(Dataset *dataset, const char *name, const char *shipped_folder);

// gnnrun's own layout of a .npz, which docs/data.md describes.
gnn_status dataset_read_npz(Dataset *dataset, const char *path);
