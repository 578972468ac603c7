// Dense products on AVX-512's BF16 instructions, which multiply two bfloat16 in each lane and add
// in float32. So these are register tiles of half the depth, whose lanes hold pairs of terms.
#define TERMS_IN_LANE 2
#include "kernels/cpu/products/register_tile.h"

#define UPPER 0xffff0000

INLINE Vec accumulate(Vec sum, Vec x, Vec y) {
#ifdef HAS_BF16_PRODUCT
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
#else
    sum += (Vec)((BitVec)x & UPPER) * (Vec)((BitVec)y & UPPER);
    return sum + (Vec)((BitVec)x << 16) * (Vec)((BitVec)y << 16);
#endif
}

INLINE Vec pair_lanes(Vec even, Vec odd) {
#ifdef HAS_BF16_PRODUCT
    Vec halves = narrow_to_bf16(even, odd);
    BitVec places = (BitVec)lane_numbers() * 0x10001 + (LANES << 16);
    __asm__("vpermw %1, %2, %0" : "=v"(halves) : "v"(halves), "v"(places));
    return halves;
#else
    return (Vec)(round_to_bf16(even) >> 16 | (round_to_bf16(odd) & UPPER));
#endif
}

static size_t pairs_in(int count) {
    return ((size_t)count + 1) / 2;
}

// The pairs of one row, in whole vectors. Those past its width are 0.
INLINE void pair_columns(Real *to, const Real *row, int width) {
    int c = 0;
    for (; c + 2 * LANES <= width; c += 2 * LANES) {
        store(to + c / 2, narrow_to_bf16(load(row + c), load(row + c + LANES)));
    }
    if (c == width) return;
    store(to + c / 2,
          narrow_to_bf16(keep_where(columns_before(width, c), load(row + c)),
                         keep_where(columns_before(width, c + LANES), load(row + c + LANES))));
}

// Rows r and r + 1, at one column. A row past the last is 0.
INLINE Vec pair_rows(View x, int r, int rows, int column) {
    return pair_lanes(load(row_of(x, r) + column),
                      r + 1 < rows ? load(row_of(x, r + 1) + column) : splat(0));
}

INLINE void pack_panel(Real *panel, View x, int rows, int column) {
    for (int r = 0; r < rows; r += 2, panel += PANEL) {
        UNROLL for (int i = 0; i < PANEL; i += LANES) {
            store(panel + i, column + i < x.width ? pair_rows(x, r, rows, column + i) : splat(0));
        }
    }
}

// ---- x w and x w^T ----

static size_t packed_weight_reals(const Step *step) {
    return round_up((size_t)step->out.width, PANEL) * pairs_in(step->in[0].width);
}

static void pack_weights(const Step *step, Real *packed) {
    View w = {step->in[1].data, (size_t)step->in[1].stride, step->in[1].width, false, NULL};
    int depth = step->in[0].width;
    for (int first = 0; first < step->out.width;
         first += PANEL, packed += pairs_in(depth) * PANEL) {
        if (step->op == OP_MATMUL) {
            pack_panel(packed, w, depth, first);
            continue;
        }
        memset(packed, 0, pairs_in(depth) * PANEL * sizeof *packed);
        for (int c = 0; c < at_most(step->out.width - first, PANEL); c++) {
            const Real *row = row_of(w, first + c);
            for (int k = 0; k < depth; k += 2) {
                uint16_t pair[2] = {to_bf16(row[k]), k + 1 < depth ? to_bf16(row[k + 1]) : 0};
                memcpy(packed + (size_t)k / 2 * PANEL + c, pair, sizeof pair);
            }
        }
    }
}

static size_t product_scratch_reals(const Step *step, int block_rows) {
    return (size_t)block_rows * round_up(pairs_in(step->in[0].width), LANES);
}

