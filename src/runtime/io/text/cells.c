#include "runtime/io/text/cells.h"

#include <errno.h>
#include <float.h>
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

static inline const char *add_digits(const char *at, uint64_t *value) {
    for (; (unsigned)(*at - '0') < 10; at++) *value = 10 * *value + (uint64_t)(*at - '0');
    return at;
}

// Gives the nearest double to value x 10^exponent, unless that is too close to call.
static inline bool scale_by_ten(uint64_t value, int exponent, double *number) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (abs(exponent) >= (int)COUNT(powers)) return false;
    double power = powers[abs(exponent)];
    if (value < UINT64_C(1) << 53) { // so both are exact, and the result is rounded once
        *number = exponent < 0 ? (double)value / power : (double)value * power;
        return true;
    }
    long double wide = exponent < 0 ? (long double)value / power : (long double)value * power;
    *number = (double)wide;
    return (double)(wide * (1 + 2 * LDBL_EPSILON)) == (double)(wide * (1 - 2 * LDBL_EPSILON));
}

// Several times as fast as strtod, for up to 19 digits.
static bool parse_short_decimal(const char *at, char point, double *number) {
    bool is_negative = *at == '-';
    const char *start = at + is_negative;
    uint64_t value = 0, power = 0;
    at = add_digits(start, &value);
    const char *decimals = at + (*at == point), *end = add_digits(decimals, &value);
    ptrdiff_t digits = at - start + end - decimals, exponent = decimals - end;
    if (digits > 19) digits -= (ptrdiff_t)strspn(start, point == '.' ? "0." : "0,") - 1;
    if (digits == 0 || digits > 19 || exponent < -99) return false;
    if ((*end | ' ') == 'e') {
        const char *first = end + 1 + (end[1] == '-' || end[1] == '+');
        end = add_digits(first, &power);
        if (end == first || end - first > 3) return false;
        exponent += first[-1] == '-' ? -(ptrdiff_t)power : (ptrdiff_t)power;
    }
    if (*end || !scale_by_ten(value, (int)exponent, number)) return false;
    if (is_negative) *number = -*number;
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

// The bytes of a currency's sign, or 0.
static size_t currency_at(const char *at) {
    // The last three are as Excel saves them on Windows. No character of UTF-8 starts so.
    static const char *const signs[] = {"$", "€", "£", "¥", "₹", "\x80", "\xa3", "\xa5"};
    for (size_t i = 0; i < COUNT(signs); i++) {
        if (strncmp(at, signs[i], strlen(signs[i])) == 0) return strlen(signs[i]);
    }
    return 0;
}

// The bytes of a space of any width, or 0.
static size_t space_at(const char *at) {
    if (*at == '\xa0') return 1; // Windows's no-break space
    return strncmp(at, "\u202f", 3) == 0 ? 3 : *at == '\t' ? 0 : (size_t)blank_at(at, 0);
}

// Copies the digits before the decimal separator, and returns what follows them.
static const char *copy_groups(const char *at, char mark, char **plain) {
    size_t count = strspn(at, DIGITS);
    for (bool may_go_on = count >= 1 && count <= 3 && *at != '0';; count = 3) {
        *plain = (char *)memcpy(*plain, at, count) + count;
        at += count;
        size_t gap = *at && (*at == mark || *at == '\'') ? 1 : space_at(at);
        if (!may_go_on || !gap || strspn(at + gap, DIGITS) != 3) return at;
        at += gap;
    }
}

bool parse_amount(const char *cell, char point, bool has_groups, double *number) {
    char plain[64], *end = plain, other = point == '.' ? ',' : '.';
    size_t length = strlen(cell);
    if (length >= sizeof plain - 4) return false;
    bool is_bracketed = *cell == '(' && cell[length - 1] == ')', is_negative = *cell == '-';
    const char *at = cell + (is_bracketed || is_negative);
    size_t before = currency_at(at);
    if (before) at += before + space_at(at + before);
    if (before && *at == '-' && !is_negative) is_negative = true, at++;
    at = copy_groups(at, has_groups || strchr(at, point) ? other : '\0', &end);
    if (*at == point) {
        for (*end++ = '.', at++; (unsigned)(*at - '0') < 10;) *end++ = *at++;
    }
    const char *unit = at + space_at(at);
    size_t after = *unit == '%' ? 1 : currency_at(unit);
    if (after) at = unit + after;
    memcpy(end, *unit == '%' ? "e-2" : "\0\0\0", 4);
    // Accountants put a loss in brackets. Without a currency, it may be a list.
    if (at[is_bracketed] || (is_bracketed && !before && !after) || !parse_real(plain, '.', number))
        return false;
    if (is_negative || is_bracketed) *number = -*number;
    return true;
}

bool parse_boolean(const char *cell, int *pair, bool *is_true) {
    static const char *const spellings[] = {"false", "true", "no", "yes", "f", "t", "n", "y"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (strcasecmp(cell, spellings[i]) != 0) continue;
        *pair = (int)i / 2, *is_true = i % 2;
        return true;
    }
    return false;
}

bool is_missing(const char *cell) {
    static const char *const spellings[] = {"",     "nan",     "na", "n/a",  "#n/a", "null",
                                            "none", "unknown", "?",  "<na>", "\\N",  "-"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (strcasecmp(cell, spellings[i]) == 0) return true;
    }
    return strcmp(cell, "NaT") == 0; // pandas's, for a date; Nat is a name
}

bool may_be_thousands(const char *cell, char separator) {
    cell += *cell == '-' || *cell == '+';
    size_t lead = strspn(cell, DIGITS);
    if (lead < 1 || lead > 3 || *cell == '0' || cell[lead] != separator) return false;
    for (cell += lead; *cell == separator && strspn(cell + 1, DIGITS) == 3;) cell += 4;
    return !*cell ||
           (*cell != separator && strchr(".,", *cell) && !cell[1 + strspn(cell + 1, DIGITS)]);
}

bool looks_like_list(const char *cell) {
    if (*cell == '[' || *cell == '(')
        return cell[strspn(cell, "[]() ,.0123456789+-eE\r\n")] == '\0';
    return strpbrk(cell, DIGITS) && strpbrk(cell, ", ") && !cell[strspn(cell, " ,.0123456789+-eE")];
}

bool looks_numeric(const char *cell) {
    double unused;
    if (parse_real(cell, '.', &unused) || parse_real(cell, ',', &unused)) return true;
    return parse_amount(cell, '.', true, &unused) || parse_amount(cell, ',', true, &unused);
}

bool shows_point(const char *cell, char point) {
    double unused;
    return strchr(cell, point) &&
           (parse_real(cell, point, &unused) || parse_amount(cell, point, false, &unused)) &&
           !parse_amount(cell, point == '.' ? ',' : '.', true, &unused);
}
