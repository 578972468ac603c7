// Checks the shapes of a .npz's arrays against each other, and hands them to the dataset.
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/dataset_file.h"
#include "runtime/io/npz.h"

enum { FORMAT_VERSION = 1 };

typedef enum Part {
    EDGE_INDEX,
    // TC-GNN lists a matrix's rows and columns, so its "sources" are the receivers.
    TCGNN_RECEIVERS,
    TCGNN_SENDERS,
    NUM_NODES,
    VERSION,
    X,
    X_INDPTR,
    X_INDICES,
    X_DATA,
    X_SHAPE,
    Y,
    TRAIN_MASK,
    VAL_MASK,
    TEST_MASK,
    EDGE_WEIGHT,
    EDGE_ATTR,
    EDGE_TYPE,
    BATCH,
    SPLIT_NOTE,
    PART_COUNT
} Part;

static const Member MEMBERS[PART_COUNT] = {
    [EDGE_INDEX] = {"edge_index", AS_INT32, false},
    [TCGNN_RECEIVERS] = {"src_li", AS_INT32, false},
    [TCGNN_SENDERS] = {"dst_li", AS_INT32, false},
    [NUM_NODES] = {"num_nodes", AS_INT32, false},
    [VERSION] = {"version", AS_INT32, false},
    [X] = {"x", AS_FLOAT, false},
    [X_INDPTR] = {"x_indptr", AS_INT32, false},
    [X_INDICES] = {"x_indices", AS_INT32, false},
    [X_DATA] = {"x_data", AS_FLOAT, false},
    [X_SHAPE] = {"x_shape", AS_INT32, false},
    [Y] = {"y", AS_DOUBLE, false},
    [TRAIN_MASK] = {"train_mask", AS_INT32, false},
    [VAL_MASK] = {"val_mask", AS_INT32, false},
    [TEST_MASK] = {"test_mask", AS_INT32, false},
    [EDGE_WEIGHT] = {"edge_weight", AS_FLOAT, false},
    [EDGE_ATTR] = {"edge_attr", AS_FLOAT, true},
    [EDGE_TYPE] = {"edge_type", AS_INT32, true},
    [BATCH] = {"batch", AS_INT32, false},
    [SPLIT_NOTE] = {"split_note", AS_TEXT, false},
};

typedef struct File {
    Dataset *dataset;
    gnn_error *error;
    Array parts[PART_COUNT];
} File;

static gnn_status wrong_shape(const File *file, Part part, const char *expected) {
    const Array *array = &file->parts[part];
    return FAIL(file->error, GNN_ERROR_DATA, "%s has the shape %s, but must be %s",
                MEMBERS[part].name, shape_phrase(array->shape, array->rank).text, expected);
}

// A single column counts as a vector. An absent part passes.
static gnn_status expect_vector(const File *file, Part part, int64_t length, const char *meaning) {
    const Array *array = &file->parts[part];
    if (!array->data || (array->count == length && (!array->rank || array->shape[0] == length))) {
        return GNN_OK;
    }
    return wrong_shape(file, part, phrase("[%lld]: %s", (long long)length, meaning).text);
}

static gnn_status matrix_width(const File *file, Part part, int32_t *width) {
    const Array *array = &file->parts[part];
    int64_t columns = array->rank == 2 ? array->shape[1] : 1;
    if (array->rank < 1 || array->rank > 2 || columns < 1 || columns > MAX_WIDTH) {
        return wrong_shape(file, part, phrase("a matrix of 1 to %d columns", MAX_WIDTH).text);
    }
    *width = (int32_t)columns;
    return GNN_OK;
}

static int32_t integer(const File *file, Part part, int index) {
    return ((const int32_t *)file->parts[part].data)[index];
}

static void release(File *file, Part part) {
    pool_release(&file->dataset->pool, file->parts[part].data);
}

static gnn_status check_version(const File *file) {
    TRY(expect_vector(file, VERSION, 1, "one number"));
    if (!file->parts[VERSION].data || integer(file, VERSION, 0) == FORMAT_VERSION) return GNN_OK;
    return FAIL(file->error, GNN_ERROR_DATA,
                "it has format version %d, and this gnnrun reads version %d",
                integer(file, VERSION, 0), FORMAT_VERSION);
}

