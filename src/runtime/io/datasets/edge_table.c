// A text table of edges: which column is which, and its rows.
#include <string.h>

#include "runtime/io/datasets/ingredients.h"

typedef struct EdgeColumns {
    Columns all;
    int32_t sender, receiver, type, graph;
    int32_t dict; // of NetworkX's edge data
    Vectors weights, features;
} EdgeColumns;

static const char *first_cell(const Table *table, int32_t column) {
    for (int32_t r = 0; r < table->sample_count; r++) {
        if (sampled_cell(table, r, column)) return sampled_cell(table, r, column);
    }
    return "";
}

// Without names, a third column of numbers is taken as weights, and any more must be explained.
static gnn_status take_unnamed(EdgeColumns *c, const EdgeFile *file, int32_t *weight) {
    Table *table = c->all.table;
    Reading *reading = c->all.reading;
    bool is_explained = file->sender.is_given || file->receiver.is_given || file->weight.is_given ||
                        file->type.is_given || file->features.is_given;
    if (table->names || table->width < 3 || is_explained) return GNN_OK;
    if (table->width == 3 && *first_cell(table, 2) == '{') {
        c->dict = take_first_free(&c->all);
    } else if (table->width == 3 && table->kinds[2] == HOLDS_NUMBERS &&
               table->kinds[0] == table->kinds[1]) {
        *weight = take_first_free(&c->all);
        dataset_note(reading->dataset, "%s: the third column is taken as the edges' weights",
                     table->path);
    } else {
        return REFUSE(reading,
                      "line %lld: it has %d columns and no header, so which is which cannot be "
                      "told; add a header such as "
                      "source,target,weight, or write a manifest",
                      (long long)table->sample[table->next_sampled].line, table->width);
    }
    return GNN_OK;
}

static gnn_status take_ends(EdgeColumns *c, const EdgeFile *file) {
    Table *table = c->all.table;
    if (!file->sender.is_given && !file->receiver.is_given && table->names && table->width > 2 &&
        (!*table->names[0] || name_means(table->names[0], MEANS_ID) ||
         name_means(table->names[0], MEANS_EDGES))) {
        c->all.is_taken[0] = is_distinct(table, 0); // the rows' own numbers
    }
    bool is_named = c->sender != NO_COLUMN && c->receiver != NO_COLUMN;
    if (!is_named && table->names && table->width > 3 &&
        (looks_numeric(table->names[3]) || strcmp(table->names[1], first_cell(table, 0)) == 0)) {
        return REFUSE(c->all.reading,
                      "line %lld: it looks like a matrix, or has the edges side by side; write an "
                      "edge in each line, or save it as .npy",
                      (long long)table->sample[0].line);
    }
    if (c->sender == NO_COLUMN) c->sender = take_first_free(&c->all);
    if (c->receiver == NO_COLUMN) c->receiver = take_first_free(&c->all);
    if (c->receiver == NO_COLUMN || c->sender == NO_COLUMN) {
        return REFUSE(c->all.reading,
                      "line %lld: it needs a column of senders and one of receivers, with a comma, "
                      "tab, semicolon or space between them",
                      (long long)table->sample[0].line);
    }
    if (!is_named && table->names && table->width > 2) {
        dataset_note(c->all.reading->dataset, "%s: the edges are taken to run from %s to %s",
                     table->path, column_phrase(table, c->sender).text,
                     column_phrase(table, c->receiver).text);
    }
    return GNN_OK;
}

// A saved model says which column is which, where a manifest does not.
static gnn_status follow_the_model(EdgeColumns *c, EdgeFile *file) {
    const Schema *model = c->all.reading->expected;
    for (const EdgeSchema *set = model->edge_sets; set < model->edge_sets + model->set_count;
         set++) {
        const char *name = file->relation, *const *keys = set->features.header.keys;
        if (set->name ? !name || strcmp(set->name, name) != 0 : name != NULL) continue;
        Column sender = or_named(&c->all, file->sender, keys[KEY_SENDER]),
               receiver = or_named(&c->all, file->receiver, keys[KEY_RECEIVER]);
        if (sender.is_given && receiver.is_given) file->sender = sender, file->receiver = receiver;
        file->weight = or_named(&c->all, file->weight, keys[KEY_WEIGHT]);
        file->type = or_named(&c->all, file->type, keys[KEY_TYPE]);
        if (file->features.is_given) continue;
        TRY(take_expected(&c->all, &set->features.header, &c->features));
        file->features.is_given = c->features.column_count > 0;
    }
    return GNN_OK;
}

