// Fills a sheet with a table's cells.
#include "runtime/io/text/sheet.h"

#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/base/words.h"
#include "runtime/io/text/dates.h"

// ---- What the first rows suggest ----

static bool is_named_for_lists(const Table *table, int32_t column) {
    return table->dialect.has_lists ||
           (table->names && (name_means(table->names[column], MEANS_FEATURE) ||
                             name_means(table->names[column], MEANS_LABEL)));
}

// "3,05" and "1.200,5" are no pairs of numbers, and a pair of labels is of zeros and ones.
static bool has_decimal_commas(const Table *table, int32_t column) {
    bool is_shown = false, is_label = name_means(table->names[column], MEANS_LABEL);
    for (int32_t r = 0; r < table->sample_count; r++) {
        const char *cell = sampled_cell(table, r, column), *comma = cell ? strchr(cell, ',') : NULL;
        double unused;
        if (!cell || is_missing(cell) || r < table->next_sampled) continue;
        if (!parse_real(cell, ',', &unused)) return false;
        is_shown |= !comma || strchr(cell, '.') || (comma[1] == '0' && comma[2]) ||
                    (is_label && (strlen(cell) > 3 || strpbrk(cell, "23456789")));
    }
    return is_shown;
}

static ColumnKind likely_kind(const Sheet *sheet, const Table *table, int32_t column) {
    ColumnKind kind = table->kinds[column];
    bool expects_lists = is_named_for_lists(table, column), is_like_a_phone = table->names;
    if (expects_lists && !table->dialect.has_lists && !sheet->is_plain)
        expects_lists = !has_decimal_commas(table, column);
    for (int32_t r = 0; r < table->sample_count; r++) {
        const char *cell = sampled_cell(table, r, column);
        int pair;
        bool unused;
        if (!cell || is_missing(cell)) continue;
        if (kind == HOLDS_NUMBERS && parse_boolean(cell, &pair, &unused)) return HOLDS_WORDS;
        // There, "1,0" is a list of two.
        if (expects_lists && table->dialect.point == '.' && kind == HOLDS_NUMBERS &&
            strchr(cell, ',') && looks_like_list(cell) &&
            (table->dialect.has_lists || !may_be_thousands(cell, ',')))
            return HOLDS_LISTS;
        is_like_a_phone &= !strpbrk(cell, "[,.");
    }
    return kind == HOLDS_LISTS && is_like_a_phone && !expects_lists &&
                   !name_mentions(table->names[column], MEANS_FEATURE)
               ? HOLDS_WORDS
               : kind;
}

gnn_status sheet_begin(Sheet *sheet, const Table *table, Notation said) {
    TRY_ZEROS(sheet->pool, sheet->columns, table->width);
    sheet->path = table->path;
    sheet->width = table->width;
    sheet->has_semicolons = table->dialect.separator == ';';
    sheet->has_header = table->names != NULL;
    sheet->may_have_header = table->may_have_header;
    sheet->starts_as_pandas = table->starts_as_pandas;
    for (int32_t c = 0; c < table->width; c++) {
        Series *series = &sheet->columns[c];
        series->name = "";
        if (table->names) TRY_POOL(series->name, pool_string(sheet->pool, table->names[c]));
        series->words.pool = sheet->pool;
        series->notation = said;
        series->notation.holds = likely_kind(sheet, table, c);
        series->notation.point = table->dialect.point;
    }
    return GNN_OK;
}

// ---- Room ----

static size_t cell_bytes(const Sheet *sheet, const Series *series) {
    if (series->storage != STORED_REALS) return series->storage == STORED_INT64 ? 8 : 4;
    return dtype_bytes(sheet->dtype) * (series->list_width ? (size_t)series->list_width : 1);
}

