#include "runtime/ir/gradient.h"

#include "runtime/ir/build.h"
#include "runtime/ir/gradient_rules.h"

// Sums over the axes along which a value of type `wanted` was broadcast.
static Value undo_broadcast(Program *program, Value g, Type wanted) {
    Type type = type_of(program, g);
    if (has_rows(type) != has_rows(wanted) || type.height != wanted.height) {
        g = ir_column_sum(program, g);
    }
    return type.width == wanted.width ? g : ir_row_sum(program, g);
}

gnn_status differentiate(Program *program, Value loss, Value *gradients) {
    for (Value v = 0; v < loss; v++) gradients[v] = NO_VALUE;
    gradients[loss] = ir_constant(program, 1);
    program->backward = true;
    for (Value v = loss; v >= 0 && !program->status; v--) {
        Derivation d = {program, node_of(program, v), v, gradients[v], 0};
        if (d.g == NO_VALUE || !d.node.learns) continue;
        program->site = d.node.site;
        for (; d.input < d.node.input_count; d.input++) {
            Value input = d.node.in[d.input];
            if (!node_of(program, input).learns) continue;
            Value g = GRADIENT_RULES[d.node.op](&d);
            if (g == NO_VALUE) continue;
            g = undo_broadcast(program, g, type_of(program, input));
            Value earlier = gradients[input];
            gradients[input] = earlier == NO_VALUE ? g : ir_binary(program, OP_ADD, earlier, g);
        }
    }
    program->backward = false;
    return program->status;
}
