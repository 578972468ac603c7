// Kernels that move rows, or reduce within or across them.
#include "kernels/cpu/tier.h"
#include "kernels/cpu/vector_math.h"

INLINE void copy_floats(float *to, const float *from, int count) {
    memcpy(to, from, (size_t)count * sizeof(float));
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
    View x = block->in[0];
    for (int r = 0; r < block->rows; r++) {
        const float *row = row_of(x, r);
        float best = row[0];
        for (int c = 1; c < x.width; c++) best = row[c] > best || isnan(row[c]) ? row[c] : best;
        block->out.data[r] = best;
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
        float *total = block->out.data + c;
        store(total, load(total) + ((sums[0] + sums[1]) + (sums[2] + sums[3])));
    }
}

static void concat(const Block *block) {
    View x = block->in[0], y = block->in[1];
    for (int r = 0; r < block->rows; r++) {
        copy_floats(row_of(block->out, r), row_of(x, r), x.width);
        copy_floats(row_of(block->out, r) + x.width, row_of(y, r), y.width);
    }
}

static void slice(const Block *block) {
    for (int r = 0; r < block->rows; r++) {
        const float *from = row_of(block->in[0], r) + block->step->attributes.index;
        copy_floats(row_of(block->out, r), from, block->out.width);
    }
}

// A NaN is passed over here; it reaches the loss through the sum of exponentials.
INLINE float largest_score(const float *scores, int width) {
    Vec best = splat(-INFINITY);
    for (int c = 0; c < width; c += LANES) {
        best = larger(choose(columns_before(width, c), load(scores + c), best), best);
    }
    return max_lane(best);
}

INLINE Vec shifted_exp(const float *scores, int width, int column, float top) {
    IntVec inside = columns_before(width, column);
    return keep_where(inside, vec_exp(keep_where(inside, load(scores + column) - top)));
}

static size_t one_float_per_row(const Step *step, int block_rows) {
    (void)step;
    return (size_t)block_rows;
}

static void cross_entropy(const Block *block) {
    View x = block->in[0];
    const int32_t *labels = (const int32_t *)block->in[1].data;
    float *sums = block->scratch, *out = block->out.data;
    for (int r = 0; r < block->rows; r++) {
        const float *scores = row_of(x, r);
        float top = largest_score(scores, x.width);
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
    const int32_t *labels = (const int32_t *)block->in[1].data;
    for (int r = 0; r < block->rows; r++) {
        const float *scores = row_of(x, r);
        float top = largest_score(scores, x.width), g = *row_of(block->in[2], r);
        float *row = row_of(out, r);
        Vec sum = {0};
        for (int c = 0; c < x.width; c += LANES) {
            Vec e = shifted_exp(scores, x.width, c, top);
            store_narrow(row + c, e, out.stride);
            sum += e;
        }
        float scale = g / sum_lanes(sum);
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
            Vec value = given ? load(row_of(x, block->first + r) + c) : splat(0);
            store_narrow(row_of(out, r) + c, value, out.stride);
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
    if (out.stride == 8 && x.stride >= 8) {
        // Such a row takes so little time that a later one must be asked for much sooner.
        for (int r = 0; r < rows; r++) {
            __builtin_prefetch(row_of(x, index[r + 31]));
            *(Eight *)row_of(out, r) = *(const Eight *)row_of(x, index[r]);
        }
        return;
    }
    for (int r = 0; r < rows; r++) {
        const float *from = row_of(x, index[r]), *later = row_of(x, index[r + 8]);
        for (int c = 0; c < out.width; c += LANES) {
            __builtin_prefetch(later + c);
            store_narrow(row_of(out, r) + c, load(from + c), out.stride);
        }
    }
}

static void densify(const Block *block) {
    const int32_t *start = block->step->link.start + block->first;
    for (int r = 0; r < block->rows; r++) {
        float *row = row_of(block->out, r);
        memset(row, 0, block->out.stride * sizeof(float));
        for (int32_t j = start[r]; j < start[r + 1]; j++) {
            row[block->step->link.index[j]] += block->in[0].data[j];
        }
    }
}

const Kernel TIERED(row_kernels)[OP_COUNT] = {
    [OP_ROW_SUM] = {.run = row_sum},
    [OP_ROW_MAX] = {.run = row_max},
    [OP_COLUMN_SUM] = {.run = column_sum},
    [OP_CONCAT] = {.run = concat},
    [OP_SLICE] = {.run = slice},
    [OP_CROSS_ENTROPY] = {.run = cross_entropy, .scratch_floats = one_float_per_row},
    [OP_CROSS_ENTROPY_GRADIENT] = {.run = cross_entropy_gradient},
    [OP_PAD] = {.run = pad},
    [OP_GATHER] = {.run = gather},
    [OP_DENSIFY] = {.run = densify},
};