static gnn_status make_room(Sheet *sheet, int64_t rows) {
    if (rows > MAX_ENTRIES) rows = MAX_ENTRIES;
    for (Series *series = sheet->columns; series < sheet->columns + sheet->width; series++) {
        void *old = series->cells;
        TRY_POOL(series->cells, pool_array(sheet->pool, rows, cell_bytes(sheet, series)));
        if (old) memcpy(series->cells, old, (size_t)sheet->rows * cell_bytes(sheet, series));
        pool_release(sheet->pool, old);
    }
    sheet->room = rows;
    return GNN_OK;
}

// `storage` is one that holds all that the column's does.
static gnn_status widen(Sheet *sheet, Series *series, Storage storage) {
    Series old = *series;
    series->storage = storage;
    TRY_POOL(series->cells, pool_array(sheet->pool, sheet->room, cell_bytes(sheet, series)));
    for (int32_t r = 0; r < sheet->rows; r++) {
        int64_t whole;
        if (storage == STORED_INT64) {
            ((int64_t *)series->cells)[r] = series_whole(&old, r, &whole) ? whole : INT64_MIN;
        } else {
            set_number((Numbers){series->cells, sheet->dtype}, r,
                       series_number(&old, sheet->dtype, r));
        }
    }
    pool_release(sheet->pool, old.cells);
    return GNN_OK;
}

void series_clear(Series *series, Pool *pool) {
    pool_release(pool, series->cells);
    pool_release(pool, series->word_counts);
    dictionary_clear(&series->words);
    series->cells = series->word_counts = NULL;
}

// ---- Cells ----

static gnn_status sight(Sheet *sheet, Sighting *sighting, const char *cell) {
    if (sighting->count++) return GNN_OK;
    sighting->row = sheet->rows;
    TRY_POOL(sighting->text, pool_string(sheet->pool, cell));
    return GNN_OK;
}

static void store_missing(const Sheet *sheet, const Series *series) {
    int64_t row = sheet->rows, width = series->list_width ? series->list_width : 1;
    if (series->storage == STORED_INT32) ((int32_t *)series->cells)[row] = INT32_MIN;
    if (series->storage == STORED_INT64) ((int64_t *)series->cells)[row] = INT64_MIN;
    for (int64_t i = 0; series->storage == STORED_REALS && i < width; i++)
        set_number((Numbers){series->cells, sheet->dtype}, row * width + i, NAN);
}

static bool suits(const Series *series, const char *cell, bool is_other) {
    double number;
    Date date;
    char point = is_other ? ',' : '.';
    if (series->notation.holds == HOLDS_DATES) return parse_date(cell, is_other, &date);
    return (parse_real(cell, point, &number) || parse_amount(cell, point, true, &number)) &&
           isfinite(number) && fabs(number) < 3e38;
}

// For a cell that is not of the column's kind.
static gnn_status read_other(Sheet *sheet, Series *series, const char *cell) {
    store_missing(sheet, series);
    if (is_missing(cell)) {
        TRY(dictionary_add_text(&series->words, cell, &(int32_t){0}));
        return sight(sheet, &series->gaps, cell);
    }
    if (series->strays.count < MOST_WORDS) { // which are enough to judge by
        series->other_kinds[kind_of_cell(cell)]++;
        for (int k = 0; k < 2; k++) series->other_notation[k] += suits(series, cell, k);
    }
    return sight(sheet, &series->strays, cell);
}

static inline gnn_status read_real(Sheet *sheet, Series *series, const char *cell) {
    Notation how = series->notation;
    double real;
    bool is_bare = *cell && parse_real(cell, how.point, &real);
    bool is_number = is_bare || (*cell && parse_amount(cell, how.point, how.has_groups, &real));
    if (!is_number || !(sheet->dtype == DTYPE_F32 ? isfinite((float)real) : isfinite(real)))
        return read_other(sheet, series, cell);
    series->has_marks |= !is_bare;
    if (!series->shows_point) series->shows_point = shows_point(cell, how.point);
    if (series->storage != STORED_REALS) {
        TRY(sight(sheet, &series->fractions, cell));
        TRY(widen(sheet, series, STORED_REALS));
        series->codes = !cell[strspn(cell, "0123456789")]; // too long for 64 bits
    }
    set_number((Numbers){series->cells, sheet->dtype}, sheet->rows, real);
    return GNN_OK;
}

