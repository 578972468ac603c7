// Turns a group into launches.
#include "kernels/cuda/steps.cuh"

static Action &add_action(Chain &chain, Op op, Real a = 0) {
    Action &action = chain.actions[chain.count++];
    action.op = op;
    action.a = a;
    return action;
}

// `value` is the input that the chain carries.
static void add_step(Chain &chain, const Step &step, int value) {
    Action &action = add_action(chain, step.op, static_cast<Real>(step.attributes.a));
    action.b = static_cast<Real>(step.attributes.b);
    action.out = matrix_of(step.out);
    // Where both inputs are the chain's value, memory may not hold it.
    if (step.input_count == 2 && step.in[0].data != step.in[1].data) {
        action.other = broadcast_of(step.in[1 - value]);
        action.other_is_first = value == 1;
    }
    if (step.op == OP_DROPOUT) action.draws = draws_of(step);
}

static void add_product_epilogue(Chain &chain, const Step &step) {
    if (step.input_count == 3) {
        Op op = step.op == OP_LINEAR ? OP_ADD : OP_GATE;
        add_action(chain, op, static_cast<Real>(step.attributes.a)).other =
            broadcast_of(step.in[2]);
    }
    if (step.attributes.variant == THEN_RELU) add_action(chain, OP_RELU);
    if (chain.count == 0) add_action(chain, OP_COPY);
    chain.actions[chain.count - 1].out = matrix_of(step.out);
}

// A value that a later action overwrites need not be stored, as only the next action reads it.
static void drop_dead_stores(Chain &chain) {
    for (int i = 0; i < chain.count; i++) {
        for (int later = i + 1; later < chain.count; later++) {
            if (chain.actions[later].out.data == chain.actions[i].out.data)
                chain.actions[i].out = {};
        }
    }
}

Chain chain_into(Matrix out) {
    Chain chain = {};
    chain.width = out.width;
    add_action(chain, OP_COPY).out = out;
    return chain;
}

Chain chain_of(const Launcher &launcher, const Group &group) {
    const Step &first = group.steps[0];
    Chain chain = {};
    chain.width = first.out.width;
    chain.state = launcher.state;
    if (class_of_op(first.op) == CLASS_ELEMENTWISE) {
        add_step(chain, first, 0);
    } else if (op_has(first.op, IS_PRODUCT)) {
        add_product_epilogue(chain, first);
    } else if (first.out.data) {
        add_action(chain, OP_COPY).out = matrix_of(first.out);
    }
    for (int i = 1; i < group.step_count; i++) {
        const Step &step = group.steps[i];
        add_step(chain, step, step.in[0].data == group.steps[i - 1].out.data ? 0 : 1);
    }
    drop_dead_stores(chain);
    return chain;
}

static void launch_copy(Launcher &launcher, Count rows, Matrix from, Matrix to) {
    launch_map(launcher, rows, from, rows, nullptr, chain_into(to));
}

static void launch_chained(Launcher &launcher, const Step &step, const Chain &chain) {
    const Operand &x = step.in[0];
    Count rows = rows_of(step.out);
    if (op_has(step.op, IS_AGGREGATE)) {
        launch_aggregate(launcher, step, chain);
    } else if (op_has(step.op, IS_PRODUCT)) {
        (suits_library(launcher, step, chain) ? launch_library_product
                                              : launch_product)(launcher, step, chain);
    } else if (step.op == OP_GATHER) {
        launch_map(launcher, rows, matrix_of(x), rows_of(x), step.link.index, chain);
    } else if (step.op == OP_PAD) {
        launch_map(launcher, rows, matrix_of(x), rows_of(x), nullptr, chain);
    } else {
        launch_map(launcher, rows, broadcast_of(x), rows, nullptr, chain);
    }
}

static bool is_same_array(const Operand &x, const Operand &y) {
    return x.data == y.data && x.local == y.local;
}

