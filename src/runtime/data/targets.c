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
    dataset->target_level = type == OF_GRAPHS ? PER_GRAPH : type == OF_EDGES ? PER_EDGE : PER_NODE;
    dataset->target_type = type < 0 ? 0 : type;
    int64_t rows = type == OF_GRAPHS  ? dataset->members.rows
                   : type == OF_EDGES ? dataset->examples
                                      : dataset->types[type].count;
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
    if (type == OF_GRAPHS && width == 1 && dataset->types->dimensions) {
        double *energies;
        TRY_ARRAY(pool, energies, rows);
        dataset->atoms.energies = memcpy(energies, y, (size_t)rows * sizeof *y);
    }
    if (dataset->target_kind != TARGETS_INTEGER && dataset->target_kind != TARGETS_WHOLE_FLOAT) {
        return GNN_OK;
    }
    TRY_ARRAY(pool, dataset->labels, rows);
    for (int64_t i = 0; i < rows; i++) set_label(dataset, i, y[i]);
    return doubt_classes(dataset, y);
}

// The old arrays stay, since they may be those of the dataset that this one is derived from.
static gnn_status move_splits(Dataset *dataset, const int32_t *origins, int32_t count) {
    const Split *old = dataset->splits;
    TRY_ARRAY(&dataset->pool, dataset->splits, dataset->split_count);
    for (Split *split = dataset->splits; split < dataset->splits + dataset->split_count;
         split++, old++) {
        split->name = old->name;
        TRY_ARRAY(&dataset->pool, split->roles, count);
        for (int32_t i = 0; i < count; i++)
            split->roles[i] = origins[i] < 0 ? 0 : old->roles[origins[i]];
        if (dataset->roles == old->roles) dataset->roles = split->roles;
    }
    return GNN_OK;
}

gnn_status dataset_move_examples(Dataset *dataset, const int32_t *origins, int32_t count) {
    Numbers targets = dataset->targets;
    int32_t *labels = dataset->labels;
    int64_t width = dataset->target_width;
    TRY_POOL(dataset->targets.data,
             pool_array(&dataset->pool, count * width, dtype_bytes(targets.dtype)));
    if (labels) TRY_ARRAY(&dataset->pool, dataset->labels, count);
    for (int32_t i = 0; i < count; i++) {
        for (int64_t c = 0; c < width; c++)
            set_number(dataset->targets, i * width + c,
                       origins[i] < 0 ? NAN : number_at(targets, origins[i] * width + c));
        if (labels) dataset->labels[i] = origins[i] < 0 ? -1 : labels[origins[i]];
    }
    dataset_release(dataset, targets.data);
    dataset_release(dataset, labels);
    dataset->examples = count;
    return move_splits(dataset, origins, count);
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
