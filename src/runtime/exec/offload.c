#include "runtime/exec/offload.h"

#include "runtime/exec/device_sampler.h"
#include "runtime/ir/ops.h"
#include "runtime/planner/explain.h"

enum { CHUNK_BYTES = 4 << 20 };

static gnn_status name_group(Instance *instance, const Stage *stage, Span span, const char **name) {
    const Program *program = program_of(instance);
    Text text = {.pool = &instance->pool};
    for (int32_t i = span.first; i < span.first + span.count; i++) {
        const Node *node = &program->nodes[stage->steps[i]];
        if (i > span.first) text_add(&text, " + ");
        if (i == span.first || node->site != program->nodes[stage->steps[i - 1]].site) {
            text_add(&text, "%s: ", program->sites[node->site]);
        }
        text_add(&text, "%s", describe_step(program, node).text);
    }
    *name = text_string(&text);
    return text.status;
}

static gnn_status init_stage(Instance *instance, StageId id) {
    const Stage *stage = &plan_of(instance)->stages[id];
    DeviceStage *own = &instance->offload->stages[id];
    int32_t replays = instance->dataset->share.ranks ? stage->group_count + 1 : 1;
    TRY_ZEROS(&instance->pool, own->replays, replays);
    while (own->replay_count < replays) own->replays[own->replay_count++].name = STAGE_TITLES[id];
    TRY_ZEROS(&instance->pool, own->steps, stage->step_count);
    TRY_ZEROS(&instance->pool, own->works, stage->step_count);
    // A sample's launches are few and long, and its products are for cuBLAS.
    bool is_replayed = instance->offload->has_parcels && !plan_of(instance)->request.is_sampled;
    TRY(parcels_init(&own->parcels, instance->offload->on, &instance->pool, stage->step_count,
                     is_replayed));
    TRY_ARRAY(&instance->pool, own->groups, stage->group_count);
    TRY_ARRAY(&instance->pool, own->names, stage->group_count);
    for (int32_t g = 0; g < stage->group_count; g++) {
        TRY(name_group(instance, stage, stage->groups[g], &own->names[g]));
    }
    return GNN_OK;
}

static size_t constant_bytes(const Instance *instance) {
    return pool_array_bytes(instance->executable->constants.data);
}

gnn_status offload_init(Instance *instance) {
    TRY_ARRAY(&instance->pool, instance->offload, 1);
    Offload *o = instance->offload;
    DeviceHeap single = {.on = instance->compute.accelerator, .pool = &instance->pool},
               many = single;
    many.least_chunk_bytes = CHUNK_BYTES;
    *o = (Offload){.on = single.on,
                   .lasting = many,
                   .batch = many,
                   .arena = single,
                   .workspace = single,
                   .filling = pool_like(&instance->pool)};
    const PlanRequest *request = &plan_of(instance)->request;
    o->has_parcels = !request->fixed_data && !instance->serves && !instance->dataset->share.ranks &&
                     request->settings.tiles.tiling != TILING_ON;
    DeviceHeap *heap = &o->lasting;
    const Parameters *parameters = instance->parameters;
    o->values = parameters->device_values;
    if (!o->values)
        TRY_HEAP(heap, o->values, heap_copy(heap, parameters->values, parameters->slot_bytes));
    TRY_HEAP(heap, o->moments, heap_copy(heap, instance->moments, instance->moment_bytes));
    if (!instance->serves) {
        TRY_POOL(o->features,
                 pool_zeros(&instance->pool, instance->dataset->type_count, sizeof(void *)));
    }
    TRY_HEAP(heap, o->constants,
             heap_copy(heap, instance->executable->constants.data, constant_bytes(instance)));
    for (int id = 0; id < STAGE_COUNT; id++) TRY(init_stage(instance, (StageId)id));
    return GNN_OK;
}

static void forget_recordings(const Offload *o, const DeviceStage *stage) {
    for (int32_t i = 0; i < stage->replay_count; i++) o->on.module->forget(&stage->replays[i]);
}

void offload_forget_batch(Offload *o) {
    for (DeviceStage *stage = o->stages; stage < o->stages + STAGE_COUNT; stage++) {
        if (!stage->parcels.are_replayed) forget_recordings(o, stage);
        stage->parcels.part_count = 0;
    }
    heap_rewind(&o->batch);
    pool_clear(&o->filling);
    o->mirrors = NULL;
    o->mirror_count = 0;
    o->links = NULL;
    o->scored_roles = NULL;
    o->downloaded = NULL;
}

void offload_shrink(Offload *o) {
    offload_forget_batch(o);
    for (DeviceStage *stage = o->stages; stage < o->stages + STAGE_COUNT; stage++) {
        forget_recordings(o, stage);
        parcels_free(&stage->parcels);
    }
    heap_clear(&o->batch);
    heap_clear(&o->arena);
    heap_clear(&o->workspace);
}

