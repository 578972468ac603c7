// Puts the features of tables into rows, as data/header.h lays them out.
#include <stdio.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/roles.h"
#include "runtime/io/text/csv.h"

const char *name_in_cell(const char *cell, Phrase *room) {
    size_t digits = (*cell == '-') + strspn(cell + (*cell == '-'), "0123456789");
    bool ends_in_zeros = cell[digits] == '.' && cell[digits + 1] &&
                         !cell[digits + 1 + strspn(cell + digits + 1, "0")];
    if (!digits || digits > 20 || !ends_in_zeros) return without_text_mark(cell);
    *room = phrase("%.*s", (int)digits, cell);
    return room->text;
}

// ---- Faults ----

static gnn_status refuse_feature(const Roles *roles, int32_t c, Sighting cell, const char *wanted) {
    const Series *series = series_of(roles, c);
    gnn_error *error = roles->reading->scratch.error;
    gnn_status status = refuse_sighting(&roles->sheet, c, cell, wanted);
    size_t length = strlen(error->message);
    Phrase name = shown_phrase(series->name);
    if (!*series->name || roles->reading->expected) return status;
    snprintf(error->message + length, sizeof error->message - length,
             ". --drop %s leaves the column out%s%s%s", name.text,
             series->kind == CELLS_LISTS ? "" : ", and --categories ",
             series->kind == CELLS_LISTS ? "" : name.text,
             series->kind == CELLS_LISTS ? "" : " takes its cells as names");
    return status;
}

gnn_status check_precision(const Roles *roles, int32_t c) {
    enum { FEWEST_STEPS = 32 };
    const Series *series = series_of(roles, c);
    const Reading *reading = roles->reading;
    double size = fmax(fabs(series->least), fabs(series->most)),
           spread = series->most - series->least;
    if (roles->sheet.dtype == DTYPE_F64 || reading->expected || reading->is_plain ||
        !has_numbers(series) || !(spread > 0) || size < 0x1p24 ||
        spread > FEWEST_STEPS * 0x1p-23 * size)
        return GNN_OK;
    return REFUSE(roles->reading,
                  "the numbers in %s are near %.9g, and differ by less than a float32 can hold; "
                  "subtract that, or say --dtype f64",
                  sheet_column_phrase(&roles->sheet, c).text, series->least);
}

bool find_twins(const char *const *names, int32_t count, Phrase twins[2]) {
    enum { MOST_COMPARED = 1000 };
    for (int32_t a = 0; count <= MOST_COMPARED && a < count; a++) {
        size_t length = strlen(names[a]);
        for (int32_t b = 0; b < count; b++) {
            if (a == b || strncasecmp(names[a], names[b], length) != 0 ||
                (names[b][length] && strcmp(names[b] + length, ".") != 0))
                continue;
            twins[0] = shown_phrase(names[a]), twins[1] = shown_phrase(names[b]);
            return true;
        }
    }
    return false;
}

static gnn_status check_feature(const Roles *roles, int32_t c) {
    const Series *series = series_of(roles, c);
    Reading *reading = roles->reading;
    bool is_list = series->notation.holds == HOLDS_LISTS,
         is_date = series->notation.holds == HOLDS_DATES;
    Phrase wanted =
        is_list && series->list_width
            ? phrase("a list of %d numbers, as the rows before have", series->list_width)
            : phrase(is_list   ? "a list of numbers"
                     : is_date ? "a date"
                               : "a number");
    double value;
    if (series->strays.count && !is_list && !is_date &&
        parse_real(series->strays.text, series->notation.point, &value))
        wanted = phrase(isinf(value) ? "finite" : "within a float32's range");
    if (series->strays.count) return refuse_feature(roles, c, series->strays, wanted.text);
    TRY(check_precision(roles, c));
    // Without a name, a column could not keep a place that tells of missing cells.
    if (series->gaps.count && (is_list || !roles->sheet.has_header || reading->is_plain))
        return refuse_feature(roles, c, series->gaps, wanted.text);
    if (!series->needs_order || series->shows_order || series->notation.knows_order) return GNN_OK;
    return REFUSE(reading,
                  "the dates in %s may have the day or the month first; say --dates day-first or "
                  "--dates month-first",
                  sheet_column_phrase(&roles->sheet, c).text);
}

gnn_status check_features(const Roles *roles) {
    roles->reading->files.current = roles->file;
    for (int32_t i = 0; i < roles->features.count; i++)
        TRY(check_feature(roles, roles->features.items[i]));
    return GNN_OK;
}

// ---- Rows ----

typedef struct Packed {
    Series *series;
    const int32_t *rows;
    InputColumn column;
    int32_t *code_of_word;
} Packed;

