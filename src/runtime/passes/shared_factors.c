// Takes out of a node's sum a factor that all of its edges share. The sum then need not wait for
// that factor, and may join an earlier sweep: a softmax's two sums share one, and the receivers'
// gradient is often summed in the forward pass.
#include "runtime/passes/edge_formulas.h"

enum { DEEPEST = 6 };

// The factor may be infinite for a node without edges, whose sum must stay 0.
Value times_shared(Program *p, LinkRef link, Value sum, Value shared) {
    if (has_rows(type_of(p, shared))) shared = ir_gate(p, shared, count_terms(p, link), 1, 0);
    return ir_binary(p, OP_MULTIPLY, sum, shared);
}

// How many of its first inputs a step is proportional to. A gate is left out, since it stops an
// infinite factor.
static int count_linear_inputs(Op op) {
    return op == OP_MULTIPLY ? 2 : op == OP_SIGMOID_GRADIENT || op == OP_TANH_GRADIENT;
}

// The old value without a factor that is the summing node's row, which `shared` then gets. NO_VALUE
// if it has no such factor.
static Value without_shared(const Rewriter *r, Value old, Value *shared, int depth) {
    Program *p = r->program;
    Node node = node_of(p, old);
    // A gradient's sums into the two ends run in different sweeps, so each has its own copy anyway.
    if (depth == DEEPEST || (r->plan->facts[old].uses > 1 && !node.backward)) return NO_VALUE;
    for (int k = 0; k < count_linear_inputs(node.op); k++) {
        Node factor = node_of(p, node.in[k]), rest = node;
        Value other = r->now[node.in[1 - k]];
        if (!same_type(factor.type, node.type)) continue;
        if (factor.op == OP_GATHER && factor.link.from == r->node.link.to &&
            same_type(type_of(p, other), node.type)) {
            *shared = r->now[factor.in[0]];
            if (node.op == OP_MULTIPLY) return other;
            rest.in[k] = ir_constant(p, 1);
        } else {
            rest.in[k] = without_shared(r, node.in[k], shared, depth + 1);
        }
        rest.in[1 - k] = other;
        if (rest.in[k] != NO_VALUE) return program_add(p, rest);
    }
    return NO_VALUE;
}

static Value move_one(const Rewriter *r) {
    Program *p = r->program;
    Node sum = node_of(p, r->old);
    if (!sums_edges(sum) || sum.input_count > 1 || sum.type.width == 1 ||
        !is_on_edges(type_of(p, sum.in[0])))
        return NO_VALUE;
    Value shared = NO_VALUE;
    sum.in[0] = without_shared(r, sum.in[0], &shared, 0);
    return sum.in[0] == NO_VALUE ? NO_VALUE
                                 : times_shared(p, sum.link, program_add(p, sum), shared);
}

gnn_status move_shared_factors(Plan *plan) {
    bool has_factors = has_on_edges(plan, OP_MULTIPLY, 2) ||
                       has_on_edges(plan, OP_SIGMOID_GRADIENT, 2) ||
                       has_on_edges(plan, OP_TANH_GRADIENT, 2);
    return has_factors ? rewrite(plan, move_one) : GNN_OK;
}
