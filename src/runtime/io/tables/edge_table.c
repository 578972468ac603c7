// Reads a text table of edges, and takes their ends, types, weights and features from its columns.
#include <strings.h>

#include "runtime/io/tables/ingredients.h"

typedef struct EdgeTable {
    const EdgeFile *file;
    EdgeRows *rows;
    Roles roles;
} EdgeTable;

void want_known_ids(Roles *roles, const EdgeRows *rows) {
    Ids senders = *rows->senders, receivers = *rows->receivers;
    decide_ids(&senders, series_of(roles, roles->holder[COLUMN_SENDER]));
    decide_ids(rows->senders == rows->receivers ? &senders : &receivers,
               series_of(roles, roles->holder[COLUMN_RECEIVER]));
    want_ids_of(roles, COLUMN_SENDER, &senders);
    want_ids_of(roles, COLUMN_RECEIVER, rows->senders == rows->receivers ? &senders : &receivers);
}

static gnn_status decide_with_ids(Roles *roles, const void *spec) {
    const EdgeTable *table = spec;
    TRY(decide_edge_roles(roles, table->file));
    want_known_ids(roles, table->rows);
    return GNN_OK;
}

// Where the nodes are listed, a first row that names none of them is a header.
static bool has_late_header(const EdgeTable *table) {
    const Roles *roles = &table->roles;
    const Ids *ids[] = {table->rows->senders, table->rows->receivers};
    bool is_one = roles->sheet.may_have_header && roles->sheet.rows;
    for (int end = 0; is_one && end < 2; end++) {
        const Series *series = series_of(roles, roles->holder[COLUMN_SENDER + end]);
        is_one = ids[end]->closed_by && has_words(series) &&
                 find_text(ids[end], series_text(series, 0, NULL)) == NO_KEY;
    }
    return is_one;
}

// ---- Weights, features, direction and labels ----

// {} or {'weight': 2.5}, as NetworkX's write_edgelist has it. An edge without a weight has 1.
static bool parse_dict(const char *cell, double *weight) {
    static const char start[] = "{'weight': ";
    *weight = 1;
    return strcmp(cell, "{}") == 0 ||
           (strncmp(cell, start, strlen(start)) == 0 && ends_with(cell, "}") &&
            parse_real(
                phrase("%.*s", (int)(strlen(cell) - sizeof start), cell + strlen(start)).text, '.',
                weight));
}

static gnn_status refuse_weight(const Roles *roles, int32_t c, Sighting cell) {
    double value;
    bool is_number =
        parse_real(cell.text, series_of(roles, c)->notation.point, &value) && !isnan(value);
    return refuse_sighting(
        &roles->sheet, c, cell,
        *cell.text == '{'
            ? "{} or {'weight': NUMBER}; write the list with data=False or data=['weight']"
        : !is_number   ? "a number"
        : isinf(value) ? "finite"
                       : "within a float32's range");
}

static gnn_status take_weights(const Roles *roles, Edges *edges) {
    Dataset *dataset = roles->reading->dataset;
    int32_t c = roles->holder[COLUMN_WEIGHT];
    const Series *series = series_of(roles, c);
    Numbers weights = {NULL, dataset->dtype};
    bool are_dicts = series->kind == CELLS_WORDS, are_all_one = are_dicts;
    if (series->strays.count) return refuse_weight(roles, c, series->strays);
    if (series->gaps.count) return refuse_weight(roles, c, series->gaps);
    if (series->kind == CELLS_DATES || series->list_width > 1)
        return REFUSE(roles->reading, "%s must have one number in each row, as weights do",
                      sheet_column_phrase(&roles->sheet, c).text);
    TRY_POOL(weights.data, pool_array(&dataset->pool, edges->count, dtype_bytes(weights.dtype)));
    for (int32_t e = 0; e < edges->count; e++) {
        double weight = are_dicts ? 1 : series_number(series, weights.dtype, e);
        if (are_dicts && !parse_dict(series_text(series, e, NULL), &weight))
            return refuse_weight(roles, c, (Sighting){1, e, series_text(series, e, NULL)});
        set_number(weights, e, weight);
        are_all_one &= weight == 1;
    }
    if (are_all_one) pool_release(&dataset->pool, weights.data);
    edges->weights = are_all_one ? NULL : weights.data;
    return GNN_OK;
}

