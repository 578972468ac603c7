// Moves a bias, a relu or relu's gradient into the product before it, and GIN's self term into its
// sum, where they are applied in registers. No gradient rule knows such a step, so this comes last.
#include "runtime/passes/passes.h"

// Whether input k could cease to exist.
static bool is_expendable(const Rewriter *r, int k) {
    const Facts *facts = &r->plan->facts[node_of(r->program, r->old).in[k]];
    return facts->uses == 1 && facts->hoisted == r->plan->facts[r->old].hoisted;
}

// The s of a term s x, where x may have been cut or padded to other rows; or NO_VALUE.
static Value self_weight(const Program *program, Node term, Value x) {
    for (int k = 0; term.op == OP_MULTIPLY && k < 2; k++) {
        Node scaled = node_of(program, term.in[k]);
        bool is_x = scaled.op == OP_PAD ? scaled.in[0] == x
                                        : storage_of(program, term.in[k]) == storage_of(program, x);
        if (is_x && same_type(type_of(program, term.in[1 - k]), matrix_type(1, 1)))
            return term.in[1 - k];
    }
    return NO_VALUE;
}

static Value absorb_self_term(const Rewriter *r, int k) {
    Node sum = node_of(r->program, r->node.in[k]);
    if (r->node.op != OP_ADD || sum.op != OP_AGGREGATE_SUM || sum.attributes.variant == WITH_SELF ||
        !is_graph_matrix(sum.link.matrix) || is_of_entries(sum.link.from) ||
        has_heads(r->program, &sum) || !is_expendable(r, k)) {
        return NO_VALUE;
    }
    Value factor = self_weight(r->program, node_of(r->program, r->node.in[1 - k]), sum.in[0]);
    if (factor == NO_VALUE) return NO_VALUE;
    sum.in[sum.input_count++] = factor;
    sum.attributes.variant = WITH_SELF;
    return program_add(r->program, sum);
}

static bool can_absorb(const Rewriter *r, int k, const Node *product) {
    if (!is_expendable(r, k) || !same_type(product->type, r->node.type) ||
        !has_rows(product->type) || product->attributes.variant == THEN_RELU) {
        return false;
    }
    if (r->node.op == OP_RELU) return product->op == OP_LINEAR;
    if (product->input_count == 3) return false;
    bool is_as_wide = type_of(r->program, r->node.in[1 - k]).width == product->type.width;
    if (r->node.op == OP_ADD) return product->op == OP_LINEAR && is_as_wide;
    const Attributes *gate = &r->node.attributes;
    return product->op == OP_MATMUL && k == 0 && is_as_wide && gate->a != 0 && gate->b == 0;
}

static Value absorb(const Rewriter *r) {
    if (r->node.op != OP_ADD && r->node.op != OP_RELU && r->node.op != OP_GATE) return NO_VALUE;
    for (int k = 0; k < r->node.input_count; k++) {
        Value sum = absorb_self_term(r, k);
        if (sum != NO_VALUE) return sum;
        Node product = node_of(r->program, r->node.in[k]);
        if (!can_absorb(r, k, &product)) continue;
        if (r->node.op == OP_RELU) {
            product.attributes.variant = THEN_RELU;
        } else {
            product.in[product.input_count++] = r->node.in[1 - k];
            product.attributes.a = r->node.attributes.a;
        }
        r->program->site = product.site;
        return program_add(r->program, product);
    }
    return NO_VALUE;
}

gnn_status fuse_epilogues(Plan *plan) {
    return rewrite(plan, absorb);
}
