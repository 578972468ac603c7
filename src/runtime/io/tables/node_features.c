// Gives each node type the features that a recipe's files hold for it, and for its nodes' graphs.
#include "runtime/io/tables/ingredients.h"

static bool has_features(const NodeRows *rows) {
    return rows->x.columns || rows->roles.features.count;
}

// Gives NULL where the rows are all the nodes or graphs, in order.
static gnn_status list_rows(Assembly *a, const NodeRows *rows, int32_t **row_of_place) {
    int32_t count = rows->ids->count;
    bool is_in_order = rows->count == count;
    *row_of_place = NULL;
    for (int32_t r = 0; is_in_order && rows->keys && r < rows->count; r++)
        is_in_order = rows->keys[r] == r;
    if (is_in_order) return GNN_OK;
    TRY_ARRAY(&a->reading->scratch, *row_of_place, count);
    memset(*row_of_place, -1, (size_t)count * sizeof **row_of_place);
    for (int32_t r = 0; r < rows->count; r++) (*row_of_place)[rows->keys ? rows->keys[r] : r] = r;
    return GNN_OK;
}

// Each node gets the row of its graph.
static gnn_status list_graph_rows(Assembly *a, const NodeRows *rows, const NodeType *type,
                                  int32_t **row_of_node) {
    int32_t *row_of_graph, *graph_of_node;
    TRY(list_rows(a, rows, &row_of_graph));
    TRY(dataset_graph_of_node(a->reading->dataset, &a->reading->scratch, &graph_of_node));
    *row_of_node = graph_of_node + type->first;
    for (int32_t i = 0; row_of_graph && i < type->count; i++)
        (*row_of_node)[i] = row_of_graph[(*row_of_node)[i]];
    return GNN_OK;
}

static gnn_status check_is_complete(Assembly *a, const NodeRows *rows, const NodeType *type) {
    if (rows->count == type->count || rows->type == OF_GRAPHS) return GNN_OK;
    if (lists_all_nodes(rows) && !a->recipe->adds_unlisted_nodes)
        return expect_rows(a->reading, &(Matrix){.rows = rows->count}, type->count, "nodes");
    dataset_note(a->reading->dataset, "%d nodes are not in %s, and have %s and no label",
                 type->count - rows->count, rows->spec->file->path,
                 rows->roles.sheet.has_header ? "missing cells" : "zeros for features");
    return GNN_OK;
}

static gnn_status give_to_type(Assembly *a, int32_t t, FeatureSource *sources) {
    Reading *reading = a->reading;
    NodeType *type = &reading->dataset->types[t];
    NodeRows *nameless = NULL;
    int32_t count = 0;
    for (NodeRows *rows = a->nodes; rows < a->nodes + a->recipe->node_files; rows++) {
        const Roles *roles = &rows->roles;
        if (rows->type == t && roles->sheet.has_header && has_role(roles, COLUMN_ID) &&
            *name_of(roles, roles->holder[COLUMN_ID]) &&
            (!type->header.keys[KEY_ID] || has_features(rows)))
            TRY_POOL(
                type->header.keys[KEY_ID],
                pool_string(&reading->dataset->pool, name_of(roles, roles->holder[COLUMN_ID])));
        if (!has_features(rows) ||
            (rows->type != t && (rows->type != OF_GRAPHS || !reading->dataset->is_set)))
            continue;
        reading->files.current = rows->spec->file;
        if (nameless || (count && !roles->sheet.has_header))
            return REFUSE(
                reading,
                "another file gives these nodes features too; say in a manifest which to take");
        if (!roles->sheet.has_header) nameless = rows;
        TRY(check_is_complete(a, rows, type));
        int32_t *list;
        TRY(rows->type == t ? list_rows(a, rows, &list) : list_graph_rows(a, rows, type, &list));
        sources[count++] = (FeatureSource){&rows->roles, list};
        // The next type needs a graph's cells too.
        for (int32_t i = 0; rows->type != t && i < roles->features.count; i++)
            series_of(roles, roles->features.items[i])->uses++;
    }
    if (nameless && nameless->x.columns)
        return give_features(reading, t, &nameless->x, nameless->keys);
    if (!count) return GNN_OK;
    void *values;
    int32_t width;
    TRY(pack_features(sources, count, type->count, &type->header, &values, &width));
    return dataset_set_dense_features(reading->dataset, t, values, width);
}

gnn_status give_all_features(Assembly *a) {
    FeatureSource *sources;
    TRY_ARRAY(&a->reading->scratch, sources, a->recipe->node_files);
    for (int32_t t = 0; t < a->type_count; t++) TRY(give_to_type(a, t, sources));
    return GNN_OK;
}
