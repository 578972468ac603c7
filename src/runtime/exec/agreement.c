#include "runtime/exec/agreement.h"

#include <string.h>

#include "runtime/data/share.h"

gnn_status agree_on_plan(Instance *instance) {
    const Plan *plan = plan_of(instance);
    uint64_t hash = 0, words[offsetof(Node, site) / sizeof hash];
    for (Value v = 0; instance->dataset->share.ranks && v < plan->program->count; v++) {
        if (!plan->facts[v].stages) continue;
        memcpy(words, &plan->program->nodes[v], sizeof words);
        for (size_t i = 0; i < COUNT(words); i++) hash = mix64(hash + words[i]);
        hash +=
            (uint64_t)stride_of(plan, type_of(plan->program, v)) * dtype_bytes(dtype_of(plan, v));
    }
    for (const Stage *stage = plan->stages; stage < plan->stages + STAGE_COUNT; stage++) {
        for (int32_t i = 0; i < stage->step_count; i++)
            hash = mix64(hash + (uint64_t)stage->steps[i]);
    }
    for (int32_t i = 0; instance->dataset->share.ranks && i < instance->parameters->count; i++) {
        const char *name = instance->parameters->items[i].name;
        hash = add_checksum(hash, name, name ? strlen(name) : 0);
    }
    instance->plan_hash = hash;
    return ranks_agree(instance->dataset->share.ranks, hash, instance->pool.error);
}

gnn_status agree_on_start(const Instance *instance, const uint8_t *roles) {
    const Dataset *dataset = instance->dataset;
    if (!dataset->share.ranks) return GNN_OK;
    uint64_t sum = add_checksum(0, instance->parameters->values, instance->parameters->slot_bytes);
    sum = add_checksum(sum, roles, (size_t)dataset->examples);
    return ranks_agree(dataset->share.ranks, sum + checksum_of_examples(dataset),
                       instance->pool.error);
}

uint64_t subject_of(const Instance *instance, StageId id) {
    const RunState *state = &instance->state;
    uint64_t sum = mix64(mix64(instance->plan_hash) + state->seed) +
                   (uint64_t)(state->step * STAGE_COUNT + id);
    for (const Optimizer *o = state->optimizers; o < state->optimizers + MAX_PARAMETER_GROUPS;
         o++) {
        double numbers[] = {o->rate, o->weight_decay, o->momentum, o->beta1, o->beta2, o->epsilon};
        sum = add_checksum(sum, numbers, sizeof numbers);
    }
    return sum;
}
