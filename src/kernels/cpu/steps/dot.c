// out[j] = x[r] . y[index[j]] within each head, for each entry j of row r; or, for an additive
// score, w . leaky_relu(x[r] + y[index[j]])
//
// A vector of products is kept for each result, and LANES of those are added up together.
#include "kernels/cpu/base/tier.h"

enum { AHEAD = 24, MOST_PREFETCHED_REALS = 256, WIDE = 4 * LANES, KEPT = 96 };

typedef struct Dots {
    View x, y;
    const Real *w;
    Real slope;
    const int32_t *start, *index;
    int64_t row; // of the latest entry
    bool bf16;
} Dots;

// Moves on to the row of entry j, and returns where that ends, or `limit` if that comes first.
INLINE int64_t enter_row(Dots *d, int64_t j, int64_t limit) {
    while (d->start[d->row + 1] <= j) d->row++;
    return d->start[d->row + 1] < limit ? d->start[d->row + 1] : limit;
}

INLINE const void *row_in(const Dots *d, View x, int64_t row) {
    return offset_by(x.data, (size_t)row * x.stride, d->bf16);
}

INLINE const void *other_row(const Dots *d, int64_t j, int width) {
    prefetch_columns(row_in(d, d->y, d->index[j + AHEAD]),
                     width < MOST_PREFETCHED_REALS ? width : MOST_PREFETCHED_REALS, d->bf16);
    return row_in(d, d->y, d->index[j]);
}

// One head's columns of the three operands.
typedef struct Head {
    const void *x, *y;
    const Real *w;
    Real slope;
    bool bf16;
} Head;

INLINE Head further(Head head, size_t columns) {
    return (Head){offset_by(head.x, columns, head.bf16), offset_by(head.y, columns, head.bf16),
                  head.w + columns, head.slope, head.bf16};
}

INLINE Vec term(Head head, int c, bool additive) {
    Vec x = load_at(head.x, (size_t)c, head.bf16), y = load_at(head.y, (size_t)c, head.bf16);
    return additive ? load(head.w + c) * choose(x + y > 0, x + y, head.slope * (x + y)) : x * y;
}

// With a constant size, its loops unroll.
INLINE Vec terms(Head head, int size, bool additive) {
    Vec sum = -splat(0); // which an addition can fold away
    int c = 0;
    if (size >= WIDE) {
        Vec sums[4] = {0};
        for (; c + WIDE <= size; c += WIDE) {
            UNROLL for (int v = 0; v < 4; v++) sums[v] += term(head, c + v * LANES, additive);
        }
        sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; c + LANES <= size; c += LANES) sum += term(head, c, additive);
    return c < size ? sum + keep_where(columns_before(size, c), term(head, c, additive)) : sum;
}

INLINE void score_single(const Block *block, Dots d, int size, bool additive) {
    Vec sums[KEPT] = {0};
    for (int64_t first = block->first, last = first + block->rows; first < last; first += KEPT) {
        int64_t limit = first + KEPT < last ? first + KEPT : last;
        for (int64_t j = first; j < limit;) {
            int64_t end = enter_row(&d, j, limit);
            for (Head head = {row_in(&d, d.x, d.row), NULL, d.w, d.slope, d.bf16}; j < end; j++) {
                head.y = other_row(&d, j, size);
                sums[j - first] = terms(head, size, additive);
            }
        }
        Real *out = block->out.data + (first - block->first);
        for (int i = 0; i < limit - first; i += LANES) store(out + i, sum_each(sums + i));
    }
}

INLINE Vec scores_from(Head head, int heads, int size, bool additive) {
    Vec sums[LANES] = {0};
    if (LANES > 8 && __builtin_constant_p(size) && size == 8) { // two heads to a vector
        UNROLL for (int v = 0; v < 8; v++) sums[v] =
            2 * v < heads ? term(head, v * LANES, additive) : splat(0);
        return sum_eights(sums);
    }
    if (!__builtin_constant_p(size)) {
        _Pragma("GCC unroll 1") for (int k = 0; k < heads;
                                     k++, head = further(head, (size_t)size)) {
            sums[k] = terms(head, size, additive);
        }
        return sum_each(sums);
    }
    UNROLL for (int k = 0; k < LANES; k++) {
        sums[k] =
            k < heads ? terms(further(head, (size_t)k * (size_t)size), size, additive) : splat(0);
    }
    return sum_each(sums);
}

// With a constant number of heads, nothing is left of the loop over them.
INLINE void score_heads(const Block *block, Dots d, int heads, int size, bool additive) {
    View out = block->out;
    for (int64_t j = block->first, last = j + block->rows; j < last;) {
        int64_t end = enter_row(&d, j, last);
        for (const void *own = row_in(&d, d.x, d.row); j < end; j++) {
            Head head = {own, other_row(&d, j, heads * size), d.w, d.slope, d.bf16};
            Real *to = row_of(out, j - block->first);
            int left = heads;
            for (; left >= LANES; left -= LANES, to += LANES) {
                store(to, scores_from(head, LANES, size, additive));
                head = further(head, (size_t)size * LANES);
            }
            if (left) store_narrow(to, scores_from(head, left, size, additive), out.stride);
        }
    }
}

INLINE void score_of_size(const Block *block, int size, bool additive, bool bf16) {
    const Step *step = block->step;
    Dots d = {block->in[0],
              block->in[1],
              block->in[additive ? 2 : 0].data,
              (Real)step->attributes.a,
              step->link.start,
              step->link.index,
              row_of_entry(step->link.start, step->in[0].rows, block->first),
              bf16};
    if (block->out.width == 1) {
        score_single(block, d, size, additive);
    } else if (!IS_LEAN && block->out.width == 8 &&
               (LANES > 8 || __builtin_constant_p(size))) { // the usual number
        score_heads(block, d, 8, size, additive);
    } else {
        score_heads(block, d, block->out.width, size, additive);
    }
}

// Short heads are the ones that loops would slow.
INLINE void score(const Block *block, bool additive) {
    int size = block->in[0].width / block->out.width;
    if (holds_bf16(block->in[0]) && size == 8) {
        score_of_size(block, 8, additive, true);
    } else if (holds_bf16(block->in[0])) {
        score_of_size(block, size, additive, true);
    } else if (!IS_LEAN && size == 8) {
        score_of_size(block, 8, additive, false);
    } else if (!IS_LEAN && size == 16) {
        score_of_size(block, 16, additive, false);
    } else {
        score_of_size(block, size, additive, false);
    }
}

static void dot(const Block *block) {
    score(block, false);
}

static void additive_score(const Block *block) {
    score(block, true);
}

const Kernel *const TIERED(dot_kernels)[OP_COUNT] = {
    [OP_DOT] = &(const Kernel){.run = dot},
    [OP_ADDITIVE] = &(const Kernel){.run = additive_score},
};
