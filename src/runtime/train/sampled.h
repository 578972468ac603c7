// What trainer.c leaves to others where a model is trained on samples, or on batches of links.
#pragma once

#include "runtime/exec/device_sampler.h"
#include "runtime/train/layerwise.h"
#include "runtime/train/loader.h"
#include "runtime/train/trainer.h"

struct Sampled {
    Loader loader;
    const char *why_on_host; // NULL where a device draws the samples
    DeviceSampler on_device; // zeros until an epoch needs it
    Layerwise evaluation;
    Value embeddings; // what a model of pairs predicts in place of its output; or NO_VALUE
    const char *settings;
    // The evaluation's columns that hold its RankingFactors, one after the other. Without those,
    // the width is 0.
    int32_t first_factor, factor_width;
};

typedef struct SampledOptions {
    Sampling how;
    int32_t negatives; // for each link
    Value embeddings;
    bool is_whole;  // each batch of links runs on the whole graph, and nothing is sampled
    bool is_ranked; // its evaluation scores all candidates
} SampledOptions;

// Call it in place of trainer_compile and trainer_start.
gnn_status sampled_start(Trainer *trainer, PlanRequest request, const char *settings,
                         InstanceOptions options, SampledOptions sampling);
void sampled_free(Sampled *sampled);
void sampled_take_split(Sampled *sampled, const uint8_t *roles);

gnn_status sampled_select_example(Trainer *trainer);
gnn_status sampled_train_epoch(Trainer *trainer, int64_t epoch, EpochProgress *progress);
gnn_status sampled_predict(Trainer *trainer, Pool *pool, Predictions *predictions);

// Like layerwise_fetch, but fails where a number is NaN.
gnn_status fetch_scores(Trainer *trainer, const Pairs *pairs, int32_t first, const Operand *to);
