#include "runtime/exec/parameters.h"

#include <math.h>
#include <string.h>

#include "runtime/base/random.h"

gnn_status parameters_add_name(Parameters *parameters, int32_t index, const char *name) {
    TRY_RESERVE(&parameters->pool, parameters->names, parameters->name_count + 1);
    ParameterName *added = &parameters->names[parameters->name_count];
    TRY_POOL(added->text, pool_string(&parameters->pool, name));
    added->parameter = index;
    parameters->name_count++;
    return GNN_OK;
}

Type parameter_type(const Parameter *parameter) {
    int rank = parameter->rank;
    int64_t height = 1;
    for (int axis = 0; axis + 1 < rank; axis++) height *= parameter->shape[axis];
    return matrix_type((int32_t)height, rank ? (int32_t)parameter->shape[rank - 1] : 1);
}

Value trace_parameter(Program *program, const Parameters *parameters, int32_t index) {
    const Parameter *parameter = &parameters->items[index];
    return ir_parameter(program, index, SLOT_VALUE, parameter_type(parameter),
                        parameter->kind == KIND_WEIGHT);
}

gnn_status reserve_loaded(Parameters *parameters, int32_t index) {
    Parameter *parameter = &parameters->items[index];
    Type type = parameter_type(parameter);
    parameter->loaded.dtype = parameters->dtype;
    if (parameter->loaded.data) return GNN_OK;
    TRY_POOL(parameter->loaded.data,
             pool_array(&parameters->pool, (int64_t)type.height * type.width,
                        dtype_bytes(parameters->dtype)));
    return GNN_OK;
}

gnn_status parameters_add(Parameters *parameters, Parameter parameter) {
    TRY_RESERVE(&parameters->pool, parameters->items, parameters->count + 1);
    TRY(parameters_add_name(parameters, parameters->count, parameter.name));
    parameter.name = parameters->names[parameters->name_count - 1].text;
    parameter.offset = parameters->slot_bytes;
    Type type = parameter_type(&parameter);
    size_t count = (size_t)type.height * (size_t)padded_stride(type.width);
    parameters->slot_bytes += (count + 15) / 16 * 16 * dtype_bytes(parameters->dtype) + ARRAY_SLACK;
    parameters->items[parameters->count++] = parameter;
    return GNN_OK;
}

int64_t count_weights(const Parameters *parameters) {
    int64_t count = 0;
    for (int32_t i = 0; i < parameters->count; i++) {
        Type type = parameter_type(&parameters->items[i]);
        if (parameters->items[i].kind == KIND_WEIGHT) count += (int64_t)type.height * type.width;
    }
    return count;
}

int32_t count_saved_names(const Parameters *parameters) {
    int32_t count = parameters->name_count;
    while (count && parameters->items[parameters->names[count - 1].parameter].kind == KIND_OF_LOSS)
        count--;
    return count;
}

gnn_status parameters_allocate(Parameters *parameters, Accelerator on) {
    Pool *pool = &parameters->pool;
    TRY_ARRAY(pool, parameters->values, parameters->slot_bytes);
    DeviceHeap *heap = &parameters->heap;
    *heap = (DeviceHeap){.on = on, .pool = pool};
    if (on.device)
        TRY_HEAP(heap, parameters->device_values, heap_take(heap, parameters->slot_bytes));
    return GNN_OK;
}

void parameters_free(Parameters *parameters) {
    if (parameters->heap.on.device) heap_clear(&parameters->heap);
    pool_clear(&parameters->pool);
}

gnn_status parameters_send(const Parameters *parameters) {
    Accelerator on = parameters->heap.on;
    if (!on.device) return GNN_OK;
    return on.module->upload(on.device, parameters->device_values, parameters->values,
                             parameters->slot_bytes);
}

gnn_status parameters_fetch(const Parameters *parameters) {
    Accelerator on = parameters->heap.on;
    if (!on.device) return GNN_OK;
    return on.module->download(on.device, parameters->values, parameters->device_values,
                               parameters->slot_bytes);
}

static Numbers row_in(const Parameters *parameters, int32_t index, const void *slot, int64_t row) {
    const Parameter *parameter = &parameters->items[index];
    return numbers_from((Numbers){(char *)slot + parameter->offset, parameters->dtype},
                        row * padded_stride(parameter_type(parameter).width));
}

static Numbers row_of(const Parameters *parameters, int32_t index, int64_t row) {
    return row_in(parameters, index, parameters->values, row);
}

void parameter_get(const Parameters *parameters, int32_t index, const void *slot, Numbers to) {
    Type type = parameter_type(&parameters->items[index]);
    for (int64_t r = 0; r < type.height; r++)
        copy_numbers(numbers_from(to, r * type.width), row_in(parameters, index, slot, r),
                     type.width);
}

