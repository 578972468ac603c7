// One file of edges: a table, an array of pairs, or an adjacency matrix.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/datasets/ingredients.h"

static gnn_status make_room(Reading *reading, Edges *edges, int64_t count, int64_t *room) {
    Pool *pool = &reading->dataset->pool;
    if (count > MAX_ENTRIES)
        return REFUSE(reading, "its edges are over the limit of %d", MAX_ENTRIES);
    if (!edges->senders) {
        TRY_ARRAY(pool, edges->senders, count);
        TRY_ARRAY(pool, edges->receivers, count);
    }
    TRY_RESERVE(pool, edges->senders, count);
    TRY_RESERVE(pool, edges->receivers, count);
    *room = (int64_t)fmin((double)pool_array_bytes(edges->senders) / sizeof(int32_t), MAX_ENTRIES);
    return GNN_OK;
}

gnn_status read_pairs(Reading *reading, File *file, Dialect dialect, Edges *edges) {
    Table *table = &reading->table;
    int64_t room, ends[2];
    TRY(open_table(reading, file, dialect));
    if (table->width && table->width != 2)
        return REFUSE(reading, "it has %d columns, but must have two node ids in each line",
                      table->width);
    TRY(make_room(reading, edges, table_likely_rows(table), &room));
    for (;; edges->count++) {
        edges->count +=
            table_plain_pairs(table, edges->senders + edges->count, edges->receivers + edges->count,
                              (int32_t)room - edges->count);
        TRY(table_next(table));
        if (!table->row) return GNN_OK;
        if (edges->count == room) TRY(make_room(reading, edges, room + 1, &room));
        for (int c = 0; c < 2; c++) {
            TRY(table_integer(table, c, &ends[c]));
            if (ends[c] != (int32_t)ends[c]) return refuse_cell(table, c, "within 32 bits");
        }
        edges->senders[edges->count] = (int32_t)ends[0];
        edges->receivers[edges->count] = (int32_t)ends[1];
    }
}

gnn_status tidy_as_pyg(Reading *reading, Edges *edges) {
    int32_t stored = edges->count;
    TRY(merge_duplicates(reading->dataset, edges));
    int32_t distinct = edges->count;
    TRY(drop_loops(reading->dataset, edges));
    if (edges->count < stored)
        dataset_note(reading->dataset,
                     "merged %d duplicate edges and dropped %d self-loops, as PyG does",
                     stored - distinct, distinct - edges->count);
    return GNN_OK;
}

// ---- Tables ----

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

static gnn_status choose_columns(EdgeColumns *c, const EdgeFile *file) {
    Columns *all = &c->all;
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
    TRY(make_room(reading, edges, table_likely_rows(table), &room));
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
        if (edges->count == room) TRY(make_room(reading, edges, room + 1, &room));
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
    return check_promise(reading, table);
}

