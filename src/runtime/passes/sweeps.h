// What finding the sweeps (sweeps.c) tells the building of their steps (sweep_steps.c).
//
// A sweep takes the edges, a tile at a time, through a whole formula: from the rows of their ends
// to the reducers. Its sinks are the steps whose results outlast it.
#pragma once

#include "runtime/passes/passes.h"

enum { NO_SWEEP = -1 };

typedef struct Sweep {
    Rows rows; // by receiver, by sender or by type
    uint8_t stages;
    Value first_sink;
} Sweep;

typedef struct SweptValue {
    bool is_tiled;   // it is on the edges, and sweeps compute it
    bool is_exposed; // a step outside the sweeps reads it, so it is a sink too
    int32_t sweep;   // of a sink
    Value next_sink; // of the same sweep
} SweptValue;

typedef struct Sweeps {
    Sweep *items;
    int32_t count;
    SweptValue *of;
    Value *order; // the values in use, each after its inputs, and with a sweep's sinks together
    int32_t value_count;
} Sweeps;

// Replaces the program's steps on the edges by those of the sweeps.
gnn_status build_sweeps(Plan *plan, const Sweeps *sweeps, Pool *scratch);
