// Answers a plan's requests for counts, links and inputs, and caches the answers on the batch.
#include <math.h>
#include <string.h>

#include "runtime/graph/matrices.h"

typedef enum Subject {
    SUBJECT_MATRIX,
    SUBJECT_TRANSPOSE, // `detail` is the number of rows that it covers
    SUBJECT_ROW_OF_ENTRY,
    SUBJECT_COUNTING, // 0, 1, 2, ... for the entries
    SUBJECT_IDS,
    SUBJECT_INPUT,     // `detail` is the InputKind
    SUBJECT_ROW_COUNT, // `detail` is the count
} Subject;

struct Prepared {
    Prepared *next;
    Subject subject;
    MatrixRef matrix;
    int64_t detail;
    Csr csr;
    void *array;
};

// Finds the record, or adds an empty one for the caller to fill.
static gnn_status look_up(Batch *batch, Subject subject, MatrixRef matrix, int64_t detail,
                          Prepared **record) {
    for (*record = batch->prepared; *record; *record = (*record)->next) {
        const Prepared *p = *record;
        if (p->subject == subject && p->detail == detail && same_matrix(p->matrix, matrix)) {
            return GNN_OK;
        }
    }
    TRY_ARRAY(&batch->filling, *record, 1);
    **record = (Prepared){batch->prepared, subject, matrix, detail, .array = NULL};
    batch->prepared = *record;
    return GNN_OK;
}

static gnn_status matrix_of(Batch *batch, MatrixRef matrix, Csr *csr) {
    Prepared *record;
    matrix.loop_weight = 0; // the structure does not depend on it
    TRY(look_up(batch, SUBJECT_MATRIX, matrix, 0, &record));
    if (!record->csr.index) TRY(build_matrix(batch, matrix, &record->csr));
    *csr = record->csr;
    return GNN_OK;
}

static int32_t rows_in_reach(const Batch *batch, MatrixRef matrix, int32_t hops) {
    return matrix.kind == MATRIX_MEMBERS ? batch->graph_count : batch->reach[hops];
}

gnn_status batch_count(Batch *batch, Rows rows, int64_t *count) {
    Csr csr;
    switch (rows.kind) {
    case ROWS_NONE: *count = 1; break;
    case ROWS_STORED: *count = batch->dataset->nodes; break;
    case ROWS_NODES: *count = batch->reach[rows.hops]; break;
    case ROWS_GRAPHS: *count = batch->graph_count; break;
    default:
        TRY(matrix_of(batch, rows.matrix, &csr));
        *count = csr.start[rows_in_reach(batch, rows.matrix, rows.hops)];
    }
    return GNN_OK;
}

static gnn_status transpose_of(Batch *batch, LinkRef link, bool with_entries, Link *arrays) {
    Prepared *record;
    int32_t rows = rows_in_reach(batch, link.matrix, link.hops);
    TRY(look_up(batch, SUBJECT_TRANSPOSE, link.matrix, rows, &record));
    if (!record->csr.index || (with_entries && !record->array)) {
        Csr csr, transposed;
        int32_t *entry = NULL;
        TRY(matrix_of(batch, link.matrix, &csr));
        TRY(csr_transpose(&batch->filling, &csr, rows, &transposed, with_entries ? &entry : NULL));
        record->array = entry;
        if (record->csr.index) { // steps already point at the first copy
            pool_release(&batch->filling, transposed.start);
            pool_release(&batch->filling, transposed.index);
        } else {
            record->csr = transposed;
        }
    }
    *arrays = (Link){record->csr.start, record->csr.index, record->array};
    return GNN_OK;
}

static gnn_status entry_numbers(Batch *batch, Subject subject, MatrixRef matrix, const Csr *csr,
                                const int32_t **numbers) {
    Prepared *record;
    TRY(look_up(batch, subject, matrix, 0, &record));
    if (!record->array) {
        int32_t *made, entries = csr_entries(csr);
        TRY_ZEROS(&batch->filling, made, (int64_t)entries + 1);
        for (int32_t r = 0; r < csr->rows; r++) {
            for (int32_t j = csr->start[r]; j < csr->start[r + 1]; j++) {
                made[j] = subject == SUBJECT_COUNTING ? j : r;
            }
        }
        if (subject == SUBJECT_COUNTING) made[entries] = entries;
        record->array = made;
    }
    *numbers = record->array;
    return GNN_OK;
}

gnn_status batch_link(Batch *batch, LinkRef link, bool with_entries, Link *arrays) {
    if (link.to == SIDE_COLUMNS || link.to == SIDE_ENTRIES_BY_COLUMN) {
        TRY(transpose_of(batch, link, with_entries || link.from == SIDE_ENTRIES, arrays));
        if (link.from == SIDE_ENTRIES) arrays->index = arrays->entry;
        return GNN_OK;
    }
    Csr csr;
    TRY(matrix_of(batch, link.matrix, &csr));
    *arrays = (Link){.start = csr.start, .index = csr.index};
    if (link.from == SIDE_ENTRIES) {
        TRY(entry_numbers(batch, SUBJECT_COUNTING, link.matrix, &csr, &arrays->index));
    } else if (link.from == SIDE_ROWS) {
        TRY(entry_numbers(batch, SUBJECT_ROW_OF_ENTRY, link.matrix, &csr, &arrays->index));
    }
    if (link.to == SIDE_ENTRIES) {
        arrays->start = NULL; // a gather has one entry in each row
        if (with_entries) {
            TRY(entry_numbers(batch, SUBJECT_COUNTING, link.matrix, &csr, &arrays->start));
            arrays->entry = arrays->start;
        }
    }
    return GNN_OK;
}

