// Chooses the windows that are dense enough for Tensor Cores, and condenses them into tiles.
#pragma once

#include <stdbool.h>

#include "kernels/work.h"
#include "runtime/graph/windows.h"

typedef enum Tiling { TILING_AUTO, TILING_ON, TILING_OFF } Tiling;

typedef struct TileSettings {
    Tiling tiling;
    int32_t height, width; // each 8 or 16
    double threshold;      // the density from which TILING_AUTO tiles a window
} TileSettings;

// A density is the entries in a condensed column of BLOCK_SIDE rows, on average.
typedef struct TileSurvey {
    int32_t windows, dense_windows;
    int64_t entries, dense_entries;
    double density, dense_density;
    bool uses_tiles; // for the dense windows
} TileSurvey;

// Whether so few entries could never repay launching the tile kernels.
bool too_few_to_tile(int64_t entries);

// Looks at every `stride`th window. Gives each that is to be tiled its number of blocks, and the
// others 0.
gnn_status survey_windows(Pool *pool, const Windows *windows, TileSettings settings, int32_t stride,
                          int32_t **blocks, TileSurvey *survey);

// Fills in all but the runs.
gnn_status condense_windows(Pool *pool, const Windows *windows, const int32_t *blocks,
                            Tiles *tiles);
