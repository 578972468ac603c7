// Tells the kind of each column of a sheet, from all of its cells.
#include <string.h>
#include <strings.h>

#include "runtime/io/text/sheet.h"

enum { MOST_CHANGES = 4 };

bool is_missing_word(const char *word) {
    return is_missing(word) && strcasecmp(word, "none") != 0 && strcmp(word, "-") != 0;
}

bool want_kind(Series *series, ColumnKind kind) {
    bool is_other = series->notation.holds != kind;
    series->notation.holds = kind;
    series->notation.is_final = true;
    return is_other;
}

bool want_all_words(Series *series) {
    series->notation.keeps_all_words = true;
    return want_kind(series, HOLDS_WORDS) || series->unkept_words;
}

// ---- Words ----

static gnn_status count_words(const Sheet *sheet, Series *series) {
    TRY_ZEROS(sheet->pool, series->word_counts, series->words.count);
    for (int32_t r = 0; r < sheet->rows; r++) {
        int32_t code = series_word(series, r);
        ++*(code == NO_CODE ? &series->unkept_words : &series->word_counts[code]);
    }
    for (int32_t code = 0; code < series->words.count; code++) {
        const char *word = dictionary_text(&series->words, code);
        if (!is_missing_word(word)) continue;
        series->gaps.count += series->word_counts[code];
    }
    return GNN_OK;
}

// Gives each word its value, if all are of one pair of booleans. 0 and 1 go with any.
static gnn_status find_booleans(const Sheet *sheet, Series *series) {
    enum { MOST_SPELLINGS = 32 };
    double values[MOST_SPELLINGS];
    int shared_pair = -1;
    if (series->words.count > MOST_SPELLINGS) return GNN_OK;
    for (int32_t code = 0; code < series->words.count; code++) {
        const char *word = dictionary_text(&series->words, code);
        int pair = shared_pair;
        bool is_true = strcmp(word, "1") == 0, is_gap = is_missing(word);
        if (!is_gap && !is_true && strcmp(word, "0") != 0 && !parse_boolean(word, &pair, &is_true))
            return GNN_OK;
        if (shared_pair >= 0 && pair != shared_pair) return GNN_OK;
        shared_pair = pair;
        values[code] = is_gap ? NAN : (double)is_true;
    }
    if (shared_pair < 0) return GNN_OK;
    TRY_ARRAY(sheet->pool, series->word_values, series->words.count);
    series->kind = CELLS_BOOLEAN;
    series->is_true_or_false = shared_pair == 0;
    series->gaps.count = 0;
    for (int32_t code = 0; code < series->words.count; code++) {
        series->word_values[code] = values[code];
        if (isnan(values[code])) series->gaps.count += series->word_counts[code];
    }
    return GNN_OK;
}

static gnn_status survey_words(const Sheet *sheet, Series *series) {
    TRY(count_words(sheet, series));
    series->kind = CELLS_WORDS;
    TRY(find_booleans(sheet, series));
    for (int32_t r = 0; series->gaps.count && !series->gaps.text; r++) {
        int32_t code = series_word(series, r);
        const char *word = code == NO_CODE ? "." : dictionary_text(&series->words, code);
        if (!(series->word_values ? is_missing(word) : is_missing_word(word))) continue;
        series->gaps.row = r;
        TRY_POOL(series->gaps.text, pool_string(sheet->pool, word));
    }
    const Notation *notation = &series->notation;
    if (series->kind == CELLS_BOOLEAN || notation->is_final || notation->changes) return GNN_OK;
    int32_t step = series->words.count / MOST_WORDS + 1, votes[COLUMN_KINDS] = {0};
    for (int32_t code = 0; code < series->words.count; code += step) {
        const char *word = dictionary_text(&series->words, code);
        if (!is_missing(word)) votes[kind_of_cell(word)] += series->word_counts[code];
    }
    // The first rows have already been asked about lists.
    votes[HOLDS_WORDS] += votes[HOLDS_LISTS], votes[HOLDS_LISTS] = 0;
    if (votes[HOLDS_NUMBERS] || votes[HOLDS_DATES]) series->notation.holds = commonest_kind(votes);
    return GNN_OK;
}

