#include "runtime/graph/matrices.h"

#include <math.h>

typedef struct Entries {
    int32_t *index;
    Numbers values;
    uint32_t *ids;
    int32_t count;
} Entries;

static inline void add_entry(Entries *entries, int32_t column, double value, uint32_t id) {
    if (entries->index) entries->index[entries->count] = column;
    if (entries->values.data) set_number(entries->values, entries->count, value);
    if (entries->ids) entries->ids[entries->count] = id;
    entries->count++;
}

// The dataset's number for it.
static inline int32_t node_at(const Batch *batch, int32_t type, int32_t row) {
    return batch->dataset->types[type].first + batch->types[type].ids[row];
}

// As in PyG, a looped row ends with its only loop, which keeps the weight of the last one it had.
static inline void add_edges(const Batch *batch, MatrixRef matrix, int32_t row, Entries *entries) {
    const Dataset *dataset = batch->dataset;
    const Csr *edges = &dataset->edges;
    bool looped = matrix.kind == MATRIX_LOOPED;
    int32_t node = node_at(batch, matrix.receivers, row);
    double loop_weight = matrix.loop_weight;
    for (int32_t j = edges->start[node], end = edges->start[node + 1]; j < end; j++) {
        if (matrix.relation && dataset->edge_type[j] != matrix.relation - 1) continue;
        double weight = entries->values.data && dataset->edge_weight.data
                            ? number_at(dataset->edge_weight, j)
                            : 1;
        if (looped && edges->index[j] == node) {
            loop_weight = weight;
        } else {
            add_entry(entries, batch->place[edges->index[j]], weight, (uint32_t)j);
        }
    }
    if (looped) add_entry(entries, row, loop_weight, (uint32_t)(csr_entries(edges) + node));
}

// An id is the element's position in the dense matrix, so sparse dropout draws what dense would.
static inline void add_features(const Batch *batch, int32_t type, int32_t row, Entries *entries) {
    const Features *features = &batch->dataset->types[type].features;
    const Csr *x = &features->sparse;
    int32_t node = batch->types[type].ids[row];
    for (int32_t j = x->start[node]; j < x->start[node + 1]; j++) {
        uint32_t id = (uint32_t)node * (uint32_t)x->columns + (uint32_t)x->index[j];
        add_entry(entries, x->index[j], number_at(features->values, j), id);
    }
}

static inline void add_members(const Batch *batch, int32_t type, int32_t row, Entries *entries) {
    const Csr *members = &batch->dataset->members;
    int32_t graph = batch->graphs[row];
    for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
        if (!is_of_type(&batch->dataset->types[type], members->index[j])) continue;
        add_entry(entries, batch->place[members->index[j]], 1, (uint32_t)j);
    }
}

static int32_t rows_in(const Batch *batch, MatrixRef matrix) {
    return matrix.kind == MATRIX_MEMBERS ? batch->graph_count : nodes_in(batch, matrix.receivers);
}

static int32_t add_rows(const Batch *batch, MatrixRef matrix, Entries entries, int32_t *start) {
    for (int32_t row = 0, rows = rows_in(batch, matrix); row < rows; row++) {
        switch (matrix.kind) {
        case MATRIX_FEATURES: add_features(batch, matrix.receivers, row, &entries); break;
        case MATRIX_MEMBERS: add_members(batch, matrix.senders, row, &entries); break;
        case MATRIX_STORED:
            add_entry(&entries, batch->types[matrix.receivers].ids[row], 1, (uint32_t)row);
            break;
        default: add_edges(batch, matrix, row, &entries); break;
        }
        if (start) start[row + 1] = entries.count;
    }
    return entries.count;
}

