#include "runtime/io/weights/schema_json.h"

#include <math.h>

#include "runtime/base/limits.h"
#include "runtime/data/encoding.h"
#include "runtime/data/made_features.h"
#include "runtime/io/text/json_coder.h"

static const char *const CLEAN_UPS[] = {"drop-loops", "mirror", "merge", NULL};

// ---- What a dataset's file has too ----

static bool has_its_width(const InputColumn *column) {
    switch (column->encoding) {
    case ENCODING_CATEGORY: return column->width == 1;
    case ENCODING_DATE: return is_scalar(column) && !column->category_count;
    case ENCODING_CALENDAR:
        return column->width == calendar_width(column) && column->scale > 0 &&
               !column->category_count;
    case ENCODING_ONE_HOT:
        return is_plain(column) || column->width == column->category_count + column->has_gaps;
    default: return is_plain(column) || (is_scalar(column) && !column->category_count);
    }
}

static void code_column(Coder *coder, cJSON *object, void *item) {
    static const char *const conventions[] = {"none",      "decimal point", "decimal comma",
                                              "day first", "month first",   NULL};
    InputColumn *column = item;
    int32_t width = column->width == 1 ? 0 : column->width; // most are, so it is left out
    code_text(coder, object, "name", &column->name);
    code_choice(coder, object, "encoding", &column->encoding, ENCODING_NAMES);
    code_int(coder, object, "width", &width, 0, MAX_WIDTH);
    code_int(coder, object, "first_code", &column->first_code, INT32_MIN, INT32_MAX);
    code_check(coder, column->name != NULL, "name");
    code_check(coder, !column->first_code || column->encoding == ENCODING_ONE_HOT, "first_code");
    if (coder->reads) column->width = width ? width : 1, column->category_count = -1;
    code_flag(coder, object, "has_missing", &column->has_gaps);
    code_flag(coder, object, "has_times", &column->has_times);
    code_texts(coder, object, "categories", &column->categories, &column->category_count);
    if (column->category_count < 0) column->category_count = 0;
    code_choice(coder, object, "convention", &column->convention, conventions);
    code_real(coder, object, "mean", &column->mean);
    code_real(coder, object, "scale", &column->scale);
    code_check(coder, has_its_width(column), "width");
}

static void code_header(Coder *coder, cJSON *object, void *item) {
    static const char *const keys[KEY_COLUMNS] = {"id_column", "sender_column", "receiver_column",
                                                  "weight_column", "type_column"};
    Header *header = item;
    InputColumn *columns = code_list(coder, object, "columns", code_column, header->columns,
                                     &header->count, sizeof *columns);
    if (coder->reads) header->columns = columns;
    for (KeyColumn key = 0; key < KEY_COLUMNS; key++)
        code_text(coder, object, keys[key], &header->keys[key]);
    code_flag(coder, object, "is_fitted", &header->is_fitted);
}

static void code_preparation(Coder *coder, cJSON *object, void *item) {
    Preparation *preparation = item;
    FeatureChoice *features = &preparation->features;
    code_set(coder, object, "edges", &preparation->edges, CLEAN_UPS);
    code_choice(coder, object, "features", &features->kind, FEATURE_NAMES);
    code_int(coder, object, "size", &features->size, features->kind >= FEATURES_RANDOM, MAX_WIDTH);
    code_int(coder, object, "classes", &features->classes, 0, MAX_WIDTH);
    code_flag(coder, object, "overrules_script", &features->is_chosen);
}

// Numbers are written as texts.
static void code_names(Coder *coder, cJSON *object, const char *key, Names *names, int32_t count) {
    const char **texts = (const char **)names->texts;
    if (!coder->reads && names->numbers) {
        texts = pool_array(coder->pool, count, sizeof *texts);
        Phrase room;
        for (int32_t i = 0; texts && i < count; i++) {
            if (!(texts[i] = pool_string(coder->pool, name_at(*names, i, &room)))) texts = NULL;
        }
        if (!texts) coder->status = GNN_ERROR_MEMORY;
    }
    code_texts(coder, object, key, &texts, &count);
    if (coder->reads) names->texts = texts;
}

typedef struct Headers {
    Header *types, *sets, targets;
    int32_t type_count, set_count, named_relations;
    Names relation_names;
    Preparation preparation;
    const char *positive;
} Headers;

