// What the tests of contexts share: a model, and a stream of small graphs for it.
#pragma once

#include "support.h"

enum {
    FEATURES = 37,
    EDGE_FEATURES = 3,
    MOST_NODES = 45,
    MOST_EDGES = 2 * MOST_NODES,
    OUTPUTS = 2
};

// Of most kinds of step, with both gradients.
gnn_model_options molecule_model(void);

// It may not move.
typedef struct Molecule {
    int32_t senders[MOST_EDGES], receivers[MOST_EDGES];
    float x[MOST_NODES * FEATURES], bonds[MOST_EDGES * EDGE_FEATURES];
    gnn_graph graph;
    gnn_matrix features, edge_features;
} Molecule;

// Molecule 0 is the largest.
void make_molecule(Molecule *molecule, uint64_t number);

typedef struct Answer {
    float output[OUTPUTS], of_nodes[MOST_NODES * FEATURES], of_edges[MOST_EDGES * EDGE_FEATURES];
} Answer;

gnn_status answer(gnn_context *context, const Molecule *molecule, Answer *answer, gnn_error *error);
bool have_the_same_bits(const Answer *a, const Answer *b);
