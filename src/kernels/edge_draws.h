// How a node's edges are drawn when all are equally likely. The CPU and a device draw the same.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/hash.h"

// A device's code reaches its memory through functions of its own.
#ifndef READ_DRAWN
#define READ_DRAWN(place) (*(place))
#define WRITE_DRAWN(place, entry) (*(place) = (entry))
#define DRAWING static inline
#endif

// A negative fanout takes every edge.
DRAWING int32_t count_drawn(int32_t edges, int32_t fanout, bool replaces) {
    return fanout >= 0 && edges && (replaces || fanout < edges) ? fanout : edges;
}

// Each relation of each node has a random stream of its own.
DRAWING uint64_t stream_of_draw(uint64_t key, int32_t node, int32_t relation) {
    return mix64(key + mix64((uint64_t)node << 32 | (uint32_t)relation));
}

DRAWING int32_t draw_below(uint64_t *stream, int32_t bound) {
    return (int32_t)((unsigned __int128)next_bits(stream) * (uint32_t)bound >> 64);
}

DRAWING bool is_among(int32_t entry, const int32_t *drawn, int32_t count) {
    while (count && READ_DRAWN(drawn + count - 1) != entry) count--;
    return count;
}

// Draws `size` of the entries from `first` to `end`. Floyd's method takes a time that does not
// depend on the degree. For many, one pass over the edges is faster.
DRAWING void draw_evenly(uint64_t stream, int32_t first, int32_t end, int32_t size, bool replaces,
                         int32_t *drawn) {
    int32_t degree = end - first;
    if (replaces) {
        for (int32_t k = 0; k < size; k++)
            WRITE_DRAWN(drawn + k, first + draw_below(&stream, degree));
    } else if (degree <= 64 || (int64_t)size * size <= 16 * (int64_t)degree) {
        uint64_t taken = 0; // modulo 64, so that the earlier ones are seldom searched
        for (int32_t k = 0, last = degree - size; k < size; k++, last++) {
            int32_t pick = draw_below(&stream, last + 1);
            int32_t is_taken = (int32_t)(taken >> (pick & 63) & 1);
            if (degree > 64 && is_taken) is_taken = is_among(first + pick, drawn, k);
            pick += is_taken * (last - pick);
            taken |= (uint64_t)1 << (pick & 63);
            WRITE_DRAWN(drawn + k, first + pick);
        }
    } else {
        for (int32_t i = first, k = 0; k < size; i++) {
            WRITE_DRAWN(drawn + k, i);
            k += draw_below(&stream, end - i) < size - k;
        }
    }
}
