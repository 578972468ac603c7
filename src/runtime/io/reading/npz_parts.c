// Checks the shapes of a group's arrays against each other, and hands them to the dataset.
#include "runtime/io/reading/npz_parts.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/weights/schema_json.h"

static const struct {
    const char *name;
    Element element;
} MEMBERS[PART_COUNT] = {
    [CSR_INDPTR] = {"csr_indptr", AS_INT32},
    [CSR_INDICES] = {"csr_indices", AS_INT32},
    [CSC_INDPTR] = {"csc_indptr", AS_INT32},
    [CSC_INDICES] = {"csc_indices", AS_INT32},
    [EDGE_INDEX] = {"edge_index", AS_INT32},
    [TCGNN_RECEIVERS] = {"src_li", AS_INT32},
    [TCGNN_SENDERS] = {"dst_li", AS_INT32},
    [NUM_NODES] = {"num_nodes", AS_INT32},
    [VERSION] = {"version", AS_INT32},
    [X] = {"x", AS_FLOAT},
    [X_INDPTR] = {"x_indptr", AS_INT32},
    [X_INDICES] = {"x_indices", AS_INT32},
    [X_DATA] = {"x_data", AS_FLOAT},
    [X_SHAPE] = {"x_shape", AS_INT32},
    [Y] = {"y", AS_DOUBLE},
    [TRAIN_MASK] = {"train_mask", AS_INT32},
    [VAL_MASK] = {"val_mask", AS_INT32},
    [TEST_MASK] = {"test_mask", AS_INT32},
    [EDGE_WEIGHT] = {"edge_weight", AS_FLOAT},
    [EDGE_MASK] = {"edge_mask", AS_FLOAT},
    [EDGE_PROB] = {"edge_prob", AS_FLOAT},
    [EDGE_ATTR] = {"edge_attr", AS_FLOAT},
    [EDGE_Y] = {"edge_y", AS_DOUBLE},
    [EDGE_TRAIN_MASK] = {"edge_train_mask", AS_INT32},
    [EDGE_VAL_MASK] = {"edge_val_mask", AS_INT32},
    [EDGE_TEST_MASK] = {"edge_test_mask", AS_INT32},
    [POSITIONS] = {"pos", AS_DOUBLE},
    [CELL] = {"cell", AS_DOUBLE},
    [PBC] = {"pbc", AS_INT32},
    [FORCES] = {"forces", AS_DOUBLE},
    [STRESS] = {"stress", AS_DOUBLE},
    [HELD_OUT] = {"held_out_links", AS_INT32},
    [EDGE_TYPE] = {"edge_type", AS_INT32},
    [BATCH] = {"batch", AS_INT32},
    [SPLIT_NOTE] = {"split_note", AS_TEXT},
    [SPLIT_NAMES] = {"split_names", AS_STORED},
    [NODE_IDS] = {"output_node_ids", AS_STORED},
    [GRAPH_IDS] = {"output_graph_ids", AS_STORED},
    [ADJACENCY_SHAPE] = {"adj_shape", AS_INT32},
    [CLASS_NAMES] = {"class_names", AS_STORED},
    [COLUMNS] = {"gnnrun_columns", AS_STORED},
};

Part find_part(const char *name, Part first, Part last) {
    for (Part part = first; part <= last; part++) {
        if (strcmp(name, MEMBERS[part].name) == 0) return part;
    }
    return PART_COUNT;
}

const char *part_name(Part part) {
    return MEMBERS[part].name;
}

Destination destination_of(Parts *parts, Part part) {
    Element element = MEMBERS[part].element;
    if (element == AS_FLOAT && parts->dataset->dtype == DTYPE_F64) element = AS_DOUBLE;
    bool is_compressed = part >= CSR_INDPTR && part <= CSC_INDICES;
    bool may_fail = is_compressed || (part >= EDGE_MASK && part <= EDGE_TEST_MASK) ||
                    part == POSITIONS || (part >= CELL && part <= STRESS) || part == EDGE_TYPE ||
                    part == SPLIT_NAMES || part == CLASS_NAMES;
    return (Destination){&parts->of[part], element, may_fail ? &parts->faults[part] : NULL,
                         part == X && parts->dataset->maps_features, part == X};
}