static inline gnn_status read_number(Sheet *sheet, Series *series, const char *cell) {
    int64_t whole;
    if (series->storage == STORED_REALS || !*cell ||
        !parse_integer(cell, series->notation.point, &whole) || whole == INT64_MIN)
        return read_real(sheet, series, cell);
    series->codes += *cell == '0' && (unsigned)(cell[1] - '0') < 10;
    if (series->storage == STORED_INT32 && whole > INT32_MIN && whole <= INT32_MAX) {
        ((int32_t *)series->cells)[sheet->rows] = (int32_t)whole;
        return GNN_OK;
    }
    if (series->storage == STORED_INT32) TRY(widen(sheet, series, STORED_INT64));
    ((int64_t *)series->cells)[sheet->rows] = whole;
    return GNN_OK;
}

static gnn_status read_date(Sheet *sheet, Series *series, const char *cell) {
    Date date;
    if (!parse_date(cell, series->notation.is_day_first, &date))
        return read_other(sheet, series, cell);
    series->has_times |= date.has_time;
    series->needs_order |= date.needs_order;
    series->shows_order |= date.shows_order;
    set_number((Numbers){series->cells, sheet->dtype}, sheet->rows, date.days);
    return GNN_OK;
}

// Stores up to `room` numbers, and returns how many the list has; or 0 if it is none.
static int64_t parse_list(char *at, Numbers values, int64_t room) {
    static const char between[] = "[](), \t\r\n";
    int64_t count = 0;
    for (; *(at += strspn(at, between)); count++) {
        char *end = at + strcspn(at, between), after = *end;
        double value;
        *end = '\0';
        bool is_number = parse_real(at, '.', &value);
        *end = after;
        if (!is_number) return 0;
        if (count < room) set_number(values, count, value);
        if (count < room && isinf(number_at(values, count))) return 0;
        at = end;
    }
    return count;
}

// The first list tells the width of all.
static gnn_status read_list(Sheet *sheet, Series *series, char *cell) {
    if (!series->list_width && !is_missing(cell)) {
        int64_t width = parse_list(cell, (Numbers){0}, 0), rows = sheet->rows;
        if (width > MAX_WIDTH) width = 0;
        series->list_width = (int32_t)width;
        pool_release(sheet->pool, series->cells);
        series->cells = NULL;
        TRY_POOL(series->cells, pool_array(sheet->pool, sheet->room, cell_bytes(sheet, series)));
        for (int64_t i = 0; i < rows * (width ? width : 1); i++)
            set_number((Numbers){series->cells, sheet->dtype}, i, NAN);
    }
    int64_t width = series->list_width;
    Numbers row = numbers_from((Numbers){series->cells, sheet->dtype}, sheet->rows * width);
    return width && parse_list(cell, row, width) == width ? GNN_OK
                                                          : read_other(sheet, series, cell);
}

static inline gnn_status read_word(const Sheet *sheet, Series *series, const char *cell) {
    int32_t *code = (int32_t *)series->cells + sheet->rows;
    if (series->words.count < MOST_WORDS || series->notation.keeps_all_words || is_missing(cell))
        return dictionary_add_text(&series->words, cell, code);
    *code = dictionary_find_text(&series->words, cell);
    return GNN_OK;
}

// ---- Rows ----

static gnn_status mark_line(Sheet *sheet, int64_t line) {
    const LineMark *last = sheet->mark_count ? &sheet->marks[sheet->mark_count - 1] : NULL;
    if (last && line - last->line == sheet->rows - last->row) return GNN_OK;
    TRY_RESERVE(sheet->pool, sheet->marks, (int64_t)sheet->mark_count + 1);
    sheet->marks[sheet->mark_count++] = (LineMark){line, sheet->rows};
    return GNN_OK;
}