gnn_status take_as_words(const Sheet *sheet, Series *series) {
    series->kind = CELLS_WORDS;
    if (has_words(series)) return GNN_OK;
    Dictionary numbers = {sheet->pool, .count = 0};
    for (int32_t r = 0; r < sheet->rows; r++) {
        int64_t number;
        int32_t *code = (int32_t *)series->cells + r, found;
        bool is_present = series_whole(series, r, &number);
        if (!is_present) number = INT64_MIN;
        if (numbers.count < MOST_WORDS || !is_present) {
            TRY(dictionary_add_number(&numbers, number, &found));
        } else {
            found = dictionary_find_number(&numbers, number);
        }
        memcpy(code, &found, sizeof found); // over cells of another type
    }
    dictionary_clear(&series->words);
    for (const int64_t *number = numbers.entries; number < numbers.entries + numbers.count;
         number++) {
        Phrase word = *number == INT64_MIN ? (Phrase){""} : phrase("%lld", (long long)*number);
        TRY(dictionary_add_text(&series->words, word.text, &(int32_t){0}));
    }
    dictionary_clear(&numbers);
    series->storage = STORED_WORDS;
    series->gaps.count = 0;
    return count_words(sheet, series);
}

// ---- Numbers, dates and lists ----

static void find_range(const Sheet *sheet, Series *series) {
    series->least = INFINITY, series->most = -INFINITY;
    if (series->storage == STORED_INT32) {
        const int32_t *cells = series->cells;
        int32_t least = INT32_MAX, most = INT32_MIN;
#pragma omp simd reduction(min : least) reduction(max : most)
        for (int32_t r = 0; r < sheet->rows; r++) {
            int32_t present = cells[r] == INT32_MIN ? INT32_MAX : cells[r];
            least = present < least ? present : least;
            most = cells[r] > most ? cells[r] : most;
        }
        if (least <= most) series->least = least, series->most = most;
        return;
    }
    int64_t count = (int64_t)sheet->rows * (series->list_width ? series->list_width : 1);
    for (int64_t i = 0; series->kind != CELLS_WORDS && i < count; i++) {
        double value = series_number(series, sheet->dtype, i);
        if (value < series->least) series->least = value;
        if (value > series->most) series->most = value;
    }
}

static bool has_fractions_with(const Sheet *sheet, char point) {
    for (const Series *series = sheet->columns; series < sheet->columns + sheet->width; series++) {
        if (series->shows_point && series->notation.point == point) return true;
    }
    return false;
}

bool want_point(const Sheet *sheet, Series *series, char point) {
    Notation *notation = &series->notation;
    if (notation->knows_point || series->shows_point ||
        has_fractions_with(sheet, point == '.' ? ',' : '.'))
        return false;
    bool is_other =
        series->strays.count || (notation->point != point && series->kind != CELLS_EMPTY);
    notation->point = point;
    notation->knows_point = notation->has_groups = true;
    return is_other;
}

bool want_order(Series *series, bool is_day_first) {
    if (series->shows_order || !series->needs_order) return false;
    bool is_other = series->notation.is_day_first != is_day_first;
    series->notation.is_day_first = is_day_first;
    series->notation.knows_order = true;
    return is_other;
}

// Dates that show no order take that of the table's other dates, if those agree.
static bool share_order(const Sheet *sheet) {
    bool is_shown[2] = {false, false}, is_stale = false;
    const Series *end = sheet->columns + sheet->width;
    for (const Series *series = sheet->columns; series < end; series++)
        is_shown[series->notation.is_day_first] |= series->shows_order;
    for (Series *series = sheet->columns; is_shown[0] != is_shown[1] && series < end; series++) {
        if (!series->notation.knows_order) is_stale |= want_order(series, is_shown[1]);
    }
    return is_stale;
}

// Between semicolons, 76.500 is as likely to be in the thousands.
static void doubt_points(const Sheet *sheet) {
    if (!sheet->has_semicolons || sheet->is_plain || has_fractions_with(sheet, '.')) return;
    for (Series *series = sheet->columns; series < sheet->columns + sheet->width; series++) {
        if (series->kind == CELLS_REAL && series->notation.point == '.' &&
            !series->notation.knows_point && !series->strays.count &&
            strchr(series->fractions.text, '.'))
            series->strays = series->fractions;
    }
}

