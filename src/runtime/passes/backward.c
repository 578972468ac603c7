// The backward pass: the gradients that a script asks for, and those of the optimizer's steps.
#include "runtime/ir/gradient.h"
#include "runtime/passes/passes.h"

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

// Marks what y is computed from, other than through x:detach().
static gnn_status mark_sources(Plan *plan, Value y, bool **feeds_y) {
    TRY_ZEROS(&plan->pool, *feeds_y, plan->program->count);
    (*feeds_y)[y] = true;
    for (Value v = y; v >= 0; v--) {
        const Node *node = &plan->program->nodes[v];
        if (!(*feeds_y)[v] || node->op == OP_DETACHED) continue;
        for (int k = 0; k < node->input_count; k++) (*feeds_y)[node->in[k]] = true;
    }
    return GNN_OK;
}

// This looks at the formula as it was written, since an inner gradient may not depend on x.
static gnn_status check_path(const Rewriter *r) {
    Program *program = r->program;
    Node asked = node_of(program, r->old);
    const Node *x = &program->nodes[node_of(program, asked.in[1]).in[0]];
    bool *feeds_y, has_other_view = false;
    TRY(mark_sources(r->plan, asked.in[0], &feeds_y));
    bool has_path = feeds_y[asked.in[1]];
    for (Value v = 0; v <= asked.in[0]; v++)
        has_other_view |= feeds_y[v] && is_other_view(x, &program->nodes[v]);
    pool_release(&r->plan->pool, feeds_y);
    if (has_other_view) {
        return program_refuse(
            program, asked.site,
            "gnn.gradient(y, x) would miss a part: y also reads x's numbers "
            "through a norm, a relation or a graph with self-loops, which have "
            "edge rows of their own; g:with_weights(x) and g:edge_rows(x) carry x "
            "itself there");
    }
    if (has_path) return GNN_OK;
    return program_refuse(
        program, asked.site,
        "gnn.gradient(y, x) has no path from x to y; y must be computed from this very x");
}

static gnn_status find_gradient(const Rewriter *r, Value *found) {
    Program *program = r->program;
    Value *gradients, y = r->node.in[0], x = r->node.in[1];
    TRY(check_path(r));
    TRY_ARRAY(&r->plan->pool, gradients, y + 1);
    TRY(differentiate(program, y, gradients));
    *found = x <= y ? gradients[x] : NO_VALUE;
    pool_release(&r->plan->pool, gradients);
    program->site = r->node.site;
    if (*found == NO_VALUE) *found = ir_broadcast(program, ir_constant(program, 0), r->node.type);
    return program->status;
}

static Value derive(const Rewriter *r) {
    if (r->node.op != OP_GRADIENT) return NO_VALUE;
    Value gradient = 0;
    r->program->status = find_gradient(r, &gradient);
    return r->program->status ? 0 : gradient;
}

gnn_status add_asked_gradients(Plan *plan) {
    return rewrite(plan, derive);
}

static int group_of(const Plan *plan, const Node *weight) {
    return plan->request.groups ? plan->request.groups[weight->attributes.parameter.index] : 0;
}

static bool is_trained(const Plan *plan, const Value *gradients, Value value) {
    const Node *node = &plan->program->nodes[value];
    return node->op == OP_PARAMETER && gradients[value] != NO_VALUE &&
           group_of(plan, node) != FROZEN;
}

// As torch.nn.utils.clip_grad_norm_ does.
static void clip_gradients(const Plan *plan, Value loss, Value *gradients) {
    Program *p = plan->program;
    Value squares = ir_constant(p, 0);
    for (Value v = 0; v < loss; v++) {
        if (!is_trained(plan, gradients, v)) continue;
        Value each = ir_binary(p, OP_MULTIPLY, gradients[v], gradients[v]);
        if (has_rows(type_of(p, each)) || type_of(p, each).height > 1)
            each = ir_column_sum(p, each);
        squares = ir_binary(p, OP_ADD, squares, ir_row_sum(p, each));
    }
    Value norm = ir_binary(p, OP_ADD, ir_unary(p, OP_SQRT, squares, 0), ir_constant(p, 1e-6));
    Value excess = ir_unary(p, OP_AT_LEAST, ir_scale(p, norm, 1 / plan->request.clip), 1);
    for (Value v = 0; v < loss; v++) {
        if (is_trained(plan, gradients, v))
            gradients[v] = ir_binary(p, OP_DIVIDE, gradients[v], excess);
    }
}

// Where a large table is only read as a sample's node rows, its gradient stays in those rows.
static void keep_gradients_sparse(const Plan *plan, Value loss, Value *gradients) {
    for (Value v = 0; plan->request.is_sampled && plan->request.sparse_from && v < loss; v++) {
        if (!is_trained(plan, gradients, v)) continue;
        Node sum = node_of(plan->program, gradients[v]);
        if (sum.op == OP_AGGREGATE_SUM && sum.link.matrix.kind == MATRIX_STORED &&
            sum.type.height >= plan->request.sparse_from)
            gradients[v] = sum.in[0];
    }
}

// Makes the update take a gradient of node rows. Every rank has the whole table, and so needs all
// ranks' rows.
static void update_only_rows(Program *p, Node *update) {
    Type type = type_of(p, update->in[1]);
    update->op = update->op == OP_ADAM ? OP_ADAM_ROWS : OP_SGD_ROWS;
    update->link = (LinkRef){matrix_for(MATRIX_STORED, type.rows.type), SIDE_ROWS, SIDE_COLUMNS,
                             type.rows.hops};
    if (!p->dataset->share.ranks) return;
    LinkRef pooling =
        link_between(matrix_for(MATRIX_POOLED, type.rows.type), SIDE_COLUMNS, SIDE_ROWS);
    if (type.rows.hops < ALL_HOPS)
        update->in[1] = ir_node(p, OP_PAD, row_type(node_rows(type.rows.type), type.width),
                                (Attributes){0}, 1, &update->in[1]);
    update->in[1] = ir_aggregate(p, OP_AGGREGATE_SUM, pooling, update->in[1], NO_VALUE);
    update->link = relink(pooling, SIDE_COLUMNS, SIDE_STORED);
}

gnn_status add_optimizer_steps(Plan *plan, Value loss) {
    Program *program = plan->program;
    Value *gradients;
    TRY_ARRAY(&plan->pool, gradients, loss + 1);
    TRY(differentiate(program, loss, gradients));
    program->site = node_of(program, loss).site;
    keep_gradients_sparse(plan, loss, gradients);
    if (plan->request.clip > 0) clip_gradients(plan, loss, gradients);
    for (Value v = 0; v < loss; v++) {
        if (!is_trained(plan, gradients, v)) continue;
        Node weight = node_of(program, v);
        program->site = weight.site;
        int64_t index = weight.attributes.parameter.index;
        Node update = {.op = plan->request.optimizer,
                       .input_count = 3,
                       .in = {v, gradients[v],
                              ir_parameter(program, index, SLOT_FIRST_MOMENT, weight.type, false)},
                       .attributes.group = group_of(plan, &weight),
                       .type = weight.type};
        if (update.op == OP_ADAM)
            update.in[update.input_count++] =
                ir_parameter(program, index, SLOT_SECOND_MOMENT, weight.type, false);
        if (has_rows(type_of(program, gradients[v]))) update_only_rows(program, &update);
        TRY(add_root(plan, program_add(program, update), STAGE_TRAIN));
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