static gnn_status count_nodes(const File *file, int32_t *count) {
    const Array *parts = file->parts;
    TRY(expect_vector(file, NUM_NODES, 1, "one number"));
    TRY(expect_vector(file, X_SHAPE, 2, "the numbers of nodes and of features"));
    int64_t nodes = 0;
    if (parts[NUM_NODES].data) {
        nodes = integer(file, NUM_NODES, 0);
    } else if (parts[X].data && parts[X].rank) {
        nodes = parts[X].shape[0];
    } else if (parts[X_SHAPE].data) {
        nodes = integer(file, X_SHAPE, 0);
    } else if (parts[BATCH].data) {
        nodes = parts[BATCH].count;
    } else {
        const int32_t *ids = parts[EDGE_INDEX].data;
        for (int64_t i = 0; i < parts[EDGE_INDEX].count; i++) {
            if (ids[i] >= nodes) nodes = (int64_t)ids[i] + 1;
        }
    }
    if (nodes < 0 || nodes > MAX_NODES) {
        return FAIL(file->error, GNN_ERROR_DATA, "it has %lld nodes, outside the limits of 0 to %d",
                    (long long)nodes, MAX_NODES);
    }
    *count = (int32_t)nodes;
    return GNN_OK;
}

// Makes an edge_index of TC-GNN's two lists.
static gnn_status stack_edge_lists(File *file, Text *unused) {
    const Array *receivers = &file->parts[TCGNN_RECEIVERS], *senders = &file->parts[TCGNN_SENDERS];
    Array *edges = &file->parts[EDGE_INDEX];
    bool is_used = !edges->data && receivers->data && senders->data;
    if (is_used) {
        int64_t count = receivers->count;
        TRY(expect_vector(file, TCGNN_RECEIVERS, count, "a list of node ids"));
        TRY(expect_vector(file, TCGNN_SENDERS, count, "as long as src_li"));
        file->dataset->edges_name = "src_li and dst_li";
        int32_t *ids;
        TRY_ARRAY(&file->dataset->pool, ids, 2 * count);
        memcpy(ids, senders->data, (size_t)count * sizeof *ids);
        memcpy(ids + count, receivers->data, (size_t)count * sizeof *ids);
        *edges = (Array){.data = ids, .rank = 2, .shape = {2, count}, .count = 2 * count};
    }
    for (Part part = TCGNN_RECEIVERS; part <= TCGNN_SENDERS; part++) {
        if (!is_used && file->parts[part].data) {
            text_add(unused, "%s%s", unused->length ? ", " : "", MEMBERS[part].name);
        }
        release(file, part);
    }
    return unused->status;
}

static gnn_status take_edge_attr(const File *file, const int32_t *receivers) {
    const Array *attr = &file->parts[EDGE_ATTR];
    int32_t width, count = csr_entries(&file->dataset->edges);
    TRY(matrix_width(file, EDGE_ATTR, &width));
    if (attr->shape[0] != count)
        return wrong_shape(file, EDGE_ATTR,
                           phrase("[%d, features]: a row for each edge", count).text);
    return dataset_set_edge_attr(file->dataset, receivers, attr->data, width);
}

static gnn_status take_edge_types(const File *file, const int32_t *receivers) {
    TRY(expect_vector(file, EDGE_TYPE, csr_entries(&file->dataset->edges), "a type for each edge"));
    return dataset_set_edge_types(file->dataset, receivers, file->parts[EDGE_TYPE].data);
}

// Most models need neither of these parts, so a fault in one waits for a script that asks for it.
static gnn_status take_dispensable(File *file, Part part, const int32_t *receivers,
                                   const char **fault) {
    if (!file->parts[part].data) return GNN_OK;
    gnn_status status = (part == EDGE_ATTR ? take_edge_attr : take_edge_types)(file, receivers);
    release(file, part);
    if (status != GNN_ERROR_DATA) return status;
    TRY_POOL(*fault, pool_string(&file->dataset->pool, file->error->message));
    return GNN_OK;
}

