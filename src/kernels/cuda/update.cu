// The optimizers, as torch.optim defines them. One launch updates several parameters, as most are
// far too small to be worth their own. A parameter's operands share one layout, so it is one long
// row.
#include "kernels/cuda/steps.cuh"

namespace {

struct Update {
    Real *weights;
    const Real *gradients;
    Real *first_moments, *second_moments;
    int64_t count;
    unsigned first_block;
    int group;
    const int32_t *rows; // of the weights, for each row of the gradient; or NULL
    int width, stride, gradient_stride;
};

struct Updates {
    int count;
    bool is_adam;
    Update items[MAX_CHAIN_STEPS];
};

KERNEL update(const __grid_constant__ Updates updates, const StepState *state) {
    int which = updates.count - 1;
    while (updates.items[which].first_block > blockIdx.x) which--;
    const Update &own = updates.items[which];
    int64_t i = int64_t{blockIdx.x - own.first_block} * THREADS + threadIdx.x;
    if (i >= own.count) return;
    const Real *gradient = own.gradients + i;
    if (own.rows) {
        int64_t r = i / own.width;
        int column = static_cast<int>(i % own.width), zeros = 0;
        gradient = own.gradients + r * own.gradient_stride;
        while (zeros < own.width && fetch(gradient + zeros) == 0) zeros++;
        if (zeros == own.width) return;
        gradient += column;
        i = int64_t{fetch(own.rows + r)} * own.stride + column;
    }
    const UpdateRule u = load(&state->rules[own.group]);
    Real p = load(own.weights + i), g = fetch(gradient), first = load(own.first_moments + i);
    if (updates.is_adam) {
        g += u.coupled_decay * p;
        first = u.beta1 * first + u.rest1 * g;
        Real square = u.beta2 * load(own.second_moments + i) + u.rest2 * g * g;
        store(own.second_moments + i, square);
        p = u.shrink * p - u.unbiased_rate * first / (sqrt(square) * u.unbias + u.epsilon);
    } else {
        g += u.decay * p;
        first = u.momentum * first + g;
        p -= u.rate * (u.nesterov != 0 ? g + u.momentum * first : first);
    }
    store(own.first_moments + i, first);
    store(own.weights + i, p);
}

} // namespace

void launch_updates(Launcher &launcher, const Group &group) {
    Updates updates = {
        group.step_count, group.steps[0].op == OP_ADAM || group.steps[0].op == OP_ADAM_ROWS, {}};
    int64_t blocks = 0;
    for (int i = 0; i < group.step_count; i++) {
        const Step &step = group.steps[i];
        auto input = [&](int k) { return static_cast<Real *>(step.in[k].data); };
        int64_t count = op_has(step.op, UPDATES_ROWS) ? step.in[1].rows * step.out.width
                                                      : step.out.rows * step.out.stride;
        updates.items[i] = {input(0),
                            input(1),
                            input(2),
                            input(3),
                            count,
                            static_cast<unsigned>(blocks),
                            static_cast<int>(step.attributes.group),
                            op_has(step.op, UPDATES_ROWS) ? step.link.index : nullptr,
                            step.out.width,
                            step.out.stride,
                            step.in[1].stride};
        blocks += parts_of(count, THREADS);
    }
    launcher.launch(update, blocks, updates, launcher.state);
}
