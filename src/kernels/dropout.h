// Dropout's random numbers, which are the same on every backend. An element's draw is a hash of
// the seed, the step, the stream and its position in the user's order, so no mask is ever stored,
// and neither the thread count nor the planner can change it.
#pragma once

#include <stdint.h>

#include "kernels/backend.h"
#include "kernels/hash.h"

typedef struct Dropout {
    uint32_t first_key, second_key;
    int32_t threshold; // an element is kept when its draw, as a signed number, is at least this
    float scale;
} Dropout;

static inline Dropout dropout_for(const Step *step, const RunState *state) {
    uint64_t key = mix64(state->seed + 0x9e3779b97f4a7c15U);
    key = mix64(mix64(key + (uint64_t)state->step) + (uint64_t)step->attributes.index);
    double rate = step->attributes.a;
    return (Dropout){
        .first_key = (uint32_t)key,
        .second_key = (uint32_t)(key >> 32),
        .threshold = (int32_t)((int64_t)(rate * 4294967296.0) + INT32_MIN),
        .scale = (float)(1 / (1 - rate)),
    };
}

// Turns positions into draws, in place. It is a macro so that it serves scalars and vectors.
#define DROPOUT_DRAW(bits, dropout)     \
    do {                                \
        (bits) += (dropout).first_key;  \
        (bits) ^= (bits) >> 16;         \
        (bits) *= 0x21f0aaadU;          \
        (bits) ^= (dropout).second_key; \
        (bits) ^= (bits) >> 15;         \
        (bits) *= 0x735a2d97U;          \
    } while (0)
