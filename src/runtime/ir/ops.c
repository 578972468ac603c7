#include "runtime/ir/ops.h"

const OpInfo OPS[OP_COUNT] = {
#define OPERATION(op, op_class, inputs, shape, attributes, flags, gradient, name, description) \
    {name, description, SHAPE_##shape, attributes},
#include "kernels/op_table.h"
};

Type iteration_type(const Program *program, const Node *node) {
    if (op_has(node->op, IS_SOFTMAX))
        return row_type(rows_of_side(node->link, node->link.to), node->type.width);
    if (op_has(node->op, UPDATES_ROWS)) return type_of(program, node->in[1]);
    return op_has(node->op, SUMS_OVER_ROWS) || ends_sweep(node) ? type_of(program, node->in[0])
                                                                : node->type;
}

bool has_heads(const Program *program, const Node *node) {
    if (op_has(node->op, IS_SCORE)) return node->type.width > 1;
    return op_has(node->op, IS_AGGREGATE) && !ends_sweep(node) &&
           has_edge_weights(node->op, node->attributes, node->input_count) &&
           type_of(program, node->in[edge_weight_input(node->op)]).width > 1;
}

bool reads_by_row(const Program *program, const Node *node, int k) {
    if (ends_sweep(node)) return true;
    Type over = iteration_type(program, node), input = type_of(program, node->in[k]);
    return input_role(node->op, k) == 'r' && has_rows(input) == has_rows(over) &&
           input.height == over.height;
}
