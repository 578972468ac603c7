// The cache of a batch, and its matrices, counts and ids.
#include "runtime/batch/prepare.h"

#include "runtime/batch/halo.h"

gnn_status find_record(Pool *pool, Prepared **list, Subject subject, MatrixRef matrix,
                       int64_t detail, Prepared **record) {
    for (*record = *list; *record; *record = (*record)->next) {
        Prepared *p = *record;
        if (p->subject == subject && p->detail == detail && same_matrix(p->matrix, matrix)) {
            p->is_idle = false;
            return GNN_OK;
        }
    }
    TRY_ARRAY(pool, *record, 1);
    **record = (Prepared){*list, subject, matrix, detail, .array = NULL};
    *list = *record;
    return GNN_OK;
}

gnn_status look_up(Batch *batch, Subject subject, MatrixRef matrix, int64_t detail,
                   Prepared **record) {
    return find_record(&batch->filling, &batch->prepared, subject, matrix, detail, record);
}

static void release_record(Batch *batch, Prepared **link) {
    Prepared *p = *link;
    *link = p->next;
    void *arrays[] = {p->csr.start, p->csr.index, p->array, p};
    for (size_t i = 0; i < COUNT(arrays); i++) pool_release(&batch->filling, arrays[i]);
}

void forget_matrices(Batch *batch, MatrixKind kind) {
    for (Prepared **link = &batch->prepared; *link;) {
        if ((*link)->matrix.kind == kind) {
            release_record(batch, link);
        } else {
            link = &(*link)->next;
        }
    }
}

void batch_hand_on(Batch *batch, Batch *heir) {
    for (Prepared **link = &batch->prepared, *p; (p = *link);) {
        if (!p->is_idle) {
            p->is_idle = true;
            link = &p->next;
            continue;
        }
        release_record(batch, link);
    }
    batch_free(heir);
    *heir = *batch;
    heir->is_handed_on = true;
    heir->pairs = NULL;
    *batch = (Batch){0};
}

gnn_status pool_nodes(Batch *batch, int32_t type) {
    BatchNodes *own = &batch->types[type];
    Ranks *ranks = batch->dataset->share.ranks;
    int32_t *counts;
    if (own->pooled) return GNN_OK;
    TRY_ZEROS(&batch->filling, counts, ranks->job.count);
    counts[ranks->job.rank] = nodes_in(batch, type);
    TRY(ranks_add(ranks, (Numbers){counts, DTYPE_I32}, ranks->job.count, batch->pool.error));
    own->pooled_count = 0;
    for (int rank = 0; rank < ranks->job.count; own->pooled_count += counts[rank++]) {
        if (rank == ranks->job.rank) own->first_pooled = own->pooled_count;
    }
    TRY_ZEROS(&batch->filling, own->pooled, own->pooled_count);
    memcpy(own->pooled + own->first_pooled, own->ids,
           (size_t)nodes_in(batch, type) * sizeof *own->ids);
    return ranks_add(ranks, (Numbers){own->pooled, DTYPE_I32}, own->pooled_count,
                     batch->pool.error);
}

gnn_status matrix_of(Batch *batch, MatrixRef matrix, Csr *csr) {
    Prepared *record;
    matrix.loop_weight = 0; // the structure does not depend on it
    if (matrix.kind == MATRIX_POOLED) TRY(pool_nodes(batch, matrix.receivers));
    TRY(look_up(batch, SUBJECT_MATRIX, matrix, 0, &record));
    if (!record->csr.index)
        TRY((has_groups(matrix) ? build_groups : build_matrix)(batch, matrix, &record->csr));
    *csr = record->csr;
    return GNN_OK;
}

gnn_status stored_senders(Batch *batch, MatrixRef matrix, const int32_t **senders) {
    Prepared *record;
    TRY(look_up(batch, SUBJECT_SENDERS, matrix, 0, &record));
    if (!record->array) {
        Csr csr;
        TRY(matrix_of(batch, matrix, &csr));
        TRY_POOL(record->array, pool_array(&batch->filling, csr_entries(&csr), sizeof **senders));
        fill_entries(batch, matrix, &csr, (Entries){.senders = record->array});
    }
    *senders = record->array;
    return GNN_OK;
}

