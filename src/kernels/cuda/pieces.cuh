// Walking pieces of rows on CUDA cores. A team of 4 to 32 lanes has a piece, so a warp takes
// several narrow rows. The team reads as many entries as it has lanes in one access, and passes
// them around by shuffles.
#pragma once

#include "kernels/cuda/launch.cuh"

struct Walk {
    Piece piece; // empty for a team without one
    int length;
    int longest; // in the warp, which stays together for its shuffles
};

DEVICE Walk start_walk(const Seat &seat, const Piece *pieces) {
    Piece piece = seat.has_item ? fetch_record(pieces + seat.item) : Piece{0, 0, 0, NO_SLOT};
    int length = piece.end - piece.first;
    return {piece, length, __reduce_max_sync(WHOLE_WARP, length)};
}
