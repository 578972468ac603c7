#include "runtime/train/column_scale.h"

#include <math.h>

#include "runtime/batch/prepare.h"
#include "runtime/data/share.h"
#include "runtime/exec/transfer.h"
#include "runtime/split/training_rows.h"

// This rank's training rows, of a result or else of stored features.
typedef struct TrainingRows {
    const Dataset *dataset;
    const Operand *result;
    int32_t type, width;
    int32_t *list; // the result's rows, or the nodes' ids
    int64_t count;
    bool are_shared_out;
} TrainingRows;

// Sums each column's distances from its centre, or their squares. The count of rows follows them.
static gnn_status add_up(const TrainingRows *rows, const double *centres, bool squares,
                         Pool *scratch, double **sums) {
    double *row;
    TRY_ZEROS(scratch, *sums, (int64_t)rows->width + 1);
    TRY_ARRAY(scratch, row, rows->width);
    for (const int32_t *r = rows->list; r < rows->list + rows->count; r++) {
        if (rows->result)
            copy_numbers((Numbers){row, DTYPE_F64}, numbers_of(rows->result, *r), rows->width);
        if (!rows->result)
            copy_node_features(rows->dataset, rows->type, *r, (Numbers){row, DTYPE_F64});
        for (int32_t c = 0; c < rows->width; c++)
            (*sums)[c] += squares ? (row[c] - centres[c]) * (row[c] - centres[c]) : row[c];
    }
    (*sums)[rows->width] = (double)rows->count;
    Ranks *ranks = rows->are_shared_out ? rows->dataset->share.ranks : NULL;
    TRY(ranks_add(ranks, (Numbers){*sums, DTYPE_F64}, (int64_t)rows->width + 1, scratch->error));
    for (int32_t c = 0; c < rows->width; c++) (*sums)[c] /= fmax((*sums)[rows->width], 1);
    return GNN_OK;
}

static gnn_status load_buffer(Parameters *parameters, int32_t index, const double *values,
                              int32_t width) {
    Numbers *loaded = &parameters->items[index].loaded;
    loaded->dtype = parameters->dtype;
    TRY_POOL(loaded->data, pool_array(&parameters->pool, width, dtype_bytes(loaded->dtype)));
    copy_numbers(*loaded, (Numbers){(void *)values, DTYPE_F64}, width);
    return GNN_OK;
}

static gnn_status fit(const ColumnScale *scale, const TrainingRows *rows, Pool *scratch) {
    double *means, *scales;
    TRY(add_up(rows, NULL, false, scratch, &means));
    if (scale->scales < 0) return load_buffer(scale->parameters, scale->means, means, rows->width);
    TRY(add_up(rows, means, true, scratch, &scales));
    for (int32_t c = 0; c < rows->width; c++) {
        double mean = means[c], variance = scales[c], deviation = sqrt(variance);
        bool is_constant = deviation <= 1e-12 * fabs(mean) || !isnormal((float)deviation);
        bool is_flag = fabs(variance - mean * (1 - mean)) <= 1e-4 * fabs(mean);
        scales[c] = is_constant ? 1 : deviation;
        if (!scale->keeps_flags || !(is_flag || is_constant)) continue;
        means[c] = 0;
        scales[c] = is_flag || !isnormal((float)mean) ? 1 : fabs(mean);
    }
    TRY(load_buffer(scale->parameters, scale->means, means, rows->width));
    return load_buffer(scale->parameters, scale->scales, scales, rows->width);
}

gnn_status fit_to_features(const ColumnScale *scale, int32_t type, Pool *scratch) {
    const Dataset *dataset = scale->dataset;
    const int32_t *own = own_ids(dataset, type);
    TrainingRows rows = {dataset, NULL, type, dataset->types[type].features.width,
                         .are_shared_out = true};
    TRY_ARRAY(scratch, rows.list, own_count(dataset, type));
    for (int32_t r = 0; r < own_count(dataset, type); r++) {
        int32_t id = own ? own[r] : r;
        if (is_training_node(scale->standings, dataset->types[type].first + id))
            rows.list[rows.count++] = id;
    }
    return fit(scale, &rows, scratch);
}

static gnn_status list_training_edges(Batch *batch, MatrixRef matrix, const uint8_t *standings,
                                      TrainingRows *rows) {
    const NodeType *types = batch->dataset->types;
    const int32_t *senders = column_ids(batch, matrix.senders),
                  *receivers = batch->types[matrix.receivers].ids;
    const int32_t *ids = NULL;
    const EdgeSet *set = NULL;
    Csr csr;
    TRY(matrix_of(batch, matrix, &csr));
    if (batch->dataset->target_level == PER_EDGE && is_graph_matrix(matrix)) {
        set = edge_set_of(batch->dataset, matrix.relation);
        TRY(batch_user_ids(batch, entries_of(matrix), &ids));
    }
    for (int32_t r = 0; r < csr.rows; r++) {
        for (int32_t j = csr.start[r]; j < csr.start[r + 1]; j++) {
            if (is_training_edge(batch->dataset, standings, set, ids ? ids[j] : 0,
                                 types[matrix.senders].first + senders[csr.index[j]],
                                 types[matrix.receivers].first + receivers[r]))
                rows->list[rows->count++] = j;
        }
    }
    return GNN_OK;
}

// A graph stands as its nodes do.
static bool is_training_row(const Batch *batch, Rows kind, int32_t row, const uint8_t *standings) {
    const Csr *members = &batch->dataset->members;
    if (kind.kind == ROWS_NODES)
        return is_training_node(standings, batch->dataset->types[kind.type].first +
                                               batch->types[kind.type].ids[row]);
    const int32_t *start = members->start + batch->graphs[row];
    return start[0] < start[1] && is_training_node(standings, members->index[start[0]]);
}

gnn_status fit_to_result(const ColumnScale *scale, Instance *step, int index, Pool *scratch) {
    const Plan *plan = plan_of(step);
    Rows kind = type_of(plan->program, plan_output(plan, main_stage(plan), index)).rows;
    Operand result;
    TRY(instance_output(step, main_stage(plan), index, &result));
    TrainingRows rows = {step->dataset, &result, .width = result.width,
                         .are_shared_out = are_rows_shared_out(step->dataset, kind)};
    TRY_ARRAY(scratch, rows.list, result.rows);
    if (kind.kind == ROWS_ENTRIES)
        TRY(list_training_edges(&step->batch, kind.matrix, scale->standings, &rows));
    for (int32_t r = 0; kind.kind != ROWS_ENTRIES && r < result.rows; r++) {
        if (is_training_row(&step->batch, kind, r, scale->standings)) rows.list[rows.count++] = r;
    }
    return fit(scale, &rows, scratch);
}
