// One line's cells, and the numbers that they hold.
#pragma once

#include <stdbool.h>

#include "runtime/base/pool.h"

enum { BLANKS = ' ' }; // as a separator: any run of spaces and tabs

typedef struct Cells {
    char **items;
    int32_t count;
    int32_t filled; // the count without the empty cells at the end
    bool is_quoted; // some cell is quoted
} Cells;

// Splits the line in place, and takes quotes and surrounding spaces off. Reuses `cells->items`.
gnn_status split_line(Pool *pool, char *line, char separator, Cells *cells);

// `point` is the decimal separator. These also take 3.0 and 3e+00 as whole, and true and false.
bool parse_real(const char *cell, char point, double *number);
bool parse_rare_integer(const char *cell, char point, int64_t *number);

static inline bool parse_integer(const char *cell, char point, int64_t *number) {
    uint64_t value = 0;
    const char *start = cell + (*cell == '-'), *at = start;
    for (; (unsigned)(*at - '0') < 10; at++) value = 10 * value + (uint64_t)(*at - '0');
    *number = (int64_t)(start == cell ? value : -value);
    return (!*at && at > start && at - start <= 18) || parse_rare_integer(cell, point, number);
}

// Parses a number as a spreadsheet shows it, such as $1,234.50, 1 234,5 € or 12%. Only with
// `has_groups` is a bare 1,234 read as 1234.
bool parse_amount(const char *cell, char point, bool has_groups, double *number);

// Parses true/false, yes/no, t/f or y/n. `pair` gets which of those four it is, from 0.
bool parse_boolean(const char *cell, int *pair, bool *is_true);

// Whether the cell is empty, or a spelling of "no value" such as NA.
bool is_missing(const char *cell);

// Whether the cell is a number by some country's rules, such as 1,234.5 or 0,5.
bool looks_numeric(const char *cell);
bool looks_like_list(const char *cell); // of numbers

// Whether `separator` could mark thousands in the cell, as in 1,234.
bool may_be_thousands(const char *cell, char separator);

// Whether the cell is a number only if `point` is the decimal separator.
bool shows_point(const char *cell, char point);
