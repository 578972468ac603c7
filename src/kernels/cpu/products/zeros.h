// Finding the elements that are not 0. After relu and dropout, and in their gradients, most are 0.
#pragma once

#include "kernels/cpu/base/tier.h"

// For each byte, the positions of its set bits as a list of bytes, and their number.
#define POSITION(m, bit) \
    ((uint64_t)((m) >> (bit)&1) * (bit) << 8 * __builtin_popcount((m) & ((1 << (bit)) - 1)))
#define POSITIONS(m)                                                                      \
    (POSITION(m, 1) | POSITION(m, 2) | POSITION(m, 3) | POSITION(m, 4) | POSITION(m, 5) | \
     POSITION(m, 6) | POSITION(m, 7))
#define FOUR(f, m) f(m), f((m) + 1), f((m) + 2), f((m) + 3)
#define SIXTEEN(f, m) FOUR(f, m), FOUR(f, (m) + 4), FOUR(f, (m) + 8), FOUR(f, (m) + 12)
#define SIXTY_FOUR(f, m) \
    SIXTEEN(f, m), SIXTEEN(f, (m) + 16), SIXTEEN(f, (m) + 32), SIXTEEN(f, (m) + 48)
#define EVERY_BYTE(f) SIXTY_FOUR(f, 0), SIXTY_FOUR(f, 64), SIXTY_FOUR(f, 128), SIXTY_FOUR(f, 192)
static const uint64_t BIT_POSITIONS[256] = {EVERY_BYTE(POSITIONS)};
static const uint8_t BIT_COUNTS[256] = {EVERY_BYTE(__builtin_popcount)};

// An estimate, from a few rows. It is 100 for a block that is too small to be worth a list, and in
// float64, which is not worth the code.
static inline int percent_nonzero(View x, int rows) {
    enum { SAMPLED_ROWS = 4 };
    if (IS_DOUBLE || x.width < 32 || rows < 4 * SAMPLED_ROWS) return 100;
    int nonzeros = 0, columns = x.width / 8 * 8;
    for (int64_t i = 0; i < SAMPLED_ROWS; i++) {
        const Real *row = row_of(x, i * (rows / SAMPLED_ROWS));
        for (int c = 0; c < columns; c += 8) nonzeros += BIT_COUNTS[nonzero_bits(row + c, 0, 1)];
    }
    return (int)(100 * (int64_t)nonzeros / SAMPLED_ROWS / columns);
}

// The bits for the columns from `column` up to `width`, of eight.
INLINE unsigned columns_inside(int column, int width) {
    return width - column < 8 ? (1U << (width - column)) - 1 : 255;
}
