// Fits gnn.standardize: each column's mean and standard deviation in the training rows.
#pragma once

#include "runtime/exec/instance.h"

typedef struct ColumnScale {
    Parameters *parameters; // whose next reset sets them
    const Dataset *dataset;
    int32_t means, scales;    // the two buffers; -1 for no scales
    bool keeps_flags;         // of 0 and 1 as they are, and makes a constant column one of ones
    const uint8_t *standings; // of the dataset's nodes
} ColumnScale;

// Of a node type's features as they are stored, which takes no copy of them.
gnn_status fit_to_features(const ColumnScale *scale, int32_t type, Pool *scratch);

// Of a result of a step that has run on the whole dataset.
gnn_status fit_to_result(const ColumnScale *scale, Instance *step, int index, Pool *scratch);
