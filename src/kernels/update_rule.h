// An optimizer's settings at one step, as the floats that kernels multiply by.
#pragma once

#include <math.h>

#include "kernels/backend.h"

typedef struct UpdateRule {
    // SGD
    float rate, decay, momentum;
    int32_t nesterov;
    // Adam
    float unbiased_rate, coupled_decay, shrink;
    float beta1, rest1, beta2, rest2; // each rest is 1 - beta, rounded once
    float unbias, epsilon;
} UpdateRule;

static inline UpdateRule update_rule(const RunState *state) {
    const Optimizer *o = &state->optimizer;
    double step = state->step ? (double)state->step : 1;
    UpdateRule rule = {
        .rate = (float)o->rate,
        .decay = (float)o->weight_decay,
        .momentum = (float)o->momentum,
        .nesterov = o->nesterov,
        .unbiased_rate = (float)(o->rate / (1 - pow(o->beta1, step))),
        .coupled_decay = o->decoupled ? 0 : (float)o->weight_decay,
        .shrink = o->decoupled ? (float)(1 - o->rate * o->weight_decay) : 1,
        .beta1 = (float)o->beta1,
        .rest1 = (float)(1 - o->beta1),
        .beta2 = (float)o->beta2,
        .rest2 = (float)(1 - o->beta2),
        .unbias = (float)(1 / sqrt(1 - pow(o->beta2, step))),
        .epsilon = (float)o->epsilon,
    };
    return rule;
}