void parameter_set(const Parameters *parameters, int32_t index, void *slot, Numbers from) {
    Type type = parameter_type(&parameters->items[index]);
    for (int64_t r = 0; r < type.height; r++)
        copy_numbers(row_in(parameters, index, slot, r), numbers_from(from, r * type.width),
                     type.width);
}

int32_t find_parameter(const Parameters *parameters, const char *name) {
    for (int32_t i = 0; i < parameters->name_count; i++) {
        const ParameterName *known = &parameters->names[i];
        if (strcmp(known->text, name) == 0) return known->parameter;
    }
    return -1;
}

static double draw(const Parameter *parameter, Random *random) {
    switch (parameter->init) {
    case INIT_UNIFORM: return parameter->scale * (2 * random_uniform(random) - 1);
    case INIT_NORMAL: return parameter->scale * random_normal(random);
    default: return parameter->scale;
    }
}

gnn_status parameters_reset(Parameters *parameters, uint64_t seed) {
    memset(parameters->values, 0, parameters->slot_bytes);
    for (int32_t i = 0; i < parameters->count; i++) {
        const Parameter *parameter = &parameters->items[i];
        if (parameter->loaded.data) {
            parameter_set(parameters, i, parameters->values, parameter->loaded);
            continue;
        }
        Type type = parameter_type(parameter);
        Random random = random_stream(seed, parameter->name, 0);
        for (int64_t r = 0; r < type.height; r++) {
            Numbers row = row_of(parameters, i, r);
            for (int32_t c = 0; c < type.width; c++) set_number(row, c, draw(parameter, &random));
        }
    }
    return parameters_send(parameters);
}

gnn_status parameters_reserve(Parameters *parameters, Snapshot snapshot) {
    void **copy = &parameters->snapshots[snapshot];
    if (!*copy) TRY_POOL(*copy, pool_zeros(&parameters->pool, (int64_t)parameters->slot_bytes, 1));
    return GNN_OK;
}

gnn_status parameters_remember(Parameters *parameters, Snapshot snapshot) {
    TRY(parameters_fetch(parameters));
    TRY(parameters_reserve(parameters, snapshot));
    memcpy(parameters->snapshots[snapshot], parameters->values, parameters->slot_bytes);
    return GNN_OK;
}

gnn_status parameters_take_snapshot(Parameters *parameters, const Parameters *other,
                                    Snapshot snapshot) {
    if (other->slot_bytes != parameters->slot_bytes)
        return FAIL(parameters->pool.error, GNN_ERROR_SCRIPT,
                    "the model has other weights on one split than on another");
    if (!other->snapshots[snapshot]) return GNN_OK;
    TRY(parameters_reserve(parameters, snapshot));
    memcpy(parameters->snapshots[snapshot], other->snapshots[snapshot], parameters->slot_bytes);
    return GNN_OK;
}

gnn_status parameters_recall(Parameters *parameters, Snapshot snapshot) {
    const void *copy = parameters->snapshots[snapshot];
    if (!copy) return GNN_OK;
    memcpy(parameters->values, copy, parameters->slot_bytes);
    return parameters_send(parameters);
}

const char *first_not_finite(const Parameters *parameters) {
    for (int32_t i = 0; i < parameters->count; i++) {
        Type type = parameter_type(&parameters->items[i]);
        for (int64_t r = 0; r < type.height; r++) {
            Numbers row = row_of(parameters, i, r);
            for (int32_t c = 0; c < type.width; c++) {
                if (!isfinite(number_at(row, c))) return parameters->items[i].name;
            }
        }
    }
    return NULL;
}

gnn_status parameter_export(const Parameters *parameters, int32_t index, const void *slot,
                            Pool *pool, NamedTensor *tensor) {
    const Parameter *parameter = &parameters->items[index];
    Type type = parameter_type(parameter);
    *tensor = (NamedTensor){.name = parameter->name,
                            .rank = parameter->rank,
                            .count = (int64_t)type.height * type.width,
                            .is_counter = parameter->kind == KIND_COUNTER,
                            .values.dtype = parameters->dtype};
    memcpy(tensor->shape, parameter->shape, sizeof tensor->shape);
    TRY_POOL(tensor->values.data, pool_array(pool, tensor->count, dtype_bytes(parameters->dtype)));
    parameter_get(parameters, index, slot, tensor->values);
    return GNN_OK;
}

gnn_status parameters_export(const Parameters *parameters, Pool *pool, TensorSet *set) {
    *set = (TensorSet){.count = count_saved_names(parameters)};
    TRY_ARRAY(pool, set->tensors, set->count);
    for (int32_t i = 0; i < set->count; i++) {
        ParameterName name = parameters->names[i];
        TRY(parameter_export(parameters, name.parameter, parameters->values, pool,
                             &set->tensors[i]));
        set->tensors[i].name = name.text;
    }
    return GNN_OK;
}
