// On a device, leaves dropout and the reordering of edges to the kernels that read their results.
// Those then take the original as they go, and no copy is written or read.
#include "runtime/passes/passes.h"

enum { WIDEST_PRODUCT = 64 }; // with a wider result, each number would be drawn several times

static bool can_read_view(const Plan *plan, const Node *reader, int k, Op op) {
    const Program *p = plan->program;
    if (reader->sweep) return false;
    if (op_has(reader->op, IS_AGGREGATE))
        return k == edge_weight_input(reader->op) && has_heads(p, reader);
    if (op != OP_DROPOUT) return false;
    if (reader->op == OP_SOFTMAX_GRADIENT) return k == 1;
    int32_t other = reader->op == OP_OUTER ? type_of(p, reader->in[!k]).width : reader->type.width;
    return op_has(reader->op, IS_PRODUCT) && input_role(reader->op, k) == 'r' && k < 2 &&
           other <= WIDEST_PRODUCT && plan->request.settings.products == PRODUCTS_AUTO &&
           !plan->request.settings.tf32 && !plan->request.stores_bf16;
}

static bool reorders_edges(const Node *node) {
    return node->op == OP_GATHER && node->link.to == SIDE_ENTRIES_BY_COLUMN &&
           node->link.from == SIDE_ENTRIES;
}

// Otherwise the kernel that makes the original can apply dropout, and store only that result.
static bool is_stored_anyway(const Plan *plan, Value value) {
    Op op = node_of(plan->program, value).op;
    return plan->facts[value].uses > 1 || plan->facts[value].hoisted || op_has(op, IS_SCORE) ||
           class_of_op(op) == CLASS_VIEW || class_of_op(op) == CLASS_LEAF;
}

static Value make_view(const Rewriter *r) {
    const bool *is_view = r->context;
    if (!is_view[r->old]) return NO_VALUE;
    Node view = r->node;
    view.op = view.op == OP_DROPOUT ? OP_DROPPED : OP_REORDERED;
    return program_add(r->program, view);
}

// Readers come after what they read, so each value's are known when it is reached.
static void find_views(const Plan *plan, int32_t *able_readers, bool *is_view) {
    for (Value v = plan->program->count - 1; v >= 0; v--) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages) continue;
        bool may_be =
            reorders_edges(node) || (node->op == OP_DROPOUT && is_stored_anyway(plan, node->in[0]));
        is_view[v] = may_be && !node->sweep && !plan->facts[v].hoisted &&
                     able_readers[v] == plan->facts[v].uses;
        for (int k = 0; k < node->input_count; k++) {
            Op op = node_of(plan->program, node->in[k]).op;
            able_readers[node->in[k]] +=
                is_view[v] ? reorders_edges(node) : can_read_view(plan, node, k, op);
        }
    }
}

gnn_status make_views(Plan *plan) {
    int32_t *able_readers;
    bool *is_view;
    TRY_ZEROS(&plan->pool, able_readers, plan->program->count);
    TRY_ZEROS(&plan->pool, is_view, plan->program->count);
    find_views(plan, able_readers, is_view);
    TRY(rewrite_with(plan, make_view, is_view));
    pool_release(&plan->pool, able_readers);
    pool_release(&plan->pool, is_view);
    return GNN_OK;
}
