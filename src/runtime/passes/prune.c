// Leaves out of a training step the rows that cannot reach the loss. The loss needs the nodes at
// 0 hops, and each aggregation needs one hop more of its input than is needed of its result.
#include "runtime/passes/passes.h"

enum { UNNEEDED = -1 };

static Node narrowed(Node node, int32_t hops) {
    RowKind kind = node.type.rows.kind;
    if ((kind != ROWS_NODES && kind != ROWS_ENTRIES) || hops > node.type.rows.hops) return node;
    // A sender's edges lie all over the matrix.
    if (class_of_op(node.op) == CLASS_LINKED && node.link.to == SIDE_COLUMNS) return node;
    if (op_has(node.op, MIXES_ALL_ROWS)) return node;
    node.type.rows.hops = (int16_t)hops;
    if (class_of_op(node.op) == CLASS_LINKED) node.link.hops = hops;
    return node;
}

static int32_t hops_needed_of(const Program *program, const Node *node, int k) {
    if (op_has(node->op, MIXES_ALL_ROWS)) return ALL_HOPS;
    if (op_has(node->op, IS_SCORE))
        return rows_of_side(node->link, k ? SIDE_COLUMNS : SIDE_ROWS).hops;
    if (class_of_op(node->op) == CLASS_LINKED) {
        bool on_entries = k > 0 || node->op == OP_DENSIFY;
        return rows_of_side(node->link, on_entries ? SIDE_ENTRIES : node->link.from).hops;
    }
    return reads_by_row(program, node, k) ? iteration_type(program, node).rows.hops : ALL_HOPS;
}

// What is computed once stays whole, since evaluation shares it.
static bool stays_whole(const Plan *plan, Value value) {
    return plan->facts[value].hoisted ||
           class_of_op(node_of(plan->program, value).op) == CLASS_LEAF;
}

static void find_needs(const Plan *plan, int32_t *needs) {
    const Program *program = plan->program;
    for (Value v = 0; v < program->count; v++) needs[v] = UNNEEDED;
    for (int32_t i = 0; i < plan->root_count; i++) {
        if (plan->roots[i].stage == main_stage(plan)) needs[plan->roots[i].value] = ALL_HOPS;
    }
    for (Value v = program->count - 1; v >= 0; v--) {
        if (needs[v] == UNNEEDED || stays_whole(plan, v)) continue;
        Node node = narrowed(node_of(program, v), needs[v]);
        for (int k = 0; k < node.input_count; k++) {
            int32_t hops = hops_needed_of(program, &node, k);
            if (hops > needs[node.in[k]]) needs[node.in[k]] = hops;
        }
    }
}

gnn_status prune_rows(Plan *plan) {
    Program *program = plan->program;
    int32_t *needs;
    Value *now, count = program->count;
    TRY_ARRAY(&plan->pool, needs, count);
    TRY_ARRAY(&plan->pool, now, count);
    find_needs(plan, needs);
    for (Value v = 0; v < count; v++) {
        now[v] = v;
        if (needs[v] == UNNEEDED || stays_whole(plan, v)) continue;
        const Node wanted = narrowed(node_of(program, v), needs[v]);
        Node node = wanted;
        program->site = node.site;
        for (int k = 0; k < node.input_count; k++) {
            node.in[k] = ir_take(program, now[wanted.in[k]], hops_needed_of(program, &wanted, k));
        }
        now[v] = node.op == OP_TAKE ? node.in[0] : program_add(program, node);
    }
    for (int32_t i = 0; i < plan->root_count; i++) {
        if (plan->roots[i].stage == main_stage(plan))
            plan->roots[i].value = now[plan->roots[i].value];
    }
    pool_release(&plan->pool, needs);
    pool_release(&plan->pool, now);
    return find_facts(plan);
}
