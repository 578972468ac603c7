// Divides a matrix's entries among a device's threads, as kernels/work.h describes.
#pragma once

#include "runtime/order/tiles.h"

typedef struct Division {
    Work work;
    int32_t group_size; // the most entries in a piece
    int32_t long_rows;  // the number of rows that are cut into several pieces
    TileSurvey survey;  // all 0 under TILING_OFF
} Division;

// A `group_size` of 0 is chosen from the matrix's size. The arrays are allocated in `pool`.
gnn_status divide_work(Pool *pool, const Csr *matrix, TileSettings tiles, int32_t group_size,
                       int threads, Division *division);

int32_t choose_group_size(int32_t entries);
