// Reads a .npz of one type of nodes, in gnnrun's layout or in another whose arrays have the same
// meanings. It passes typed graphs and lone matrices on to their own readers.
#include <string.h>

#include "runtime/base/words.h"
#include "runtime/data/change.h"
#include "runtime/io/reading/npz_parts.h"

// The layouts of gnn-benchmark (Shchur and others), of Platonov and others, and of MUSAE.
static const struct {
    const char *name;
    Part part;
} OTHER_NAMES[] = {
    {"adj_indptr", CSR_INDPTR},
    {"adj_matrix.indptr", CSR_INDPTR},
    {"adj_indices", CSR_INDICES},
    {"adj_matrix.indices", CSR_INDICES},
    {"adj_data", EDGE_WEIGHT},
    {"adj_matrix.data", EDGE_WEIGHT},
    {"adj_shape", ADJACENCY_SHAPE},
    {"adj_matrix.shape", ADJACENCY_SHAPE},
    {"attr_indptr", X_INDPTR},
    {"attr_matrix.indptr", X_INDPTR},
    {"attr_indices", X_INDICES},
    {"attr_matrix.indices", X_INDICES},
    {"attr_data", X_DATA},
    {"attr_matrix.data", X_DATA},
    {"attr_shape", X_SHAPE},
    {"attr_matrix.shape", X_SHAPE},
    {"attr_matrix", X},
    {"edges", EDGE_INDEX},
    {"node_features", X},
    {"features", X},
    {"labels", Y},
    {"label", Y},
    {"node_labels", Y},
    {"target", Y},
    {"train_masks", TRAIN_MASK},
    {"val_masks", VAL_MASK},
    {"test_masks", TEST_MASK},
};

// What the names alone tell.
typedef struct Survey {
    bool has_own_edges, has_other_edges, has_edge_pairs, has_relations, is_sparse_matrix;
    bool has_unnamed, has_positions, has_x, has_y;
} Survey;

typedef struct Archive {
    Parts parts;
    bool takes_other_names;
    const Survey *survey;
} Archive;

static Part find_other_part(const char *name) {
    for (size_t i = 0; i < COUNT(OTHER_NAMES); i++) {
        if (strcmp(name, OTHER_NAMES[i].name) == 0) return OTHER_NAMES[i].part;
    }
    return PART_COUNT;
}

static gnn_status survey_name(void *state, const char *name, Destination *destination) {
    (void)destination;
    Survey *survey = state;
    survey->has_own_edges |= find_part(name, EDGE_INDEX, TCGNN_SENDERS) != PART_COUNT;
    survey->has_other_edges |= find_other_part(name) <= CSR_INDICES;
    survey->has_edge_pairs |= strcmp(name, "edges") == 0;
    survey->has_relations |= strchr(name, '/') != NULL;
    survey->is_sparse_matrix |=
        strcmp(name, "indptr") == 0 || strcmp(name, "row") == 0 || strcmp(name, "format") == 0;
    survey->has_positions |= strcmp(name, "pos") == 0;
    survey->has_x |= strcmp(name, "x") == 0 || strcmp(name, "x_data") == 0;
    survey->has_y |= strcmp(name, "y") == 0;
    survey->has_unnamed |= strcmp(name, "arr_0") == 0;
    return GNN_OK;
}

// PyG's names for atoms.
static Part find_part_of_atoms(const Survey *survey, const char *name) {
    if (!survey->has_positions || survey->has_other_edges) return PART_COUNT;
    if (!survey->has_x && strcmp(name, "z") == 0) return X;
    if (!survey->has_y && strcmp(name, "energy") == 0) return Y;
    return strcmp(name, "force") == 0 ? FORCES : PART_COUNT;
}

static gnn_status choose(void *state, const char *name, Destination *destination) {
    Archive *archive = state;
    Part part = find_part(name, EDGE_INDEX, EDGE_TYPE);
    if (part == PART_COUNT) part = find_part_of_atoms(archive->survey, name);
    if (part == PART_COUNT && archive->takes_other_names) {
        part = find_other_part(name);
        if (part != PART_COUNT && archive->parts.of[part].data) part = PART_COUNT;
    }
    if (part == PART_COUNT) return GNN_OK;
    *destination = destination_of(&archive->parts, part);
    // The benchmark saves what a graph lacks as a pickled None.
    if (strcmp(name, "attr_matrix") == 0 || strcmp(name, "labels") == 0)
        destination->fault = &archive->parts.faults[part];
    return GNN_OK;
}

