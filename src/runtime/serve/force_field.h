// A context of a force field, which makes its own graph from a caller's atoms.
#pragma once

#include "runtime/base/region.h"
#include "runtime/data/neighbours.h"

typedef struct Context Context;

// The candidates are the pairs within the radius and a skin. They hold all the neighbours until
// some atom has moved by half of the skin.
typedef struct SkinList {
    Region region; // of all that follows, until the candidates are found again
    bool is_valid;
    int32_t count;
    Lattice lattice;
    double skin, *anchors; // where the atoms then were
    Neighbours candidates;
    // The candidates that are within the radius now, as CSR by receiver.
    int32_t *starts, *senders;
    double *vectors, *derivatives; // of each edge, and of the energy by that
} SkinList;

gnn_status context_forces(Context *context, const gnn_atoms *atoms, gnn_forces *result);
