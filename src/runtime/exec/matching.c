// Matches the tensors of a weights file to a model's parameters, and lists all that does not fit.
#include <math.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/exec/parameters.h"

enum { MOST_FAULTS_SHOWN = 16 };

typedef struct Faults {
    Text text;
    int count;
} Faults;

static void add_fault(Faults *faults, const char *name, Phrase fault) {
    if (++faults->count <= MOST_FAULTS_SHOWN)
        text_add(&faults->text, "\n  %s %s", name, fault.text);
}

static int32_t find_parameter(const Parameters *parameters, const char *name) {
    for (int32_t i = 0; i < parameters->name_count; i++) {
        const ParameterName *known = &parameters->names[i];
        if (strcmp(known->text, name) == 0) return known->parameter;
    }
    return -1;
}

// One number fits one number, whatever their ranks.
static bool shape_fits(const Parameter *parameter, const NamedTensor *tensor) {
    Type type = parameter_type(parameter);
    if (type.height == 1 && type.width == 1) return tensor->count == 1;
    return tensor->rank == parameter->rank &&
           memcmp(tensor->shape, parameter->shape, (size_t)tensor->rank * sizeof(int64_t)) == 0;
}

static bool holds_nan(const NamedTensor *tensor) {
    for (int64_t i = 0; i < tensor->count; i++) {
        if (isnan(number_at(tensor->values, i))) return true;
    }
    return false;
}

static void match_tensor(Parameter *parameter, const NamedTensor *tensor, Faults *faults) {
    Phrase shape = shape_phrase(tensor->shape, tensor->rank);
    size_t bytes = (size_t)tensor->count * dtype_bytes(tensor->values.dtype);
    if (!parameter) {
        add_fault(faults, tensor->name, phrase("%s is in the file, but not the model", shape.text));
    } else if (!shape_fits(parameter, tensor)) {
        add_fault(faults, tensor->name,
                  phrase("is %s in the file, but %s in the model", shape.text,
                         shape_phrase(parameter->shape, parameter->rank).text));
    } else if (holds_nan(tensor)) {
        add_fault(faults, tensor->name, phrase("holds NaN"));
    } else if (parameter->loaded.data &&
               memcmp(parameter->loaded.data, tensor->values.data, bytes) != 0) {
        add_fault(faults, tensor->name, phrase("is a shared weight, but its copies differ"));
    } else {
        parameter->loaded = tensor->values;
    }
}

gnn_status parameters_match(Parameters *parameters, const TensorSet *set, const char *path) {
    Faults faults = {.text.pool = &parameters->pool};
    bool *is_named;
    TRY_ZEROS(&parameters->pool, is_named, parameters->count);
    for (int i = 0; i < set->count; i++) {
        int32_t index = find_parameter(parameters, set->tensors[i].name);
        if (index >= 0) is_named[index] = true;
        match_tensor(index < 0 ? NULL : &parameters->items[index], &set->tensors[i], &faults);
    }
    for (int32_t i = 0; i < parameters->count; i++) {
        const Parameter *parameter = &parameters->items[i];
        if (is_named[i] || parameter->kind == KIND_COUNTER) continue;
        Phrase shape = shape_phrase(parameter->shape, parameter->rank);
        add_fault(&faults, parameter->name, phrase("%s is missing from the file", shape.text));
    }
    if (faults.count > MOST_FAULTS_SHOWN) {
        text_add(&faults.text, "\n  and %d more", faults.count - MOST_FAULTS_SHOWN);
    }
    TRY(faults.text.status);
    if (!faults.count) return GNN_OK;
    return FAIL(parameters->pool.error, GNN_ERROR_DATA, "%s does not fit the model:%s", path,
                text_string(&faults.text));
}
