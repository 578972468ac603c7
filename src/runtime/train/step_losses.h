// The mean of an epoch's losses. A device's come back late, so that no step waits for its loss.
#pragma once

#include "runtime/exec/instance.h"

typedef struct MeanLoss {
    double total, examples;
} MeanLoss;

typedef struct LateLoss {
    double examples;
    union {
        float f32;
        double f64;
    } loss;
} LateLoss;

// It starts as zeros.
typedef struct StepLosses {
    LateLoss *late;
    int32_t late_count;
} StepLosses;

// After a training step: adds its loss, for each of all ranks' examples in it, now or later.
gnn_status add_step_loss(Instance *instance, StepLosses *losses, MeanLoss *mean);

// Adds those that are still to come. Call it however the epoch has ended, with its status.
gnn_status add_late_losses(Instance *instance, StepLosses *losses, MeanLoss *mean,
                           gnn_status status);
