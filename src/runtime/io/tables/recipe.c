// Reads a recipe's files, with one set of ids for each node type.
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/ingredients.h"

// ---- Node types ----

static int32_t find_type(const Assembly *a, const char *name, size_t length) {
    int32_t t = 0;
    while (name && t < a->type_count &&
           (strncmp(a->type_names[t], name, length) != 0 || a->type_names[t][length]))
        t++;
    return t;
}

static gnn_status add_type(Assembly *a, const char *name, size_t length) {
    if (find_type(a, name, length) < a->type_count) return GNN_OK;
    if (a->type_count == MAX_NODE_TYPES)
        return REFUSE(a->reading, "its node types are over the limit of %d", MAX_NODE_TYPES);
    if (!length || memchr(name, '/', length))
        return REFUSE(a->reading, "a node type's name cannot be empty or have a slash");
    TRY_RESERVE(&a->reading->scratch, a->type_names, a->type_count + 1);
    char *copy;
    TRY_POOL(copy, pool_format(&a->reading->dataset->pool, "%.*s", (int)length, name));
    a->type_names[a->type_count++] = copy;
    return GNN_OK;
}

static gnn_status add_types_of(Assembly *a, int32_t r) {
    const char *name = a->recipe->edges[r].relation;
    if (!name)
        return REFUSE(
            a->reading,
            "each of several files of edges needs a relation, such as author/writes/paper");
    const char *middle = strchr(name, '/'), *last = strrchr(name, '/');
    if (!middle || middle + 1 >= last || strchr(middle + 1, '/') != last)
        return REFUSE(a->reading,
                      "the relation '%s' must have three parts, as author/writes/paper has",
                      shown_phrase(name).text);
    for (int32_t before = 0; before < r; before++) {
        if (strcmp(name, a->recipe->edges[before].relation) == 0)
            return REFUSE(a->reading, "it has the relation %s twice", name);
    }
    TRY(add_type(a, name, (size_t)(middle - name)));
    return add_type(a, last + 1, strlen(last + 1));
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static gnn_status list_types(Assembly *a) {
    const Recipe *recipe = a->recipe;
    bool is_typed = recipe->edge_files > 1 || recipe->edges[0].relation;
    for (int32_t r = 0; is_typed && r < recipe->edge_files; r++) TRY(add_types_of(a, r));
    for (int32_t n = 0; n < recipe->node_files; n++) {
        const char *type = recipe->nodes[n].type;
        if (type && !is_typed)
            return REFUSE(a->reading, "nodes have the type %s, so the edges need a relation",
                          shown_phrase(type).text);
        if (type) TRY(add_type(a, type, strlen(type)));
    }
    if (a->type_count) qsort(a->type_names, (size_t)a->type_count, sizeof *a->type_names, by_text);
    if (!is_typed) TRY_ZEROS(&a->reading->scratch, a->type_names, a->type_count = 1);
    TRY_ARRAY(&a->reading->scratch, a->ids, a->type_count);
    for (int32_t t = 0; t < a->type_count; t++) {
        a->ids[t] = new_ids(a->reading);
        a->ids[t].is_text = recipe->has_text_ids || a->has_local_ids;
    }
    return GNN_OK;
}

// ---- Reading ----

static gnn_status count_rows(Assembly *a, const NodeRows *rows, int64_t count) {
    Ids *ids = rows->ids;
    const File *file = rows->spec->file ? rows->spec->file : a->recipe->file;
    if (ids->rows >= 0 && ids->rows != count) {
        return REFUSE_FILE(a->reading, file, "it has %lld rows and no ids, but %s has %lld%s",
                           (long long)count, ids->rows_file->path, (long long)ids->rows,
                           llabs(count - ids->rows) == 1 ? "; is one of them a header?" : "");
    }
    ids->has_nameless_rows |= rows->spec->file != NULL;
    ids->may_count_header =
        rows->roles.sheet.starts_as_pandas && (ids->rows < 0 || ids->may_count_header);
    ids->rows = count;
    if (!ids->rows_file) ids->rows_file = file;
    return GNN_OK;
}

static bool are_of_one_type(const NodeFile *a, const NodeFile *b) {
    return a->is_of_graphs || b->is_of_graphs || !a->type || !b->type ||
           strcmp(a->type, b->type) == 0;
}

// Files of features are read first.
static void find_rivals(const Assembly *a, NodeFile *spec) {
    for (int32_t n = 0; n < a->recipe->node_files; n++) {
        const NodeFile *other = &a->recipe->nodes[n];
        const NodeRows *rows = &a->nodes[n];
        if (other == spec || !are_of_one_type(spec, other)) continue;
        spec->has_rival_labels |= spec->holds != HOLDS_LABELS && !spec->is_of_graphs &&
                                  (other->holds == HOLDS_LABELS || other->is_of_graphs);
        spec->has_rival_features |=
            rows->x.columns || (rows->roles.features.count && !rows->roles.sheet.has_header);
    }
}

static gnn_status read_nodes(Assembly *a, NodeFile *spec, NodeRows *rows) {
    find_rivals(a, spec);
    int32_t type = find_type(a, spec->type, spec->type ? strlen(spec->type) : 0);
    *rows = (NodeRows){spec,
                       spec->is_of_graphs ? &a->graphs : &a->ids[type],
                       &a->graphs,
                       a->has_local_ids && !spec->is_of_graphs,
                       spec->is_of_graphs ? OF_GRAPHS : type,
                       .count = 0};
    if (spec->holds == HOLDS_COUNT) return count_rows(a, rows, spec->count);
    if (spec->holds >= HOLDS_TRAIN) return GNN_OK;
    TRY(read_node_file(a->reading, rows));
    if (is_typeless(a, spec))
        return rows->keys ? REFUSE(a->reading, "say in a manifest which node type it is about")
                          : GNN_OK;
    if (rows->keys && lists_all_nodes(rows) && !spec->is_of_graphs &&
        !a->recipe->adds_unlisted_nodes && !rows->ids->closed_by)
        rows->ids->closed_by = spec->file;
    // Rows of labels without ids may be those of graphs, which are not yet counted.
    return rows->keys || (a->graphs.is_decided && spec->holds == HOLDS_LABELS)
               ? GNN_OK
               : count_rows(a, rows, rows->count);
}

// A table of nodes has the first claim to a column that --label names.
static bool are_labels_left_for_edges(const Assembly *a) {
    const Schema *model = a->reading->expected;
    for (int32_t n = 0; n < a->recipe->node_files; n++) {
        if (a->nodes[n].roles.labels.count && !model) return false;
    }
    return model ? model->targets.level == PER_EDGE : a->reading->options.of[OPTION_LABEL] != NULL;
}

static gnn_status read_edges(Assembly *a, EdgeFile *spec, EdgeRows *rows) {
    spec->may_have_labels = are_labels_left_for_edges(a);
    const char *name = spec->relation, *last = name ? strrchr(name, '/') + 1 : NULL;
    Edges *edges = &rows->edges;
    edges->sender_type = find_type(a, name, name ? strcspn(name, "/") : 0);
    edges->receiver_type = find_type(a, last, last ? strlen(last) : 0);
    if (name) TRY_POOL(edges->name, pool_string(&a->reading->dataset->pool, name));
    rows->senders = &a->ids[edges->sender_type];
    rows->receivers = &a->ids[edges->receiver_type];
    rows->types = new_ids(a->reading);
    return read_edge_file(a->reading, spec, rows);
}

static int64_t count_uses(const Assembly *a, const Ids *ids, int32_t key) {
    int64_t uses = 0;
    for (const EdgeRows *rows = a->edges; rows < a->edges + a->recipe->edge_files; rows++) {
        for (int32_t e = 0; e < rows->edges.count; e++)
            uses += (rows->senders == ids && rows->edges.senders[e] == key) +
                    (rows->receivers == ids && rows->edges.receivers[e] == key);
    }
    for (const NodeRows *rows = a->nodes; rows < a->nodes + a->recipe->node_files; rows++) {
        for (int32_t r = 0; rows->ids == ids && rows->keys && r < rows->count; r++)
            uses += rows->keys[r] == key;
    }
    return uses;
}

static bool is_first_edge_alone(const Assembly *a, const EdgeRows *rows) {
    return count_uses(a, rows->senders, *rows->edges.senders) <= 1 &&
           count_uses(a, rows->receivers, *rows->edges.receivers) <= 1;
}

static gnn_status refuse_doubt(const Assembly *a, const Doubt *doubt, const char *example) {
    return REFUSE_FILE(a->reading, doubt->file,
                       "line %lld, which starts with '%s', may be a header or data, since no other "
                       "line has its ids; give the "
                       "file the header %s, or say \"header\" in a manifest",
                       (long long)doubt->line, doubt->text.text, example);
}

static gnn_status settle_doubts(const Assembly *a) {
    for (const EdgeRows *rows = a->edges; rows < a->edges + a->recipe->edge_files; rows++) {
        if (rows->doubt.file && is_first_edge_alone(a, rows))
            return refuse_doubt(a, &rows->doubt, "source,target");
        if (rows->starts_as_pandas && rows->edges.count > 2 && is_first_edge_alone(a, rows))
            dataset_note(a->reading->dataset,
                         "the first edge, from 0 to 1, touches no other; is it pandas's header?");
    }
    for (const NodeRows *rows = a->nodes; rows < a->nodes + a->recipe->node_files; rows++) {
        if (rows->doubt.file && !rows->spec->is_of_graphs &&
            count_uses(a, rows->ids, *rows->keys) <= 1)
            return refuse_doubt(a, &rows->doubt, "id,label");
    }
    return GNN_OK;
}

static gnn_status read_all(Assembly *a) {
    const Recipe *recipe = a->recipe;
    TRY_ZEROS(&a->reading->scratch, a->nodes, recipe->node_files);
    TRY_ZEROS(&a->reading->scratch, a->edges, recipe->edge_files);
    for (Holds holds = 0; holds <= HOLDS_COUNT; holds++) {
        for (int32_t n = 0; n < recipe->node_files; n++) {
            if (recipe->nodes[n].holds == holds)
                TRY(read_nodes(a, &recipe->nodes[n], &a->nodes[n]));
        }
    }
    for (int32_t r = 0; r < recipe->edge_files; r++)
        TRY(read_edges(a, &recipe->edges[r], &a->edges[r]));
    return settle_doubts(a);
}

// The first rows of the edges tell what all the files' ids are ids of.
static gnn_status preview_edges(Assembly *a, Recipe *recipe) {
    Reading *reading = a->reading;
    const EdgeFile *first = recipe->edges;
    FileKind kind;
    Roles roles;
    bool is_decided = false;
    TRY(file_kind(&reading->files, first->file, &kind));
    if (kind == FILE_TEXT)
        TRY(preview_table(reading, first->file, first->dialect, decide_edge_roles, first, &roles,
                          &is_decided));
    a->has_local_ids = is_decided && has_role(&roles, COLUMN_GRAPH);
    if (a->has_local_ids && !recipe->node_files)
        return REFUSE(
            reading,
            "it has a column for the graph, so a table of nodes must give each node's graph too");
    return find_two_kinds(reading, is_decided ? &roles : NULL, recipe);
}

gnn_status follow_recipe(Reading *reading, Recipe *recipe) {
    Assembly a = {reading, recipe, .graphs = new_ids(reading)};
    reading->has_tables = true;
    if (recipe->edge_files > MAX_RELATIONS)
        return REFUSE(reading, "its relations are over the limit of %d", MAX_RELATIONS);
    TRY(preview_edges(&a, recipe));
    reading->files.current = recipe->file;
    TRY(list_types(&a));
    TRY(read_all(&a));
    reading->files.current = NULL;
    if (!reading->expected) TRY(check_options_matched(reading));
    return assemble(&a);
}
