#include "runtime/order/tiles.h"

enum {
    // Tiles cost one more kernel launch, and a round trip through the slots for each tiled row.
    LEAST_TILED_ENTRIES = 16384,
    LEAST_WINDOW_ENTRIES = 64,
    SAMPLES = 1024,
};
static const double LEAST_TILED_SHARE = 0.125;

bool too_few_to_tile(int64_t entries) {
    return entries < LEAST_TILED_ENTRIES;
}

// Leaves each cell's condensed column in `spare`, and returns their number. A bitmap holds an entry
// only once, so a repeated one gets another copy of its column.
static int32_t number_columns(const SortedWindow *window) {
    int32_t columns = 0, first_copy = 0, copy = 0;
    for (int32_t i = 0; i < window->count; i++) {
        Cell cell = window->cells[i], last = window->cells[i ? i - 1 : 0];
        bool is_new = i == 0 || cell_column(cell) != cell_column(last);
        if (is_new) first_copy = columns;
        copy = !is_new && cell_row(cell) == cell_row(last) ? copy + 1 : 0;
        window->spare[i] = (uint64_t)first_copy + (uint64_t)copy;
        if (first_copy + copy == columns) columns++;
    }
    return columns;
}

static void count_columns(void *context, const SortedWindow *window) {
    ((int32_t *)context)[window->number] = number_columns(window);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

// Every `step`th entry stands for that many, and brings its window into the survey.
static gnn_status survey_at_step(Pool *pool, const Windows *windows, TileSettings settings,
                                 int32_t step, int32_t *sizes, TileSurvey *survey) {
    int32_t count = window_count(windows), *picks;
    TRY_ARRAY(pool, picks, count);
    for (int32_t w = 0, before = 0; w < count; w++) {
        int32_t after = before + window_entries(windows, w);
        picks[w] = after / step - before / step;
        before = after;
    }
    TRY(visit_windows(pool, windows, picks, count_columns, sizes));

    *survey = (TileSurvey){.windows = count};
    bool forced = settings.tiling == TILING_ON;
    int32_t halves = windows->height / BLOCK_SIDE;
    double entries[2] = {0}, area[2] = {0}; // of the sparse windows, and of the dense ones
    for (int32_t w = 0; w < count; w++) {
        if (!picks[w]) continue;
        int32_t own = window_entries(windows, w);
        int64_t columns =
            ((int64_t)sizes[w] + settings.width - 1) / settings.width * settings.width;
        double density = own / (double)(columns * halves), weight = (double)picks[w] * step;
        bool is_dense = forced || (own >= LEAST_WINDOW_ENTRIES && density >= settings.threshold);
        sizes[w] = is_dense ? (int32_t)(columns / BLOCK_SIDE) : 0;
        survey->dense_windows += is_dense;
        entries[is_dense] += weight;
        area[is_dense] += weight / density;
    }
    pool_release(pool, picks);
    survey->density = ratio(entries[0] + entries[1], area[0] + area[1]);
    survey->dense_density = ratio(entries[1], area[1]);
    survey->dense_share = ratio(entries[1], entries[0] + entries[1]);
    survey->uses_tiles =
        forced ? entries[1] > 0
               : !too_few_to_tile((int64_t)entries[1]) && survey->dense_share >= LEAST_TILED_SHARE;
    return GNN_OK;
}

gnn_status sample_windows(Pool *pool, const Windows *windows, TileSettings settings,
                          TileSurvey *survey) {
    int32_t *sizes, step = csr_entries(&windows->matrix) / SAMPLES + 1;
    TRY_ZEROS(pool, sizes, window_count(windows));
    TRY(survey_at_step(pool, windows, settings, step, sizes, survey));
    pool_release(pool, sizes);
    return GNN_OK;
}

gnn_status survey_windows(Pool *pool, const Windows *windows, TileSettings settings,
                          int32_t **blocks, TileSurvey *survey) {
    *blocks = NULL;
    // Most graphs are far too sparse, and a sample shows that.
    if (settings.tiling == TILING_AUTO) {
        TRY(sample_windows(pool, windows, settings, survey));
        if (survey->dense_share < LEAST_TILED_SHARE / 2) return GNN_OK;
    }
    int32_t *sizes;
    TRY_ZEROS(pool, sizes, window_count(windows));
    TRY(survey_at_step(pool, windows, settings, 1, sizes, survey));
    if (survey->uses_tiles) *blocks = sizes;
    return GNN_OK;
}

typedef struct Condensing {
    const Tiles *tiles;
    int32_t *first_block, *first_entry; // of each window
} Condensing;

typedef struct Bit {
    size_t bitmap;
    uint64_t mask;
} Bit;

static Bit bit_of(const Tiles *tiles, size_t column, int row) {
    size_t bitmaps_per_block = (size_t)tiles->height / BLOCK_SIDE;
    return (Bit){column / BLOCK_SIDE * bitmaps_per_block + (size_t)row / BLOCK_SIDE,
                 (uint64_t)1 << ((size_t)row % BLOCK_SIDE * BLOCK_SIDE + column % BLOCK_SIDE)};
}

static void condense_window(void *context, const SortedWindow *window) {
    const Condensing *condensing = context;
    const Tiles *tiles = condensing->tiles;
    size_t first = (size_t)condensing->first_block[window->number] * BLOCK_SIDE;
    size_t end = (size_t)condensing->first_block[window->number + 1] * BLOCK_SIDE;
    // The kernels load the columns that fill up the last tile, so those repeat a real one.
    for (size_t c = first + (size_t)number_columns(window); c < end; c++) {
        tiles->columns[c] = cell_column(window->cells[window->count - 1]);
    }
    for (int32_t i = 0; i < window->count; i++) {
        Bit bit = bit_of(tiles, first + window->spare[i], cell_row(window->cells[i]));
        tiles->columns[first + window->spare[i]] = cell_column(window->cells[i]);
        tiles->bitmaps[bit.bitmap] |= bit.mask;
    }
    int32_t offset = condensing->first_entry[window->number];
    for (size_t b = bit_of(tiles, first, 0).bitmap; b < bit_of(tiles, end, 0).bitmap; b++) {
        tiles->offsets[b] = offset;
        offset += __builtin_popcountll(tiles->bitmaps[b]);
    }
    for (int32_t i = 0; i < window->count; i++) {
        Bit bit = bit_of(tiles, first + window->spare[i], cell_row(window->cells[i]));
        int before = __builtin_popcountll(tiles->bitmaps[bit.bitmap] & (bit.mask - 1));
        tiles->entries[tiles->offsets[bit.bitmap] + before] = cell_entry(window->cells[i]);
    }
}

gnn_status condense_windows(Pool *pool, const Windows *windows, const int32_t *blocks,
                            Tiles *tiles) {
    int32_t count = window_count(windows);
    Condensing c = {.tiles = tiles};
    TRY_ZEROS(pool, c.first_block, (int64_t)count + 1);
    TRY_ZEROS(pool, c.first_entry, (int64_t)count + 1);
    for (int32_t w = 0; w < count; w++) {
        c.first_block[w + 1] = c.first_block[w] + blocks[w];
        c.first_entry[w + 1] = c.first_entry[w] + (blocks[w] ? window_entries(windows, w) : 0);
    }
    *tiles = (Tiles){.height = windows->height,
                     .block_count = c.first_block[count],
                     .entry_count = c.first_entry[count]};
    int64_t bitmaps = (int64_t)tiles->block_count * (tiles->height / BLOCK_SIDE);
    TRY_ARRAY(pool, tiles->columns, (int64_t)tiles->block_count * BLOCK_SIDE);
    TRY_ZEROS(pool, tiles->bitmaps, bitmaps);
    TRY_ARRAY(pool, tiles->offsets, bitmaps);
    TRY_ARRAY(pool, tiles->entries, tiles->entry_count);
    TRY(visit_windows(pool, windows, blocks, condense_window, &c));
    pool_release(pool, c.first_block);
    pool_release(pool, c.first_entry);
    return GNN_OK;
}
