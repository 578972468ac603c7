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

// What an update reads and writes of some weights.
typedef struct Lanes {
    Vec weight, gradient, first, second;
} Lanes;

INLINE Lanes after_sgd(Lanes x, const UpdateRule *u) {
    Vec g = x.gradient + u->decay * x.weight;
    x.first = u->momentum * x.first + g;
    x.weight -= u->rate * (u->nesterov != 0 ? g + u->momentum * x.first : x.first);
    return x;
}

INLINE Lanes after_adam(Lanes x, const UpdateRule *u) {
    Vec g = x.gradient + u->coupled_decay * x.weight;
    x.first = u->beta1 * x.first + u->rest1 * g;
    x.second = u->beta2 * x.second + u->rest2 * g * g;
    Vec size = square_root(x.second) * u->unbias + u->epsilon;
    x.weight = u->shrink * x.weight - u->unbiased_rate * x.first / size;
    return x;
}

// The arrays are the step's inputs. They may be read and written up to whole vectors.
INLINE void update(Real *const at[4], size_t count, const UpdateRule *u, bool is_adam) {
    for (size_t i = 0; i < count; i += LANES) {
        Lanes x = {load(at[0] + i), load(at[1] + i), load(at[2] + i), {0}};
        if (is_adam) x.second = load(at[3] + i);
        x = is_adam ? after_adam(x, u) : after_sgd(x, u);
        store(at[2] + i, x.first);
        if (is_adam) store(at[3] + i, x.second);
        store(at[0] + i, x.weight);
    }
}

INLINE void update_all(const Block *block, bool is_adam) {
    const UpdateRule u = update_rule(block->state, block->step->attributes.group);
    Real *const at[] = {block->out.data, block->in[1].data, block->in[2].data, block->in[3].data};
    update(at, reals_in(block), &u, is_adam);
}

static void sgd(const Block *block) {
    update_all(block, false);
}

static void adam(const Block *block) {
    update_all(block, true);
}

// A row that is narrower than a vector goes through a copy, since its neighbours must not change.
static void update_row(Real *const at[4], int width, const UpdateRule *u, bool is_adam) {
    if (aligned_stride(width) >= LANES) {
        update(at, (size_t)width, u, is_adam);
        return;
    }
    Vec copies[4] = {{0}};
    size_t bytes = (size_t)width * sizeof(Real);
    for (int k = 0; k < 3 + is_adam; k++) memcpy(&copies[k], at[k], bytes);
    update(
        (Real *[]){(Real *)&copies[0], (Real *)&copies[1], (Real *)&copies[2], (Real *)&copies[3]},
        1, u, is_adam);
    for (int k = 0; k < 3 + is_adam; k++) {
        if (k != 1) memcpy(at[k], &copies[k], bytes);
    }
}

static void update_rows(const Block *block) {
    enum { AHEAD = 6 };
    const UpdateRule u = update_rule(block->state, block->step->attributes.group);
    const int32_t *rows = block->step->link.index;
    bool is_adam = block->step->op == OP_ADAM_ROWS;
    int width = block->in[1].width, arrays = is_adam ? 4 : 3;
    for (int64_t r = block->first, end = r + block->rows; r < end; r++) {
        Real *at[4] = {0};
        for (int k = 0; k < arrays; k++) {
            at[k] = row_of(block->in[k], k == 1 ? r : rows[r]);
            if (k != 1 && r + AHEAD < end)
                prefetch_columns(row_of(block->in[k], rows[r + AHEAD]), width, false);
        }
        int zeros = 0;
        while (zeros < width && at[1][zeros] == 0) zeros++;
        if (zeros < width) update_row(at, width, &u, is_adam);
    }
}

const Kernel *const TIERED(update_kernels)[OP_COUNT] = {
    [OP_ASSIGN] = &(const Kernel){.run = assign},
    [OP_SGD] = &(const Kernel){.run = sgd},
    [OP_ADAM] = &(const Kernel){.run = adam},
    [OP_SGD_ROWS] = &(const Kernel){.run = update_rows},
    [OP_ADAM_ROWS] = &(const Kernel){.run = update_rows},
};
