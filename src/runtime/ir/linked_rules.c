#include "runtime/ir/linked_rules.h"

#include "runtime/ir/build.h"

// A sum to the rows takes its edge weights in the order of the entries, and a sum to the columns
// takes them by column. This brings values from the first side's order into the second's.
static Value reorder(Program *p, LinkRef link, Side from, Side to, Value values) {
    if ((from == SIDE_COLUMNS) == (to == SIDE_COLUMNS)) return values;
    LinkRef by_column = relink(link, SIDE_ENTRIES_BY_COLUMN, SIDE_ENTRIES);
    if (to == SIDE_COLUMNS) return ir_gather(p, by_column, values);
    Node node = node_of(p, values);
    return node.op == OP_GATHER && node.link.to == by_column.to
               ? node.in[0]
               : ir_gather(p, relink(link, by_column.from, by_column.to), values);
}

static Value on_entries(Program *p, LinkRef link, Side side, Value x) {
    return side == SIDE_ENTRIES ? x : ir_gather(p, relink(link, SIDE_ENTRIES, side), x);
}

// Sums each head of values on the entries, as the gradient of the node's edge weights.
static Value as_edge_weights(const Derivation *d, Value each) {
    int32_t heads = type_of(d->program, d->node.in[d->input]).width;
    return reorder(d->program, d->node.link, SIDE_ENTRIES, d->node.link.to,
                   ir_regroup(d->program, OP_FOLD, each, heads, 1));
}

// Sends g from the link's `to` side to another. That of a maximum goes only to its argmax.
static Node sent_back(const Derivation *d, Side to, Type type) {
    const Node *node = &d->node;
    bool has_one_each =
        is_of_entries(to) && to != SIDE_PARENT_ENTRIES && node->link.to != SIDE_PARENT_ENTRIES;
    has_one_each |= node->link.matrix.kind == MATRIX_STORED && to == SIDE_ROWS;
    Node back = {.op = has_one_each ? OP_GATHER : OP_AGGREGATE_SUM,
                 .input_count = 1,
                 .in = {d->g},
                 .link = relink(node->link, to, node->link.to),
                 .type = type};
    if (node->op == OP_AGGREGATE_MAX || node->op == OP_AGGREGATE_MIN) {
        back.op = OP_SUM_AT_ARGMAX;
        back.in[back.input_count++] = program_add(d->program, argmax_node(d->program, d->self));
    }
    return back;
}

// The gradient of an edge weight is the dot product of the two rows that its entry joins. Where
// that has no kernel, these steps on the entries fuse.
static Value of_edge_weights(const Derivation *d) {
    Program *p = d->program;
    const Node *node = &d->node;
    LinkRef link = node->link;
    int32_t heads = type_of(p, node->in[1]).width;
    if (node->op == OP_AGGREGATE_SUM && heads < node->type.width) {
        Value dots = link.to == SIDE_ROWS ? ir_dot(p, link, d->g, node->in[0], heads)
                                          : ir_dot(p, link, node->in[0], d->g, heads);
        return reorder(p, link, SIDE_ENTRIES, link.to, dots);
    }
    Type messages = row_type(rows_of_side(link, SIDE_ENTRIES), node->type.width);
    Value each = program_add(p, sent_back(d, SIDE_ENTRIES, messages));
    if (node->attributes.variant != ADDS_EDGE_WEIGHTS)
        each = ir_binary(p, OP_MULTIPLY, each, on_entries(p, link, link.from, node->in[0]));
    return as_edge_weights(d, each);
}

Value of_linked(const Derivation *d) {
    if (d->input == 1) return of_edge_weights(d);
    const Node *node = &d->node;
    LinkRef link = node->link;
    Node back = sent_back(d, link.from, type_of(d->program, node->in[0]));
    if (node->input_count == 2 && node->attributes.variant != ADDS_EDGE_WEIGHTS)
        back.in[back.input_count++] = reorder(d->program, link, link.to, link.from, node->in[1]);
    return program_add(d->program, back);
}

Value of_sum_at_argmax(const Derivation *d) {
    Program *p = d->program;
    const Node *node = &d->node;
    LinkRef link = node->link;
    Value ones = ir_broadcast(p, ir_constant(p, 1), type_of(p, node->in[0]));
    Node has_won = {.op = OP_SUM_AT_ARGMAX,
                    .input_count = 2,
                    .in = {ones, node->in[1]},
                    .link = relink(link, SIDE_ENTRIES, link.from),
                    .type = row_type(rows_of_side(link, SIDE_ENTRIES), node->type.width)};
    Value each = on_entries(p, link, link.to, d->g);
    if (d->input == 2) {
        each = ir_binary(p, OP_MULTIPLY, each, on_entries(p, link, link.from, node->in[0]));
    } else if (node->input_count == 3) {
        Value weights = reorder(p, link, link.to, SIDE_ENTRIES, node->in[2]);
        each =
            ir_binary(p, OP_MULTIPLY, each, ir_regroup(p, OP_REPEAT, weights, node->type.width, 1));
    }
    each = ir_gate(p, each, program_add(p, has_won), 1, 0);
    if (d->input == 2) return as_edge_weights(d, each);
    return ir_aggregate(p, OP_AGGREGATE_SUM, relink(link, link.from, SIDE_ENTRIES), each, NO_VALUE);
}

