// Packs a plan's buffers into one arena. Two may overlap if they are never in use together.
#pragma once

#include "runtime/plan/plan.h"

typedef struct Extent {
    size_t offset, capacity;
} Extent;

typedef struct Layout {
    Extent *extents; // of each of the plan's buffers; all zeros before the first batch
    size_t bytes;
    int64_t version; // rises whenever buffers move
} Layout;

// Leaves the layout as it is if this batch fits it.
gnn_status lay_out(const Plan *plan, Batch *batch, Pool *scratch, Layout *layout);

// The number of rows of a value of this type.
gnn_status count_rows(Batch *batch, Type type, int64_t *rows);
