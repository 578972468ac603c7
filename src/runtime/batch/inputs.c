// Makes a plan's input arrays in the batch's order of rows, and maps rows back to the user's order.
#include <math.h>
#include <stdlib.h>

#include "kernels/paging.h"
#include "runtime/batch/prepare.h"
#include "runtime/data/encoding.h"

static gnn_status new_reals(Batch *batch, int64_t count, Numbers *array) {
    array->dtype = batch->dtype;
    TRY_POOL(array->data, pool_zeros(&batch->filling, count, dtype_bytes(batch->dtype)));
    return GNN_OK;
}

// ---- Of examples ----

static double example_input(const Batch *batch, InputKind kind, int64_t example, int32_t column) {
    const Dataset *dataset = batch->dataset;
    // An unlabelled example has a loss too, which nobody reads.
    if (kind == INPUT_LABELS) return dataset->labels[example] < 0 ? 0 : dataset->labels[example];
    if (kind >= INPUT_TRAINING_TARGETS && !(batch->roles && batch->roles[example] & ROLE_TRAIN))
        return 0;
    if (kind == INPUT_CLASSES || kind == INPUT_TRAINING_CLASSES)
        return dataset->labels[example] == column;
    if (kind == INPUT_FOCUS) return !batch->focus || batch->roles[example] & batch->focus;
    if (kind == INPUT_ROLES) return batch->roles[example] >> column & 1;
    double target = number_at(dataset->targets, example * dataset->target_width + column);
    return isnan(target) ? 0 : kind == INPUT_KNOWN ? 1 : target;
}

static gnn_status gather_examples(Batch *batch, InputKind kind, int32_t width, Numbers *rows) {
    int64_t count = batch->example_count;
    TRY(new_reals(batch, count * width, rows));
    if (kind == INPUT_LABELS) rows->dtype = DTYPE_I32;
    if (batch->sample && kind < INPUT_TRAINING_TARGETS)
        count = batch->focus_count; // no other row is read
    for (int64_t i = 0; i < count; i++) {
        for (int32_t c = 0; c < width; c++) {
            set_number(*rows, i * width + c, example_input(batch, kind, batch->examples[i], c));
        }
    }
    return GNN_OK;
}

// ---- Of edges ----

// Each entry's id within its EdgeSet. The loops of MATRIX_LOOPED follow the set's edges.
static gnn_status list_edge_ids(Batch *batch, MatrixRef matrix, int64_t *count, int32_t **ids) {
    const Dataset *dataset = batch->dataset;
    if (matrix.kind == MATRIX_COMPLETE) {
        return FAIL(batch->pool.error, GNN_ERROR_SCRIPT,
                    "the pairs of g:complete() have no ids and no order; reduce them to node rows");
    }
    Csr csr;
    TRY(matrix_of(batch, matrix, &csr));
    *count = csr_entries(&csr);
    TRY_ARRAY(&batch->filling, *ids, *count);
    fill_entries(batch, matrix, &csr, (Entries){.ids = (uint32_t *)*ids});
    if (matrix.kind == MATRIX_PAIRS) return GNN_OK;
    if (!batch->edge_ids) TRY(dataset_edge_ids(dataset, &batch->pool, &batch->edge_ids));
    const EdgeSet *set = edge_set_of(dataset, matrix.relation);
    int32_t entries = csr_entries(&dataset->edges);
    for (int32_t *id = *ids; id < *ids + *count; id++) {
        *id = *id < entries ? batch->edge_ids[*id] - set->first
                            : *id - entries - dataset->types[matrix.receivers].first + set->count;
    }
    return GNN_OK;
}

// From the ids of a part to the user's.
static void name_as_whole(const Dataset *dataset, MatrixRef matrix, int32_t *ids, int64_t count) {
    if (has_all_edges(dataset) || matrix.kind == MATRIX_PAIRS) return;
    const EdgeSet *set = edge_set_of(dataset, matrix.relation);
    for (int32_t *id = ids; id < ids + count; id++) {
        *id = *id < set->count ? dataset->share.whole_ids[set->first + *id]
                               : *id - set->count + whole_count(dataset, set);
    }
}

