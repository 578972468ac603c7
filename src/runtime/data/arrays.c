#include "runtime/data/arrays.h"

#include "runtime/base/limits.h"
#include "runtime/data/edges.h"
#include "runtime/data/ids.h"

#define MISUSE(error, ...) FAIL(error, GNN_ERROR_USAGE, __VA_ARGS__)

// ---- Reals ----

static gnn_status check_layout(const char *name, const void *data, int64_t count,
                               gnn_real_type type, int64_t stride, gnn_error *error) {
    if (type != GNN_FLOAT && type != GNN_DOUBLE)
        return MISUSE(error, "%s: the type must be GNN_FLOAT or GNN_DOUBLE", name);
    if (!data && count) return MISUSE(error, "%s: the data is NULL", name);
    if ((uintptr_t)data % dtype_bytes(dtype_for(type)))
        return MISUSE(error, "%s: the data is not aligned for its type", name);
    if (stride < 0 || stride > INT32_MAX)
        return MISUSE(error, "%s: a stride must be from 0 to %d", name, INT32_MAX);
    return GNN_OK;
}

gnn_status check_matrix(const gnn_matrix *given, const char *name, int64_t rows, int64_t width,
                        gnn_matrix *matrix, gnn_error *error) {
    if (!given) return MISUSE(error, "%s are needed, and they are NULL", name);
    if (given->rows != rows) {
        return MISUSE(error, "%s have %lld rows, and need %lld", name, (long long)given->rows,
                      (long long)rows);
    }
    if (width != ANY_SIZE && given->width != width) {
        return MISUSE(error, "%s have width %lld, and need %lld", name, (long long)given->width,
                      (long long)width);
    }
    if (given->width < 1 || given->width > MAX_WIDTH)
        return MISUSE(error, "%s need a width from 1 to %d", name, MAX_WIDTH);
    TRY(check_layout(name, given->data, rows, given->type, given->row_stride, error));
    TRY(check_layout(name, given->data, rows, given->type, given->column_stride, error));
    *matrix = *given;
    if (!matrix->column_stride || matrix->width == 1) matrix->column_stride = 1;
    if (!matrix->row_stride)
        matrix->row_stride = matrix->width * (given->column_stride ? given->column_stride : 1);
    if (matrix->column_stride > 1 || matrix->row_stride >= matrix->width || rows < 2) return GNN_OK;
    return MISUSE(error, "%s have a row stride of %lld, under their width of %lld", name,
                  (long long)matrix->row_stride, (long long)matrix->width);
}

gnn_status check_buffer(gnn_buffer *given, const char *name, int64_t rows, int64_t width,
                        gnn_buffer *buffer, gnn_error *error) {
    if (!given) return MISUSE(error, "%s needs a buffer", name);
    given->rows = rows;
    given->width = width;
    *buffer = *given;
    TRY(check_layout(name, given->data, given->capacity, given->type, given->row_stride, error));
    if (!buffer->row_stride) buffer->row_stride = width;
    if (buffer->row_stride < width) {
        return MISUSE(error, "%s has width %lld, over its buffer's row stride of %lld", name,
                      (long long)width, (long long)buffer->row_stride);
    }
    int64_t needed = rows ? (rows - 1) * buffer->row_stride + width : 0;
    if (buffer->capacity >= needed) return GNN_OK;
    return MISUSE(error, "%s, of %lld x %lld, needs room for %lld numbers; its buffer has %lld",
                  name, (long long)rows, (long long)width, (long long)needed,
                  (long long)buffer->capacity);
}

void read_row(const gnn_matrix *matrix, int64_t row, Numbers to) {
    Numbers all = {(void *)matrix->data, dtype_for(matrix->type)};
    Numbers from = numbers_from(all, row * matrix->row_stride);
    if (matrix->column_stride == 1) {
        copy_numbers(to, from, matrix->width);
        return;
    }
    for (int64_t c = 0; c < matrix->width; c++)
        set_number(to, c, number_at(from, c * matrix->column_stride));
}

void write_row(const gnn_buffer *buffer, int64_t row, Numbers from) {
    Numbers all = {buffer->data, dtype_for(buffer->type)};
    copy_numbers(numbers_from(all, row * buffer->row_stride), from, buffer->width);
}

gnn_status copy_matrix(Pool *pool, const gnn_matrix *given, const char *name, int64_t rows,
                       int64_t width, Numbers *copy) {
    gnn_matrix matrix;
    TRY(check_matrix(given, name, rows, width, &matrix, pool->error));
    if (matrix.on_device) return MISUSE(pool->error, "%s must be in the CPU's memory", name);
    TRY_POOL(copy->data, pool_array(pool, rows * matrix.width, dtype_bytes(copy->dtype)));
    for (int64_t r = 0; r < rows; r++) read_row(&matrix, r, numbers_from(*copy, r * matrix.width));
    return GNN_OK;
}

