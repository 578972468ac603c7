// Cuts an evaluation into passes that each look at most one hop away, so that each can run on a few
// nodes at a time. What a later pass needs of an earlier one is kept, with a row for every node.
#pragma once

#include "runtime/plan/plan.h"

typedef struct Kept {
    Value value; // in the cut's program
    Type type;
    int32_t made_in, last_read_in;
} Kept;

typedef struct Cut {
    Program program; // a copy, as the first passes of the planner leave it
    Plan plan;
    bool is_whole; // the first pass is on the whole graph, and computes all that has node rows
    int32_t *pass_of;
    int32_t last_pass;
    Kept *kept; // the first is the output
    int32_t kept_count;
    int32_t *kept_as; // of each value, or -1
} Cut;

// How many hops away a traced value looks. It fails if that cannot be done on samples, but leaves
// the program usable.
gnn_status count_hops(Program *program, Value value, bool is_training, Pool *scratch, int *hops);

// The cut's output is the values side by side. It may not move. Call cut_free even if this fails.
gnn_status cut_init(Cut *cut, const Program *program, ValueList values, bool is_whole,
                    PlanRequest request);
void cut_free(Cut *cut);

// Call it from the last pass to the first. It adds the pass to a new program. The outputs of its
// evaluation are the kept values that the pass makes, in their order.
gnn_status cut_pass(Cut *cut, int32_t pass, Program *program, PlanRequest *request);
