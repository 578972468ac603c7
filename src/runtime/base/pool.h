// Memory. Each object owns a pool and frees it whole, so a failing function just returns.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/base/allocator.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct PoolBlock PoolBlock;

typedef struct Pool {
    const Allocator *allocator;
    gnn_error *error; // where the pool and its owner report failures
    PoolBlock *blocks;
} Pool;

static inline Pool new_pool(const Allocator *allocator, gnn_error *error) {
    return (Pool){.allocator = allocator, .error = error};
}

static inline Pool pool_like(const Pool *other) {
    return new_pool(other->allocator, other->error);
}

static inline int64_t limit_of(const Pool *pool, Limit limit) {
    return limit_in(&pool->allocator->limits, limit);
}

// Arrays start on a cache line and are followed by ARRAY_SLACK zero bytes. On failure these set
// the pool's error and return NULL.
void *pool_array(Pool *pool, int64_t count, size_t element_bytes);
void *pool_zeros(Pool *pool, int64_t count, size_t element_bytes);
char *pool_string(Pool *pool, const char *text);
char *pool_format(Pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Returns `array`, or a larger copy that replaces it, with room for `count` elements.
void *pool_reserve(Pool *pool, void *array, int64_t count, size_t element_bytes);

// Maps a file's bytes from `offset` on as an array. The offset is a positive multiple of 64. The
// array is read-only unless `is_scratch`, and a scratch file must have room for the slack too.
void *pool_map(Pool *pool, int file, size_t offset, size_t bytes, bool is_scratch);
void pool_read_at_random(const void *array); // turns off read-ahead for a mapped array
bool pool_is_mapped(const void *array);      // accepts NULL

// Moves the array to the pool `to`, and returns it. Both pools must have the same allocator.
// Accepts NULL.
void *pool_move(Pool *from, Pool *to, void *array);

void pool_release(Pool *pool, void *array); // accepts NULL
void pool_clear(Pool *pool);
size_t pool_bytes(const Pool *pool); // without what is mapped
size_t pool_array_bytes(const void *array);

// These point `pointer` at a new array, or return from the calling function.
#define TRY_POOL(pointer, call)                  \
    do {                                         \
        void *try_array = (call);                \
        if (!try_array) return GNN_ERROR_MEMORY; \
        (pointer) = try_array;                   \
    } while (0)
#define TRY_ARRAY(pool, pointer, count) \
    TRY_POOL(pointer, pool_array(pool, count, sizeof *(pointer)))
#define TRY_ZEROS(pool, pointer, count) \
    TRY_POOL(pointer, pool_zeros(pool, count, sizeof *(pointer)))
#define TRY_RESERVE(pool, pointer, count) \
    TRY_POOL(pointer, pool_reserve(pool, pointer, count, sizeof *(pointer)))
