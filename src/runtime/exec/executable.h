// A program and its plan. Once it is compiled it never changes, so any number of instances may run
// it, on any threads.
#pragma once

#include "runtime/exec/compute.h"
#include "runtime/plan/plan.h"

// It may not move.
typedef struct Executable {
    Program program;
    Plan plan;
    Numbers constants; // the program's literals, and then a number for each of its values
} Executable;

// Starts an empty program for data of this dataset's schema. Call executable_free even if it fails.
gnn_status executable_init(Executable *executable, const Dataset *dataset, const Pool *like);
void executable_free(Executable *executable);

// Plans what has been traced. The request is completed from `compute`, and from the script's list
// of settings, which may be NULL.
gnn_status executable_compile(Executable *executable, PlanRequest request, const Compute *compute,
                              const char *settings);
