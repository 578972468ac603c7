// Dropout, on vectors.
#pragma once

#include "kernels/cpu/base/simd.h"
#include "kernels/draws.h"

INLINE Vec dropped(Vec x, DrawVec positions, Dropout dropout) {
    DROPOUT_DRAW(positions, dropout);
    return keep_where(~__builtin_convertvector((IdVec)positions < dropout.threshold, IntVec),
                      x * dropout.scale);
}
