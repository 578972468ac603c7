// The TUDataset format, NAME_A.txt and its siblings, read as PyG reads it. Its ids count from 1.
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/reading.h"
#include "runtime/io/tables/ids.h"

static const char INDICATOR[] = "_graph_indicator.txt";
static const Dialect DIALECT = {.has_header = NO};

typedef struct Tu {
    Reading *reading;
    const File *indicator;
} Tu;

static bool claims(const File *file) {
    return ends_with(file->name, INDICATOR);
}

static gnn_status name_part(const Tu *tu, const char *part, char **name) {
    const char *own = tu->indicator->name;
    TRY_POOL(*name, pool_format(&tu->reading->scratch, "%.*s_%s.txt",
                                (int)(strlen(own) - strlen(INDICATOR)), own, part));
    return GNN_OK;
}

// Leaves the matrix without columns where there is no such file.
static gnn_status read_part(const Tu *tu, const char *part, Element element, int64_t rows,
                            Matrix *matrix) {
    char *name;
    File *file;
    *matrix = (Matrix){0};
    TRY(name_part(tu, part, &name));
    TRY(files_find(&tu->reading->files, tu->indicator, name, &file));
    if (!file) return GNN_OK;
    TRY(read_numbers(tu->reading, file, DIALECT, element, matrix));
    return expect_rows(tu->reading, matrix, rows,
                       phrase("%.*ss", (int)strcspn(part, "_"), part).text);
}

// The attributes, if they are wanted, and then each column of labels as one-hot.
static gnn_status read_features(const Tu *tu, const char *owner, int64_t rows, Matrix *x,
                                Header *header) {
    Reading *reading = tu->reading;
    Pool *pool = &reading->dataset->pool;
    Matrix labels, attributes = {0};
    if (reading->wants_attributes)
        TRY(read_part(tu, phrase("%s_attributes", owner).text, real_element(reading), rows,
                      &attributes));
    TRY(read_part(tu, phrase("%s_labels", owner).text, AS_INT32, rows, &labels));
    int32_t *columns = labels.dense.data;
    int64_t width = attributes.columns;
    if (width > MAX_WIDTH)
        return REFUSE(reading, "its attributes are over the limit of %d features", MAX_WIDTH);
    if (width) TRY(header_add(pool, header, (InputColumn){"attributes", .width = (int32_t)width}));
    for (int64_t c = 0; c < labels.columns; c++) {
        int64_t least = INT32_MAX, most = INT32_MIN;
        for (int64_t i = c; i < labels.dense.count; i += labels.columns) {
            if (columns[i] < least) least = columns[i];
            if (columns[i] > most) most = columns[i];
        }
        if (width + most - least >= MAX_WIDTH)
            return REFUSE(reading, "as one-hot, its labels are over the limit of %d features",
                          MAX_WIDTH);
        for (int64_t i = c; i < labels.dense.count; i += labels.columns)
            columns[i] = (int32_t)(columns[i] - least + width);
        width += most - least + 1;
        InputColumn column = {"labels", ENCODING_ONE_HOT, (int32_t)(most - least + 1),
                              .first_code = (int32_t)least};
        if (most >= least) TRY(header_add(pool, header, column));
    }
    *x = (Matrix){rows, width, .count = 0};
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t c = 0; c < attributes.columns; c++)
            TRY(add_entry(reading, x, r, c,
                          number_at((Numbers){attributes.dense.data, reading->dataset->dtype},
                                    r * attributes.columns + c)));
        for (int64_t c = 0; c < labels.columns; c++)
            TRY(add_entry(reading, x, r, columns[r * labels.columns + c], 1));
    }
    return GNN_OK;
}

