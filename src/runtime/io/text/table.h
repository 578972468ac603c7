// A text table as people save it. Its first rows tell its separator, its header and its columns.
#pragma once

#include "runtime/base/text.h"
#include "runtime/io/text/cells.h"
#include "runtime/io/text/lines.h"

typedef enum Choice { UNSAID, YES, NO } Choice;

// How a table is written. A zero separator, point or Choice is inferred from the rows.
typedef struct Dialect {
    char separator, point;
    Choice has_header, has_comments;
    bool has_lists;   // a comma in a cell is never part of a number
    bool keeps_empty; // empty rows and columns count, as no spreadsheet has saved the file
} Dialect;

// What most of a column's first cells are. One that holds only missing values is HOLDS_NUMBERS.
typedef enum ColumnKind {
    HOLDS_NUMBERS,
    HOLDS_DATES,
    HOLDS_LISTS,
    HOLDS_WORDS,
    COLUMN_KINDS
} ColumnKind;

typedef struct SampledRow {
    char *text;
    int64_t line;
    bool is_comment;
    Cells cells;
} SampledRow;

typedef struct Table {
    Pool pool;
    Lines lines;
    const char *path;
    Text *notes;
    Dialect dialect;
    int32_t margin, width; // empty columns on the left, and those after them
    char **names;          // or NULL
    ColumnKind *kinds;
    bool may_have_header;  // its first row is of words that no other row near it has
    bool starts_as_pandas; // its first row is 0, 1, ..., which is how pandas writes a header
                           // without names
    bool is_bipartite, is_undirected; // by a comment in KONECT's style
    SampledRow *sample;
    int32_t sample_count, next_sampled;
    int64_t promised_edges; // by a comment in SNAP's style, or 0
    Cells cells;
    char **row;         // NULL at the end
    int64_t line, rows; // this row's line number; the rows read so far
} Table;

// The table has a pool of its own, in which nothing outlasts table_close.
gnn_status table_open(Table *table, Files *files, File *file, Dialect dialect, Text *notes);
gnn_status table_next(Table *table);
void table_close(Table *table);

// Reads on while the rows are two plain numbers of under ten digits, as nearly all of a long edge
// list's are, and returns how many it read. table_next reads any other row.
int32_t table_plain_pairs(Table *table, int32_t *firsts, int32_t *seconds, int32_t most);

// The cell of a sampled row, or NULL where that is no row of data. For use before table_next.
const char *sampled_cell(const Table *table, int32_t row, int32_t column);

// Estimates the rows that are left, erring high unless their lengths vary much; 0 if unknown.
int64_t table_likely_rows(const Table *table);

// These read a cell of the current row.
gnn_status table_integer(const Table *table, int32_t column, int64_t *number);
gnn_status table_real(const Table *table, int32_t column, double *number); // NaN where missing

Phrase column_phrase(const char *name, int32_t column); // "column 'src'", or "column 0"

// A failure about the current row, or one of its cells.
#define FAIL_AT(table, format, ...)                                                           \
    FAIL((table)->pool.error, GNN_ERROR_DATA, "line %lld: " format, (long long)(table)->line, \
         __VA_ARGS__)
gnn_status refuse_cell(const Table *table, int32_t column, const char *wanted);

// What a message adds about a cell that is not the number that it looks like; or "".
const char *hint_about_number(const char *cell, char point);

// From sniff.c: fills in what `dialect` leaves open, and splits the sample.
gnn_status sniff_table(Table *table);
ColumnKind kind_of_cell(const char *cell);
ColumnKind commonest_kind(const int32_t votes[COLUMN_KINDS]);

static inline bool row_fits(const Table *table, const Cells *cells) {
    for (int32_t c = 0; c < table->margin && c < cells->filled; c++) {
        if (*cells->items[c]) return false;
    }
    int32_t width = table->margin + table->width;
    return cells->filled <= width && width <= cells->count;
}
