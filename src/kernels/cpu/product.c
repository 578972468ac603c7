// Dense products, made of one register tile: up to TILE_ROWS rows by one panel of columns.
#include "kernels/cpu/product.h"
#include "kernels/cpu/zeros.h"

enum {
    TILE_ROWS = 6,
    STRETCH = 64, // of the depth, between prefetches
    // Percentages of non-zeros, under which it pays to list them for each row, or for each tile.
    THIN_BELOW = 40,
    THIN_OUTER_BELOW = 50,
    LISTED_BELOW = 85,
};

typedef struct Tile {
    const float *a; // a[m][k] is at m * a_stride + k or, where a is packed, at k * TILE_ROWS + m
    size_t a_stride;
    const float *b; // a packed panel
    int depth;
    const uint32_t *live; // for a listed tile: the `depth` values of k to use
    float skipping;       // the whole depth over that
    Lookahead *lookahead;
    Epilogue epilogue;
} Tile;

INLINE void add_row(Vec *sums, Vec factor, const Vec *columns, int vectors) {
    UNROLL for (int v = 0; v < vectors; v++) sums[v] = add_product(sums[v], factor, columns[v]);
}

// `a` points at rows 0 and 3, from which an address can reach two rows further.
INLINE void multiply_once(Vec *sums, const float *const a[2], size_t stride, size_t at,
                          const float *b, int rows, int vectors) {
    Vec columns[TILE_VECTORS];
    UNROLL for (size_t v = 0; v < (size_t)vectors; v++) columns[v] = load(b + v * LANES);
    UNROLL for (int m = 0; m < rows; m++) {
        add_row(&sums[(size_t)m * (size_t)vectors], splat(a[m / 3][(size_t)(m % 3) * stride + at]),
                columns, vectors);
    }
}

INLINE void multiply_tile(const Tile *tile, int row, int column, bool packed, int rows,
                          int vectors) {
    Vec sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < rows * vectors; i++) sums[i] = splat(0);
    size_t stride = packed ? 1 : tile->a_stride, a_step = packed ? TILE_ROWS : 1;
    const float *a[2] = {tile->a, rows > 3 ? tile->a + 3 * stride : tile->a}, *b = tile->b;
    for (int left = tile->depth; left >= 4; left -= STRETCH) {
        int stretch = at_most(left, STRETCH) / 4 * 4;
        look_ahead(tile->lookahead, (float)(stretch * rows * vectors * LANES));
        // Unrolled by hand, so that four steps share one update of the addresses.
        const float *end = b + (size_t)stretch * PANEL;
        do {
            UNROLL for (size_t i = 0; i < 4; i++) {
                multiply_once(sums, a, stride, i * a_step, b + i * PANEL, rows, vectors);
            }
            a[0] += 4 * a_step, a[1] += 4 * a_step, b += (size_t)4 * PANEL;
            OPAQUE(a[0]);
            OPAQUE(a[1]);
        } while (b != end);
    }
    for (size_t i = 0; i < (size_t)tile->depth % 4; i++) {
        multiply_once(sums, a, stride, i * a_step, b + i * PANEL, rows, vectors);
    }
    if (packed) {
        finish_as(ADD, tile->epilogue, sums, row, column, rows, vectors);
    } else {
        finish_sums(&tile->epilogue, sums, row, column, rows, vectors);
    }
}

// Neighbouring rows tend to have the same units active, so many k are 0 in all of a tile's rows.
static int list_live_columns(const float *a, size_t stride, int width, uint32_t *live) {
    typedef uint8_t Bytes __attribute__((vector_size(8)));
    int count = 0;
    for (int k = 0; k < width; k += 8) {
        unsigned bits = nonzero_bits(a + k, stride, TILE_ROWS) & columns_inside(k, width);
        Eight positions = __builtin_convertvector((Bytes)BIT_POSITIONS[bits], Eight);
        *(Eight *)(live + count) = positions + (uint32_t)k;
        count += BIT_COUNTS[bits];
    }
    return count;
}

