// An optimizer's settings at one step, as the numbers that kernels multiply by.
#pragma once

#include <math.h>

#include "kernels/backend.h"
#include "kernels/real.h"

typedef struct UpdateRule {
    // SGD
    Real rate, decay, momentum;
    Real nesterov; // 0 or 1, and as wide as the others, so that the struct has no padding
    // Adam
    Real unbiased_rate, coupled_decay, shrink;
    Real beta1, rest1, beta2, rest2; // each rest is 1 - beta, rounded once
    Real unbias, epsilon;
} UpdateRule;

static inline UpdateRule update_rule(const RunState *state, int64_t group) {
    const Optimizer *o = &state->optimizers[group];
    double step = state->step ? (double)state->step : 1;
    UpdateRule rule = {
        .rate = (Real)o->rate,
        .decay = (Real)o->weight_decay,
        .momentum = (Real)o->momentum,
        .nesterov = (Real)o->nesterov,
        .unbiased_rate = (Real)(o->rate / (1 - pow(o->beta1, step))),
        .coupled_decay = o->decoupled ? 0 : (Real)o->weight_decay,
        .shrink = o->decoupled ? (Real)(1 - o->rate * o->weight_decay) : 1,
        .beta1 = (Real)o->beta1,
        .rest1 = (Real)(1 - o->beta1),
        .beta2 = (Real)o->beta2,
        .rest2 = (Real)(1 - o->beta2),
        .unbias = (Real)(1 / sqrt(1 - pow(o->beta2, step))),
        .epsilon = (Real)o->epsilon,
    };
    return rule;
}
