// DGL's CSVDataset: meta.yaml names tables of nodes, edges and graphs.
#include <string.h>
#include <yaml.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/recipe.h"

typedef struct Meta {
    Reading *reading;
    yaml_document_t document;
    Recipe recipe;
    Dialect dialect;
} Meta;

static bool claims(const File *file) {
    return strcmp(file->name, "meta.yaml") == 0;
}

static const char *text_of(const yaml_node_t *node) {
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static yaml_node_t *field(Meta *meta, const yaml_node_t *map, const char *key) {
    if (!map || map->type != YAML_MAPPING_NODE) return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        const char *own = text_of(yaml_document_get_node(&meta->document, pair->key));
        if (own && strcmp(own, key) == 0)
            return yaml_document_get_node(&meta->document, pair->value);
    }
    return NULL;
}

static yaml_node_t *item(Meta *meta, const yaml_node_t *list, int index) {
    if (!list || list->type != YAML_SEQUENCE_NODE ||
        index >= list->data.sequence.items.top - list->data.sequence.items.start)
        return NULL;
    return yaml_document_get_node(&meta->document, list->data.sequence.items.start[index]);
}

static const char *text_field(Meta *meta, const yaml_node_t *map, const char *key,
                              const char *otherwise) {
    const char *text = text_of(field(meta, map, key));
    return text ? text : otherwise;
}

static Column column(Meta *meta, const yaml_node_t *entry, const char *key, const char *otherwise) {
    const char *name = text_field(meta, entry, key, otherwise);
    return (Column){name != NULL, name, 0};
}

static gnn_status find_table(Meta *meta, const yaml_node_t *entry, File **file) {
    const char *name = text_field(meta, entry, "file_name", NULL);
    if (!name)
        return REFUSE(meta->reading, "line %zu: the entry needs a file_name",
                      entry->start_mark.line + 1);
    return files_require(&meta->reading->files, meta->recipe.file, name, file);
}

static gnn_status add_edges(Meta *meta, const yaml_node_t *entry, bool is_typed) {
    EdgeFile edges = {.dialect = meta->dialect,
                      .sender = column(meta, entry, "src_id_field", "src_id"),
                      .receiver = column(meta, entry, "dst_id_field", "dst_id"),
                      .graph = column(meta, entry, "graph_id_field", NULL)};
    const char *parts[] = {"_V", "_E", "_V"};
    for (int i = 0; i < 3; i++) {
        const char *given = text_of(item(meta, field(meta, entry, "etype"), i));
        if (given) parts[i] = given;
    }
    if (is_typed)
        TRY_POOL(edges.relation,
                 pool_format(&meta->reading->scratch, "%s/%s/%s", parts[0], parts[1], parts[2]));
    TRY(find_table(meta, entry, &edges.file));
    return add_edge_file(meta->reading, &meta->recipe, edges);
}

static gnn_status read_document(Meta *meta) {
    Reading *reading = meta->reading;
    const yaml_node_t *root = yaml_document_get_root_node(&meta->document), *entry;
    const yaml_node_t *edges = field(meta, root, "edge_data"),
                      *nodes = field(meta, root, "node_data");
    const char *separator = text_field(meta, root, "separator", "");
    if (strlen(separator) > 1 && strcmp(separator, "\\t") != 0)
        return REFUSE(reading, "its separator must be one character");
    if (!item(meta, edges, 0)) return REFUSE(reading, "it needs edge_data, a list of tables");
    meta->dialect = (Dialect){.separator = (char)(separator[0] && separator[1] ? '\t' : *separator),
                              .point = '.',
                              .has_header = YES,
                              .has_lists = true};
    bool is_typed = item(meta, edges, 1) || item(meta, nodes, 1);
    for (int i = 0; (entry = item(meta, edges, i)); i++) TRY(add_edges(meta, entry, is_typed));
    for (int i = 0; (entry = item(meta, nodes, i)); i++) {
        NodeFile table = {.holds = HOLDS_ANYTHING,
                          .type = is_typed ? text_field(meta, entry, "ntype", "_V") : NULL,
                          .dialect = meta->dialect,
                          .id = column(meta, entry, "node_id_field", "node_id"),
                          .graph = column(meta, entry, "graph_id_field", NULL)};
        TRY(find_table(meta, entry, &table.file));
        TRY(add_node_file(reading, &meta->recipe, table));
    }
    entry = field(meta, root, "graph_data");
    if (entry && entry->type == YAML_MAPPING_NODE) {
        NodeFile table = {.holds = HOLDS_ANYTHING,
                          .is_of_graphs = true,
                          .dialect = meta->dialect,
                          .id = column(meta, entry, "graph_id_field", "graph_id")};
        TRY(find_table(meta, entry, &table.file));
        TRY(add_node_file(reading, &meta->recipe, table));
    }
    return follow_recipe(reading, &meta->recipe);
}

static gnn_status not_yaml(Reading *reading, const yaml_parser_t *parser) {
    return REFUSE(reading, "line %zu: it is not YAML: %s", parser->problem_mark.line + 1,
                  parser->problem ? parser->problem : "out of memory");
}

static bool has_anchor(const yaml_event_t *event) {
    return (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

static gnn_status check_extent(Meta *meta, yaml_parser_t *parser) {
    int depth = 0, anchors = 0;
    do {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event)) return not_yaml(meta->reading, parser);
        yaml_event_type_t type = event.type;
        size_t line = event.start_mark.line + 1;
        anchors += has_anchor(&event);
        yaml_event_delete(&event);
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        if (type == YAML_DOCUMENT_END_EVENT || type == YAML_STREAM_END_EVENT) return GNN_OK;
        if (depth > MAX_YAML_DEPTH)
            return REFUSE(meta->reading, "line %zu: it is nested over the limit of %d deep", line,
                          MAX_YAML_DEPTH);
    } while (anchors <= MAX_YAML_ANCHORS);
    return REFUSE(meta->reading, "its anchors are over the limit of %d", MAX_YAML_ANCHORS);
}

static gnn_status load_document(Meta *meta, yaml_parser_t *parser) {
    if (!yaml_parser_load(parser, &meta->document)) return not_yaml(meta->reading, parser);
    gnn_status status = read_document(meta);
    yaml_document_delete(&meta->document);
    return status;
}

static gnn_status parse(Meta *meta, const char *text, size_t length,
                        gnn_status (*use)(Meta *meta, yaml_parser_t *parser)) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return FAIL(meta->reading->scratch.error, GNN_ERROR_MEMORY, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    gnn_status status = use(meta, &parser);
    yaml_parser_delete(&parser);
    return status;
}

static gnn_status read_dgl_csv(Reading *reading, File *file) {
    Meta meta = {reading, .recipe.file = file};
    char *text;
    size_t length;
    TRY(file_open(&reading->files, file));
    TRY(stream_read_rest(reading->files.stream, MAX_MANIFEST_BYTES, &text, &length));
    TRY(parse(&meta, text, length, check_extent));
    return parse(&meta, text, length, load_document);
}

const Format DGL_CSV = {claims, read_dgl_csv};
