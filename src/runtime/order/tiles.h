// Chooses the windows that are dense enough for Tensor Cores, and condenses them into tiles.
#pragma once

#include <stdbool.h>

#include "kernels/work.h"
#include "runtime/order/windows.h"

typedef enum Tiling { TILING_AUTO, TILING_ON, TILING_OFF } Tiling;

typedef struct TileSettings {
    Tiling tiling;
    int32_t height, width; // each 8 or 16
    double threshold;      // the density from which TILING_AUTO tiles a window
} TileSettings;

// A density is the entries in a condensed column of BLOCK_SIDE rows, on average.
typedef struct TileSurvey {
    double density, dense_density;  // of all windows, and of those that reach the threshold
    double dense_share;             // the fraction of the entries that are in dense windows
    bool uses_tiles;                // whether the dense windows are to be tiled
    int32_t windows, dense_windows; // a sample counts only the dense ones that it saw
} TileSurvey;

// Whether so few entries could never repay launching the tile kernels.
bool too_few_to_tile(int64_t entries);

// Estimates the survey from a bounded number of windows, each with a chance in proportion to its
// entries.
gnn_status sample_windows(Pool *pool, const Windows *windows, TileSettings settings,
                          TileSurvey *survey);

// Surveys the windows. If tiles are to be used, `*blocks` gets each window's number of blocks,
// which is 0 unless it is dense. Otherwise it is NULL.
gnn_status survey_windows(Pool *pool, const Windows *windows, TileSettings settings,
                          int32_t **blocks, TileSurvey *survey);

// Builds the tiles of the windows that have blocks. It sets all of `tiles` but the runs.
gnn_status condense_windows(Pool *pool, const Windows *windows, const int32_t *blocks,
                            Tiles *tiles);
