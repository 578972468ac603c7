// Tells a table's form from its first rows. docs/tables.md gives the rules.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/base/words.h"
#include "runtime/io/text/dates.h"
#include "runtime/io/text/table.h"

enum { MOST_TITLE_ROWS = 20 };

static bool looks_like_date(const char *cell) {
    Date unused;
    return parse_date(cell, false, &unused) || parse_date(cell, true, &unused);
}

ColumnKind kind_of_cell(const char *cell) {
    return looks_numeric(cell)     ? HOLDS_NUMBERS
           : looks_like_date(cell) ? HOLDS_DATES
           : looks_like_list(cell) ? HOLDS_LISTS
                                   : HOLDS_WORDS;
}

static bool is_all_numeric(const Cells *cells) {
    for (int32_t c = 0; c < cells->filled; c++) {
        const char *cell = cells->items[c];
        if (*cell != '{' && !looks_numeric(cell) && !is_missing(cell)) return false;
    }
    return true;
}

// ---- The separator ----

static gnn_status split_sample(Table *table, char separator, Pool *pool) {
    for (int32_t r = 0; r < table->sample_count; r++) {
        SampledRow *row = &table->sample[r];
        char *copy;
        TRY_POOL(copy, pool_string(pool, row->text));
        row->cells = (Cells){0};
        TRY(split_line(pool, copy, separator, &row->cells));
    }
    return GNN_OK;
}

// How well a separator suits the sample, by the rows that have the commonest number of cells.
typedef struct Fit {
    int32_t cells, filled, rows, numeric_rows, numeric_cells;
} Fit;

static Fit judge_sample(const Table *table) {
    Fit fit = {0};
    const SampledRow *sample = table->sample;
    for (int32_t r = 0; r < table->sample_count; r++) {
        int32_t alike = 0;
        for (int32_t other = 0; other < table->sample_count; other++)
            alike +=
                !sample[other].is_comment && sample[other].cells.count == sample[r].cells.count;
        if (!sample[r].is_comment && alike >= fit.rows)
            fit = (Fit){.cells = sample[r].cells.count, .rows = alike};
    }
    for (int32_t r = 0; r < table->sample_count; r++) {
        if (sample[r].is_comment || sample[r].cells.count != fit.cells) continue;
        if (sample[r].cells.filled > fit.filled) fit.filled = sample[r].cells.filled;
        fit.numeric_rows += is_all_numeric(&sample[r].cells);
        for (int32_t c = 0; c < sample[r].cells.filled; c++)
            fit.numeric_cells += looks_numeric(sample[r].cells.items[c]);
    }
    return fit;
}

// Spaces are in many a cell, so only rows of nothing but numbers speak for them.
static bool suits_better(char candidate, Fit fit, char rival, Fit best) {
    if (fit.filled < 2) return false;
    if (!best.rows || fit.numeric_rows > 2 * best.numeric_rows) return true;
    if (candidate == BLANKS) // and tabs, mixed
        return rival == '\t' && fit.filled == best.filled && fit.rows > best.rows;
    if (fit.rows == best.rows)
        return fit.cells >= best.cells && fit.numeric_cells > best.numeric_cells && rival != '\t' &&
               fit.numeric_cells >= 2 * fit.rows - 2;
    return fit.rows > best.rows && fit.numeric_cells >= best.numeric_cells;
}

// The first that makes columns, unless a later one suits more rows or makes more numbers.
static gnn_status choose_separator(Table *table) {
    Fit best = {0};
    table->dialect.separator = '\t'; // for one column, whose cells may have spaces
    for (const char *candidate = "\t;,| "; *candidate; candidate++) {
        bool occurs = *candidate == BLANKS;
        for (int32_t r = 0; !occurs && r < table->sample_count; r++)
            occurs = strchr(table->sample[r].text, *candidate);
        if (!occurs) continue;
        Pool trial = pool_like(&table->pool);
        gnn_status status = split_sample(table, *candidate, &trial);
        Fit fit = status ? (Fit){0} : judge_sample(table);
        pool_clear(&trial);
        TRY(status);
        if (!suits_better(*candidate, fit, table->dialect.separator, best)) continue;
        best = fit;
        table->dialect.separator = *candidate;
    }
    return GNN_OK;
}

// ---- The columns ----

static void measure(Table *table) {
    Fit fit = judge_sample(table);
    table->margin = table->dialect.keeps_empty ? 0 : fit.filled;
    for (int32_t r = 0; r < table->sample_count; r++) {
        const Cells *cells = &table->sample[r].cells;
        for (int32_t c = 0;
             !table->sample[r].is_comment && cells->count == fit.cells && c < table->margin; c++) {
            if (*cells->items[c]) table->margin = c;
        }
    }
    table->width = table->dialect.keeps_empty ? fit.cells : fit.filled - table->margin;
}

