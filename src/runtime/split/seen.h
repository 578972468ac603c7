// Records and recognizes the examples that a model has seen, so that a later run never calls a
// score on training examples a test score.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/pairs.h"
#include "runtime/data/seen_examples.h"

// Ranks make all of these calls together.

// Adds the dataset's links, or else its examples in these roles, to what its model had seen.
gnn_status seen_record(const Dataset *dataset, const uint8_t *roles, Pool *pool, Seen *seen);

// Drops the last bits of each key. More unseen examples then pass for seen, but never the reverse.
void seen_coarsen(Seen *seen, int bits);

// These give the part in which the dataset's model saw each example or pair. They give NULL if the
// model saw none, or if these `roles` are exactly those of its own run.
gnn_status seen_examples(const Dataset *dataset, const uint8_t *roles, Pool *pool, uint8_t **parts);
gnn_status seen_pairs(const Dataset *dataset, const Pairs *pairs, const uint8_t *roles, Pool *pool,
                      uint8_t **parts);