static gnn_status list_user_edge_ids(Batch *batch, MatrixRef matrix, int64_t *count,
                                     int32_t **ids) {
    TRY(list_edge_ids(batch, matrix, count, ids));
    name_as_whole(batch->dataset, matrix, *ids, *count);
    return GNN_OK;
}

// A node that has loops of its own gives the last one's id, whose weight its one loop has too.
static void find_own_loops(const Batch *batch, MatrixRef matrix, int32_t *ids, int64_t count) {
    const Dataset *dataset = batch->dataset;
    const EdgeSet *set = edge_set_of(dataset, matrix.relation);
    for (int32_t *id = ids; matrix.kind == MATRIX_LOOPED && id < ids + count; id++) {
        if (*id < set->count) continue;
        int32_t entry =
            own_loop_of(dataset, matrix, dataset->types[matrix.receivers].first + *id - set->count);
        if (entry >= 0) *id = batch->edge_ids[entry] - set->first;
    }
}

static gnn_status gather_by_edge_id(Batch *batch, InputKind kind, MatrixRef matrix, int32_t stride,
                                    Numbers *rows) {
    const EdgeSet *set = edge_set_of(batch->dataset, matrix.relation);
    int32_t *ids;
    int64_t count;
    bool has_rows = set->attr.data || set->encoder; // a context sends them for each run
    TRY((kind == INPUT_EDGE_IDS ? list_user_edge_ids : list_edge_ids)(batch, matrix, &count, &ids));
    TRY(new_reals(batch, count * stride, rows));
    if (kind == INPUT_EDGE_FEATURES) find_own_loops(batch, matrix, ids, count);
    for (int64_t j = 0; j < count; j++) {
        if (kind == INPUT_EDGE_IDS) {
            set_number(*rows, j, ids[j]);
        } else if (kind == INPUT_EDGE_VECTORS) {
            Numbers vectors = {set->vectors, batch->dataset->dtype};
            if (set->vectors)
                copy_numbers(numbers_from(*rows, j * stride),
                             numbers_from(vectors, 3 * (int64_t)ids[j]), 3);
        } else if (ids[j] < set->count && has_rows) {
            copy_edge_features(set, ids[j], numbers_from(*rows, j * stride));
        }
    }
    pool_release(&batch->filling, ids);
    return GNN_OK;
}

static gnn_status read_matrix(Batch *batch, InputKind kind, MatrixRef matrix, Numbers *values) {
    Csr csr;
    TRY(matrix_of(batch, matrix, &csr));
    TRY(new_reals(batch, kind == INPUT_ENTRY_COUNTS ? csr.rows : csr_entries(&csr), values));
    if (kind == INPUT_ENTRY_COUNTS) return count_entries(batch, matrix, &csr, *values);
    if (kind == INPUT_EDGE_TYPES) return write_edge_types(batch, matrix, *values);
    if (kind == INPUT_SCALES) {
        fill_entries(batch, matrix, &csr, (Entries){.scales = *values});
    } else if (kind == INPUT_SENDER_IDS) {
        const int32_t *ids = column_ids(batch, matrix.senders);
        for (int32_t j = 0; j < csr_entries(&csr); j++) set_number(*values, j, ids[csr.index[j]]);
    } else {
        fill_entries(batch, matrix, &csr, (Entries){.values = *values});
    }
    return kind >= INPUT_NORM_SYM ? normalize_edges(batch, matrix, &csr, kind, *values) : GNN_OK;
}

static gnn_status mark_loops(Batch *batch, MatrixRef matrix, Numbers *marks) {
    Csr csr;
    TRY(matrix_of(batch, matrix, &csr));
    TRY(new_reals(batch, csr_entries(&csr), marks));
    const int32_t *senders = csr.index, *ids = column_ids(batch, matrix.senders);
    if (batch->sample) TRY(stored_senders(batch, matrix, &senders));
    for (int32_t r = 0; matrix.senders == matrix.receivers && r < csr.rows; r++) {
        for (int32_t j = csr.start[r]; j < csr.start[r + 1]; j++) {
            int32_t sender = batch->sample ? senders[j] : ids[senders[j]];
            set_number(*marks, j, sender == batch->types[matrix.receivers].ids[r]);
        }
    }
    return GNN_OK;
}

