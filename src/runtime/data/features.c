// A dataset's node features, kept dense or sparse, whichever is faster to multiply.
#include <math.h>

#include "runtime/base/limits.h"
#include "runtime/data/share.h"

// A sparse product costs several times as much per element as a dense one, and more per row.
static bool is_worth_keeping_sparse(const Dataset *dataset, const NodeType *type,
                                    int64_t nonzeros) {
    int32_t width = type->features.width;
    return !dataset->keeps_features_dense && width >= FEWEST_WORDS && nonzeros <= MAX_ENTRIES &&
           5 * nonzeros <= (int64_t)type->count * width;
}

static gnn_status check_feature(Dataset *dataset, double value, int64_t node, int64_t column) {
    if (isinf(value)) dataset->has_infinite_features = true;
    if (!isnan(value)) return GNN_OK;
    return FAIL(dataset->pool.error, GNN_ERROR_DATA, "x: feature %lld of node %lld is NaN",
                (long long)column, (long long)node);
}

static gnn_status compress_features(Dataset *dataset, NodeType *type, int64_t nonzeros) {
    Pool *pool = &dataset->pool;
    Features *x = &type->features;
    Numbers dense = x->values;
    Csr *csr = &x->sparse;
    *csr = (Csr){.rows = type->count, .columns = x->width};
    TRY_ZEROS(pool, csr->start, (int64_t)csr->rows + 1);
    TRY_ARRAY(pool, csr->index, nonzeros);
    TRY_POOL(x->values.data, pool_array(pool, nonzeros, dtype_bytes(dense.dtype)));
    for (int32_t node = 0, count = 0; node < csr->rows; node++) {
        Numbers row = numbers_from(dense, (int64_t)node * csr->columns);
        for (int32_t column = 0, width = csr->columns; column < width; column++) {
            double value = number_at(row, column);
            if (value == 0) continue;
            csr->index[count] = column;
            set_number(x->values, count++, value);
        }
        csr->start[node + 1] = count;
    }
    if (!is_lent(dataset, dense.data)) pool_release(pool, dense.data);
    return GNN_OK;
}

// Returns how many of a row's numbers are not 0. Loading spends much of its time here.
static int32_t survey_row(Numbers row, int32_t width, bool *is_finite) {
    int32_t nonzeros = 0, finite = 0;
    if (row.dtype == DTYPE_F32) {
        const float *x = row.data;
#pragma omp simd reduction(+ : nonzeros, finite)
        for (int32_t c = 0; c < width; c++) nonzeros += x[c] != 0, finite += fabsf(x[c]) < INFINITY;
    } else {
        const double *x = row.data;
        for (int32_t c = 0; c < width; c++) nonzeros += x[c] != 0, finite += fabs(x[c]) < INFINITY;
    }
    *is_finite = finite == width;
    return nonzeros;
}

gnn_status dataset_check_features(Dataset *dataset, Numbers rows, int32_t width, const int32_t *ids,
                                  int64_t count, int64_t *nonzeros) {
    *nonzeros = 0;
    for (int64_t r = 0; r < count; r++) {
        Numbers row = numbers_from(rows, r * width);
        bool is_finite;
        *nonzeros += survey_row(row, width, &is_finite);
        for (int32_t c = 0; !is_finite && c < width; c++)
            TRY(check_feature(dataset, number_at(row, c), ids ? ids[r] : r, c));
    }
    return GNN_OK;
}

gnn_status dataset_set_dense_features(Dataset *dataset, int32_t type, void *x, int32_t width) {
    NodeType *nodes = &dataset->types[type];
    nodes->features = (Features){.width = width, .stride = width, .values = {x, dataset->dtype}};
    int64_t nonzeros;
    TRY(dataset_check_features(dataset, nodes->features.values, width, NULL, nodes->count,
                               &nonzeros));
    return is_worth_keeping_sparse(dataset, nodes, nonzeros)
               ? compress_features(dataset, nodes, nonzeros)
               : GNN_OK;
}