// A tie goes to numbers, so that one row under a header is enough.
ColumnKind commonest_kind(const int32_t votes[COLUMN_KINDS]) {
    ColumnKind best = HOLDS_NUMBERS;
    if (votes[HOLDS_DATES] > votes[best]) best = HOLDS_DATES;
    if (votes[HOLDS_LISTS] > votes[best]) best = HOLDS_LISTS;
    return votes[HOLDS_WORDS] > votes[best] ? HOLDS_WORDS : best;
}

// Of the rows from `first` on.
static ColumnKind kind_of_column(const Table *table, int32_t column, int32_t first) {
    int32_t votes[COLUMN_KINDS] = {0};
    for (int32_t r = first; r < table->sample_count; r++) {
        const char *cell = sampled_cell(table, r, column);
        if (cell && !is_missing(cell)) votes[kind_of_cell(cell)]++;
    }
    return commonest_kind(votes);
}

// A comma is the decimal separator where some number shows it, and none shows a point to be.
static void choose_point(Table *table) {
    bool has_comma = false, has_point = false;
    for (int32_t c = 0; c < table->width; c++) {
        for (int32_t r = 0; table->kinds[c] == HOLDS_NUMBERS && r < table->sample_count; r++) {
            const char *cell = sampled_cell(table, r, c);
            if (!cell) continue;
            has_comma |= shows_point(cell, ',');
            has_point |= shows_point(cell, '.');
        }
    }
    table->dialect.point = has_comma && !has_point && table->dialect.separator != ',' ? ',' : '.';
}

// ---- The header ----

static bool counts_up(char *const *cells, int32_t count) {
    for (int32_t c = 0; c < count; c++) {
        if (strcmp(cells[c], phrase("%d", c).text) != 0) return false;
    }
    return true;
}

static int32_t count_known(const Cells *cells) {
    int32_t known = 0;
    for (int32_t c = 0; c < cells->filled; c++) known += is_known_name(cells->items[c]);
    return known;
}

static bool recurs(const Table *table, int32_t first) {
    for (int32_t r = first + 1; r < table->sample_count; r++) {
        int32_t same_place = 0, elsewhere = 0;
        for (int32_t c = 0; c < table->width && sampled_cell(table, r, 0); c++) {
            const char *name = sampled_cell(table, first, c);
            same_place += *name && strcmp(name, sampled_cell(table, r, c)) == 0;
            elsewhere += *name && c < 2 && table->width > 1 &&
                         strcmp(name, sampled_cell(table, r, 1 - c)) == 0;
        }
        if (elsewhere || (same_place && same_place < table->width)) return true;
    }
    return false;
}

static bool is_above_fractions(const Table *table, int32_t row) {
    for (int32_t c = 0; c < table->width; c++) {
        const char *below = row + 1 < table->sample_count ? sampled_cell(table, row + 1, c) : NULL;
        if (!below || !strchr(below, '.')) return false;
    }
    return table->width > 1;
}

static bool names_a_triple(char *const *cells, int32_t count) {
    for (int i = 0; count == 3 && i < TRIPLE_NAMINGS; i++) {
        int found = 0;
        for (int k = 0; k < 9; k++)
            found |= !strcasecmp(cells[k / 3], TRIPLE_NAMES[i][k % 3]) << k % 3;
        if (found == 7) return true;
    }
    return false;
}

// Whether a row that fits is a header. UNSAID where all is words, and nothing tells.
static Choice is_header(const Table *table, int32_t row) {
    char *const *cells = table->sample[row].cells.items + table->margin;
    int32_t known = count_known(&table->sample[row].cells), numbers = 0, out_of_place = 0,
            number_columns = 0;
    for (int32_t c = 0; c < table->width; c++) {
        bool is_number = kind_of_cell(cells[c]) != HOLDS_WORDS;
        numbers += is_number;
        number_columns += table->kinds[c] != HOLDS_WORDS;
        out_of_place += !is_number && !is_missing(cells[c]) && table->kinds[c] != HOLDS_WORDS;
    }
    if (out_of_place && (known || !numbers)) return YES;
    // pandas numbers the columns that have no names, and leaves that of its index empty.
    if (table->width > 1 && !*cells[0] && (!numbers || counts_up(cells + 1, table->width - 1)))
        return YES;
    if (counts_up(cells, table->width) && (table->width > 3 || is_above_fractions(table, row)))
        return YES;
    if (number_columns || recurs(table, row)) return NO;
    for (int32_t c = 0; c < table->width; c++) {
        if (name_means(cells[c], MEANS_USER)) return YES;
    }
    if (names_a_triple(cells, table->width)) return YES;
    // One known word may be a name: SRC is a gene.
    bool is_of_nodes =
        name_means(cells[0], MEANS_ID) || name_means(cells[table->width - 1], MEANS_CLASS);
    return known > 1 || (known && (table->width != 2 || is_of_nodes)) ? YES : UNSAID;
}

static int32_t next_row(const Table *table, int32_t row) {
    while (++row < table->sample_count && table->sample[row].is_comment) continue;
    return row;
}

