// Hashes that recognize an example in another file, whatever the order of its rows. Saved models
// hold them, so they may never change.
#pragma once

#include "runtime/data/dataset.h"

typedef enum Trait {
    TRAIT_ID,
    TRAIT_FEATURES,      // a node's own
    TRAIT_NEIGHBOURHOOD, // the features within two hops of a node, or all of a graph
    TRAITS
} Trait;

// For each trait, an array with a hash for each node, graph or edge.
typedef struct Hashes {
    uint64_t *of[TRAITS];
} Hashes;

// Ranks make these calls together, and each gets all the hashes.
gnn_status hash_nodes(const Dataset *dataset, Pool *pool, Hashes *nodes);
gnn_status hash_graphs(const Dataset *dataset, const Hashes *nodes, Pool *pool, Hashes *graphs);

// Of the edges that have the targets: by their ends, in either order, and their own features.
gnn_status hash_edges(const Dataset *dataset, const Hashes *nodes, Pool *pool, Hashes *edges);

// Sets to 0 the hashes that occur more than once, since those identify no single example.
gnn_status clear_repeats(Pool *pool, uint64_t *hashes, int32_t count);
