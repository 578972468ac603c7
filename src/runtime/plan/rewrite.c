// What the passes share: facts about values, notes, and the walk that rewrites a program.
#include <string.h>

#include "runtime/plan/rewrite.h"

gnn_status add_root(Plan *plan, Value value, StageId stage) {
    TRY_RESERVE(&plan->pool, plan->roots, plan->root_count + 1);
    plan->roots[plan->root_count++] = (Root){value, stage};
    return GNN_OK;
}

static gnn_status append_note(Plan *plan, int32_t site, const char *text) {
    TRY_RESERVE(&plan->pool, plan->notes, plan->note_count + 1);
    plan->notes[plan->note_count].site = site;
    TRY_POOL(plan->notes[plan->note_count].text, pool_string(&plan->pool, text));
    plan->note_count++;
    return GNN_OK;
}

void add_note(Plan *plan, int32_t site, const char *text) {
    for (int32_t i = 0; i < plan->note_count; i++) {
        if (plan->notes[i].site == site && strcmp(plan->notes[i].text, text) == 0) return;
    }
    if (!plan->program->status) plan->program->status = append_note(plan, site, text);
}

bool uses_op(const Plan *plan, Op op) {
    for (Value v = 0; v < plan->program->count; v++) {
        if (plan->facts[v].stages && plan->program->nodes[v].op == op) return true;
    }
    return false;
}

bool runs_often(const Plan *plan, Value value) {
    return plan->facts[value].stages & (1 << STAGE_TRAIN | 1 << STAGE_GRADIENTS) ||
           plan->request.evaluates_often;
}

// A broadcast to nodes, or a wide value on edges, is cheaper to make again than to keep.
static bool is_worth_keeping(const Node *node) {
    return !node->sweep &&
           (are_entries(node->type.rows) ? node->type.width == 1 : node->op != OP_COPY);
}

static bool changes_by_itself(const Plan *plan, const Node *node) {
    return node->learns || op_has(node->op, DRAWS) || node->op == OP_ARGUMENT ||
           node->link.matrix.kind == MATRIX_PAIRS || node->type.rows.matrix.kind == MATRIX_PAIRS ||
           (node->op == OP_PARAMETER && plan->request.shares_parameters);
}

static void find_hoisted(Plan *plan) {
    const Program *program = plan->program;
    Facts *facts = plan->facts;
    for (Value v = 0; v < program->count; v++) facts[v].hoisted = facts[v].stages != 0;
    for (int32_t i = 0; i < plan->root_count; i++) {
        const Node *root = &program->nodes[plan->roots[i].value];
        if (class_of_op(root->op) != CLASS_UPDATE) continue;
        facts[root->in[0]].hoisted = false;
    }
    for (Value v = 0; v < program->count; v++) {
        // Argmax last only as long as the stage that finds them.
        const Node *node = &program->nodes[v];
        if (facts[v].stages && node->op == OP_ARGMAX) facts[node->in[0]].hoisted = false;
    }
    for (Value v = 0; v < program->count; v++) {
        const Node *node = &program->nodes[v];
        facts[v].hoisted &=
            runs_often(plan, v) && !changes_by_itself(plan, node) && is_worth_keeping(node);
        for (int k = 0; k < node->input_count; k++) facts[v].hoisted &= facts[node->in[k]].hoisted;
    }
}

gnn_status find_facts(Plan *plan) {
    const Program *program = plan->program;
    TRY(program->status);
    pool_release(&plan->pool, plan->facts);
    plan->facts = NULL;
    TRY_ZEROS(&plan->pool, plan->facts, program->count);
    for (int32_t i = 0; i < plan->root_count; i++) {
        plan->facts[plan->roots[i].value].stages |= (uint8_t)(1 << plan->roots[i].stage);
        plan->facts[plan->roots[i].value].uses++;
    }
    for (Value v = program->count - 1; v >= 0; v--) {
        const Node *node = &program->nodes[v];
        for (int k = 0; plan->facts[v].stages && k < node->input_count; k++) {
            plan->facts[node->in[k]].stages |= plan->facts[v].stages;
            plan->facts[node->in[k]].uses++;
            plan->facts[node->in[k]].watched |= node->op == OP_GRADIENT && k == 1;
            plan->facts[node->in[k]].is_derived |=
                node->op == OP_GRADIENT || plan->facts[v].is_derived;
        }
    }
    if (plan->request.fixed_data && runs_pass(plan, PASS_HOIST)) find_hoisted(plan);
    return GNN_OK;
}

gnn_status rewrite_with(Plan *plan, RewriteRule rule, void *context) {
    Program *program = plan->program;
    Value *now, count = program->count;
    TRY_ARRAY(&plan->pool, now, count);
    Rewriter r = {.plan = plan, .program = program, .now = now, .context = context};
    int32_t sweeps = 0;
    for (Value v = 0; v < count; v++)
        sweeps = program->nodes[v].sweep > sweeps ? program->nodes[v].sweep : sweeps;
    for (r.old = 0; r.old < count && !program->status; r.old++) {
        if (!plan->facts[r.old].stages) continue;
        r.node = node_of(program, r.old);
        for (int k = 0; k < r.node.input_count; k++) r.node.in[k] = now[r.node.in[k]];
        // A sweep's steps must stay together, so a new number moves the unchanged ones too.
        if (r.node.sweep) r.node.sweep += sweeps;
        program->site = r.node.site;
        program->backward = r.node.backward;
        Value replacement = rule(&r);
        now[r.old] = replacement == NO_VALUE ? program_add(program, r.node) : replacement;
    }
    TRY(program->status);
    for (int32_t i = 0; i < plan->root_count; i++) plan->roots[i].value = now[plan->roots[i].value];
    pool_release(&plan->pool, now);
    return find_facts(plan);
}
