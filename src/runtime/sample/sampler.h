// Neighbour sampling. A sample lists its nodes hop by hop, the seeds first. Each node that is not
// of the last hop has some of its incoming edges, drawn once, as in PyG. So a layer's block is a
// prefix of the nodes and of the entries.
#pragma once

#include "runtime/base/limits.h"
#include "runtime/data/dataset.h"
#include "runtime/data/pairs.h"

enum { MAX_LAYERS = ALL_HOPS - 1, EVERY_EDGE = -1 };

typedef struct Sampling {
    int layers;
    const int32_t *fanouts; // for each layer from the seeds outward, and within it each relation
    bool per_relation;      // or else a layer has one fanout
    bool replaces;
    const char *by; // "edge_mask", "edge_prob", "edge_weight" or NULL
    double fill;    // for a relation without that mask or those probabilities
} Sampling;

typedef struct Sampler {
    const Dataset *dataset;
    Sampling how;
    bool splits_relations; // each relation has its own draw
    int32_t *order;        // each row's entries sorted by relation; NULL if no sorting is needed
    float *chances;        // of each entry, or NULL
    int32_t *place;        // of each node in the sample that is being drawn, or else -1
    // Where this is set, each rank draws the edges of its own nodes, and its sample has only those
    // nodes. Together they have what one process would. A halo's senders have no `column`.
    Ranks *ranks;
} Sampler;

// A new Sample is all zeros except for its pool. It keeps its arrays from one draw to the next.
typedef struct Sample {
    Pool pool;
    int layers;
    int32_t reach[MAX_LAYERS + 1]; // how many nodes are within each number of hops
    int32_t *nodes;                // by the dataset's numbers
    int32_t *start;                // of each node's entries, up to the last hop
    // For each entry:
    int32_t *entry, *sender; // in the dataset
    int32_t *column;         // the sender's place in `nodes`
    float *scale;            // how many of the graph's edges this one stands for
    // The pairs to be scored, which the caller fills in.
    Pairs pairs;
    PairSet hidden; // seeds whose edges to each other cannot be drawn
    int32_t *seeds;
} Sample;

typedef struct Draw {
    const int32_t *seeds; // repeats count once
    int32_t count;
    uint64_t key; // seeds the random draw of each node's edges
    int threads;
    bool skips_last_hop; // the last hop's nodes are not listed, and their columns are 0
} Draw;

// The sampler's arrays are allocated in `pool`.
gnn_status sampler_init(Sampler *sampler, const Dataset *dataset, Sampling how, Pool *pool);
gnn_status sampler_draw(const Sampler *sampler, Draw draw, Sample *sample);

// Makes the induced subgraph of `nodes`, as a sample of one layer.
gnn_status sampler_induce(const Sampler *sampler, const int32_t *nodes, int32_t count,
                          Sample *sample);

// Sets the sample's `seeds` to the senders and then the receivers.
gnn_status list_ends(const Pairs *pairs, Sample *sample);

// The number of nodes whose edges were drawn: all but those of the last hop.
static inline int32_t expanded_in(const Sample *sample) {
    return sample->layers ? sample->reach[sample->layers - 1] : 0;
}

static inline int32_t entries_in(const Sample *sample) {
    return sample->start[expanded_in(sample)];
}

// ---- From draws.c ----

// These may run on any thread. The first counts the entries that the second writes.
int64_t count_draws(const Sampler *sampler, const Sample *sample, int hop, int32_t node);
void draw_edges(const Sampler *sampler, const Sample *sample, int hop, int32_t place, uint64_t key);
