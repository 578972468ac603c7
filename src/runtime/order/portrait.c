#include "runtime/order/portrait.h"

#include <stdlib.h>

static gnn_status new_grid(Pool *pool, int32_t rows, int32_t columns, Grid *grid) {
    grid->rows = rows < PORTRAIT_SIDE ? rows : PORTRAIT_SIDE;
    grid->columns = columns < PORTRAIT_SIDE ? columns : PORTRAIT_SIDE;
    TRY_ZEROS(pool, grid->counts, (int64_t)grid->rows * grid->columns);
    return GNN_OK;
}

static void add_edge(const Grid *grid, int64_t row, int32_t rows, int64_t column, int32_t columns) {
    grid->counts[row * grid->rows / rows * grid->columns + column * grid->columns / columns]++;
}

static gnn_status draw_matrix(Pool *pool, const Csr *edges, const int32_t *order, Grid *grid) {
    int32_t *place, nodes = edges->rows;
    TRY_ARRAY(pool, place, nodes);
    for (int32_t i = 0; i < nodes; i++) place[order ? order[i] : i] = i;
    TRY(new_grid(pool, nodes, nodes, grid));
    for (int32_t node = 0; node < nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++)
            add_edge(grid, place[node], nodes, place[edges->index[j]], nodes);
    }
    return GNN_OK;
}

typedef struct Condensing {
    int32_t windows, *widths;
    Portrait *portrait; // NULL while the widths are measured
} Condensing;

static void condense(void *context, const SortedWindow *window) {
    Condensing *c = context;
    int32_t column = -1;
    for (int32_t i = 0; i < window->count; i++) {
        column += !i || cell_column(window->cells[i]) != cell_column(window->cells[i - 1]);
        if (c->portrait && column < c->portrait->condensed_columns) {
            add_edge(&c->portrait->condensed, window->number, c->windows, column,
                     c->portrait->condensed_columns);
        }
    }
    c->widths[window->number] = column + 1;
}

static int ascending(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static gnn_status draw_condensed(Pool *pool, const Windows *windows, Portrait *portrait) {
    Condensing c = {.windows = window_count(windows)};
    TRY_ZEROS(pool, c.widths, c.windows);
    TRY(visit_windows(pool, windows, NULL, condense, &c));
    qsort(c.widths, (size_t)c.windows, sizeof *c.widths, ascending);
    int32_t usual = c.widths[c.windows - 1 - c.windows / 100];
    portrait->condensed_columns = (usual / PORTRAIT_TILE_WIDTH + 1) * PORTRAIT_TILE_WIDTH;
    TRY(new_grid(pool, c.windows, portrait->condensed_columns, &portrait->condensed));
    c.portrait = portrait;
    return visit_windows(pool, windows, NULL, condense, &c);
}

gnn_status draw_portrait(Pool *pool, const Csr *edges, const int32_t *order, Portrait *portrait) {
    *portrait = (Portrait){0};
    if (!csr_entries(edges)) return GNN_OK;
    if (!order) {
        NodeOrder found;
        OrderRequest request = {ORDER_COMMUNITY, .tiles.tiling = TILING_OFF, .threads = 1};
        TRY(choose_order(pool, edges, request, &found));
        order = found.nodes;
    }
    TRY(draw_matrix(pool, edges, NULL, &portrait->own));
    TRY(draw_matrix(pool, edges, order, &portrait->reordered));
    Windows windows = {*edges, NULL, PORTRAIT_TILE_HEIGHT, .threads = 1};
    TRY(count_tiles(pool, &windows, PORTRAIT_TILE_WIDTH, &portrait->own_tiles));
    windows.order = order;
    TRY(count_tiles(pool, &windows, PORTRAIT_TILE_WIDTH, &portrait->reordered_tiles));
    return draw_condensed(pool, &windows, portrait);
}
