// A dataset's targets, and its stored splits.
#include <math.h>
#include <string.h>

#include "runtime/data/classes.h"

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

// Prices are whole numbers too. Stored as floats they are amounts, and as integers they may be.
static gnn_status doubt_classes(Dataset *dataset, const double *y) {
    enum { SURELY_CLASSES = 40 };
    if (dataset->classes <= SURELY_CLASSES && dataset->target_kind == TARGETS_INTEGER)
        return GNN_OK;
    WholeNumbers numbers;
    TRY(judge_whole_numbers(y, dataset->examples, true, &dataset->pool, &numbers));
    dictionary_clear(&numbers.distinct);
    if (numbers.verdict != LIKE_AMOUNTS) return GNN_OK;
    if (dataset->target_kind == TARGETS_WHOLE_FLOAT) return take_as_amounts(dataset);
    dataset->target_kind = TARGETS_WHOLE_FLOAT;
    return GNN_OK;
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
        dataset->has_target_gaps |= i % width && isnan(y[i]) != isnan(y[i - 1]);
        if (!isinf(number_at(dataset->targets, i))) continue;
        return FAIL(pool->error, GNN_ERROR_DATA, "y: row %lld is infinite%s",
                    (long long)(i / width), dataset->dtype == DTYPE_F32 ? " as a float32" : "");
    }
    if (dataset->target_kind != TARGETS_INTEGER && dataset->target_kind != TARGETS_WHOLE_FLOAT) {
        return GNN_OK;
    }
    TRY_ARRAY(pool, dataset->labels, rows);
    for (int64_t i = 0; i < rows; i++) set_label(dataset, i, y[i]);
    return doubt_classes(dataset, y);
}

gnn_status dataset_split(Dataset *dataset, const char *name, uint8_t **roles) {
    int32_t s = 0;
    while (s < dataset->split_count && strcmp(dataset->splits[s].name, name) != 0) s++;
    if (s == dataset->split_count) {
        TRY_RESERVE(&dataset->pool, dataset->splits, s + 1);
        TRY_POOL(dataset->splits[s].name, pool_string(&dataset->pool, name));
        TRY_ZEROS(&dataset->pool, dataset->splits[s].roles, dataset->examples);
        dataset->split_count++;
    }
    dataset->roles = dataset->splits[0].roles;
    *roles = dataset->splits[s].roles;
    return GNN_OK;
}
