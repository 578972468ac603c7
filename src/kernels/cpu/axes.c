// Kernels that broadcast or sum along one of a row's axes, and the reshaping of weights.
#include "kernels/cpu/spreading.h"
#include "kernels/cpu/tier.h"

static void repeat(const Block *block) {
    View x = block->in[0], out = block->out;
    int size = (int)block->step->attributes.block_width, times = out.width / x.width;
    for (int c = 0; size == 1 && c < out.width; c += LANES) {
        Spreading s = spreading_at(c, times);
        for (int r = 0; r < block->rows; r++) {
            store_narrow(row_of(out, r) + c, spread(row_of(x, r), &s, false), out.stride);
        }
    }
    for (int r = 0; size > 1 && r < block->rows; r++) {
        Real *to = row_of(out, r);
        for (int c = 0; c < x.width; c += size) {
            for (int k = 0; k < times; k++, to += size)
                memcpy(to, row_of(x, r) + c, (size_t)size * sizeof *to);
        }
    }
}

INLINE Vec sum_of_run(const Real *x, int count) {
    Vec sum = {0};
    int c = 0;
    for (; c + LANES <= count; c += LANES) sum += load(x + c);
    return c < count ? sum + keep_where(columns_before(count, c), load(x + c)) : sum;
}

static void fold_heads(const Block *block) {
    View x = block->in[0], out = block->out;
    size_t times = (size_t)(x.width / out.width);
    for (int r = 0; r < block->rows; r++) {
        for (int h = 0; h < out.width; h += LANES) {
            Vec sums[LANES];
            if (LANES > 8 && times == 8) { // two heads to a vector
                UNROLL for (int v = 0; v < 8; v++) sums[v] =
                    h + 2 * v < out.width ? load(row_of(x, r) + (size_t)(h + 2 * v) * 8) : splat(0);
                store_narrow(row_of(out, r) + h, sum_eights(sums), out.stride);
                continue;
            }
            UNROLL for (int k = 0; k < LANES; k++) {
                sums[k] = h + k < out.width
                              ? sum_of_run(row_of(x, r) + (size_t)(h + k) * times, (int)times)
                              : splat(0);
            }
            store_narrow(row_of(out, r) + h, sum_each(sums), out.stride);
        }
    }
}

static void fold_blocks(const Block *block) {
    View x = block->in[0], out = block->out;
    int size = (int)block->step->attributes.block_width, times = x.width / out.width;
    for (int r = 0; r < block->rows; r++) {
        const Real *from = row_of(x, r);
        Real *to = memset(row_of(out, r), 0, (size_t)out.width * sizeof(Real));
        for (int c = 0; c < out.width; c += size) {
            for (int k = 0; k < times; k++, from += size) {
#pragma omp simd
                for (int i = 0; i < size; i++) to[c + i] += from[i];
            }
        }
    }
}

static void fold(const Block *block) {
    (block->step->attributes.block_width == 1 ? fold_heads : fold_blocks)(block);
}

// Only weights are reshaped.
static void reshape(const Block *block) {
    View x = block->in[0], out = block->out;
    for (int r = 0; r < block->rows; r++) {
        for (int c = 0, run; c < out.width; c += run) {
            int64_t position = (block->first + r) * out.width + c;
            int column = (int)(position % x.width);
            run = x.width - column < out.width - c ? x.width - column : out.width - c;
            memcpy(row_of(out, r) + c, row_of(x, position / x.width) + column,
                   (size_t)run * sizeof(Real));
        }
    }
}

const Kernel *const TIERED(axis_kernels)[OP_COUNT] = {
    [OP_REPEAT] = &(const Kernel){.run = repeat},
    [OP_FOLD] = &(const Kernel){.run = fold},
    [OP_RESHAPE] = &(const Kernel){.run = reshape},
};
