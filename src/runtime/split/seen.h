// A model's memory of the examples that it was trained, validated and tested on. It holds hashes
// alone, and keeps a later run from calling a score on training examples a test score.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/pairs.h"

enum { SKETCH_BUCKETS = 64, MOST_SKETCHES = 4, SEEN_BITS = 44 };

// The parts of a split, in the order of their ROLE_ bits. A lower one overrules a higher.
enum { SEEN_IN_TRAINING, SEEN_IN_VALIDATION, SEEN_IN_TEST, UNSEEN };

// The largest hash in each bucket, of a graph's edges by their ends' ids. Ids that merely count
// mean the same nodes only in a graph that has many of these edges too.
typedef struct Sketch {
    uint64_t edges;
    uint64_t largest[SKETCH_BUCKETS]; // 0 for an empty bucket
} Sketch;

// It is all zeros for a model that was not trained here.
typedef struct Seen {
    uint64_t *keys; // rising; each is the top `bits` of a hash, and then two bits for the part
    int64_t count;
    int bits;
    uint64_t digest;  // of the last split: each of its examples, and the part that it was in
    bool has_own_ids; // that are more than a count
    Sketch sketches[MOST_SKETCHES]; // of the latest graphs that it was trained on
    int sketch_count;
} Seen;

// Ranks make all of these calls together.

// Adds the dataset's links, or else its examples in these roles, to what its model had seen.
gnn_status seen_record(const Dataset *dataset, const uint8_t *roles, Pool *pool, Seen *seen);

// Drops the last bits of each key. More unseen examples then pass for seen, but never the reverse.
void seen_coarsen(Seen *seen, int bits);

// These give the part in which the dataset's model saw each example or pair. They give NULL if it
// saw none, or if these `roles` are exactly those of its own run.
gnn_status seen_examples(const Dataset *dataset, const uint8_t *roles, Pool *pool, uint8_t **parts);
gnn_status seen_pairs(const Dataset *dataset, const Pairs *pairs, const uint8_t *roles, Pool *pool,
                      uint8_t **parts);
