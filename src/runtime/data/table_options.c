#include "runtime/data/table_options.h"

#include <string.h>
#include <strings.h>

const char *const TABLE_OPTION_NAMES[] = {
    "label", "id",         "sender",  "receiver", "weight",  "relation",  "drop",
    "keep",  "categories", "unknown", "dates",    "decimal", "bipartite", "time"};

// The public struct has them side by side, in this order.
_Static_assert(offsetof(gnn_dataset_options, decimal) - offsetof(gnn_dataset_options, label) ==
                   OPTION_DECIMAL * sizeof(char *),
               "options");

TableOptions table_options_of(const gnn_dataset_options *options) {
    TableOptions tables = {.of[OPTION_BIPARTITE] = options->bipartite ? "true" : NULL};
    memcpy(tables.of, (const char *)options + offsetof(gnn_dataset_options, label),
           OPTION_BIPARTITE * sizeof *tables.of);
    return tables;
}

void set_table_options(gnn_dataset_options *options, const TableOptions *tables) {
    memcpy((char *)options + offsetof(gnn_dataset_options, label), tables->of,
           OPTION_BIPARTITE * sizeof *tables->of);
    options->bipartite = tables->of[OPTION_BIPARTITE] != NULL;
}

gnn_status check_table_options(const TableOptions *options, gnn_error *error) {
    const char *order = options->of[OPTION_DATES], *point = options->of[OPTION_DECIMAL];
    for (TableOption o = 0; o <= OPTION_RELATION; o++) {
        if (options->of[o] && !options->of[o][strspn(options->of[o], ", ")])
            return FAIL(error, GNN_ERROR_USAGE, "--%s needs a column's name",
                        TABLE_OPTION_NAMES[o]);
    }
    if (point && strcmp(point, ".") != 0 && strcmp(point, ",") != 0)
        return FAIL(error, GNN_ERROR_USAGE, "--decimal takes '.' or ',', not '%s'",
                    shown_phrase(point).text);
    if (!order || strcmp(order, "day-first") == 0 || strcmp(order, "month-first") == 0)
        return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE, "--dates takes day-first or month-first, not '%s'",
                shown_phrase(order).text);
}

static bool adds_to(TableOption option, const char *own, const char *other) {
    bool adds_up = option >= OPTION_DROP && option <= OPTION_CATEGORIES;
    return other && (!own || (adds_up && !find_listed(own, other, false)));
}

gnn_status add_table_options(TableOptions *options, const TableOptions *weaker, Pool *pool) {
    for (TableOption o = 0; o < TABLE_OPTIONS; o++) {
        const char *own = options->of[o];
        if (!adds_to(o, own, weaker->of[o])) continue;
        TRY_POOL(options->of[o],
                 pool_format(pool, "%s%s%s", own ? own : "", own ? "," : "", weaker->of[o]));
    }
    return GNN_OK;
}

bool covers_options(const TableOptions *options, const TableOptions *others) {
    for (TableOption o = 0; o < TABLE_OPTIONS; o++) {
        if (adds_to(o, options->of[o], others->of[o])) return false;
    }
    return true;
}

const char *find_listed(const char *list, const char *name, bool minds_case) {
    size_t length = strlen(name);
    for (const char *at = list; at && length; at = strchr(at, ',')) {
        at += strspn(at, ", ");
        if ((minds_case ? strncmp : strncasecmp)(at, name, length) != 0) continue;
        char next = at[length + strspn(at + length, " ")];
        if (!next || next == ',') return at;
    }
    return NULL;
}

bool next_listed(const char **list, Phrase *item) {
    if (!*list || !*(*list += strspn(*list, ", "))) return false;
    size_t length = strcspn(*list, ","), kept = length;
    while ((*list)[kept - 1] == ' ') kept--;
    *item = phrase("%.*s", (int)kept, *list);
    *list += length;
    return true;
}
