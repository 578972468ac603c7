// Runs each product that has a matrix for each edge type on the edges sorted by type. What comes
// before and after it follows into that order where it can, so that little has to be reordered.
#include "runtime/passes/passes.h"

enum { DEEPEST = 6 };

static LinkRef link_of(Rows edges, Side to, Side from) {
    return (LinkRef){edges.matrix, to, from, edges.hops};
}

static bool is_put_back(Node node) {
    return node.op == OP_GATHER && node.link.from == SIDE_ENTRIES_BY_TYPE;
}

// Elementwise steps are cheaper to repeat than to store.
static Value sorted(Program *p, Value value, Rows edges, int depth) {
    Node node = node_of(p, storage_of(p, value));
    if (!has_rows(node.type)) return value;
    if (is_put_back(node) && node.link.hops == edges.hops) return node.in[0];
    if (node.op == OP_GATHER && !is_of_entries(node.link.from))
        return ir_gather(p, link_of(edges, SIDE_ENTRIES_BY_TYPE, node.link.from), node.in[0]);
    LinkRef by_type = link_of(edges, SIDE_ENTRIES_BY_TYPE, SIDE_ENTRIES);
    if (class_of_op(node.op) != CLASS_ELEMENTWISE || op_has(node.op, DRAWS) ||
        node.type.width == 1 || depth == DEEPEST)
        return ir_gather(p, by_type, value);
    for (int k = 0; k < node.input_count; k++) node.in[k] = sorted(p, node.in[k], edges, depth + 1);
    node.type.rows = rows_of_side(by_type, SIDE_ENTRIES_BY_TYPE);
    return program_add(p, node);
}

// Whether it scales a product that nothing else needs.
static bool scales_product(const Rewriter *r) {
    Node old = node_of(r->program, r->old);
    for (int k = 0; r->node.op == OP_MULTIPLY && k < 2; k++) {
        if (is_put_back(node_of(r->program, r->node.in[k])) &&
            r->plan->facts[old.in[k]].uses == 1 &&
            type_of(r->program, r->node.in[1 - k]).width == 1)
            return true;
    }
    return false;
}

static Value sort_one(const Rewriter *r) {
    Program *p = r->program;
    Node node = r->node, input = node_of(p, node.in[0]);
    if (node.op == OP_AGGREGATE_SUM && node.link.from == SIDE_ENTRIES &&
        !is_of_entries(node.link.to) && is_put_back(input) && input.link.hops == node.link.hops) {
        node.in[0] = input.in[0];
        node.link.from = SIDE_ENTRIES_BY_TYPE;
        return program_add(p, node);
    }
    if (!op_has(node.op, BY_EDGE_TYPE) && !scales_product(r)) return NO_VALUE;
    Rows edges = iteration_type(p, &node).rows;
    for (int k = 0; k < node.input_count; k++) node.in[k] = sorted(p, node.in[k], edges, 0);
    if (!has_rows(node.type)) return program_add(p, node);
    node.type.rows.kind = ROWS_ENTRIES_BY_TYPE;
    return ir_gather(p, link_of(edges, SIDE_ENTRIES, SIDE_ENTRIES_BY_TYPE), program_add(p, node));
}

gnn_status sort_edges_by_type(Plan *plan) {
    return rewrite(plan, sort_one);
}