static void code_headers(Coder *coder, cJSON *object, void *item) {
    Headers *all = item;
    all->types = code_list(coder, object, "nodes", code_header, all->types, &all->type_count,
                           sizeof(Header));
    all->sets =
        code_list(coder, object, "edges", code_header, all->sets, &all->set_count, sizeof(Header));
    code_object(coder, object, "targets", code_header, &all->targets);
    code_int(coder, object, "relations", &all->named_relations, 0, MAX_RELATIONS);
    code_names(coder, object, "edge_types", &all->relation_names, all->named_relations);
    code_object(coder, object, "preparation", code_preparation, &all->preparation);
    code_text(coder, object, "positive_class", &all->positive);
}

bool has_headers(const Dataset *dataset) {
    int32_t count = dataset->target_header.count + dataset->named_relations + !!dataset->positive;
    for (int32_t t = 0; t < dataset->type_count; t++) count |= dataset->types[t].header.count;
    for (int32_t s = 0; s < dataset->set_count; s++) count |= dataset->edge_sets[s].header.count;
    return count > 0 || dataset->preparation.features.kind == FEATURES_RANDOM_WALK;
}

gnn_status headers_write(const Dataset *dataset, Pool *pool, const char **json) {
    Headers all = {.targets = dataset->target_header,
                   .type_count = dataset->type_count,
                   .set_count = dataset->set_count,
                   .named_relations = dataset->named_relations,
                   .relation_names = dataset->relation_names,
                   .preparation = dataset->preparation,
                   .positive = dataset->positive};
    TRY_ARRAY(pool, all.types, all.type_count);
    TRY_ARRAY(pool, all.sets, all.set_count);
    for (int32_t t = 0; t < all.type_count; t++) all.types[t] = dataset->types[t].header;
    for (int32_t s = 0; s < all.set_count; s++) all.sets[s] = dataset->edge_sets[s].header;
    return json_write(pool, code_headers, &all, json);
}

static gnn_status as_damage(gnn_status status, const char *subject, gnn_error *error) {
    if (status == GNN_ERROR_DATA) name_subject(error, subject);
    return status;
}

gnn_status headers_read(Dataset *dataset, const char *json) {
    Headers all = {0};
    gnn_status status = json_read(&dataset->pool, code_headers, json, &all);
    if (!status && (all.type_count != dataset->type_count || all.set_count != dataset->set_count))
        status = FAIL(dataset->pool.error, GNN_ERROR_DATA, "it is of other types or relations");
    TRY(as_damage(status, "gnnrun_columns is damaged", dataset->pool.error));
    for (int32_t t = 0; t < all.type_count; t++) dataset->types[t].header = all.types[t];
    for (int32_t s = 0; s < all.set_count; s++) dataset->edge_sets[s].header = all.sets[s];
    dataset->target_header = all.targets;
    dataset->named_relations = all.named_relations;
    dataset->relation_names = all.relation_names;
    dataset->preparation = all.preparation;
    dataset->positive = all.positive;
    return GNN_OK;
}

// ---- A saved model's ----

static void code_sized_header(Coder *coder, cJSON *object, Header *header, int32_t *width) {
    code_int(coder, object, "width", width, 0, MAX_WIDTH);
    code_header(coder, object, header);
    code_check(coder, coder->status || !header->count || header_width(header) == *width, "columns");
}

static void code_input(Coder *coder, cJSON *object, InputSchema *input) {
    code_sized_header(coder, object, &input->header, &input->width);
    code_flag(coder, object, "is_read", &input->is_read);
    code_check(coder, input->width || !input->is_read, "is_read");
}

static void code_node_type(Coder *coder, cJSON *object, void *item) {
    static const char *const ways[] = {"none", "counted", "listed", "checksum", NULL};
    NodeSchema *type = item;
    code_text(coder, object, "name", &type->name);
    code_int(coder, object, "count", &type->count, 0, MAX_NODES);
    code_input(coder, object, &type->features);
    code_choice(coder, object, "embedding_ids", &type->ids_kept, ways);
    code_bits(coder, object, "ids_checksum", &type->ids_checksum);
    code_check(coder, !type->ids_kept || type->count <= MAX_WIDTH, "count");
}

static void code_edge_set(Coder *coder, cJSON *object, void *item) {
    EdgeSchema *set = item;
    code_text(coder, object, "name", &set->name);
    code_int(coder, object, "senders", &set->senders, 0, MAX_NODE_TYPES);
    code_int(coder, object, "receivers", &set->receivers, 0, MAX_NODE_TYPES);
    code_input(coder, object, &set->features);
    code_flag(coder, object, "is_weighted", &set->is_weighted);
}

