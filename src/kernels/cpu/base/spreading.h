// A head is an equal share of a row's columns, with one number of its own.
#pragma once

#include <stdbool.h>

#include "kernels/cpu/base/simd.h"

// How to spread the heads' numbers over the vector at a column.
typedef struct Spreading {
    int first_head;
    IntVec positions;
} Spreading;

INLINE Spreading spreading_at(int column, int size) {
    Word positions[LANES];
    for (int i = 0, inside = column % size, head = 0; i < LANES; i++, inside++) {
        if (inside == size) inside = 0, head++;
        positions[i] = head;
    }
    return (Spreading){column / size, (IntVec)load(positions)};
}

INLINE Vec spread(const Real *numbers, const Spreading *s, bool is_one_head) {
    return is_one_head ? splat(numbers[s->first_head])
                       : pick_lanes(load(numbers + s->first_head), s->positions);
}
