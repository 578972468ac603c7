// Evaluates a model exactly, on all of each node's edges, but a layer and a few nodes at a time.
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/interruption.h"
#include "runtime/planner/layers.h"

typedef struct LayerPass {
    Executable executable;
    Instance instance;
} LayerPass;

// It starts as zeros, and may not move.
typedef struct Layerwise {
    Pool pool;
    Type output;
    bool has_losses; // in one more column, after the output's
    Cut cut;
    LayerPass *passes; // from 0 to the cut's last
    int32_t pass_count;
    Features *kept;
    Sampler sampler;
    Sample sample;
    const uint8_t *roles;       // of the split in use, for a model that reads the training labels
    Interruption *interruption; // or NULL
} Layerwise;

// `values` are of the model's traced program: an output, and perhaps each example's loss. They are
// computed with the parameters and the node order of its instance. Call layerwise_free even if this
// fails.
gnn_status layerwise_init(Layerwise *layers, const Program *program, ValueList values,
                          const Instance *model, const char *settings);
void layerwise_free(Layerwise *layers);

// The output and the losses have a row for each own node of their type, but only the rows of
// examples with one of the roles are computed; all for no roles. `losses` may be NULL. A model of
// pairs has neither, and is then ready to score some.
gnn_status layerwise_run(Layerwise *layers, const uint8_t *roles, uint8_t wanted, Operand *output,
                         Operand *losses);

// `total_loss` may be NULL.
gnn_status layerwise_score(Layerwise *layers, const Pairs *pairs, double *scores,
                           double *total_loss);

// Gives back what the run has left.
void layerwise_rest(Layerwise *layers);

// Call it between an instance's batches, so that another has the memory.
void shrink_if_large(Instance *instance);