// Panel after panel, so that each stays in the first cache while the rows go by.
static void multiply_by_weights(const Block *block) {
    View x = block->in[0];
    size_t depth = pairs_in(x.width), stride = round_up(depth, LANES);
    for (int r = 0; r < block->rows; r++)
        pair_columns(block->scratch + (size_t)r * stride, row_of(x, r), x.width);
    Tile tile = {.a_stride = stride,
                 .depth = (int)depth,
                 .lookahead = block->lookahead,
                 .epilogue = epilogue_of(block)};
    for (int c = 0; c < block->out.width; c += PANEL) {
        tile.b = block->packed + (size_t)c * depth;
        for (int r = 0; r < block->rows; r += TILE_ROWS) {
            tile.a = block->scratch + (size_t)r * stride;
            multiply_rows(&tile, r, c, false, at_most(block->rows - r, TILE_ROWS));
        }
    }
}

// ---- x^T y ----

// With room for the excess of its last row, which is written as eight numbers.
static size_t packed_tile_reals(int rows) {
    return TILE_ROWS * pairs_in(rows) + 2;
}

static size_t packed_x_reals(int width, int rows) {
    size_t tiles = round_up((size_t)width, 2 * (size_t)TILE_ROWS) / TILE_ROWS;
    return round_up(tiles * packed_tile_reals(rows), CACHE_LINE_REALS);
}

static size_t outer_scratch_reals(const Step *step, int block_rows) {
    return packed_x_reals(step->in[0].width, block_rows) + pairs_in(block_rows) * PANEL;
}

static void outer(const Block *block) {
    View x = block->in[0], y = block->in[1];
    int rows = block->rows;
    size_t depth = pairs_in(rows), tile_reals = packed_tile_reals(rows);
    Real *packed_x = block->scratch, *panel = packed_x + packed_x_reals(x.width, rows);
    // One vector holds the columns of two tiles.
    for (int first = 0; first < x.width; first += 2 * TILE_ROWS) {
        Real *to = packed_x + (size_t)first / TILE_ROWS * tile_reals;
        for (int r = 0; r < rows; r += 2, to += TILE_ROWS) {
            BitVec pairs = (BitVec)pair_rows(x, r, rows, first);
            *(Eight *)to = __builtin_shufflevector(pairs, pairs, 0, 1, 2, 3, 4, 5, 6, 7);
            *(Eight *)(to + tile_reals) =
                __builtin_shufflevector(pairs, pairs, 6, 7, 8, 9, 10, 11, 12, 13);
        }
    }
    Tile tile = {.b = panel,
                 .depth = (int)depth,
                 .lookahead = block->lookahead,
                 .epilogue = epilogue_of(block)};
    for (int c = 0; c < y.width; c += PANEL) {
        pack_panel(panel, y, rows, c);
        for (int first = 0; first < x.width; first += TILE_ROWS) {
            tile.a = packed_x + (size_t)first / TILE_ROWS * tile_reals;
            multiply_rows(&tile, first, c, true, at_most(x.width - first, TILE_ROWS));
        }
    }
}

static const Kernel *const KERNELS[OP_COUNT] = {
    [OP_LINEAR] = &(const Kernel){multiply_by_weights, packed_weight_reals, pack_weights,
                                  product_scratch_reals},
    [OP_MATMUL] = &(const Kernel){multiply_by_weights, packed_weight_reals, pack_weights,
                                  product_scratch_reals},
    [OP_OUTER] = &(const Kernel){.run = outer, .scratch_reals = outer_scratch_reals},
};

static void narrow(uint16_t *to, Real *copy, size_t count, bool bypasses_cache, bool rounds_copy) {
    narrow_numbers(to, copy, count, bypasses_cache, rounds_copy);
}

const CpuTier JOIN(TIERED(cpu_tier), pairs) = {
    TIER_BACKEND(QUOTE(INSTRUCTIONS) "_bf16"), {KERNELS, TIER_FAMILIES}, NARROWER_TIER, narrow};
