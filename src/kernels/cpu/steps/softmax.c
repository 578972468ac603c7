// The softmax among each row's entries, and its gradient. A row's entries stay in the cache between
// the passes over them. Nothing is written past them, as the next may be another thread's.
#include "kernels/cpu/base/tier.h"
#include "kernels/cpu/base/vector_math.h"

// exp(x - top), where top is finite and at least x. A masked score gives exactly 0.
INLINE Vec shifted_exp(Vec x, Vec top) {
    IntVec n;
    Vec shifted = x - top,
        fraction = reduced_expm1(larger(splat(LEAST_NORMAL_LOG), shifted), &n) + 1;
    return keep_where(~(shifted < LEAST_NORMAL_LOG), fraction * power_of_two(n));
}

INLINE Vec inverse_or_zero(Vec sum) {
    return keep_where(sum != 0, 1 / sum);
}

// ---- A vector is some columns of one entry ----

typedef struct Entries {
    const int32_t *index;
    int32_t first, end;
    int column;
} Entries;

INLINE Real *at(View view, Entries e, int32_t j) {
    return row_of(view, e.index ? e.index[j] : j) + e.column;
}

INLINE void normalize(View x, View out, Entries e) {
    Vec top = splat(-REAL_MAX), sum = {0};
    for (int32_t j = e.first; j < e.end; j++) top = larger(load(at(x, e, j)), top);
    for (int32_t j = e.first; j < e.end; j++) {
        Vec weight = shifted_exp(load(at(x, e, j)), top);
        store_narrow(at(out, e, j), weight, out.stride);
        sum += weight;
    }
    Vec scale = inverse_or_zero(sum);
    for (int32_t j = e.first; j < e.end; j++) {
        store_narrow(at(out, e, j), load_narrow(at(out, e, j), out.stride) * scale, out.stride);
    }
}

INLINE void send_back(View y, View g, View out, Entries e) {
    Vec sum = {0};
    for (int32_t j = e.first; j < e.end; j++) sum += load(at(y, e, j)) * load(at(g, e, j));
    for (int32_t j = e.first; j < e.end; j++) {
        store_narrow(at(out, e, j), load(at(y, e, j)) * (load(at(g, e, j)) - sum), out.stride);
    }
}

INLINE void by_columns(const Block *block, const int32_t *index, bool is_gradient) {
    const int32_t *start = block->step->link.start + block->first;
    for (int r = 0; r < block->rows; r++) {
        for (int c = 0; c < block->out.width; c += LANES) {
            Entries e = {index, start[r], start[r + 1], c};
            if (is_gradient) {
                send_back(block->in[0], block->in[1], block->out, e);
            } else {
                normalize(block->in[0], block->out, e);
            }
        }
    }
}

// ---- Half a vector of columns, in order: a vector is two entries ----

enum { HALF = LANES / 2 };

// A row's numbers. From `odd` on there is one more entry, or none.
typedef struct Pairs {
    size_t first, odd, end;
} Pairs;

INLINE Vec swap_halves(Vec x) {
    return pick_lanes(x, lane_numbers() ^ HALF);
}

INLINE IntVec odd_lanes(Pairs p) {
    return lane_numbers() < (int)(p.end - p.odd);
}

// Without a branch, which would be mispredicted for every other row.
INLINE void store_odd(Real *out, Pairs p, Vec values) {
    Real unused[HALF], *const places[] = {unused, out + p.odd};
    store_narrow(places[p.odd < p.end], values, HALF);
}

INLINE void normalize_pairs(const Real *x, Real *out, Pairs p) {
    Vec odd = choose(odd_lanes(p), load(x + p.odd), splat(-INFINITY));
    Vec top = larger(odd, splat(-REAL_MAX));
    for (size_t i = p.first; i < p.odd; i += LANES) top = larger(load(x + i), top);
    top = larger(top, swap_halves(top));
    Vec sum = odd = shifted_exp(odd, top);
    for (size_t i = p.first; i < p.odd; i += LANES) {
        Vec weights = shifted_exp(load(x + i), top);
        store(out + i, weights);
        sum += weights;
    }
    Vec scale = inverse_or_zero(sum + swap_halves(sum));
    for (size_t i = p.first; i < p.odd; i += LANES) store(out + i, load(out + i) * scale);
    store_odd(out, p, odd * scale);
}

