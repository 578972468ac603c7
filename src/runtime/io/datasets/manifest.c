// A manifest: a recipe in JSON, which docs/tables.md describes.
#include <cJSON.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/recipe.h"

enum { MANIFEST_VERSION = 2 }; // version 1 has none of the options, and one label

#define OPTION_KEYS " drop keep categories unknown dates bipartite positive"
#define DIALECT_KEYS OPTION_KEYS " separator decimal header comments "

typedef struct Manifest {
    Reading *reading;
    Recipe recipe;
    const char *folder;
} Manifest;

static const cJSON *field(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static gnn_status wrong(const Manifest *m, const char *key, const char *wanted) {
    return REFUSE_FILE(m->reading, m->recipe.file, "\"%s\" must be %s", key, wanted);
}

// `known` has a space on both sides of each key.
static gnn_status check_keys(const Manifest *m, const cJSON *object, const char *owner,
                             const char *known) {
    if (!cJSON_IsObject(object)) return wrong(m, owner, "an object, or a list of them");
    for (const cJSON *item = object->child; item; item = item->next) {
        if (field(object, item->string) != item)
            return REFUSE(m->reading, "%s has \"%s\" twice", owner,
                          shown_phrase(item->string).text);
        if (!strchr(item->string, ' ') && strstr(known, phrase(" %s ", item->string).text))
            continue;
        return REFUSE(m->reading, "%s has no key \"%s\"; its keys are:%.*s", owner,
                      shown_phrase(item->string).text, (int)strlen(known) - 1, known);
    }
    return GNN_OK;
}

static gnn_status read_text(const Manifest *m, const cJSON *object, const char *key,
                            const char **text) {
    *text = cJSON_GetStringValue(field(object, key));
    return *text || !field(object, key) ? GNN_OK : wrong(m, key, "a string");
}

static gnn_status read_choice(const Manifest *m, const cJSON *object, const char *key,
                              Choice *choice) {
    const cJSON *value = field(object, key);
    *choice = !value ? UNSAID : cJSON_IsTrue(value) ? YES : NO;
    return !value || cJSON_IsBool(value) ? GNN_OK : wrong(m, key, "true or false");
}

static bool is_count(const cJSON *value, double most) {
    double number = cJSON_GetNumberValue(value);
    return number >= 0 && number <= most && number == floor(number);
}

static gnn_status read_column(const Manifest *m, const cJSON *value, const char *key,
                              Column *column) {
    *column = (Column){value != NULL, cJSON_GetStringValue(value),
                       is_count(value, INT32_MAX) ? (int32_t)cJSON_GetNumberValue(value) : -1};
    if (!value || column->name || column->number >= 0 || cJSON_IsFalse(value) ||
        cJSON_IsNull(value))
        return GNN_OK;
    return wrong(m, key, "a column's name, its number from 0, or false");
}

static gnn_status read_columns(const Manifest *m, const cJSON *object, const char *key,
                               ColumnList *list) {
    const cJSON *value = field(object, key);
    *list = (ColumnList){value != NULL, NULL,
                         cJSON_IsArray(value) ? cJSON_GetArraySize(value) : value != NULL};
    TRY_ARRAY(&m->reading->scratch, list->items, list->count);
    const cJSON *item = value && cJSON_IsArray(value) ? value->child : value;
    for (int32_t i = 0; item && i < list->count; i++, item = item->next)
        TRY(read_column(m, item, key, &list->items[i]));
    return GNN_OK;
}

static const cJSON *first_entry(const cJSON *value) {
    return value && cJSON_IsArray(value) ? value->child : value;
}

static const cJSON *next_entry(const cJSON *value, const cJSON *entry) {
    return entry == value ? NULL : entry->next;
}

// Gives what the command line would have for it, or NULL.
static gnn_status read_option(const Manifest *m, const cJSON *object, const char *key,
                              const char **text) {
    const cJSON *value = field(object, key);
    Text list = {.pool = &m->reading->scratch};
    if (value) text_add(&list, "%s", "");
    for (const cJSON *item = first_entry(value); item; item = next_entry(value, item)) {
        if (!cJSON_IsString(item) && !cJSON_IsNumber(item) && !cJSON_IsBool(item))
            return wrong(m, key, "a name, or a list of them");
        text_add(&list, "%s%s", list.length ? "," : "",
                 cJSON_IsString(item)   ? item->valuestring
                 : cJSON_IsNumber(item) ? phrase("%.17g", item->valuedouble).text
                 : cJSON_IsTrue(item)   ? "true"
                                        : "false");
    }
    *text = list.characters;
    return list.status;
}

// An entry has its own keys for the columns that have a role and for its decimal separator, and
// drops only its own.
static gnn_status read_options(const Manifest *m, const cJSON *object, const char **own_drop) {
    TableOptions options = {0};
    Reading *reading = m->reading;
    Choice is_bipartite;
    for (TableOption o = own_drop ? OPTION_KEEP : 0;
         o < (own_drop ? OPTION_DECIMAL : OPTION_BIPARTITE); o++)
        TRY(read_option(m, object, TABLE_OPTION_NAMES[o], &options.of[o]));
    if (own_drop) TRY(read_option(m, object, "drop", own_drop));
    if (field(object, "positive")) TRY(read_option(m, object, "positive", &reading->positive));
    TRY(read_choice(m, object, "bipartite", &is_bipartite));
    if (is_bipartite == YES) options.of[OPTION_BIPARTITE] = "true";
    TRY(add_table_options(&reading->options, &options, &reading->dataset->pool));
    return check_table_options(&reading->options, reading->scratch.error);
}

static gnn_status read_dialect(const Manifest *m, const cJSON *object, Dialect *dialect) {
    const char *separator, *decimal;
    TRY(read_text(m, object, "separator", &separator));
    TRY(read_text(m, object, "decimal", &decimal));
    if (separator && (strlen(separator) != 1 || strchr("\"\r\n", *separator)))
        return wrong(m, "separator", "one character");
    if (decimal && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        return wrong(m, "decimal", "\".\" or \",\"");
    *dialect =
        (Dialect){.separator = *(separator ? separator : ""), .point = *(decimal ? decimal : "")};
    TRY(read_choice(m, object, "comments", &dialect->has_comments));
    return read_choice(m, object, "header", &dialect->has_header);
}

static gnn_status find_path(const Manifest *m, const char *name, File **file) {
    char *path;
    bool is_inside = m->folder && *name != '/';
    TRY_POOL(path, pool_format(&m->reading->scratch, "%s%s%s", is_inside ? m->folder : "",
                               is_inside ? "/" : "", name));
    return files_require(&m->reading->files, m->recipe.file, path, file);
}

// Leaves it NULL where the key is absent.
static gnn_status read_file(const Manifest *m, const cJSON *object, const char *key, File **file) {
    const char *name;
    TRY(read_text(m, object, key, &name));
    return name ? find_path(m, name, file) : GNN_OK;
}

static gnn_status add_edges(Manifest *m, const cJSON *entry) {
    EdgeFile edges = {0};
    if (cJSON_IsString(entry)) {
        TRY(find_path(m, entry->valuestring, &edges.file));
        return add_edge_file(m->reading, &m->recipe, edges);
    }
    TRY(check_keys(m, entry, "edges",
                   " file relation sender receiver weight type graph features weights_file "
                   "features_file types_file val_file test_file" DIALECT_KEYS));
    TRY(read_file(m, entry, "file", &edges.file));
    if (!edges.file) return wrong(m, "file", "given for the edges");
    TRY(read_file(m, entry, "weights_file", &edges.weights_file));
    TRY(read_file(m, entry, "features_file", &edges.features_file));
    TRY(read_file(m, entry, "types_file", &edges.types_file));
    TRY(read_file(m, entry, "val_file", &edges.held_out[0]));
    TRY(read_file(m, entry, "test_file", &edges.held_out[1]));
    TRY(read_text(m, entry, "relation", &edges.relation));
    if (edges.relation && (edges.types_file || field(entry, "type")))
        return REFUSE(m->reading, "edges with a relation cannot have types too");
    TRY(read_dialect(m, entry, &edges.dialect));
    TRY(read_options(m, entry, &edges.drop));
    const char *keys[] = {"sender", "receiver", "weight", "type", "graph"};
    Column *columns[] = {&edges.sender, &edges.receiver, &edges.weight, &edges.type, &edges.graph};
    for (size_t i = 0; i < COUNT(keys); i++) {
        TRY(read_column(m, field(entry, keys[i]), keys[i], columns[i]));
        if (columns[i]->name && !edges.dialect.has_header) edges.dialect.has_header = YES;
    }
    TRY(read_columns(m, entry, "features", &edges.features));
    return add_edge_file(m->reading, &m->recipe, edges);
}

static gnn_status add_table(Manifest *m, const cJSON *entry, NodeFile nodes) {
    const char *keys[] = {"id", "split", "graph"};
    Column *columns[] = {&nodes.id, &nodes.split, &nodes.graph};
    TRY(read_file(m, entry, "file", &nodes.file));
    for (size_t i = 0; i < COUNT(keys); i++) {
        TRY(read_column(m, field(entry, keys[i]), keys[i], columns[i]));
        if (columns[i]->name && !nodes.dialect.has_header) nodes.dialect.has_header = YES;
        if (columns[i]->is_given && !nodes.file)
            return REFUSE(m->reading, "\"%s\" is a column, and needs a \"file\"", keys[i]);
    }
    TRY(read_columns(m, entry, "features", &nodes.features));
    TRY(read_columns(m, entry, "label", &nodes.labels));
    if (nodes.labels.count && nodes.labels.items->name && !nodes.dialect.has_header)
        nodes.dialect.has_header = YES;
    if (nodes.labels.is_given && !nodes.file)
        return REFUSE(m->reading, "\"label\" is a column, and needs a \"file\"");
    if (nodes.features.is_given && !nodes.file)
        return REFUSE(m->reading, "\"features\" are columns, and need a \"file\"; a whole file of "
                                  "them is \"features_file\"");
    return nodes.file ? add_node_file(m->reading, &m->recipe, nodes) : GNN_OK;
}

static gnn_status add_nodes(Manifest *m, const cJSON *entry, bool is_of_graphs) {
    static const char *const whole_files[] = {[HOLDS_FEATURES] = "features_file",
                                              [HOLDS_LABELS] = "labels_file",
                                              [HOLDS_TRAIN] = "train_file",
                                              [HOLDS_VAL] = "val_file",
                                              [HOLDS_TEST] = "test_file"};
    NodeFile nodes = {.holds = HOLDS_ANYTHING, .is_of_graphs = is_of_graphs};
    if (cJSON_IsString(entry)) {
        TRY(find_path(m, entry->valuestring, &nodes.file));
        return add_node_file(m->reading, &m->recipe, nodes);
    }
    TRY(check_keys(
        m, entry, is_of_graphs ? "graphs" : "nodes",
        is_of_graphs
            ? " file id features label split labels_file train_file val_file test_file" DIALECT_KEYS
            : " file type count id features label split graph features_file labels_file "
              "train_file val_file test_file" DIALECT_KEYS));
    TRY(read_text(m, entry, "type", &nodes.type));
    TRY(read_dialect(m, entry, &nodes.dialect));
    TRY(read_options(m, entry, &nodes.drop));
    TRY(add_table(m, entry, nodes));
    for (nodes.holds = 0; nodes.holds < COUNT(whole_files); nodes.holds++) {
        nodes.file = NULL;
        if (whole_files[nodes.holds])
            TRY(read_file(m, entry, whole_files[nodes.holds], &nodes.file));
        if (nodes.file) TRY(add_node_file(m->reading, &m->recipe, nodes));
    }
    const cJSON *count = field(entry, "count");
    if (!count) return GNN_OK;
    if (!is_count(count, MAX_NODES))
        return wrong(m, "count", phrase("a whole number, up to the limit of %d", MAX_NODES).text);
    return add_node_file(
        m->reading, &m->recipe,
        (NodeFile){.holds = HOLDS_COUNT, .type = nodes.type, .count = count->valueint});
}

static gnn_status read_root(Manifest *m, const cJSON *root) {
    const cJSON *version = field(root, "version"), *edges = field(root, "edges"),
                *nodes = field(root, "nodes");
    const char *ids;
    Choice undirected;
    if (version && (!is_count(version, MANIFEST_VERSION) || !version->valueint))
        return REFUSE(m->reading, "its version is not from 1 to %d, which this gnnrun reads",
                      MANIFEST_VERSION);
    if (!cJSON_IsObject(root) || !first_entry(edges))
        return REFUSE(m->reading,
                      "it is not a manifest, which has at least {\"edges\": \"edges.csv\"}");
    TRY(check_keys(
        m, root, "a manifest",
        " version folder edges nodes graphs undirected ids label id sender receiver relation "
        "weight decimal" OPTION_KEYS " "));
    TRY(read_options(m, root, NULL));
    TRY(read_text(m, root, "folder", &m->folder));
    TRY(read_text(m, root, "ids", &ids));
    if (ids && strcmp(ids, "text") != 0) return wrong(m, "ids", "\"text\", or left out");
    TRY(read_choice(m, root, "undirected", &undirected));
    m->recipe.has_text_ids = ids != NULL;
    m->recipe.is_undirected = undirected == YES;
    for (const cJSON *entry = first_entry(edges); entry; entry = next_entry(edges, entry))
        TRY(add_edges(m, entry));
    for (const cJSON *entry = first_entry(nodes); entry; entry = next_entry(nodes, entry))
        TRY(add_nodes(m, entry, false));
    if (field(root, "graphs")) TRY(add_nodes(m, field(root, "graphs"), true));
    return follow_recipe(m->reading, &m->recipe);
}

gnn_status read_manifest(Reading *reading, File *file) {
    Manifest m = {reading, .recipe.file = file};
    char *text;
    const char *end;
    size_t length;
    TRY(file_open(&reading->files, file));
    TRY(stream_as_text(&reading->files.stream));
    TRY(stream_read_rest(reading->files.stream, MAX_MANIFEST_BYTES, &text, &length));
    errno = 0; // cJSON tells no cause
    cJSON *root = cJSON_ParseWithOpts(text, &end, true);
    if (!root && errno == ENOMEM)
        return FAIL(reading->scratch.error, GNN_ERROR_MEMORY, "out of memory");
    int line = 1;
    for (const char *at = text; !root && at < end; at++) line += *at == '\n';
    gnn_status status =
        root ? read_root(&m, root)
             : REFUSE(reading, "line %d: it is not JSON, near '%s'", line, shown_phrase(end).text);
    cJSON_Delete(root);
    return status;
}

static bool claims(const File *file) {
    return strcmp(file->name, "manifest.json") == 0;
}

const Format MANIFEST = {claims, read_manifest};
