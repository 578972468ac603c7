// Degrees, and the norms that are made of them.
#include <math.h>

#include "runtime/batch/prepare.h"

// For a matrix's rows and its columns: of a batch's nodes or, where it lacks some of their edges,
// of the dataset's.
typedef struct Degrees {
    double *in, *out;
    int32_t rows, columns;
} Degrees;

static bool lacks_edges(const Batch *batch) {
    return batch->sample || batch->halos;
}

static bool uses_out(InputKind norm) {
    return norm == INPUT_NORM_LEFT || norm == INPUT_NORM_BOTH || norm == INPUT_NORM_OUT;
}

static gnn_status new_degrees(Pool *pool, Degrees *degrees, InputKind kind) {
    if (!uses_out(kind)) degrees->columns = 0;
    TRY_ZEROS(pool, degrees->in, (int64_t)degrees->rows + degrees->columns);
    degrees->out = degrees->in + degrees->rows;
    return GNN_OK;
}

// Replaces each degree by its inverse, or by the root of that; a degree of 0 stays 0.
static gnn_status invert(const Batch *batch, int32_t type, double *degrees, int32_t count,
                         bool root, const char *direction) {
    const char *noun = is_typed(batch->dataset) ? batch->dataset->types[type].name : "node";
    for (int32_t i = 0; i < count; i++) {
        if (degrees[i] < 0) {
            return FAIL(batch->pool.error, GNN_ERROR_DATA,
                        "%s: %s %d has a negative degree: its %s edge weights add up to %g, "
                        "which cannot be normalized; use weights of one sign, or norm = \"none\"",
                        batch->dataset->name, noun,
                        lacks_edges(batch) ? i : batch->types[type].ids[i], direction, degrees[i]);
        }
        if (degrees[i] > 0) degrees[i] = 1 / (root ? sqrt(degrees[i]) : degrees[i]);
    }
    return GNN_OK;
}

static gnn_status invert_for(const Batch *batch, MatrixRef matrix, InputKind norm,
                             Degrees degrees) {
    bool root = norm != INPUT_NORM_LEFT && norm != INPUT_NORM_RIGHT;
    if (norm != INPUT_NORM_LEFT && norm != INPUT_NORM_OUT)
        TRY(invert(batch, matrix.receivers, degrees.in, degrees.rows, root, "incoming"));
    return invert(batch, matrix.senders, degrees.out, degrees.columns, root, "outgoing");
}

static void add_up_whole(const Dataset *dataset, MatrixRef matrix, bool counts, Degrees degrees) {
    const Csr *edges = &dataset->edges;
    int32_t first_sender = dataset->types[matrix.senders].first;
    bool looped = matrix.kind == MATRIX_LOOPED, has_weights = !counts && dataset->edge_weight.data;
    for (int32_t row = 0; row < degrees.rows; row++) {
        int32_t node = dataset->types[matrix.receivers].first + row;
        if (!has_all_edges(dataset) && !owns_node(dataset, node)) continue;
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            if (!is_in(dataset, matrix, j) || (looped && edges->index[j] == node)) continue;
            double weight = has_weights ? number_at(dataset->edge_weight, j) : 1;
            degrees.in[row] += weight;
            if (degrees.columns) degrees.out[edges->index[j] - first_sender] += weight;
        }
        double loop = !looped ? 0 : counts ? 1 : loop_weight_of(dataset, matrix, node);
        degrees.in[row] += loop;
        if (looped && degrees.columns) degrees.out[row] += loop;
    }
}

// Of the whole dataset: counts of edges, or else inverted for a norm. They last as long as the
// batch.
static gnn_status whole_degrees(Batch *batch, MatrixRef matrix, InputKind kind, Degrees *degrees) {
    const NodeType *types = batch->dataset->types;
    *degrees =
        (Degrees){.rows = types[matrix.receivers].count, .columns = types[matrix.senders].count};
    Prepared *record;
    TRY(find_record(&batch->pool, &batch->lasting, SUBJECT_INPUT, matrix, kind, &record));
    if (!record->array) {
        TRY(new_degrees(&batch->pool, degrees, kind));
        add_up_whole(batch->dataset, matrix, kind == INPUT_ENTRY_COUNTS, *degrees);
        if (!has_all_edges(batch->dataset)) {
            TRY(ranks_add(batch->dataset->share.ranks, (Numbers){degrees->in, DTYPE_F64},
                          (int64_t)degrees->rows + degrees->columns, batch->pool.error));
        }
        if (kind != INPUT_ENTRY_COUNTS) TRY(invert_for(batch, matrix, kind, *degrees));
        record->array = degrees->in;
    }
    degrees->in = record->array;
    degrees->out = degrees->in + degrees->rows;
    return GNN_OK;
}

