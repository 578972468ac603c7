// NIST's Matrix Market format: a banner, comments, the sizes, and entries that count from 1.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/reading.h"

typedef struct Parser {
    Reading *reading;
    Matrix *matrix;
    Lines lines;
    Cells cells;
    bool is_array, is_pattern;
    int mirror_sign; // 0 for a general matrix
} Parser;

#define REFUSE_LINE(parser, format, ...) \
    REFUSE((parser)->reading, "line %lld: " format, (long long)(parser)->lines.number, __VA_ARGS__)

// Leaves no cells at the end.
static gnn_status next_cells(Parser *p, bool takes_comments) {
    for (char *line;;) {
        TRY(lines_next(&p->lines, &line));
        p->cells.filled = 0;
        if (!line) return GNN_OK;
        TRY(split_line(&p->reading->scratch, line, BLANKS, &p->cells));
        if (p->cells.filled && (takes_comments || !strchr("%#", **p->cells.items))) return GNN_OK;
    }
}

static bool banner_says(const Parser *p, const char *word) {
    for (int32_t c = 0; c < p->cells.filled; c++) {
        if (strcasecmp(p->cells.items[c], word) == 0) return true;
    }
    return false;
}

static gnn_status read_banner(Parser *p) {
    TRY(next_cells(p, true));
    p->is_array = banner_says(p, "array");
    p->is_pattern = banner_says(p, "pattern");
    p->mirror_sign = banner_says(p, "symmetric") || banner_says(p, "hermitian")
                         ? 1
                         : -banner_says(p, "skew-symmetric");
    if (banner_says(p, "complex"))
        return REFUSE_LINE(p, "%s", "its values are complex, and only real ones can be used");
    if (banner_says(p, "matrix") && p->is_array != banner_says(p, "coordinate") &&
        (p->mirror_sign || banner_says(p, "general")))
        return GNN_OK;
    return REFUSE_LINE(p, "%s",
                       "the banner must be like '%%MatrixMarket matrix coordinate real general'");
}

static gnn_status expect_cells(const Parser *p, int32_t count, const char *what) {
    if (p->cells.filled == count) return GNN_OK;
    return REFUSE_LINE(p, "it must hold %s%s", what,
                       p->lines.lacks_last_break || !p->cells.filled ? "; is the file cut short?"
                                                                     : "");
}

static gnn_status read_whole(const Parser *p, int32_t cell, const char *what, int64_t least,
                             int64_t most, int64_t *number) {
    if (parse_integer(p->cells.items[cell], '.', number) && *number >= least && *number <= most)
        return GNN_OK;
    return REFUSE_LINE(p, "%s is '%s', but must be from %lld to %s%lld", what,
                       shown_phrase(p->cells.items[cell]).text, (long long)least,
                       least ? "" : "the limit of ", (long long)most);
}

static gnn_status read_size_line(Parser *p, int64_t *entries) {
    Matrix *m = p->matrix;
    TRY(next_cells(p, false));
    TRY(expect_cells(p, p->is_array ? 2 : 3,
                     p->is_array ? "the numbers of rows and columns"
                                 : "the numbers of rows, columns and entries"));
    TRY(read_whole(p, 0, "the number of rows", 0, MAX_NODES, &m->rows));
    TRY(read_whole(p, 1, "the number of columns", 0, MAX_NODES, &m->columns));
    if (p->mirror_sign && m->rows != m->columns)
        return REFUSE_LINE(p, "%s", "a symmetric matrix must be square");
    if (!p->is_array) return read_whole(p, 2, "the number of entries", 0, MAX_ENTRIES, entries);
    *entries = p->mirror_sign ? m->rows * (m->rows + p->mirror_sign) / 2 : m->rows * m->columns;
    return GNN_OK;
}

// Fortran writes 1.5D+01 for a double, and leaves out the letter in 1.5-100.
static bool parse_fortran(const char *text, double *value) {
    int digits = (int)strspn(text, "+-");
    digits += (int)strspn(text + digits, "0123456789.");
    const char *rest = text + digits;
    if (!*rest || !strchr("dD+-", *rest) || strlen(text) > 64) return false;
    bool has_letter = *rest == 'd' || *rest == 'D';
    if (!has_letter && (strlen(rest) != 4 || !strchr(text, '.'))) return false;
    return parse_real(phrase("%.*se%s", digits, text, rest + has_letter).text, '.', value);
}

static gnn_status read_entry(Parser *p, int64_t *row, int64_t *column) {
    int32_t count = p->is_array ? 1 : p->is_pattern ? 2 : 3;
    double value = 1;
    TRY(expect_cells(p, count,
                     count == 1   ? "one value"
                     : count == 2 ? "a row and a column"
                                  : "a row, a column and a value"));
    if (!p->is_array) {
        TRY(read_whole(p, 0, "the row", 1, p->matrix->rows, row));
        TRY(read_whole(p, 1, "the column", 1, p->matrix->columns, column));
    }
    const char *text = p->cells.items[count - 1];
    bool is_number = count == 2 || parse_real(text, '.', &value) || parse_fortran(text, &value);
    if (!is_number || !isfinite(value))
        return REFUSE_LINE(p, "the value is '%s', but must be a finite number",
                           shown_phrase(text).text);
    if (p->is_array && value == 0) return GNN_OK;
    TRY(add_entry(p->reading, p->matrix, *row - 1, *column - 1, value));
    if (!p->mirror_sign || *row == *column) return GNN_OK;
    return add_entry(p->reading, p->matrix, *column - 1, *row - 1, p->mirror_sign * value);
}

gnn_status read_matrix_market(Reading *reading, File *file, Matrix *matrix) {
    Parser p = {reading, matrix, .mirror_sign = 0};
    int64_t entries;
    TRY(lines_open(&p.lines, &reading->files, file));
    TRY(read_banner(&p));
    TRY(read_size_line(&p, &entries));
    int below =
        p.mirror_sign < 0; // an array goes down each column, from the diagonal if it is half
    int64_t row = 1 + below, column = 1;
    for (int64_t done = 0; done < entries; done++) {
        TRY(next_cells(&p, false));
        if (!p.cells.filled) {
            return REFUSE(reading,
                          "it is cut short: its header promises %lld entries, but it has %lld",
                          (long long)entries, (long long)done);
        }
        TRY(read_entry(&p, &row, &column));
        if (++row > matrix->rows) column++, row = p.mirror_sign ? column + below : 1;
    }
    TRY(next_cells(&p, false));
    if (!p.cells.filled) return GNN_OK;
    return REFUSE_LINE(&p, "the header promises %lld entries, and this is one more",
                       (long long)entries);
}
