#include "runtime/train/target_scale.h"

#include <math.h>

#include "runtime/train/forces.h"

static bool is_free_node(const Program *program, const Node *node, const bool *is_free) {
    const Node *first = &program->nodes[node->in[0]], *second = &program->nodes[node->in[1]];
    switch (node->op) {
    case OP_PARAMETER: return node->learns;
    case OP_LOOKUP: return second->learns;
    case OP_LINEAR: return second->learns || is_free[node->in[0]];
    case OP_ADD:
    case OP_SUBTRACT:
        return first->learns && second->learns && (is_free[node->in[0]] || is_free[node->in[1]]);
    case OP_CONCAT: return is_free[node->in[0]] && is_free[node->in[1]];
    case OP_MULTIPLY: // by a share, such as a norm or an attention coefficient, and not by a unit
        return (is_free[node->in[0]] &&
                (second->op != OP_CONSTANT || fabs(second->attributes.a) <= 1)) ||
               (is_free[node->in[1]] &&
                (first->op != OP_CONSTANT || fabs(first->attributes.a) <= 1));
    case OP_DIVIDE:
        return is_free[node->in[0]] &&
               (second->op != OP_CONSTANT || fabs(second->attributes.a) >= 1);
    case OP_COPY:
    case OP_DROPOUT:
    case OP_ROW_SUM:
    case OP_SLICE:
    case OP_REPEAT:
    case OP_FOLD:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_GATHER:
    case OP_AGGREGATE_SUM:
    case OP_AGGREGATE_MAX:
    case OP_AGGREGATE_MIN: return is_free[node->in[0]];
    default: return false;
    }
}

gnn_status is_freely_learnt(const Program *program, Value output, Pool *scratch, bool *is_free) {
    bool *each;
    bool reads_positions = false;
    TRY_ZEROS(scratch, each, output + 1);
    for (Value v = 0; v <= output; v++) {
        Node node = program->nodes[v];
        for (int k = node.input_count; k < 2; k++) node.in[k] = v;
        each[v] = is_free_node(program, &node, each);
        reads_positions |=
            node.op == OP_INPUT && (node.attributes.input_kind == INPUT_POSITIONS ||
                                    node.attributes.input_kind == INPUT_EDGE_VECTORS);
    }
    // Several targets may be a vector, which would no longer turn with the positions.
    *is_free = each[output] && !(reads_positions && type_of(program, output).width > 1);
    return GNN_OK;
}

// A script's own names have no spaces.
gnn_status declare_target_scale(Parameters *parameters, int32_t width) {
    Parameter means = {KIND_OF_LOSS, 1, {width}, .name = "target means"},
              scales = {KIND_OF_LOSS, 1, {width}, .scale = 1, .name = "target scales"};
    TRY(parameters_add(parameters, means));
    return parameters_add(parameters, scales);
}

int32_t find_target_scale(const Parameters *parameters) {
    return find_parameter(parameters, "target means");
}

void trace_target_scale(Program *program, const Parameters *parameters, LossFormula *formula) {
    int32_t means = find_target_scale(parameters);
    if (means < 0) return;
    formula->means = trace_parameter(program, parameters, means);
    formula->scales = trace_parameter(program, parameters, means + 1);
}

Value in_target_units(Program *program, const Parameters *parameters, Value output) {
    LossFormula scale = plain_loss(LOSS_MSE);
    trace_target_scale(program, parameters, &scale);
    if (scale.means == NO_VALUE) return output;
    Value spread = ir_binary(program, OP_MULTIPLY, output, scale.scales);
    return ir_binary(program, OP_ADD, spread, scale.means);
}

static gnn_status make_room(Parameters *parameters, Parameter **means) {
    int32_t index = find_target_scale(parameters);
    *means = &parameters->items[index];
    TRY(reserve_loaded(parameters, index));
    return reserve_loaded(parameters, index + 1);
}

gnn_status fit_target_scale(Parameters *parameters, const Dataset *dataset, const uint8_t *roles) {
    int64_t width = dataset->target_width;
    Parameter *means;
    TRY(make_room(parameters, &means));
    // The references have taken a force field's mean, and its scale is that of its forces.
    double force = dataset->atoms.is_force_field && dataset->atoms.forces
                       ? mean_force(dataset, roles, ROLE_TRAIN)
                       : 0;
    for (int64_t c = 0; c < width; c++) {
        double count = 0, mean = 0, squares = 0; // by Welford's method
        for (int32_t i = 0; i < dataset->examples; i++) {
            double target = number_at(dataset->targets, i * width + c), miss = target - mean;
            if (!(roles[i] & ROLE_TRAIN) || isnan(target)) continue;
            mean += miss / ++count;
            squares += miss * (target - mean);
        }
        set_number(means[0].loaded, c, dataset->atoms.is_force_field ? 0 : mean);
        set_number(means[1].loaded, c, force > 0 ? force : squares > 0 ? sqrt(squares / count) : 1);
        if (!isnormal(number_at(means[1].loaded, c))) set_number(means[1].loaded, c, 1);
    }
    return GNN_OK;
}

gnn_status load_target_scale(Parameters *parameters, const TargetSchema *targets) {
    Parameter *means;
    TRY(make_room(parameters, &means));
    if (means->shape[0] != targets->width) {
        return FAIL(parameters->pool.error, GNN_ERROR_DATA,
                    "the saved model has %d targets, and this one's output has width %d",
                    targets->width, (int)means->shape[0]);
    }
    copy_numbers(means[0].loaded, (Numbers){targets->means, DTYPE_F64}, targets->width);
    copy_numbers(means[1].loaded, (Numbers){targets->scales, DTYPE_F64}, targets->width);
    return GNN_OK;
}

gnn_status export_target_scale(const Parameters *parameters, Pool *pool, TargetSchema *targets) {
    int32_t index = find_target_scale(parameters);
    targets->means = targets->scales = NULL;
    if (index < 0 || targets->task != TASK_REGRESSION) return GNN_OK;
    TRY_ARRAY(pool, targets->means, targets->width);
    TRY_ARRAY(pool, targets->scales, targets->width);
    parameter_get(parameters, index, parameters->values, (Numbers){targets->means, DTYPE_F64});
    parameter_get(parameters, index + 1, parameters->values, (Numbers){targets->scales, DTYPE_F64});
    return GNN_OK;
}
