#include "runtime/exec/instance.h"

#include "kernels/clock.h"
#include "runtime/base/free_memory.h"
#include "runtime/exec/agreement.h"
#include "runtime/exec/halo_exchange.h"
#include "runtime/exec/offload.h"
#include "runtime/exec/profile.h"

static gnn_status make_batch(Instance *instance, InstanceOptions options) {
    const Compute *compute = &instance->compute;
    Batch *batch = &instance->batch, *prepared = options.prepared;
    if (prepared && prepared->dataset == instance->dataset &&
        prepared->dtype == compute->backend->real) {
        *batch = *prepared;
        *prepared = (Batch){0};
    } else {
        TRY(batch_init(batch, instance->dataset, compute->backend->real, &instance->pool));
    }
    if (options.order) {
        batch->order = *options.order;
        return GNN_OK;
    }
    OrderRequest order = order_request(plan_of(instance), instance->dataset->nodes,
                                       compute->accelerator.device != NULL);
    order.threads = compute->threads;
    return batch_reorder(batch, order);
}

static gnn_status allocate_stages(Instance *instance) {
    for (int id = 0; id < STAGE_COUNT; id++) {
        const Stage *stage = &plan_of(instance)->stages[id];
        BoundStage *bound = &instance->stages[id];
        TRY_ARRAY(&instance->pool, bound->steps, stage->step_count);
        TRY_ARRAY(&instance->pool, bound->groups, stage->group_count);
        if (instance->serves)
            TRY_POOL(bound->packed, pool_zeros(&instance->pool, stage->step_count, sizeof(void *)));
        if (!instance->profiles) continue;
        TRY_ZEROS(&instance->pool, bound->profile.seconds, stage->step_count);
        TRY_ZEROS(&instance->pool, bound->profile.bytes, stage->step_count);
        TRY_ZEROS(&instance->pool, bound->profile.array_bytes, stage->step_count);
        TRY_ZEROS(&instance->pool, bound->profile.flops, stage->step_count);
    }
    return GNN_OK;
}

gnn_status instance_init(Instance *instance, const Executable *executable, Parameters *parameters,
                         const Dataset *dataset, InstanceOptions options, const Pool *like) {
    const Plan *plan = &executable->plan;
    *instance = (Instance){pool_like(like),
                           executable,
                           parameters,
                           dataset,
                           options.compute,
                           options.profiles,
                           options.serves,
                           .moment_bytes = plan->request.minimizes ? 2 * parameters->slot_bytes : 0,
                           .state = {options.seed, .threads = options.compute.threads,
                                     .tf32 = plan->request.settings.tf32,
                                     .products = plan->request.settings.products}};
    TRY(agree_on_plan(instance));
    if (!options.serves) TRY(make_batch(instance, options));
    TRY_ZEROS(&instance->pool, instance->moments, instance->moment_bytes);
    TRY_ZEROS(&instance->pool, instance->layout.extents, plan->buffer_count);
    TRY(allocate_stages(instance));
    return options.compute.accelerator.device ? offload_init(instance) : GNN_OK;
}

void instance_free(Instance *instance) {
    if (instance->offload) offload_free(instance->offload);
    batch_free(&instance->batch);
    pool_clear(&instance->pool);
}

gnn_status instance_reserve(Instance *instance, Scratch *scratch, size_t bytes) {
    if (bytes <= scratch->bytes) return GNN_OK;
    scratch->bytes = 0;
    if (instance->offload) {
        Offload *o = instance->offload;
        TRY(offload_regrow(scratch == &instance->arena ? &o->arena : &o->workspace, bytes,
                           &scratch->memory));
    } else {
        pool_release(&instance->pool, scratch->memory);
        scratch->memory = NULL;
        TRY(require_free_memory(
            instance->pool.allocator, bytes, "the plan's arrays need",
            "; try narrower layers, --dtype bf16, or smaller batches or samples",
            instance->pool.error));
        // Writing the zeros now means that no step faults a page in.
        TRY_POOL(scratch->memory, pool_zeros(&instance->pool, (int64_t)bytes, 1));
    }
    scratch->bytes = bytes;
    return GNN_OK;
}

void instance_shrink(Instance *instance) {
    if (instance->offload) {
        offload_shrink(instance->offload);
    } else {
        pool_release(&instance->pool, instance->arena.memory);
        pool_release(&instance->pool, instance->workspace.memory);
    }
    instance->arena = instance->workspace = (Scratch){0};
    memset(instance->layout.extents, 0, (size_t)plan_of(instance)->buffer_count * sizeof(Extent));
}

