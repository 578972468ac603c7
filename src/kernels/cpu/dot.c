// out[j] = x[r] . y[index[j]], for each entry j of row r
#include "kernels/cpu/tier.h"

enum { TOGETHER = 4, AHEAD = 12, MOST_PREFETCHED_FLOATS = 256 };

// Several entries share each load of x, and their sums do not wait for each other.
INLINE void dot_entries(float *out, const float *x, View y, const int32_t *index, int count) {
    const float *rows[TOGETHER];
    Vec sums[TOGETHER] = {0};
    UNROLL for (int i = 0; i < count; i++) {
        rows[i] = row_of(y, index[i]);
        const float *later = row_of(y, index[i + AHEAD]);
        for (int c = 0; c < y.width && c < MOST_PREFETCHED_FLOATS; c += CACHE_LINE_FLOATS) {
            __builtin_prefetch(later + c);
        }
    }
    int c = 0;
    for (; c + LANES <= y.width; c += LANES) {
        Vec own = load(x + c);
        UNROLL for (int i = 0; i < count; i++) {
            sums[i] = add_product(sums[i], own, load(rows[i] + c));
        }
    }
    UNROLL for (int i = 0; i < count; i++) {
        if (c < y.width) {
            sums[i] += keep_where(columns_before(y.width, c), load(x + c) * load(rows[i] + c));
        }
        out[i] = sum_lanes(sums[i]);
    }
}

static void dot(const Block *block) {
    const Link *link = &block->step->link;
    int64_t j = block->first, last = j + block->rows;
    float *out = block->out.data;
    for (int64_t r = row_of_entry(link->start, block->step->in[0].rows, j); j < last; r++) {
        const float *x = row_of(block->in[0], r);
        int64_t end = link->start[r + 1] < last ? link->start[r + 1] : last;
        for (; j + TOGETHER <= end; j += TOGETHER, out += TOGETHER) {
            dot_entries(out, x, block->in[1], link->index + j, TOGETHER);
        }
        for (; j < end; j++, out++) dot_entries(out, x, block->in[1], link->index + j, 1);
    }
}

const Kernel TIERED(dot_kernels)[OP_COUNT] = {[OP_DOT] = {.run = dot}};
