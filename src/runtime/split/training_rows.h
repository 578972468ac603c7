// Which nodes and edges are training rows: those that scales and categories may be learnt from.
#pragma once

#include "runtime/split/split.h"

typedef enum Standing {
    HELD_OUT,
    TRAINING,  // an example of the training set, or a node of such a graph
    BYSTANDER, // a node of a type that has no examples
} Standing;

// Gives each of the dataset's nodes its Standing, and after them each edge that is an example.
// Without options, or with no training example, all are bystanders.
gnn_status find_standings(const Dataset *dataset, const SplitOptions *options, Pool *pool,
                          uint8_t **standings);

static inline bool is_training_node(const uint8_t *standings, int32_t node) {
    return standings[node] != HELD_OUT;
}

// `id` counts within the set, and is past its edges for an added loop.
static inline bool is_training_edge(const Dataset *dataset, const uint8_t *standings,
                                    const EdgeSet *set, int32_t id, int32_t sender,
                                    int32_t receiver) {
    if (dataset->target_level == PER_EDGE && set == &dataset->edge_sets[dataset->target_set])
        return id >= set->count || standings[dataset->nodes + (int64_t)id] != HELD_OUT;
    return standings[sender] == TRAINING || standings[receiver] == TRAINING ||
           (standings[sender] == BYSTANDER && standings[receiver] == BYSTANDER);
}
