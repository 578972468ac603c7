// The weight of each class in the cross-entropy. It is a parameter, since each split may have its
// own.
#pragma once

#include "runtime/exec/parameters.h"

// After the script's last parameter. Without `weights`, balance_classes is to set them.
gnn_status declare_class_weights(Parameters *parameters, const double *weights, int32_t classes);

// NO_VALUE where there are none.
Value trace_class_weights(Program *program, const Parameters *parameters);

// For the next reset: each class of the training set then has the same total weight, as in
// scikit-learn. A class that it lacks gets 1.
gnn_status balance_classes(Parameters *parameters, const Dataset *dataset, const uint8_t *roles);

// Of the examples with the role; 1 where there are no class weights.
double mean_class_weight(const Parameters *parameters, const Dataset *dataset, const uint8_t *roles,
                         uint8_t role);