// ---- Graphs ----

static gnn_status check_count(const char *name, int64_t count, int64_t most, gnn_error *error) {
    if (count >= 0 && count <= most) return GNN_OK;
    return MISUSE(error, "the graph's %s is %lld, outside the limits of 0 to %lld", name,
                  (long long)count, (long long)most);
}

gnn_status check_graph(const gnn_graph *graph, gnn_error *error) {
    TRY(check_count("count of nodes", graph->nodes, MAX_NODES, error));
    TRY(check_count("count of edges", graph->edges, MAX_ENTRIES, error));
    TRY(check_count("count of graphs", graph->graphs, MAX_NODES, error));
    TRY(check_count("count of pairs", graph->pairs, MAX_PAIRS, error));
    if (graph->pairs && (!graph->pair_senders || !graph->pair_receivers))
        return MISUSE(error, "pairs need pair_senders and pair_receivers");
    TRY(check_count("id_stride", graph->id_stride, INT32_MAX, error));
    const void *arrays[] = {graph->senders,        graph->receivers,  graph->starts,
                            graph->batch,          graph->edge_types, graph->pair_senders,
                            graph->pair_receivers, graph->pair_types};
    for (size_t i = 0; i < COUNT(arrays); i++) {
        if (!arrays[i]) continue;
        if (graph->id_bits != 32 && graph->id_bits != 64)
            return MISUSE(error, "the graph's id_bits must be 32 or 64, not %d", graph->id_bits);
        if ((uintptr_t)arrays[i] & (uintptr_t)(graph->id_bits / 8 - 1))
            return MISUSE(error, "the graph's arrays are not aligned for %d bits", graph->id_bits);
    }
    int given = !!graph->senders + !!graph->receivers + !!graph->starts;
    if (given == 3 || (graph->edges && given < 2)) {
        return MISUSE(error,
                      "a graph needs senders and receivers, or else starts and one of those");
    }
    return GNN_OK;
}

typedef struct Ids {
    const char *name, *counted;
    const void *data;
    int64_t count, stride, bound;
} Ids;

static gnn_status narrow_ids(Pool *pool, int bits, Ids ids, int32_t **narrow) {
    TRY_ARRAY(pool, *narrow, ids.count);
    int32_t *to = *narrow;
    for (int64_t i = 0; ids.data && i < ids.count; i++) {
        int64_t id = id_at(ids.data, bits, i * ids.stride);
        to[i] = (int32_t)id;
        if ((uint64_t)id < (uint64_t)ids.bound) continue;
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "%s[%lld] is %lld, which is out of range: there are %lld %s, counted from 0",
                    ids.name, (long long)i, (long long)id, (long long)ids.bound, ids.counted);
    }
    return GNN_OK;
}

// The node that each edge is grouped under.
static gnn_status expand_starts(Pool *pool, const gnn_graph *graph, int32_t **ends) {
    TRY_ARRAY(pool, *ends, graph->edges);
    for (int64_t node = 0, e = 0; node <= graph->nodes; node++) {
        int64_t start = id_at(graph->starts, graph->id_bits, node);
        if (start < (node == graph->nodes ? graph->edges : e) ||
            start > (node ? graph->edges : 0)) {
            return FAIL(pool->error, GNN_ERROR_DATA,
                        "starts[%lld] is %lld, but they must rise from 0 to the count of edges, "
                        "%lld",
                        (long long)node, (long long)start, (long long)graph->edges);
        }
        while (e < start) (*ends)[e++] = (int32_t)node - 1;
    }
    return GNN_OK;
}

static gnn_status narrow_ends(Pool *pool, const gnn_graph *graph, const char *name, const void *ids,
                              int32_t **ends) {
    if (!ids && graph->starts) return expand_starts(pool, graph, ends);
    int64_t stride = graph->id_stride ? graph->id_stride : 1;
    return narrow_ids(pool, graph->id_bits,
                      (Ids){name, "nodes", ids, graph->edges, stride, graph->nodes}, ends);
}

