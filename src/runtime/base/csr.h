// Compressed sparse rows: the entries of row r are start[r] <= j < start[r + 1], in column
// index[j].
#pragma once

#include "runtime/base/pool.h"

typedef struct Csr {
    int32_t rows, columns;
    int32_t *start;
    int32_t *index;
} Csr;

static inline int32_t csr_entries(const Csr *csr) {
    return csr->start[csr->rows];
}

// Prefetches for a counting sort, which misses the cache at each item's cursor and at its place.
// GCC drops a call that only prefetches, unless it is inlined first.
static inline __attribute__((always_inline)) void
prefetch_place(const int32_t *places, const int32_t *cursor, const int32_t *keys, int32_t left) {
    enum { AHEAD = 24 };
    if (left <= 2 * AHEAD) return;
    __builtin_prefetch(cursor + keys[2 * (size_t)AHEAD]);
    __builtin_prefetch(places + cursor[keys[AHEAD]], 1);
}

// Groups the items 0 .. count - 1 by key, keeping their order. Row k of the result lists
// values[i] for each item i of key k, or i itself when `values` is NULL.
gnn_status csr_group(Pool *pool, const int32_t *keys, const int32_t *values, int32_t count,
                     int32_t key_count, Csr *csr);

// The transpose of the first `rows` rows. Where `entry` is not NULL, it receives the position
// that each entry had.
gnn_status csr_transpose(Pool *pool, const Csr *csr, int32_t rows, Csr *transposed,
                         int32_t **entry);
