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

gnn_status parameters_add(Parameters *parameters, Parameter parameter) {
    TRY_RESERVE(&parameters->pool, parameters->items, parameters->count + 1);
    TRY(parameters_add_name(parameters, parameters->count, parameter.name));
    parameter.name = parameters->names[parameters->name_count - 1].text;
    parameter.offset = parameters->slot_floats;
    Type type = parameter_type(&parameter);
    int64_t floats = (int64_t)type.height * padded_stride(type.width);
    parameters->slot_floats += (floats + 15) / 16 * 16 + ARRAY_SLACK / 4;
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

gnn_status parameters_allocate(Parameters *parameters) {
    TRY_ARRAY(&parameters->pool, parameters->slots, SLOT_COUNT * parameters->slot_floats);
    return GNN_OK;
}

float *parameter_data(const Parameters *parameters, int64_t index, Slot slot) {
    return parameters->slots + slot * parameters->slot_floats + parameters->items[index].offset;
}

static float *row_of(const Parameters *parameters, int32_t index, int64_t row) {
    int32_t stride = padded_stride(parameter_type(&parameters->items[index]).width);
    return parameter_data(parameters, index, SLOT_VALUE) + row * stride;
}

static double draw(const Parameter *parameter, Random *random) {
    switch (parameter->init) {
    case INIT_UNIFORM: return parameter->scale * (2 * random_uniform(random) - 1);
    case INIT_NORMAL: return parameter->scale * random_normal(random);
    default: return parameter->scale;
    }
}

void parameters_reset(Parameters *parameters, uint64_t seed) {
    memset(parameters->slots, 0, (size_t)(SLOT_COUNT * parameters->slot_floats) * sizeof(float));
    for (int32_t i = 0; i < parameters->count; i++) {
        const Parameter *parameter = &parameters->items[i];
        Type type = parameter_type(parameter);
        Random random = random_stream(seed, parameter->name, 0);
        for (int64_t r = 0; r < type.height; r++) {
            float *row = row_of(parameters, i, r);
            for (int32_t c = 0; c < type.width; c++) {
                row[c] = parameter->loaded ? parameter->loaded[r * type.width + c]
                                           : (float)draw(parameter, &random);
            }
        }
    }
}

gnn_status parameters_remember(Parameters *parameters, Snapshot snapshot) {
    float **copy = &parameters->snapshots[snapshot];
    if (!*copy) TRY_ARRAY(&parameters->pool, *copy, parameters->slot_floats);
    memcpy(*copy, parameters->slots, (size_t)parameters->slot_floats * sizeof(float));
    return GNN_OK;
}

bool parameters_recall(Parameters *parameters, Snapshot snapshot) {
    const float *copy = parameters->snapshots[snapshot];
    if (copy) memcpy(parameters->slots, copy, (size_t)parameters->slot_floats * sizeof(float));
    return copy != NULL;
}

const char *first_not_finite(const Parameters *parameters) {
    for (int32_t i = 0; i < parameters->count; i++) {
        Type type = parameter_type(&parameters->items[i]);
        for (int64_t r = 0; r < type.height; r++) {
            const float *row = row_of(parameters, i, r);
            for (int32_t c = 0; c < type.width; c++) {
                if (!isfinite(row[c])) return parameters->items[i].name;
            }
        }
    }
    return NULL;
}

gnn_status parameters_export(const Parameters *parameters, Pool *pool, TensorSet *set) {
    set->count = parameters->name_count;
    TRY_ARRAY(pool, set->tensors, set->count);
    for (int32_t i = 0; i < set->count; i++) {
        ParameterName name = parameters->names[i];
        const Parameter *parameter = &parameters->items[name.parameter];
        Type type = parameter_type(parameter);
        NamedTensor *tensor = &set->tensors[i];
        *tensor = (NamedTensor){.name = name.text,
                                .rank = parameter->rank,
                                .count = (int64_t)type.height * type.width,
                                .is_counter = parameter->kind == KIND_COUNTER};
        memcpy(tensor->shape, parameter->shape, sizeof tensor->shape);
        TRY_ARRAY(pool, tensor->values, tensor->count);
        for (int64_t r = 0; r < type.height; r++) {
            memcpy(tensor->values + r * type.width, row_of(parameters, name.parameter, r),
                   (size_t)type.width * sizeof(float));
        }
    }
    return GNN_OK;
}
