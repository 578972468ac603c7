#include "runtime/graph/dataset.h"

#include <math.h>
#include <string.h>

#include "runtime/base/limits.h"

static gnn_status check_ends(const Dataset *dataset, const int32_t *ends, int32_t count,
                             const char *role) {
    for (int32_t e = 0; e < count; e++) {
        if ((uint32_t)ends[e] < (uint32_t)dataset->nodes) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "%s: the %s of edge %d is node %d, which is out of range: there are "
                    "%d nodes, and ids count from 0",
                    dataset->edges_name ? dataset->edges_name : "edge_index", role, e, ends[e],
                    dataset->nodes);
    }
    return GNN_OK;
}

gnn_status dataset_set_edges(Dataset *dataset, int32_t nodes, const int32_t *senders,
                             const int32_t *receivers, const float *weights, int32_t count) {
    Pool *pool = &dataset->pool;
    dataset->nodes = dataset->examples = nodes;
    TRY(check_ends(dataset, senders, count, "sender"));
    TRY(check_ends(dataset, receivers, count, "receiver"));
    TRY(csr_group(pool, receivers, weights ? NULL : senders, count, nodes, &dataset->edges));
    dataset->edges.columns = nodes;
    if (!weights) return GNN_OK;

    TRY_ARRAY(pool, dataset->edge_weight, count);
    for (int32_t j = 0; j < count; j++) {
        int32_t edge = dataset->edges.index[j];
        if (!isfinite(weights[edge])) {
            return FAIL(pool->error, GNN_ERROR_DATA, "edge_weight[%d] is %s", edge,
                        isnan(weights[edge]) ? "NaN" : "infinite");
        }
        dataset->edge_weight[j] = weights[edge];
        dataset->edges.index[j] = senders[edge];
    }
    return GNN_OK;
}

// Rows of 4-byte numbers, from the order of the user's edge ids to that of the entries.
static void *sort_by_receiver(Dataset *dataset, const int32_t *receivers, const void *rows,
                              int32_t width) {
    int32_t count = csr_entries(&dataset->edges);
    size_t bytes = (size_t)width * 4;
    Csr ids;
    if (csr_group(&dataset->pool, receivers, NULL, count, dataset->nodes, &ids)) return NULL;
    char *sorted = pool_array(&dataset->pool, count, bytes);
    for (size_t j = 0; sorted && j < (size_t)count; j++) {
        memcpy(sorted + j * bytes, (const char *)rows + (size_t)ids.index[j] * bytes, bytes);
    }
    pool_release(&dataset->pool, ids.start);
    pool_release(&dataset->pool, ids.index);
    return sorted;
}

gnn_status dataset_set_edge_attr(Dataset *dataset, const int32_t *receivers, const float *attr,
                                 int32_t width) {
    for (int64_t i = 0; i < (int64_t)csr_entries(&dataset->edges) * width; i++) {
        if (!isnan(attr[i])) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA, "edge_attr: feature %d of edge %d is NaN",
                    (int)(i % width), (int)(i / width));
    }
    TRY_POOL(dataset->edge_attr, sort_by_receiver(dataset, receivers, attr, width));
    dataset->edge_features = width;
    return GNN_OK;
}

gnn_status dataset_set_edge_types(Dataset *dataset, const int32_t *receivers,
                                  const int32_t *types) {
    int32_t relations = 1;
    for (int32_t e = 0; e < csr_entries(&dataset->edges); e++) {
        if (types[e] < 0 || types[e] >= MAX_RELATIONS) {
            return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                        "edge_type[%d] is %d, which is out of range: types are from 0 to %d", e,
                        types[e], MAX_RELATIONS - 1);
        }
        if (types[e] >= relations) relations = types[e] + 1;
    }
    TRY_POOL(dataset->edge_type, sort_by_receiver(dataset, receivers, types, 1));
    dataset->relations = relations;
    return GNN_OK;
}

static gnn_status check_edges_stay_inside(const Dataset *dataset, const int32_t *graph_of_node) {
    const Csr *edges = &dataset->edges;
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t sender = edges->index[j];
            if (graph_of_node[sender] == graph_of_node[node]) continue;
            return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                        "the edge %d -> %d joins graph %d to graph %d; in a set of graphs, "
                        "edge_index numbers the nodes across the whole set",
                        sender, node, graph_of_node[sender], graph_of_node[node]);
        }
    }
    return GNN_OK;
}

gnn_status dataset_set_graphs(Dataset *dataset, const int32_t *graph_of_node) {
    Pool *pool = &dataset->pool;
    dataset->is_set = graph_of_node != NULL;
    if (!graph_of_node) {
        int32_t *zeros;
        TRY_ZEROS(pool, zeros, dataset->nodes);
        TRY(csr_group(pool, zeros, NULL, dataset->nodes, 1, &dataset->members));
        pool_release(pool, zeros);
        return GNN_OK;
    }
    int32_t graphs = 0;
    for (int32_t node = 0; node < dataset->nodes; node++) {
        int32_t graph = graph_of_node[node];
        if (graph < 0 || graph >= MAX_NODES) {
            return FAIL(pool->error, GNN_ERROR_DATA,
                        "batch[%d] is %d, which is out of range: graphs count from 0, up to %d",
                        node, graph, MAX_NODES);
        }
        if (graph >= graphs) graphs = graph + 1;
    }
    TRY(check_edges_stay_inside(dataset, graph_of_node));
    return csr_group(pool, graph_of_node, NULL, dataset->nodes, graphs, &dataset->members);
}

