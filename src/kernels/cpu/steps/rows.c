// Kernels that move rows, or reduce within or across them.
#include "kernels/cpu/base/tier.h"
#include "kernels/cpu/base/vector_math.h"

INLINE void copy_reals(Real *to, const Real *from, int count) {
    memcpy(to, from, (size_t)count * sizeof(Real));
}

static void row_sum(const Block *block) {
    View x = block->in[0];
    for (int r = 0; r < block->rows; r++) {
        Vec sum = {0};
        for (int c = 0; c < x.width; c += LANES) {
            sum += keep_where(columns_before(x.width, c), load(row_of(x, r) + c));
        }
        block->out.data[r] = sum_lanes(sum);
    }
}

static void row_max(const Block *block) {
    int heads = block->out.width, size = block->in[0].width / heads;
    for (int r = 0; r < block->rows; r++) {
        const Real *x = row_of(block->in[0], r);
        for (int h = 0; h < heads; h++, x += size) {
            Real best = x[0];
            for (int c = 1; c < size; c++) best = x[c] > best || isnan(x[c]) ? x[c] : best;
            row_of(block->out, r)[h] = best;
        }
    }
}

static void column_sum(const Block *block) {
    View x = block->in[0];
    for (int c = 0; c < x.width; c += LANES) {
        Vec sums[4] = {0}; // four chains, to hide the latency of adding
        int r = 0;
        for (; r + 4 <= block->rows; r += 4) {
            UNROLL for (int i = 0; i < 4; i++) sums[i] += load(row_of(x, r + i) + c);
        }
        for (; r < block->rows; r++) sums[0] += load(row_of(x, r) + c);
        Real *total = block->out.data + c;
        store(total, load(total) + ((sums[0] + sums[1]) + (sums[2] + sums[3])));
    }
}

static void concat(const Block *block) {
    View x = block->in[0], y = block->in[1];
    for (int r = 0; r < block->rows; r++) {
        copy_reals(row_of(block->out, r), row_of(x, r), x.width);
        copy_reals(row_of(block->out, r) + x.width, row_of(y, r), y.width);
    }
}

static void slice(const Block *block) {
    for (int r = 0; r < block->rows; r++) {
        const Real *from = row_of(block->in[0], r) + block->step->attributes.first_column;
        copy_reals(row_of(block->out, r), from, block->out.width);
    }
}

// A NaN is passed over here; it reaches the loss through the sum of exponentials.
INLINE Real largest_score(const Real *scores, int width) {
    Vec best = splat(-INFINITY);
    int c = 0;
    for (; c + 4 * LANES <= width; c += 4 * LANES) {
        Vec own = splat(-INFINITY);
        UNROLL for (int i = 0; i < 4 * LANES; i += LANES) own = larger(load(scores + c + i), own);
        best = larger(own, best);
    }
    for (; c < width; c += LANES) {
        best = larger(choose(columns_before(width, c), load(scores + c), best), best);
    }
    return max_lane(best);
}

INLINE Vec shifted_exp(const Real *scores, int width, int column, Real top) {
    if (column + LANES <= width) return vec_exp(load(scores + column) - top);
    IntVec inside = columns_before(width, column);
    return keep_where(inside, vec_exp(keep_where(inside, load(scores + column) - top)));
}

static size_t one_real_per_row(const Step *step, int block_rows) {
    (void)step;
    return (size_t)block_rows;
}

static void cross_entropy(const Block *block) {
    View x = block->in[0];
    const int32_t *labels = ids_of(block->in[1], 0);
    Real *sums = block->scratch, *out = block->out.data;
    for (int r = 0; r < block->rows; r++) {
        const Real *scores = row_of(x, r);
        Real top = largest_score(scores, x.width);
        Vec sum = {0};
        for (int c = 0; c < x.width; c += LANES) sum += shifted_exp(scores, x.width, c, top);
        sums[r] = sum_lanes(sum);
        out[r] = top - scores[labels[r]];
    }
    for (int r = 0; r < block->rows; r += LANES) {
        store(out + r, load(out + r) + vec_log(load(sums + r)));
    }
}

static void cross_entropy_gradient(const Block *block) {
    View x = block->in[0], out = block->out;
    const int32_t *labels = ids_of(block->in[1], 0);
    for (int r = 0; r < block->rows; r++) {
        const Real *scores = row_of(x, r);
        Real top = largest_score(scores, x.width), g = *row_of(block->in[2], r);
        Real *row = row_of(out, r);
        Vec sum = {0};
        for (int c = 0; c < x.width; c += LANES) {
            Vec e = shifted_exp(scores, x.width, c, top);
            store_narrow(row + c, e, out.stride);
            sum += e;
        }
        Real scale = g / sum_lanes(sum);
        for (int c = 0; c < x.width; c += LANES) {
            Vec target = keep_where(lane_numbers() == labels[r] - c, splat(g));
            store_narrow(row + c, load(row + c) * scale - target, out.stride);
        }
    }
}

