#include "runtime/base/csr.h"

// Leaves the start of row k in start[k + 1], which then serves as the row's cursor and ends up
// as the start of the next.
static gnn_status count_keys(Pool *pool, const int32_t *keys, int32_t count, Csr *csr) {
    TRY_ZEROS(pool, csr->start, (int64_t)csr->rows + 2);
    TRY_ARRAY(pool, csr->index, count);
    for (int32_t i = 0; i < count; i++) csr->start[keys[i] + 2]++;
    for (int32_t k = 0; k < csr->rows; k++) csr->start[k + 2] += csr->start[k + 1];
    return GNN_OK;
}

gnn_status csr_group(Pool *pool, const int32_t *keys, const int32_t *values, int32_t count,
                     int32_t key_count, Csr *csr) {
    *csr = (Csr){.rows = key_count, .columns = values ? key_count : count};
    TRY(count_keys(pool, keys, count, csr));
    int32_t *cursor = csr->start + 1;
    for (int32_t i = 0; i < count; i++) {
        prefetch_place(csr->index, cursor, keys + i, count - i);
        csr->index[cursor[keys[i]]++] = values ? values[i] : i;
    }
    return GNN_OK;
}

gnn_status csr_transpose(Pool *pool, const Csr *csr, int32_t rows, Csr *transposed,
                         int32_t **entry) {
    *transposed = (Csr){.rows = csr->columns, .columns = rows};
    TRY(count_keys(pool, csr->index, csr->start[rows], transposed));
    if (entry) TRY_ARRAY(pool, *entry, csr->start[rows]);
    int32_t *cursor = transposed->start + 1;
    for (int32_t r = 0; r < rows; r++) {
        for (int32_t j = csr->start[r], end = csr->start[r + 1]; j < end; j++) {
            int32_t place = cursor[csr->index[j]]++;
            transposed->index[place] = r;
            if (entry) (*entry)[place] = j;
        }
    }
    return GNN_OK;
}