INLINE void multiply_listed_tile(const Tile *tile, int row, int column, int vectors) {
    Vec sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < TILE_ROWS * vectors; i++) sums[i] = splat(0);
    const float *a[TILE_ROWS], *b = tile->b;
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
            const float *b_row = b + (size_t)*k * PANEL;
            UNROLL for (size_t v = 0; v < (size_t)vectors; v++) columns[v] =
                load(b_row + v * LANES);
            UNROLL for (int m = 0; m < TILE_ROWS; m++) {
                add_row(&sums[(size_t)m * (size_t)vectors], splat(a[m][*k]), columns, vectors);
            }
        }
    }
    finish_sums(&tile->epilogue, sums, row, column, TILE_ROWS, vectors);
}

// Each shape of tile is a function of its own, so that it has all the registers.
typedef void (*TileFunction)(const Tile *tile, int row, int column);

#if LANES == 16
#define EACH_WIDTH(f, packed, rows) \
    f(packed, rows, 1) f(packed, rows, 2) f(packed, rows, 3) f(packed, rows, 4)
#else
#define EACH_WIDTH(f, packed, rows) f(packed, rows, 1) f(packed, rows, 2)
#endif
#define EACH_SHAPE(f, packed) \
    EACH_WIDTH(f, packed, 1)  \
    EACH_WIDTH(f, packed, 2) EACH_WIDTH(f, packed, 4) EACH_WIDTH(f, packed, 6)
#define DEFINE_TILE(packed, rows, vectors)                                                  \
    static void tile_##packed##_##rows##_##vectors(const Tile *tile, int row, int column) { \
        multiply_tile(tile, row, column, packed, rows, vectors);                            \
    }
#define LIST_TILE(packed, rows, vectors) \
    [packed][rows][vectors] = tile_##packed##_##rows##_##vectors,

#define DEFINE_LISTED_TILE(packed, rows, vectors)                              \
    static void listed_tile_##vectors(const Tile *tile, int row, int column) { \
        multiply_listed_tile(tile, row, column, vectors);                      \
    }
#define LIST_LISTED_TILE(packed, rows, vectors) [vectors] = listed_tile_##vectors,

EACH_WIDTH(DEFINE_LISTED_TILE, 0, 6)
static const TileFunction LISTED_TILES[TILE_VECTORS + 1] = {EACH_WIDTH(LIST_LISTED_TILE, 0, 6)};

EACH_SHAPE(DEFINE_TILE, 0)
EACH_SHAPE(DEFINE_TILE, 1)
static const TileFunction TILES[2][TILE_ROWS + 1][TILE_VECTORS + 1] = {
    EACH_SHAPE(LIST_TILE, 0) EACH_SHAPE(LIST_TILE, 1)};

// Up to TILE_ROWS rows of one panel. An odd number takes two tiles, so that nothing is masked.
INLINE void multiply_rows(Tile *tile, int row, int column, bool packed, int rows) {
    int vectors = vectors_in(at_most(tile->epilogue.out.width - column, PANEL)), even = rows & ~1;
    if (even) TILES[packed][even][vectors](tile, row, column);
    if (rows == even) return;
    tile->a += (size_t)even * (packed ? 1 : tile->a_stride);
    TILES[packed][1][vectors](tile, row + even, column);
}

// to[c][r] = from[r][c], in squares of four where SSE has the shuffles for it.
static void transpose_floats(float *to, size_t to_stride, const float *from, size_t from_stride,
                             size_t rows, size_t columns) {
    size_t done_rows = 0, done_columns = 0;
#ifdef __SSE2__
    done_rows = rows / 4 * 4, done_columns = columns / 4 * 4;
    for (size_t r = 0; r < done_rows; r += 4) {
        for (size_t c = 0; c < done_columns; c += 4) {
            __m128 square[4];
            UNROLL for (size_t i = 0; i < 4; i++) {
                square[i] = _mm_loadu_ps(from + (r + i) * from_stride + c);
            }
            _MM_TRANSPOSE4_PS(square[0], square[1], square[2], square[3]);
            UNROLL for (size_t i = 0; i < 4; i++) {
                _mm_storeu_ps(to + (c + i) * to_stride + r, square[i]);
            }
        }
    }
#endif
    for (size_t r = 0; r < rows; r++) {
        for (size_t c = r < done_rows ? done_columns : 0; c < columns; c++) {
            to[c * to_stride + r] = from[r * from_stride + c];
        }
    }
}

