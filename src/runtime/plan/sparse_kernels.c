// What a plan asks of the graph's layout: which of its steps may run on tiles, and what a new order
// of the nodes could gain.
#include "runtime/plan/rewrite.h"

enum {
    LEAST_TILED_WIDTH = 16, // an mma's features
    CACHED_FLOATS = 512 << 10,
};

static int32_t gathered_width(const Plan *plan, const Node *node) {
    return type_of(plan->program, node->in[0]).width;
}

const char *why_untiled(const Plan *plan, const Node *node) {
    Tiling tiling = plan->request.settings.tiles.tiling;
    if (tiling == TILING_OFF) return "the plan says tiling = \"off\"";
    if (plan->request.backend->real == DTYPE_F64) return "they are not used in float64";
    if (node->op != OP_AGGREGATE_SUM && node->op != OP_DOT) return "they only multiply and add";
    if (is_of_entries(node->link.from) || node->link.matrix.kind == MATRIX_MEMBERS ||
        has_groups(node->link.matrix) || has_one_entry_per_row(node->link.matrix)) {
        return "no two rows share an input";
    }
    if (has_heads(plan->program, node)) return "each head has edge weights of its own";
    if (tiling == TILING_ON) return NULL;
    if (!plan->request.fixed_data)
        return "a batch is used once, which does not repay condensing it";
    return gathered_width(plan, node) < LEAST_TILED_WIDTH ? "the width is under 16" : NULL;
}

OrderRequest order_request(const Plan *plan, int64_t nodes, bool has_tiles) {
    const PlanSettings *settings = &plan->request.settings;
    OrderRequest request = {.kind = settings->order, .tiles = settings->tiles};
    if (!plan->request.fixed_data || !runs_pass(plan, PASS_REORDER)) request.kind = ORDER_OWN;
    bool may_tile = false;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages || class_of_op(node->op) != CLASS_LINKED ||
            !is_graph_matrix(node->link.matrix)) {
            continue;
        }
        request.for_cache |=
            runs_often(plan, v) && nodes * gathered_width(plan, node) > CACHED_FLOATS;
        may_tile |= has_tiles && !why_untiled(plan, node);
    }
    if (!may_tile) request.tiles.tiling = TILING_OFF;
    return request;
}
