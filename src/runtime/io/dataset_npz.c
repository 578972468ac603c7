// Reads a .npz that has one type of nodes, or else leaves it to typed_npz.c.
#include "runtime/io/dataset_file.h"
#include "runtime/io/npz_parts.h"

static gnn_status choose(void *state, const char *name, Destination *destination) {
    Part part = find_part(name, EDGE_INDEX, EDGE_TYPE);
    if (part != PART_COUNT) *destination = destination_of(state, part);
    return GNN_OK;
}

static gnn_status take_graph(Parts *parts, Text *unused) {
    EdgeList list;
    TRY(list_edges(parts, unused, &list));
    int64_t senders = nodes_named(parts, &list, true), receivers = nodes_named(parts, &list, false);
    bool csr = parts->of[CSR_INDPTR].data, csc = parts->of[CSC_INDPTR].data;
    TRY(take_nodes(parts, csr || (!csc && senders > receivers) ? senders : receivers));
    TRY(check_offsets(parts, &list));
    TRY(dataset_set_edges(parts->dataset, &list, 1));
    release_edges(parts);
    TRY(take_edge_attr(parts, 0));
    TRY(take_edge_types(parts));
    TRY(dataset_set_graphs(parts->dataset, parts->of[BATCH].data));
    pool_release(&parts->dataset->pool, parts->of[BATCH].data);
    return GNN_OK;
}

gnn_status dataset_read_npz(Dataset *dataset, const char *path) {
    Parts parts = {.dataset = dataset};
    Text unused = {.pool = &dataset->pool};
    TRY(npz_read(&dataset->pool, path, (Chooser){choose, &parts}, &unused));
    TRY(check_version(&parts));
    dataset->split_note = parts.of[SPLIT_NOTE].data;
    if (!has_edges(&parts)) {
        TRY(read_typed_npz(dataset, path));
        if (dataset->type_count) return GNN_OK;
        TRY(check_partial_edges(&parts));
        return FAIL(
            dataset->pool.error, GNN_ERROR_DATA,
            "it has no array named edge_index, nor one such as author/writes/paper/edge_index%s%s",
            unused.length ? "; its unknown arrays are " : "", text_string(&unused));
    }
    TRY(take_graph(&parts, &unused));
    dataset->unused = unused.characters;
    TRY(take_features(&parts, 0));
    if (!parts.of[Y].data) return unused.status;
    bool per_graph =
        parts.of[Y].shape[0] == dataset->members.rows && (dataset->is_set || dataset->nodes != 1);
    return take_targets(&parts, per_graph ? OF_GRAPHS : 0);
}
