#include "runtime/order/windows.h"

#include <omp.h>

#include "runtime/base/limits.h"

_Static_assert(MAX_NODES <= 1 << 29, "a cell has 29 bits for its column");

enum { COLUMN_SHIFT = 35, DIGIT_BITS = 8, RADIX_FROM = 48, PARALLEL_FROM = 100000 };

static int32_t rows_in_window(const Windows *windows, int32_t window) {
    int64_t left = windows->matrix.rows - (int64_t)window * windows->height;
    return left < windows->height ? (int32_t)left : windows->height;
}

static int32_t row_in_window(const Windows *windows, int32_t window, int32_t i) {
    int32_t position = window * windows->height + i;
    return windows->order ? windows->order[position] : position;
}

int32_t window_entries(const Windows *windows, int32_t window) {
    const int32_t *start = windows->matrix.start;
    int32_t count = 0;
    for (int32_t i = 0, rows = rows_in_window(windows, window); i < rows; i++) {
        int32_t row = row_in_window(windows, window, i);
        count += start[row + 1] - start[row];
    }
    return count;
}

static void sort_by_insertion(Cell *cells, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        Cell cell = cells[i];
        int32_t at = i;
        for (; at > 0 && cells[at - 1] > cell; at--) cells[at] = cells[at - 1];
        cells[at] = cell;
    }
}

static void sort_by_digit(const Cell *from, Cell *to, int32_t count, int shift) {
    enum { DIGITS = 1 << DIGIT_BITS };
    int32_t place[DIGITS + 1] = {0};
    for (int32_t i = 0; i < count; i++) place[(from[i] >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++) place[digit] += place[digit - 1];
    for (int32_t i = 0; i < count; i++) to[place[(from[i] >> shift) % DIGITS]++] = from[i];
}

static SortedWindow sort_window(const Windows *windows, int32_t window, Cell *cells, Cell *spare) {
    const Csr *matrix = &windows->matrix;
    int32_t count = 0;
    for (int32_t i = 0, rows = rows_in_window(windows, window); i < rows; i++) {
        int32_t row = row_in_window(windows, window, i);
        for (int32_t j = matrix->start[row]; j < matrix->start[row + 1]; j++) {
            cells[count++] =
                (Cell)matrix->index[j] << COLUMN_SHIFT | (Cell)(i & 15) << 31 | (Cell)j;
        }
    }
    if (count < RADIX_FROM) sort_by_insertion(cells, count);
    for (int bit = 0; count >= RADIX_FROM && (int64_t)1 << bit < matrix->columns;
         bit += DIGIT_BITS) {
        sort_by_digit(cells, spare, count, COLUMN_SHIFT + bit);
        Cell *sorted = spare;
        spare = cells;
        cells = sorted;
    }
    return (SortedWindow){window, count, cells, spare};
}

gnn_status visit_windows(Pool *pool, const Windows *windows, const int32_t *wanted,
                         WindowVisitor visit, void *context) {
    int32_t count = window_count(windows);
    int64_t largest = 1, total = 0;
    for (int32_t w = 0; w < count; w++) {
        int32_t entries = !wanted || wanted[w] ? window_entries(windows, w) : 0;
        if (entries > largest) largest = entries;
        total += entries;
    }
    // Each thread needs room for the largest window, and more threads than this would wait for it.
    int64_t useful = total < PARALLEL_FROM ? 1 : total / largest;
    int threads = useful < windows->threads ? (int)useful : windows->threads;
    Cell *room;
    TRY_ARRAY(pool, room, 2 * largest * threads);
#pragma omp parallel for schedule(dynamic, 16) num_threads(threads)
    for (int32_t w = 0; w < count; w++) {
        if (wanted && !wanted[w]) continue;
        Cell *own = room + 2 * largest * omp_get_thread_num();
        SortedWindow sorted = sort_window(windows, w, own, own + largest);
        visit(context, &sorted);
    }
    pool_release(pool, room);
    return GNN_OK;
}

typedef struct Census {
    int64_t width;
    TileCounts *counts;
} Census;

static void count_in_window(void *context, const SortedWindow *window) {
    const Census *census = context;
    int64_t distinct = 0, naive = 0, covered_up_to = 0;
    for (int32_t i = 0; i < window->count; i++) {
        int32_t column = cell_column(window->cells[i]);
        distinct += i == 0 || column != cell_column(window->cells[i - 1]);
        if (column < covered_up_to) continue;
        covered_up_to = column + census->width;
        naive++;
    }
#pragma omp atomic
    census->counts->naive += naive;
#pragma omp atomic
    census->counts->condensed += (distinct + census->width - 1) / census->width;
}

gnn_status count_tiles(Pool *pool, const Windows *windows, int32_t width, TileCounts *counts) {
    *counts = (TileCounts){0};
    return visit_windows(pool, windows, NULL, count_in_window, &(Census){width, counts});
}