// The link from the other end of the entries to the one that has this input of a score.
static LinkRef link_to_end(LinkRef link, int end) {
    return end ? relink(link, SIDE_COLUMNS, SIDE_ROWS) : link;
}

Value of_dot(const Derivation *d) {
    LinkRef link = link_to_end(d->node.link, d->input);
    Node sum = {
        .op = OP_AGGREGATE_SUM,
        .input_count = 2,
        .in = {d->node.in[1 - d->input], reorder(d->program, link, SIDE_ENTRIES, link.to, d->g)},
        .link = link,
        .type = type_of(d->program, d->node.in[d->input])};
    return program_add(d->program, sum);
}

// For one end of the entries: the sum over them of g times leaky_relu's slope.
static Value gradient_at_end(const Derivation *d, int end) {
    const Node *node = &d->node;
    LinkRef link = link_to_end(node->link, end);
    Node sum = {.op = OP_ADDITIVE_GRADIENT,
                .input_count = 3,
                .in = {node->in[1 - end], reorder(d->program, link, SIDE_ENTRIES, link.to, d->g),
                       node->in[end]},
                .attributes = node->attributes,
                .link = link,
                .type = type_of(d->program, node->in[end])};
    return program_add(d->program, sum);
}

// leaky_relu(x + y) is its slope times x + y, so those two sums give the gradient of w as well.
Value of_additive(const Derivation *d) {
    Program *p = d->program;
    if (d->input < 2) return ir_binary(p, OP_MULTIPLY, gradient_at_end(d, d->input), d->node.in[2]);
    Value parts[2];
    for (int end = 0; end < 2; end++)
        parts[end] =
            ir_column_sum(p, ir_binary(p, OP_MULTIPLY, gradient_at_end(d, end), d->node.in[end]));
    return ir_binary(p, OP_ADD, parts[0], parts[1]);
}

// The two ends only choose the slope, so nothing flows to them.
Value of_additive_gradient(const Derivation *d) {
    if (d->input != 1) return NO_VALUE;
    Program *p = d->program;
    LinkRef link = d->node.link;
    Value sent = on_entries(p, link, link.from, d->node.in[0]);
    Value both = ir_binary(p, OP_ADD, sent, on_entries(p, link, link.to, d->node.in[2]));
    Value each = on_entries(p, link, link.to, d->g);
    return as_edge_weights(d, ir_gate(p, each, both, 1, d->node.attributes.a));
}

Value of_softmax(const Derivation *d) {
    return ir_softmax(d->program, d->node.link, d->self, d->g);
}

// For each entry, the mean of x among the entries of its row, by the coefficients.
static Value expected(Program *p, LinkRef link, Value coefficients, Value x) {
    Value terms = ir_binary(p, OP_MULTIPLY, coefficients, x);
    return on_entries(p, link, link.to, ir_aggregate(p, OP_AGGREGATE_SUM, link, terms, NO_VALUE));
}

Value of_softmax_gradient(const Derivation *d) {
    Program *p = d->program;
    LinkRef link = d->node.link;
    Value y = d->node.in[0], first = d->node.in[1];
    if (d->input == 1) return ir_softmax(p, link, y, d->g);
    Value centred = ir_binary(p, OP_SUBTRACT, first, expected(p, link, y, first));
    Value own = ir_binary(p, OP_MULTIPLY, d->g, centred);
    return ir_binary(p, OP_SUBTRACT, own,
                     ir_binary(p, OP_MULTIPLY, first, expected(p, link, y, d->g)));
}

// Only the sums of the result are ever read, so its last columns have no gradient.
Value of_attend(const Derivation *d) {
    Program *p = d->program;
    Node all = d->node;
    int32_t keys = type_of(p, all.in[0]).width, values = type_of(p, all.in[2]).width;
    int32_t heads = all.type.width - values;
    Value g = ir_slice(p, d->g, 0, values), log_totals = ir_slice(p, d->self, values, heads);
    Value terms = ir_binary(p, OP_MULTIPLY, g, ir_slice(p, d->self, 0, values));
    Value means = ir_regroup(p, OP_FOLD, terms, heads, 1);
    all.op = OP_ATTEND_GRADIENT;
    all.in[all.input_count++] = ir_concat(p, g, ir_concat(p, log_totals, means));
    all.type.width = 2 * keys + values;
    return ir_slice(p, program_add(p, all), d->input * keys, d->input < 2 ? keys : values);
}
