// What the best constant answer scores: the mark that a model must beat to have learnt anything.
#pragma once

#include "runtime/ir/losses.h"
#include "runtime/train/metrics.h"

// Of the examples with the role. It is NaN where the metric is not defined on them.
gnn_status measure_baseline(Pool *scratch, const Outputs *examples, Loss loss, Metric metric,
                            double *result);

double baseline_of_links(int32_t positives, int32_t negatives, Metric metric);
