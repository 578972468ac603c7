// The changes that a user may ask for in a dataset, once it is read.
#pragma once

#include "runtime/data/edges.h"
#include "runtime/data/made_features.h"
#include "runtime/data/neighbours.h"

// The changes are made in the order of the fields.
typedef struct Changes {
    bool drop_loops, mirror, merge;
    FeatureChoice features;
    bool wants_classes, wants_amounts; // of targets that are whole numbers
    const char *positive;              // a class's name, or NULL
    const char *split;                 // a stored split's name or number, "seeded", "all", or NULL
    const PairSet *dropped;            // nodes that are to have no edge between them, or NULL
    const bool *is_dropped;            // for each edge, or NULL; these go first
    bool joins;                        // gives each rank all the edges, as any change to them does
    Vicinity vicinity; // if it sets a bound, its neighbours replace the edges before all else
    bool wants_force_field;
} Changes;

static inline Changes clean_ups_of(int32_t bits) {
    return (Changes){bits & TIDY_LOOPS, bits & TIDY_MIRROR, bits & TIDY_MERGE, .split = NULL};
}

// The command-line option for the first clean-up in these TIDY_ bits.
static inline const char *option_of(int32_t bits) {
    return bits & TIDY_LOOPS ? "--drop-loops" : bits & TIDY_MIRROR ? "--mirror" : "--merge";
}

// Makes the changes in place. Each clean-up of the edges adds a line to the dataset's notes.
gnn_status dataset_change(Dataset *dataset, Changes changes);
gnn_status dataset_change_as(Dataset *dataset, const gnn_dataset_options *options);

// Moves each edge set into a list, and leaves the dataset without edges.
gnn_status dataset_take_out_edges(Dataset *dataset, Edges *lists);

// Makes a shallow copy that can be changed while the original, which must outlive it, stays as it
// is. Its pool starts as `pool`, and the caller clears that even on failure.
gnn_status dataset_derive(const Dataset *original, Pool pool, Dataset *derived);