gnn_status wrong_shape(const Parts *parts, Part part, const char *expected) {
    const Array *array = &parts->of[part];
    return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA, "%s has the shape %s, but must be %s",
                MEMBERS[part].name, shape_phrase(array->shape, array->rank).text, expected);
}

gnn_status expect_vector(const Parts *parts, Part part, int64_t length, const char *meaning) {
    const Array *array = &parts->of[part];
    if (!array->data || (array->count == length && (!array->rank || array->shape[0] == length))) {
        return GNN_OK;
    }
    return wrong_shape(parts, part, phrase("[%lld]: %s", (long long)length, meaning).text);
}

gnn_status matrix_width(const Parts *parts, Part part, int32_t *width) {
    const Array *array = &parts->of[part];
    int64_t columns = array->rank == 2 ? array->shape[1] : 1;
    if (array->rank < 1 || array->rank > 2 || columns < 1 || columns > MAX_WIDTH) {
        return wrong_shape(parts, part, phrase("a matrix of 1 to %d columns", MAX_WIDTH).text);
    }
    *width = (int32_t)columns;
    return GNN_OK;
}

int32_t integer_in(const Parts *parts, Part part, int index) {
    return ((const int32_t *)parts->of[part].data)[index];
}

void release_part(Parts *parts, Part part) {
    pool_release(&parts->dataset->pool, parts->of[part].data);
    parts->of[part].data = NULL;
}

gnn_status defer_fault(Parts *parts, gnn_status status, const char **fault) {
    if (status != GNN_ERROR_DATA) return status;
    Pool *pool = &parts->dataset->pool;
    TRY_POOL(*fault, pool_string(pool, pool->error->message));
    return GNN_OK;
}

gnn_status check_version(const Parts *parts) {
    TRY(expect_vector(parts, VERSION, 1, "one number"));
    int32_t version = parts->of[VERSION].data ? integer_in(parts, VERSION, 0) : 1;
    if (version >= 1 && version <= FORMAT_VERSION) return GNN_OK;
    return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                "it has format version %d, and this gnnrun reads versions 1 to %d", version,
                FORMAT_VERSION);
}

static Names names_in(const Array *array) {
    return holds_strings(array) ? (Names){.texts = array->data} : (Names){.numbers = array->data};
}

static gnn_status take_names(const Parts *parts, Part part, int64_t count, Names *names) {
    const Array *array = &parts->of[part];
    TRY(expect_vector(parts, part, count, "one for each"));
    if (array->data && array->stored.kind == 'f')
        return wrong_shape(parts, part, "of integers or strings");
    *names = names_in(array);
    return GNN_OK;
}

gnn_status take_nodes(Parts *parts, int64_t named) {
    const Array *x = &parts->of[X];
    TRY(expect_vector(parts, NUM_NODES, 1, "one number"));
    TRY(expect_vector(parts, X_SHAPE, 2, "the numbers of nodes and of features"));
    int64_t nodes = parts->of[NUM_NODES].data             ? integer_in(parts, NUM_NODES, 0)
                    : x->data && x->rank                  ? x->shape[0]
                    : parts->of[X_SHAPE].data             ? integer_in(parts, X_SHAPE, 0)
                    : parts->of[BATCH].data               ? parts->of[BATCH].count
                    : !named && parts->of[POSITIONS].rank ? parts->of[POSITIONS].shape[0]
                                                          : named;
    TRY(dataset_add_nodes(parts->dataset, parts->name, nodes));
    if (x->data && (!x->rank || x->shape[0] != nodes)) {
        return wrong_shape(parts, X,
                           phrase("[%lld, features]: a row for each node", (long long)nodes).text);
    }
    TRY(take_names(parts, NODE_IDS, nodes,
                   &parts->dataset->types[parts->dataset->type_count - 1].ids));
    return expect_vector(parts, BATCH, nodes, "the graph of each node");
}

