// The optimizers, as torch.optim defines them. All operands share one layout, so a block is one
// long row.
#include "kernels/cpu/tier.h"

static size_t floats_in(const Block *block) {
    return (size_t)block->rows * block->out.stride;
}

static void assign(const Block *block) {
    memmove(block->out.data, block->in[1].data, floats_in(block) * sizeof(float));
}

static void sgd(const Block *block) {
    const Optimizer *o = &block->state->optimizer;
    float rate = (float)o->rate, decay = (float)o->weight_decay, momentum = (float)o->momentum;
    bool nesterov = o->nesterov;
    float *weights = block->out.data, *velocities = block->in[2].data;
    const float *gradients = block->in[1].data;
    for (size_t i = 0, count = floats_in(block); i < count; i += LANES) {
        Vec p = load(weights + i), g = load(gradients + i) + decay * p;
        Vec velocity = momentum * load(velocities + i) + g;
        store(velocities + i, velocity);
        store(weights + i, p - rate * (nesterov ? g + momentum * velocity : velocity));
    }
}

static void adam(const Block *block) {
    const Optimizer *o = &block->state->optimizer;
    double step = (double)block->state->step;
    float rate = (float)(o->rate / (1 - pow(o->beta1, step)));
    float unbias = (float)(1 / sqrt(1 - pow(o->beta2, step))), epsilon = (float)o->epsilon;
    float decay = o->decoupled ? 0 : (float)o->weight_decay;
    float shrink = o->decoupled ? (float)(1 - o->rate * o->weight_decay) : 1;
    float beta1 = (float)o->beta1, rest1 = (float)(1 - o->beta1);
    float beta2 = (float)o->beta2, rest2 = (float)(1 - o->beta2);
    float *weights = block->out.data, *means = block->in[2].data, *squares = block->in[3].data;
    const float *gradients = block->in[1].data;
    for (size_t i = 0, count = floats_in(block); i < count; i += LANES) {
        Vec p = load(weights + i), g = load(gradients + i) + decay * p;
        Vec mean = beta1 * load(means + i) + rest1 * g;
        Vec square = beta2 * load(squares + i) + rest2 * g * g;
        store(means + i, mean);
        store(squares + i, square);
        store(weights + i, shrink * p - rate * mean / (square_root(square) * unbias + epsilon));
    }
}

const Kernel TIERED(update_kernels)[OP_COUNT] = {
    [OP_ASSIGN] = {.run = assign},
    [OP_SGD] = {.run = sgd},
    [OP_ADAM] = {.run = adam},
};