// Times with a fault are left to the features, whose checks name it.
static gnn_status take_times(const Roles *roles, Edges *edges) {
    Reading *reading = roles->reading;
    Column column = column_of_option(roles, OPTION_TIME, (Column){0});
    if (!column.is_given) return GNN_OK;
    const Series *series = series_of(roles, column.number);
    bool lacks_order = series->needs_order && !series->shows_order && !series->notation.knows_order;
    if (!(has_numbers(series) || series->kind == CELLS_DATES) || series->strays.count ||
        series->gaps.count || lacks_order)
        return GNN_OK;
    if (!reading->has_times) reading->time_origin = series->most, reading->has_times = true;
    Numbers times = {NULL, reading->dataset->dtype};
    TRY_POOL(times.data,
             pool_array(&reading->dataset->pool, edges->count, dtype_bytes(times.dtype)));
    for (int32_t e = 0; e < edges->count; e++)
        set_number(times, e, series_number(series, times.dtype, e) - reading->time_origin);
    edges->times = times.data;
    return GNN_OK;
}

// A fault in a column is an error only for a model that reads the edges' features.
static gnn_status take_features_of(Roles *roles, Edges *edges) {
    Dataset *dataset = roles->reading->dataset;
    gnn_error *error = dataset->pool.error;
    if (!check_features(roles))
        return pack_features(&(FeatureSource){roles, NULL}, 1, edges->count, &edges->header,
                             &edges->attr, &edges->attr_width);
    TRY_POOL(edges->attr_fault,
             pool_format(&dataset->pool, "%s: %s", roles->sheet.path, error->message));
    dataset_note(dataset, "the edges' features cannot be used: %s", edges->attr_fault);
    error->status = GNN_OK;
    return GNN_OK;
}

static gnn_status take_direction(const Roles *roles, EdgeRows *rows) {
    const Dictionary *words = &series_of(roles, roles->holder[COLUMN_DIRECTION])->words;
    rows->is_undirected = strcasecmp(dictionary_text(words, 0), "undirected") == 0;
    for (int32_t code = 1; code < words->count; code++) {
        if (strcasecmp(dictionary_text(words, code), dictionary_text(words, 0)) == 0) continue;
        return REFUSE(
            roles->reading,
            "its column Type has both directed and undirected edges; add --drop Type to take each "
            "as it is written, and --mirror too for a reverse of each");
    }
    return GNN_OK;
}

static gnn_status take_labels_of(const Roles *roles, EdgeRows *rows) {
    static const NodeFile table = {.holds = HOLDS_ANYTHING};
    TRY_ARRAY(&roles->reading->scratch, rows->labels, 1);
    *rows->labels =
        (NodeRows){&table, .type = OF_EDGES, .count = roles->sheet.rows, .roles = *roles};
    TRY(take_split_columns(rows->labels));
    return take_labels(rows->labels);
}

// ---- Ends and types ----

// SNAP's files say how many edges they have.
static gnn_status check_promise(Reading *reading, const Table *table) {
    if (table->rows >= table->promised_edges) return GNN_OK;
    Phrase fault = phrase("its comment promises %lld edges, but it has %lld",
                          (long long)table->promised_edges, (long long)table->rows);
    if (table->lines.lacks_last_break)
        return REFUSE(reading, "it is cut short: %s, and ends within a line", fault.text);
    dataset_note(reading->dataset, "%s: %s; is it cut short?", table->path, fault.text);
    return GNN_OK;
}

gnn_status take_edge_keys(Roles *roles, ColumnRole role, Ids *ids, int32_t **keys) {
    TRY(take_ids(ids, &roles->sheet, roles->holder[role],
                 role == COLUMN_TYPE ? NO_COLUMN : roles->holder[COLUMN_GRAPH], keys));
    keep(roles->reading, *keys);
    return GNN_OK;
}

// Texts get their places in the order of the rows, a sender before its receiver.
gnn_status take_ends(Roles *roles, EdgeRows *rows) {
    Edges *edges = &rows->edges;
    for (int end = 0; end < 2; end++)
        decide_ids(end ? rows->receivers : rows->senders,
                   series_of(roles, roles->holder[COLUMN_SENDER + end]));
    int32_t known = rows->senders->hashed.count;
    TRY(take_edge_keys(roles, COLUMN_SENDER, rows->senders, &edges->senders));
    TRY(take_edge_keys(roles, COLUMN_RECEIVER, rows->receivers, &edges->receivers));
    if (rows->senders != rows->receivers || !rows->senders->is_text) return GNN_OK;
    return order_by_first_edge(rows->senders, known, edges);
}

