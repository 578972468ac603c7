// Finding the columns of the open table, and reading ids and vectors from them.
#pragma once

#include "runtime/io/datasets/ids.h"
#include "runtime/io/datasets/recipe.h"
#include "runtime/io/text/words.h"

enum { NO_COLUMN = -1 };

typedef struct Columns {
    Reading *reading;
    Table *table;
    bool *is_taken;
} Columns;

gnn_status open_columns(Reading *reading, File *file, Dialect dialect, Columns *columns);

bool is_called(const char *name, Column given, Meaning meaning);

// Takes the given column, or else the free one whose name has the meaning, or else finds none.
gnn_status take_column(Columns *columns, Column given, Meaning meaning, int32_t *column);
int32_t take_first_free(Columns *columns);
void list_free_columns(const Columns *columns); // as not used

// Whether the column's first cells are all different, or all missing.
bool is_distinct(const Table *table, int32_t column);
bool is_empty(const Table *table, int32_t column);

// Columns whose numbers stand side by side in each row. A cell may hold a list of them.
typedef struct Vectors {
    int32_t *columns, column_count;
    int32_t *widths; // of each, from the first row
    bool allows_missing;
    Numbers values; // in the scratch pool
    int64_t count;
    int32_t width; // known from the first row
} Vectors;

gnn_status add_to_vectors(Columns *columns, int32_t column, Vectors *vectors);
gnn_status take_listed(Columns *columns, ColumnList list, Vectors *vectors);
gnn_status read_vector(const Columns *columns, Vectors *vectors); // of the current row

// Once the rows are read: gives the header the names of the columns, if the table has any.
gnn_status name_vectors(const Columns *columns, const Vectors *vectors, Header *header);
gnn_status name_key(const Columns *columns, int32_t column, KeyColumn key, Header *header);

// The column of that name if the table has it and nothing was given, and otherwise `given`.
Column or_named(const Columns *columns, Column given, const char *name);

// Takes those of a saved model's columns that the table has.
gnn_status take_expected(Columns *columns, const Header *expected, Vectors *vectors);

// The first column that is read decides whether the ids are numbers or texts.
void decide_ids(Ids *ids, const Table *table, int32_t column);

// Where `graph` is a column, the id counts only within that graph.
gnn_status read_any_id(const Columns *columns, int32_t column, int32_t graph, Ids *ids,
                       int32_t *key);

static inline gnn_status read_id(const Columns *columns, int32_t column, int32_t graph, Ids *ids,
                                 int32_t *key) {
    int64_t number;
    if (ids->is_text || ids->closed_by ||
        !parse_integer(columns->table->row[column], '.', &number) ||
        columns->table->dialect.point != '.' ||
        (ids->rows >= 0 && (uint64_t)number > (uint64_t)ids->rows)) {
        return read_any_id(columns, column, graph, ids, key);
    }
    return add_number(ids, number, key);
}

// An id from an array that was read AS_STORED.
gnn_status take_stored_id(Ids *ids, const Array *array, int64_t i, int32_t *key);
