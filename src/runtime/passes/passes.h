// The passes that rewrite a program, in the order in which planner.c runs them.
#pragma once

#include "runtime/plan/rewrite.h"

gnn_status watch_values(Plan *plan);
gnn_status scale_sums(Plan *plan);
gnn_status merge_relations(Plan *plan);
gnn_status rearrange_edge_formulas(Plan *plan);
gnn_status raise_messages(Plan *plan);
gnn_status raise_attention(Plan *plan); // the last part of raise_messages
gnn_status keep_features_sparse(Plan *plan, bool products);
gnn_status order_products(Plan *plan);
gnn_status prune_rows(Plan *plan);
gnn_status read_stored_rows(Plan *plan);
gnn_status add_asked_gradients(Plan *plan);
gnn_status add_optimizer_steps(Plan *plan, Value loss);
gnn_status drop_marks(Plan *plan);
gnn_status simplify(Plan *plan);
gnn_status move_shared_factors(Plan *plan); // also a part of rearrange_edge_formulas
gnn_status distribute(Plan *plan);
gnn_status fuse_epilogues(Plan *plan);
gnn_status sort_edges_by_type(Plan *plan);
gnn_status make_sweeps(Plan *plan);
gnn_status make_views(Plan *plan);
gnn_status choose_bf16(Plan *plan);

bool skips_last_hop(const Plan *plan);
