#include "runtime/passes/edge_formulas.h"

enum { DEEPEST = 6 };

static bool is_kept_from_zero(const Program *program, Value value, int depth) {
    Node node = node_of(program, value);
    if (!has_rows(node.type) || node.op == OP_EXP) return true;
    if (node.op == OP_AT_LEAST) return node.attributes.a > 0;
    if (node.op == OP_ADD)
        return !has_rows(type_of(program, node.in[0])) || !has_rows(type_of(program, node.in[1]));
    bool keeps_that = node.op == OP_SQRT || node.op == OP_REPEAT || node.op == OP_COPY;
    return keeps_that && depth < DEEPEST && is_kept_from_zero(program, node.in[0], depth + 1);
}

static bool reaches_pole(const Program *program, Value value, int depth) {
    Node node = node_of(program, value);
    if (depth == DEEPEST || (class_of_op(node.op) != CLASS_ELEMENTWISE && node.op != OP_REPEAT))
        return false;
    bool has_pole = node.op == OP_DIVIDE || node.op == OP_LOG;
    if (has_pole && !is_kept_from_zero(program, node.in[node.op == OP_DIVIDE], 0)) return true;
    for (int k = 0; k < node.input_count; k++) {
        if (reaches_pole(program, node.in[k], depth + 1)) return true;
    }
    return false;
}

bool may_be_infinite(const Program *program, Value value) {
    return reaches_pole(program, value, 0);
}

bool has_on_edges(const Plan *plan, Op op, int32_t least_width) {
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (plan->facts[v].stages && node->op == op && is_on_edges(node->type) &&
            node->type.width >= least_width)
            return true;
    }
    return false;
}

Value count_terms(Program *p, LinkRef link) {
    Value ones = ir_broadcast(p, ir_constant(p, 1), row_type(rows_of_side(link, SIDE_ENTRIES), 1));
    return ir_aggregate(p, OP_AGGREGATE_SUM, link, ones, NO_VALUE);
}
