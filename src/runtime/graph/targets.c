// A dataset's targets, and its stored split.
#include <math.h>

#include "runtime/graph/dataset.h"

static TargetKind kind_of_targets(const double *y, int64_t count, int32_t width, bool integers) {
    bool whole = true, binary = true;
    for (int64_t i = 0; i < count; i++) {
        whole &= y[i] == floor(y[i]) || isnan(y[i]);
        binary &= y[i] == 0 || y[i] == 1 || isnan(y[i]);
    }
    if (width > 1) return binary ? TARGETS_MULTI_LABEL : TARGETS_REAL;
    if (integers) return TARGETS_INTEGER;
    return whole ? TARGETS_WHOLE_FLOAT : TARGETS_REAL;
}

gnn_status dataset_set_targets(Dataset *dataset, int32_t type, const double *y, int32_t width,
                               bool integers) {
    Pool *pool = &dataset->pool;
    dataset->per_graph = type == OF_GRAPHS;
    dataset->target_type = dataset->per_graph ? 0 : type;
    int64_t rows = dataset->per_graph ? dataset->members.rows : dataset->types[type].count;
    dataset->examples = (int32_t)rows;
    dataset->target_width = width;
    dataset->target_kind = kind_of_targets(y, rows * width, width, integers);
    dataset->targets.dtype = dataset->dtype;
    TRY_POOL(dataset->targets.data, pool_array(pool, rows * width, dtype_bytes(dataset->dtype)));
    for (int64_t i = 0; i < rows * width; i++) {
        set_number(dataset->targets, i, y[i]);
        if (!isinf(number_at(dataset->targets, i))) continue;
        return FAIL(pool->error, GNN_ERROR_DATA, "y: row %lld is infinite%s",
                    (long long)(i / width), dataset->dtype == DTYPE_F32 ? " as a float32" : "");
    }
    if (dataset->target_kind != TARGETS_INTEGER && dataset->target_kind != TARGETS_WHOLE_FLOAT) {
        return GNN_OK;
    }
    TRY_ARRAY(pool, dataset->labels, rows);
    for (int64_t i = 0; i < rows; i++) {
        // Too many classes is an error only for a script that classifies.
        int32_t label = dataset->labels[i] = y[i] >= 0 ? (int32_t)fmin(y[i], INT32_MAX - 1) : -1;
        if (label >= dataset->classes) dataset->classes = label + 1;
    }
    return GNN_OK;
}

gnn_status dataset_set_mask(Dataset *dataset, uint8_t role, const char *name, const int32_t *mask) {
    if (!dataset->roles) TRY_ZEROS(&dataset->pool, dataset->roles, dataset->examples);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (mask[i] != 0 && mask[i] != 1) {
            return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                        "%s[%d] is %d, but a mask holds only true and false", name, i, mask[i]);
        }
        if (mask[i]) dataset->roles[i] |= role;
    }
    return GNN_OK;
}