// ---- Features ----

// A sparse product costs several times as much per element as a dense one, and more per row.
static bool is_worth_keeping_sparse(const Dataset *dataset, int64_t nonzeros) {
    return dataset->features >= 16 && nonzeros <= MAX_ENTRIES &&
           5 * nonzeros <= (int64_t)dataset->nodes * dataset->features;
}

static gnn_status check_feature(Dataset *dataset, float value, int64_t node, int64_t column) {
    if (isinf(value)) dataset->has_infinite_features = true;
    if (!isnan(value)) return GNN_OK;
    return FAIL(dataset->pool.error, GNN_ERROR_DATA, "x: feature %lld of node %lld is NaN",
                (long long)column, (long long)node);
}

static gnn_status compress_features(Dataset *dataset, int64_t nonzeros) {
    Csr *csr = &dataset->x_sparse;
    *csr = (Csr){.rows = dataset->nodes, .columns = dataset->features};
    TRY_ZEROS(&dataset->pool, csr->start, (int64_t)csr->rows + 1);
    TRY_ARRAY(&dataset->pool, csr->index, nonzeros);
    TRY_ARRAY(&dataset->pool, dataset->x_values, nonzeros);
    const float *value = dataset->x;
    for (int32_t node = 0, count = 0; node < csr->rows; node++) {
        for (int32_t column = 0; column < csr->columns; column++, value++) {
            if (*value == 0) continue;
            csr->index[count] = column;
            dataset->x_values[count++] = *value;
        }
        csr->start[node + 1] = count;
    }
    pool_release(&dataset->pool, dataset->x);
    dataset->x = NULL;
    return GNN_OK;
}

gnn_status dataset_set_dense_features(Dataset *dataset, float *x, int32_t width) {
    dataset->x = x;
    dataset->features = dataset->x_stride = width;
    int64_t nonzeros = 0;
    for (int64_t node = 0; node < dataset->nodes; node++) {
        const float *row = x + node * width;
        int32_t in_row = 0, finite = 0;
#pragma omp simd reduction(+ : in_row, finite)
        for (int32_t c = 0; c < width; c++) {
            in_row += row[c] != 0;
            finite += fabsf(row[c]) < INFINITY;
        }
        for (int32_t c = 0; finite < width && c < width; c++) {
            TRY(check_feature(dataset, row[c], node, c));
        }
        nonzeros += in_row;
    }
    return is_worth_keeping_sparse(dataset, nonzeros) ? compress_features(dataset, nonzeros)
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
static gnn_status merge_repeats(Pool *pool, Csr *csr, float *values) {
    int32_t *place_after;
    TRY_ZEROS(pool, place_after, csr->columns);
    for (int32_t r = 0, j = 0, count = 0; r < csr->rows; r++) {
        for (int32_t end = csr->start[r + 1]; j < end; j++) {
            int32_t column = csr->index[j];
            if (place_after[column] > csr->start[r]) {
                values[place_after[column] - 1] += values[j];
            } else {
                csr->index[count] = column;
                values[count] = values[j];
                place_after[column] = ++count;
            }
        }
        csr->start[r + 1] = count;
    }
    pool_release(pool, place_after);
    return GNN_OK;
}

gnn_status dataset_set_sparse_features(Dataset *dataset, Csr structure, float *values,
                                       int32_t count) {
    Pool *pool = &dataset->pool;
    dataset->features = dataset->x_stride = structure.columns;
    TRY(check_structure(pool->error, &structure, count));
    TRY(merge_repeats(pool, &structure, values));
    if (is_worth_keeping_sparse(dataset, csr_entries(&structure))) {
        dataset->x_sparse = structure;
        dataset->x_values = values;
    } else {
        TRY_ZEROS(pool, dataset->x, (int64_t)structure.rows * structure.columns);
    }
    for (int64_t node = 0; node < structure.rows; node++) {
        for (int32_t j = structure.start[node]; j < structure.start[node + 1]; j++) {
            TRY(check_feature(dataset, values[j], node, structure.index[j]));
            if (dataset->x) dataset->x[node * structure.columns + structure.index[j]] = values[j];
        }
    }
    if (dataset->x) {
        pool_release(pool, structure.start);
        pool_release(pool, structure.index);
        pool_release(pool, values);
    }
    return GNN_OK;
}

// ---- Targets ----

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

gnn_status dataset_set_targets(Dataset *dataset, const double *y, int64_t rows, int32_t width,
                               bool integers) {
    Pool *pool = &dataset->pool;
    dataset->per_graph = rows == dataset->members.rows && (dataset->is_set || dataset->nodes != 1);
    if (!dataset->per_graph && rows != dataset->nodes) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "y has %lld rows, but needs one for each node (%d) or each graph (%d)",
                    (long long)rows, dataset->nodes, dataset->members.rows);
    }
    dataset->examples = (int32_t)rows;
    dataset->target_width = width;
    dataset->target_kind = kind_of_targets(y, rows * width, width, integers);
    TRY_ARRAY(pool, dataset->targets, rows * width);
    for (int64_t i = 0; i < rows * width; i++) {
        dataset->targets[i] = (float)y[i];
        if (!isinf(dataset->targets[i])) continue;
        return FAIL(pool->error, GNN_ERROR_DATA, "y: row %lld is infinite as a float32",
                    (long long)(i / width));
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