static gnn_status take_edges(Dataset *dataset, const gnn_graph *graph) {
    Pool *pool = &dataset->pool;
    int32_t *senders, *receivers, *types, known = dataset->relations;
    Numbers weights = {NULL, dataset->dtype};
    TRY(narrow_ends(pool, graph, "senders", graph->senders, &senders));
    TRY(narrow_ends(pool, graph, "receivers", graph->receivers, &receivers));
    if (graph->edge_weights)
        TRY(copy_matrix(pool, graph->edge_weights, "the edge weights", graph->edges, 1, &weights));
    EdgeList list = {.source = "the graph",
                     .count = (int32_t)graph->edges,
                     .senders = senders,
                     .receivers = receivers,
                     .weights = weights,
                     .is_given_up = true};
    TRY(dataset_set_edges(dataset, &list, 1));
    pool_release(pool, weights.data);
    if (!graph->edge_types) return GNN_OK;
    Ids given = {"edge_types",
                 known ? "relations" : "relations at most",
                 graph->edge_types,
                 graph->edges,
                 1,
                 known ? known : MAX_RELATIONS};
    TRY(narrow_ids(pool, graph->id_bits, given, &types));
    TRY(dataset_set_edge_types(dataset, types));
    pool_release(pool, types);
    return GNN_OK;
}

static gnn_status take_batch(Dataset *dataset, const gnn_graph *graph) {
    if (!graph->batch && graph->graphs <= 1) return dataset_set_graphs(dataset, NULL);
    if (!graph->batch && dataset->nodes)
        return MISUSE(dataset->pool.error, "%lld graphs need a batch array",
                      (long long)graph->graphs);
    int32_t *batch;
    Ids given = {"batch", graph->graphs ? "graphs" : "graphs at most", graph->batch, dataset->nodes,
                 1,       graph->graphs ? graph->graphs : MAX_NODES};
    TRY(narrow_ids(&dataset->pool, graph->id_bits, given, &batch));
    dataset->members.rows = (int32_t)graph->graphs;
    TRY(dataset_set_graphs(dataset, batch));
    pool_release(&dataset->pool, batch);
    return GNN_OK;
}

gnn_status dataset_take_graph(Dataset *dataset, const gnn_graph *graph) {
    if (graph->nodes_by_type || graph->edges_by_relation) {
        return MISUSE(dataset->pool.error,
                      "nodes_by_type and edges_by_relation are for a model that has node types");
    }
    TRY(dataset_add_nodes(dataset, NULL, graph->nodes));
    TRY(take_edges(dataset, graph));
    return take_batch(dataset, graph);
}

// Within their types.
static gnn_status narrow_pairs(Dataset *dataset, const gnn_graph *graph, Ids ends[2],
                               const int32_t types[2], int32_t **narrow[2]) {
    for (int end = 0; end < 2; end++) {
        ends[end].counted = "nodes";
        ends[end].stride = graph->id_stride ? graph->id_stride : 1;
        ends[end].bound = dataset->types[types[end]].count;
        TRY(narrow_ids(&dataset->pool, graph->id_bits, ends[end], narrow[end]));
    }
    return GNN_OK;
}

gnn_graph relation_as_graph(const gnn_graph *graph, int32_t relation) {
    const gnn_edge_list *list = &graph->edges_by_relation[relation];
    return (gnn_graph){sizeof *graph,
                       .edges = list->edges,
                       .id_bits = graph->id_bits,
                       .senders = list->senders,
                       .receivers = list->receivers,
                       .id_stride = graph->id_stride,
                       .edge_weights = list->weights};
}

static gnn_status take_relation(Dataset *dataset, const EdgeSchema *set, const gnn_graph *own,
                                Edges *edges) {
    Numbers weights = {NULL, dataset->dtype};
    TRY(check_graph(own, dataset->pool.error));
    *edges = (Edges){set->name, set->senders, set->receivers, .count = (int32_t)own->edges};
    Ids ends[] = {{"senders", .data = own->senders, .count = own->edges},
                  {"receivers", .data = own->receivers, .count = own->edges}};
    TRY(narrow_pairs(dataset, own, ends, (int32_t[]){set->senders, set->receivers},
                     (int32_t * *[]){&edges->senders, &edges->receivers}));
    if (own->edge_weights)
        TRY(copy_matrix(&dataset->pool, own->edge_weights, "the weights", own->edges, 1, &weights));
    edges->weights = weights.data;
    return GNN_OK;
}

gnn_status dataset_take_typed_graph(Dataset *dataset, const Schema *schema, const gnn_graph *graph,
                                    bool may_mirror) {
    Edges *lists;
    int32_t count = 0;
    for (int32_t t = 0; t < schema->type_count; t++)
        TRY(dataset_add_nodes(dataset, schema->types[t].name, graph->nodes_by_type[t]));
    TRY_ARRAY(&dataset->pool, lists, schema->set_count);
    for (int32_t s = 0; s < schema->set_count; s++) {
        const EdgeSchema *set = &schema->edge_sets[s];
        gnn_graph own = relation_as_graph(graph, s);
        if (may_mirror && !own.edges && strstr(set->name, "/rev_")) continue;
        gnn_status status = take_relation(dataset, set, &own, &lists[count++]);
        if (status) name_subject(dataset->pool.error, set->name);
        TRY(status);
    }
    TRY(dataset_take_edges(dataset, lists, count));
    return take_batch(dataset, graph);
}