static gnn_status take_edges(File *file) {
    const Array *edges = &file->parts[EDGE_INDEX];
    if (!edges->data) {
        const char *unused = file->dataset->unused;
        return FAIL(file->error, GNN_ERROR_DATA, "it has no array named edge_index%s%s",
                    unused ? "; its unknown arrays are " : "", unused ? unused : "");
    }
    if (edges->count && (edges->rank != 2 || edges->shape[0] != 2)) {
        return wrong_shape(file, EDGE_INDEX, "[2, edges]: a row of senders and one of receivers");
    }
    int64_t count = edges->count / 2;
    if (count > MAX_ENTRIES) {
        return FAIL(file->error, GNN_ERROR_DATA, "it has %lld edges, over the limit of %d",
                    (long long)count, MAX_ENTRIES);
    }
    int32_t nodes;
    TRY(count_nodes(file, &nodes));
    if (file->parts[X].data && (!file->parts[X].rank || file->parts[X].shape[0] != nodes)) {
        return wrong_shape(file, X, phrase("[%d, features]: a row for each node", nodes).text);
    }
    TRY(expect_vector(file, EDGE_WEIGHT, count, "a weight for each edge"));
    TRY(expect_vector(file, BATCH, nodes, "the graph of each node"));
    const int32_t *senders = edges->data;
    TRY(dataset_set_edges(file->dataset, nodes, senders, senders + count,
                          file->parts[EDGE_WEIGHT].data, (int32_t)count));
    TRY(take_dispensable(file, EDGE_ATTR, senders + count, &file->dataset->edge_attr_fault));
    TRY(take_dispensable(file, EDGE_TYPE, senders + count, &file->dataset->edge_type_fault));
    release(file, EDGE_INDEX);
    release(file, EDGE_WEIGHT);
    TRY(dataset_set_graphs(file->dataset, file->parts[BATCH].data));
    release(file, BATCH);
    return GNN_OK;
}

static gnn_status take_sparse_features(const File *file) {
    const Array *parts = file->parts;
    int32_t nodes = file->dataset->nodes, width = integer(file, X_SHAPE, 1);
    if (integer(file, X_SHAPE, 0) != nodes || width < 1 || width > MAX_WIDTH) {
        return FAIL(file->error, GNN_ERROR_DATA,
                    "x_shape is [%d, %d], but must give %d nodes and 1 to %d features",
                    integer(file, X_SHAPE, 0), width, nodes, MAX_WIDTH);
    }
    if (parts[X_DATA].count > MAX_ENTRIES) {
        return FAIL(file->error, GNN_ERROR_DATA, "x_data is over the limit of %d values",
                    MAX_ENTRIES);
    }
    TRY(expect_vector(file, X_INDPTR, (int64_t)nodes + 1, "one more than the nodes"));
    TRY(expect_vector(file, X_INDICES, parts[X_DATA].count, "as long as x_data"));
    Csr structure = {nodes, width, parts[X_INDPTR].data, parts[X_INDICES].data};
    return dataset_set_sparse_features(file->dataset, structure, parts[X_DATA].data,
                                       (int32_t)parts[X_DATA].count);
}

static gnn_status take_features(const File *file) {
    int sparse_parts = 0;
    for (Part part = X_INDPTR; part <= X_SHAPE; part++) {
        sparse_parts += file->parts[part].data != NULL;
    }
    if (sparse_parts && (sparse_parts < 4 || file->parts[X].data)) {
        return FAIL(file->error, GNN_ERROR_DATA,
                    "features are either x, or all of x_indptr, x_indices, x_data and x_shape");
    }
    if (sparse_parts) return take_sparse_features(file);
    if (!file->parts[X].data) return GNN_OK;
    int32_t width;
    TRY(matrix_width(file, X, &width));
    return dataset_set_dense_features(file->dataset, file->parts[X].data, width);
}

static gnn_status take_targets(File *file) {
    const Array *y = &file->parts[Y];
    if (!y->data) return GNN_OK;
    int32_t width;
    TRY(matrix_width(file, Y, &width));
    TRY(dataset_set_targets(file->dataset, y->data, y->shape[0], width, y->stored.kind != 'f'));
    release(file, Y);
    for (Part part = TRAIN_MASK; part <= TEST_MASK; part++) {
        if (!file->parts[part].data) continue;
        TRY(expect_vector(file, part, y->shape[0], "true or false for each row of y"));
        uint8_t role = (uint8_t)(ROLE_TRAIN << (part - TRAIN_MASK));
        TRY(dataset_set_mask(file->dataset, role, MEMBERS[part].name, file->parts[part].data));
        release(file, part);
    }
    return GNN_OK;
}

gnn_status dataset_read_npz(Dataset *dataset, const char *path) {
    File file = {.dataset = dataset, .error = dataset->pool.error};
    Text unused = {.pool = &dataset->pool};
    TRY(npz_read(&dataset->pool, path, MEMBERS, PART_COUNT, file.parts, &unused));
    TRY(stack_edge_lists(&file, &unused));
    dataset->unused = unused.characters;
    dataset->split_note = file.parts[SPLIT_NOTE].data;
    TRY(check_version(&file));
    TRY(take_edges(&file));
    TRY(take_features(&file));
    return take_targets(&file);
}