static gnn_status choose_columns(EdgeColumns *c, EdgeFile given) {
    Columns *all = &c->all;
    const EdgeFile *file = &given;
    if (all->reading->expected) TRY(follow_the_model(c, &given));
    const Table *table = all->table;
    int32_t weight;
    TRY(take_column(all, file->sender, MEANS_SENDER, &c->sender));
    TRY(take_column(all, file->receiver, MEANS_RECEIVER, &c->receiver));
    TRY(take_listed(all, file->features, &c->features));
    TRY(take_column(all, file->weight, MEANS_WEIGHT, &weight));
    TRY(take_column(all, file->relation ? (Column){true, NULL, NO_COLUMN} : file->type,
                    MEANS_EDGE_TYPE, &c->type));
    TRY(take_column(all, file->graph, MEANS_GRAPH, &c->graph));
    TRY(take_ends(c, file));
    TRY(take_unnamed(c, file, &weight));
    if (weight != NO_COLUMN) TRY(add_to_vectors(all, weight, &c->weights));
    for (int32_t k = 0; table->names && !file->features.is_given && k < table->width; k++) {
        if (!all->is_taken[k] && table->kinds[k] != HOLDS_WORDS &&
            name_mentions(table->names[k], MEANS_FEATURE))
            TRY(add_to_vectors(all, k, &c->features));
    }
    list_free_columns(all);
    return GNN_OK;
}

// {} or {'weight': 2.5}, as NetworkX's write_edgelist has it. An edge without a weight has 1.
static gnn_status read_dict(EdgeColumns *c, Matrix *weights) {
    static const char start[] = "{'weight': ";
    const char *cell = c->all.table->row[c->dict];
    double weight = 1;
    bool has_weight =
        strncmp(cell, start, strlen(start)) == 0 && ends_with(cell, "}") &&
        parse_real(phrase("%.*s", (int)(strlen(cell) - sizeof start), cell + strlen(start)).text,
                   '.', &weight);
    if (has_weight || strcmp(cell, "{}") == 0)
        return add_entry(c->all.reading, weights, 0, 0, weight);
    return refuse_cell(
        c->all.table, c->dict,
        "{} or {'weight': NUMBER}; write the list with data=False or data=['weight']");
}

static gnn_status read_extras(EdgeColumns *c, EdgeRows *rows, Matrix *dict_weights) {
    Edges *edges = &rows->edges;
    if (c->weights.column_count) TRY(read_vector(&c->all, &c->weights));
    if (c->weights.width > 1) return refuse_cell(c->all.table, *c->weights.columns, "one number");
    if (c->features.column_count) TRY(read_vector(&c->all, &c->features));
    if (c->dict != NO_COLUMN) TRY(read_dict(c, dict_weights));
    if (c->type == NO_COLUMN) return GNN_OK;
    TRY_RESERVE(&c->all.reading->dataset->pool, edges->types, (int64_t)edges->count + 1);
    return read_id(&c->all, c->type, NO_COLUMN, &rows->types, &edges->types[edges->count]);
}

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

// Where the nodes are listed, a first row that names none of them is a header.
static bool is_late_header(const EdgeColumns *c, const EdgeRows *rows) {
    const Table *table = c->all.table;
    return table->may_have_header && rows->senders->closed_by && rows->receivers->closed_by &&
           find_text(rows->senders, table->row[c->sender]) == NO_KEY &&
           find_text(rows->receivers, table->row[c->receiver]) == NO_KEY;
}

// In pieces that stay in the cache.
static gnn_status read_plain_rows(const EdgeColumns *c, EdgeRows *rows, int64_t room) {
    enum { PIECE = 4096 };
    Edges *edges = &rows->edges;
    int32_t *senders = edges->senders + edges->count, *receivers = edges->receivers + edges->count;
    int32_t most = room - edges->count < PIECE ? (int32_t)room - edges->count : PIECE;
    int32_t count = table_plain_pairs(c->all.table, c->sender ? receivers : senders,
                                      c->sender ? senders : receivers, most);
    for (int32_t e = 0; e < count; e++) {
        TRY(add_number(rows->senders, senders[e], &senders[e]));
        TRY(add_number(rows->receivers, receivers[e], &receivers[e]));
    }
    edges->count += count;
    return GNN_OK;
}

