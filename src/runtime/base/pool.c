#include "runtime/base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/backend.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

struct PoolBlock {
    _Alignas(CACHE_LINE) PoolBlock *previous;
    PoolBlock *next;
    size_t bytes;
};

static void *system_allocate(void *user, size_t bytes, size_t alignment) {
    (void)user;
    void *memory = NULL;
    if (posix_memalign(&memory, bytes < HUGE_PAGE ? alignment : HUGE_PAGE, bytes)) return NULL;
#ifdef MADV_HUGEPAGE
    // Gathering rows at random from small pages misses the TLB on nearly every edge.
    if (bytes >= HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

static void system_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

const Allocator system_allocator = {system_allocate, system_release, NULL};

static void link_block(Pool *pool, PoolBlock *block) {
    block->previous = NULL;
    block->next = pool->blocks;
    if (pool->blocks) pool->blocks->previous = block;
    pool->blocks = block;
}

static PoolBlock *unlink_block(Pool *pool, void *array) {
    PoolBlock *block = (PoolBlock *)array - 1;
    *(block->previous ? &block->previous->next : &pool->blocks) = block->next;
    if (block->next) block->next->previous = block->previous;
    return block;
}

void *pool_array(Pool *pool, int64_t count, size_t element_bytes) {
    size_t bytes = 0;
    PoolBlock *block = NULL;
    if (!__builtin_mul_overflow(count, element_bytes, &bytes) && bytes < SIZE_MAX / 2) {
        size_t total = sizeof *block + bytes + ARRAY_SLACK;
        block = pool->allocator->allocate(pool->allocator->user, total, CACHE_LINE);
    }
    if (!block) {
        set_error(pool->error, GNN_ERROR_MEMORY, "out of memory: cannot allocate %.3g GB",
                  (double)count * (double)element_bytes / 1e9);
        return NULL;
    }
    block->bytes = bytes;
    link_block(pool, block);
    memset((char *)(block + 1) + bytes, 0, ARRAY_SLACK);
    return block + 1;
}

void *pool_zeros(Pool *pool, int64_t count, size_t element_bytes) {
    void *array = pool_array(pool, count, element_bytes);
    return array ? memset(array, 0, (size_t)count * element_bytes) : NULL;
}

char *pool_string(Pool *pool, const char *text) {
    size_t bytes = strlen(text) + 1;
    char *copy = pool_array(pool, (int64_t)bytes, 1);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

char *pool_format(Pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = pool_array(pool, (int64_t)bytes, 1);
    va_start(arguments, format);
    if (text) vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

size_t pool_array_bytes(const void *array) {
    return ((const PoolBlock *)array - 1)->bytes;
}

void *pool_reserve(Pool *pool, void *array, int64_t count, size_t element_bytes) {
    size_t old_bytes = array ? pool_array_bytes(array) : 0;
    if (array && (size_t)count <= old_bytes / element_bytes) return array;
    void *larger = pool_array(pool, 2 * count + 8, element_bytes);
    if (!larger) return NULL;
    if (array) memcpy(larger, array, old_bytes);
    pool_release(pool, array);
    return larger;
}

void *pool_move(Pool *from, Pool *to, void *array) {
    if (array) link_block(to, unlink_block(from, array));
    return array;
}

void pool_release(Pool *pool, void *array) {
    if (array) pool->allocator->release(pool->allocator->user, unlink_block(pool, array));
}

void pool_clear(Pool *pool) {
    while (pool->blocks) {
        PoolBlock *block = pool->blocks;
        pool->blocks = block->next;
        pool->allocator->release(pool->allocator->user, block);
    }
}

size_t pool_bytes(const Pool *pool) {
    size_t bytes = 0;
    for (const PoolBlock *block = pool->blocks; block; block = block->next) bytes += block->bytes;
    return bytes;
}
