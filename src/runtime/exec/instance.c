#include "runtime/exec/instance.h"

#include "kernels/clock.h"
#include "runtime/base/free_memory.h"
#include "runtime/exec/agreement.h"
#include "runtime/exec/halo_exchange.h"
#include "runtime/exec/offload.h"
#include "runtime/exec/profile.h"

gnn_status session_init(Session *session, const Dataset *dataset, Compute compute,
                        const Pool *like) {
    const Ranks *ranks = dataset->share.ranks;
    if (ranks && compute.has_all_cores) {
        int each = compute.threads / ranks->job.neighbours;
        compute.threads = each ? each : 1;
        compute.has_all_cores = false;
    }
    *session = (Session){.pool = pool_like(like),
                         .dataset = dataset,
                         .compute = compute,
                         .parameters = {.pool = pool_like(like), .dtype = compute.backend->real},
                         .state.threads = compute.threads};
    Schema *schema;
    TRY_ARRAY(&session->pool, schema, 1);
    TRY(schema_of_dataset(dataset, &session->pool, schema));
    TRY(program_init(&session->program, schema, dataset, like));
    return batch_init(&session->batch, dataset, compute.backend->real, like);
}

void session_free(Session *session) {
    if (session->offload) offload_free(session->offload);
    batch_free(&session->batch);
    pool_clear(&session->plan.pool);
    pool_clear(&session->parameters.pool);
    pool_clear(&session->program.pool);
    pool_clear(&session->pool);
}

void session_inherit(Session *session, Batch *spare) {
    if (spare->dataset != session->dataset || spare->dtype != session->batch.dtype) return;
    batch_free(&session->batch);
    session->batch = *spare;
    *spare = (Batch){0};
}

// Ranks prepare a batch together, and may not free their sessions at the same point.
void session_bequeath(Session *session, Batch *spare) {
    if (!session->lender && session->batch.is_ordered && !session->batch.is_shared)
        batch_hand_on(&session->batch, spare);
}

void session_borrow(Session *session, const Session *lender, int64_t number) {
    enum { STREAMS_OF_A_STEP = 200000 }; // a seed's dropout depends on this number
    session->lender = lender;
    session->state.seed = lender->state.seed;
    session->program.dropout_streams = number * STREAMS_OF_A_STEP;
    parameters_borrow(&session->parameters, &lender->parameters);
}

static gnn_status make_plan(Session *session, PlanRequest request, const char *settings) {
    const Compute *compute = &session->compute;
    request.skipped |= compute->skipped_passes;
    request.stores_bf16 = compute->dtype == DTYPE_BF16;
    if (session->lender) request.order = &session->lender->batch.order;
    request.backend = compute->backend;
    request.settings = DEFAULT_SETTINGS;
    TRY(parse_settings(settings, &request.settings, session->pool.error));
    TRY(parse_settings(compute->settings, &request.settings, session->pool.error));
    session->state.tf32 = request.settings.tf32;
    TRY(plan_make(&session->plan, &session->program, request));
    TRY(agree_on_plan(session));
    if (request.order) {
        session->batch.order = *request.order;
        return GNN_OK;
    }
    OrderRequest order =
        order_request(&session->plan, session->dataset->nodes, compute->accelerator.device != NULL);
    order.threads = compute->threads;
    return batch_reorder(&session->batch, order);
}

static gnn_status allocate_stages(Session *session) {
    for (int id = 0; id < STAGE_COUNT; id++) {
        const Stage *stage = &session->plan.stages[id];
        BoundStage *bound = &session->stages[id];
        TRY_ARRAY(&session->pool, bound->steps, stage->step_count);
        TRY_ARRAY(&session->pool, bound->groups, stage->group_count);
        if (session->is_copy) {
            TRY_POOL(bound->packed, pool_zeros(&session->pool, stage->step_count, sizeof(void *)));
            continue;
        }
        TRY_ZEROS(&session->pool, bound->profile.seconds, stage->step_count);
        TRY_ZEROS(&session->pool, bound->profile.bytes, stage->step_count);
        TRY_ZEROS(&session->pool, bound->profile.array_bytes, stage->step_count);
        TRY_ZEROS(&session->pool, bound->profile.flops, stage->step_count);
    }
    return session->compute.accelerator.device ? offload_init(session) : GNN_OK;
}

gnn_status session_copy(Session *session, const Session *original, const Dataset *dataset,
                        Compute compute, const Pool *like) {
    *session = (Session){.pool = pool_like(like),
                         .dataset = dataset,
                         .compute = compute,
                         .is_copy = true,
                         .program = original->program,
                         .parameters = original->parameters,
                         .plan = original->plan,
                         .state = original->state,
                         .constants = original->constants};
    session->program.pool = session->parameters.pool = session->plan.pool = pool_like(like);
    session->state.threads = compute.threads;
    Plan *plan = &session->plan;
    plan->program = &session->program;
    TRY_ARRAY(&plan->pool, plan->buffers, plan->buffer_count); // which it lays out for itself
    for (int32_t i = 0; i < plan->buffer_count; i++) plan->buffers[i] = original->plan.buffers[i];
    TRY(allocate_stages(session));
    return session->offload ? offload_send_parameters(session, false) : GNN_OK;
}

gnn_status session_compile(Session *session, PlanRequest request, const char *settings) {
    TRY(make_plan(session, request, settings));
    bool trains = request.loss != NO_VALUE;
    size_t slots = !session->parameters.values + 2 * trains;
    TRY(require_free_memory(session->pool.allocator, slots * session->parameters.slot_bytes,
                            trains ? "the weights and the optimizer's state need"
                                   : "the weights need",
                            "", session->pool.error));
    TRY(parameters_allocate(&session->parameters, trains));
    session->constants.dtype = session->parameters.dtype;
    TRY_POOL(session->constants.data, pool_array(&session->pool, session->program.count,
                                                 dtype_bytes(session->constants.dtype)));
    for (Value v = 0; v < session->program.count; v++) {
        set_number(session->constants, v, session->program.nodes[v].attributes.a);
    }
    return allocate_stages(session);
}

