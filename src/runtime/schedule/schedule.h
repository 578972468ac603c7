// Orders a stage's steps, groups them, and gives each result a place.
#pragma once

#include "runtime/plan/rewrite.h"

gnn_status schedule_stage(Plan *plan, StageId id);
void join_edge_groups(Plan *plan, StageId id);
gnn_status assign_storage(Plan *plan, StageId id);

// What a group runs over; for one that has Span.edges, the receivers.
Type group_type(const Plan *plan, const Stage *stage, Span span);

// Whether a step of the group runs over Span.edges.
bool runs_over_edges(const Plan *plan, Span span, const Node *node);

// Whether each receiver reads only its own edges of input k.
bool reads_own_edges(const Node *node, int k);
