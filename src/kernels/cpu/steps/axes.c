// Kernels that broadcast, sum or multiply along one of a row's axes, and the reshaping of weights.
#include "kernels/cpu/base/spreading.h"
#include "kernels/cpu/base/tier.h"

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

// Each row of the result is a sum of rows of y. Its last vector spills into the next, which is
// written later.
static void combine_rows(RowMatrices m, const Real *x, const Real *y, Real *to) {
    for (int i = 0; i < m.height; i++, x += m.x_down, to += m.width) {
        for (int j = 0; j < m.width; j += LANES) {
            Vec sum = {0};
            for (ptrdiff_t k = 0; k < m.depth; k++)
                sum += x[k * m.x_across] * load(y + k * m.y_down + j);
            store(to + j, sum);
        }
    }
}

static void dot_rows(RowMatrices m, const Real *x, const Real *y, Real *to) {
    for (int i = 0; i < m.height; i++, x += m.depth) {
        for (const Real *row = y; row < y + (ptrdiff_t)m.width * m.depth; row += m.depth) {
            Vec sum = {0};
            for (int k = 0; k < m.depth; k += LANES)
                sum += keep_where(columns_before(m.depth, k), load(x + k) * load(row + k));
            *to++ = sum_lanes(sum);
        }
    }
}

static void row_product(const Block *block) {
    RowMatrices m = row_matrices(block->step);
    for (int r = 0; r < block->rows; r++) {
        (m.y_across == 1 ? combine_rows : dot_rows)(m, row_of(block->in[0], r),
                                                    row_of(block->in[1], r), block->scratch);
        memcpy(row_of(block->out, r), block->scratch, (size_t)block->out.width * sizeof(Real));
    }
}

static size_t one_row(const Step *step, int block_rows) {
    (void)block_rows;
    return (size_t)step->out.width + LANES;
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
    [OP_ROW_PRODUCT] = &(const Kernel){.run = row_product, .scratch_reals = one_row},
    [OP_RESHAPE] = &(const Kernel){.run = reshape},
};