// Only the elements that have one are listed.
static void code_references(Coder *coder, cJSON *object, const double **references) {
    const char *known[ELEMENTS], **symbols = known;
    double known_energies[ELEMENTS], *energies = *references ? known_energies : NULL;
    int32_t count = coder->reads ? -1 : 0;
    for (int z = 0; !coder->reads && *references && z < ELEMENTS; z++) {
        if (!isnan((*references)[z]))
            known[count] = ELEMENT_SYMBOLS[z], known_energies[count++] = (*references)[z];
    }
    code_texts(coder, object, "elements", &symbols, &count);
    if (count <= 0) return;
    code_reals(coder, object, "reference_energies", &energies, count);
    code_check(coder, energies != NULL, "reference_energies");
    if (!coder->reads || coder->status || !energies) return;
    double *table = pool_array(coder->pool, ELEMENTS, sizeof *table);
    if (!table) coder->status = GNN_ERROR_MEMORY;
    for (int z = 0; table && z < ELEMENTS; z++) table[z] = NAN;
    for (int32_t i = 0; table && i < count; i++) {
        int z = find_element(symbols[i]);
        code_check(coder, z >= 0, "elements");
        if (z >= 0) table[z] = energies[i];
    }
    *references = table;
}

static void code_targets(Coder *coder, cJSON *object, void *item) {
    static const char *const kinds[] = {"none", "integer",     "whole_float",
                                        "real", "multi_label", NULL};
    TargetSchema *targets = item;
    code_choice(coder, object, "task", &targets->task, TASK_NAMES);
    code_choice(coder, object, "kind", &targets->kind, kinds);
    bool per_graph = targets->level == PER_GRAPH, per_edge = targets->level == PER_EDGE;
    code_flag(coder, object, "per_graph", &per_graph);
    code_flag(coder, object, "per_edge", &per_edge);
    targets->level = per_graph ? PER_GRAPH : per_edge ? PER_EDGE : PER_NODE;
    code_flag(coder, object, "is_read", &targets->is_read);
    code_int(coder, object, "relation", &targets->edge_set, 0, MAX_RELATIONS);
    code_int(coder, object, "node_type", &targets->node_type, 0, MAX_NODE_TYPES);
    code_int(coder, object, "link_relation", &targets->link_set, 0, MAX_RELATIONS);
    code_sized_header(coder, object, &targets->header, &targets->width);
    code_int(coder, object, "classes", &targets->classes, predicts_classes(targets), MAX_WIDTH);
    code_names(coder, object, "class_names", &targets->class_names, targets->classes);
    code_text(coder, object, "positive_class", &targets->positive);
    code_reals(coder, object, "means", &targets->means, targets->width);
    code_reals(coder, object, "scales", &targets->scales, targets->width);
    code_references(coder, object, &targets->references);
    code_check(coder, !targets->means == !targets->scales, "scales");
    code_check(coder, !targets->means || targets->task == TASK_REGRESSION, "means");
    bool has_labels = targets->kind == TARGETS_INTEGER || targets->kind == TARGETS_WHOLE_FLOAT;
    code_check(coder, has_labels || !predicts_classes(targets), "kind");
    code_check(coder, targets->width || !targets->task || targets->task == TASK_LINK, "width");
}

static void code_table_options(Coder *coder, cJSON *object, void *item) {
    for (TableOption o = 0; o < TABLE_OPTIONS; o++)
        code_text(coder, object, TABLE_OPTION_NAMES[o], &((TableOptions *)item)->of[o]);
}

static void code_file(Coder *coder, cJSON *object, void *item) {
    ScriptFile *file = item;
    code_text(coder, object, "name", &file->name);
    code_bytes(coder, object, "text", &file->text, &file->length);
    code_check(coder, file->name && file->text, "files");
    if (coder->reads && file->name) make_printable((char *)file->name);
}

static void code_script(Coder *coder, cJSON *object, void *item) {
    Script *script = item;
    script->files = code_list(coder, object, "files", code_file, script->files, &script->file_count,
                              sizeof(ScriptFile));
    if (coder->reads) script->argument_count = -1;
    code_texts(coder, object, "arguments", &script->arguments, &script->argument_count);
    code_int(coder, object, "classes", &script->classes, 0, MAX_WIDTH);
    code_bits(coder, object, "seed", &script->seed);
}

static bool are_in_order(const char *earlier, const char *later) {
    return earlier && later && strcmp(earlier, later) < 0;
}

// Whether it is "sender/name/receiver", for the types that it says that it joins.
static bool joins_its_types(const Schema *schema, const EdgeSchema *set) {
    const char *sender = schema->types[set->senders].name,
               *receiver = schema->types[set->receivers].name;
    const char *first = set->name ? strchr(set->name, '/') : NULL;
    const char *last = first ? strchr(first + 1, '/') : NULL;
    return last && last > first + 1 && strlen(sender) == (size_t)(first - set->name) &&
           strncmp(set->name, sender, strlen(sender)) == 0 && strcmp(last + 1, receiver) == 0;
}

