// Joins a group over edges with the groups over their receivers that come before and after it. The
// backend then takes a block of receivers and its edges through all of them, and attention's scores
// are still in the cache for their softmax, as its weights are for their sum.
#include "runtime/schedule/schedule.h"

static const Node *node_at(const Plan *plan, const Stage *stage, int32_t step) {
    return &plan->program->nodes[stage->steps[step]];
}

static Rows receivers_of(Rows edges) {
    return rows_of_side((LinkRef){.matrix = edges.matrix, .hops = edges.hops}, SIDE_ROWS);
}

Type group_type(const Plan *plan, const Stage *stage, Span span) {
    if (span.edges.kind == ROWS_ENTRIES) return row_type(receivers_of(span.edges), 1);
    return iteration_type(plan->program, node_at(plan, stage, span.first));
}

bool runs_over_edges(const Plan *plan, Span span, const Node *node) {
    return span.edges.kind == ROWS_ENTRIES &&
           iteration_type(plan->program, node).rows.kind == ROWS_ENTRIES;
}

bool reads_own_edges(const Node *node, int k) {
    if (node->link.to != SIDE_ROWS || !is_graph_matrix(node->link.matrix)) return false;
    if (!op_has(node->op, IS_AGGREGATE)) return op_has(node->op, IS_SOFTMAX);
    return k == 0 ? node->link.from == SIDE_ENTRIES
                  : k == edge_weight_input(node->op) &&
                        has_edge_weights(node->op, node->attributes, node->input_count);
}

// Products fetch ahead, and bfloat16 is widened, only for the rows that a group runs over.
static bool may_run_inside(const Plan *plan, Value value) {
    const Node *node = &plan->program->nodes[value];
    bool is_plain = !op_has(node->op, IS_PRODUCT) && dtype_of(plan, value) != DTYPE_BF16;
    for (int k = 0; k < node->input_count; k++) {
        is_plain &=
            !reads_by_row(plan->program, node, k) || dtype_of(plan, node->in[k]) != DTYPE_BF16;
    }
    return is_plain;
}

static bool all_run_along(const Plan *plan, const Stage *stage, Span span, Rows edges) {
    for (int32_t i = span.first; i < span.first + span.count; i++) {
        const Node *node = node_at(plan, stage, i);
        Rows over = iteration_type(plan->program, node).rows;
        bool fits = same_rows(over, edges) ? may_run_inside(plan, stage->steps[i])
                                           : same_rows(over, receivers_of(edges));
        if (!fits || node->sweep || runs_alone(plan, node) ||
            class_of_op(node->op) == CLASS_BETWEEN_RANKS)
            return false;
    }
    return true;
}

// Whether a block of the reader needs only the same block of its input. A softmax among a sender's
// edges neither reads nor writes so, and thus stays alone.
static bool keeps_to_block(const Program *program, const Node *reader, int k) {
    const Node *source = &program->nodes[reader->in[k]];
    bool is_in_order =
        op_has(source->op, IS_SOFTMAX) ? source->link.to == SIDE_ROWS : writes_by_row(source->op);
    return is_in_order && class_of_op(source->op) != CLASS_VIEW &&
           (reads_by_row(program, reader, k) || reads_own_edges(reader, k));
}

// The rows of the edge values that pass between two groups, if all that passes keeps to its block.
static Rows edges_between(const Plan *plan, const Stage *stage, Span before, Span after) {
    Rows edges = all_rows(ROWS_NONE);
    for (int32_t i = after.first; i < after.first + after.count; i++) {
        const Node *node = node_at(plan, stage, i);
        for (int k = 0; k < node->input_count; k++) {
            if (!is_step_of(stage, before, source_of(plan->program, node, k))) continue;
            if (!keeps_to_block(plan->program, node, k)) return all_rows(ROWS_NONE);
            Rows rows = type_of(plan->program, node->in[k]).rows;
            if (rows.kind == ROWS_ENTRIES && is_graph_matrix(rows.matrix)) edges = rows;
        }
    }
    return edges;
}

static bool can_join(const Plan *plan, const Stage *stage, Span before, Span after, Span *both) {
    *both = (Span){.first = before.first, .count = before.count + after.count};
    if (both->count > MOST_ROW_STEPS) return false;
    both->edges = edges_between(plan, stage, before, after);
    return both->edges.kind != ROWS_NONE && all_run_along(plan, stage, *both, both->edges);
}

// A joined group gives all of a receiver's edges to one thread. That would leave the others idle
// where a block of hubs could hold a sixteenth of the edges.
static bool has_heavy_hubs(const Dataset *dataset) {
    enum { SHARE = 16, BLOCK_ROWS = 48, LEAST_HUB_EDGES = 1024 };
    const int32_t *start = dataset->edges.start;
    int32_t heavy = start[dataset->nodes] / SHARE, of_hubs = 0;
    for (int32_t node = 0; node < dataset->nodes; node++) {
        int32_t edges = start[node + 1] - start[node];
        if (edges >= LEAST_HUB_EDGES && edges > heavy / BLOCK_ROWS) of_hubs += edges;
    }
    return of_hubs > heavy;
}

void join_edge_groups(Plan *plan, StageId id) {
    if (plan->fusion != FUSES_ROWS) return;
    Stage *stage = &plan->stages[id];
    int32_t count = 0;
    for (int32_t g = 0; g < stage->group_count; g++) {
        Span both;
        if (!count || !can_join(plan, stage, stage->groups[count - 1], stage->groups[g], &both)) {
            stage->groups[count++] = stage->groups[g];
            continue;
        }
        // Asked only before the first join, since it reads every node.
        if (count == g && has_heavy_hubs(plan->program->dataset)) return;
        stage->groups[count - 1] = both;
    }
    stage->group_count = count;
}