static void pad(const Block *block) {
    View x = block->in[0], out = block->out;
    for (int r = 0; r < block->rows; r++) {
        bool given = block->first + r < block->step->in[0].rows;
        for (int c = 0; c < out.width; c += LANES) {
            Vec value = given ? load_at(x.data, (size_t)(block->first + r) * x.stride + (size_t)c,
                                        holds_bf16(x))
                              : splat(0);
            store_narrow(row_of(out, r) + c, value, out.stride);
        }
    }
}

INLINE void gather_rows(View x, const int32_t *index, View out, int rows, bool bf16) {
    for (int r = 0; r < rows; r++) {
        size_t from = (size_t)index[r] * x.stride, later = (size_t)index[r + 8] * x.stride;
        for (size_t c = 0; c < (size_t)out.width; c += LANES) {
            __builtin_prefetch(offset_by(x.data, later + c, bf16));
            store_narrow(row_of(out, r) + c, load_at(x.data, from + c, bf16), out.stride);
        }
    }
}

static void gather(const Block *block) {
    const int32_t *index = block->step->link.index + block->first;
    View x = block->in[0], out = block->out;
    int rows = block->rows;
    if (out.width == 1) {
        for (int r = 0; r < rows; r++) out.data[r] = *row_of(x, index[r]);
        return;
    }
    if (block->step->in[0].is_lent) {
        for (int r = 0; r < rows; r++)
            memcpy(row_of(out, r), row_of(x, index[r]), (size_t)out.width * sizeof(Real));
        return;
    }
    if (out.stride == 8 && x.stride >= 8) {
        // Such a row takes so little time that a later one must be asked for much sooner.
        for (int r = 0; r < rows; r++) {
            __builtin_prefetch(row_of(x, index[r + 31]));
            *(Eight *)row_of(out, r) = *(const Eight *)row_of(x, index[r]);
        }
        return;
    }
    if (holds_bf16(x)) {
        gather_rows(x, index, out, rows, true);
    } else {
        gather_rows(x, index, out, rows, false);
    }
}

static void pick(const Block *block) {
    for (int r = 0; r < block->rows; r++) {
        const int32_t *argmax = ids_of(block->in[0], r);
        for (int c = 0; c < block->out.width; c++) {
            row_of(block->out, r)[c] = argmax[c] < 0 ? -1 : *row_of(block->in[1], argmax[c]);
        }
    }
}

static void look_up(const Block *block) {
    View out = block->out;
    for (int r = 0; r < block->rows; r++) {
        int64_t row = row_of_code(*row_of(block->in[0], r), block->step->in[1].rows);
        for (int c = 0; c < out.width; c += LANES)
            store_narrow(row_of(out, r) + c,
                         row < 0 ? splat(NAN) : load(row_of(block->in[1], row) + c), out.stride);
    }
}

static void sum_by_code(const Block *block) {
    for (int r = 0; r < block->rows; r++) {
        int64_t row = row_of_code(*row_of(block->in[0], r), block->step->out.rows);
        for (int c = 0; row >= 0 && c < block->out.width; c += LANES) {
            Real *total = row_of(block->out, row) + c;
            store(total, load(total) + load(row_of(block->in[1], r) + c));
        }
    }
}

static void densify(const Block *block) {
    const int32_t *start = block->step->link.start + block->first;
    for (int r = 0; r < block->rows; r++) {
        Real *row = row_of(block->out, r);
        memset(row, 0, block->out.stride * sizeof(Real));
        for (int32_t j = start[r]; j < start[r + 1]; j++) {
            row[block->step->link.index[j]] += block->in[0].data[j];
        }
    }
}

const Kernel *const TIERED(row_kernels)[OP_COUNT] = {
    [OP_ROW_SUM] = &(const Kernel){.run = row_sum},
    [OP_ROW_MAX] = &(const Kernel){.run = row_max},
    [OP_COLUMN_SUM] = &(const Kernel){.run = column_sum},
    [OP_CONCAT] = &(const Kernel){.run = concat},
    [OP_SLICE] = &(const Kernel){.run = slice},
    [OP_CROSS_ENTROPY] = &(const Kernel){.run = cross_entropy, .scratch_reals = one_real_per_row},
    [OP_CROSS_ENTROPY_GRADIENT] = &(const Kernel){.run = cross_entropy_gradient},
    [OP_PAD] = &(const Kernel){.run = pad},
    [OP_GATHER] = &(const Kernel){.run = gather},
    [OP_PICK] = &(const Kernel){.run = pick},
    [OP_LOOKUP] = &(const Kernel){.run = look_up},
    [OP_SUM_BY_CODE] = &(const Kernel){.run = sum_by_code},
    [OP_DENSIFY] = &(const Kernel){.run = densify},
};
