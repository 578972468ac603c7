// The names and encodings of the columns that some features or targets were read from.
#pragma once

#include "runtime/base/pool.h"

typedef enum Encoding {
    ENCODING_NUMBERS,  // as they are: one, or a list
    ENCODING_ONE_HOT,  // of a category's code
    ENCODING_DEGREE,   // one-hot, with the last place for all higher degrees
    ENCODING_CONSTANT, // ones
    ENCODING_RANDOM,
    ENCODING_CALENDAR, // of a date: how late it is, and where in the year, the week and the day
    // These two are as a table was read. data/encoding.h turns them into those above.
    ENCODING_CATEGORY, // 0 for a missing cell, and otherwise 1 more than its place in `categories`
    ENCODING_DATE,     // days since 1970
    ENCODINGS
} Encoding;

// How a column was written, where its cells showed that. The cells of new data may not show it.
typedef enum Convention {
    NO_CONVENTION,
    DECIMAL_POINT,
    DECIMAL_COMMA,
    DAY_FIRST,
    MONTH_FIRST
} Convention;

// A column fills `width` places of each row, after those of the columns before it.
typedef struct InputColumn {
    const char *name; // empty where the file gives none
    Encoding encoding;
    int32_t width;
    int32_t first_code;      // of the first place of a one-hot column without categories
    bool has_gaps;           // the last place is 1 for a missing cell, except in a CATEGORY
    bool has_times;          // its dates have a time of day
    const char **categories; // an empty name holds a place that no category has
    int32_t category_count;
    double mean, scale; // in the training rows, of a number or a date
    Convention convention;
} InputColumn;

// The columns of a table that are neither features nor targets.
typedef enum KeyColumn {
    KEY_ID,
    KEY_SENDER,
    KEY_RECEIVER,
    KEY_WEIGHT,
    KEY_TYPE,
    KEY_COLUMNS
} KeyColumn;

// The columns of a feature or target matrix. A header is all zeros for a plain array.
typedef struct Header {
    InputColumn *columns;
    int32_t count;
    const char *keys[KEY_COLUMNS]; // their names, or NULL
    bool is_fitted;                // the encodings were learnt from training rows
} Header;

static inline int64_t header_width(const Header *header) {
    int64_t width = 0;
    for (int32_t c = 0; c < header->count; c++) width += header->columns[c].width;
    return width;
}

static inline gnn_status header_add(Pool *pool, Header *header, InputColumn column) {
    TRY_RESERVE(pool, header->columns, header->count + 1);
    header->columns[header->count++] = column;
    return GNN_OK;
}

// Whether any column has a name. An array's columns have none, and a table may have an unnamed one.
static inline bool has_named_columns(const Header *header) {
    for (int32_t c = 0; c < header->count; c++) {
        if (*header->columns[c].name) return true;
    }
    return false;
}

// Whether the column has one number or one date in each row, which may be missing.
static inline bool is_scalar(const InputColumn *column) {
    return (column->encoding == ENCODING_NUMBERS || column->encoding == ENCODING_DATE) &&
           column->width == 1 + column->has_gaps;
}

static inline bool is_plain(const InputColumn *column) {
    return column->encoding < ENCODING_CALENDAR && !column->has_gaps && !column->category_count;
}

// Whether the rows can be used without the header: no column has gaps, dates or named categories.
static inline bool has_plain_columns(const Header *header) {
    for (int32_t c = 0; c < header->count; c++) {
        if (!is_plain(&header->columns[c])) return false;
    }
    return true;
}
