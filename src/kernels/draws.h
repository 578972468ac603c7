// The random numbers of dropout, noise and shuffles, which are the same on every backend. An
// element's draw is a hash of the seed, the step, the stream and its position in the user's order,
// so no mask is ever stored, and neither the thread count nor the planner can change it.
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

// Stands for a pair of nodes where an edge's id would.
ALSO_ON_DEVICE static inline uint32_t id_of_pair(uint32_t receiver, uint32_t sender) {
    return receiver * 0x9e3779b1U + sender;
}

// Box and Muller's method takes a second draw for each element, which has these keys.
ALSO_ON_DEVICE static inline Dropout second_draw(Dropout first) {
    return with_keys(first, (uint64_t)first.second_key << 32 | first.first_key, 1);
}

// A draw's high bits, as a number between 0 and 1 that a float holds exactly.
enum { UNIFORM_SHIFT = 9 };
#define UNIFORM_OF(high_bits) (((high_bits) + (Real)0.5) / (1 << (32 - UNIFORM_SHIFT)))

// Where a random permutation of `count` places sends one. It is a Feistel network, applied until
// the result is in range, so each place is found without the others.
ALSO_ON_DEVICE static inline uint32_t shuffled_place(Dropout keys, uint32_t place, uint32_t count,
                                                     bool is_inverse) {
    enum { ROUNDS = 6 };
    int half = 3; // narrower halves would favour some permutations
    while ((uint64_t)1 << 2 * half < count) half++;
    uint64_t key = (uint64_t)keys.second_key << 32 | keys.first_key;
    uint32_t mask = (1U << half) - 1;
    do {
        for (int turn = 0; turn < ROUNDS; turn++) {
            int round = is_inverse ? ROUNDS - 1 - turn : turn, read = round % 2 * half;
            uint64_t noise = mix64(key + ((uint64_t)round << 32 | (place >> read & mask)));
            place ^= ((uint32_t)noise & mask) << (half - read);
        }
    } while (place >= count);
    return place;
}
