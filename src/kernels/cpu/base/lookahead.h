// A dense product leaves memory idle, and the steps around it wait for memory. So the driver lists
// the rows that the next block will touch, and products prefetch them as they go, evenly.
#pragma once

#include "kernels/backend.h"

enum { MAX_STREAMS = 16, PIECE_BYTES = 256 };

typedef struct Stream {
    const char *next, *end;
} Stream;

typedef struct Lookahead {
    Stream streams[MAX_STREAMS];
    int count; // of the streams that are unfinished; the last is taken first
    float due; // pieces that should have been fetched by now
    float pieces_per_multiply;
} Lookahead;

// Plans to fetch the group's rows from `first` up to `end`, while `rows` others are computed.
void plan_lookahead(Lookahead *lookahead, const Group *group, int64_t first, int64_t end, int rows);

static inline __attribute__((always_inline)) void look_ahead(Lookahead *ahead, float multiplies) {
    float due = ahead->due + ahead->pieces_per_multiply * multiplies;
    while (due >= 1 && ahead->count) {
        Stream *stream = &ahead->streams[ahead->count - 1];
        const char *piece = stream->next;
        _Pragma("GCC unroll 4") for (int line = 0; line < PIECE_BYTES; line += 64) {
            __builtin_prefetch(piece + line, 0, 2);
        }
        stream->next = piece + PIECE_BYTES;
        if (stream->next >= stream->end) ahead->count--;
        due -= 1;
    }
    ahead->due = due;
}