gnn_status session_reserve(Session *session, Scratch *scratch, size_t bytes) {
    if (bytes <= scratch->bytes) return GNN_OK;
    scratch->bytes = 0;
    if (session->offload) {
        Offload *o = session->offload;
        TRY(offload_regrow(scratch == &session->arena ? &o->arena : &o->workspace, bytes,
                           &scratch->memory));
    } else {
        pool_release(&session->pool, scratch->memory);
        scratch->memory = NULL;
        TRY(require_free_memory(
            session->pool.allocator, bytes, "the plan's arrays need",
            "; try narrower layers, --dtype bf16, or smaller batches or samples",
            session->pool.error));
        // Writing the zeros now means that no step faults a page in.
        TRY_POOL(scratch->memory, pool_zeros(&session->pool, (int64_t)bytes, 1));
    }
    scratch->bytes = bytes;
    return GNN_OK;
}

void session_shrink(Session *session) {
    if (session->offload) {
        offload_forget_batch(session->offload);
        heap_clear(&session->offload->batch);
        heap_clear(&session->offload->arena);
        heap_clear(&session->offload->workspace);
    } else {
        pool_release(&session->pool, session->arena.memory);
        pool_release(&session->pool, session->workspace.memory);
    }
    session->arena = session->workspace = (Scratch){0};
    for (int32_t i = 0; i < session->plan.buffer_count; i++) session->plan.buffers[i].capacity = 0;
}

gnn_status session_select(Session *session, Selection selection) {
    session->is_prepared = false;
    for (int id = 0; id < STAGE_COUNT; id++) session->stages[id].is_bound = false;
    if (session->offload) offload_forget_batch(session->offload);
    memset(session->arguments, 0, sizeof session->arguments);
    selection.hops = session->plan.hops;
    TRY(batch_fill(&session->batch, selection));
    TRY(plan_lay_out(&session->plan, &session->batch));
    return session_reserve(session, &session->arena, session->plan.arena_bytes);
}

gnn_status session_reset(Session *session, uint64_t seed) {
    parameters_reset(&session->parameters, seed);
    session->state.seed = seed;
    session->state.step = 0;
    session->is_prepared = false; // it may have read a buffer
    return session->offload ? offload_send_parameters(session, true) : GNN_OK;
}

gnn_status session_fetch_parameters(Session *session) {
    return session->offload ? offload_fetch_parameters(session, false) : GNN_OK;
}

gnn_status session_remember(Session *session, Snapshot snapshot) {
    TRY(session_fetch_parameters(session));
    return parameters_remember(&session->parameters, snapshot);
}

gnn_status session_recall(Session *session, Snapshot snapshot) {
    bool changed = parameters_recall(&session->parameters, snapshot);
    return changed && session->offload ? offload_send_parameters(session, false) : GNN_OK;
}

static void run_on_cpu(Session *session, StageId id) {
    // A larger plan's groups outlast a scheduler's turn.
    const size_t most_paced_bytes =
        (16 << 20) + ((size_t)session->plan.stages[id].group_count << 18);
    BoundStage *bound = &session->stages[id];
    const Backend *backend = session->compute.backend;
    RunState state = session->state;
    bool is_paced = state.threads > 1 && id != STAGE_PREPARE && !session->profiling &&
                    session->plan.arena_bytes <= most_paced_bytes;
    double start = is_paced ? clock_seconds() : 0;
    if (is_paced)
        state.threads = pace_threads(&session->pace, bound->seconds_alone, state.threads, start);
    backend->run(backend, bound->groups, session->plan.stages[id].group_count, &state);
    if (is_paced)
        pace_note(&session->pace, &bound->seconds_alone, state.threads, start, clock_seconds());
}

static gnn_status run_bound_stage(Session *session, StageId id) {
    const Stage *stage = &session->plan.stages[id];
    BoundStage *bound = &session->stages[id];
    session->state.workspace = session->workspace.memory;
    session->state.step_seconds = session->profiling ? bound->profile.seconds : NULL;
    if (session->offload && id == STAGE_PREPARE) offload_forget_factors(session->offload);
    if (session->batch.is_shared) {
        TRY(run_together(session, id));
    } else if (session->offload) {
        TRY(offload_run(session, id, 0, stage->group_count, &session->state));
    } else {
        run_on_cpu(session, id);
    }
    if (session->profiling) count_work(bound, stage->group_count);
    return GNN_OK;
}

gnn_status session_prepare(Session *session, StageId id) {
    TRY(bind_stage(session, STAGE_PREPARE));
    if (!session->is_prepared) TRY(run_bound_stage(session, STAGE_PREPARE));
    session->is_prepared = true;
    return bind_stage(session, id);
}

gnn_status session_run(Session *session, StageId id) {
    TRY(session_prepare(session, id));
    session->state.step += id == STAGE_TRAIN;
    return run_bound_stage(session, id);
}

gnn_status session_wait(Session *session) {
    Accelerator on = session->compute.accelerator;
    return on.device ? on.module->wait(on.device) : GNN_OK;
}

gnn_status session_read(Session *session, StageId id, Value value, Operand *operand) {
    TRY(bind_operand(session, id, value, operand));
    return session->offload ? offload_download(session, operand) : GNN_OK;
}

gnn_status session_output(Session *session, StageId id, Operand *output) {
    return session_read(session, id, session->plan.stages[id].output, output);
}
