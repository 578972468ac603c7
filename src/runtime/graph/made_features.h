// Features that are made, for a graph that has none or none that a model can use.
#pragma once

#include "runtime/graph/dataset.h"

typedef enum FeatureKind {
    FEATURES_STORED,
    FEATURES_ATTRIBUTES, // stored, with those that a TU reader otherwise leaves out
    FEATURES_CONSTANT,
    FEATURES_DEGREE,
    FEATURES_ONE_HOT,
    FEATURES_RANDOM,
} FeatureKind;

typedef struct FeatureChoice {
    FeatureKind kind;
    int32_t size, classes; // 0: the default
} FeatureChoice;

// Reads a text such as "degree" or "random:64:10", which may be NULL.
gnn_status parse_features(const char *text, FeatureChoice *choice, gnn_error *error);

// Random features are the same every time, and bring random labels where there are no targets.
gnn_status dataset_make_features(Dataset *dataset, FeatureChoice choice);

// After edges were taken away. The width stays.
gnn_status dataset_count_degrees_again(Dataset *dataset);
