// LINQS's NAME.content, with an id, words and a class in each line, and NAME.cites.
#include <string.h>

#include "runtime/io/tables/recipe.h"

static bool claims(const File *file) {
    return ends_with(file->name, ".content");
}

static gnn_status read_linqs(Reading *reading, File *content) {
    const Dialect dialect = {BLANKS, '.', NO, NO, .has_lists = false};
    Recipe recipe = {.has_text_ids = true, .adds_unlisted_nodes = true};
    // A line is the cited paper and then the citing one, from which the link runs.
    EdgeFile edges = {.dialect = dialect, .sender = {true, NULL, 1}, .receiver = {true, NULL, 0}};
    char *name;
    TRY_POOL(name, pool_format(&reading->scratch, "%.*scites",
                               (int)(strlen(content->name) - strlen("content")), content->name));
    TRY(files_require(&reading->files, content, name, &edges.file));
    TRY(open_table(reading, content, dialect));
    if (reading->table.width < 2)
        return REFUSE(reading, "each line must have an id, features and a class");
    NodeFile nodes = {content, HOLDS_ANYTHING, .dialect = dialect, .id = {true, NULL, 0},
                      .labels = {true, &(Column){true, NULL, reading->table.width - 1}, 1}};
    TRY(add_edge_file(reading, &recipe, edges));
    TRY(add_node_file(reading, &recipe, nodes));
    return follow_recipe(reading, &recipe);
}

const Format LINQS = {claims, read_linqs};
