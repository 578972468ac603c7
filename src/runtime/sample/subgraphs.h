// Samples and edge ids, in the numbers that users know. gnnrun.h describes the calls, as those of a
// gnn_sampler.
#pragma once

#include "runtime/sample/sampler.h"

enum { SAMPLE_ARRAYS = 7 };

// The state behind a gnn_sampler. It must not be moved after subgraphs_init.
typedef struct Subgraphs {
    Pool pool;
    Sampler sampler;
    Sample sample;
    int bits, threads;
    const int32_t *edge_ids; // of the dataset's entries
    void *arrays[SAMPLE_ARRAYS];
    int64_t nodes_within[MAX_LAYERS + 1], edges_within[MAX_LAYERS];
} Subgraphs;

typedef struct NodeList {
    const void *ids, *types;
    int64_t count;
} NodeList;

// Call subgraphs_free even if this fails.
gnn_status subgraphs_init(Subgraphs *source, const Dataset *dataset, Sampling how, int bits,
                          int threads, const Pool *like);
void subgraphs_free(Subgraphs *source);

gnn_status subgraphs_draw(Subgraphs *source, NodeList seeds, uint64_t seed, gnn_sample *sample);
gnn_status subgraphs_induce(Subgraphs *source, NodeList nodes, gnn_sample *sample);
gnn_status subgraphs_find_edges(Subgraphs *source, int64_t relation, const void *senders,
                                const void *receivers, int64_t count, void *edge_ids);
