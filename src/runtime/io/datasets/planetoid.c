// Yang and others' Planetoid files, ind.NAME.PART, read as PyG reads them.
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/arrays/pickle.h"
#include "runtime/io/reading/npz_parts.h"

enum { VALIDATION_NODES = 500 };

typedef struct Planetoid {
    Reading *reading;
    const File *graph;
    Edges edges;
    int64_t nodes;
    int64_t others;  // the nodes that are not test nodes, and come first
    int32_t *places; // the node of each row of allx, and then of tx
    int64_t rows;
} Planetoid;

static bool claims(const File *file) {
    return strncmp(file->name, "ind.", 4) == 0 && ends_with(file->name, ".graph");
}

static gnn_status find_file(const Planetoid *p, const char *part, File **file) {
    char *name;
    TRY_POOL(name,
             pool_format(&p->reading->scratch, "%.*s%s",
                         (int)(strlen(p->graph->name) - strlen("graph")), p->graph->name, part));
    return files_require(&p->reading->files, p->graph, name, file);
}

static gnn_status load(const Planetoid *p, const char *part, const Pickled **root) {
    Reading *reading = p->reading;
    File *file;
    char *bytes;
    size_t count;
    Unpickled unpickled;
    TRY(find_file(p, part, &file));
    TRY(file_open(&reading->files, file));
    TRY(stream_read_rest(reading->files.stream, INT64_MAX, &bytes, &count));
    TRY(unpickle(&reading->scratch, &(const char *){bytes}, bytes + count, &unpickled));
    *root = unpickled.root;
    return GNN_OK;
}

static gnn_status take_csr(Reading *reading, const Pickled *state, Matrix *matrix) {
    Array start, index, values;
    int64_t shape[MAX_ARRAY_RANK];
    int rank;
    TRY(pickled_array(&reading->scratch, value_for(state, "indptr"), &start));
    TRY(pickled_array(&reading->scratch, value_for(state, "indices"), &index));
    TRY(pickled_array(&reading->scratch, value_for(state, "data"), &values));
    if (!read_sizes(value_for(state, "_shape"), shape, &rank) || rank != 2 ||
        index.count != values.count || shape[1] > MAX_WIDTH)
        return REFUSE(reading, "its sparse matrix is damaged");
    *matrix = (Matrix){shape[0], shape[1], .count = 0};
    return add_compressed(reading, matrix,
                          (Compressed){{start.data, DTYPE_F64},
                                       {index.data, DTYPE_F64},
                                       values.data,
                                       start.count,
                                       values.count,
                                       false});
}

// As a sparse matrix, whichever it is stored as.
static gnn_status load_matrix(const Planetoid *p, const char *part, Matrix *matrix) {
    const Pickled *root;
    Array array;
    TRY(load(p, part, &root));
    if (is_made(root, MAKES_CSR)) return take_csr(p->reading, root->state, matrix);
    TRY(pickled_array(&p->reading->scratch, root, &array));
    *matrix = (Matrix){array.shape[0], array.shape[1], .count = 0};
    const double *values = array.data;
    for (int64_t i = 0; i < array.count; i++) {
        if (values[i] != 0)
            TRY(add_entry(p->reading, matrix, i / matrix->columns, i % matrix->columns, values[i]));
    }
    return GNN_OK;
}

// The rows of the other nodes, and under them those of the test nodes.
static gnn_status load_stacked(Planetoid *p, const char *top_part, const char *test_part,
                               Matrix *all) {
    Matrix test;
    TRY(load_matrix(p, top_part, all));
    TRY(load_matrix(p, test_part, &test));
    if (test.columns != all->columns)
        return REFUSE(p->reading, "it has other columns than %s", top_part);
    for (int32_t j = 0; j < test.count; j++) {
        TRY(add_entry(p->reading, all, all->rows + test.row[j], test.column[j],
                      test.values.data ? number_at(test.values, j) : 1));
    }
    if (!p->rows) p->others = all->rows, p->rows = all->rows + test.rows;
    if (all->rows != p->others || all->rows + test.rows != p->rows)
        return REFUSE(p->reading, "the labels have other rows than the features");
    all->rows = p->rows;
    return GNN_OK;
}

static gnn_status count_node(Planetoid *p, int64_t id) {
    if (id < 0 || id >= MAX_NODES)
        return REFUSE(p->reading, "it names the node %lld, outside the limits of 0 to %d",
                      (long long)id, MAX_NODES);
    if (id >= p->nodes) p->nodes = id + 1;
    return GNN_OK;
}

