// Random numbers for initial weights, splits and shuffles: SplitMix64, one stream per purpose.
#pragma once

#include <stdint.h>

#include "kernels/hash.h"

typedef struct Random {
    uint64_t state;
} Random;

// Streams of different purposes or indices are unrelated, so none depends on the use of another.
Random random_stream(uint64_t seed, const char *purpose, uint64_t index);

static inline uint64_t random_bits(Random *random) {
    return next_bits(&random->state);
}

double random_uniform(Random *random); // in [0, 1)
double random_normal(Random *random);
void random_shuffle(Random *random, int32_t *items, int32_t count);