static gnn_status list_categories(Reading *reading, Packed *packed) {
    const Dictionary *words = &packed->series->words;
    Dictionary names = {&reading->scratch, .count = 0};
    InputColumn *column = &packed->column;
    TRY_ZEROS(&reading->scratch, packed->code_of_word, words->count);
    for (int32_t code = 0; code < words->count; code++) {
        Phrase room;
        if (is_missing_word(dictionary_text(words, code))) continue;
        if (names.count == MAX_WIDTH) {
            packed->code_of_word[code] = MAX_WIDTH + 1;
            continue;
        }
        TRY(dictionary_add_text(&names, name_in_cell(dictionary_text(words, code), &room),
                                &packed->code_of_word[code]));
        packed->code_of_word[code]++;
    }
    TRY_ARRAY(&reading->dataset->pool, column->categories, names.count);
    for (int32_t k = 0; k < names.count; k++) column->categories[k] = dictionary_text(&names, k);
    column->category_count = names.count;
    Phrase twins[2];
    if (find_twins(column->categories, names.count, twins))
        dataset_note(reading->dataset, "'%s' and '%s' are two categories of '%s'", twins[0].text,
                     twins[1].text, shown_phrase(column->name).text);
    keep(reading, names.characters);
    return GNN_OK;
}

Convention convention_of(const Series *series) {
    const Notation *notation = &series->notation;
    if (series->needs_order || series->shows_order)
        return notation->is_day_first ? DAY_FIRST : MONTH_FIRST;
    if (series->kind != CELLS_REAL || !(series->shows_point || notation->has_groups))
        return NO_CONVENTION;
    return notation->point == ',' ? DECIMAL_COMMA : DECIMAL_POINT;
}

static gnn_status describe_column(Reading *reading, Packed *packed, bool lacks_rows) {
    const Series *series = packed->series;
    InputColumn *column = &packed->column;
    *column = (InputColumn){.width = 1,
                            .has_gaps = series->gaps.count || lacks_rows,
                            .has_times = series->has_times,
                            .convention = convention_of(series)};
    TRY_POOL(column->name, pool_string(&reading->dataset->pool, series->name));
    if (series->kind == CELLS_WORDS) {
        column->encoding = ENCODING_CATEGORY;
        return list_categories(reading, packed);
    }
    if (series->notation.holds == HOLDS_DATES) column->encoding = ENCODING_DATE;
    column->has_gaps &= !series->list_width && *series->name && !reading->is_plain;
    column->width = series->list_width ? series->list_width : 1 + column->has_gaps;
    return GNN_OK;
}

static inline void pack_cell(const Packed *packed, int64_t row, Numbers to) {
    const Series *series = packed->series;
    const InputColumn *column = &packed->column;
    if (column->encoding == ENCODING_CATEGORY) {
        int32_t word = row < 0 ? NO_CODE : series_word(series, row);
        set_number(to, 0,
                   row < 0           ? 0
                   : word == NO_CODE ? column->category_count + 1
                                     : packed->code_of_word[word]);
        return;
    }
    for (int64_t k = 0, count = column->width - column->has_gaps; k < count; k++) {
        double value = row < 0 ? NAN : series_number(series, to.dtype, row * count + k);
        set_number(to, k, isnan(value) ? 0 : value);
        if (column->has_gaps) set_number(to, 1, isnan(value));
    }
}

// In blocks of rows that stay in the cache.
static void pack_rows(const Packed *columns, int32_t count, int64_t rows, int64_t width,
                      Numbers values) {
    enum { BLOCK = 256 };
    for (int64_t first = 0; first < rows; first += BLOCK) {
        int64_t end = first + BLOCK < rows ? first + BLOCK : rows, place = 0;
        for (const Packed *packed = columns; packed < columns + count;
             place += packed++->column.width) {
            for (int64_t r = first; r < end; r++)
                pack_cell(packed, packed->rows ? packed->rows[r] : r,
                          numbers_from(values, r * width + place));
        }
    }
}

gnn_status pack_features(const FeatureSource *sources, int32_t count, int64_t rows, Header *header,
                         void **values, int32_t *width) {
    Reading *reading = sources->roles->reading;
    Dataset *dataset = reading->dataset;
    Packed *columns = NULL;
    int32_t column_count = 0;
    int64_t all = 0;
    for (const FeatureSource *source = sources; source < sources + count; source++) {
        const Roles *roles = source->roles;
        bool lacks_rows = false;
        for (int64_t r = 0; source->rows && r < rows; r++) lacks_rows |= source->rows[r] < 0;
        TRY_RESERVE(&reading->scratch, columns, (int64_t)column_count + roles->features.count);
        for (int32_t i = 0; i < roles->features.count; i++) {
            Packed *packed = &columns[column_count++];
            *packed = (Packed){series_of(roles, roles->features.items[i]), source->rows,
                               .code_of_word = NULL};
            TRY(describe_column(reading, packed, lacks_rows));
            if (roles->sheet.has_header) TRY(header_add(&dataset->pool, header, packed->column));
            all += packed->column.width;
        }
    }
    if (all > MAX_WIDTH) return REFUSE(reading, "its numbers are over the limit of %d", MAX_WIDTH);
    *width = (int32_t)all;
    TRY_POOL(*values, pool_array(&dataset->pool, rows * all, dtype_bytes(dataset->dtype)));
    pack_rows(columns, column_count, rows, all, (Numbers){*values, dataset->dtype});
    for (int32_t c = 0; c < column_count; c++) {
        if (--columns[c].series->uses == 0) series_clear(columns[c].series, &reading->scratch);
    }
    return GNN_OK;
}