static gnn_status check_structure(gnn_error *error, const Csr *csr, int32_t count) {
    bool rises = csr->start[0] == 0 && csr_entries(csr) == count;
    for (int32_t r = 0; rises && r < csr->rows; r++) rises = csr->start[r] <= csr->start[r + 1];
    if (!rises) {
        return FAIL(error, GNN_ERROR_DATA,
                    "x_indptr must rise from 0 to the length of x_data, which is %d", count);
    }
    for (int32_t j = 0; j < count; j++) {
        if ((uint32_t)csr->index[j] < (uint32_t)csr->columns) continue;
        return FAIL(error, GNN_ERROR_DATA,
                    "x_indices[%d] is %d, which is out of range: there are %d features", j,
                    csr->index[j], csr->columns);
    }
    return GNN_OK;
}

// Repeated entries add up, as in SciPy; a function of the features must see their sum.
static gnn_status merge_repeats(Pool *pool, Csr *csr, Numbers values) {
    int32_t *place_after;
    TRY_ZEROS(pool, place_after, csr->columns);
    for (int32_t r = 0, j = 0, count = 0; r < csr->rows; r++) {
        for (int32_t end = csr->start[r + 1]; j < end; j++) {
            int32_t column = csr->index[j];
            if (place_after[column] > csr->start[r]) {
                int32_t first = place_after[column] - 1;
                set_number(values, first, number_at(values, first) + number_at(values, j));
            } else {
                csr->index[count] = column;
                set_number(values, count, number_at(values, j));
                place_after[column] = ++count;
            }
        }
        csr->start[r + 1] = count;
    }
    pool_release(pool, place_after);
    return GNN_OK;
}

gnn_status dataset_set_sparse_features(Dataset *dataset, int32_t type, Csr structure, void *values,
                                       int32_t count) {
    Pool *pool = &dataset->pool;
    NodeType *nodes = &dataset->types[type];
    int32_t width = structure.columns;
    Numbers entries = {values, dataset->dtype}, dense = {NULL, dataset->dtype};
    TRY(check_structure(pool->error, &structure, count));
    TRY(merge_repeats(pool, &structure, entries));
    nodes->features = (Features){width, width, entries, .sparse = structure};
    if (!is_worth_keeping_sparse(dataset, nodes, csr_entries(&structure))) {
        TRY_POOL(dense.data,
                 pool_zeros(pool, (int64_t)structure.rows * width, dtype_bytes(dense.dtype)));
    }
    for (int64_t node = 0; node < structure.rows; node++) {
        for (int32_t j = structure.start[node]; j < structure.start[node + 1]; j++) {
            TRY(check_feature(dataset, number_at(entries, j), node, structure.index[j]));
            if (dense.data)
                set_number(dense, node * width + structure.index[j], number_at(entries, j));
        }
    }
    if (!dense.data) return GNN_OK;
    nodes->features = (Features){.width = width, .stride = width, .values = dense};
    pool_release(pool, structure.start);
    pool_release(pool, structure.index);
    pool_release(pool, values);
    return GNN_OK;
}

void copy_node_features(const Dataset *dataset, int32_t type, int32_t id, Numbers row) {
    const Features *x = &dataset->types[type].features;
    if (!is_sparse(x)) {
        int64_t place = x->is_own ? own_row(dataset, type, id) : id;
        copy_numbers(row, numbers_from(x->values, place * x->stride), x->width);
        return;
    }
    memset(row.data, 0, (size_t)x->width * dtype_bytes(row.dtype));
    for (int32_t j = x->sparse.start[id]; j < x->sparse.start[id + 1]; j++)
        set_number(row, x->sparse.index[j], number_at(x->values, j));
}

// Words are counted in many columns, of which each row has few. An amount is not.
gnn_status are_features_counts(const Dataset *dataset, int32_t type, gnn_error *error,
                               bool *answer) {
    const NodeType *nodes = &dataset->types[type];
    const Features *x = &nodes->features;
    int32_t has_amounts = !has_plain_columns(&nodes->header) || x->width < FEWEST_WORDS;
    bool may_count = is_sparse(x) && nodes->header.count <= 1;
    int64_t count = is_sparse(x)
                        ? csr_entries(&x->sparse)
                        : (int64_t)(x->is_own ? own_count(dataset, type) : nodes->count) * x->width;
    for (int64_t i = 0; !has_amounts && i < count; i++) {
        double value = number_at(x->values, i);
        has_amounts = may_count ? value < 0 : value != 0 && value != 1;
    }
    if (x->is_own)
        TRY(ranks_reduce(dataset->share.ranks, &has_amounts, 1, UNIT_I32, REDUCE_MAX, error));
    *answer = !has_amounts;
    return GNN_OK;
}