static gnn_status read_graph(Planetoid *p) {
    const Pickled *dict;
    Matrix adjacency = {0};
    TRY(load(p, "graph", &dict));
    bool is_sound = is_kind(dict, PICKLED_DICT);
    for (int64_t i = 0; is_sound && i < dict->count; i += 2) {
        const Pickled *node = dict->items[i], *other;
        is_sound = is_kind(node, PICKLED_INTEGER) && is_kind(dict->items[i + 1], PICKLED_LIST);
        for (int64_t j = 0; is_sound && (other = item_at(dict->items[i + 1], j)); j++) {
            is_sound = is_kind(other, PICKLED_INTEGER);
            if (!is_sound) break;
            TRY(count_node(p, node->integer));
            TRY(count_node(p, other->integer));
            TRY(add_entry(p->reading, &adjacency, node->integer, other->integer, 1));
        }
    }
    if (!is_sound)
        return REFUSE(p->reading, "it must hold a dict from each node to a list of nodes");
    take_adjacency(p->reading, &adjacency, &p->edges);
    return tidy_as_pyg(p->reading, &p->edges);
}

static gnn_status place_rows(Planetoid *p) {
    Reading *reading = p->reading;
    File *file;
    Matrix index;
    TRY(find_file(p, "test.index", &file));
    TRY(read_numbers(reading, file, (Dialect){0}, AS_INT32, &index));
    if (index.dense.count != p->rows - p->others) {
        return REFUSE(reading, "it lists %lld nodes, but tx has %lld rows",
                      (long long)index.dense.count, (long long)(p->rows - p->others));
    }
    TRY_ARRAY(&reading->scratch, p->places, p->rows);
    for (int32_t r = 0; r < p->rows; r++) {
        p->places[r] = r < p->others ? r : ((int32_t *)index.dense.data)[r - p->others];
        TRY(count_node(p, p->places[r]));
    }
    bool *has_row;
    TRY_ZEROS(&reading->scratch, has_row, p->nodes);
    for (int32_t r = 0; r < p->rows; r++) {
        if (has_row[p->places[r]])
            return REFUSE(reading, "it gives the node %d a second row", p->places[r]);
        has_row[p->places[r]] = true;
    }
    if (p->nodes > p->rows)
        dataset_note(reading->dataset,
                     "%lld nodes have no row, and so zeros for features and no label",
                     (long long)(p->nodes - p->rows));
    return GNN_OK;
}

static gnn_status give_targets(const Planetoid *p, const Matrix *one_hot, int64_t training_nodes) {
    Dataset *dataset = p->reading->dataset;
    double *y;
    uint8_t *roles;
    TRY_ARRAY(&p->reading->scratch, y, p->nodes);
    for (int64_t node = 0; node < p->nodes; node++) y[node] = -1;
    for (int32_t j = one_hot->count - 1; j >= 0; j--)
        y[p->places[one_hot->row[j]]] = one_hot->column[j];
    TRY(dataset_set_targets(dataset, 0, y, 1, true));
    TRY(dataset_split(dataset, "public", &roles));
    for (int32_t r = 0; r < p->rows; r++) {
        roles[p->places[r]] = r >= p->others                          ? ROLE_TEST
                              : r < training_nodes                    ? ROLE_TRAIN
                              : r < training_nodes + VALIDATION_NODES ? ROLE_VAL
                                                                      : 0;
    }
    dataset->split_note = "Planetoid's public one";
    return GNN_OK;
}

static gnn_status read_planetoid(Reading *reading, File *graph) {
    Planetoid p = {reading, graph, .nodes = 0};
    Matrix x, y, training;
    File *repeated;
    TRY(load_stacked(&p, "allx", "tx", &x));
    TRY(load_stacked(&p, "ally", "ty", &y));
    TRY(load_matrix(&p, "y", &training));
    if (!find_file(&p, "x", &repeated)) repeated->is_used = true; // the first rows of allx
    TRY(read_graph(&p));
    TRY(place_rows(&p));
    reading->files.current = NULL;
    TRY(dataset_add_nodes(reading->dataset, NULL, p.nodes));
    TRY(dataset_take_edges(reading->dataset, &p.edges, 1));
    TRY(dataset_set_graphs(reading->dataset, NULL));
    TRY(give_features(reading, 0, &x, p.places));
    return give_targets(&p, &y, training.rows);
}

const Format PLANETOID = {claims, read_planetoid};