int64_t sheet_line(const Sheet *sheet, int32_t row) {
    int32_t m = sheet->mark_count - 1;
    while (m > 0 && sheet->marks[m].row > row) m--;
    return m < 0 ? 1 : sheet->marks[m].line + row - sheet->marks[m].row;
}

static gnn_status read_row(Sheet *sheet, const Table *table) {
    if (sheet->rows == MAX_ENTRIES)
        return FAIL_AT(table, "the rows are over the limit of %d", MAX_ENTRIES);
    if (sheet->rows == sheet->room) TRY(make_room(sheet, 2 * sheet->room + 8));
    TRY(mark_line(sheet, table->line));
    for (int32_t c = 0; c < sheet->width; c++) {
        Series *series = &sheet->columns[c];
        switch (series->notation.holds) {
        case HOLDS_NUMBERS: TRY(read_number(sheet, series, table->row[c])); break;
        case HOLDS_DATES: TRY(read_date(sheet, series, table->row[c])); break;
        case HOLDS_LISTS: TRY(read_list(sheet, series, table->row[c])); break;
        default: TRY(read_word(sheet, series, table->row[c]));
        }
    }
    sheet->rows++;
    return GNN_OK;
}

// Nearly all of a long edge list is such rows.
static gnn_status read_plain_pairs(Sheet *sheet, Table *table) {
    const Series *pair = sheet->columns;
    if (sheet->width != 2 || pair[0].storage != STORED_INT32 || pair[1].storage != STORED_INT32)
        return GNN_OK;
    int64_t line = table->lines.next_number;
    int32_t count = table_plain_pairs(table, (int32_t *)pair[0].cells + sheet->rows,
                                      (int32_t *)pair[1].cells + sheet->rows,
                                      (int32_t)(sheet->room - sheet->rows));
    if (count) TRY(mark_line(sheet, line));
    sheet->rows += count;
    return GNN_OK;
}

gnn_status sheet_fill(Sheet *sheet, Table *table, int32_t most_rows) {
    static const Storage storages[COLUMN_KINDS] = {STORED_INT32, STORED_REALS, STORED_REALS,
                                                   STORED_WORDS};
    if (table->width != sheet->width)
        return FAIL(sheet->pool->error, GNN_ERROR_FILE, "it changed while it was read");
    for (Series *series = sheet->columns; series < sheet->columns + sheet->width; series++) {
        series_clear(series, sheet->pool);
        *series = (Series){series->name, series->notation,
                           .storage = storages[series->notation.holds], .words = series->words};
    }
    sheet->rows = sheet->mark_count = 0;
    int64_t likely = table_likely_rows(table);
    TRY(make_room(sheet, likely < most_rows ? likely : most_rows));
    while (sheet->rows < most_rows) {
        TRY(table_next(table));
        if (!table->row) break;
        TRY(read_row(sheet, table));
        TRY(read_plain_pairs(sheet, table));
    }
    return GNN_OK;
}

// ---- For those who use it ----

const char *series_text(const Series *series, int32_t row, Phrase *room) {
    int64_t number;
    if (has_words(series)) return dictionary_text(&series->words, series_word(series, row));
    if (!series_whole(series, row, &number)) return "";
    *room = phrase("%lld", (long long)number);
    return room->text;
}

gnn_status refuse_sighting(const Sheet *sheet, int32_t column, Sighting cell, const char *wanted) {
    Phrase content = *cell.text ? phrase("'%s'", shown_phrase(cell.text).text) : phrase("empty");
    const Notation *notation = &sheet->columns[column].notation;
    return FAIL(sheet->pool->error, GNN_ERROR_DATA, "line %lld: %s is %s, but must be %s%s",
                (long long)sheet_line(sheet, cell.row), sheet_column_phrase(sheet, column).text,
                content.text, wanted,
                notation->holds == HOLDS_NUMBERS ? hint_about_number(cell.text, notation->point)
                                                 : "");
}
