// Generated features, for a graph that has none or none that a model can use.
#pragma once

#include "runtime/data/dataset.h"

extern const char *const FEATURE_NAMES[FEATURE_KINDS + 1];

// Reads a text such as "degree" or "random:64:10", which may be NULL.
gnn_status parse_features(const char *text, FeatureChoice *choice, gnn_error *error);

// Random features are the same every time, and bring random labels where there are no targets.
gnn_status dataset_make_features(Dataset *dataset, FeatureChoice choice);

// Replaces one node type's features, whatever they are, by degrees, constants or random numbers.
gnn_status dataset_make_features_of(Dataset *dataset, int32_t type, FeatureChoice choice);

enum { ONLY_DEGREE_ZERO = -1 }; // as the size of degrees, where 0 is for no limit

// The choice of one-hot degrees that take `width` columns.
static inline FeatureChoice degrees_of_width(int32_t width) {
    return (FeatureChoice){FEATURES_DEGREE, .size = width > 1 ? width - 1 : ONLY_DEGREE_ZERO};
}

// Makes degrees and random walks again after edges were removed, and keeps their width.
gnn_status dataset_update_features(Dataset *dataset);