static void check_types(Coder *coder, const Schema *schema) {
    code_check(coder, schema->type_count > 0 && schema->type_count <= MAX_NODE_TYPES, "nodes");
    code_check(coder, schema->set_count > 0 && schema->set_count <= MAX_RELATIONS, "edges");
    if (coder->status) return;
    bool is_typed = has_node_types(schema);
    for (int32_t t = 1; t < schema->type_count; t++)
        code_check(coder, are_in_order(schema->types[t - 1].name, schema->types[t].name), "nodes");
    for (int32_t s = 0; s < schema->set_count && !coder->status; s++) {
        const EdgeSchema *set = &schema->edge_sets[s];
        bool fits = set->senders < schema->type_count && set->receivers < schema->type_count &&
                    (is_typed ? joins_its_types(schema, set) : !set->name) &&
                    (s == 0 || are_in_order(set[-1].name, set->name));
        code_check(coder, fits, "edges");
    }
    code_check(coder, !is_typed || schema->relations == schema->set_count, "relations");
    code_check(coder, schema->targets.node_type < schema->type_count, "node_type");
    code_check(coder, schema->targets.edge_set < schema->set_count, "relation");
    code_check(coder, schema->targets.link_set < schema->set_count, "link_relation");
}

static void code_schema(Coder *coder, cJSON *object, void *item) {
    Schema *schema = item;
    schema->types = code_list(coder, object, "nodes", code_node_type, schema->types,
                              &schema->type_count, sizeof(NodeSchema));
    schema->edge_sets = code_list(coder, object, "edges", code_edge_set, schema->edge_sets,
                                  &schema->set_count, sizeof(EdgeSchema));
    code_int(coder, object, "relations", &schema->relations, 0, MAX_RELATIONS);
    code_names(coder, object, "edge_types", &schema->relation_names, schema->relations);
    code_flag(coder, object, "reads_edge_types", &schema->reads_edge_types);
    code_flag(coder, object, "reads_edge_weights", &schema->reads_edge_weights);
    code_object(coder, object, "targets", code_targets, &schema->targets);
    code_object(coder, object, "opening", code_preparation, &schema->opening);
    code_object(coder, object, "preparation", code_preparation, &schema->preparation);
    code_object(coder, object, "tables", code_table_options, &schema->table_options);
    code_set(coder, object, "edges_satisfied", &schema->tidiness, CLEAN_UPS);
    code_flag(coder, object, "float64", &schema->is_double);
    code_text(coder, object, "split", &schema->split_name);
    code_bits(coder, object, "split_seed", &schema->split_seed);
    code_object(coder, object, "script", code_script, &schema->script);
    code_flag(coder, object, "has_unknown_past", &schema->has_unknown_past);
    check_types(coder, schema);
}

static gnn_status check_size(const char *text, size_t most, const char *what, gnn_error *error) {
    if (!text || strlen(text) <= most) return GNN_OK;
    return FAIL(error, GNN_ERROR_DATA, "%s %s, over the limit of %s", what,
                bytes_phrase((double)strlen(text)).text, bytes_phrase((double)most).text);
}

gnn_status schema_write(Pool *pool, const Schema *schema, SchemaText *text) {
    Schema copy = *schema;
    TRY_ARRAY(pool, copy.types, copy.type_count);
    memcpy(copy.types, schema->types, (size_t)copy.type_count * sizeof *copy.types);
    TRY(write_id_lists(pool, copy.types, copy.type_count, &text->ids));
    TRY(write_seen(pool, &copy.seen, &text->seen));
    TRY(json_write(pool, code_schema, &copy, &text->json));
    return check_size(text->json, MAX_SCHEMA_BYTES,
                      "the model's script, with the names of its columns and classes, takes",
                      pool->error);
}

gnn_status schema_read(Pool *pool, const SchemaText *text, bool with_lists, Schema **schema) {
    TRY(check_size(text->json, MAX_SCHEMA_BYTES, "its schema takes", pool->error));
    TRY(check_size(text->ids, MAX_IDS_BYTES, "its list of ids takes", pool->error));
    TRY(check_size(text->seen, MAX_SEEN_BYTES, "its list of examples takes", pool->error));
    TRY_ZEROS(pool, *schema, 1);
    gnn_status status = json_read(pool, code_schema, text->json, *schema);
    if (!status && with_lists)
        status = read_id_lists(pool, text->ids, (*schema)->types, (*schema)->type_count);
    if (!status && with_lists) status = read_seen(pool, text->seen, &(*schema)->seen);
    return as_damage(status, "its schema is damaged", pool->error);
}
