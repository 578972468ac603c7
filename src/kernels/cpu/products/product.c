// Dense products, which leave out the zeros of their first input where that pays.
#define TERMS_IN_LANE 1
#include "kernels/cpu/products/register_tile.h"
#include "kernels/cpu/products/zeros.h"

enum {
    // Percentages of non-zeros, under which it pays to list them for each row, or for each tile.
    THIN_BELOW = 40,
    THIN_OUTER_BELOW = 50,
    LISTED_BELOW = 85,
    GATED_BELOW = 45, // the gate's, as a percentage of the input's
};

INLINE Vec accumulate(Vec sum, Vec x, Vec y) {
    return add_product(sum, x, y);
}

// Neighbouring rows tend to have the same units active, so many k are 0 in all of a tile's rows.
static int list_live_columns(const Real *a, size_t stride, int width, uint32_t *live) {
#if LANES == 16 && defined(__AVX512F__)
    int listed = 0;
    for (int k = 0; k < width; k += LANES) {
        IntVec any = (IntVec)load(a + k), columns = lane_numbers() + k;
        UNROLL for (size_t r = 1; r < TILE_ROWS; r++) any |= (IntVec)load(a + r * stride + k);
        __mmask16 bits = _mm512_movepi32_mask((__m512i)(((Vec)any != 0) & (columns < width)));
        _mm512_storeu_si512(live + listed, _mm512_maskz_compress_epi32(bits, (__m512i)columns));
        listed += __builtin_popcount(bits);
    }
    return listed;
#else
    typedef uint8_t Bytes __attribute__((vector_size(8)));
    typedef uint32_t Ids __attribute__((vector_size(32), aligned(4), may_alias));
    int count = 0;
    for (int k = 0; k < width; k += 8) {
        unsigned bits = nonzero_bits(a + k, stride, TILE_ROWS) & columns_inside(k, width);
        *(Ids *)(live + count) =
            __builtin_convertvector((Bytes)BIT_POSITIONS[bits], Ids) + (uint32_t)k;
        count += BIT_COUNTS[bits];
    }
    return count;
#endif
}

INLINE void multiply_listed_tile(const Tile *tile, int row, int column, int vectors) {
    Vec sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < TILE_ROWS * vectors; i++) sums[i] = splat(0);
    const Real *a[TILE_ROWS], *b = tile->b;
    UNROLL for (size_t m = 0; m < TILE_ROWS; m++) {
        a[m] = tile->a + m * tile->a_stride;
        OPAQUE(a[m]);
    }
    const uint32_t *k = tile->live;
    for (int left = tile->depth; left > 0; left -= STRETCH) {
        int stretch = at_most(left, STRETCH);
        look_ahead(tile->lookahead,
                   (float)(stretch * TILE_ROWS * vectors * LANES) * tile->skipping);
        for (const uint32_t *end = k + stretch; k != end; k++) {
            Vec columns[TILE_VECTORS];
            const Real *b_row = b + (size_t)*k * PANEL;
            UNROLL for (size_t v = 0; v < (size_t)vectors; v++) columns[v] =
                load(b_row + v * LANES);
            UNROLL for (int m = 0; m < TILE_ROWS; m++) {
                add_row(&sums[(size_t)m * (size_t)vectors], splat(a[m][*k]), columns, vectors);
            }
        }
    }
    finish_sums(&tile->epilogue, sums, row, column, TILE_ROWS, vectors);
}

#define DEFINE_LISTED_TILE(packed, rows, vectors)                              \
    static void listed_tile_##vectors(const Tile *tile, int row, int column) { \
        multiply_listed_tile(tile, row, column, vectors);                      \
    }
#define LIST_LISTED_TILE(packed, rows, vectors) [vectors] = listed_tile_##vectors,

EACH_WIDTH(DEFINE_LISTED_TILE, 0, 6)
static const TileFunction LISTED_TILES[TILE_VECTORS + 1] = {EACH_WIDTH(LIST_LISTED_TILE, 0, 6)};

typedef Real Four __attribute__((vector_size(4 * sizeof(Real)), aligned(4), may_alias));

