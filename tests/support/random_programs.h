// Random models, for tests that compare ways to run them.
#pragma once

#include "support.h"

enum { MOST_VALUES = 80 };

// From these seeds on, programs are made of formulas on the edges; are run on several threads; and
// are made of attention.
enum { FORMULA_SEEDS = 500, LARGE_SEEDS = 1000, ATTENTION_SEEDS = 2000 };

typedef struct Builder {
    Trainer *trainer;
    Program *p;
    Random random;
    Value values[MOST_VALUES]; // on node rows
    int count;
    Value updates[MOST_VALUES];
    int update_count;
    bool has_formulas;
    int place_of_force; // among the layers, or -1
} Builder;

// Whether the seed's model holds a gradient.
static inline bool has_force(uint64_t seed) {
    return seed % 3 == 2 && seed < LARGE_SEEDS;
}

static inline bool has_formulas(uint64_t seed) {
    return seed % LARGE_SEEDS >= FORMULA_SEEDS;
}

// Traces the seed's model into the trainer's program, and returns its output.
Value trace_random_model(Builder *b, Trainer *trainer, uint64_t seed);