static gnn_status own_degrees(Batch *batch, MatrixRef matrix, const Csr *edges, InputKind norm,
                              Numbers weights, Degrees *degrees) {
    *degrees = (Degrees){.rows = edges->rows, .columns = edges->columns};
    TRY(new_degrees(&batch->filling, degrees, norm));
    for (int32_t r = 0; r < edges->rows; r++) {
        for (int32_t j = edges->start[r]; j < edges->start[r + 1]; j++) {
            degrees->in[r] += number_at(weights, j);
            if (degrees->columns) degrees->out[edges->index[j]] += number_at(weights, j);
        }
    }
    return invert_for(batch, matrix, norm, *degrees);
}

gnn_status normalize_edges(Batch *batch, MatrixRef matrix, const Csr *edges, InputKind norm,
                           Numbers weights) {
    Degrees degrees;
    const int32_t *senders = edges->index,
                  *ids = batch->halos ? column_ids(batch, matrix.senders) : NULL;
    if (lacks_edges(batch)) {
        TRY(whole_degrees(batch, matrix, norm, &degrees));
        if (!ids) TRY(stored_senders(batch, matrix, &senders));
    } else {
        TRY(own_degrees(batch, matrix, edges, norm, weights, &degrees));
    }
    const double *of_sender = uses_out(norm) ? degrees.out : degrees.in;
    for (int32_t r = 0; r < edges->rows; r++) {
        int32_t row = lacks_edges(batch) ? batch->types[matrix.receivers].ids[r] : r;
        double receiver =
            norm == INPUT_NORM_LEFT ? 1 : (norm == INPUT_NORM_OUT ? degrees.out : degrees.in)[row];
        for (int32_t j = edges->start[r]; j < edges->start[r + 1]; j++) {
            double sender =
                norm == INPUT_NORM_RIGHT ? 1 : of_sender[ids ? ids[senders[j]] : senders[j]];
            set_number(weights, j, number_at(weights, j) * sender * receiver);
        }
    }
    if (!lacks_edges(batch)) pool_release(&batch->filling, degrees.in);
    return GNN_OK;
}

// So a scaled sum over this count is the sample's mean, even where edges are hidden or masked.
static gnn_status count_sampled(Batch *batch, MatrixRef matrix, const Csr *edges, Numbers counts) {
    const BatchNodes *nodes = &batch->types[matrix.receivers];
    int32_t expanded = batch->sample->layers ? nodes->reach[batch->sample->layers - 1] : 0;
    Operand scales = {.width = 1};
    TRY(batch_input(batch, INPUT_SCALES, link_between(matrix, SIDE_ROWS, SIDE_COLUMNS), &scales));
    for (int32_t r = 0; r < expanded; r++) {
        double sum = 0;
        for (int32_t j = edges->start[r]; j < edges->start[r + 1]; j++)
            sum += number_at((Numbers){scales.data, batch->dtype}, j);
        set_number(counts, r, fabs(sum - rint(sum)) < 1e-6 * sum ? rint(sum) : sum);
    }
    Degrees whole = {0};
    // Ranks add the degrees up together, so none may leave that out.
    if (expanded < edges->rows || batch->is_shared)
        TRY(whole_degrees(batch, matrix, INPUT_ENTRY_COUNTS, &whole));
    for (int32_t r = expanded; whole.in && r < edges->rows; r++)
        set_number(counts, r, whole.in[nodes->ids[r]]);
    return GNN_OK;
}

static gnn_status count_sampled_groups(Batch *batch, MatrixRef matrix, const Csr *groups,
                                       Numbers counts) {
    Operand scales = {.width = 1};
    TRY(batch_input(batch, INPUT_SCALES, link_between(parent_of(matrix), SIDE_ROWS, SIDE_COLUMNS),
                    &scales));
    for (int32_t r = 0; r < groups->rows; r++) {
        double sum = 0;
        for (int32_t j = groups->start[r]; j < groups->start[r + 1]; j++)
            sum += number_at((Numbers){scales.data, batch->dtype}, groups->index[j]);
        set_number(counts, r, sum);
    }
    return GNN_OK;
}

gnn_status count_entries(Batch *batch, MatrixRef matrix, const Csr *edges, Numbers counts) {
    if (batch->sample && is_graph_matrix(matrix))
        return count_sampled(batch, matrix, edges, counts);
    if (batch->sample && has_groups(matrix))
        return count_sampled_groups(batch, matrix, edges, counts);
    bool is_of_all_ranks = batch->halos && matrix.kind == MATRIX_MEMBERS;
    for (int32_t r = 0; r < edges->rows; r++)
        set_number(counts, r,
                   is_of_all_ranks ? batch->dataset->types[matrix.senders].count
                                   : edges->start[r + 1] - edges->start[r]);
    return GNN_OK;
}
