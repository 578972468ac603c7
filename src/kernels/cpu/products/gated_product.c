// A product of which a gate lets few results pass, as in the gradient of relu and dropout. Only
// those are computed, each as a dot product with a row of the transposed weights.
#include "kernels/cpu/products/product.h"
#include "kernels/cpu/products/zeros.h"

enum {
    DOTS = 8,                                 // at a time: enough to hide the latency of adding
    CACHED_REALS = (24 << 10) / sizeof(Real), // of the weights, in a 32 kB cache
    LEAST_COLUMNS = 24,
    MOST_COLUMNS = 96,
};

// Lane i is x . w[columns[i]].
INLINE Vec dots(const Real *x, const Real *w, size_t depth, const uint8_t *columns) {
    Vec sums[LANES > DOTS ? LANES : DOTS] = {0};
    const Real *rows[DOTS];
    UNROLL for (int i = 0; i < DOTS; i++) {
        rows[i] = w + columns[i] * depth;
        OPAQUE(rows[i]);
    }
    _Pragma("GCC unroll 2") for (size_t k = 0; k < depth; k += LANES) {
        Vec factors = load(x + k);
        UNROLL for (int i = 0; i < DOTS; i++) sums[i] += factors * load(rows[i] + k);
    }
    return sum_each(sums);
}

// The columns that pass, followed by spare ones that are 0.
INLINE int list_passing(const Real *gate, int width, uint8_t *columns) {
    int count = 0;
    for (int c = 0; c < width; c += 8) {
        unsigned bits = nonzero_bits(gate + c, 0, 1) & columns_inside(c, width);
        uint64_t positions = BIT_POSITIONS[bits] + (uint64_t)c * 0x0101010101010101U;
        memcpy(columns + count, &positions, sizeof positions);
        count += BIT_COUNTS[bits];
    }
    memset(columns + count, 0, DOTS);
    return count;
}

void TIERED(gated_product)(const Block *block, const Real *transposed) {
    if (!HAS_GATED_PRODUCT) return;
    View x = block->in[0], gate = block->in[2], out = block->out;
    Real factor = (Real)block->step->attributes.a;
    int step = at_most(CACHED_REALS / x.width / 8 * 8, MOST_COLUMNS);
    if (step < LEAST_COLUMNS) step = LEAST_COLUMNS;
    for (int r = 0; r < block->rows; r++) memset(row_of(out, r), 0, out.stride * sizeof(Real));
    for (int first = 0; first < out.width; first += step) {
        const Real *w = transposed + (size_t)first * (size_t)x.width;
        int width = at_most(out.width - first, step);
        for (int r = 0; r < block->rows; r++) {
            if (r % 8 == 0) look_ahead(block->lookahead, (float)(8 * width * x.width));
            const Real *passes = row_of(gate, r) + first;
            Real *to = row_of(out, r) + first;
            uint8_t columns[MOST_COLUMNS + DOTS];
            int count = list_passing(passes, width, columns);
            for (const uint8_t *c = columns; c < columns + count; c += DOTS) {
                Real results[LANES];
                store(results, factor * dots(row_of(x, r), w, (size_t)x.width, c));
                for (int i = 0, n = at_most(DOTS, (int)(columns + count - c)); i < n; i++)
                    to[c[i]] = passes[c[i]] > 0 ? results[i] : 0;
            }
        }
    }
}
