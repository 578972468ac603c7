// An epoch's samples, one batch after another. Each depends only on the seed, the epoch and its
// number, and not on when or where it is drawn.
#pragma once

#include <pthread.h>

#include "runtime/base/random.h"
#include "runtime/sample/sampler.h"

typedef struct LoaderSettings {
    int32_t batch_size;
    int32_t negatives; // for each link
    int threads;
    bool skips_last_hop;
    bool lists_only_pairs; // for steps on the whole graph
} LoaderSettings;

// It may not move.
typedef struct Loader {
    LoaderSettings settings;
    Sampler sampler;
    int32_t *examples, example_count; // nodes, or else training links, shuffled
    uint64_t key;
    int32_t next;
    Sample samples[2]; // in turn
    bool has_next, has_helper;
    pthread_t helper;
} Loader;

// Call loader_free even if this fails.
gnn_status loader_init(Loader *loader, const Dataset *dataset, Sampling how,
                       LoaderSettings settings, Pool *pool);
void loader_free(Loader *loader);

void loader_start(Loader *loader, const uint8_t *roles, uint64_t seed, int64_t epoch);

// NULL after the last. A sample lasts until the next is taken.
gnn_status loader_take(Loader *loader, const Sample **sample);

// Starts on the next sample in the background, if there are cores for it.
void loader_look_ahead(Loader *loader);

// For a caller that draws the samples itself, and counts them in `next`.
bool loader_has_ended(const Loader *loader);
Draw loader_next_draw(const Loader *loader, Random *random);

// Waits for the background.
void loader_rest(Loader *loader);
