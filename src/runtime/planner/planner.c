// Runs the passes.
#include <stdio.h>
#include <string.h>

#include "runtime/ir/verify.h"
#include "runtime/passes/passes.h"
#include "runtime/planner/planner.h"
#include "runtime/schedule/schedule.h"

static const char *const PASS_NAMES[PASS_COUNT] = {
    [PASS_RAISE] = "raise",       [PASS_SPARSE] = "sparse",     [PASS_ORDER] = "order",
    [PASS_PRUNE] = "prune",       [PASS_HOIST] = "hoist",       [PASS_FUSE] = "fuse",
    [PASS_SIMPLIFY] = "simplify", [PASS_EPILOGUE] = "epilogue", [PASS_REUSE] = "reuse",
    [PASS_REORDER] = "reorder",   [PASS_ALGEBRA] = "algebra",   [PASS_SWEEP] = "sweep",
};

gnn_status parse_passes(const char *list, unsigned *passes, gnn_error *error) {
    *passes = 0;
    while (list && *list) {
        size_t length = strcspn(list, ",");
        Phrase name = phrase("%.*s", (int)length, list);
        char known[PASS_COUNT * 12] = "all";
        int pass = 0;
        for (size_t used = 3; pass < PASS_COUNT && strcmp(name.text, PASS_NAMES[pass]) != 0; pass++)
            used += (size_t)snprintf(known + used, sizeof known - used, ", %s", PASS_NAMES[pass]);
        if (pass == PASS_COUNT && strcmp(name.text, "all") != 0) {
            return FAIL(error, GNN_ERROR_USAGE, "there is no pass '%s'; choose from %s", name.text,
                        known);
        }
        *passes |= pass == PASS_COUNT ? (1U << PASS_COUNT) - 1 : 1U << pass;
        list += length + (list[length] == ',');
    }
    return GNN_OK;
}

static gnn_status verify(const Plan *plan, const char *pass) {
    const Program *program = plan->program;
    for (Value v = 0; plan->request.verifies && v < program->count; v++) {
        const char *flaw = plan->facts[v].stages ? find_flaw(program, v) : NULL;
        if (!flaw) continue;
        return FAIL(
            plan->pool.error, GNN_ERROR_SCRIPT, "after %s, the step '%s' of %s is wrong: %s", pass,
            OPS[program->nodes[v].op].description, program->sites[program->nodes[v].site], flaw);
    }
    return GNN_OK;
}

#define RUN_PASS(call)            \
    do {                          \
        TRY(call);                \
        TRY(verify(plan, #call)); \
    } while (0)

static gnn_status rewrite_program(Plan *plan) {
    bool asks_gradients = uses_op(plan, OP_GRADIENT), trains = plan->request.minimizes;
    if (runs_pass(plan, PASS_SPARSE)) RUN_PASS(keep_features_sparse(plan, true));
    if (asks_gradients) {
        RUN_PASS(add_asked_gradients(plan));
    } else if ((trains || plan->request.is_sampled) && runs_pass(plan, PASS_PRUNE)) {
        RUN_PASS(prune_rows(plan));
    }
    if (trains) RUN_PASS(add_optimizer_steps(plan, plan_output(plan, STAGE_TRAIN, 0)));
    RUN_PASS(drop_marks(plan));
    if ((trains || asks_gradients) && runs_pass(plan, PASS_SIMPLIFY)) RUN_PASS(simplify(plan));
    if ((trains || asks_gradients) && has_sweeps(plan) && runs_pass(plan, PASS_ALGEBRA))
        RUN_PASS(move_shared_factors(plan));
    if (plan->request.is_sampled) RUN_PASS(read_stored_rows(plan));
    if (plan->program->dataset->share.ranks) RUN_PASS(distribute(plan));
    if (runs_pass(plan, PASS_EPILOGUE)) RUN_PASS(fuse_epilogues(plan));
    if (uses_op(plan, OP_TYPED_MATMUL) || uses_op(plan, OP_TYPED_LINEAR) ||
        uses_op(plan, OP_TYPED_OUTER))
        RUN_PASS(sort_edges_by_type(plan));
    if (has_sweeps(plan)) RUN_PASS(make_sweeps(plan));
    if (plan->fusion == FUSES_CHAINS) RUN_PASS(make_views(plan));
    return plan->request.stores_bf16 ? choose_bf16(plan) : GNN_OK;
}

static gnn_status add_outputs(Plan *plan, StageId id) {
    ValueList outputs = plan->request.outputs[id];
    plan->stages[id].first_output = plan->root_count;
    plan->stages[id].output_count = outputs.count;
    for (int i = 0; i < outputs.count; i++) {
        Value output = outputs.items[i];
        Node node = node_of(plan->program, output);
        bool is_loss = plan->request.minimizes && id == STAGE_TRAIN && i == 0;
        // A copy keeps a parameter's value from before the step changes it.
        if (is_loss ? node.op == OP_PARAMETER : !has_rows(node.type))
            output = ir_unary(plan->program, OP_COPY, output, 0);
        TRY(add_root(plan, output, id));
    }
    return GNN_OK;
}

static gnn_status add_roots(Plan *plan) {
    TRY(add_outputs(plan, STAGE_EVALUATE));
    TRY(add_outputs(plan, STAGE_GRADIENTS));
    TRY(add_outputs(plan, STAGE_TRAIN));
    for (int i = 0; i < plan->request.updates.count; i++)
        TRY(add_root(plan, plan->request.updates.items[i], STAGE_TRAIN));
    return GNN_OK;
}

gnn_status arrange_program(Plan *plan, Program *program, PlanRequest request) {
    *plan = (Plan){.pool = pool_like(&program->pool), .program = program, .request = request};
    plan->fusion = runs_pass(plan, PASS_FUSE) ? request.backend->fusion : FUSES_NOTHING;
    TRY(add_roots(plan));
    RUN_PASS(find_facts(plan));
    if (uses_op(plan, OP_GRADIENT)) RUN_PASS(watch_values(plan));
    if (request.is_sampled && request.minimizes) RUN_PASS(scale_sums(plan));
    if (runs_pass(plan, PASS_ALGEBRA)) RUN_PASS(merge_relations(plan));
    if (runs_pass(plan, PASS_ALGEBRA)) RUN_PASS(rearrange_edge_formulas(plan));
    if (runs_pass(plan, PASS_RAISE)) RUN_PASS(raise_messages(plan));
    if (runs_pass(plan, PASS_SPARSE)) RUN_PASS(keep_features_sparse(plan, false));
    if (runs_pass(plan, PASS_ORDER)) RUN_PASS(order_products(plan));
    return GNN_OK;
}

gnn_status plan_make(Plan *plan, Program *program, PlanRequest request) {
    TRY(arrange_program(plan, program, request));
    TRY(rewrite_program(plan));
    plan->skips_last_hop =
        request.is_sampled && !program->dataset->share.ranks && skips_last_hop(plan);
    for (Value v = 0; v < program->count; v++) {
        int hops = type_of(program, v).rows.hops;
        if (plan->facts[v].stages && hops < ALL_HOPS && hops > plan->hops) plan->hops = hops;
    }
    // Backwards, because the later stages say what STAGE_PREPARE is to keep.
    for (int id = STAGE_COUNT - 1; id >= 0; id--) {
        TRY(schedule_stage(plan, (StageId)id));
        join_edge_groups(plan, (StageId)id);
        TRY(assign_storage(plan, (StageId)id));
    }
    return GNN_OK;
}
