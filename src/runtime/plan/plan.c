// Runs the passes.
#include <string.h>

#include "runtime/ir/gradient.h"
#include "runtime/plan/passes.h"

static const char *const PASS_NAMES[PASS_COUNT] = {
    [PASS_RAISE] = "raise",       [PASS_SPARSE] = "sparse",     [PASS_ORDER] = "order",
    [PASS_PRUNE] = "prune",       [PASS_HOIST] = "hoist",       [PASS_FUSE] = "fuse",
    [PASS_SIMPLIFY] = "simplify", [PASS_EPILOGUE] = "epilogue", [PASS_REUSE] = "reuse",
    [PASS_REORDER] = "reorder",
};

gnn_status parse_passes(const char *list, unsigned *passes, gnn_error *error) {
    *passes = 0;
    while (list && *list) {
        size_t length = strcspn(list, ",");
        Phrase name = phrase("%.*s", (int)length, list), known = phrase("all");
        int pass = 0;
        for (; pass < PASS_COUNT && strcmp(name.text, PASS_NAMES[pass]) != 0; pass++) {
            known = phrase("%s, %s", known.text, PASS_NAMES[pass]);
        }
        if (pass == PASS_COUNT && strcmp(name.text, "all") != 0) {
            return FAIL(error, GNN_ERROR_USAGE, "there is no pass '%s'; choose from %s", name.text,
                        known.text);
        }
        *passes |= pass == PASS_COUNT ? (1U << PASS_COUNT) - 1 : 1U << pass;
        list += length + (list[length] == ',');
    }
    return GNN_OK;
}

static Value output_of(const Plan *plan, StageId stage) {
    for (int32_t i = 0; i < plan->root_count; i++) {
        if (plan->roots[i].stage == stage) return plan->roots[i].value;
    }
    return NO_VALUE;
}

static gnn_status add_optimizer_steps(Plan *plan) {
    Program *program = plan->program;
    Value *gradients, loss = output_of(plan, STAGE_TRAIN);
    TRY_ARRAY(&plan->pool, gradients, loss + 1);
    TRY(differentiate(program, loss, gradients));
    for (Value v = 0; v < loss; v++) {
        Node weight = node_of(program, v);
        if (weight.op != OP_PARAMETER || gradients[v] == NO_VALUE) continue;
        program->site = weight.site;
        int64_t index = weight.attributes.index;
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

static gnn_status rewrite_program(Plan *plan) {
    TRY(find_facts(plan));
    if (runs_pass(plan, PASS_RAISE)) TRY(raise_messages(plan));
    if (runs_pass(plan, PASS_SPARSE)) TRY(keep_features_sparse(plan, false));
    if (runs_pass(plan, PASS_ORDER)) TRY(order_products(plan));
    if (runs_pass(plan, PASS_SPARSE)) TRY(keep_features_sparse(plan, true));
    if (plan->request.loss != NO_VALUE) {
        if (runs_pass(plan, PASS_PRUNE)) TRY(prune_rows(plan));
        TRY(add_optimizer_steps(plan));
        if (runs_pass(plan, PASS_SIMPLIFY)) TRY(simplify(plan));
    }
    return runs_pass(plan, PASS_EPILOGUE) ? fuse_epilogues(plan) : GNN_OK;
}

gnn_status plan_make(Plan *plan, Program *program, PlanRequest request) {
    *plan = (Plan){.pool = pool_like(&program->pool), .program = program, .request = request};
    plan->fusion = runs_pass(plan, PASS_FUSE) ? request.backend->fusion : FUSES_NOTHING;
    TRY(add_root(plan, request.output, STAGE_EVALUATE));
    if (request.loss != NO_VALUE) {
        TRY(add_root(plan, request.loss, STAGE_TRAIN));
        for (int i = 0; i < request.update_count; i++) {
            TRY(add_root(plan, request.updates[i], STAGE_TRAIN));
        }
    }
    TRY(rewrite_program(plan));
    for (Value v = 0; v < program->count; v++) {
        int hops = type_of(program, v).rows.hops;
        if (plan->facts[v].stages && hops < ALL_HOPS && hops > plan->hops) plan->hops = hops;
    }
    // Backwards, because the later stages say what STAGE_PREPARE is to keep.
    for (int id = STAGE_COUNT - 1; id >= 0; id--) {
        plan->stages[id].output = output_of(plan, (StageId)id);
        TRY(schedule_stage(plan, (StageId)id));
        TRY(assign_storage(plan, (StageId)id));
    }
    return GNN_OK;
}
