// What a saved model remembers of the examples that it was trained, validated and tested on. It
// holds only hashes. split/seen.h makes and uses them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SKETCH_BUCKETS = 64, MOST_SKETCHES = 4, SEEN_BITS = 44 };

// The parts of a split, in the order of their ROLE_ bits. A lower one overrules a higher.
enum { SEEN_IN_TRAINING, SEEN_IN_VALIDATION, SEEN_IN_TEST, UNSEEN };

// The largest hash in each bucket, of a graph's edges by their ends' ids. Ids that are only row
// numbers mean the same nodes only in a graph that has many of these edges too.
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
    bool has_own_ids; // the examples' ids are more than row numbers
    Sketch sketches[MOST_SKETCHES]; // of the latest graphs that it was trained on
    int sketch_count;
} Seen;
