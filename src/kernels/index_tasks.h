// The steps in which a device draws a sample, and builds the arrays that a plan needs of it. Each
// is a loop over i below `count`. The comments name the arrays `in` and then `out`, in order.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum IndexTaskKind {
    // -> x: x[i] = `number`, or i.
    TASK_FILL,
    TASK_ENUMERATE,
    // table, index -> rows: rows[i] = table[index[i]], where a row has `number` words of 32 bits.
    // Without an index it is a copy.
    TASK_GATHER,
    // -> x, scratch: replaces x[i] by the sum of those before it, up to x[count], which gets the
    // total. The scratch has count_scan_scratch(count) numbers.
    TASK_SCAN,
    // start -> row: the row, of `number` in all, that has entry i.
    TASK_FIND_ROWS,

    // ---- Drawing. `number` is the fanout. ----

    // graph's start, nodes -> how many edges each gets
    TASK_COUNT_DRAWS,
    // graph's start, nodes, start, graph's index -> entry, sender, scale as reals
    TASK_DRAW,

    // ---- Numbering nodes in the order in which they are met, after `number` that are known. A
    // node
    // that has not been met has the place -1. ----

    // met -> place: an unknown node's place becomes `number` + the first i at which it is met.
    TASK_CLAIM,
    // met, place -> 1 where i made that claim, and 0 elsewhere
    TASK_MARK_CLAIMS,
    // met, the scan of those marks -> place, nodes
    TASK_NUMBER,
    // nodes -> place: forgets them again.
    TASK_FORGET,

    // ---- A matrix in which each row ends with its only self-loop ----

    // start, nodes, sender -> each row's length
    TASK_COUNT_LOOPED,
    // start, nodes, sender, new start -> origin: each new entry's old one, or else -1 - its row
    TASK_PLACE_LOOPED,
    // old, origin, nodes -> new: a loop gets its node's id + `number`, or its row without `nodes`.
    TASK_CARRY_IDS,
    // old, origin -> new: reals, where a loop gets 1.
    TASK_CARRY_SCALES,

    // start, scales -> each row's sum, as INPUT_ENTRY_COUNTS has it
    TASK_SUM_SCALES,

    // ---- A transpose, in which a column's entries keep their order ----

    // index -> each column's length, which starts at 0; a turn for entry i within its column
    TASK_TALLY,
    // index, columns' start, turn -> the entries by column, in any order within one
    TASK_SCATTER,
    // index, columns' start, those entries -> the entries by column in order, and entry i's
    // position
    TASK_RANK,

    // ---- A Work, with at most `number` entries in a piece ----

    // start -> each row's pieces, its slots, and 1 if it is split
    TASK_COUNT_PIECES,
    // start, and the scans of those three -> pieces, splits
    TASK_CUT_PIECES,
} IndexTaskKind;

typedef struct IndexTask {
    IndexTaskKind kind;
    int32_t count, number;
    const void *in[4];
    void *out[3];
    uint64_t key; // these two are for drawing
    bool replaces;
} IndexTask;

enum { SCANNED_IN_BLOCK = 2048 };

static inline int64_t count_scan_scratch(int64_t count) {
    return count / SCANNED_IN_BLOCK * 2 + 8;
}
