// Kernels that see a row as heads: equal shares of its columns, each with one number of its own.
#include "kernels/cpu/tier.h"

enum { PANEL_VECTORS = 8, AHEAD = 16 };

// How to spread the heads' numbers over the vector at a column.
typedef struct Spreading {
    int first_head;
    IntVec positions;
} Spreading;

INLINE Spreading spreading_at(int column, int size) {
    Spreading s = {column / size, {0}};
    for (int i = 0, inside = column % size, head = 0; i < LANES; i++, inside++) {
        if (inside == size) inside = 0, head++;
        s.positions[i] = head;
    }
    return s;
}

INLINE Vec spread(const float *numbers, const Spreading *s, bool is_one_head) {
    return is_one_head ? splat(numbers[s->first_head])
                       : pick_lanes(load(numbers + s->first_head), s->positions);
}

// out[r] = the sum over the entries j of row r of factors[j][head] x[index[j]], or of that factor
// times leaky_relu's slope at x[index[j]] + y[r]
INLINE void sum_panel(const Block *block, int column, int vectors, bool is_one_head, bool slopes) {
    const int32_t *start = block->step->link.start + block->first, *index = block->step->link.index;
    View x = block->in[0], factors = block->in[1], out = block->out;
    Vec slope = splat((float)block->step->attributes.a);
    Spreading spreadings[PANEL_VECTORS];
    for (int v = 0; v < vectors; v++)
        spreadings[v] = spreading_at(column + v * LANES, out.width / factors.width);
    for (int r = 0; r < block->rows; r++) {
        Vec sums[PANEL_VECTORS] = {0};
        const float *y = slopes ? row_of(block->in[2], block->first + r) + column : NULL;
        for (int32_t j = start[r]; j < start[r + 1]; j++) {
            const float *from = row_of(x, index[j]) + column,
                        *later = row_of(x, index[j + AHEAD]) + column;
            const float *own = row_of(factors, j);
            UNROLL for (int v = 0, c = 0; v < vectors; v++, c += LANES) {
                if (c % CACHE_LINE_FLOATS == 0) __builtin_prefetch(later + c);
                Vec term = load(from + c);
                if (slopes) term = choose(term + load(y + c) > 0, splat(1), slope);
                sums[v] += spread(own, &spreadings[v], is_one_head) * term;
            }
        }
        UNROLL for (int v = 0, c = column; v < vectors; v++, c += LANES) {
            store_narrow(row_of(out, r) + c, sums[v], vectors == 1 ? out.stride : LANES);
        }
    }
}

INLINE void sum_panels(const Block *block, bool slopes) {
    int width = block->out.width;
    bool is_one_head = width / block->in[1].width % LANES == 0; // in each vector
    for (int column = 0; column < width;) {
        UNROLL for (int vectors = PANEL_VECTORS; vectors > 0; vectors /= 2) {
            if (vectors_in(width - column) < vectors) continue;
            if (is_one_head) {
                sum_panel(block, column, vectors, true, slopes);
            } else {
                sum_panel(block, column, vectors, false, slopes);
            }
            column += vectors * LANES;
            break;
        }
    }
}

void TIERED(sum_by_heads)(const Block *block) {
    sum_panels(block, false);
}

static void aggregate_slopes(const Block *block) {
    sum_panels(block, true);
}

static void repeat(const Block *block) {
    View x = block->in[0], out = block->out;
    int size = (int)block->step->attributes.index, times = out.width / x.width;
    for (int c = 0; size == 1 && c < out.width; c += LANES) {
        Spreading s = spreading_at(c, times);
        for (int r = 0; r < block->rows; r++) {
            store_narrow(row_of(out, r) + c, spread(row_of(x, r), &s, false), out.stride);
        }
    }
    for (int r = 0; size > 1 && r < block->rows; r++) {
        float *to = row_of(out, r);
        for (int c = 0; c < x.width; c += size) {
            for (int k = 0; k < times; k++, to += size)
                memcpy(to, row_of(x, r) + c, (size_t)size * sizeof *to);
        }
    }
}

INLINE Vec sum_of_run(const float *x, int count) {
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
    int size = (int)block->step->attributes.index, times = x.width / out.width;
    for (int r = 0; r < block->rows; r++) {
        const float *from = row_of(x, r);
        float *to = memset(row_of(out, r), 0, (size_t)out.width * sizeof(float));
        for (int c = 0; c < out.width; c += size) {
            for (int k = 0; k < times; k++, from += size) {
#pragma omp simd
                for (int i = 0; i < size; i++) to[c + i] += from[i];
            }
        }
    }
}

static void fold(const Block *block) {
    (block->step->attributes.index == 1 ? fold_heads : fold_blocks)(block);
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
                   (size_t)run * sizeof(float));
        }
    }
}

const Kernel TIERED(head_kernels)[OP_COUNT] = {
    [OP_AGGREGATE_SLOPES] = {.run = aggregate_slopes},
    [OP_REPEAT] = {.run = repeat},
    [OP_FOLD] = {.run = fold},
    [OP_RESHAPE] = {.run = reshape},
};