static gnn_status list_outgoing_ids(Batch *batch, InputKind kind, MatrixRef matrix, Numbers *ids) {
    Link outgoing;
    int32_t *edges;
    int64_t count;
    TRY(outgoing_edges(batch, matrix, &outgoing));
    TRY(list_user_edge_ids(batch, matrix, &count, &edges));
    TRY(new_reals(batch, count, ids));
    for (int64_t j = 0; j < count; j++)
        set_number(*ids, j,
                   kind == INPUT_EDGE_IDS ? edges[outgoing.entry[j]]
                                          : batch->types[matrix.receivers].ids[outgoing.index[j]]);
    pool_release(&batch->filling, edges);
    return GNN_OK;
}

// ---- Of pairs ----

static gnn_status describe_pairs(Batch *batch, InputKind kind, MatrixRef matrix, Numbers *values) {
    const Pairs *pairs = batch->pairs;
    const uint32_t *numbers;
    int64_t count;
    TRY(batch_count(batch, entries_of(matrix), &count));
    TRY(batch_row_ids(batch, entries_of(matrix), &numbers));
    TRY(new_reals(batch, count, values));
    if (kind == INPUT_PAIR_RECEIVERS) values->dtype = DTYPE_I32;
    for (int64_t j = 0; j < count; j++) {
        int32_t i = (int32_t)numbers[j];
        set_number(*values, j,
                   kind == INPUT_PAIR_TYPES ? relation_of(pairs, i)
                   : kind == INPUT_PAIR_LINKS
                       ? i % pairs->positives
                       : pairs->receivers[i] - batch->dataset->types[matrix.receivers].first);
    }
    return GNN_OK;
}

// ---- Any ----

static gnn_status gather_points(Batch *batch, int32_t type, const double *points, int64_t width,
                                Numbers *rows) {
    TRY(new_reals(batch, nodes_in(batch, type) * width, rows));
    for (int64_t r = 0; r < nodes_in(batch, type); r++) {
        for (int64_t c = 0; c < width; c++)
            set_number(*rows, r * width + c, points[batch->types[type].ids[r] * width + c]);
    }
    return GNN_OK;
}

static gnn_status gather_stresses(Batch *batch, Numbers *rows) {
    const Atoms *atoms = &batch->dataset->atoms;
    TRY(new_reals(batch, 10 * (int64_t)batch->graph_count, rows));
    for (int64_t r = 0; r < batch->graph_count; r++) {
        const double *stress = atoms->stresses + 9 * (int64_t)batch->graphs[r];
        double volume = atoms->lattices ? cell_volume(&atoms->lattices[batch->graphs[r]]) : 0,
               sum = 0;
        for (int i = 0; i < 9; i++) sum += stress[i];
        for (int i = 0; i < 10 && volume > 0 && isfinite(sum); i++)
            set_number(*rows, 10 * r + i, i < 9 ? stress[i] : 1 / volume);
    }
    return GNN_OK;
}

static gnn_status make_input(Batch *batch, InputKind kind, LinkRef link, const Operand *shape,
                             Numbers *array) {
    MatrixRef matrix = link.matrix;
    if (kind == INPUT_LOOPS) return mark_loops(batch, matrix, array);
    if (kind == INPUT_POSITIONS)
        return gather_points(batch, matrix.receivers,
                             batch->dataset->types[matrix.receivers].positions, shape->width,
                             array);
    if (kind == INPUT_FORCES)
        return gather_points(batch, 0, batch->dataset->atoms.forces, 3, array);
    if (kind == INPUT_STRESSES) return gather_stresses(batch, array);
    if (kind >= INPUT_PAIR_TYPES && kind <= INPUT_PAIR_RECEIVERS)
        return describe_pairs(batch, kind, matrix, array);
    if (link.to == SIDE_COLUMNS) return list_outgoing_ids(batch, kind, matrix, array);
    if (is_of_examples(kind)) return gather_examples(batch, kind, shape->width, array);
    if (kind == INPUT_EDGE_IDS || kind == INPUT_EDGE_FEATURES || kind == INPUT_EDGE_VECTORS)
        return gather_by_edge_id(batch, kind, matrix, shape->stride, array);
    return read_matrix(batch, kind, matrix, array);
}