INLINE void interleave_rows(Four square[4]) {
    Four a = square[0], b = square[1], c = square[2], d = square[3];
    square[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
    square[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
    square[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
    square[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
}

// to[c][r] = from[r][c], in squares of four, which two rounds of interleaving transpose.
static void transpose_reals(Real *to, size_t to_stride, const Real *from, size_t from_stride,
                            size_t rows, size_t columns) {
    size_t done_rows = IS_DOUBLE ? 0 : rows / 4 * 4, done_columns = columns / 4 * 4;
    for (size_t r = 0; r < done_rows; r += 4) {
        for (size_t c = 0; c < done_columns; c += 4) {
            Four square[4];
            UNROLL for (size_t i = 0; i < 4; i++) {
                square[i] = *(const Four *)(from + (r + i) * from_stride + c);
            }
            interleave_rows(square);
            interleave_rows(square);
            UNROLL for (size_t i = 0; i < 4; i++) {
                *(Four *)(to + (c + i) * to_stride + r) = square[i];
            }
        }
    }
    for (size_t r = 0; r < rows; r++) {
        for (size_t c = r < done_rows ? done_columns : 0; c < columns; c++) {
            to[c * to_stride + r] = from[r * from_stride + c];
        }
    }
}

// ---- x w and x w^T ----

// A shorter dot product would spend more on adding up its lanes than it saves.
static bool may_skip_gated(const Step *step) {
    int depth = step->in[0].width;
    return depth >= 16 * LANES && depth % LANES == 0 && step->op == OP_MATMUL &&
           step->input_count == 3 && HAS_GATED_PRODUCT;
}

static size_t panel_reals(const Step *step) {
    return round_up((size_t)step->out.width, PANEL) * (size_t)step->in[0].width;
}

// The panels, and then any transpose.
static size_t packed_weight_reals(const Step *step) {
    return panel_reals(step) * (may_skip_gated(step) ? 2 : 1);
}

void TIERED(pack_panels)(Real *packed, View from, bool is_transposed, int depth) {
    for (int first = 0; first < from.width; first += PANEL, packed += (size_t)depth * PANEL) {
        size_t columns = (size_t)at_most(from.width - first, PANEL);
        if (columns < PANEL) memset(packed, 0, (size_t)depth * PANEL * sizeof(Real));
        if (is_transposed) {
            transpose_reals(packed, PANEL, row_of(from, first), from.stride, columns,
                            (size_t)depth);
        } else if (columns == PANEL) {
            for (int k = 0; k < depth; k++)
                memcpy(packed + (size_t)k * PANEL, row_of(from, k) + first, PANEL * sizeof(Real));
        } else {
            for (int k = 0; k < depth; k++)
                memcpy(packed + (size_t)k * PANEL, row_of(from, k) + first, columns * sizeof(Real));
        }
    }
}

static void pack_weights(const Step *step, Real *packed) {
    View w = {step->in[1].data, (size_t)step->in[1].stride, step->out.width, false, NULL};
    size_t depth = (size_t)step->in[0].width;
    TIERED(pack_panels)(packed, w, step->op == OP_LINEAR, (int)depth);
    if (may_skip_gated(step))
        transpose_reals(packed + panel_reals(step), depth, w.data, w.stride, depth,
                        (size_t)w.width);
}

static size_t product_scratch_reals(const Step *step, int block_rows) {
    return TIERED(thin_scratch_reals)(step, block_rows) + (size_t)step->in[0].width + 16;
}

static void multiply_by_weights(const Block *block) {
    View x = block->in[0];
    int width = block->out.width,
        nonzero = width < 2 * LANES ? 100 : percent_nonzero(x, block->rows);
    uint32_t *live = (uint32_t *)block->scratch;
    if (may_skip_gated(block->step) &&
        100 * percent_nonzero(block->in[2], block->rows) < GATED_BELOW * nonzero) {
        TIERED(gated_product)(block, block->packed + panel_reals(block->step));
        return;
    }
    if (nonzero < THIN_BELOW && width >= 4 * LANES &&
        100 * list_live_columns(x.data, x.stride, x.width, live) >
            (nonzero + nonzero / 2) * x.width) {
        TIERED(thin_linear)(block);
        return;
    }
    Tile tile = {.a_stride = x.stride,
                 .live = live,
                 .lookahead = block->lookahead,
                 .epilogue = epilogue_of(block)};
    for (int r = 0; r < block->rows; r += TILE_ROWS) {
        int rows = at_most(block->rows - r, TILE_ROWS);
        bool is_listed = false;
        if (nonzero < LISTED_BELOW && rows == TILE_ROWS) {
            tile.depth = list_live_columns(row_of(x, r), x.stride, x.width, live);
            tile.skipping = (float)x.width / (float)(tile.depth + 1);
            is_listed = 100 * tile.depth < LISTED_BELOW * x.width;
        }
        if (!is_listed) tile.depth = x.width;
        for (int c = 0; c < width; c += PANEL) {
            tile.a = row_of(x, r);
            tile.b = block->packed + (size_t)c * (size_t)x.width;
            if (is_listed) {
                LISTED_TILES[vectors_in(at_most(width - c, PANEL))](&tile, r, c);
            } else {
                multiply_rows(&tile, r, c, false, rows);
            }
        }
    }
}

// ---- x^T y ----

static size_t packed_x_reals(int width, int rows) {
    return round_up(round_up((size_t)width, TILE_ROWS) * (size_t)rows + 8, CACHE_LINE_REALS);
}

static size_t outer_scratch_reals(const Step *step, int block_rows) {
    size_t dense = packed_x_reals(step->in[0].width, block_rows) + (size_t)block_rows * PANEL;
    size_t thin = TIERED(thin_scratch_reals)(step, block_rows);
    return dense > thin ? dense : thin;
}

void TIERED(pack_tiles)(Real *packed, View x, int depth) {
    for (int first = 0; first < x.width; first += TILE_ROWS) {
        const Real *from = x.data + first;
        _Pragma("GCC unroll 4") for (int r = 0; r < depth;
                                     r++, packed += TILE_ROWS, from += x.stride) {
            *(Eight *)packed = *(const Eight *)from; // the next row overwrites the excess
        }
    }
}

// Both operands are packed: a tile would otherwise read a new cache line of each at every step.
static void outer(const Block *block) {
    View x = block->in[0], y = block->in[1];
    int rows = block->rows;
    if (y.width >= 4 * LANES && percent_nonzero(x, rows) < THIN_OUTER_BELOW) {
        TIERED(thin_outer)(block);
        return;
    }
    Real *packed_x = block->scratch, *panel = packed_x + packed_x_reals(x.width, rows);
    TIERED(pack_tiles)(packed_x, x, rows);
    Tile tile = {
        .b = panel, .depth = rows, .lookahead = block->lookahead, .epilogue = epilogue_of(block)};
    for (int c = 0; c < y.width; c += PANEL) {
        int columns = at_most(y.width - c, PANEL);
        tile.b = y.stride == PANEL ? y.data : panel;
        for (int r = 0; tile.b == panel && r < rows; r++) {
            UNROLL for (int i = 0; i < PANEL; i += LANES) {
                if (i < columns) store(panel + (size_t)r * PANEL + i, load(row_of(y, r) + c + i));
            }
        }
        for (int first = 0; first < x.width; first += TILE_ROWS) {
            tile.a = packed_x + (size_t)first * (size_t)rows;
            multiply_rows(&tile, first, c, true, at_most(x.width - first, TILE_ROWS));
        }
    }
}

// The next tile's rows of a and of the result are far apart, so no prefetcher would find them.
void TIERED(multiply_packed)(View a, bool is_packed, const Real *b, int rows, int depth,
                             Epilogue epilogue) {
    Lookahead ahead = {0};
    Tile tile = {.a_stride = a.stride, .depth = depth, .lookahead = &ahead, .epilogue = epilogue};
    int width = epilogue.out.width;
    ahead.pieces_per_multiply = 1.2F * (float)sizeof(Real) * (float)(width + depth) / PIECE_BYTES /
                                (float)width / (float)depth;
    for (int r = 0; r < rows; r += TILE_ROWS) {
        ahead.count = 0;
        for (int next = r + TILE_ROWS; next < at_most(r + 2 * TILE_ROWS, rows); next++) {
            const Real *out = row_of(epilogue.out, next),
                       *own = is_packed ? a.data + (size_t)next * (size_t)depth : row_of(a, next);
            ahead.streams[ahead.count++] = (Stream){(const char *)out, (const char *)(out + width)};
            ahead.streams[ahead.count++] = (Stream){(const char *)own, (const char *)(own + depth)};
        }
        for (int c = 0; c < width; c += PANEL) {
            tile.a = is_packed ? a.data + (size_t)r * (size_t)depth : row_of(a, r);
            tile.b = b + (size_t)c * (size_t)depth;
            multiply_rows(&tile, r, c, is_packed, at_most(rows - r, TILE_ROWS));
        }
    }
}

static void transpose(const Block *block) {
    View x = block->in[0], out = block->out;
    transpose_reals(out.data, out.stride, x.data + block->first, x.stride, (size_t)out.width,
                    (size_t)block->rows);
}

const Kernel *const TIERED(product_kernels)[OP_COUNT] = {
    [OP_LINEAR] = &(const Kernel){multiply_by_weights, packed_weight_reals, pack_weights,
                                  product_scratch_reals},
    [OP_MATMUL] = &(const Kernel){multiply_by_weights, packed_weight_reals, pack_weights,
                                  product_scratch_reals},
    [OP_OUTER] = &(const Kernel){.run = outer, .scratch_reals = outer_scratch_reals},
    [OP_TRANSPOSE] = &(const Kernel){.run = transpose},
};
