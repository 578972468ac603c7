#include "runtime/exec/offload.h"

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
    TRY_ARRAY(&instance->pool, own->steps, stage->step_count);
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

void offload_forget_batch(Offload *o) {
    for (const DeviceStage *stage = o->stages; stage < o->stages + STAGE_COUNT; stage++) {
        for (int32_t i = 0; i < stage->replay_count; i++) o->on.module->forget(&stage->replays[i]);
    }
    heap_rewind(&o->batch);
    pool_clear(&o->filling);
    o->mirrors = NULL;
    o->mirror_count = 0;
    o->links = NULL;
    o->scores = NULL;
    o->downloaded = NULL;
}

void offload_free(Offload *o) {
    offload_forget_batch(o);
    heap_clear(&o->lasting);
    heap_clear(&o->batch);
    heap_clear(&o->arena);
    heap_clear(&o->workspace);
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

// Any address that is not the instance's own is the start of one of the batch's arrays.
static void *on_device(Instance *instance, const void *address) {
    Offload *o = instance->offload;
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
        if (!o->features[t])
            o->features[t] = heap_copy(&o->lasting, address, pool_array_bytes(address));
        return o->features[t];
    }
    return mirror_of(o, address);
}

#define TRANSLATE(instance, pointer)                                                               \
    do {                                                                                           \
        if (pointer) TRY_HEAP(&(instance)->offload->batch, pointer, on_device(instance, pointer)); \
    } while (0)

static gnn_status translate_step(Instance *instance, const Node *node, Step *step) {
    if (op_has(step->op, IS_AGGREGATE | IS_SOFTMAX | IS_SCORE))
        TRY(offload_divide(instance, node, step));
    for (int k = 0; k < step->input_count; k++) TRANSLATE(instance, step->in[k].data);
    TRANSLATE(instance, step->out.data);
    TRANSLATE(instance, step->link.start);
    TRANSLATE(instance, step->link.index);
    if (op_has(step->op, READS_LINK_ENTRY)) TRANSLATE(instance, step->link.entry);
    TRANSLATE(instance, step->row_ids);
    return GNN_OK;
}

gnn_status offload_stage(Instance *instance, StageId id) {
    const Stage *stage = &plan_of(instance)->stages[id];
    DeviceStage *own = &instance->offload->stages[id];
    for (int32_t i = 0; i < stage->step_count; i++) {
        own->steps[i] = instance->stages[id].steps[i];
        TRY(translate_step(instance, &program_of(instance)->nodes[stage->steps[i]],
                           &own->steps[i]));
    }
    for (int32_t g = 0; g < stage->group_count; g++) {
        own->groups[g] = instance->stages[id].groups[g];
        own->groups[g].steps = &own->steps[stage->groups[g].first];
        own->groups[g].name = own->names[g];
    }
    return GNN_OK;
}

void offload_forget_edge_weights(Offload *o) {
    for (const DeviceStage *stage = o->stages; stage < o->stages + STAGE_COUNT; stage++) {
        for (int32_t i = 0; i < stage->replay_count; i++) stage->replays[i].runs = 0;
    }
}

gnn_status offload_run(Instance *instance, StageId id, int32_t first_group, int32_t count,
                       const RunState *state) {
    const Offload *o = instance->offload;
    return o->on.module->run(o->on.device, o->stages[id].groups + first_group, count, state,
                             &o->stages[id].replays[first_group]);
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

gnn_status offload_score(Instance *instance, ScoreKind kind, Operand output, Operand truth,
                         const double **scores) {
    Offload *o = instance->offload;
    size_t bytes = (size_t)output.rows * sizeof **scores;
    TRANSLATE(instance, output.data);
    TRANSLATE(instance, truth.data);
    if (!o->scores) TRY_HEAP(&o->batch, o->scores, heap_take(&o->batch, bytes));
    TRY(o->on.module->score(o->on.device, kind, &output, &truth, o->scores));
    TRY(download(o, o->scores, bytes));
    *scores = o->downloaded;
    return GNN_OK;
}

gnn_status offload_copy_rows(Instance *instance, RowCopy copy) {
    TRANSLATE(instance, copy.planned.data);
    TRANSLATE(instance, copy.places);
    return instance->offload->on.module->copy_rows(instance->offload->on.device, &copy);
}

gnn_status offload_refresh(Instance *instance, const void *array) {
    const Offload *o = instance->offload;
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