static gnn_status read_edge_table(Reading *reading, const EdgeFile *file, EdgeRows *rows) {
    DType dtype = reading->dataset->dtype;
    EdgeColumns c = {
        .dict = NO_COLUMN, .weights.values.dtype = dtype, .features.values.dtype = dtype};
    TRY(open_columns(reading, file->file, file->dialect, &c.all));
    if (!c.all.table->width) return make_room(reading, &rows->edges, 0, &(int64_t){0});
    if (c.all.table->is_bipartite && rows->senders == rows->receivers)
        return REFUSE(reading, "its comment says that its columns number two types of nodes; give "
                               "the relation in a manifest");
    TRY(choose_columns(&c, file));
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

// ---- Arrays ----

static gnn_status count_nodes(Reading *reading, const File *file, Ids *ids, int64_t count) {
    if (ids->rows >= 0 && ids->rows != count)
        return REFUSE(reading, "it is a matrix of %lld nodes, but %s gives %lld", (long long)count,
                      ids->rows_file->path, (long long)ids->rows);
    ids->rows = count;
    if (!ids->rows_file) ids->rows_file = file;
    return GNN_OK;
}

static gnn_status take_matrix(Reading *reading, const File *file, Matrix *matrix, EdgeRows *rows) {
    if (rows->senders == rows->receivers && matrix->rows != matrix->columns) {
        return REFUSE(reading,
                      "it has the shape [%lld, %lld], but edges are pairs or a square matrix; for "
                      "two types of nodes, "
                      "give the relation in a manifest",
                      (long long)matrix->rows, (long long)matrix->columns);
    }
    TRY(count_nodes(reading, file, rows->senders, matrix->rows));
    TRY(count_nodes(reading, file, rows->receivers, matrix->columns));
    for (int64_t i = 0; i < matrix->dense.count; i++) {
        double value = stored_number(&matrix->dense, i);
        if (value != 0)
            TRY(add_entry(reading, matrix, i / matrix->columns, i % matrix->columns, value));
    }
    take_adjacency(reading, matrix, &rows->edges);
    rows->are_places = true;
    return make_room(reading, &rows->edges, matrix->count, &(int64_t){0});
}

// 2 x E is PyG's shape, and so wins where the array is 2 x 2, unless the file is called otherwise.
static gnn_status take_pairs(Reading *reading, const File *file, const Matrix *pairs,
                             EdgeRows *rows) {
    bool is_by_rows = pairs->rows != 2 || (pairs->columns == 2 && !strstr(file->name, "index"));
    if (pairs->rows == 2 && pairs->columns == 2)
        dataset_note(reading->dataset, "%s is 2 x 2, and each %s is taken as an edge", file->path,
                     is_by_rows ? "row" : "column");
    int64_t count = pairs->dense.count / 2;
    Edges *edges = &rows->edges;
    TRY(make_room(reading, edges, count, &(int64_t){0}));
    for (int64_t e = 0; e < count; e++) {
        TRY(take_stored_id(rows->senders, &pairs->dense, is_by_rows ? 2 * e : e,
                           &edges->senders[e]));
        TRY(take_stored_id(rows->receivers, &pairs->dense, is_by_rows ? 2 * e + 1 : count + e,
                           &edges->receivers[e]));
    }
    edges->count = (int32_t)count;
    return GNN_OK;
}

static gnn_status read_edge_array(Reading *reading, File *file, FileKind kind, EdgeRows *rows) {
    Matrix matrix;
    TRY(read_matrix(reading, file, kind, AS_STORED, &matrix));
    if (matrix.dense.data && (matrix.rows == 2 || matrix.columns == 2 || !matrix.dense.count)) {
        TRY(take_pairs(reading, file, &matrix, rows));
    } else {
        if (holds_strings(&matrix.dense))
            return REFUSE(reading, "it holds strings, but not in pairs");
        TRY(take_matrix(reading, file, &matrix, rows));
    }
    pool_release(&reading->scratch, matrix.dense.data);
    return GNN_OK;
}

// A file with a row for each edge, which may be NULL.
static gnn_status read_beside(Reading *reading, File *file, Element element, int32_t count,
                              void **values, int32_t *width) {
    FileKind kind;
    Matrix matrix;
    if (!file) return GNN_OK;
    TRY(file_kind(&reading->files, file, &kind));
    TRY(kind == FILE_TEXT ? read_numbers(reading, file, (Dialect){0}, element, &matrix)
                          : read_matrix(reading, file, kind, element, &matrix));
    TRY(expect_rows(reading, &matrix, count, "edges"));
    if (*values) return REFUSE(reading, "the table of edges already has what it holds");
    if (!matrix.dense.data || matrix.columns > (width ? MAX_WIDTH : 1))
        return REFUSE(reading, "it must hold %s for each edge",
                      width ? "a dense row" : "one number");
    *values = keep(reading, matrix.dense.data);
    if (width) *width = (int32_t)matrix.columns;
    return GNN_OK;
}

gnn_status read_edge_file(Reading *reading, const EdgeFile *file, EdgeRows *rows) {
    FileKind kind;
    Edges *edges = &rows->edges;
    TRY(file_kind(&reading->files, file->file, &kind));
    TRY(kind == FILE_TEXT ? read_edge_table(reading, file, rows)
                          : read_edge_array(reading, file->file, kind, rows));
    if (edges->types) {
        Names names;
        TRY(number_ids_sorted(&rows->types, &names));
        if (names.texts || rows->types.hashed)
            keys_to_places(&rows->types, edges->types, edges->count);
        if (names.texts)
            dataset_note(reading->dataset,
                         "the edge types are numbered in the order of their names, from '%s'",
                         shown_phrase(*names.texts).text);
    }
    TRY(read_beside(reading, file->weights_file, real_element(reading), edges->count,
                    &edges->weights, NULL));
    TRY(read_beside(reading, file->features_file, real_element(reading), edges->count, &edges->attr,
                    &edges->attr_width));
    void *types = edges->types;
    TRY(read_beside(reading, file->types_file, AS_INT32, edges->count, &types, NULL));
    edges->types = types;
    for (int32_t e = 0; types && e < edges->count; e++) {
        if ((uint32_t)edges->types[e] >= MAX_RELATIONS)
            return REFUSE(reading, "the type of edge %d is %d, but types are from 0 to %d", e,
                          edges->types[e], MAX_RELATIONS - 1);
    }
    return GNN_OK;
}