// Takes the notation that suits all the strays, if just one does.
static void suit_strays(const Sheet *sheet, Series *series) {
    Notation *notation = &series->notation;
    int32_t judged = series->strays.count < MOST_WORDS ? series->strays.count : MOST_WORDS;
    bool suits[] = {series->other_notation[0] == judged, series->other_notation[1] == judged};
    if (notation->holds == HOLDS_DATES) {
        if (suits[!notation->is_day_first] && !series->shows_order) notation->is_day_first ^= true;
        return;
    }
    if (suits[0] && suits[1]) {
        suits[0] = has_fractions_with(sheet, '.');
        suits[1] = has_fractions_with(sheet, ',');
    }
    char point = suits[0] ? '.' : ',';
    bool is_contradicted = point != notation->point && series->shows_point;
    if (suits[0] != suits[1] && !is_contradicted)
        notation->point = point, notation->has_groups = true;
}

static void survey_others(const Sheet *sheet, Series *series) {
    Notation *notation = &series->notation;
    int32_t fitting = sheet->rows - series->gaps.count - series->strays.count;
    series->kind = !fitting && !series->strays.count ? CELLS_EMPTY
                   : notation->holds == HOLDS_DATES  ? CELLS_DATES
                   : notation->holds == HOLDS_LISTS  ? CELLS_LISTS
                   : series->storage == STORED_REALS ? CELLS_REAL
                                                     : CELLS_WHOLE;
    ColumnKind rival = commonest_kind(series->other_kinds);
    if (series->codes && !notation->is_final) {
        notation->holds = HOLDS_WORDS;
        notation->has_codes = true;
    } else if (series->strays.count > fitting && rival != notation->holds && !notation->is_final) {
        notation->holds = rival;
    } else if (series->strays.count && notation->holds != HOLDS_LISTS) {
        suit_strays(sheet, series);
    }
}

gnn_status sheet_survey(Sheet *sheet, bool *is_stale) {
    *is_stale = false;
    for (Series *series = sheet->columns; series < sheet->columns + sheet->width; series++) {
        Notation was = series->notation, *now = &series->notation;
        if (has_words(series)) TRY(survey_words(sheet, series));
        if (!has_words(series)) survey_others(sheet, series);
        find_range(sheet, series);
        bool is_changed = now->holds != was.holds || now->point != was.point ||
                          now->has_groups != was.has_groups ||
                          now->is_day_first != was.is_day_first;
        if (is_changed && ++now->changes > MOST_CHANGES) *now = was, is_changed = false;
        *is_stale |= is_changed;
    }
    if (!*is_stale) *is_stale = share_order(sheet);
    if (!*is_stale) doubt_points(sheet);
    return GNN_OK;
}

// ---- Repeats ----

static gnn_status count_repeats(const Sheet *sheet, const Series *series, int32_t most,
                                Dictionary *seen, int32_t *repeats) {
    bool rises = true; // as most ids do, which then need no dictionary
    int64_t last = INT64_MIN, number;
    for (int32_t r = 0; rises && r < sheet->rows; r++, last = number)
        rises = series_whole(series, r, &number) && number > last;
    for (int32_t r = 0; !rises && r < sheet->rows && *repeats <= most; r++) {
        int32_t code, before = seen->count;
        if (!series_whole(series, r, &number)) continue;
        TRY(dictionary_add_number(seen, number, &code));
        *repeats += code < before;
    }
    return GNN_OK;
}

gnn_status is_distinct(const Sheet *sheet, int32_t column, int32_t most_repeats, bool *answer) {
    const Series *series = &sheet->columns[column];
    Dictionary seen = {sheet->pool, .count = 0};
    int32_t repeats = 0;
    for (int32_t code = 0; has_words(series) && code < series->words.count; code++) {
        if (series->word_counts[code] > 1 &&
            !is_missing_word(dictionary_text(&series->words, code)))
            repeats += series->word_counts[code] - 1;
    }
    if (series->kind == CELLS_WHOLE)
        TRY(count_repeats(sheet, series, most_repeats, &seen, &repeats));
    dictionary_clear(&seen);
    *answer = (has_words(series) || series->kind == CELLS_WHOLE) && repeats <= most_repeats;
    return GNN_OK;
}
