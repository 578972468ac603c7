#include "runtime/io/text/cells.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char DIGITS[] = "0123456789";

// The bytes of a space, a tab or a no-break space that is not the separator; or 0.
static inline int blank_at(const char *at, char separator) {
    if (*at == ' ') return 1;
    if (*at == '\t') return separator != '\t';
    return *at == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static inline char *skip_blanks(char *at, char separator) {
    for (int bytes; (bytes = blank_at(at, separator));) at += bytes;
    return at;
}

// Moves a quoted cell's text to its start. Returns what follows the closing quote.
static char *unquote(char *at, char **end) {
    for (*end = at++; *at && (*at != '"' || *++at == '"');) *(*end)++ = *at++;
    return at;
}

// Returns the separator after the cell, or the line's end. `*end` follows its last character.
static inline char *read_cell(char *at, char separator, char **end) {
    char *out = *end;
    for (; *at && *at != separator; at++) {
        if ((unsigned char)*at > ' ' && *at != '\xc2') {
            *out++ = *at;
            *end = out;
            continue;
        }
        int blank = blank_at(at, separator);
        if (blank && separator == BLANKS) break;
        *out++ = *at;
        if (blank == 2) *out++ = *++at;
        if (!blank) *end = out;
    }
    return at;
}

gnn_status split_line(Pool *pool, char *line, char separator, Cells *cells) {
    int32_t capacity =
        cells->items ? (int32_t)(pool_array_bytes(cells->items) / sizeof(char *)) : 0;
    *cells = (Cells){.items = cells->items};
    for (char *at = skip_blanks(line, separator), *end; at;) {
        if (cells->count == capacity) {
            TRY_RESERVE(pool, cells->items, capacity + 1);
            capacity = (int32_t)(pool_array_bytes(cells->items) / sizeof(char *));
        }
        char *cell = cells->items[cells->count++] = end = at;
        cells->is_quoted |= *at == '"';
        if (*at == '"') at = unquote(at, &end);
        bool is_dict = separator == BLANKS && *cell == '{'; // NetworkX's, of an edge's data
        at = read_cell(at, (char)(is_dict ? '\n' : separator), &end);
        if (separator == BLANKS) {
            at = skip_blanks(at, separator);
            if (!*at || (*at == '#' && cells->count >= 2)) at = NULL;
        } else {
            at = *at ? skip_blanks(at + 1, separator) : NULL;
        }
        *end = '\0';
        if (*cell) cells->filled = cells->count;
    }
    return GNN_OK;
}

// Exact where the digits and the power of ten are both doubles.
static bool parse_short_decimal(const char *at, char point, double *number) {
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool is_negative = *at == '-';
    uint64_t value = 0;
    int digits = 0, decimals = 0;
    for (at += is_negative; (unsigned)(*at - '0') < 10; at++, digits++)
        value = 10 * value + (uint64_t)(*at - '0');
    for (at += *at == point; (unsigned)(*at - '0') < 10; at++, decimals++)
        value = 10 * value + (uint64_t)(*at - '0');
    if (*at || digits + decimals == 0 || digits + decimals >= (int)COUNT(powers)) return false;
    *number = (is_negative ? -(double)value : (double)value) / powers[decimals];
    return true;
}

bool parse_real(const char *cell, char point, double *number) {
    if (parse_short_decimal(cell, point, number)) return true;
    *number = strcasecmp(cell, "true") == 0;
    if (*number != 0 || strcasecmp(cell, "false") == 0) return true;
    static const char minus_sign[] = "\xe2\x88\x92";
    char plain[400], *end;
    size_t length = 0;
    if (strncmp(cell, minus_sign, strlen(minus_sign)) == 0)
        plain[length++] = '-', cell += strlen(minus_sign);
    char other = point == '.' ? ',' : '.'; // which marks thousands where both occur, as in 1,234.5
    bool has_groups = strchr(cell, point) && may_be_thousands(cell, other);
    for (; *cell; cell++) {
        if (has_groups && *cell == other) continue;
        bool is_foreign = (*cell == '.' && point != '.') || *cell == 'x' || *cell == 'X';
        if (is_foreign || length + 1 == sizeof plain) return false;
        plain[length++] = (char)(*cell == point ? '.' : *cell);
    }
    plain[length] = '\0';
    errno = 0;
    *number = strtod(plain, &end);
    return end > plain && !*end && !(errno == ERANGE && isinf(*number));
}

bool parse_rare_integer(const char *cell, char point, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(cell, &end, 10);
    if (end > cell && *end == point) end += 1 + strspn(end + 1, "0");
    if (end > cell && !*end) return errno == 0;
    double real;
    if (!parse_real(cell, point, &real) || real != floor(real) || fabs(real) >= 0x1p53)
        return false;
    *number = (int64_t)real;
    // A spreadsheet writes a long id as 1.23457E+11, and its last digits are gone.
    return fabs(real) < 1e11 || (double)strcspn(cell, "eE") > log10(fabs(real)) + 1;
}

bool is_missing(const char *cell) {
    static const char *const spellings[] = {"",     "nan",  "na",      "n/a", "#n/a",
                                            "null", "none", "unknown", "?"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (strcasecmp(cell, spellings[i]) == 0) return true;
    }
    return false;
}

bool may_be_thousands(const char *cell, char separator) {
    cell += *cell == '-' || *cell == '+';
    size_t lead = strspn(cell, DIGITS);
    if (lead < 1 || lead > 3 || *cell == '0' || cell[lead] != separator) return false;
    for (cell += lead; *cell == separator && strspn(cell + 1, DIGITS) == 3;) cell += 4;
    return !*cell ||
           (*cell != separator && strchr(".,", *cell) && !cell[1 + strspn(cell + 1, DIGITS)]);
}

bool looks_numeric(const char *cell) {
    double unused;
    if (parse_real(cell, '.', &unused) || parse_real(cell, ',', &unused)) return true;
    for (const char *separator = ",.' "; *separator; separator++) {
        if (may_be_thousands(cell, *separator)) return true;
    }
    return false;
}
