#include "runtime/exec/device_heap.h"

enum { ALIGNMENT = 256 };

static Chunk *add_chunk(DeviceHeap *heap, size_t bytes) {
    Chunk *chunks = pool_reserve(heap->pool, heap->chunks, heap->count + 1, sizeof *chunks);
    if (!chunks) return NULL;
    heap->chunks = chunks;
    if (bytes < heap->least_chunk_bytes) bytes = heap->least_chunk_bytes;
    void *memory;
    if (heap->on.module->allocate(heap->on.device, bytes, &memory)) return NULL;
    chunks[heap->count] = (Chunk){memory, bytes, 0};
    return &chunks[heap->count++];
}

void *heap_take(DeviceHeap *heap, size_t bytes) {
    if (bytes == 0) bytes = 1; // so that no two arrays have one address
    Chunk *chunk = NULL;
    for (int32_t i = 0; !chunk && i < heap->count; i++) {
        if (heap->chunks[i].used + bytes <= heap->chunks[i].bytes) chunk = &heap->chunks[i];
    }
    if (!chunk) chunk = add_chunk(heap, bytes);
    if (!chunk) return NULL;
    char *memory = chunk->memory + chunk->used;
    chunk->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return memory;
}

void *heap_copy(DeviceHeap *heap, const void *from, size_t bytes) {
    void *memory = heap_take(heap, bytes);
    return memory && !heap->on.module->upload(heap->on.device, memory, from, bytes) ? memory : NULL;
}

gnn_status heap_copy_work(DeviceHeap *heap, Work *work) {
#define COPY(array, count) \
    TRY_HEAP(heap, array, heap_copy(heap, array, (size_t)(count) * sizeof *(array)))
    COPY(work->pieces, work->piece_count);
    COPY(work->splits, work->split_count);
    Tiles *tiles = &work->tiles;
    if (!tiles->run_count) return GNN_OK;
    int64_t bitmaps = (int64_t)tiles->block_count * (tiles->height / BLOCK_SIDE);
    COPY(tiles->runs, tiles->run_count);
    COPY(tiles->columns, (int64_t)tiles->block_count * BLOCK_SIDE);
    COPY(tiles->bitmaps, bitmaps);
    COPY(tiles->offsets, bitmaps);
    COPY(tiles->entries, tiles->entry_count);
    return GNN_OK;
#undef COPY
}

void heap_rewind(DeviceHeap *heap) {
    for (int32_t i = 0; i < heap->count; i++) heap->chunks[i].used = 0;
}

void heap_clear(DeviceHeap *heap) {
    while (heap->count)
        heap->on.module->release(heap->on.device, heap->chunks[--heap->count].memory);
}

size_t heap_bytes(const DeviceHeap *heap) {
    size_t bytes = 0;
    for (int32_t i = 0; i < heap->count; i++) bytes += heap->chunks[i].bytes;
    return bytes;
}

bool heap_holds(const DeviceHeap *heap, const void *address) {
    bool holds = false;
    for (int32_t i = 0; i < heap->count; i++)
        holds |= (uintptr_t)address - (uintptr_t)heap->chunks[i].memory < heap->chunks[i].bytes;
    return holds;
}