static gnn_status take_sparse_features(const Parts *parts, int32_t type) {
    int32_t nodes = parts->dataset->types[type].count, width = integer_in(parts, X_SHAPE, 1);
    if (integer_in(parts, X_SHAPE, 0) != nodes || width < 1 || width > MAX_WIDTH) {
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                    "x_shape is [%d, %d], but must give %d nodes and 1 to %d features",
                    integer_in(parts, X_SHAPE, 0), width, nodes, MAX_WIDTH);
    }
    if (parts->of[X_DATA].count > MAX_ENTRIES) {
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                    "x_data is over the limit of %d values", MAX_ENTRIES);
    }
    TRY(expect_vector(parts, X_INDPTR, (int64_t)nodes + 1, "one more than the nodes"));
    TRY(expect_vector(parts, X_INDICES, parts->of[X_DATA].count, "as long as x_data"));
    Csr structure = {nodes, width, parts->of[X_INDPTR].data, parts->of[X_INDICES].data};
    return dataset_set_sparse_features(parts->dataset, type, structure, parts->of[X_DATA].data,
                                       (int32_t)parts->of[X_DATA].count);
}

static gnn_status take_positions(const Parts *parts, NodeType *nodes) {
    const Array *points = &parts->of[POSITIONS];
    const double *numbers = points->data;
    int32_t width;
    TRY(matrix_width(parts, POSITIONS, &width));
    if (points->shape[0] != nodes->count)
        return wrong_shape(parts, POSITIONS,
                           phrase("[%d, dimensions]: a point for each node", nodes->count).text);
    for (int64_t i = 0; i < points->count; i++) {
        if (fabs(numbers[i]) <= FLT_MAX) continue;
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA, "pos: row %lld is not finite",
                    (long long)(i / width));
    }
    nodes->positions = numbers, nodes->dimensions = width;
    return GNN_OK;
}

gnn_status take_features(Parts *parts, int32_t type) {
    NodeType *nodes = &parts->dataset->types[type];
    nodes->positions_fault = parts->faults[POSITIONS];
    if (parts->of[POSITIONS].data)
        TRY(defer_fault(parts, take_positions(parts, nodes), &nodes->positions_fault));
    int sparse_parts = 0;
    for (Part part = X_INDPTR; part <= X_SHAPE; part++) {
        sparse_parts += parts->of[part].data != NULL;
    }
    if (sparse_parts && (sparse_parts < 4 || parts->of[X].data)) {
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                    "features are either x, or all of x_indptr, x_indices, x_data and x_shape");
    }
    if (sparse_parts) return take_sparse_features(parts, type);
    if (!parts->of[X].data) return GNN_OK;
    int32_t width;
    TRY(matrix_width(parts, X, &width));
    return dataset_set_dense_features(parts->dataset, type, parts->of[X].data, width);
}

// Several splits stand side by side, as in PyG, or one under the other. A mask that has only one,
// as WikiCS's test mask does, is for all of them.
static gnn_status count_splits(Parts *parts, Part first, int64_t *splits) {
    int32_t examples = parts->dataset->examples;
    for (Part part = first; part < first + 3; part++) {
        Array *mask = &parts->of[part];
        if (!mask->data) continue;
        if (mask->rank == 2 && mask->shape[0] != examples && mask->shape[1] == examples)
            TRY(transpose_array(&parts->dataset->pool, mask, sizeof(int32_t)));
        int64_t own = mask->rank == 2 && mask->shape[0] == examples && mask->shape[1] > 1
                          ? mask->shape[1]
                          : 1;
        if (own == 1)
            TRY(expect_vector(parts, part, examples,
                              parts->dataset->target_level != PER_EDGE
                                  ? "true or false for each row of y"
                                  : "true or false for each edge"));
        if (own > MAX_SPLITS || (own > 1 && *splits > 1 && own != *splits))
            return wrong_shape(
                parts, part,
                phrase("of as many splits as the other masks, and at most %d", MAX_SPLITS).text);
        if (own > *splits) *splits = own;
    }
    return GNN_OK;
}