// ---- x w and x w^T ----

static size_t packed_weight_floats(const Step *step) {
    return round_up((size_t)step->out.width, PANEL) * (size_t)step->in[0].width;
}

static void pack_weights(const Step *step, float *packed) {
    const float *w = step->in[1].data;
    size_t stride = (size_t)step->in[1].stride, depth = (size_t)step->in[0].width;
    for (int first = 0; first < step->out.width; first += PANEL, packed += depth * PANEL) {
        size_t columns = (size_t)at_most(step->out.width - first, PANEL);
        if (columns < PANEL) memset(packed, 0, depth * PANEL * sizeof(float));
        if (step->op == OP_MATMUL) {
            for (size_t k = 0; k < depth; k++) {
                memcpy(packed + k * PANEL, w + k * stride + first, columns * sizeof(float));
            }
        } else {
            transpose_floats(packed, PANEL, w + (size_t)first * stride, stride, columns, depth);
        }
    }
}

static size_t product_scratch_floats(const Step *step, int block_rows) {
    return TIERED(thin_scratch_floats)(step, block_rows) + (size_t)step->in[0].width + 8;
}

static void multiply_by_weights(const Block *block) {
    View x = block->in[0];
    int width = block->out.width,
        nonzero = width < 2 * LANES ? 100 : percent_nonzero(x, block->rows);
    uint32_t *live = (uint32_t *)block->scratch;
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

static size_t packed_x_floats(int width, int rows) {
    return round_up(round_up((size_t)width, TILE_ROWS) * (size_t)rows + 8, CACHE_LINE_FLOATS);
}

static size_t outer_scratch_floats(const Step *step, int block_rows) {
    size_t dense = packed_x_floats(step->in[0].width, block_rows) + (size_t)block_rows * PANEL;
    size_t thin = TIERED(thin_scratch_floats)(step, block_rows);
    return dense > thin ? dense : thin;
}

// Both operands are packed: a tile would otherwise read a new cache line of each at every step.
static void outer(const Block *block) {
    View x = block->in[0], y = block->in[1];
    int rows = block->rows;
    if (y.width >= 4 * LANES && percent_nonzero(x, rows) < THIN_OUTER_BELOW) {
        TIERED(thin_outer)(block);
        return;
    }
    float *packed_x = block->scratch, *panel = packed_x + packed_x_floats(x.width, rows);
    float *to = packed_x;
    for (int first = 0; first < x.width; first += TILE_ROWS) {
        const float *from = x.data + first;
        _Pragma("GCC unroll 4") for (int r = 0; r < rows; r++, to += TILE_ROWS, from += x.stride) {
            *(Eight *)to = *(const Eight *)from; // the next row overwrites the excess
        }
    }
    Tile tile = {
        .b = panel, .depth = rows, .lookahead = block->lookahead, .epilogue = epilogue_of(block)};
    for (int c = 0; c < y.width; c += PANEL) {
        int columns = at_most(y.width - c, PANEL);
        for (int r = 0; r < rows; r++) {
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

static void transpose(const Block *block) {
    View x = block->in[0], out = block->out;
    transpose_floats(out.data, out.stride, x.data + block->first, x.stride, (size_t)out.width,
                     (size_t)block->rows);
}

const Kernel TIERED(product_kernels)[OP_COUNT] = {
    [OP_LINEAR] = {multiply_by_weights, packed_weight_floats, pack_weights, product_scratch_floats},
    [OP_MATMUL] = {multiply_by_weights, packed_weight_floats, pack_weights, product_scratch_floats},
    [OP_OUTER] = {.run = outer, .scratch_floats = outer_scratch_floats},
    [OP_TRANSPOSE] = {.run = transpose},
};
