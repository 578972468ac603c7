// Makes a program for one process into that of each rank. It comes after differentiation, so the
// backward pass needs no rules of its own: a step that reads senders gets their halo, one that
// writes to senders returns the halo's part, and a sum over rows goes on over the ranks.
#include <float.h>

#include "runtime/passes/passes.h"

static LinkRef link_for(MatrixKind kind, Rows nodes, Side to, Side from) {
    return (LinkRef){matrix_for(kind, nodes.type), to, from, nodes.hops};
}

static Type as_rows(Type type, RowKind kind) {
    type.rows.kind = kind;
    return type;
}

static Value with_halo(Program *p, Value x) {
    Type type = type_of(p, x);
    Value sent = ir_gather(p, link_for(MATRIX_SENT, type.rows, SIDE_ROWS, SIDE_COLUMNS), x);
    return ir_node(p, OP_HALO, as_rows(type, ROWS_EXTENDED), (Attributes){0}, 2,
                   (Value[]){x, sent});
}

// The same aggregate, but a maximum is the lowest number where there are no entries.
static Value aggregate(Program *p, Node node) {
    Value result = program_add(p, node), one = ir_constant(p, 1);
    if (node.op != OP_AGGREGATE_MAX) return result;
    node.op = OP_AGGREGATE_SUM;
    node.in[0] = ir_broadcast(p, one, with_width(type_of(p, node.in[0]), 1));
    node.type.width = 1;
    Value has_any = ir_unary(p, OP_SIGN, program_add(p, node), 0);
    return ir_binary(p, OP_ADD, result,
                     ir_scale(p, ir_binary(p, OP_SUBTRACT, has_any, one), FLT_MAX));
}

// For an aggregate to the senders: each owner adds up, or compares, what all ranks have for them.
static Value at_owners(Program *p, Node node) {
    Type type = node.type;
    node.type = as_rows(type, ROWS_EXTENDED);
    Value extended = aggregate(p, node);
    bool is_maximum = node.op == OP_AGGREGATE_MAX;
    Node others = {
        .op = is_maximum ? OP_AGGREGATE_MAX : OP_AGGREGATE_SUM,
        .input_count = 1,
        .in = {ir_node(p, OP_RETURN, as_rows(type, ROWS_SENT), (Attributes){0}, 1, &extended)},
        .link = link_for(MATRIX_SENT, type.rows, SIDE_COLUMNS, SIDE_ROWS),
        .type = type};
    Value theirs = aggregate(p, others);
    Value own = ir_gather(p, link_for(MATRIX_OWN, type.rows, SIDE_ROWS, SIDE_COLUMNS), extended);
    return ir_binary(p, is_maximum ? OP_MAXIMUM : OP_ADD, theirs, own);
}

// For each edge, the sum or maximum of x over all the edges of its sender.
static Value among_siblings(Program *p, Op op, LinkRef link, Value x) {
    Node node = {.op = op,
                 .input_count = 1,
                 .in = {x},
                 .link = relink(link, SIDE_COLUMNS, SIDE_ENTRIES),
                 .type = row_type(rows_of_side(link, SIDE_COLUMNS), type_of(p, x).width)};
    return ir_gather(p, relink(link, SIDE_ENTRIES, SIDE_COLUMNS), with_halo(p, at_owners(p, node)));
}

static Value softmax_by_sender(Program *p, Node node) {
    Value x = node.in[0];
    if (node.op == OP_SOFTMAX_GRADIENT) {
        Value weighed = ir_binary(p, OP_MULTIPLY, x, node.in[1]);
        Value mean = among_siblings(p, OP_AGGREGATE_SUM, node.link, weighed);
        return ir_binary(p, OP_MULTIPLY, x, ir_binary(p, OP_SUBTRACT, node.in[1], mean));
    }
    Value top =
        ir_unary(p, OP_AT_LEAST, among_siblings(p, OP_AGGREGATE_MAX, node.link, x), -FLT_MAX);
    Value power = ir_unary(p, OP_EXP, ir_binary(p, OP_SUBTRACT, x, top), 0);
    Value total = among_siblings(p, OP_AGGREGATE_SUM, node.link, power);
    return ir_binary(p, OP_DIVIDE, power, ir_unary(p, OP_AT_LEAST, total, FLT_MIN));
}

// What is computed once is exchanged whole, so that training and evaluation share it.
static Value extended_input(const Rewriter *r, int k) {
    Value x = r->node.in[k];
    bool is_fixed = r->plan->facts[node_of(r->program, r->old).in[k]].hoisted;
    return with_halo(r->program, is_fixed ? storage_of(r->program, x) : x);
}

static Value cross_ranks(const Rewriter *r) {
    Node node = r->node;
    if (op_has(node.op, IS_SOFTMAX))
        return node.link.to == SIDE_COLUMNS ? softmax_by_sender(r->program, node) : NO_VALUE;
    if (node.link.from == SIDE_COLUMNS) {
        int k = op_has(node.op, IS_SCORE) ? 1 : 0;
        node.in[k] = extended_input(r, k);
        return program_add(r->program, node);
    }
    if (node.link.to != SIDE_COLUMNS) return NO_VALUE;
    if (node.op == OP_ADDITIVE_GRADIENT) node.in[2] = extended_input(r, 2);
    return at_owners(r->program, node);
}

// Why a step cannot run on rows that ranks share out, or NULL.
static const char *why_not_shared(const Program *p, const Node *node) {
    if (node->op == OP_SHUFFLE && are_rows_shared_out(p->dataset, node->type.rows))
        return "x:shuffle_rows() needs all the rows in one process, so it cannot run on ranks";
    if (!has_halo(p->dataset)) return NULL;
    if (op_has(node->op, IS_ATTENTION) || node->link.matrix.kind == MATRIX_COMPLETE)
        return "g:complete() needs a whole graph in one process, so ranks cannot share one";
    if (node->op != OP_AGGREGATE_MAX && node->op != OP_AGGREGATE_MIN) return NULL;
    if (node->link.matrix.kind == MATRIX_MEMBERS)
        return "a graph that ranks share can be pooled by sum or mean, but not by max or min, and "
               "has no softmax over its nodes";
    return node->link.to == SIDE_COLUMNS
               ? "the reverse of a graph that ranks share has sum and mean, but no max or min, "
                 "since a sender's edges are on several ranks"
               : NULL;
}

static Value distribute_one(const Rewriter *r) {
    Program *p = r->program;
    Node node = r->node;
    const char *why_not = why_not_shared(p, &node);
    if (why_not) program_refuse(p, node.site, why_not);
    if (gathers_stored_rows(p, &node)) {
        node.link.matrix.relation = OWN_ROWS;
        return program_add(p, node);
    }
    if (class_of_op(node.op) == CLASS_LINKED && crosses_ranks(node.link.matrix))
        return has_halo(p->dataset) ? cross_ranks(r) : NO_VALUE;
    if (!(op_has(node.op, SUMS_OVER_ROWS | IS_AGGREGATE)) ||
        !are_rows_shared_out(p->dataset, type_of(p, node.in[0]).rows) ||
        are_rows_shared_out(p->dataset, node.type.rows)) {
        return NO_VALUE;
    }
    return ir_unary(p, OP_ALL_REDUCE, program_add(p, node), 0);
}

gnn_status distribute(Plan *plan) {
    return rewrite(plan, distribute_one);
}