static gnn_status take_masks(Parts *parts, Part first) {
    Dataset *dataset = parts->dataset;
    int64_t splits = 0;
    TRY(count_splits(parts, first, &splits));
    for (int64_t s = 0; s < splits; s++) {
        uint8_t *roles;
        TRY(dataset_split(dataset, phrase("%d", (int)s).text, &roles));
        for (Part part = first; part < first + 3; part++) {
            const int32_t *mask = parts->of[part].data;
            bool is_shared = parts->of[part].count == dataset->examples;
            for (int32_t i = 0; mask && i < dataset->examples; i++) {
                int32_t value = mask[is_shared ? i : i * splits + s];
                if (value != 0 && value != 1) {
                    return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                                "%s[%d] is %d, but a mask holds only true and false",
                                MEMBERS[part].name, i, value);
                }
                roles[i] |= (uint8_t)(value << (part - first));
            }
        }
    }
    for (Part part = first; part < first + 3; part++) release_part(parts, part);
    return GNN_OK;
}

gnn_status take_targets(Parts *parts, int32_t type) {
    const Array *y = &parts->of[Y];
    Dataset *dataset = parts->dataset;
    int32_t width, nodes = dataset->types[type == OF_GRAPHS ? 0 : type].count,
                   graphs = dataset->members.rows;
    TRY(matrix_width(parts, Y, &width));
    if (y->shape[0] != (type == OF_GRAPHS ? graphs : nodes)) {
        Phrase of_node = phrase("each node (%d)", nodes),
               of_graph = phrase("each graph (%d)", graphs);
        Phrase wanted =
            !is_typed(dataset) ? phrase("%s or %s", of_node.text, of_graph.text)
            : parts->name
                ? of_node
                : phrase("%s; those of nodes go under their type, as in paper/y", of_graph.text);
        return FAIL(dataset->pool.error, GNN_ERROR_DATA, "y has %lld rows, but needs one for %s",
                    (long long)y->shape[0], wanted.text);
    }
    TRY(dataset_set_targets(dataset, type, y->data, width, y->stored.kind != 'f'));
    release_part(parts, Y);
    return take_masks(parts, TRAIN_MASK);
}

static gnn_status check_edge_targets(const Parts *parts, int32_t edges, int32_t *width) {
    for (Part part = EDGE_Y; part <= EDGE_TEST_MASK; part++) {
        if (parts->faults[part])
            return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA, "%s", parts->faults[part]);
    }
    TRY(matrix_width(parts, EDGE_Y, width));
    if (parts->of[EDGE_Y].shape[0] == edges) return GNN_OK;
    return wrong_shape(parts, EDGE_Y,
                       phrase("[%d] or [%d, targets]: a row for each edge", edges, edges).text);
}

gnn_status take_edge_targets(Parts *parts, int32_t set, Text *unused) {
    Dataset *dataset = parts->dataset;
    const Array *y = &parts->of[EDGE_Y];
    bool is_wanted = (y->data || parts->faults[EDGE_Y]) && dataset->target_kind == TARGETS_NONE;
    Part masks = TRAIN_MASK; // where it has no others
    for (Part part = EDGE_Y; part <= EDGE_TEST_MASK; part++) {
        if (!parts->of[part].data) continue;
        if (part != EDGE_Y) masks = EDGE_TRAIN_MASK;
        if (is_wanted) continue;
        text_list(unused, phrase("%s%s%s", parts->name ? parts->name : "", parts->name ? "/" : "",
                                 part_name(part))
                              .text);
        release_part(parts, part);
    }
    if (!is_wanted) return GNN_OK;
    int32_t width, edges = dataset->edge_sets[set].count;
    gnn_status status = check_edge_targets(parts, edges, &width);
    if (status) return defer_fault(parts, status, &dataset->class_fault);
    dataset->target_set = set, dataset->examples = edges;
    TRY(dataset_set_targets(dataset, OF_EDGES, y->data, width, y->stored.kind != 'f'));
    release_part(parts, EDGE_Y);
    return take_masks(parts, masks);
}

