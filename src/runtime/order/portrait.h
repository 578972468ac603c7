// Pictures of a graph's adjacency matrix, as grids that count the edges in each of their squares.
#pragma once

#include "runtime/order/node_order.h"

enum { PORTRAIT_SIDE = 128, PORTRAIT_TILE_HEIGHT = 16, PORTRAIT_TILE_WIDTH = 8 };

typedef struct Grid {
    int32_t rows, columns; // receivers and senders
    int32_t *counts;
} Grid;

typedef struct Portrait {
    Grid own, reordered;
    Grid condensed; // each window of the new order, with its distinct senders side by side
    int32_t condensed_columns; // how many senders it shows, as a few windows may have far more
    TileCounts own_tiles, reordered_tiles;
} Portrait;

// If `order` is NULL, the reordered pictures show the nodes ordered by community.
gnn_status draw_portrait(Pool *pool, const Csr *edges, const int32_t *order, Portrait *portrait);