void offload_free(Offload *o) {
    offload_shrink(o);
    heap_clear(&o->lasting);
}

gnn_status offload_regrow(DeviceHeap *heap, size_t bytes, void **memory) {
    heap_clear(heap);
    TRY_HEAP(heap, *memory, heap_take(heap, bytes));
    return GNN_OK;
}

// ---- From the host's addresses to the device's ----

static void *mirror_of(Offload *o, const void *array) {
    for (int32_t i = 0; i < o->mirror_count; i++) {
        if (o->mirrors[i].host == array) return o->mirrors[i].device;
    }
    Mirror *mirrors = pool_reserve(&o->filling, o->mirrors, o->mirror_count + 1, sizeof *mirrors);
    if (!mirrors) return NULL;
    o->mirrors = mirrors;
    void *copy = heap_copy(&o->batch, array, pool_array_bytes(array));
    if (copy) mirrors[o->mirror_count++] = (Mirror){array, copy};
    return copy;
}

static bool lies_in(const void *address, const void *array, size_t bytes) {
    return (uintptr_t)address - (uintptr_t)array < bytes;
}

// Any address that is not the instance's own is the start of one of the batch's arrays. Where there
// are parcels, it joins the one that is being packed, if there is one.
static void *on_device(Instance *instance, Parcels *packing, const void *address) {
    Offload *o = instance->offload;
    if (instance->batch.builder && is_sampled_array(o->sampler, address)) return (void *)address;
    const Parameters *parameters = instance->parameters;
    const struct {
        const char *host;
        char *device;
        size_t bytes;
    } own[] = {{instance->arena.memory, instance->arena.memory, instance->arena.bytes},
               {parameters->values, o->values, parameters->slot_bytes},
               {instance->moments, o->moments, instance->moment_bytes},
               {instance->executable->constants.data, o->constants, constant_bytes(instance)}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
        if (lies_in(address, own[i].host, own[i].bytes))
            return own[i].device + ((const char *)address - own[i].host);
    }
    for (int32_t t = 0; o->features && t < instance->dataset->type_count; t++) {
        if (address != instance->batch.types[t].features) continue;
        size_t bytes = (size_t)own_count(instance->dataset, t) *
                       (size_t)instance->dataset->types[t].features.stride *
                       dtype_bytes(instance->batch.dtype);
        if (!o->features[t]) o->features[t] = heap_copy(&o->lasting, address, bytes);
        return o->features[t];
    }
    void *there = NULL;
    if (packing) return parcel_add(packing, address, &there) ? NULL : there;
    const Parcels *evaluated = &o->stages[STAGE_EVALUATE].parcels;
    if (evaluated->state == PARCEL_SENT) there = parcel_find(evaluated, address);
    return there ? there : mirror_of(o, address);
}

#define PACK(instance, parcels, pointer)                                                           \
    do {                                                                                           \
        if (pointer)                                                                               \
            TRY_HEAP(&(instance)->offload->batch, pointer, on_device(instance, parcels, pointer)); \
    } while (0)
#define TRANSLATE(instance, pointer) PACK(instance, NULL, pointer)

static gnn_status translate_step(Instance *instance, Parcels *parcels, const Node *node, Step *step,
                                 Work *work) {
    if (op_has(step->op, IS_AGGREGATE | IS_SOFTMAX | IS_SCORE) && !node->sweep)
        TRY(offload_divide(instance, node, step, work));
    if (parcels) PACK(instance, parcels, work->pieces);
    if (parcels) PACK(instance, parcels, work->splits);
    for (int k = 0; k <= step->input_count; k++) {
        Operand *x = k < step->input_count ? &step->in[k] : &step->out;
        PACK(instance, parcels, x->data);
        PACK(instance, parcels, x->index);
        PACK(instance, parcels, x->thinning.row_ids);
    }
    if (step->op == OP_GATHER) step->link.start = NULL;
    if (!op_has(step->op, READS_LINK_ENTRY)) step->link.entry = NULL;
    PACK(instance, parcels, step->link.start);
    PACK(instance, parcels, step->link.index);
    PACK(instance, parcels, step->link.entry);
    PACK(instance, parcels, step->row_ids);
    return GNN_OK;
}

// A bit for each input, and then the result, that has as many rows as a batch gives it.
static unsigned varying_operands(const Program *program, const Node *node) {
    unsigned varies = (unsigned)has_rows(node->type) << MAX_OP_INPUTS;
    for (int k = 0; k < node->input_count; k++) {
        RowKind kind = type_of(program, node->in[k]).rows.kind;
        varies |= (unsigned)(kind != ROWS_NONE && kind != ROWS_STORED) << k;
    }
    return varies;
}