static gnn_status read_edges(const Tu *tu, Edges *edges) {
    Reading *reading = tu->reading;
    Dataset *dataset = reading->dataset;
    char *name;
    File *file;
    Matrix attr;
    TRY(name_part(tu, "A", &name));
    TRY(files_require(&reading->files, tu->indicator, name, &file));
    TRY(read_pairs(reading, file, DIALECT, edges));
    for (int32_t e = 0; e < edges->count; e++) {
        int32_t sender = edges->senders[e], receiver = edges->receivers[e];
        if (sender < 1 || receiver < 1 || sender > dataset->nodes || receiver > dataset->nodes) {
            return REFUSE(reading, "row %d is %d, %d, but the nodes are 1 to %d", e + 1, sender,
                          receiver, dataset->nodes);
        }
        edges->senders[e]--, edges->receivers[e]--;
    }
    TRY(read_features(tu, "edge", edges->count, &attr, &edges->header));
    if (attr.columns) {
        Numbers values = {NULL, dataset->dtype};
        TRY(make_dense(reading, &attr));
        TRY_POOL(values.data,
                 pool_array(&dataset->pool, attr.dense.count, dtype_bytes(values.dtype)));
        copy_numbers(values, (Numbers){attr.dense.data, DTYPE_F64}, attr.dense.count);
        edges->attr = values.data;
        edges->attr_width = (int32_t)attr.columns;
    }
    return tidy_as_pyg(reading, edges);
}

// Labels such as -1 and 1 become the classes 0 and 1.
static gnn_status read_targets(const Tu *tu) {
    Reading *reading = tu->reading;
    Dataset *dataset = reading->dataset;
    Matrix y;
    TRY(read_part(tu, "graph_attributes", AS_DOUBLE, dataset->members.rows, &y));
    if (y.columns)
        return dataset_set_targets(dataset, OF_GRAPHS, y.dense.data, (int32_t)y.columns, false);
    TRY(read_part(tu, "graph_labels", AS_INT32, dataset->members.rows, &y));
    if (!y.columns) return GNN_OK;
    int32_t *labels = y.dense.data;
    double *targets;
    Ids classes = new_ids(reading);
    TRY_ARRAY(&reading->scratch, targets, y.dense.count);
    for (int64_t i = 0; y.columns == 1 && i < y.rows; i++)
        TRY(add_number(&classes, labels[i], &labels[i]));
    TRY(number_ids(&classes, &dataset->class_names));
    for (int64_t i = 0; i < y.dense.count; i++)
        targets[i] = y.columns == 1 ? place_of(&classes, labels[i]) : labels[i];
    return dataset_set_targets(dataset, OF_GRAPHS, targets, (int32_t)y.columns, true);
}

static gnn_status has_part(const Tu *tu, const char *part, bool *has) {
    char *name;
    File *file;
    TRY(name_part(tu, part, &name));
    TRY(files_find(&tu->reading->files, tu->indicator, name, &file));
    *has |= file != NULL;
    return GNN_OK;
}

static gnn_status read_tu(Reading *reading, File *indicator) {
    Dataset *dataset = reading->dataset;
    Tu tu = {reading, indicator};
    Matrix graphs, x;
    Edges edges = {0};
    const char *slash = strrchr(indicator->name, '/'), *own = slash ? slash + 1 : indicator->name;
    TRY_POOL(dataset->own_name,
             pool_format(&dataset->pool, "%.*s", (int)(strlen(own) - strlen(INDICATOR)), own));
    TRY(read_numbers(reading, indicator, DIALECT, AS_INT32, &graphs));
    if (graphs.columns != 1) return REFUSE(reading, "it must hold one number in each line");
    int32_t *graph_of_node = graphs.dense.data;
    for (int32_t node = 0; node < graphs.rows; node++) {
        if (graph_of_node[node] < 1)
            return REFUSE(reading, "row %d is %d, but graphs count from 1", node + 1,
                          graph_of_node[node]);
        graph_of_node[node]--;
    }
    TRY(dataset_add_nodes(dataset, NULL, graphs.rows));
    TRY(read_edges(&tu, &edges));
    reading->files.current = NULL;
    TRY(dataset_take_edges(dataset, &edges, 1));
    TRY(dataset_set_graphs(dataset, graph_of_node));
    TRY(read_features(&tu, "node", dataset->nodes, &x, &dataset->types->header));
    if (x.columns) TRY(give_features(reading, 0, &x, NULL));
    bool has_attributes = false;
    TRY(has_part(&tu, "node_attributes", &has_attributes));
    TRY(has_part(&tu, "edge_attributes", &has_attributes));
    if (has_attributes && !reading->wants_attributes)
        dataset_note(dataset,
                     "its attributes are left out, as in PyG; --features attributes adds them");
    if (has_attributes) reading->wants_attributes = false;
    return read_targets(&tu);
}

const Format TU = {claims, read_tu};
