// The arrays that lead from one side of a batch's matrix to another.
#include "runtime/batch/prepare.h"

static gnn_status transpose_of(Batch *batch, LinkRef link, bool with_entries, Link *arrays) {
    Prepared *record;
    Csr csr;
    TRY(matrix_of(batch, link.matrix, &csr));
    int32_t rows = rows_within(batch, link, &csr);
    TRY(look_up(batch, SUBJECT_TRANSPOSE, link.matrix, rows, &record));
    if (!record->csr.index || (with_entries && !record->array)) {
        Csr transposed;
        int32_t *entry = NULL;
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

// The inverse of a permutation, which is cached under `key`.
static gnn_status invert(Batch *batch, const Prepared *key, const int32_t *places, int64_t count,
                         const int32_t **inverse) {
    Prepared *record;
    TRY(look_up(batch, key->subject, key->matrix, key->detail, &record));
    if (!record->array) {
        int32_t *made;
        TRY_ZEROS(&batch->filling, made, count);
        for (int32_t i = 0; i < count; i++) made[places[i]] = i;
        record->array = made;
    }
    *inverse = record->array;
    return GNN_OK;
}

gnn_status outgoing_edges(Batch *batch, MatrixRef matrix, Link *arrays) {
    Prepared *record;
    TRY(look_up(batch, SUBJECT_OUTGOING, matrix, 0, &record));
    if (!record->array) {
        Csr csr, grouped;
        Link by_id;
        const int32_t *receivers;
        int32_t *ends;
        TRY(matrix_of(batch, matrix, &csr));
        int32_t count = csr_entries(&csr);
        TRY(batch_places(batch, entries_of(matrix), &by_id));
        TRY(entry_numbers(batch, SUBJECT_ROW_OF_ENTRY, matrix, &csr, &receivers));
        TRY_ARRAY(&batch->filling, ends, count);
        for (int32_t i = 0; i < count; i++) ends[i] = csr.index[by_id.entry[i]];
        TRY(csr_group(&batch->filling, ends, by_id.entry, count, csr.columns, &grouped));
        for (int32_t i = 0; i < count; i++) ends[i] = receivers[grouped.index[i]];
        record->csr = (Csr){csr.columns, csr.rows, grouped.start, ends};
        record->array = grouped.index;
    }
    *arrays = (Link){record->csr.start, record->csr.index, record->array};
    return GNN_OK;
}

// Within a row, the edges that the two matrices share are in the same order. A loop of
// MATRIX_LOOPED is its node's last own one, or else has no entry in the parent.
static gnn_status match_entries(Batch *batch, MatrixRef matrix, Csr *matches) {
    Csr own, parent;
    const uint32_t *own_ids, *parent_ids;
    Operand loops = {.width = 1};
    TRY(matrix_of(batch, matrix, &own));
    TRY(matrix_of(batch, parent_of(matrix), &parent));
    TRY(batch_row_ids(batch, entries_of(matrix), &own_ids));
    TRY(batch_row_ids(batch, entries_of(parent_of(matrix)), &parent_ids));
    TRY(batch_input(batch, INPUT_LOOPS, link_between(parent_of(matrix), SIDE_ROWS, SIDE_COLUMNS),
                    &loops));
    *matches = (Csr){.rows = csr_entries(&own), .columns = csr_entries(&parent)};
    TRY_ZEROS(&batch->filling, matches->start, (int64_t)matches->rows + 1);
    TRY_ZEROS(&batch->filling, matches->index, matches->rows);
    for (int32_t r = 0, count = 0; r < own.rows; r++) {
        int32_t j = own.start[r], loop = -1;
        for (int32_t k = parent.start[r]; k < parent.start[r + 1]; k++) {
            if (number_at((Numbers){loops.data, batch->dtype}, k) != 0) loop = k;
            if (j == own.start[r + 1] || own_ids[j] != parent_ids[k]) continue;
            matches->index[count++] = k;
            matches->start[++j] = count;
        }
        if (matrix.kind != MATRIX_LOOPED) continue;
        if (loop >= 0) matches->index[count++] = loop;
        matches->start[j + 1] = count;
    }
    return GNN_OK;
}

static gnn_status link_to_parent(Batch *batch, LinkRef link, Link *arrays) {
    Prepared *down, *up;
    TRY(look_up(batch, SUBJECT_PARENT, link.matrix, SIDE_ENTRIES, &down));
    if (!down->csr.index) TRY(match_entries(batch, link.matrix, &down->csr));
    TRY(look_up(batch, SUBJECT_PARENT, link.matrix, link.to, &up));
    if (!up->csr.index)
        TRY(csr_transpose(&batch->filling, &down->csr, down->csr.rows, &up->csr, NULL));
    *arrays = (Link){.start = up->csr.start, .index = up->csr.index};
    return GNN_OK;
}

static gnn_status link_within_graphs(Batch *batch, LinkRef link, Link *arrays) {
    Csr members;
    Link graphs;
    TRY(matrix_of(batch, link.matrix, &members));
    TRY(transpose_of(batch, link, false, &graphs));
    *arrays = (Link){members.start, members.index, graphs.index};
    return GNN_OK;
}

static gnn_status link_to_columns(Batch *batch, LinkRef link, LinkUse use, Link *arrays) {
    bool with_entries = use == FOLLOWS_ARGMAX || link.from == SIDE_ENTRIES;
    TRY(use == FINDS_ARGMAX ? outgoing_edges(batch, link.matrix, arrays)
                            : transpose_of(batch, link, with_entries, arrays));
    if (link.from == SIDE_ENTRIES) arrays->index = arrays->entry;
    return GNN_OK;
}

// Each entry's position in the transposed matrix, or among the outgoing edges.
static gnn_status positions_by_column(Batch *batch, LinkRef link, bool is_outgoing,
                                      const int32_t **positions) {
    Link transposed;
    int64_t count;
    TRY(batch_count(batch, rows_of_side(link, SIDE_ENTRIES), &count));
    TRY(is_outgoing ? outgoing_edges(batch, link.matrix, &transposed)
                    : transpose_of(batch, link, true, &transposed));
    Prepared key = {.subject = SUBJECT_POSITIONS, link.matrix, is_outgoing ? -1 : link.hops};
    return invert(batch, &key, transposed.entry, count, positions);
}

// A step on the entries in the order of their columns, which reads one of their two ends.
static gnn_status link_to_transpose(Batch *batch, LinkRef link, LinkUse use, Link *arrays) {
    TRY(transpose_of(batch, link, use == FOLLOWS_ARGMAX, arrays));
    if (link.from == SIDE_COLUMNS) {
        Prepared *record;
        Csr csr;
        TRY(matrix_of(batch, link.matrix, &csr));
        TRY(look_up(batch, SUBJECT_COLUMN_OF_ENTRY, link.matrix, link.hops, &record));
        if (!record->array) {
            int32_t *columns;
            TRY_ZEROS(&batch->filling, columns, arrays->start[csr.columns]);
            for (int32_t c = 0; c < csr.columns; c++) {
                for (int32_t j = arrays->start[c]; j < arrays->start[c + 1]; j++) columns[j] = c;
            }
            record->array = columns;
        }
        arrays->index = record->array;
    }
    arrays->start = NULL;
    if (use != FOLLOWS_ARGMAX) return GNN_OK;
    Csr csr;
    TRY(matrix_of(batch, link.matrix, &csr));
    return entry_numbers(batch, SUBJECT_COUNTING, link.matrix, &csr, &arrays->start);
}

gnn_status batch_link(Batch *batch, LinkRef link, LinkUse use, Link *arrays) {
    if (batch->builder) return batch->builder->link(batch->builder, link, use, arrays);
    if (link.to == SIDE_ENTRIES_BY_TYPE || link.from == SIDE_ENTRIES_BY_TYPE)
        return link_by_type(batch, link, arrays);
    if (link.to == SIDE_ENTRIES_BY_COLUMN && link.from != SIDE_ENTRIES)
        return link_to_transpose(batch, link, use, arrays);
    if (link.to == SIDE_PARENT_ENTRIES || link.from == SIDE_PARENT_ENTRIES)
        return link_to_parent(batch, link, arrays);
    if (link.matrix.kind == MATRIX_POOLED && link.from == SIDE_STORED) {
        TRY(pool_nodes(batch, link.matrix.senders));
        *arrays = (Link){.index = batch->types[link.matrix.senders].pooled};
        return GNN_OK;
    }
    if (link.to == link.from) return link_within_graphs(batch, link, arrays);
    if (link.to == SIDE_COLUMNS || link.to == SIDE_ENTRIES_BY_COLUMN)
        return link_to_columns(batch, link, use, arrays);
    Csr csr;
    TRY(matrix_of(batch, link.matrix, &csr));
    *arrays = (Link){.start = csr.start, .index = csr.index};
    if (link.from == SIDE_STORED) {
        TRY(stored_senders(batch, link.matrix, &arrays->index));
    } else if (link.from == SIDE_ENTRIES) {
        TRY(entry_numbers(batch, SUBJECT_COUNTING, link.matrix, &csr, &arrays->index));
    } else if (link.from == SIDE_ROWS) {
        TRY(entry_numbers(batch, SUBJECT_ROW_OF_ENTRY, link.matrix, &csr, &arrays->index));
    } else if (link.from == SIDE_ENTRIES_BY_COLUMN) {
        TRY(positions_by_column(batch, link, false, &arrays->index));
    }
    if (link.to == SIDE_ENTRIES) arrays->start = NULL; // a gather has one entry in each row
    if (use != FOLLOWS_ARGMAX) return GNN_OK;
    if (!arrays->start)
        TRY(entry_numbers(batch, SUBJECT_COUNTING, link.matrix, &csr, &arrays->start));
    arrays->entry = arrays->start;
    return link.from == SIDE_COLUMNS ? positions_by_column(batch, link, true, &arrays->entry)
                                     : GNN_OK;
}

gnn_status batch_segments(Batch *batch, LinkRef link, Link *arrays) {
    if (link.to == SIDE_COLUMNS) return batch_link(batch, link, ONLY_FOLLOWS, arrays);
    TRY(batch_link(batch, relink(link, SIDE_ROWS, SIDE_COLUMNS), ONLY_FOLLOWS, arrays));
    arrays->index = NULL;
    return GNN_OK;
}

gnn_status batch_places(Batch *batch, Rows rows, Link *arrays) {
    int64_t count;
    *arrays = (Link){0};
    TRY(batch_count(batch, rows, &count));
    TRY(batch_user_order(batch, rows, &arrays->index));
    MatrixRef matrix =
        rows.kind == ROWS_ENTRIES ? rows.matrix : matrix_for(MATRIX_STORED, rows.type);
    Prepared key = {.subject = SUBJECT_ROW_OF_PLACE, matrix, rows.kind};
    return invert(batch, &key, arrays->index, count, &arrays->entry);
}
