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
    if (step.op != OP_DROPOUT) return;
    action.dropout = dropout_at_rate(step.attributes.a);
    action.stream = step.attributes.stream;
    action.row_ids = step.row_ids;
}

static void add_product_epilogue(Chain &chain, const Step &step) {
    if (step.input_count == 3) {
        Op op = step.op == OP_LINEAR ? OP_ADD : OP_GATE;
        add_action(chain, op, static_cast<Real>(step.attributes.a)).other =
            broadcast_of(step.in[2]);
    }
    if (step.attributes.variant == THEN_RELU) add_action(chain, OP_RELU);
    if (chain.count == 0 && sums_in_workspace(step)) add_action(chain, OP_COPY);
    if (chain.count > 0) chain.actions[chain.count - 1].out = matrix_of(step.out);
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

static void launch_copy(Launcher &launcher, int64_t rows, Matrix from, Matrix to) {
    launch_map(launcher, rows, from, rows, nullptr, chain_into(to));
}

static void launch_chained(Launcher &launcher, const Step &step, const Chain &chain) {
    const Operand &x = step.in[0];
    int64_t rows = step.out.rows;
    if (op_has(step.op, IS_AGGREGATE)) {
        launch_aggregate(launcher, step, chain);
    } else if (op_has(step.op, IS_PRODUCT)) {
        Matrix sums = launch_product(launcher, step);
        if (chain.count > 0) launch_map(launcher, rows, sums, rows, nullptr, chain);
    } else if (step.op == OP_GATHER) {
        launch_map(launcher, rows, matrix_of(x), x.rows, step.link.index, chain);
    } else if (step.op == OP_PAD) {
        launch_map(launcher, rows, matrix_of(x), x.rows, nullptr, chain);
    } else {
        launch_map(launcher, rows, broadcast_of(x), rows, nullptr, chain);
    }
}

void launch_group(Launcher &launcher, const Group &group) {
    const Step &step = group.steps[0];
    const Operand &x = step.in[0], &y = step.in[1], &out = step.out;
    switch (step.op) {
    case OP_NOISE:
    case OP_SHUFFLE: return launch_draws(launcher, step);
    case OP_LOOKUP: return launch_lookup(launcher, step);
    case OP_SUM_BY_CODE: return launch_sum_by_code(launcher, step);
    case OP_TYPED_MATMUL:
    case OP_TYPED_LINEAR:
    case OP_TYPED_OUTER: return launch_typed_product(launcher, step);
    case OP_ATTEND:
    case OP_ATTEND_GRADIENT: return launch_attention(launcher, step);
    case OP_ROW_PRODUCT: return launch_row_product(launcher, step);
    case OP_ROW_MAX:
        return (out.width > 1 ? launch_regrouping : launch_row_reduction)(launcher, step);
    case OP_ROW_SUM:
    case OP_CROSS_ENTROPY:
    case OP_CROSS_ENTROPY_GRADIENT: return launch_row_reduction(launcher, step);
    case OP_CONCAT: // in this order, as the last quad of x may spill over
        launch_copy(launcher, out.rows, matrix_of(x), columns_of(out, 0, x.width));
        return launch_copy(launcher, out.rows, matrix_of(y), columns_of(out, x.width, y.width));
    case OP_SLICE:
        return launch_copy(launcher, out.rows,
                           columns_of(x, step.attributes.first_column, out.width), matrix_of(out));
    case OP_REPEAT:
    case OP_FOLD:
    case OP_RESHAPE: return launch_regrouping(launcher, step);
    case OP_SOFTMAX:
    case OP_SOFTMAX_GRADIENT: return launch_softmax(launcher, step);
    case OP_TRANSPOSE: return launch_transpose(launcher, step);
    case OP_COLUMN_SUM: return launch_column_sum(launcher, step);
    case OP_DENSIFY: return launch_densify(launcher, step);
    case OP_PICK: return launch_pick(launcher, step);
    case OP_DOT:
    case OP_ADDITIVE: return launch_dot(launcher, step);
    case OP_ASSIGN: return launch_copy(launcher, out.rows, matrix_of(y), matrix_of(out));
    case OP_SGD:
    case OP_ADAM: return launch_updates(launcher, group);
    default: return launch_chained(launcher, step, chain_of(launcher, group));
    }
}

size_t group_workspace_bytes(const Group &group) {
    const Step &step = group.steps[0];
    if (step.op == OP_COLUMN_SUM) return column_sum_workspace_bytes(step);
    if (op_has(step.op, IS_PRODUCT)) return product_workspace_bytes(step);
    if (op_has(step.op, IS_SOFTMAX)) return softmax_workspace_bytes(step);
    return op_has(step.op, IS_AGGREGATE) ? aggregate_workspace_bytes(step) : 0;
}
