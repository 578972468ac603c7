// Evaluates a model exactly, on all of each node's edges, but a layer and a few nodes at a time.
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/interruption.h"
#include "runtime/plan/layers.h"

// It starts as zeros, and may not move.
typedef struct Layerwise {
    Pool pool;
    Cut cut;
    Session *passes; // from 0 to the cut's last
    int32_t pass_count;
    Features *kept;
    Sampler sampler;
    Sample sample;
    Interruption *interruption; // or NULL
} Layerwise;

// For a value that the session's script has traced, on that session's parameters. Call
// layerwise_free even if this fails.
gnn_status layerwise_init(Layerwise *layers, const Session *model, Value output,
                          const char *settings);
void layerwise_free(Layerwise *layers);

// The output has a row for each own node of its type, but only those of examples with one of the
// roles are computed; all for no roles. A model of pairs has none, and is then ready to score some.
gnn_status layerwise_run(Layerwise *layers, const uint8_t *roles, uint8_t wanted, Operand *output);
gnn_status layerwise_score(Layerwise *layers, const Pairs *pairs, double *scores);

// Gives back what the run has left.
void layerwise_rest(Layerwise *layers);

// Between its batches, so that another session has the memory.
void shrink_if_large(Session *session);