// Whether each step is elementwise, and reads from the group only the step before it.
static bool is_chain(const Group &group) {
    const Step *steps = group.steps;
    bool is_one = group.step_count <= MAX_CHAIN_STEPS &&
                  (class_of_op(steps[0].op) == CLASS_ELEMENTWISE || steps[0].op == OP_GATHER);
    for (int i = 1; is_one && i < group.step_count; i++) {
        bool reads_last = false;
        for (const Operand *x = steps[i].in; x < steps[i].in + steps[i].input_count; x++) {
            bool is_last = is_same_array(*x, steps[i - 1].out);
            for (int earlier = 0; !is_last && earlier < i; earlier++)
                is_one &= !is_same_array(*x, steps[earlier].out);
            reads_last |= is_last;
        }
        is_one &= reads_last && class_of_op(steps[i].op) == CLASS_ELEMENTWISE &&
                  steps[i].out.width == steps[0].out.width;
    }
    return is_one;
}

// The steps that reduce along a long axis have faster kernels for when they run alone.
static bool runs_in_tiles(const Group &group) {
    const Step &step = group.steps[0];
    if (group.is_sweep || op_has(step.op, BY_EDGE_TYPE)) return true;
    bool has_own_kernel = step.op == OP_ROW_SUM || step.op == OP_COLUMN_SUM ||
                          (step.op == OP_ROW_MAX && step.out.width == 1) || step.op == OP_CONCAT ||
                          step.op == OP_SLICE;
    return is_tiled_on_device(step.op, false) && !is_chain(group) &&
           !(has_own_kernel && group.step_count == 1);
}

void launch_group(Launcher &launcher, const Group &group) {
    const Step &step = group.steps[0];
    const Operand &x = step.in[0], &y = step.in[1], &out = step.out;
    if (runs_in_tiles(group)) return launch_row_tiles(launcher, group);
    switch (step.op) {
    case OP_SHUFFLE: return launch_shuffle(launcher, step);
    case OP_SUM_BY_CODE: return launch_sum_by_code(launcher, step);
    case OP_ATTEND:
    case OP_ATTEND_GRADIENT: return launch_attention(launcher, step);
    case OP_ROW_MAX:
    case OP_ROW_SUM:
    case OP_CROSS_ENTROPY:
    case OP_CROSS_ENTROPY_GRADIENT: return launch_row_reduction(launcher, step);
    case OP_CONCAT: // in this order, as the last quad of x may spill over
        launch_copy(launcher, rows_of(out), matrix_of(x), columns_of(out, 0, x.width));
        return launch_copy(launcher, rows_of(out), matrix_of(y), columns_of(out, x.width, y.width));
    case OP_SLICE:
        return launch_copy(launcher, rows_of(out),
                           columns_of(x, step.attributes.first_column, out.width), matrix_of(out));
    case OP_RESHAPE: return launch_reshape(launcher, step);
    case OP_SOFTMAX:
    case OP_SOFTMAX_GRADIENT: return launch_softmax(launcher, step, chain_of(launcher, group));
    case OP_TRANSPOSE: return launch_transpose(launcher, step);
    case OP_COLUMN_SUM: return launch_column_sum(launcher, step);
    case OP_DENSIFY: return launch_densify(launcher, step);
    case OP_PICK: return launch_pick(launcher, step);
    case OP_DOT:
    case OP_ADDITIVE: return launch_dot(launcher, step);
    case OP_ASSIGN: return launch_copy(launcher, rows_of(out), matrix_of(y), matrix_of(out));
    case OP_SGD:
    case OP_SGD_ROWS:
    case OP_ADAM_ROWS:
    case OP_ADAM: return launch_updates(launcher, group);
    default: return launch_chained(launcher, step, chain_of(launcher, group));
    }
}

size_t group_workspace_bytes(const Group &group) {
    const Step &step = group.steps[0];
    if (runs_in_tiles(group)) return row_tiles_workspace_bytes(group);
    if (step.op == OP_COLUMN_SUM) return column_sum_workspace_bytes(step);
    if (op_has(step.op, IS_PRODUCT))
        return std::max(product_workspace_bytes(step), library_workspace_bytes(step));
    if (op_has(step.op, IS_SOFTMAX)) return softmax_workspace_bytes(step);
    return op_has(step.op, IS_AGGREGATE) ? aggregate_workspace_bytes(step) : 0;
}
