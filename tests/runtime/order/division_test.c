// Random matrices are divided for a device, and put together again from the pieces and the tiles.
#include <string.h>

#include "runtime/order/division.h"
#include "support.h"

// Stretches of dense rows, of sparse ones and of empty ones, with repeated entries.
static Csr random_matrix(Pool *pool, Random *random, int32_t rows, int32_t columns) {
    Csr m = {rows, columns, must_have(pool_zeros(pool, rows + 1, sizeof(int32_t))), NULL};
    for (int32_t r = 0; r < rows; r++) {
        int length = r / 48 % 3 == 2 ? 0 : r / 48 % 3 ? 6 : 400;
        m.start[r + 1] = m.start[r] + random_below(random, length + 1);
    }
    m.index = must_have(pool_array(pool, csr_entries(&m), sizeof(int32_t)));
    for (int32_t r = 0; r < rows; r++) {
        for (int32_t j = m.start[r]; j < m.start[r + 1]; j++) {
            int among = r / 48 % 3 || columns < 300 ? columns : 300;
            m.index[j] = columns - 1 - random_below(random, among) * (columns / among);
        }
    }
    return m;
}

typedef struct Tally {
    const Csr *matrix;
    int32_t *seen;     // how often each entry was
    int32_t *slot_row; // the row that each slot belongs to, plus 1
    bool holds;
} Tally;

static void see(Tally *t, int32_t row, int32_t entry, int32_t slot) {
    t->holds &= row < t->matrix->rows && t->matrix->start[row] <= entry &&
                entry < t->matrix->start[row + 1];
    t->holds &= slot == NO_SLOT || t->slot_row[slot] == row + 1;
    t->seen[entry]++;
}

static void see_run(Tally *t, const Tiles *tiles, TileRun run) {
    int halves = tiles->height / BLOCK_SIDE;
    for (int32_t b = run.first * halves; b < run.end * halves; b++) {
        for (int bit = 0, packed = tiles->offsets[b]; bit < 64; bit++) {
            int32_t column = tiles->columns[b / halves * BLOCK_SIDE + bit % BLOCK_SIDE];
            t->holds &= column >= 0 && column < t->matrix->columns;
            if (!(tiles->bitmaps[b] >> bit & 1)) continue;
            int32_t entry = tiles->entries[packed++],
                    row = b % halves * BLOCK_SIDE + bit / BLOCK_SIDE;
            t->holds &= t->matrix->index[entry] == column;
            see(t, run.row + row, entry, run.slot + row);
        }
    }
}

static bool covers_once(Pool *pool, const Csr *m, const Division *d) {
    const Work *work = &d->work;
    Tally t = {m, must_have(pool_zeros(pool, csr_entries(m), 4)),
               must_have(pool_zeros(pool, work->slot_count, 4)), true};
    int32_t *writers = must_have(pool_zeros(pool, m->rows, sizeof *writers));
    for (int32_t i = 0; i < work->split_count; i++) {
        SplitRow split = work->splits[i];
        writers[split.row]++;
        for (int32_t k = 0; k < split.count; k++)
            t.slot_row[split.slot + k * split.step] = split.row + 1;
    }
    for (int32_t i = 0; i < work->piece_count; i++) {
        Piece piece = work->pieces[i];
        writers[piece.row] += piece.slot == NO_SLOT;
        t.holds &= piece.end - piece.first <= d->group_size;
        for (int32_t j = piece.first; j < piece.end; j++) see(&t, piece.row, j, piece.slot);
    }
    for (int32_t i = 0; i < work->tiles.run_count; i++)
        see_run(&t, &work->tiles, work->tiles.runs[i]);
    for (int32_t j = 0; j < csr_entries(m); j++) t.holds &= t.seen[j] == 1;
    for (int32_t r = 0; r < m->rows; r++) t.holds &= writers[r] == 1;
    return t.holds;
}

static bool same_tiles(const Tiles *a, const Tiles *b) {
    return a->block_count == b->block_count && a->entry_count == b->entry_count &&
           (!a->entry_count ||
            (!memcmp(a->entries, b->entries, (size_t)a->entry_count * 4) &&
             !memcmp(a->columns, b->columns, (size_t)a->block_count * BLOCK_SIDE * 4)));
}

int main(void) {
    static const char *const plans[] = {"tiling=off", "tiling=on,group_size=8",
                                        "tiling=on,tile=16x16", "tile=16x8,threshold=1.5",
                                        "tile=8x16,threshold=1.5"};
    static const int32_t sizes[][2] = {{0, 1},     {1, 1},        {16, 9},
                                       {143, 257}, {3001, 70000}, {480, MAX_NODES}};
    for (int p = 0; p < COUNT(plans); p++) {
        Pool pool = test_pool();
        PlanSettings settings = DEFAULT_SETTINGS;
        must(parse_settings(plans[p], &settings, pool.error));
        bool holds = true, repeats = true, mixes = false;
        for (int s = 0; s < COUNT(sizes); s++) {
            Random random = random_stream((uint64_t)s, "division", (uint64_t)p);
            Csr m = random_matrix(&pool, &random, sizes[s][0], sizes[s][1]);
            Division one, several;
            must(divide_work(&pool, &m, settings.tiles, settings.group_size, 1, &one));
            must(divide_work(&pool, &m, settings.tiles, settings.group_size, 5, &several));
            holds &= covers_once(&pool, &m, &several);
            repeats &= same_tiles(&one.work.tiles, &several.work.tiles);
            mixes |= one.work.tiles.entry_count > 0 && one.work.tiles.entry_count < csr_entries(&m);
        }
        check(holds, "%s: every entry is in one piece or tile, and every row has one writer",
              plans[p]);
        check(repeats, "%s: the threads change nothing", plans[p]);
        check(mixes == (settings.tiles.tiling == TILING_AUTO),
              "%s: a matrix %s both kinds of window", plans[p], mixes ? "has" : "never has");
        pool_clear(&pool);
    }
    return finish_tests();
}
