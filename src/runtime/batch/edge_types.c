// The edges in the order of their types, for products that have a matrix for each type, and in
// groups, for reducers over one type.
#include "runtime/batch/prepare.h"

// Without edge types, or for an added loop, the type is 0.
static gnn_status list_types(Batch *batch, MatrixRef matrix, const Csr *csr, int32_t **types) {
    const Dataset *dataset = batch->dataset;
    TRY_ARRAY(&batch->filling, *types, csr_entries(csr));
    fill_entries(batch, matrix, csr, (Entries){.ids = (uint32_t *)*types});
    for (int32_t *type = *types; type < *types + csr_entries(csr); type++)
        *type = dataset->edge_type && *type < csr_entries(&dataset->edges)
                    ? dataset->edge_type[*type]
                    : 0;
    return GNN_OK;
}

static gnn_status find_link(Batch *batch, LinkRef link, Prepared **record) {
    int64_t detail = (link.to * SIDES + link.from) * RINGS + link.hops;
    return look_up(batch, SUBJECT_BY_TYPE, link.matrix, detail, record);
}

// Each type's entries.
static gnn_status group_by_type(Batch *batch, LinkRef link, Csr *groups) {
    Prepared *record;
    TRY(find_link(batch, relink(link, SIDE_ENTRIES_BY_TYPE, SIDE_ENTRIES), &record));
    if (!record->csr.index) {
        Csr csr;
        int32_t *types;
        TRY(matrix_of(batch, link.matrix, &csr));
        TRY(list_types(batch, link.matrix, &csr, &types));
        int32_t count = csr.start[rows_in_reach(batch, link.matrix, link.hops)];
        TRY(csr_group(&batch->filling, types, NULL, count, MAX_RELATIONS, &record->csr));
        pool_release(&batch->filling, types);
    }
    *groups = record->csr;
    return GNN_OK;
}

gnn_status batch_type_segments(Batch *batch, Rows rows, Link *arrays) {
    Csr groups;
    TRY(group_by_type(batch, (LinkRef){.matrix = rows.matrix, .hops = rows.hops}, &groups));
    *arrays = (Link){.start = groups.start};
    return GNN_OK;
}

// The link is the same one for entries in their usual order, with those renumbered.
static gnn_status renumber(Batch *batch, LinkRef link, const Csr *groups, Link plain,
                           int32_t **index) {
    int32_t count = csr_entries(groups), *places;
    TRY_ZEROS(&batch->filling, *index, count);
    if (link.to == SIDE_ENTRIES_BY_TYPE) {
        for (int32_t j = 0; j < count; j++) (*index)[j] = plain.index[groups->index[j]];
        return GNN_OK;
    }
    TRY_ARRAY(&batch->filling, places, count);
    for (int32_t j = 0; j < count; j++) places[groups->index[j]] = j;
    for (int32_t j = 0; j < count; j++)
        (*index)[j] = places[link.to == SIDE_COLUMNS ? plain.index[j] : j];
    pool_release(&batch->filling, places);
    return GNN_OK;
}

gnn_status link_by_type(Batch *batch, LinkRef link, Link *arrays) {
    Csr groups;
    TRY(group_by_type(batch, link, &groups));
    *arrays = (Link){.index = groups.index};
    if (link.from == SIDE_ENTRIES) return GNN_OK;
    bool leads_there = link.to == SIDE_ENTRIES_BY_TYPE;
    LinkRef plain =
        relink(link, leads_there ? SIDE_ENTRIES : link.to, leads_there ? link.from : SIDE_ENTRIES);
    if (plain.to != plain.from) TRY(batch_link(batch, plain, ONLY_FOLLOWS, arrays));
    Prepared *record;
    TRY(find_link(batch, link, &record));
    if (!record->array) {
        int32_t *index;
        TRY(renumber(batch, link, &groups, *arrays, &index));
        record->array = index;
    }
    arrays->index = record->array;
    return GNN_OK;
}

gnn_status write_edge_types(Batch *batch, MatrixRef matrix, Numbers values) {
    Csr csr;
    int32_t *types;
    TRY(matrix_of(batch, matrix, &csr));
    TRY(list_types(batch, matrix, &csr, &types));
    copy_numbers(values, (Numbers){types, DTYPE_I32}, csr_entries(&csr));
    pool_release(&batch->filling, types);
    return GNN_OK;
}

// Gives each edge the number of its group, in place of its type. Returns the number of groups.
static int32_t number_groups(Link edges, int32_t nodes, int32_t *types, int32_t *latest) {
    int32_t count = 0;
    for (int32_t node = 0; node < nodes; node++) {
        int32_t earlier = count;
        for (int32_t j = edges.start[node]; j < edges.start[node + 1]; j++) {
            int32_t *type = &types[edges.entry ? edges.entry[j] : j];
            if (latest[*type] <= earlier) latest[*type] = ++count;
            *type = latest[*type] - 1;
        }
    }
    return count;
}

gnn_status build_groups(Batch *batch, MatrixRef matrix, Csr *groups) {
    Csr csr;
    int32_t *types, *latest, *keys;
    TRY(matrix_of(batch, parent_of(matrix), &csr));
    Link edges = {.start = csr.start};
    bool is_by_sender = matrix.kind == MATRIX_SENDER_GROUPS;
    if (is_by_sender) TRY(outgoing_edges(batch, parent_of(matrix), &edges));
    TRY(list_types(batch, parent_of(matrix), &csr, &types));
    TRY_ZEROS(&batch->filling, latest, MAX_RELATIONS);
    TRY_ARRAY(&batch->filling, keys, csr_entries(&csr));
    int32_t count = number_groups(edges, is_by_sender ? csr.columns : csr.rows, types, latest);
    for (int32_t j = 0; j < csr_entries(&csr); j++)
        keys[j] = types[edges.entry ? edges.entry[j] : j];
    TRY(csr_group(&batch->filling, keys, edges.entry, csr_entries(&csr), count, groups));
    groups->columns = csr_entries(&csr);
    pool_release(&batch->filling, types);
    pool_release(&batch->filling, latest);
    pool_release(&batch->filling, keys);
    return GNN_OK;
}
