#include "runtime/data/ids.h"

#include "kernels/hash.h"

gnn_status compact_ids(const void *ids, int64_t count, int bits, void *compact, void *distinct,
                       int64_t *distinct_count, Pool *scratch) {
    int64_t *counts_after, slots = 2, known = 0; // a hash table of the new numbers, plus 1
    while (slots < 2 * count) slots *= 2;
    TRY_ZEROS(scratch, counts_after, slots);
    for (int64_t i = 0; i < count; i++) {
        int64_t id = id_at(ids, bits, i),
                at = (int64_t)(mix64((uint64_t)id) & (uint64_t)(slots - 1));
        while (counts_after[at] && id_at(distinct, bits, counts_after[at] - 1) != id)
            at = (at + 1) % slots;
        if (!counts_after[at]) {
            set_id(distinct, bits, known, id);
            counts_after[at] = ++known;
        }
        set_id(compact, bits, i, counts_after[at] - 1);
    }
    *distinct_count = known;
    return GNN_OK;
}

void list_by_layer(const void *layer_of, const void *ids, int64_t count, int64_t layers, int bits,
                   void *table, void *sizes) {
    for (int64_t i = 0; i < layers * count; i++) set_id(table, bits, i, -1);
    for (int64_t layer = 0; layer < layers; layer++) set_id(sizes, bits, layer, 0);
    for (int64_t i = 0; i < count; i++) {
        int64_t layer = id_at(layer_of, bits, i);
        if (layer < 0 || layer >= layers) continue;
        int64_t size = id_at(sizes, bits, layer);
        set_id(table, bits, layer * count + size, ids ? id_at(ids, bits, i) : i);
        set_id(sizes, bits, layer, size + 1);
    }
}
