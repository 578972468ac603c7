// Dense products. All are made of one register tile:
//
//     c[m][n] (+)= sum over k of a[m][k] b[k][n],  for TILE_ROWS rows and a panel of columns
//
// in which b is read as vectors and a is broadcast, so a may lie in either order.
#include "kernels/cpu/tier.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = LANES == 16 ? 4 : 2, // AVX-512 has 32 registers, the others 16
    PANEL = TILE_VECTORS * LANES,
};

typedef struct Tile {
    const float *a[TILE_ROWS];
    size_t a_step;
    const float *b;
    size_t b_step;
    int depth;
    float *c;
    size_t c_stride;
    int rows;
} Tile;

INLINE void multiply_tile(const Tile *tile, bool accumulate, int vectors) {
    Vec sums[TILE_ROWS][TILE_VECTORS] = {0};
    const float *b = tile->b;
    size_t end = (size_t)tile->depth * tile->a_step;
    _Pragma("GCC unroll 4") for (size_t k = 0; k < end; k += tile->a_step, b += tile->b_step) {
        Vec columns[TILE_VECTORS];
        UNROLL for (size_t v = 0; v < (size_t)vectors; v++) columns[v] = load(b + v * LANES);
        UNROLL for (int m = 0; m < TILE_ROWS; m++) {
            Vec a = splat(tile->a[m][k]);
            UNROLL for (int v = 0; v < vectors; v++) sums[m][v] += a * columns[v];
        }
    }
    UNROLL for (size_t m = 0; m < TILE_ROWS; m++) {
        if (m >= (size_t)tile->rows) break;
        UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
            float *c = tile->c + m * tile->c_stride + v * LANES;
            Vec sum = accumulate ? load(c) + sums[m][v] : sums[m][v];
            store_narrow(c, sum, vectors == 1 ? tile->c_stride : LANES);
        }
    }
}

INLINE void multiply_panel(const Tile *tile, bool accumulate, int columns_left) {
    int needed = columns_left < PANEL ? vectors_in(columns_left) : TILE_VECTORS;
    UNROLL for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (vectors == needed) multiply_tile(tile, accumulate, vectors);
    }
}

static int at_most(int count, int limit) {
    return count < limit ? count : limit;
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

// Panel after panel, each of depth x PANEL, so that a tile reads its b in order.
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

static void multiply_by_weights(const Block *block) {
    View x = block->in[0], out = block->out;
    Tile tile = {.a_step = 1, .b_step = PANEL, .depth = x.width, .c_stride = out.stride};
    for (int r = 0; r < block->rows; r += TILE_ROWS) {
        tile.rows = at_most(block->rows - r, TILE_ROWS);
        UNROLL for (int m = 0; m < TILE_ROWS; m++) {
            tile.a[m] = row_of(x, r + at_most(m, tile.rows - 1));
        }
        for (int c = 0; c < out.width; c += PANEL) {
            tile.b = block->packed + (size_t)c * (size_t)x.width;
            tile.c = row_of(out, r) + c;
            multiply_panel(&tile, false, out.width - c);
        }
    }
}

// ---- x^T y ----

static size_t panel_floats(const Step *step, int block_rows) {
    (void)step;
    return (size_t)block_rows * PANEL;
}

static void outer(const Block *block) {
    View x = block->in[0], y = block->in[1], out = block->out;
    Tile tile = {.a_step = x.stride,
                 .b = block->scratch,
                 .b_step = PANEL,
                 .depth = block->rows,
                 .c_stride = out.stride};
    for (int c = 0; c < y.width; c += PANEL) {
        // In place, a panel's rows would fall into the same few sets of the cache.
        int columns = at_most(y.width - c, PANEL);
        for (int r = 0; r < block->rows; r++) {
            for (int i = 0; i < columns; i += LANES) {
                store(block->scratch + (size_t)r * PANEL + i, load(row_of(y, r) + c + i));
            }
        }
        for (int first = 0; first < x.width; first += TILE_ROWS) {
            tile.rows = at_most(x.width - first, TILE_ROWS);
            UNROLL for (int m = 0; m < TILE_ROWS; m++) tile.a[m] = x.data + first + m;
            tile.c = row_of(out, first) + c;
            multiply_panel(&tile, true, columns);
        }
    }
}

static void transpose(const Block *block) {
    View x = block->in[0], out = block->out;
    transpose_floats(out.data, out.stride, x.data + block->first, x.stride, (size_t)out.width,
                     (size_t)block->rows);
}

const Kernel TIERED(product_kernels)[OP_COUNT] = {
    [OP_LINEAR] = {multiply_by_weights, packed_weight_floats, pack_weights, NULL},
    [OP_MATMUL] = {multiply_by_weights, packed_weight_floats, pack_weights, NULL},
    [OP_OUTER] = {.run = outer, .scratch_floats = panel_floats},
    [OP_TRANSPOSE] = {.run = transpose},
};