static bool takes_any_number(const Ids *ids) {
    return !ids->is_text && !ids->closed_by;
}

static gnn_status read_rows(EdgeColumns *c, const EdgeFile *file, EdgeRows *rows) {
    Reading *reading = c->all.reading;
    Table *table = c->all.table;
    Edges *edges = &rows->edges;
    Matrix dict_weights = {0};
    int64_t room;
    bool has_extras = c->weights.column_count || c->features.column_count || c->dict != NO_COLUMN ||
                      c->type != NO_COLUMN;
    TRY(make_edge_room(reading, edges, table_likely_rows(table), &room));
    TRY(table_next(table));
    if (table->row && is_late_header(c, rows)) {
        dataset_note(reading->dataset, "%s: line %lld names no node, and is taken as a header",
                     table->path, (long long)table->line);
        TRY(table_next(table));
    } else if (table->row && !rows->senders->closed_by) {
        rows->doubt = doubt_about(table, file->file);
        rows->starts_as_pandas = table->starts_as_pandas;
    }
    bool may_be_plain = takes_any_number(rows->senders) && takes_any_number(rows->receivers) &&
                        c->sender != c->receiver && !has_extras;
    while (table->row) {
        if (edges->count == room) TRY(make_edge_room(reading, edges, room + 1, &room));
        TRY(read_id(&c->all, c->sender, c->graph, rows->senders, &edges->senders[edges->count]));
        TRY(read_id(&c->all, c->receiver, c->graph, rows->receivers,
                    &edges->receivers[edges->count]));
        if (has_extras) TRY(read_extras(c, rows, &dict_weights));
        edges->count++;
        if (may_be_plain) TRY(read_plain_rows(c, rows, room));
        TRY(table_next(table));
    }
    edges->weights =
        keep(reading, c->dict != NO_COLUMN ? dict_weights.values.data : c->weights.values.data);
    edges->attr = keep(reading, c->features.values.data);
    edges->attr_width = c->features.width;
    TRY(name_vectors(&c->all, &c->features, &edges->header));
    int32_t keys[KEY_COLUMNS] = {NO_COLUMN, c->sender, c->receiver,
                                 c->weights.column_count ? *c->weights.columns : NO_COLUMN,
                                 c->type};
    for (KeyColumn key = 0; key < KEY_COLUMNS; key++)
        TRY(name_key(&c->all, keys[key], key, &edges->header));
    return check_promise(reading, table);
}

gnn_status read_edge_table(Reading *reading, const EdgeFile *file, EdgeRows *rows) {
    DType dtype = reading->dataset->dtype;
    EdgeColumns c = {
        .dict = NO_COLUMN, .weights.values.dtype = dtype, .features.values.dtype = dtype};
    TRY(open_columns(reading, file->file, file->dialect, &c.all));
    if (!c.all.table->width) return make_edge_room(reading, &rows->edges, 0, &(int64_t){0});
    if (c.all.table->is_bipartite && rows->senders == rows->receivers)
        return REFUSE(reading, "its comment says that its columns number two types of nodes; give "
                               "the relation in a manifest");
    TRY(choose_columns(&c, *file));
    decide_ids(rows->senders, c.all.table, c.sender);
    decide_ids(rows->receivers, c.all.table, c.receiver);
    rows->senders->is_decided = rows->receivers->is_decided = true;
    if (c.type != NO_COLUMN) decide_ids(&rows->types, c.all.table, c.type);
    return read_rows(&c, file, rows);
}

gnn_status has_graph_column(Reading *reading, const EdgeFile *file, bool *has) {
    FileKind kind;
    Columns columns;
    int32_t graph = NO_COLUMN;
    size_t notes = reading->dataset->notes.length;
    TRY(file_kind(&reading->files, file->file, &kind));
    if (kind == FILE_TEXT) TRY(open_columns(reading, file->file, file->dialect, &columns));
    if (kind == FILE_TEXT) TRY(take_column(&columns, file->graph, MEANS_GRAPH, &graph));
    *has = graph != NO_COLUMN;
    text_shorten(&reading->dataset->notes, notes); // they come again when it is read
    return GNN_OK;
}
