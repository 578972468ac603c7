// How a device divides a link's entries. Each goes either to a CUDA-core kernel, in a piece of its
// row, or to a Tensor Core kernel, in a tile of its window. Where several threads work on one row,
// each writes a partial result to a slot, and the slots are combined in a fixed order.
#pragma once

#include <stdint.h>

#include "kernels/hash.h"

enum {
    NO_SLOT = -1,
    BLOCK_SIDE = 8, // the graph's operand of an mma is 8 x 8, and a tile is a whole number of them
};

// A whole row, or a neighbour group of a long one.
typedef struct Piece {
    int32_t row, first, end;
    int32_t slot; // NO_SLOT for a whole row
} Piece;

// A window's blocks from `first` to `end`. Row i of the window writes the slot `slot + i`.
typedef struct TileRun {
    int32_t row, first, end, slot;
} TileRun;

// A row that combines `count` slots, which start at `slot` and are `step` apart. Only a tiled row
// has a step over 1.
typedef struct SplitRow {
    int32_t row, slot, count, step;
} SplitRow;

// A block is BLOCK_SIDE of a window's distinct columns. It has a bitmap for each BLOCK_SIDE rows,
// in which bit 8 r + c says that row r has an entry in column c. The entries are packed in the
// order of the bits.
typedef struct Tiles {
    int32_t height; // of a window
    int32_t run_count, block_count, entry_count;
    TileRun *runs;
    int32_t *columns;
    uint64_t *bitmaps;
    int32_t *offsets; // of each bitmap's first packed entry
    int32_t *entries; // where each packed entry is in the link
} Tiles;

typedef struct Work {
    int32_t piece_count, split_count, slot_count;
    const int32_t *live_counts; // of pieces and of splits, as Operand.live_rows; or NULL
    Piece *pieces;
    SplitRow *splits;
    Tiles tiles;
} Work;

// A row without entries has one piece too.
ALSO_ON_DEVICE static inline int32_t count_pieces(int32_t length, int32_t most) {
    return length ? (length - 1) / most + 1 : 1;
}

// Where part i starts, when `length` things are cut into nearly equal parts.
ALSO_ON_DEVICE static inline int32_t cut_at(int32_t length, int32_t parts, int32_t i) {
    return (int32_t)((int64_t)length * i / parts);
}