static gnn_status stored_features(Batch *batch, int32_t type, Operand *operand) {
    enum { WIDEST_VECTOR_BYTES = 64 };
    const NodeType *nodes = &batch->dataset->types[type];
    Numbers stored = nodes->features.values, own = {batch->types[type].features, batch->dtype};
    int64_t count = (int64_t)own_count(batch->dataset, type) * nodes->features.stride;
    // A sample's aggregates read whole vectors of the stored rows, and a lent array has no slack.
    bool would_overrun =
        batch->sample && is_lent(batch->dataset, stored.data) &&
        (size_t)nodes->features.width * dtype_bytes(stored.dtype) % WIDEST_VECTOR_BYTES;
    if (stored.dtype == own.dtype && !would_overrun) {
        own = stored;
    } else if (!own.data || own.data == stored.data) {
        TRY_POOL(own.data, pool_array(&batch->pool, count, dtype_bytes(own.dtype)));
        copy_numbers(own, stored, count);
    }
    operand->data = batch->types[type].features = own.data;
    operand->stride = nodes->features.stride;
    operand->is_mapped = batch->dataset->maps_features && pool_is_mapped(own.data);
    operand->is_lent = is_lent(batch->dataset, own.data);
    return GNN_OK;
}

// For a device, which need not hold them all.
static gnn_status gather_stored(Batch *batch, LinkRef link, Operand *operand) {
    MatrixRef matrix = link.matrix;
    const Features *all = matrix.relation ? &batch->kept[matrix.relation - 1]
                                          : &batch->dataset->types[matrix.senders].features;
    Prepared *record;
    TRY(look_up(batch, SUBJECT_GATHERED, matrix, link.hops, &record));
    operand->stride = aligned_stride(operand->width);
    if (!record->array) {
        const BatchNodes *nodes = &batch->types[matrix.senders];
        Numbers rows;
        TRY(new_reals(batch, (int64_t)nodes->reach[link.hops] * operand->stride, &rows));
        enum { WINDOW = 4096 };
        Operand stored = {all->values.data, all->values.dtype, .stride = all->stride};
        bool is_mapped = batch->dataset->maps_features && pool_is_mapped(stored.data);
        for (int64_t r = 0, count = nodes->reach[link.hops]; r < count; r++) {
            if (r % WINDOW == 0 && is_mapped)
                ask_for_rows(&stored, nodes->ids + r, count - r < WINDOW ? count - r : WINDOW);
            copy_numbers(numbers_from(rows, r * operand->stride),
                         numbers_from(all->values, (int64_t)own_row(batch->dataset, matrix.senders,
                                                                    nodes->ids[r]) *
                                                       all->stride),
                         all->width);
        }
        record->array = rows.data;
    }
    operand->data = record->array;
    return GNN_OK;
}

gnn_status batch_input(Batch *batch, InputKind kind, LinkRef link, Operand *operand) {
    if (kind == INPUT_GATHERED) return gather_stored(batch, link, operand);
    if (kind == INPUT_FEATURES && link.matrix.relation) {
        operand->data = batch->kept[link.matrix.relation - 1].values.data;
        operand->stride = batch->kept[link.matrix.relation - 1].stride;
        operand->is_mapped = pool_is_mapped(operand->data);
        return GNN_OK;
    }
    if (kind == INPUT_FEATURES && link.matrix.kind == MATRIX_STORED)
        return stored_features(batch, link.matrix.senders, operand);
    operand->stride = kind == INPUT_EDGE_FEATURES ? aligned_stride(operand->width) : operand->width;
    int64_t count = 0;
    bool counts = kind == INPUT_ROW_COUNT;
    if (batch->builder && !counts)
        return batch->builder->input(batch->builder, kind, link, operand);
    Prepared *record;
    TRY(look_up(batch, counts ? SUBJECT_ROW_COUNT : SUBJECT_INPUT, link.matrix,
                counts ? link.from * RINGS + link.hops : link.to * INPUT_KINDS + kind, &record));
    if (!record->array) {
        Numbers array;
        if (counts) TRY(batch_whole_count(batch, rows_of_side(link, link.from), &count));
        TRY(counts ? new_reals(batch, 1, &array) : make_input(batch, kind, link, operand, &array));
        if (counts) set_number(array, 0, (double)count);
        record->array = array.data;
    }
    operand->data = record->array;
    return GNN_OK;
}