static gnn_status translate_steps(Instance *instance, StageId id) {
    const Stage *stage = &plan_of(instance)->stages[id];
    DeviceStage *own = &instance->offload->stages[id];
    Parcels *parcels = instance->offload->has_parcels ? &own->parcels : NULL;
    if (parcels) TRY(parcel_start(parcels));
    for (int32_t i = 0; i < stage->step_count; i++) {
        const Node *node = &program_of(instance)->nodes[stage->steps[i]];
        Step step = instance->stages[id].steps[i];
        Work work = {0};
        TRY(translate_step(instance, parcels, node, &step, &work));
        if (own->parcels.are_replayed) {
            bound_sizes(parcels, i, varying_operands(program_of(instance), node), &own->steps[i],
                        &own->works[i], &step, &work);
            if (!are_steps_alike(&own->steps[i], &own->works[i], &step, &work))
                forget_recordings(instance->offload, own);
        }
        own->steps[i] = step, own->works[i] = work;
        own->steps[i].work = &own->works[i];
    }
    return GNN_OK;
}

gnn_status offload_stage(Instance *instance, StageId id) {
    const Stage *stage = &plan_of(instance)->stages[id];
    DeviceStage *own = &instance->offload->stages[id];
    for (bool must_translate = stage->step_count > 0; must_translate;) {
        TRY(translate_steps(instance, id));
        must_translate = false;
        if (instance->offload->has_parcels) TRY(parcel_make_room(&own->parcels, &must_translate));
    }
    for (int32_t g = 0; g < stage->group_count; g++) {
        own->groups[g] = instance->stages[id].groups[g];
        own->groups[g].steps = &own->steps[stage->groups[g].first];
        own->groups[g].name = own->names[g];
    }
    return GNN_OK;
}

void offload_forget_edge_weights(Offload *o) {
    if (o->has_parcels) return; // and so no tiles, which alone keep edge weights
    for (const DeviceStage *stage = o->stages; stage < o->stages + STAGE_COUNT; stage++) {
        for (int32_t i = 0; i < stage->replay_count; i++) stage->replays[i].runs = 0;
    }
}

gnn_status offload_run(Instance *instance, StageId id, int32_t first_group, int32_t count,
                       const RunState *state) {
    Offload *o = instance->offload;
    DeviceStage *stage = &o->stages[id];
    Parcel parcel = parcel_for_run(&stage->parcels);
    return o->on.module->run(o->on.device, stage->groups + first_group, count, state,
                             o->has_parcels ? &parcel : NULL, &stage->replays[first_group]);
}

// ---- Copies ----

static gnn_status download(Offload *o, const void *from, size_t bytes) {
    TRY_POOL(o->downloaded, pool_reserve(&o->filling, o->downloaded, (int64_t)bytes, 1));
    return o->on.module->download(o->on.device, o->downloaded, from, bytes);
}

gnn_status offload_download(Instance *instance, Operand *operand) {
    TRANSLATE(instance, operand->data);
    TRY(download(instance->offload, operand->data, operand_bytes(operand)));
    operand->data = instance->offload->downloaded;
    return GNN_OK;
}

gnn_status offload_fetch_later(Instance *instance, StageId id, int output, void *to) {
    Accelerator on = instance->offload->on;
    Operand number;
    TRY(bind_operand(instance, id, plan_output(plan_of(instance), id, output), &number));
    TRANSLATE(instance, number.data);
    return on.module->download_later(on.device, to, number.data, dtype_bytes(number.dtype));
}

gnn_status offload_score(Instance *instance, Scoring scoring) {
    TRANSLATE(instance, scoring.output.data);
    TRANSLATE(instance, scoring.losses.data);
    TRANSLATE(instance, scoring.truth.data);
    TRANSLATE(instance, scoring.known.data);
    TRANSLATE(instance, scoring.roles);
    return instance->offload->on.module->score(instance->offload->on.device, &scoring);
}

gnn_status offload_copy_rows(Instance *instance, RowCopy copy) {
    TRANSLATE(instance, copy.planned.data);
    TRANSLATE(instance, copy.places);
    return instance->offload->on.module->copy_rows(instance->offload->on.device, &copy);
}

gnn_status offload_refresh(Instance *instance, const void *array) {
    Offload *o = instance->offload;
    for (DeviceStage *stage = o->stages; stage < o->stages + STAGE_COUNT; stage++) {
        if (stage->parcels.state == PARCEL_SENT && parcel_find(&stage->parcels, array))
            stage->parcels.state = PARCEL_CHANGED;
    }
    for (int32_t i = 0; i < o->mirror_count; i++) {
        if (o->mirrors[i].host != array) continue;
        return o->on.module->upload(o->on.device, o->mirrors[i].device, array,
                                    pool_array_bytes(array));
    }
    return GNN_OK;
}

gnn_status offload_send_moments(Instance *instance) {
    const Offload *o = instance->offload;
    return o->on.module->upload(o->on.device, o->moments, instance->moments,
                                instance->moment_bytes);
}

gnn_status offload_fetch_moments(Instance *instance) {
    const Offload *o = instance->offload;
    return o->on.module->download(o->on.device, instance->moments, o->moments,
                                  instance->moment_bytes);
}
