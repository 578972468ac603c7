// Random features and labels, so that a bare graph can be timed.
#pragma once

#include "runtime/graph/dataset.h"

typedef struct RandomFeatures {
    int32_t width;
    int32_t classes; // 0: the default
} RandomFeatures;

// Reads "random:D" or "random:D:C".
gnn_status parse_random_features(const char *text, RandomFeatures *random, gnn_error *error);

// Replaces the features, and adds labels where there are no targets. They are the same every time.
gnn_status dataset_randomize(Dataset *dataset, RandomFeatures random);