gnn_status instance_select(Instance *instance, Selection selection) {
    instance->is_prepared = false;
    for (int id = 0; id < STAGE_COUNT; id++) instance->stages[id].is_bound = false;
    if (instance->offload) offload_forget_batch(instance->offload);
    memset(instance->arguments, 0, sizeof instance->arguments);
    selection.hops = plan_of(instance)->hops;
    TRY(batch_fill(&instance->batch, selection));
    TRY(lay_out(plan_of(instance), &instance->batch, &instance->pool, &instance->layout));
    return instance_reserve(instance, &instance->arena, instance->layout.bytes);
}

gnn_status instance_select_pairs(Instance *instance, Selection selection) {
    Batch *batch = &instance->batch;
    if (!batch->pairs || batch->is_shared) return instance_select(instance, selection);
    int64_t version = instance->layout.version;
    for (int id = 0; id < STAGE_COUNT; id++) instance->stages[id].is_bound = false;
    if (instance->offload) offload_forget_batch(instance->offload);
    TRY(batch_set_pairs(batch, selection.pairs));
    TRY(lay_out(plan_of(instance), batch, &instance->pool, &instance->layout));
    instance->is_prepared &= version == instance->layout.version;
    return instance_reserve(instance, &instance->arena, instance->layout.bytes);
}

gnn_status instance_reset(Instance *instance, uint64_t seed) {
    TRY(parameters_reset(instance->parameters, seed));
    memset(instance->moments, 0, instance->moment_bytes);
    instance->state.seed = seed;
    instance->state.step = 0;
    instance->is_prepared = false; // it may have read a buffer
    return instance->offload ? offload_send_moments(instance) : GNN_OK;
}

static void run_on_cpu(Instance *instance, StageId id) {
    // A larger plan's groups outlast a scheduler's turn.
    const size_t most_paced_bytes =
        (16 << 20) + ((size_t)plan_of(instance)->stages[id].group_count << 18);
    BoundStage *bound = &instance->stages[id];
    const Backend *backend = instance->compute.backend;
    RunState state = instance->state;
    bool is_paced = state.threads > 1 && id != STAGE_PREPARE && !instance->profiles &&
                    instance->layout.bytes <= most_paced_bytes;
    double start = is_paced ? clock_seconds() : 0;
    if (is_paced)
        state.threads = pace_threads(&instance->pace, bound->seconds_alone, state.threads, start);
    backend->run(backend, bound->groups, plan_of(instance)->stages[id].group_count, &state);
    if (is_paced)
        pace_note(&instance->pace, &bound->seconds_alone, state.threads, start, clock_seconds());
}

static gnn_status run_bound_stage(Instance *instance, StageId id) {
    const Stage *stage = &plan_of(instance)->stages[id];
    BoundStage *bound = &instance->stages[id];
    instance->state.workspace = instance->workspace.memory;
    instance->state.step_seconds = instance->profiles ? bound->profile.seconds : NULL;
    if (instance->offload && id == STAGE_PREPARE) offload_forget_edge_weights(instance->offload);
    if (instance->batch.is_shared) {
        TRY(run_with_ranks(instance, id));
    } else if (instance->offload) {
        TRY(offload_run(instance, id, 0, stage->group_count, &instance->state));
    } else {
        run_on_cpu(instance, id);
    }
    if (instance->profiles) count_work(bound, stage->group_count);
    return GNN_OK;
}

gnn_status instance_prepare(Instance *instance, StageId id) {
    TRY(bind_stage(instance, STAGE_PREPARE));
    if (!instance->is_prepared) TRY(run_bound_stage(instance, STAGE_PREPARE));
    instance->is_prepared = true;
    return bind_stage(instance, id);
}

gnn_status instance_run(Instance *instance, StageId id) {
    TRY(instance_prepare(instance, id));
    instance->state.step += id == STAGE_TRAIN;
    return run_bound_stage(instance, id);
}

gnn_status instance_wait(Instance *instance) {
    Accelerator on = instance->compute.accelerator;
    return on.device ? on.module->wait(on.device) : GNN_OK;
}

gnn_status instance_output(Instance *instance, StageId id, int index, Operand *output) {
    TRY(bind_operand(instance, id, plan_output(plan_of(instance), id, index), output));
    return instance->offload ? offload_download(instance, output) : GNN_OK;
}
