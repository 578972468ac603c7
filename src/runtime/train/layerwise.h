// Evaluates a model exactly, on all of each node's edges, but a layer and a few nodes at a time.
// The encoder of a model that trains on the whole graph runs on all of that at once.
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
    Cut cut;
    LayerPass *passes; // from 0 to the cut's last
    int32_t pass_count;
    Features *kept;
    Sampler sampler;
    Sample sample;
    void *fetched;              // the rows of a chunk of pairs
    const uint8_t *roles;       // of the split in use, for a model that reads the training labels
    Interruption *interruption; // or NULL
} Layerwise;

// `values` are of the model's traced program: an output, and then perhaps each example's loss and
// others. They are computed with the parameters and the node order of its instance. Call
// layerwise_free even if this fails.
gnn_status layerwise_init(Layerwise *layers, const Program *program, ValueList values,
                          const Instance *model, const char *settings);
void layerwise_free(Layerwise *layers);

// The output and the losses have a row for each own node of their type, but only the rows of
// examples with one of the roles are computed; all for no roles. `losses` may be NULL. A model of
// pairs has neither, and is then ready to score some.
gnn_status layerwise_run(Layerwise *layers, const uint8_t *roles, uint8_t wanted, Operand *output,
                         Operand *losses);

// Of the values side by side, writes `to->width` columns from `first` on, in a row for each pair.
gnn_status layerwise_fetch(Layerwise *layers, const Pairs *pairs, int32_t first, const Operand *to);

// Gives back what the run has left.
void layerwise_rest(Layerwise *layers);

// Call it between an instance's samples, so that another has the memory.
void shrink_if_large(Instance *instance);
