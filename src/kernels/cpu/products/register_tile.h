// The register tile of a dense product: up to TILE_ROWS rows by one panel of columns. The file that
// includes this defines TERMS_IN_LANE, and `accumulate`, which adds that many products to a sum.
#pragma once

#include "kernels/cpu/products/product.h"

enum {
    TILE_ROWS = 6,
    STRETCH = 64, // of the depth, between prefetches
};

INLINE Vec accumulate(Vec sum, Vec x, Vec y);

typedef struct Tile {
    const Real *a; // a[m][k] is at m * a_stride + k or, where a is packed, at k * TILE_ROWS + m
    size_t a_stride;
    const Real *b; // a packed panel
    int depth;
    const uint32_t *live; // for a listed tile: the `depth` values of k to use
    float skipping;       // the whole depth over that
    Lookahead *lookahead;
    Epilogue epilogue;
} Tile;

INLINE void add_row(Vec *sums, Vec factor, const Vec *columns, int vectors) {
    UNROLL for (int v = 0; v < vectors; v++) sums[v] = accumulate(sums[v], factor, columns[v]);
}

// `a` points at rows 0 and 3, from which an address can reach two rows further.
INLINE void multiply_once(Vec *sums, const Real *const a[2], size_t stride, size_t at,
                          const Real *b, int rows, int vectors) {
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
    const Real *a[2] = {tile->a, rows > 3 ? tile->a + 3 * stride : tile->a}, *b = tile->b;
    for (int left = tile->depth; left >= 4; left -= STRETCH) {
        int stretch = at_most(left, STRETCH) / 4 * 4;
        look_ahead(tile->lookahead, (float)(stretch * rows * vectors * LANES * TERMS_IN_LANE));
        // Unrolled by hand, so that four steps share one update of the addresses.
        const Real *end = b + (size_t)stretch * PANEL;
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

// Each shape of tile is a function of its own, so that it has all the registers.
typedef void (*TileFunction)(const Tile *tile, int row, int column);

#if HAS_32_REGISTERS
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