gnn_status batch_count(Batch *batch, Rows rows, int64_t *count) {
    Csr csr;
    switch (rows.kind) {
    case ROWS_NONE: *count = 1; break;
    case ROWS_STORED: *count = batch->dataset->types[rows.type].count; break;
    case ROWS_NODES: *count = batch->types[rows.type].reach[rows.hops]; break;
    case ROWS_GRAPHS: *count = batch->graph_count; break;
    case ROWS_EXTENDED: *count = extended_before(batch, rows.type, rows.hops + 1); break;
    case ROWS_SENT: *count = before_ring(batch, batch->halos[rows.type].sent, rows.hops + 1); break;
    case ROWS_POOLED:
        TRY(pool_nodes(batch, rows.type));
        *count = batch->types[rows.type].pooled_count;
        break;
    default:
        if (batch->builder) return batch->builder->count_entries(batch->builder, rows, count);
        TRY(matrix_of(batch, rows.matrix, &csr));
        *count = rows_within(batch, (LinkRef){rows.matrix, .hops = rows.hops}, &csr);
        if (rows.kind != ROWS_GROUPS) *count = csr.start[*count];
    }
    return GNN_OK;
}

gnn_status batch_whole_count(Batch *batch, Rows rows, int64_t *count) {
    TRY(batch_count(batch, rows, count));
    if (!are_rows_shared_out(batch->dataset, rows)) return GNN_OK;
    return ranks_reduce(batch->dataset->share.ranks, count, 1, UNIT_I64, REDUCE_SUM,
                        batch->pool.error);
}

// From the entries of a part to those of the whole, where the loops follow the edges too.
static void number_as_whole(const Batch *batch, MatrixRef matrix, const Csr *csr, uint32_t *ids) {
    const Dataset *dataset = batch->dataset;
    const int32_t *start = dataset->edges.start, *whole = whole_start(dataset);
    for (int32_t r = 0; r < csr->rows; r++) {
        int32_t node =
            dataset->types[matrix.receivers].first + batch->types[matrix.receivers].ids[r];
        for (int32_t j = csr->start[r]; j < csr->start[r + 1]; j++) {
            int32_t at = ids[j] < (uint32_t)start[dataset->nodes] ? node : dataset->nodes;
            ids[j] += (uint32_t)(whole[at] - start[at]);
        }
    }
}

static gnn_status ids_by_column(Batch *batch, Rows rows, const uint32_t **ids) {
    Prepared *record;
    TRY(look_up(batch, SUBJECT_IDS, rows.matrix, rows.hops + 1, &record));
    if (!record->array) {
        Link entries;
        int64_t count;
        uint32_t *made;
        LinkRef link = {rows.matrix, SIDE_ENTRIES_BY_COLUMN, SIDE_ENTRIES, rows.hops};
        TRY(batch_link(batch, link, ONLY_FOLLOWS, &entries));
        TRY(batch_row_ids(batch, entries_of(rows.matrix), ids));
        TRY(batch_count(batch, rows, &count));
        TRY_ARRAY(&batch->filling, made, count);
        for (int64_t j = 0; j < count; j++) made[j] = (*ids)[entries.index[j]];
        record->array = made;
    }
    *ids = record->array;
    return GNN_OK;
}

gnn_status batch_row_ids(Batch *batch, Rows rows, const uint32_t **ids) {
    if (batch->builder) return batch->builder->row_ids(batch->builder, rows, ids);
    if (rows.kind == ROWS_ENTRIES_BY_COLUMN) return ids_by_column(batch, rows, ids);
    *ids = NULL;
    if (rows.kind == ROWS_NODES) *ids = (const uint32_t *)batch->types[rows.type].ids;
    if (rows.kind == ROWS_GRAPHS) *ids = (const uint32_t *)batch->graphs;
    if (rows.kind != ROWS_ENTRIES) return GNN_OK;
    Prepared *record;
    TRY(look_up(batch, SUBJECT_IDS, rows.matrix, 0, &record));
    if (!record->array) {
        Csr csr;
        TRY(matrix_of(batch, rows.matrix, &csr));
        TRY_POOL(record->array, pool_array(&batch->filling, csr_entries(&csr), sizeof **ids));
        fill_entries(batch, rows.matrix, &csr, (Entries){.ids = record->array});
        if (is_graph_matrix(rows.matrix) && !has_all_edges(batch->dataset))
            number_as_whole(batch, rows.matrix, &csr, record->array);
    }
    *ids = record->array;
    return GNN_OK;
}
