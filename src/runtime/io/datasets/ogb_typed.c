// OGB's raw layout for graphs with node types, such as ogbn-mag, as a recipe.
#include <string.h>

#include "runtime/io/tables/recipe.h"

static const Dialect DIALECT = {',', '.', NO, .keeps_empty = true};

static bool claims(const File *file) {
    return strcmp(file->name, "num-node-dict.csv") == 0;
}

static gnn_status add_files_of(Reading *reading, Recipe *recipe, const char *type) {
    static const char *const folders[] = {"node-feat", "node-label"}, *const parts[] = {
                                                                          "train", "valid", "test"};
    Files *files = &reading->files;
    NodeFile nodes = {.type = type, .dialect = DIALECT, .id = {true, NULL, -1}};
    char *path;
    for (size_t i = 0; i < COUNT(folders); i++) {
        nodes.holds = i ? HOLDS_LABELS : HOLDS_FEATURES;
        TRY_POOL(path,
                 pool_format(&reading->scratch, "%s/%s/%s.csv", folders[i], type, folders[i]));
        TRY(files_find(files, recipe->file, path, &nodes.file));
        if (nodes.file) TRY(add_node_file(reading, recipe, nodes));
    }
    for (int part = 0; part < 3; part++) {
        nodes.holds = HOLDS_TRAIN + part;
        TRY_POOL(path, pool_format(&reading->scratch, "/%s/%s.csv", type, parts[part]));
        for (int32_t i = 0; i < files->count; i++) {
            nodes.file = files->items[i];
            const char *name = strstr(nodes.file->path, "split/");
            if (!name || !ends_with(name, path)) continue;
            name += strlen("split/");
            TRY_POOL(nodes.split_name,
                     pool_format(&reading->scratch, "%.*s", (int)strcspn(name, "/"), name));
            TRY(add_node_file(reading, recipe, nodes));
        }
    }
    return GNN_OK;
}

// A header of the types, and a row of their counts.
static gnn_status add_types(Reading *reading, Recipe *recipe) {
    Table *table = &reading->table;
    TRY(open_table(reading, recipe->file, (Dialect){',', '.', YES, .keeps_empty = true}));
    TRY(table_next(table));
    if (!table->row || !table->names)
        return REFUSE(reading, "it must have a header of node types, and a row of counts");
    for (int32_t c = 0; c < table->width; c++) {
        NodeFile nodes = {.holds = HOLDS_COUNT};
        TRY_POOL(nodes.type, pool_string(&reading->scratch, table->names[c]));
        TRY(table_integer(table, c, &nodes.count));
        if (nodes.count < 0 || nodes.count > INT32_MAX)
            return refuse_cell(table, c, "a count within the limit");
        TRY(add_node_file(reading, recipe, nodes));
        TRY(add_files_of(reading, recipe, nodes.type));
    }
    TRY(table_next(table));
    return table->row
               ? FAIL_AT(table, "%s", "a set of graphs with node types is not read in this layout")
               : GNN_OK;
}

static gnn_status add_relations(Reading *reading, Recipe *recipe) {
    Table *table = &reading->table;
    File *list;
    TRY(files_require(&reading->files, recipe->file, "triplet-type-list.csv", &list));
    TRY(open_table(reading, list, DIALECT));
    if (table->width != 3)
        return REFUSE(reading, "each line must have a type, a relation and a type");
    for (;;) {
        TRY(table_next(table));
        if (!table->row) return GNN_OK;
        EdgeFile edges = {.dialect = DIALECT};
        char *path, **names = table->row;
        TRY_POOL(edges.relation,
                 pool_format(&reading->scratch, "%s/%s/%s", names[0], names[1], names[2]));
        TRY_POOL(path, pool_format(&reading->scratch, "relations/%s___%s___%s/edge.csv", names[0],
                                   names[1], names[2]));
        TRY(files_require(&reading->files, list, path, &edges.file));
        TRY(add_edge_file(reading, recipe, edges));
    }
}

static gnn_status read_ogb_typed(Reading *reading, File *counts) {
    Recipe recipe = {.file = counts};
    TRY(add_types(reading, &recipe));
    TRY(add_relations(reading, &recipe));
    return follow_recipe(reading, &recipe);
}

const Format OGB_TYPED = {claims, read_ogb_typed};