static int64_t most_entries(const Batch *batch, MatrixRef matrix) {
    int32_t type = matrix.receivers, nodes = nodes_in(batch, type);
    if (matrix.kind == MATRIX_MEMBERS || matrix.kind == MATRIX_STORED) return nodes;
    if (matrix.relation) return add_rows(batch, matrix, (Entries){0}, NULL);
    const Dataset *dataset = batch->dataset;
    const int32_t *ids = batch->types[type].ids;
    const int32_t *start =
        is_graph_matrix(matrix) ? dataset->edges.start : dataset->types[type].features.sparse.start;
    int64_t count = matrix.kind == MATRIX_LOOPED ? nodes : 0;
    for (int32_t i = 0; i < nodes; i++) count += start[ids[i] + 1] - start[ids[i]];
    return count;
}

gnn_status build_matrix(Batch *batch, MatrixRef matrix, Csr *csr) {
    const NodeType *type = &batch->dataset->types[matrix.senders];
    *csr = (Csr){.rows = rows_in(batch, matrix), .columns = nodes_in(batch, matrix.senders)};
    if (matrix.kind == MATRIX_FEATURES) csr->columns = type->features.width;
    if (matrix.kind == MATRIX_STORED) csr->columns = type->count;
    int64_t most = most_entries(batch, matrix);
    TRY_ZEROS(&batch->filling, csr->start, (int64_t)csr->rows + 1);
    TRY_ARRAY(&batch->filling, csr->index, most);
    add_rows(batch, matrix, (Entries){.index = csr->index}, csr->start);
    // Kernels look ahead in the index, for rows to prefetch.
    for (int64_t j = csr_entries(csr); j < most; j++) csr->index[j] = 0;
    return GNN_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): they are written through Entries
void fill_entries(const Batch *batch, MatrixRef matrix, Numbers values, uint32_t *ids) {
    add_rows(batch, matrix, (Entries){.values = values, .ids = ids}, NULL);
}

// Replaces each degree by its inverse, or by the root of that; a degree of 0 stays 0.
static gnn_status invert_degrees(const Batch *batch, int32_t type, double *degrees, bool root,
                                 const char *direction) {
    const char *noun = is_typed(batch->dataset) ? batch->dataset->types[type].name : "node";
    for (int32_t i = 0; i < nodes_in(batch, type); i++) {
        if (degrees[i] < 0) {
            return FAIL(batch->pool.error, GNN_ERROR_DATA,
                        "%s: %s %d has a negative degree: its %s edge weights add up to %g, "
                        "which cannot be normalized; use weights of one sign, or norm = \"none\"",
                        batch->dataset->name, noun, batch->types[type].ids[i], direction,
                        degrees[i]);
        }
        if (degrees[i] > 0) degrees[i] = 1 / (root ? sqrt(degrees[i]) : degrees[i]);
    }
    return GNN_OK;
}

gnn_status normalize_edges(Batch *batch, MatrixRef matrix, const Csr *edges, InputKind norm,
                           Numbers weights) {
    bool uses_in = norm != INPUT_NORM_LEFT;
    bool uses_out = norm == INPUT_NORM_LEFT || norm == INPUT_NORM_BOTH;
    bool root = norm == INPUT_NORM_SYM || norm == INPUT_NORM_BOTH;
    double *in;
    TRY_ZEROS(&batch->filling, in, (int64_t)edges->rows + edges->columns);
    double *out = in + edges->rows;
    for (int32_t r = 0; r < edges->rows; r++) {
        for (int32_t j = edges->start[r]; j < edges->start[r + 1]; j++) {
            in[r] += number_at(weights, j);
            if (uses_out) out[edges->index[j]] += number_at(weights, j);
        }
    }
    if (uses_in) TRY(invert_degrees(batch, matrix.receivers, in, root, "incoming"));
    if (uses_out) TRY(invert_degrees(batch, matrix.senders, out, root, "outgoing"));
    const double *of_sender = uses_out ? out : in;
    for (int32_t r = 0; r < edges->rows; r++) {
        for (int32_t j = edges->start[r]; j < edges->start[r + 1]; j++) {
            double sender = norm == INPUT_NORM_RIGHT ? 1 : of_sender[edges->index[j]];
            set_number(weights, j, number_at(weights, j) * sender * (uses_in ? in[r] : 1));
        }
    }
    pool_release(&batch->filling, in);
    return GNN_OK;
}
