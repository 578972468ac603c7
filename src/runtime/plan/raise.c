// Turns g:sum(w * g:src(x)) and (g:dst(x) * g:src(y)):sum() into sparse products, so that no
// message is ever stored. This comes before differentiation, which would otherwise keep the
// messages for the backward pass.
#include "runtime/plan/passes.h"

enum { MOST_FACTORS = 8 };

// A message as the sender's row, times one number for each edge.
typedef struct Message {
    Value x, factors;
} Message;

static Message split_message(Program *program, Value value, int depth) {
    Node node = node_of(program, value);
    if (node.op == OP_GATHER && node.link.from == SIDE_COLUMNS) {
        return (Message){node.in[0], NO_VALUE};
    }
    int sides = depth == MOST_FACTORS ? 0 : node.op == OP_MULTIPLY ? 2 : node.op == OP_DIVIDE;
    for (int k = 0; k < sides; k++) {
        Value factor = node.in[1 - k];
        if (type_of(program, factor).width != 1) continue;
        Message message = split_message(program, node.in[k], depth + 1);
        if (message.x == NO_VALUE) continue;
        if (message.factors == NO_VALUE && node.op == OP_MULTIPLY) {
            message.factors = factor;
        } else {
            Value earlier = message.factors == NO_VALUE ? ir_constant(program, 1) : message.factors;
            message.factors = ir_binary(program, node.op, earlier, factor);
        }
        return message;
    }
    return (Message){NO_VALUE, NO_VALUE};
}

static Value raise_dot(Program *program, Node product) {
    for (int k = 0; product.op == OP_MULTIPLY && k < 2; k++) {
        Node x = node_of(program, product.in[k]), y = node_of(program, product.in[1 - k]);
        if (x.op == OP_GATHER && x.link.from == SIDE_ROWS && y.op == OP_GATHER &&
            y.link.from == SIDE_COLUMNS && same_type(x.type, y.type)) {
            return ir_dot(program, x.link, x.in[0], y.in[0]);
        }
    }
    return NO_VALUE;
}

static Value raise_one(const Rewriter *r) {
    const Node *node = &r->node;
    if (node->op == OP_ROW_SUM) return raise_dot(r->program, node_of(r->program, node->in[0]));
    if (!is_aggregate(node->op) || node->link.from != SIDE_ENTRIES) return NO_VALUE;
    Message message = split_message(r->program, node->in[0], 0);
    if (message.x == NO_VALUE) return NO_VALUE;
    if (message.factors != NO_VALUE) {
        Node factors = node_of(r->program, message.factors);
        if (node->op != OP_AGGREGATE_SUM && factors.learns) return NO_VALUE;
        if (!has_rows(factors.type)) {
            Type type = row_type(rows_of_side(node->link, SIDE_ENTRIES), 1);
            message.factors =
                ir_node(r->program, OP_COPY, type, (Attributes){0}, 1, &message.factors);
        }
    }
    LinkRef link = relink(node->link, SIDE_ROWS, SIDE_COLUMNS);
    return ir_aggregate(r->program, node->op, link, message.x, message.factors);
}

gnn_status raise_messages(Plan *plan) {
    return rewrite(plan, raise_one);
}
