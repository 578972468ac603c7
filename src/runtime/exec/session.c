#include "runtime/exec/session.h"

#include "runtime/exec/report.h"

gnn_status session_init(Session *session, const Dataset *dataset, Compute compute,
                        const Pool *like) {
    *session = (Session){.pool = pool_like(like),
                         .dataset = dataset,
                         .compute = compute,
                         .parameters.pool = pool_like(like),
                         .state.threads = compute.threads};
    TRY(program_init(&session->program, like));
    return batch_init(&session->batch, dataset, like);
}

void session_free(Session *session) {
    batch_free(&session->batch);
    pool_clear(&session->plan.pool);
    pool_clear(&session->parameters.pool);
    pool_clear(&session->program.pool);
    pool_clear(&session->pool);
}

gnn_status session_compile(Session *session, PlanRequest request) {
    request.skipped |= session->compute.skipped_passes;
    if (!session->compute.backend->fuses_rows) request.skipped |= 1U << PASS_FUSE;
    TRY(plan_make(&session->plan, &session->program, request));
    if (wants_reordering(&session->plan, session->dataset->nodes)) {
        TRY(batch_reorder(&session->batch));
    }
    TRY(parameters_allocate(&session->parameters));
    TRY_ZEROS(&session->pool, session->constants, session->program.count);
    for (int id = 0; id < STAGE_COUNT; id++) {
        const Stage *stage = &session->plan.stages[id];
        BoundStage *bound = &session->stages[id];
        TRY_ARRAY(&session->pool, bound->steps, stage->step_count);
        TRY_ARRAY(&session->pool, bound->groups, stage->group_count);
        TRY_ZEROS(&session->pool, bound->profile.seconds, stage->step_count);
        TRY_ZEROS(&session->pool, bound->profile.bytes, stage->step_count);
        TRY_ZEROS(&session->pool, bound->profile.flops, stage->step_count);
    }
    return GNN_OK;
}

gnn_status session_select(Session *session, Selection selection) {
    session->is_prepared = false;
    for (int id = 0; id < STAGE_COUNT; id++) session->stages[id].is_bound = false;
    selection.hops = session->plan.hops;
    TRY(batch_fill(&session->batch, selection));
    TRY(plan_lay_out(&session->plan, &session->batch));
    if (session->plan.arena_bytes <= session->arena_bytes) return GNN_OK;
    pool_release(&session->pool, session->arena);
    session->arena = NULL;
    session->arena_bytes = 0;
    // Writing the zeros now means that no step faults a page in.
    TRY_ZEROS(&session->pool, session->arena, (int64_t)session->plan.arena_bytes);
    session->arena_bytes = session->plan.arena_bytes;
    return GNN_OK;
}

void session_reset(Session *session, uint64_t seed) {
    parameters_reset(&session->parameters, seed);
    session->state.seed = seed;
    session->state.step = 0;
    session->is_prepared = false; // it may have read a buffer
}

static void run_bound_stage(Session *session, StageId id) {
    const Stage *stage = &session->plan.stages[id];
    BoundStage *bound = &session->stages[id];
    const Backend *backend = session->compute.backend;
    session->state.step_seconds = session->profiling ? bound->profile.seconds : NULL;
    backend->run(backend, bound->groups, stage->group_count, &session->state);
    if (session->profiling) count_work(&bound->profile, bound->steps, stage->step_count);
}

gnn_status session_prepare(Session *session, StageId id) {
    TRY(bind_stage(session, STAGE_PREPARE));
    if (!session->is_prepared) run_bound_stage(session, STAGE_PREPARE);
    session->is_prepared = true;
    return bind_stage(session, id);
}

gnn_status session_run(Session *session, StageId id) {
    TRY(session_prepare(session, id));
    session->state.step += id == STAGE_TRAIN;
    run_bound_stage(session, id);
    return GNN_OK;
}

gnn_status session_output(Session *session, StageId id, Operand *output) {
    return bind_operand(session, id, session->plan.stages[id].output, output);
}
