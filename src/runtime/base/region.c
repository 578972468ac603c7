#include "runtime/base/region.h"

enum { ALIGNMENT = 64, LEAST_CHUNK_BYTES = 16 << 10 };

struct RegionChunk {
    _Alignas(ALIGNMENT) RegionChunk *next;
    size_t bytes;
};

// With room to spare, since the next round may be a little larger.
static RegionChunk *new_chunk(Region *region, size_t least) {
    size_t bytes = LEAST_CHUNK_BYTES + least + least / 8 + pool_bytes(&region->chunks) / 4;
    RegionChunk *chunk = pool_array(&region->chunks, (int64_t)(sizeof *chunk + bytes), 1);
    if (chunk) *chunk = (RegionChunk){NULL, bytes};
    return chunk;
}

static void *take(void *user, size_t bytes, size_t alignment) {
    (void)alignment;
    Region *region = user;
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    while (!region->current || bytes > region->current->bytes - region->used) {
        RegionChunk **next = region->current ? &region->current->next : &region->first;
        if (!*next) *next = new_chunk(region, bytes);
        if (!*next) return NULL;
        region->current = *next;
        region->used = 0;
    }
    region->used += bytes;
    return (char *)(region->current + 1) + region->used - bytes;
}

static void keep(void *user, void *memory, size_t bytes) {
    (void)user, (void)memory, (void)bytes;
}

void region_init(Region *region, const Pool *like) {
    *region = (Region){.allocator = {take, keep, region, .explains_failure = true},
                       .chunks = pool_like(like)};
}

void region_rewind(Region *region) {
    region->current = NULL;
}

void region_clear(Region *region) {
    pool_clear(&region->chunks);
    region->first = region->current = NULL;
}