// ---- The user's order ----

gnn_status batch_user_ids(Batch *batch, Rows rows, const int32_t **ids) {
    *ids = rows.kind == ROWS_GRAPHS ? batch->graphs : batch->types[rows.type].ids;
    if (rows.kind != ROWS_ENTRIES) return GNN_OK;
    Prepared *record;
    TRY(look_up(batch, SUBJECT_EDGE_IDS, rows.matrix, 0, &record));
    if (!record->array) {
        int32_t *listed;
        int64_t count;
        TRY(list_user_edge_ids(batch, rows.matrix, &count, &listed));
        if (has_all_edges(batch->dataset)) find_own_loops(batch, rows.matrix, listed, count);
        record->array = listed;
    }
    *ids = record->array;
    return GNN_OK;
}

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// Replaces distinct ids by their ranks.
static gnn_status rank_ids(Pool *scratch, int32_t *ids, int64_t count) {
    bool has_gaps = false;
    for (int64_t i = 0; i < count; i++) has_gaps |= ids[i] >= count;
    if (!has_gaps) return GNN_OK;
    int64_t *pairs;
    TRY_ARRAY(scratch, pairs, count);
    for (int64_t i = 0; i < count; i++) pairs[i] = (int64_t)ids[i] << 32 | i;
    qsort(pairs, (size_t)count, sizeof *pairs, ascending);
    for (int32_t rank = 0; rank < count; rank++) ids[pairs[rank] & INT32_MAX] = rank;
    pool_release(scratch, pairs);
    return GNN_OK;
}

// The same among all ranks' ids, which they mark in one array.
static gnn_status rank_ids_across(Batch *batch, int32_t *ids, int64_t count) {
    Ranks *ranks = batch->dataset->share.ranks;
    int32_t end = 0, *marks;
    for (int64_t i = 0; i < count; i++) end = ids[i] < end ? end : ids[i] + 1;
    TRY(ranks_reduce(ranks, &end, 1, UNIT_I32, REDUCE_MAX, batch->pool.error));
    TRY_ZEROS(&batch->filling, marks, end);
    for (int64_t i = 0; i < count; i++) marks[ids[i]] = 1;
    TRY(ranks_add(ranks, (Numbers){marks, DTYPE_I32}, end, batch->pool.error));
    for (int32_t id = 1; id < end; id++) marks[id] += marks[id - 1];
    for (int64_t i = 0; i < count; i++) ids[i] = marks[ids[i]] - 1;
    pool_release(&batch->filling, marks);
    return GNN_OK;
}

gnn_status batch_user_order(Batch *batch, Rows rows, const int32_t **places) {
    Prepared *record;
    MatrixRef key = rows.kind == ROWS_ENTRIES ? rows.matrix : matrix_for(MATRIX_STORED, rows.type);
    TRY(look_up(batch, SUBJECT_USER_ORDER, key, rows.kind, &record));
    if (!record->array) {
        int32_t *ids;
        int64_t count;
        if (rows.kind == ROWS_ENTRIES) {
            TRY(list_user_edge_ids(batch, rows.matrix, &count, &ids));
        } else {
            TRY(batch_count(batch, rows, &count));
            TRY_ARRAY(&batch->filling, ids, count);
            memcpy(ids, rows.kind == ROWS_GRAPHS ? batch->graphs : batch->types[rows.type].ids,
                   (size_t)count * sizeof *ids);
        }
        TRY(are_rows_shared_out(batch->dataset, rows) ? rank_ids_across(batch, ids, count)
                                                      : rank_ids(&batch->filling, ids, count));
        record->array = ids;
    }
    *places = record->array;
    return GNN_OK;
}
