// A window is some consecutive rows of a matrix. Sorting its entries by column gives its distinct
// columns, which is TC-GNN's sparse graph translation. Windows are sorted in parallel.
#pragma once

#include "runtime/base/csr.h"

// An entry of a window. Cells sort by column, and then by row.
typedef uint64_t Cell;

static inline int32_t cell_column(Cell cell) {
    return (int32_t)(cell >> 35);
}

// The cell's row within its window, which must have at most 16 rows.
static inline int cell_row(Cell cell) {
    return (int)(cell >> 31 & 15);
}

static inline int32_t cell_entry(Cell cell) {
    return (int32_t)(cell & INT32_MAX);
}

typedef struct Windows {
    Csr matrix;
    const int32_t *order; // the rows in the order in which they form windows; NULL: their own
    int32_t height;
    int threads;
} Windows;

static inline int32_t window_count(const Windows *windows) {
    return (int32_t)(((int64_t)windows->matrix.rows + windows->height - 1) / windows->height);
}

int32_t window_entries(const Windows *windows, int32_t window);

typedef struct SortedWindow {
    int32_t number, count;
    const Cell *cells;
    uint64_t *spare; // room for `count` more numbers
} SortedWindow;

typedef void (*WindowVisitor)(void *context, const SortedWindow *window);

// Visits, from several threads, each window whose `wanted` is not 0; all windows if `wanted` is
// NULL.
gnn_status visit_windows(Pool *pool, const Windows *windows, const int32_t *wanted,
                         WindowVisitor visit, void *context);

typedef struct TileCounts {
    int64_t naive;     // a greedy cover by tiles that span consecutive columns
    int64_t condensed; // the distinct columns, a tile's width at a time
} TileCounts;

gnn_status count_tiles(Pool *pool, const Windows *windows, int32_t width, TileCounts *counts);
