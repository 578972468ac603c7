// A Lua state's memory. Its many small objects are cut from large blocks, which spares the host's
// allocator thousands of calls, and a tenth of the time of loading a model.
#include <string.h>

#include "lua_bindings/sandbox/host.h"

enum { BLOCK_BYTES = 32 << 10 };

#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_SMALL = 0 }; // so that it sees each object
#else
enum { LARGEST_SMALL = HEAP_GRAIN * (HEAP_CLASSES - 1) };
#endif

static size_t class_of(size_t bytes) {
    return (bytes + HEAP_GRAIN - 1) / HEAP_GRAIN;
}

static void *take(Host *host, size_t bytes) {
    Heap *heap = &host->heap;
    if (bytes > LARGEST_SMALL) return allocator_take(host->pool.allocator, bytes, HEAP_GRAIN);
    void **unused = &heap->unused[class_of(bytes)], *object = *unused;
    if (object) {
        *unused = *(void **)object;
        return object;
    }
    bytes = class_of(bytes) * HEAP_GRAIN;
    if (heap->left < bytes) {
        void **block = allocator_take(host->pool.allocator, BLOCK_BYTES, HEAP_GRAIN);
        if (!block) return NULL;
        *block = heap->blocks;
        heap->blocks = block;
        heap->left = BLOCK_BYTES - HEAP_GRAIN;
    }
    heap->left -= bytes;
    return (char *)heap->blocks + HEAP_GRAIN + heap->left;
}

static void give_back(Host *host, void *object, size_t bytes) {
    if (bytes > LARGEST_SMALL) {
        allocator_give_back(host->pool.allocator, object, bytes);
        return;
    }
    void **unused = &host->heap.unused[class_of(bytes)];
    *(void **)object = *unused;
    *unused = object;
}

void *allocate_for_lua(void *user, void *memory, size_t old_bytes, size_t bytes) {
    Host *host = user;
    if (!memory) old_bytes = 0; // it is the new object's type
    void *moved = NULL;
    if (bytes) {
        bool is_full =
            bytes > old_bytes && bytes - old_bytes > host->heap.most_bytes - host->heap.bytes;
        moved = is_full ? NULL : take(host, bytes);
        if (!moved) {
            host->heap.was_full = is_full;
            return NULL;
        }
        if (memory) memcpy(moved, memory, bytes < old_bytes ? bytes : old_bytes);
    }
    if (memory) give_back(host, memory, old_bytes);
    host->heap.bytes = host->heap.bytes - old_bytes + bytes;
    return moved;
}

Phrase heap_limit_phrase(const Host *host) {
    size_t limit = host->heap.was_full ? host->heap.most_bytes : host->lent.memory_limit;
    if (!limit) return (Phrase){""};
    return phrase("; it may use %.4g MiB%s", (double)limit / (1 << 20),
                  host->heap.was_full ? ", which is the limit 'script-memory'" : "");
}

void free_lua_heap(Host *host) {
    for (void *block; (block = host->heap.blocks);) {
        host->heap.blocks = *(void **)block;
        allocator_give_back(host->pool.allocator, block, BLOCK_BYTES);
    }
}
