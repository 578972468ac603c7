// What trainer.c leaves to others where a model is trained on samples.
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
};

// Call it in place of trainer_compile and trainer_start.
gnn_status sampled_start(Trainer *trainer, PlanRequest request, const char *settings,
                         InstanceOptions options, Sampling how, int32_t negatives,
                         Value embeddings);
void sampled_free(Sampled *sampled);
void sampled_take_split(Sampled *sampled, const uint8_t *roles);

gnn_status sampled_select_example(Trainer *trainer);
gnn_status sampled_train_epoch(Trainer *trainer, int64_t epoch, EpochProgress *progress);
gnn_status sampled_predict(Trainer *trainer, Pool *pool, Predictions *predictions);
gnn_status evaluate_links(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                          int32_t *nan_example);
