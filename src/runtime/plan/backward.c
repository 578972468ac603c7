// The backward pass: the gradients that a script asks for, and those of the optimizer's steps.
#include "runtime/ir/gradient.h"
#include "runtime/plan/passes.h"

// Behind its mark, no pass can merge a value away, so all that flows back to it flows through it.
static Value watch(const Rewriter *r) {
    if (!r->plan->facts[r->old].watched) return NO_VALUE;
    return ir_unary(r->program, OP_WATCHED, program_add(r->program, r->node), 0);
}

gnn_status watch_values(Plan *plan) {
    return rewrite(plan, watch);
}

// Each graph made from the dataset's has inputs of its own for the edges' features, weights and
// norms.
static bool is_other_view(const Node *x, const Node *other) {
    if (x->op != OP_INPUT || other->op != OP_INPUT || x == other) return false;
    int64_t kind = x->attributes.input_kind, its = other->attributes.input_kind;
    int32_t relation = x->link.matrix.relation, its_relation = other->link.matrix.relation;
    return (kind == INPUT_EDGE_FEATURES ? its == kind
                                        : kind == INPUT_EDGE_WEIGHTS && its >= kind) &&
           (relation == its_relation || !relation || !its_relation);
}

static gnn_status refuse_other_views(const Rewriter *r) {
    Program *program = r->program;
    Value y = r->node.in[0];
    const Node *x = &program->nodes[node_of(program, r->node.in[1]).in[0]];
    bool *feeds_y, found = false;
    TRY_ZEROS(&r->plan->pool, feeds_y, y + 1);
    feeds_y[y] = true;
    for (Value v = y; v >= 0; v--) {
        const Node *node = &program->nodes[v];
        if (!feeds_y[v] || node->op == OP_DETACHED) continue;
        found |= is_other_view(x, node);
        for (int k = 0; k < node->input_count; k++) feeds_y[node->in[k]] = true;
    }
    pool_release(&r->plan->pool, feeds_y);
    if (!found) return GNN_OK;
    return program_refuse(program, r->node.site,
                          "gnn.gradient(y, x) would miss a part: y also reads x's numbers through "
                          "a norm, a relation or "
                          "a graph with self-loops, which have edge rows of their own");
}

static gnn_status find_gradient(const Rewriter *r, Value *found) {
    Program *program = r->program;
    Value *gradients, y = r->node.in[0], x = r->node.in[1];
    TRY(refuse_other_views(r));
    TRY_ARRAY(&r->plan->pool, gradients, y + 1);
    TRY(differentiate(program, y, gradients));
    *found = x <= y ? gradients[x] : NO_VALUE;
    pool_release(&r->plan->pool, gradients);
    if (*found != NO_VALUE) return GNN_OK;
    return program_refuse(
        program, r->node.site,
        "gnn.gradient(y, x) has no path from x to y; y must be computed from this very x");
}

static Value derive(const Rewriter *r) {
    if (r->node.op != OP_GRADIENT) return NO_VALUE;
    Value gradient = 0;
    r->program->status = find_gradient(r, &gradient);
    r->program->site = r->node.site;
    return r->program->status ? 0 : ir_unary(r->program, OP_DERIVED, gradient, 0);
}

gnn_status add_asked_gradients(Plan *plan) {
    return rewrite(plan, derive);
}

gnn_status add_optimizer_steps(Plan *plan, Value loss) {
    Program *program = plan->program;
    Value *gradients;
    TRY_ARRAY(&plan->pool, gradients, loss + 1);
    TRY(differentiate(program, loss, gradients));
    for (Value v = 0; v < loss; v++) {
        Node weight = node_of(program, v);
        if (weight.op != OP_PARAMETER || gradients[v] == NO_VALUE) continue;
        program->site = weight.site;
        int64_t index = weight.attributes.parameter.index;
        Value inputs[] = {v, gradients[v],
                          ir_parameter(program, index, SLOT_FIRST_MOMENT, weight.type, false),
                          ir_parameter(program, index, SLOT_SECOND_MOMENT, weight.type, false)};
        Op op = plan->request.optimizer;
        Value update =
            ir_node(program, op, weight.type, (Attributes){0}, op == OP_ADAM ? 4 : 3, inputs);
        TRY(add_root(plan, update, STAGE_TRAIN));
    }
    pool_release(&plan->pool, gradients);
    return find_facts(plan);
}

// Up to here a pick names the maximum itself, which the passes know how to move and to prune.
static Value unmark(const Rewriter *r) {
    Node node = r->node;
    if (class_of_op(node.op) == CLASS_MARK) return node.in[0];
    if (node.op != OP_PICK) return NO_VALUE;
    node.in[0] =
        program_add(r->program, argmax_node(r->program, storage_of(r->program, node.in[0])));
    return program_add(r->program, node);
}

gnn_status drop_marks(Plan *plan) {
    return rewrite(plan, unmark);
}
