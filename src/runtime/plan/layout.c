// Packs the buffers into one arena. Two may overlap if they are never in use together.
#include <stdlib.h>

#include "runtime/plan/passes.h"

enum {
    ALIGNMENT = 64,
    SHARED_FROM = 4096, // smaller buffers are many, and not worth the search
};

gnn_status count_rows(Batch *batch, Type type, int64_t *rows) {
    TRY(batch_count(batch, type.rows, rows));
    *rows *= type.height;
    return GNN_OK;
}

static gnn_status grow_capacities(Plan *plan, Batch *batch, bool *grew) {
    for (int32_t i = 0; i < plan->buffer_count; i++) {
        Buffer *buffer = &plan->buffers[i];
        int64_t rows;
        TRY(count_rows(batch, buffer->type, &rows));
        size_t bytes =
            (size_t)rows * (size_t)stride_of(plan, buffer->type) * dtype_bytes(buffer->dtype);
        if (bytes + ARRAY_SLACK <= buffer->capacity) continue;
        // Batches vary, so leave room for a somewhat larger one.
        if (!plan->request.fixed_data && has_rows(buffer->type)) bytes += bytes / 4;
        buffer->capacity = (bytes + ARRAY_SLACK + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        *grew = true;
    }
    return GNN_OK;
}

static int larger_first(const void *left, const void *right) {
    const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
    if (a->capacity != b->capacity) return a->capacity > b->capacity ? -1 : 1;
    return (a > b) - (a < b);
}

static bool in_use_together(const Buffer *a, const Buffer *b) {
    return a->stage == b->stage && a->first <= b->last && b->first <= a->last;
}

// Puts buffers[count] in the lowest gap among the earlier ones, which stay sorted by offset.
static void place_in_first_gap(Buffer **buffers, int32_t count, size_t base) {
    Buffer *buffer = buffers[count];
    buffer->offset = base;
    for (int32_t i = 0; i < count; i++) {
        const Buffer *other = buffers[i];
        if (other->offset >= buffer->offset + buffer->capacity) break;
        size_t end = other->offset + other->capacity;
        if (in_use_together(buffer, other) && end > buffer->offset) buffer->offset = end;
    }
    for (; count > 0 && buffers[count - 1]->offset > buffer->offset; count--) {
        buffers[count] = buffers[count - 1];
    }
    buffers[count] = buffer;
}

gnn_status plan_lay_out(Plan *plan, Batch *batch) {
    bool grew = false;
    TRY(grow_capacities(plan, batch, &grew));
    if (!grew) return GNN_OK;
    Buffer **sharing;
    TRY_POOL(sharing, pool_array(&plan->pool, plan->buffer_count, sizeof(Buffer *)));
    int32_t count = 0;
    size_t base = 0;
    for (int32_t i = 0; i < plan->buffer_count; i++) {
        Buffer *buffer = &plan->buffers[i];
        if (runs_pass(plan, PASS_REUSE) && !buffer->kept && buffer->capacity >= SHARED_FROM) {
            sharing[count++] = buffer;
        } else {
            buffer->offset = base;
            base += buffer->capacity;
        }
    }
    qsort(sharing, (size_t)count, sizeof(Buffer *), larger_first);
    plan->arena_bytes = base;
    for (int32_t i = 0; i < count; i++) {
        const Buffer *buffer = sharing[i];
        place_in_first_gap(sharing, i, base);
        size_t end = buffer->offset + buffer->capacity;
        if (end > plan->arena_bytes) plan->arena_bytes = end;
    }
    pool_release(&plan->pool, sharing);
    return GNN_OK;
}
