// Which nodes and edges are training rows: those that scales and categories may be learnt from.
#pragma once

#include "runtime/split/split.h"

typedef enum Standing {
    HELD_OUT,
    TRAINING,  // an example of the training set, or a node of such a graph
    BYSTANDER, // a node of a type that has no examples
} Standing;

// Gives each of the dataset's nodes its Standing. Without options, or with no training example, all
// nodes are bystanders.
gnn_status find_standings(const Dataset *dataset, const SplitOptions *options, Pool *pool,
                          uint8_t **standings);

static inline bool is_training_node(const uint8_t *standings, int32_t node) {
    return standings[node] != HELD_OUT;
}

static inline bool is_training_edge(const uint8_t *standings, int32_t sender, int32_t receiver) {
    return standings[sender] == TRAINING || standings[receiver] == TRAINING ||
           (standings[sender] == BYSTANDER && standings[receiver] == BYSTANDER);
}
