#include "runtime/order/division.h"

#include <string.h>

enum {
    // A small matrix gets short pieces, so that there are enough to fill a GPU. Below the least
    // size, writing the partial results would cost much of what the gathering does.
    WANTED_PIECES = 32768,
    LEAST_GROUP_SIZE = 32,
    MOST_GROUP_SIZE = 256,
    STRETCH = 512,
    LENGTH_CLASSES = 64,
};

int32_t choose_group_size(int32_t entries) {
    int32_t size = LEAST_GROUP_SIZE;
    while (size < MOST_GROUP_SIZE && entries / size > WANTED_PIECES) size *= 2;
    return size;
}

// These two only count, while the arrays are NULL.
static void add_row(Division *division, const Csr *matrix, int32_t row) {
    Work *work = &division->work;
    int32_t first = matrix->start[row], length = matrix->start[row + 1] - first;
    int32_t parts = count_pieces(length, division->group_size);
    for (int32_t i = 0; work->pieces && i < parts; i++) {
        work->pieces[work->piece_count + i] =
            (Piece){row, first + cut_at(length, parts, i), first + cut_at(length, parts, i + 1),
                    parts > 1 ? work->slot_count + i : NO_SLOT};
    }
    work->piece_count += parts;
    if (parts == 1) return;
    if (work->splits) work->splits[work->split_count] = (SplitRow){row, work->slot_count, parts, 1};
    work->split_count++;
    work->slot_count += parts;
    division->long_rows++;
}

static void add_window(Division *division, int32_t row, int32_t end_row, int32_t first_block,
                       int32_t blocks) {
    Work *work = &division->work;
    Tiles *tiles = &work->tiles;
    // A run gathers twice the rows that a piece does, as it has a whole window's slots to write.
    int32_t most = 2 * division->group_size / BLOCK_SIDE;
    int32_t parts = count_pieces(blocks, most < 2 ? 2 : most);
    for (int32_t i = 0; tiles->runs && i < parts; i++) {
        tiles->runs[tiles->run_count + i] = (TileRun){row, first_block + cut_at(blocks, parts, i),
                                                      first_block + cut_at(blocks, parts, i + 1),
                                                      work->slot_count + i * tiles->height};
    }
    for (int32_t i = 0; work->splits && i < end_row - row; i++) {
        work->splits[work->split_count + i] =
            (SplitRow){row + i, work->slot_count + i, parts, tiles->height};
    }
    tiles->run_count += parts;
    work->split_count += end_row - row;
    work->slot_count += parts * tiles->height;
}

static void add_all(Division *division, const Windows *windows, const int32_t *blocks) {
    Work *work = &division->work;
    work->piece_count = work->split_count = work->slot_count = work->tiles.run_count = 0;
    division->long_rows = 0;
    for (int32_t w = 0, count = window_count(windows), block = 0; w < count; w++) {
        int32_t row = w * windows->height;
        int32_t end = w + 1 < count ? row + windows->height : windows->matrix.rows;
        if (blocks && blocks[w]) {
            add_window(division, row, end, block, blocks[w]);
            block += blocks[w];
        } else {
            for (; row < end; row++) add_row(division, &windows->matrix, row);
        }
    }
}

static int shortness(Piece piece, int32_t group_size) {
    return (group_size - (piece.end - piece.first)) * (LENGTH_CLASSES - 1) / group_size;
}

// The pieces in a warp all wait for the longest, so like lengths go together. Sorting only within
// a stretch keeps a community's rows near each other.
static void sort_stretch(Piece *pieces, int32_t count, int32_t group_size) {
    Piece sorted[STRETCH];
    int32_t place[LENGTH_CLASSES + 1] = {0};
    for (int32_t i = 0; i < count; i++) place[shortness(pieces[i], group_size) + 1]++;
    for (int k = 1; k < LENGTH_CLASSES; k++) place[k] += place[k - 1];
    for (int32_t i = 0; i < count; i++)
        sorted[place[shortness(pieces[i], group_size)]++] = pieces[i];
    memcpy(pieces, sorted, (size_t)count * sizeof *pieces);
}

gnn_status divide_work(Pool *pool, const Csr *matrix, TileSettings tiles, int32_t group_size,
                       int threads, Division *division) {
    if (!group_size) group_size = choose_group_size(csr_entries(matrix));
    *division = (Division){.group_size = group_size};
    Work *work = &division->work;
    Windows windows = {.matrix = *matrix, .height = tiles.height, .threads = threads};
    int32_t *blocks = NULL;
    if (tiles.tiling != TILING_OFF) {
        TRY(survey_windows(pool, &windows, tiles, &blocks, &division->survey));
    }
    if (division->survey.uses_tiles) TRY(condense_windows(pool, &windows, blocks, &work->tiles));
    add_all(division, &windows, blocks);
    TRY_ARRAY(pool, work->pieces, work->piece_count);
    TRY_ARRAY(pool, work->splits, work->split_count);
    TRY_ARRAY(pool, work->tiles.runs, work->tiles.run_count);
    add_all(division, &windows, blocks);
    pool_release(pool, blocks);
    for (int32_t i = 0; i < work->piece_count; i += STRETCH) {
        int32_t left = work->piece_count - i;
        sort_stretch(work->pieces + i, left < STRETCH ? left : STRETCH, group_size);
    }
    return GNN_OK;
}