// A matrix of ones has no weights.
static void drop_plain_weights(Parts *parts) {
    Array *weights = &parts->of[EDGE_WEIGHT];
    for (int64_t e = 0; e < weights->count; e++) {
        if (number_at((Numbers){weights->data, parts->dataset->dtype}, e) != 1) return;
    }
    pool_release(&parts->dataset->pool, weights->data);
    *weights = (Array){0};
}

// E x 2 is the layout's own shape, and so wins where the array is 2 x 2.
static gnn_status turn_pairs(Parts *parts) {
    Array *pairs = &parts->of[EDGE_INDEX];
    if (pairs->rank != 2 || (pairs->shape[0] != 2 && pairs->shape[1] != 2)) {
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                    "edges has the shape %s, but must be [edges, 2]",
                    shape_phrase(pairs->shape, pairs->rank).text);
    }
    return pairs->shape[1] == 2 ? transpose_array(&parts->dataset->pool, pairs, sizeof(int32_t))
                                : GNN_OK;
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
    count_named_graphs(parts);
    TRY(dataset_set_graphs(parts->dataset, parts->of[BATCH].data));
    pool_release(&parts->dataset->pool, parts->of[BATCH].data);
    return GNN_OK;
}

static gnn_status take_parts(Reading *reading, Parts *parts) {
    Dataset *dataset = reading->dataset;
    TRY(take_graph(parts, &reading->unused));
    TRY(take_features(parts, 0));
    const Array *y = &parts->of[Y];
    bool per_graph =
        y->shape[0] == dataset->members.rows && (dataset->is_set || dataset->nodes != 1);
    if (y->data) TRY(take_targets(parts, per_graph ? OF_GRAPHS : 0));
    TRY(take_edge_targets(parts, 0, &reading->unused));
    return take_file_parts(parts);
}

gnn_status read_npz(Reading *reading, File *file) {
    Dataset *dataset = reading->dataset;
    Survey survey = {0};
    Text names = {.pool = &reading->scratch}, unused = {.pool = &reading->scratch};
    TRY(npz_read(&reading->scratch, &reading->files, file, (Chooser){survey_name, &survey},
                 &names));
    Archive archive = {{.dataset = dataset},
                       survey.has_other_edges && !survey.has_own_edges && !survey.has_relations,
                       &survey};
    if (!survey.has_own_edges && !survey.has_other_edges && !survey.has_relations &&
        (survey.is_sparse_matrix || survey.has_unnamed) && file) {
        reading->files.chosen = file;
        return read_loose_files(reading);
    }
    Parts *parts = &archive.parts;
    TRY(npz_read(&dataset->pool, &reading->files, file, (Chooser){choose, &archive}, &unused));
    TRY(check_version(parts));
    if (survey.has_positions && !survey.has_own_edges && !survey.has_other_edges &&
        !survey.has_relations)
        TRY_POOL(parts->of[EDGE_INDEX].data, pool_array(&dataset->pool, 0, 1));
    if (!has_edges(parts)) {
        TRY(read_typed_npz(reading, file));
        if (dataset->type_count) return GNN_OK;
        TRY(check_partial_edges(parts));
        return REFUSE(
            reading,
            "it has no array named edge_index, nor one such as author/writes/paper/edge_index%s%s",
            unused.length ? "; its unknown arrays are " : "", text_string(&unused));
    }
    reading->unused = unused;
    if (!archive.takes_other_names) return take_parts(reading, parts);
    const int32_t *shape = parts->of[ADJACENCY_SHAPE].data;
    if (shape && (parts->of[ADJACENCY_SHAPE].count != 2 || shape[0] != shape[1]))
        return REFUSE(reading, "adj_shape must be that of a square matrix");
    drop_plain_weights(parts);
    if (survey.has_edge_pairs) TRY(turn_pairs(parts));
    TRY(take_parts(reading, parts));
    return survey.has_edge_pairs ? dataset_change(dataset, (Changes){.mirror = true}) : GNN_OK;
}

bool is_unzipped_npz(const Files *files) {
    bool has_edges = false;
    for (int32_t i = 0; i < files->count; i++) {
        const char *name = files->items[i]->name;
        if (is_prose(name)) continue;
        if (!ends_with(name, ".npy")) return false;
        Part part = find_part(phrase("%.*s", (int)(strlen(name) - strlen(".npy")), name).text,
                              EDGE_INDEX, EDGE_TYPE);
        if (part == PART_COUNT) return false;
        has_edges |= part <= TCGNN_SENDERS;
    }
    return has_edges;
}