// A row has a part, a sender, a relation and a receiver. Each run of one part, and with node types
// of one relation, becomes a list.
static gnn_status take_held_out(Parts *parts) {
    Dataset *dataset = parts->dataset;
    const Array *array = &parts->of[HELD_OUT];
    const int32_t(*rows)[4] = array->data;
    bool typed = is_typed(dataset);
    if (array->rank != 2 || array->shape[1] != 4 || array->shape[0] > MAX_PAIRS)
        return wrong_shape(parts, HELD_OUT,
                           "[links, 4]: a part, a sender, a relation and a receiver");
    for (int64_t first = 0, end = 0; first < array->shape[0]; first = end) {
        int32_t part = rows[first][0], set = typed ? rows[first][2] : 0;
        while (end < array->shape[0] && rows[end][0] == part && (!typed || rows[end][2] == set))
            end++;
        bool fits = (part == 1 || part == 2) && set >= 0 && set < dataset->set_count;
        const EdgeSet *own = &dataset->edge_sets[fits ? set : 0];
        Edges links = {own->name, own->senders, own->receivers, .count = (int32_t)(end - first)};
        TRY_ARRAY(&dataset->pool, links.senders, links.count);
        TRY_ARRAY(&dataset->pool, links.receivers, links.count);
        if (!typed && rows[0][2] != -1) TRY_ARRAY(&dataset->pool, links.types, links.count);
        for (int32_t i = 0; i < links.count; i++) {
            const int32_t *row = rows[first + i];
            if (!fits || (uint32_t)row[1] >= (uint32_t)dataset->types[own->senders].count ||
                (uint32_t)row[3] >= (uint32_t)dataset->types[own->receivers].count ||
                (links.types ? (uint32_t)row[2] >= MAX_RELATIONS : !typed && row[2] != -1))
                return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                            "row %lld of held_out_links is %d, %d, %d, %d, which is not the part 1 "
                            "or 2, a sender, a relation and a receiver of this graph",
                            (long long)(first + i), row[0], row[1], row[2], row[3]);
            links.senders[i] = row[1], links.receivers[i] = row[3];
            if (links.types) links.types[i] = row[2];
        }
        TRY(dataset_hold_out(dataset, part, &links));
    }
    release_part(parts, HELD_OUT);
    return GNN_OK;
}

gnn_status take_file_parts(Parts *parts) {
    Dataset *dataset = parts->dataset;
    const Array *splits = &parts->of[SPLIT_NAMES], *classes = &parts->of[CLASS_NAMES];
    TRY(take_atoms(parts));
    if (parts->of[HELD_OUT].data) TRY(take_held_out(parts));
    dataset->split_note = parts->of[SPLIT_NOTE].data;
    for (int32_t s = 0;
         holds_strings(splits) && splits->count == dataset->split_count && s < splits->count; s++) {
        char *name = ((char **)splits->data)[s];
        make_printable(name);
        dataset->splits[s].name = name;
    }
    if (classes->data && classes->stored.kind != 'f' && classes->count >= dataset->classes)
        dataset->class_names = names_in(classes);
    const Array *columns = &parts->of[COLUMNS];
    if (columns->data && (!holds_strings(columns) || columns->count != 1))
        return wrong_shape(parts, COLUMNS, "one string");
    if (columns->data) TRY(headers_read(dataset, *(char **)columns->data));
    return take_names(parts, GRAPH_IDS, dataset->members.rows, &dataset->graph_ids);
}
