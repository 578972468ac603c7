// A device's memory, handed out from a few large allocations, since each of those is slow.
#pragma once

#include "kernels/device.h"
#include "runtime/base/pool.h"

// An open device, or all NULL.
typedef struct Accelerator {
    const DeviceModule *module;
    Device *device;
    CardChoice card; // as it was asked for
} Accelerator;

typedef struct Chunk {
    char *memory;
    size_t bytes, used;
} Chunk;

typedef struct DeviceHeap {
    Accelerator on;
    Pool *pool; // for the list of chunks
    size_t least_chunk_bytes;
    Chunk *chunks;
    int32_t count;
} DeviceHeap;

// These give NULL on failure, and leave its status in the pool's error.
void *heap_take(DeviceHeap *heap, size_t bytes);
void *heap_copy(DeviceHeap *heap, const void *from, size_t bytes);

#define TRY_HEAP(heap, pointer, call)             \
    do {                                          \
        void *try_memory = (call);                \
        if (!try_memory) return failure_of(heap); \
        (pointer) = try_memory;                   \
    } while (0)

static inline gnn_status failure_of(const DeviceHeap *heap) {
    gnn_status status = heap->pool->error->status;
    return status ? status : GNN_ERROR_MEMORY;
}

// Points the work's arrays at copies on the device.
gnn_status heap_copy_work(DeviceHeap *heap, Work *work);

void heap_rewind(DeviceHeap *heap); // keeps the allocations, to hand out again
void heap_clear(DeviceHeap *heap);
size_t heap_bytes(const DeviceHeap *heap);
bool heap_holds(const DeviceHeap *heap, const void *address);
