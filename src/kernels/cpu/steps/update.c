// The optimizers, as torch.optim defines them. All operands share one layout, so a block is one
// long row.
#include "kernels/cpu/base/tier.h"
#include "kernels/update_rule.h"

static size_t reals_in(const Block *block) {
    return (size_t)block->rows * block->out.stride;
}

static void assign(const Block *block) {
    memmove(block->out.data, block->in[1].data, reals_in(block) * sizeof(Real));
}

static void sgd(const Block *block) {
    const UpdateRule u = update_rule(block->state, block->step->attributes.group);
    Real *weights = block->out.data, *velocities = block->in[2].data;
    const Real *gradients = block->in[1].data;
    for (size_t i = 0, count = reals_in(block); i < count; i += LANES) {
        Vec p = load(weights + i), g = load(gradients + i) + u.decay * p;
        Vec velocity = u.momentum * load(velocities + i) + g;
        store(velocities + i, velocity);
        store(weights + i, p - u.rate * (u.nesterov != 0 ? g + u.momentum * velocity : velocity));
    }
}

static void adam(const Block *block) {
    const UpdateRule u = update_rule(block->state, block->step->attributes.group);
    Real *weights = block->out.data, *means = block->in[2].data, *squares = block->in[3].data;
    const Real *gradients = block->in[1].data;
    for (size_t i = 0, count = reals_in(block); i < count; i += LANES) {
        Vec p = load(weights + i), g = load(gradients + i) + u.coupled_decay * p;
        Vec mean = u.beta1 * load(means + i) + u.rest1 * g;
        Vec square = u.beta2 * load(squares + i) + u.rest2 * g * g;
        store(means + i, mean);
        store(squares + i, square);
        Vec size = square_root(square) * u.unbias + u.epsilon;
        store(weights + i, u.shrink * p - u.unbiased_rate * mean / size);
    }
}

const Kernel *const TIERED(update_kernels)[OP_COUNT] = {
    [OP_ASSIGN] = &(const Kernel){.run = assign},
    [OP_SGD] = &(const Kernel){.run = sgd},
    [OP_ADAM] = &(const Kernel){.run = adam},
};
