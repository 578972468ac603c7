// One file of edges: a table, an array of pairs, or an adjacency matrix.
#include <math.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/ingredients.h"

gnn_status make_edge_room(Reading *reading, Edges *edges, int64_t count, int64_t *room) {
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
    TRY(make_edge_room(reading, edges, table_likely_rows(table), &room));
    for (;; edges->count++) {
        edges->count +=
            table_plain_pairs(table, edges->senders + edges->count, edges->receivers + edges->count,
                              (int32_t)room - edges->count);
        TRY(table_next(table));
        if (!table->row) return GNN_OK;
        if (edges->count == room) TRY(make_edge_room(reading, edges, room + 1, &room));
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
    return make_edge_room(reading, &rows->edges, matrix->count, &(int64_t){0});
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
    TRY(make_edge_room(reading, edges, count, &(int64_t){0}));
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

static gnn_status read_held_out_array(Reading *reading, File *file, EdgeRows *rows, Edges *links) {
    FileKind kind;
    EdgeRows own = {.senders = rows->senders, .receivers = rows->receivers};
    TRY(file_kind(&reading->files, file, &kind));
    if (kind != FILE_TEXT && !rows->are_places) TRY(read_edge_array(reading, file, kind, &own));
    if (kind == FILE_TEXT || rows->are_places || own.are_places)
        return REFUSE(reading,
                      "held-out links and their edges must be all tables, or all arrays of pairs");
    *links = own.edges;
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
    bool lacks_values = !width && matrix.dense.count < count;
    if (!matrix.dense.data || lacks_values || matrix.columns > (width ? MAX_WIDTH : 1))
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
    for (int part = 0; kind != FILE_TEXT && part < 2; part++) {
        if (file->held_out[part])
            TRY(read_held_out_array(reading, file->held_out[part], rows, &rows->held_out[part]));
    }
    if (file->types_file && (file->held_out[0] || file->held_out[1]))
        return REFUSE(reading, "with held-out links, the types must be a column of each table");
    if (edges->types) {
        Names names;
        TRY(number_ids_sorted(&rows->types, &names));
        if (names.texts || rows->types.hashed.count || file->has_two_kinds) {
            keys_to_places(&rows->types, edges->types, edges->count);
            for (Edges *links = rows->held_out; links < rows->held_out + 2; links++)
                keys_to_places(&rows->types, links->types, links->count);
            rows->type_names = names;
        }
        if ((names.texts || rows->types.hashed.count) && !file->has_two_kinds) {
            reading->dataset->relation_names = names;
            reading->dataset->named_relations = rows->types.count;
        }
        if (names.texts && !file->has_two_kinds)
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