gnn_status batch_segments(Batch *batch, LinkRef link, Link *arrays) {
    if (link.to == SIDE_COLUMNS) return batch_link(batch, link, false, arrays);
    Csr csr;
    TRY(matrix_of(batch, link.matrix, &csr));
    *arrays = (Link){.start = csr.start};
    return GNN_OK;
}

gnn_status batch_row_ids(Batch *batch, Rows rows, const uint32_t **ids) {
    *ids = NULL;
    if (rows.kind == ROWS_NODES) *ids = (const uint32_t *)batch->nodes;
    if (rows.kind == ROWS_GRAPHS) *ids = (const uint32_t *)batch->graphs;
    if (rows.kind != ROWS_ENTRIES) return GNN_OK;
    Prepared *record;
    TRY(look_up(batch, SUBJECT_IDS, rows.matrix, 0, &record));
    if (!record->array) {
        Csr csr;
        TRY(matrix_of(batch, rows.matrix, &csr));
        TRY_POOL(record->array, pool_array(&batch->filling, csr_entries(&csr), sizeof **ids));
        fill_entries(batch, rows.matrix, NULL, record->array);
    }
    *ids = record->array;
    return GNN_OK;
}

// ---- Inputs ----

static gnn_status gather_examples(Batch *batch, const void *stored, int32_t width, void **array) {
    int32_t count = batch->dataset->per_graph ? batch->graph_count : batch->node_count;
    size_t row_bytes = (size_t)width * sizeof(float);
    char *rows;
    TRY_POOL(rows, pool_array(&batch->filling, count, row_bytes));
    for (int32_t i = 0; i < count; i++) {
        const char *row = (const char *)stored + (size_t)batch_examples(batch)[i] * row_bytes;
        memcpy(rows + (size_t)i * row_bytes, row, row_bytes);
    }
    *array = rows;
    return GNN_OK;
}

static gnn_status gather_targets(Batch *batch, InputKind kind, void **array) {
    TRY(gather_examples(batch, batch->dataset->targets, batch->dataset->target_width, array));
    float *targets = *array;
    for (size_t i = 0, count = pool_array_bytes(targets) / sizeof *targets; i < count; i++) {
        targets[i] = isnan(targets[i]) ? 0 : kind == INPUT_KNOWN ? 1 : targets[i];
    }
    return GNN_OK;
}

static gnn_status gather_edge_features(Batch *batch, MatrixRef matrix, void **array) {
    const Dataset *dataset = batch->dataset;
    Rows edges = {ROWS_ENTRIES, matrix, ALL_HOPS};
    const uint32_t *ids;
    int64_t count;
    TRY(batch_count(batch, edges, &count));
    TRY(batch_row_ids(batch, edges, &ids));
    size_t width = (size_t)dataset->edge_features,
           stride = (size_t)aligned_stride(dataset->edge_features);
    float *rows;
    TRY_ZEROS(&batch->filling, rows, count * (int64_t)stride);
    for (size_t j = 0; j < (size_t)count; j++) {
        if (ids[j] >= (uint32_t)csr_entries(&dataset->edges)) continue;
        memcpy(rows + j * stride, dataset->edge_attr + ids[j] * width, width * sizeof *rows);
    }
    *array = rows;
    return GNN_OK;
}

static gnn_status make_input(Batch *batch, InputKind kind, MatrixRef matrix, void **array) {
    const Dataset *dataset = batch->dataset;
    if (kind == INPUT_LABELS) return gather_examples(batch, dataset->labels, 1, array);
    if (kind == INPUT_EDGE_FEATURES) return gather_edge_features(batch, matrix, array);
    if (kind == INPUT_TARGETS || kind == INPUT_KNOWN) return gather_targets(batch, kind, array);
    Csr csr;
    float *values;
    TRY(matrix_of(batch, matrix, &csr));
    TRY_ARRAY(&batch->filling, values, kind == INPUT_ENTRY_COUNTS ? csr.rows : csr_entries(&csr));
    if (kind == INPUT_ENTRY_COUNTS) {
        for (int32_t r = 0; r < csr.rows; r++) values[r] = (float)(csr.start[r + 1] - csr.start[r]);
    } else {
        fill_entries(batch, matrix, values, NULL);
        if (kind >= INPUT_NORM_SYM) TRY(normalize_edges(batch, &csr, kind, values));
    }
    *array = values;
    return GNN_OK;
}

gnn_status batch_input(Batch *batch, InputKind kind, LinkRef link, Operand *operand) {
    operand->stride = kind == INPUT_EDGE_FEATURES ? aligned_stride(operand->width) : operand->width;
    if (kind == INPUT_FEATURES && link.matrix.kind == MATRIX_STORED) {
        operand->data = batch->dataset->x;
        operand->stride = batch->dataset->x_stride;
        return GNN_OK;
    }
    Prepared *record;
    if (kind == INPUT_ROW_COUNT) {
        int64_t count;
        TRY(batch_count(batch, rows_of_side(link, link.from), &count));
        TRY(look_up(batch, SUBJECT_ROW_COUNT, link.matrix, count, &record));
        if (!record->array) TRY_POOL(record->array, pool_array(&batch->filling, 1, sizeof(float)));
        *(float *)record->array = (float)count;
    } else {
        TRY(look_up(batch, SUBJECT_INPUT, link.matrix, kind, &record));
        if (!record->array) TRY(make_input(batch, kind, link.matrix, &record->array));
    }
    operand->data = record->array;
    return GNN_OK;
}
