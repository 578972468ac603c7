// Arrays of ids in a caller's width, and what is done with them without a graph.
#pragma once

#include "runtime/base/pool.h"

static inline int64_t id_at(const void *ids, int bits, int64_t i) {
    return bits == 64 ? ((const int64_t *)ids)[i] : ((const int32_t *)ids)[i];
}

static inline void set_id(void *ids, int bits, int64_t i, int64_t id) {
    if (bits == 64) ((int64_t *)ids)[i] = id;
    if (bits != 64) ((int32_t *)ids)[i] = (int32_t)id;
}

// gnnrun.h describes these, as gnn_ids_compact and gnn_ids_by_layer.
gnn_status compact_ids(const void *ids, int64_t count, int bits, void *compact, void *distinct,
                       int64_t *distinct_count, Pool *scratch);
void list_by_layer(const void *layer_of, const void *ids, int64_t count, int64_t layers, int bits,
                   void *table, void *sizes);
