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
