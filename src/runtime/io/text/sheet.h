// A whole table in memory, column by column. Each column's kind comes from all of its cells.
#pragma once

#include <math.h>

#include "kernels/dtype.h"
#include "runtime/base/dictionary.h"
#include "runtime/io/text/table.h"

typedef enum CellKind {
    CELLS_EMPTY, // all are missing
    CELLS_WHOLE,
    CELLS_REAL,
    CELLS_BOOLEAN,
    CELLS_DATES,
    CELLS_LISTS,
    CELLS_WORDS,
} CellKind;

// How a column's cells are read. The first rows suggest it, and the whole column corrects it.
typedef struct Notation {
    ColumnKind holds;
    char point;
    bool has_groups; // 1,234 is read as 1234
    bool is_day_first;
    bool knows_point, knows_order; // from an option, a saved model or another column
    bool keeps_all_words;          // and not only the first MOST_WORDS distinct ones
    bool has_codes;                // it is read as words, though its cells are digits
    bool is_final;                 // its role calls for this notation
    uint8_t changes;               // so far; limited, in case no notation suits
} Notation;

enum { MOST_WORDS = 1 << 16 };

// Cells of some sort: how many there are, and the first.
typedef struct Sighting {
    int32_t count, row;
    const char *text;
} Sighting;

// A missing number is the least one of its type, or NaN. A word past MOST_WORDS is NO_CODE.
typedef enum Storage { STORED_INT32, STORED_INT64, STORED_REALS, STORED_WORDS } Storage;

typedef struct Series {
    const char *name; // empty without a header
    Notation notation;
    CellKind kind;
    Storage storage;
    void *cells;
    int32_t list_width;
    Dictionary words;      // or, in a column of other cells, the spellings of the missing ones
    int32_t *word_counts;  // how often each occurs
    double *word_values;   // of booleans, or NULL
    bool is_true_or_false; // and not yes or no
    Sighting gaps;         // missing cells
    Sighting strays;       // cells that are not of its kind, and are stored as missing
    Sighting fractions;    // only the first is counted
    int32_t other_kinds[COLUMN_KINDS]; // what the strays are, or the words
    // How many strays each notation would suit: a decimal point or comma, or for dates the month or
    // the day first.
    int32_t other_notation[2];
    int32_t codes; // numbers that would lose their first zeros or their last digits
    int32_t unkept_words;
    bool has_times, needs_order, shows_order; // as in Date
    bool shows_point;                         // in some number that can be read in only one way
    bool has_marks; // a currency's sign, a percent sign, or marks for thousands alone
    double least, most;
    int32_t uses; // how many roles still need its cells
} Series;

typedef struct LineMark {
    int64_t line;
    int32_t row;
} LineMark;

typedef struct Sheet {
    Pool *pool;
    DType dtype; // of its reals
    const char *path;
    Series *columns;
    int32_t width, rows;
    int64_t room;
    LineMark *marks; // where a row is not on the line after the one before
    int32_t mark_count;
    bool has_header, may_have_header, starts_as_pandas; // as in Table
    bool has_semicolons; // as files from lands with a decimal comma have
    bool is_plain;       // it is read as for weights without a schema
} Sheet;

// Gives the sheet the table's columns, without rows. Its pool, dtype and is_plain must be set.
// `said` is the notation that the user gave for all columns.
gnn_status sheet_begin(Sheet *sheet, const Table *table, Notation said);

// Reads up to `most_rows` rows of a table that was just opened, in place of any earlier ones.
gnn_status sheet_fill(Sheet *sheet, Table *table, int32_t most_rows);

// From survey.c: tells each column's kind and range. If a column turns out to need another
// notation, it gets that, and the sheet must be filled again.
gnn_status sheet_survey(Sheet *sheet, bool *is_stale);

// These ask for a column to be read in some way, and return whether the sheet must be filled again.
bool want_kind(Series *series, ColumnKind kind);
bool want_all_words(Series *series);
bool want_order(Series *series, bool is_day_first);              // unless its own dates show one
bool want_point(const Sheet *sheet, Series *series, char point); // unless the sheet shows one

// Turns a column of whole numbers without strays, or of booleans, into one of words.
gnn_status take_as_words(const Sheet *sheet, Series *series);

void series_clear(Series *series, Pool *pool); // of its cells

static inline bool series_whole(const Series *series, int64_t row, int64_t *number) {
    if (series->storage == STORED_INT64)
        return (*number = ((int64_t *)series->cells)[row]) != INT64_MIN;
    return (*number = ((int32_t *)series->cells)[row]) != INT32_MIN;
}

static inline int32_t series_word(const Series *series, int64_t row) {
    return ((const int32_t *)series->cells)[row];
}

// Returns a cell as a number, or NaN if it is missing. The column must not be of CELLS_WORDS.
static inline double series_number(const Series *series, DType dtype, int64_t i) {
    int64_t whole;
    if (series->storage == STORED_REALS) return number_at((Numbers){series->cells, dtype}, i);
    if (series->storage == STORED_WORDS) return series->word_values[series_word(series, i)];
    return series_whole(series, i, &whole) ? (double)whole : NAN;
}

// Returns a cell as text, in a column of whole numbers or of words that are all kept. A missing
// number is empty.
const char *series_text(const Series *series, int32_t row, Phrase *room);

static inline bool has_words(const Series *series) {
    return series->storage == STORED_WORDS;
}

static inline bool has_numbers(const Series *series) {
    return series->kind == CELLS_WHOLE || series->kind == CELLS_REAL ||
           series->kind == CELLS_BOOLEAN;
}

// Whether a word stands for a missing one. "None" and "-" are fair names for a category.
bool is_missing_word(const char *word);

// Whether at most `most_repeats` of a column's cells repeat an earlier one. Reals count as
// repeating.
gnn_status is_distinct(const Sheet *sheet, int32_t column, int32_t most_repeats, bool *answer);

int64_t sheet_line(const Sheet *sheet, int32_t row);

static inline Phrase sheet_column_phrase(const Sheet *sheet, int32_t column) {
    return column_phrase(sheet->columns[column].name, column);
}

// Fails with a message such as "line 7: column 'age' is 'old', but must be a number"
gnn_status refuse_sighting(const Sheet *sheet, int32_t column, Sighting cell, const char *wanted);
