// Makes a plan: runs the passes, and then the scheduler.
#pragma once

#include "runtime/plan/plan.h"

// Reads a list such as "prune,fuse", or "all".
gnn_status parse_passes(const char *list, unsigned *passes, gnn_error *error);

// The caller clears the plan's pool, even on failure.
gnn_status plan_make(Plan *plan, Program *program, PlanRequest request);

// Runs the passes up to order_products, which decide what is computed, on the request's roots.
gnn_status arrange_program(Plan *plan, Program *program, PlanRequest request);