static gnn_status name_keys(const Roles *roles, Header *header) {
    static const ColumnRole of_key[KEY_COLUMNS] = {COLUMN_ID, COLUMN_SENDER, COLUMN_RECEIVER,
                                                   COLUMN_WEIGHT, COLUMN_TYPE};
    for (KeyColumn key = 0; key < KEY_COLUMNS; key++) {
        if (has_role(roles, of_key[key]) && *name_of(roles, roles->holder[of_key[key]]))
            TRY_POOL(header->keys[key], pool_string(&roles->reading->dataset->pool,
                                                    name_of(roles, roles->holder[of_key[key]])));
    }
    return GNN_OK;
}

// ---- The table ----

static gnn_status read_rows(Reading *reading, EdgeTable *table) {
    Roles *roles = &table->roles;
    Dialect dialect = table->file->dialect;
    bool is_decided;
    if (table->rows->senders->closed_by) {
        TRY(preview_table(reading, table->file->file, dialect, decide_with_ids, table, roles,
                          &is_decided));
        if (is_decided && has_late_header(table)) dialect.has_header = YES;
    }
    long long line = sheet_line(&roles->sheet, 0);
    if (dialect.has_header != table->file->dialect.has_header)
        dataset_note(reading->dataset, "%s: line %lld names no node, and is taken as a header",
                     roles->sheet.path, line);
    return read_table(reading, table->file->file, dialect, decide_with_ids, table, roles);
}

gnn_status read_edge_table(Reading *reading, const EdgeFile *file, EdgeRows *rows) {
    EdgeTable table = {file, rows, .roles.reading = reading};
    Roles *roles = &table.roles;
    Edges *edges = &rows->edges;
    TRY(read_rows(reading, &table));
    // A table with only its header is of a graph without edges. One with nothing was likely lost.
    if (!roles->sheet.width && !file->relation) return REFUSE(reading, "it has no edges");
    if (!roles->sheet.width) return make_edge_room(reading, edges, 0, &(int64_t){0});
    if (reading->table.is_bipartite && rows->senders == rows->receivers)
        return REFUSE(
            reading,
            "its comment says that its columns number two types of nodes, unlike its relation");
    TRY(summarize_columns(roles, true));
    TRY(check_promise(reading, &reading->table));
    edges->count = roles->sheet.rows;
    rows->is_undirected = reading->table.is_undirected;
    if (has_role(roles, COLUMN_DIRECTION)) TRY(take_direction(roles, rows));
    rows->is_undirected &= !reading->is_plain; // as weights without a schema had it
    if (rows->is_undirected)
        dataset_note(reading->dataset, "%s says that it is undirected, so each edge gets a reverse",
                     roles->sheet.path);
    if (!rows->senders->closed_by) {
        rows->doubt = doubt_about(roles, roles->holder[COLUMN_SENDER]);
        rows->starts_as_pandas = roles->sheet.starts_as_pandas;
    }
    bool are_nodes_listed = rows->senders->is_decided || rows->senders->rows >= 0;
    if (!file->relation && !file->sender.is_given && are_nodes_listed && !rows->senders->is_text)
        TRY(check_listed_kind(roles, rows->senders->column_name));
    TRY(take_times(roles, edges));
    TRY(take_ends(roles, rows));
    if (!file->relation && !file->sender.is_given && !are_nodes_listed && !rows->senders->is_text)
        TRY(check_one_kind(roles, edges));
    if (has_role(roles, COLUMN_TYPE))
        TRY(take_edge_keys(roles, COLUMN_TYPE, &rows->types, &edges->types));
    if (has_role(roles, COLUMN_WEIGHT)) TRY(take_weights(roles, edges));
    if (roles->labels.count && !reading->leaves_out_targets) TRY(take_labels_of(roles, rows));
    if (roles->features.count) TRY(take_features_of(roles, edges));
    TRY(name_keys(roles, &edges->header));
    for (int32_t c = 0; c < roles->sheet.width; c++)
        series_clear(series_of(roles, c), &reading->scratch);
    for (int part = 0; part < 2; part++) {
        if (file->held_out[part]) TRY(read_held_out_table(roles, file, part, rows));
    }
    return GNN_OK;
}
