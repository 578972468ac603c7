// A plan in a user's words.
#pragma once

#include "runtime/plan/plan.h"

extern const char *const STAGE_TITLES[STAGE_COUNT];

Phrase describe_step(const Program *program, const Node *node);

// The width of a column that holds any of the program's sites.
int site_column_width(const Program *program);

// Adds what is done to the graph, the passes' decisions and the steps, with this batch's sizes.
gnn_status explain_plan(const Plan *plan, Batch *batch, Text *text);