// R leaves out the name of the first column, which holds the names of the rows.
static bool is_short_header(const Table *table, const Cells *cells) {
    if (table->margin || cells->count != table->width - 1 || cells->count < 2) return false;
    for (int32_t c = 0; c < cells->count; c++) {
        if (looks_numeric(cells->items[c]) || !(cells->is_quoted || is_known_name(cells->items[c])))
            return false;
    }
    return true;
}

static bool is_title(const Table *table, int32_t row) {
    const Cells *cells = &table->sample[row].cells;
    int32_t first = 0, next = next_row(table, row);
    while (first + 1 < cells->filled && !*cells->items[first]) first++;
    if (next == table->sample_count || looks_numeric(cells->items[first])) return false;
    if (!row_fits(table, cells)) return !is_short_header(table, cells);
    bool is_padded = table->width > 1 && cells->filled <= table->margin + 1;
    if (is_padded && table->kinds[0] != HOLDS_WORDS) return true;
    if (!is_padded && is_header(table, row) == NO) return false;
    // Words above a header are a title, whatever their number.
    for (int n = 0; n < MOST_TITLE_ROWS && next < table->sample_count;
         n++, next = next_row(table, next)) {
        if (!row_fits(table, &table->sample[next].cells)) continue;
        return is_header(table, next) == YES &&
               strcmp(table->sample[next].text, table->sample[row].text) != 0 &&
               (is_padded || !count_known(cells) ||
                count_known(cells) < count_known(&table->sample[next].cells));
    }
    return false;
}

static gnn_status take_names(Table *table, const Cells *cells) {
    int32_t unnamed = table->margin + table->width > cells->count;
    TRY_ARRAY(&table->pool, table->names, table->width);
    for (int32_t c = 0; c < table->width; c++)
        table->names[c] = c < unnamed ? "" : cells->items[table->margin + c - unnamed];
    bool is_index = strcmp(*table->names, "Unnamed: 0") == 0 ||
                    (table->width > 2 && strcmp(*table->names, "index") == 0);
    if (is_index) *table->names = ""; // pandas's, after it was read and written again
    return GNN_OK;
}

// NumPy's savetxt writes the header as a comment.
static gnn_status take_commented_header(Table *table, int32_t row) {
    char *text = table->sample[row].text;
    Cells cells = {0};
    TRY_POOL(text, pool_string(&table->pool, text + strspn(text, "#%/ \t")));
    TRY(split_line(&table->pool, text, table->dialect.separator, &cells));
    bool is_one = row_fits(table, &cells) && count_known(&cells) >= (table->width > 1 ? 2 : 1);
    return is_one ? take_names(table, &cells) : GNN_OK;
}

static gnn_status find_header(Table *table) {
    int32_t row = next_row(table, -1);
    for (int n = 0; n < MOST_TITLE_ROWS && table->dialect.has_header != NO && is_title(table, row);
         n++) {
        text_add(table->notes, "%s: line %lld is skipped as a title: '%s'\n", table->path,
                 (long long)table->sample[row].line, shown_phrase(table->sample[row].text).text);
        table->next_sampled = row + 1;
        row = next_row(table, row);
    }
    const Cells *cells = &table->sample[row].cells;
    Choice choice = table->dialect.has_header;
    if (!row_fits(table, cells)) {
        choice = choice != NO && is_short_header(table, cells) ? YES : NO;
    } else if (choice == UNSAID) {
        choice = is_header(table, row);
    }
    table->may_have_header = choice == UNSAID;
    table->starts_as_pandas = choice == NO && !table->dialect.has_header &&
                              row_fits(table, cells) &&
                              counts_up(cells->items + table->margin, table->width);
    if (choice == YES) {
        table->next_sampled = row + 1;
        return take_names(table, cells);
    }
    if (row > table->next_sampled && table->dialect.has_header != NO)
        TRY(take_commented_header(table, row - 1));
    if (table->names) table->next_sampled = row, table->may_have_header = false;
    return GNN_OK;
}

gnn_status sniff_table(Table *table) {
    if (!table->dialect.separator) TRY(choose_separator(table));
    TRY(split_sample(table, table->dialect.separator, &table->pool));
    measure(table);
    if (table->width > MAX_WIDTH + 8) {
        return FAIL(table->pool.error, GNN_ERROR_DATA, "it has %d columns, over the limit of %d",
                    table->width, MAX_WIDTH);
    }
    TRY_ARRAY(&table->pool, table->kinds, table->width);
    // The later rows, which are past any title.
    for (int32_t c = 0; c < table->width; c++)
        table->kinds[c] = kind_of_column(table, c, table->sample_count / 2);
    if (table->width) TRY(find_header(table));
    for (int32_t c = 0; c < table->width; c++) table->kinds[c] = kind_of_column(table, c, 0);
    if (!table->dialect.point) choose_point(table);
    return table->notes->status;
}
