#include "runtime/schedule/layout.h"

#include <stdlib.h>

#include "runtime/schedule/schedule.h"

enum {
    ALIGNMENT = 64,
    SHARED_FROM = 4096, // smaller buffers are many, and not worth the search
};

gnn_status count_rows(Batch *batch, Type type, int64_t *rows) {
    TRY(batch_count(batch, type.rows, rows));
    *rows *= type.height;
    return GNN_OK;
}

static gnn_status grow_capacities(const Plan *plan, Batch *batch, Extent *extents, bool *grew) {
    for (int32_t i = 0; i < plan->buffer_count; i++) {
        const Buffer *buffer = &plan->buffers[i];
        int64_t rows;
        TRY(count_rows(batch, buffer->type, &rows));
        size_t bytes =
            (size_t)rows * (size_t)stride_of(plan, buffer->type) * dtype_bytes(buffer->dtype);
        if (bytes + ARRAY_SLACK <= extents[i].capacity) continue;
        // Batches vary, so leave room for a somewhat larger one.
        if (!plan->request.fixed_data && has_rows(buffer->type)) bytes += bytes / 4;
        extents[i].capacity = (bytes + ARRAY_SLACK + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        *grew = true;
    }
    return GNN_OK;
}

typedef struct Tenant {
    const Buffer *buffer;
    Extent *extent;
} Tenant;

static int larger_first(const void *left, const void *right) {
    const Extent *a = ((const Tenant *)left)->extent, *b = ((const Tenant *)right)->extent;
    if (a->capacity != b->capacity) return a->capacity > b->capacity ? -1 : 1;
    return (a > b) - (a < b);
}

static bool in_use_together(const Buffer *a, const Buffer *b) {
    return a->stage == b->stage && a->first <= b->last && b->first <= a->last;
}

// Puts tenants[count] in the lowest gap among the earlier ones, which stay sorted by offset.
static void place_in_first_gap(Tenant *tenants, int32_t count, size_t base) {
    Tenant tenant = tenants[count];
    Extent *own = tenant.extent;
    own->offset = base;
    for (int32_t i = 0; i < count; i++) {
        const Extent *other = tenants[i].extent;
        if (other->offset >= own->offset + own->capacity) break;
        size_t end = other->offset + other->capacity;
        if (in_use_together(tenant.buffer, tenants[i].buffer) && end > own->offset)
            own->offset = end;
    }
    for (; count > 0 && tenants[count - 1].extent->offset > own->offset; count--)
        tenants[count] = tenants[count - 1];
    tenants[count] = tenant;
}

gnn_status lay_out(const Plan *plan, Batch *batch, Pool *scratch, Layout *layout) {
    bool grew = false;
    TRY(grow_capacities(plan, batch, layout->extents, &grew));
    if (!grew) return GNN_OK;
    layout->version++;
    Tenant *sharing;
    TRY_ARRAY(scratch, sharing, plan->buffer_count);
    int32_t count = 0;
    size_t base = 0;
    for (int32_t i = 0; i < plan->buffer_count; i++) {
        Extent *extent = &layout->extents[i];
        if (runs_pass(plan, PASS_REUSE) && !plan->buffers[i].kept &&
            extent->capacity >= SHARED_FROM) {
            sharing[count++] = (Tenant){&plan->buffers[i], extent};
        } else {
            extent->offset = base;
            base += extent->capacity;
        }
    }
    qsort(sharing, (size_t)count, sizeof *sharing, larger_first);
    layout->bytes = base;
    for (int32_t i = 0; i < count; i++) {
        const Extent *extent = sharing[i].extent;
        place_in_first_gap(sharing, i, base);
        size_t end = extent->offset + extent->capacity;
        if (end > layout->bytes) layout->bytes = end;
    }
    pool_release(scratch, sharing);
    return GNN_OK;
}