gnn_status take_pairs(Dataset *dataset, int32_t set, int32_t relation_count, const gnn_graph *graph,
                      Pairs *pairs) {
    int32_t types[] = {dataset->edge_sets[set].senders, dataset->edge_sets[set].receivers};
    Ids ends[] = {{"pair_senders", .data = graph->pair_senders, .count = graph->pairs},
                  {"pair_receivers", .data = graph->pair_receivers, .count = graph->pairs}};
    *pairs = (Pairs){.count = (int32_t)graph->pairs};
    TRY(narrow_pairs(dataset, graph, ends, types,
                     (int32_t * *[]){&pairs->senders, &pairs->receivers}));
    Ids relations = {
        "pair_types",  "relations, with their reverses", graph->pair_types, graph->pairs, 1,
        relation_count};
    if (graph->pairs && !graph->pair_types && relation_count > 2)
        return MISUSE(dataset->pool.error, "the model scores triples, so pairs need pair_types");
    if (graph->pair_types && !relation_count)
        return MISUSE(dataset->pool.error, "the model has no use for pair_types");
    if (graph->pair_types)
        TRY(narrow_ids(&dataset->pool, graph->id_bits, relations, &pairs->types));
    for (int32_t i = 0; is_typed(dataset) && i < pairs->count; i++) {
        pairs->senders[i] += dataset->types[types[0]].first;
        pairs->receivers[i] += dataset->types[types[1]].first;
    }
    return GNN_OK;
}

// ---- What training needs ----

static gnn_status take_targets(Dataset *dataset, const gnn_dataset_arrays *arrays, int id_bits) {
    Pool *pool = &dataset->pool;
    int32_t examples = arrays->per_graph ? dataset->members.rows : dataset->nodes;
    Numbers y = {NULL, DTYPE_F64};
    if (arrays->per_graph && !dataset->is_set)
        return MISUSE(pool->error, "targets for each graph need a batch array");
    if (arrays->targets) {
        if (arrays->labels) return MISUSE(pool->error, "give labels or targets, and not both");
        TRY(copy_matrix(pool, arrays->targets, "the targets", examples, ANY_SIZE, &y));
    } else {
        if (id_bits != 32 && id_bits != 64)
            return MISUSE(pool->error, "labels need the graph's id_bits to be 32 or 64");
        TRY_POOL(y.data, pool_array(pool, examples, sizeof(double)));
        for (int32_t i = 0; i < examples; i++)
            set_number(y, i, (double)id_at(arrays->labels, id_bits, i));
    }
    TRY(dataset_set_targets(dataset, arrays->per_graph ? OF_GRAPHS : 0, y.data,
                            arrays->targets ? (int32_t)arrays->targets->width : 1,
                            !arrays->targets));
    pool_release(pool, y.data);
    return GNN_OK;
}

static gnn_status take_roles(Dataset *dataset, const uint8_t *given) {
    _Static_assert((int)GNN_TRAIN == ROLE_TRAIN && (int)GNN_VAL == ROLE_VAL &&
                       (int)GNN_TEST == ROLE_TEST,
                   "roles are copied as they are");
    uint8_t *roles;
    TRY(dataset_split(dataset, "0", &roles));
    for (int32_t i = 0; i < dataset->examples; i++) {
        roles[i] = given[i];
        if (given[i] <= (GNN_TRAIN | GNN_VAL | GNN_TEST)) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "roles[%d] is %d, and not GNN_TRAIN, GNN_VAL, GNN_TEST or 0", i, given[i]);
    }
    return GNN_OK;
}

gnn_status dataset_take_arrays(Dataset *dataset, const gnn_dataset_arrays *arrays, int id_bits) {
    Pool *pool = &dataset->pool;
    Numbers copy = {NULL, dataset->dtype};
    if (arrays->features) {
        TRY(copy_matrix(pool, arrays->features, "the features", dataset->nodes, ANY_SIZE, &copy));
        TRY(dataset_set_dense_features(dataset, 0, copy.data, (int32_t)arrays->features->width));
    }
    if (arrays->edge_features) {
        TRY(copy_matrix(pool, arrays->edge_features, "the edge features",
                        csr_entries(&dataset->edges), ANY_SIZE, &copy));
        TRY(dataset_set_edge_attr(dataset, 0, copy, (int32_t)arrays->edge_features->width));
    }
    if (!arrays->labels && !arrays->targets)
        return arrays->roles ? MISUSE(pool->error, "roles need labels or targets") : GNN_OK;
    TRY(take_targets(dataset, arrays, id_bits));
    return arrays->roles ? take_roles(dataset, arrays->roles) : GNN_OK;
}
