#include "runtime/train/class_weights.h"

static const char NAME[] = "class weights"; // a script's own names have no spaces

gnn_status declare_class_weights(Parameters *parameters, const double *weights, int32_t classes) {
    TRY(parameters_add(parameters, (Parameter){KIND_OF_LOSS, 1, {classes}, .name = NAME}));
    TRY(reserve_loaded(parameters, parameters->count - 1));
    for (int32_t c = 0; c < classes; c++)
        set_number(parameters->items[parameters->count - 1].loaded, c, weights ? weights[c] : 1);
    return GNN_OK;
}

Value trace_class_weights(Program *program, const Parameters *parameters) {
    int32_t index = find_parameter(parameters, NAME);
    return index < 0 ? NO_VALUE : trace_parameter(program, parameters, index);
}

gnn_status balance_classes(Parameters *parameters, const Dataset *dataset, const uint8_t *roles) {
    const Parameter *weights = &parameters->items[find_parameter(parameters, NAME)];
    double *sizes, all = 0, present = 0;
    TRY_ZEROS(&parameters->pool, sizes, weights->shape[0]);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (!(roles[i] & ROLE_TRAIN)) continue;
        present += sizes[dataset->labels[i]]++ == 0;
        all++;
    }
    for (int32_t c = 0; c < weights->shape[0]; c++)
        set_number(weights->loaded, c, sizes[c] > 0 ? all / (present * sizes[c]) : 1);
    pool_release(&parameters->pool, sizes);
    return GNN_OK;
}

double mean_class_weight(const Parameters *parameters, const Dataset *dataset, const uint8_t *roles,
                         uint8_t role) {
    int32_t index = find_parameter(parameters, NAME);
    double total = 0, count = 0;
    for (int32_t i = 0; index >= 0 && i < dataset->examples; i++) {
        if (!(roles[i] & role)) continue;
        total += number_at(parameters->items[index].loaded, dataset->labels[i]);
        count++;
    }
    return total > 0 ? total / count : 1;
}
