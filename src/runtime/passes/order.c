// Chooses between (A x) W and A (x W). Here A is any mixing of rows: sums over neighbours, a
// factor for each row, and sums of such terms, as in GIN's (1 + eps) x + A x.
#include "runtime/passes/passes.h"

enum { DEEPEST_MIXING = 16 };

typedef struct Mixing {
    Value base;
    int references; // to the base
    int aggregates;
} Mixing;

// The input whose rows a node mixes, or -1. An addition mixes both.
static int mixed_input(const Program *program, const Node *node) {
    if (node->type.rows.kind != ROWS_NODES) return -1;
    if (node->op == OP_AGGREGATE_SUM) {
        return !has_heads(program, node) && is_graph_matrix(node->link.matrix) &&
                       node->link.from == SIDE_COLUMNS
                   ? 0
                   : -1;
    }
    int sides = node->op == OP_MULTIPLY ? 2 : node->op == OP_DIVIDE;
    for (int k = 0; k < sides; k++) {
        if (same_type(type_of(program, node->in[k]), node->type) &&
            type_of(program, node->in[1 - k]).width == 1) {
            return k;
        }
    }
    return -1;
}

// Looks only through values that nothing else needs.
static Mixing find_mixing(const Plan *plan, Value value, int depth) {
    Node node = node_of(plan->program, value);
    Mixing nothing = {value, 1, 0};
    if (depth == DEEPEST_MIXING || (depth > 0 && plan->facts[value].uses > 1)) return nothing;
    if (node.op == OP_ADD) {
        Mixing x = find_mixing(plan, node.in[0], depth + 1);
        Mixing y = find_mixing(plan, node.in[1], depth + 1);
        if (x.base != y.base) return nothing;
        return (Mixing){x.base, x.references + y.references, x.aggregates + y.aggregates};
    }
    int k = mixed_input(plan->program, &node);
    if (k < 0) return nothing;
    Mixing inner = find_mixing(plan, node.in[k], depth + 1);
    inner.aggregates += node.op == OP_AGGREGATE_SUM;
    return inner;
}

static Value mix_again(const Rewriter *r, Value value, Value old_base, Value new_base) {
    if (value == old_base) return new_base;
    Node node = node_of(r->program, value);
    int mixed = mixed_input(r->program, &node);
    for (int k = 0; k < node.input_count; k++) {
        node.in[k] = node.op == OP_ADD || k == mixed ? mix_again(r, node.in[k], old_base, new_base)
                                                     : r->now[node.in[k]];
    }
    node.type.width = type_of(r->program, new_base).width;
    return program_add(r->program, node);
}

// The cost is the columns that are aggregated in each step, forward and backward.
static bool aggregates_first(const Rewriter *r, Value x, Node product) {
    Node input = node_of(r->program, x);
    int32_t in = input.type.width, out = product.type.width;
    bool backward = r->plan->request.minimizes;
    bool sparse = input.op == OP_DENSIFY && runs_pass(r->plan, PASS_SPARSE);
    bool once = !sparse && r->plan->facts[x].hoisted && runs_often(r->plan, r->old);
    // A sample has several times as many senders as receivers, so the product is best left to
    // those.
    bool shrinks = r->plan->request.is_sampled;
    int32_t extra_columns = in * (1 + (backward && input.learns)) - out * (1 + backward);
    // A product skips the zeros that dropout leaves, and an aggregation fills them in.
    bool first = !sparse && (once || shrinks || extra_columns < (input.op == OP_DROPOUT ? 0 : 1));
    Phrase note = first ? phrase("aggregates at width %d%s, then multiplies to width %d", in,
                                 once ? " (once: its input is fixed)" : "", out)
                        : phrase("multiplies from width %d, then aggregates at width %d", in, out);
    add_note(r->plan, product.site, note.text);
    return first;
}

static Value order_one(const Rewriter *r) {
    Program *program = r->program;
    Node node = node_of(program, r->old);
    if (node.op == OP_LINEAR) {
        if (r->plan->facts[node.in[0]].uses > 1) return NO_VALUE;
        Mixing mixing = find_mixing(r->plan, node.in[0], 0);
        if (!mixing.aggregates || aggregates_first(r, mixing.base, node)) return NO_VALUE;
        Value product = ir_linear(program, r->now[mixing.base], r->node.in[1]);
        return mix_again(r, node.in[0], mixing.base, product);
    }
    Mixing mixing = find_mixing(r->plan, r->old, 0);
    Node product = node_of(program, mixing.base);
    if (!mixing.aggregates || product.op != OP_LINEAR ||
        r->plan->facts[mixing.base].uses != mixing.references ||
        !aggregates_first(r, product.in[0], product)) {
        return NO_VALUE;
    }
    Value mixed = mix_again(r, r->old, mixing.base, r->now[product.in[0]]);
    return ir_linear(program, mixed, r->now[product.in[1]]);
}

gnn_status order_products(Plan *plan) {
    return rewrite(plan, order_one);
}