INLINE void send_back_pairs(const Real *y, const Real *g, Real *out, Pairs p) {
    Vec odd_y = load(y + p.odd), odd_g = load(g + p.odd);
    Vec sum = keep_where(odd_lanes(p), odd_y * odd_g);
    for (size_t i = p.first; i < p.odd; i += LANES) sum += load(y + i) * load(g + i);
    sum += swap_halves(sum);
    for (size_t i = p.first; i < p.odd; i += LANES)
        store(out + i, load(y + i) * (load(g + i) - sum));
    store_odd(out, p, odd_y * (odd_g - sum));
}

INLINE void by_pairs(const Block *block, bool is_gradient) {
    const int32_t *start = block->step->link.start + block->first;
    const Real *x = block->in[0].data, *g = block->in[is_gradient].data;
    Real *out = block->out.data;
    for (int r = 0, rows = block->rows; r < rows; r++) {
        size_t first = (size_t)start[r] * HALF, end = (size_t)start[r + 1] * HALF;
        Pairs p = {first, end - (end - first) % LANES, end};
        if (is_gradient) {
            send_back_pairs(x, g, out, p);
        } else {
            normalize_pairs(x, out, p);
        }
    }
}

// ---- One column, in order: a vector is some entries ----

// Lanes past the row's end are written too, unless they are past the block's: the next row follows.
INLINE void store_entries(Real *out, int32_t j, int32_t block_end, Vec values) {
    if (block_end - j >= LANES) {
        store(out + j, values);
    } else {
        memcpy(out + j, &values, (size_t)(block_end - j) * sizeof *out);
    }
}

INLINE void normalize_run(const Real *x, Real *out, int32_t first, int32_t end, int32_t block_end) {
    Vec top = splat(-REAL_MAX), sum = {0};
    for (int32_t j = first; j < end; j += LANES)
        top = larger(choose(columns_before(end, j), load(x + j), top), top);
    top = splat(max_lane(top));
    for (int32_t j = first; j < end; j += LANES)
        sum += keep_where(columns_before(end, j), shifted_exp(load(x + j), top));
    Vec scale = inverse_or_zero(splat(sum_lanes(sum)));
    for (int32_t j = first; j < end; j += LANES)
        store_entries(out, j, block_end, shifted_exp(load(x + j), top) * scale);
}

INLINE void send_back_run(const Real *y, const Real *g, Real *out, int32_t first, int32_t end,
                          int32_t block_end) {
    Vec sum = {0};
    for (int32_t j = first; j < end; j += LANES)
        sum += keep_where(columns_before(end, j), load(y + j) * load(g + j));
    Real total = sum_lanes(sum);
    for (int32_t j = first; j < end; j += LANES)
        store_entries(out, j, block_end, load(y + j) * (load(g + j) - total));
}

INLINE void run(const Block *block, bool is_gradient) {
    const Link *link = &block->step->link;
    const int32_t *start = link->start + block->first;
    if (link->index) {
        by_columns(block, link->index, is_gradient);
    } else if (LANES == 16 && takes_entries_in_pairs(block->step)) {
        by_pairs(block, is_gradient);
    } else if (block->out.width > 1) {
        by_columns(block, NULL, is_gradient);
    } else {
        for (int r = 0, end = start[block->rows]; r < block->rows; r++) {
            if (is_gradient) {
                send_back_run(block->in[0].data, block->in[1].data, block->out.data, start[r],
                              start[r + 1], end);
            } else {
                normalize_run(block->in[0].data, block->out.data, start[r], start[r + 1], end);
            }
        }
    }
}

static void softmax(const Block *block) {
    run(block, false);
}

static void softmax_gradient(const Block *block) {
    run(block, true);
}

const Kernel *const TIERED(softmax_kernels)[OP_COUNT] = {
    [OP_SOFTMAX] = &(const Kernel){.run = softmax},
    [OP_SOFTMAX_GRADIENT] = &(const Kernel){.run = softmax_gradient},
};
