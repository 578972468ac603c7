// Dropout's random numbers, which are the same on every backend. An element's draw is a hash of
// the seed, the step, the stream and its position in the user's order, so no mask is ever stored,
// and neither the thread count nor the planner can change it.
#pragma once

#include <stdint.h>

#include "kernels/backend.h"
#include "kernels/hash.h"
#include "kernels/real.h"

typedef struct Dropout {
    uint32_t first_key, second_key;
    int32_t threshold; // an element is kept when its draw, as a signed number, is at least this
    Real scale;
} Dropout;

// A device keeps this key in its memory, so that a replayed step draws anew.
static inline uint64_t key_of_step(const RunState *state) {
    return mix64(mix64(state->seed + 0x9e3779b97f4a7c15U) + (uint64_t)state->step);
}

static inline Dropout dropout_at_rate(double rate) {
    Dropout dropout = {0, 0, (int32_t)((int64_t)(rate * 4294967296.0) + INT32_MIN),
                       (Real)(1 / (1 - rate))};
    return dropout;
}

ALSO_ON_DEVICE static inline Dropout with_keys(Dropout dropout, uint64_t step_key, int64_t stream) {
    uint64_t key = mix64(step_key + (uint64_t)stream);
    dropout.first_key = (uint32_t)key;
    dropout.second_key = (uint32_t)(key >> 32);
    return dropout;
}

static inline Dropout dropout_for(const Step *step, const RunState *state) {
    return with_keys(dropout_at_rate(step->attributes.a), key_of_step(state),
                     step->attributes.stream);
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
