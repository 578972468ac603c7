// Moves a bias, a relu or relu's gradient into the product before it, which applies them to its
// sums while they are in registers. No gradient rule knows such a product, so this comes last.
#include "runtime/plan/passes.h"

static bool can_absorb(const Rewriter *r, int k, const Node *product) {
    const Facts *facts = &r->plan->facts[node_of(r->program, r->old).in[k]];
    if (facts->uses > 1 || facts->hoisted || !same_type(product->type, r->node.type) ||
        !has_rows(product->type) || product->attributes.index == THEN_RELU) {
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
        Node product = node_of(r->program, r->node.in[k]);
        if (!can_absorb(r, k, &product)) continue;
        if (r->node.op == OP_RELU) {
            product.attributes.index = THEN_RELU;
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
