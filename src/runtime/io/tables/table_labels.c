// A table's labels: which are unknown, whether they are classes or amounts, and the classes' names.
#include "runtime/base/limits.h"
#include "runtime/data/classes.h"
#include "runtime/io/tables/ingredients.h"
#include "runtime/io/text/csv.h"

gnn_status name_classes(Ids *classes, NodeRows *rows) {
    TRY(number_ids_sorted(classes, &rows->class_names));
    for (int32_t r = 0; r < rows->count; r++) {
        if (!isnan(rows->y[r])) rows->y[r] = place_of(classes, (int32_t)rows->y[r]);
    }
    rows->y_width = 1;
    rows->are_classes = true;
    return GNN_OK;
}

// ---- Unknown labels ----

static bool is_unknown(const Reading *reading, const Series *series, const char *word) {
    const char *list = reading->options.of[OPTION_UNKNOWN];
    Phrase room;
    if (list) return !*word || find_listed(list, name_in_cell(word, &room), true);
    return series->kind == CELLS_WORDS ? is_missing_word(word) : is_missing(word);
}

// A column of numbers has only the spellings of its missing cells as words.
static gnn_status note_unknown(const Roles *roles, const Series *series) {
    enum { MOST_SHOWN = 6 };
    Text spellings = {.pool = roles->sheet.pool};
    int32_t count = has_words(series) ? 0 : series->gaps.count, shown = 0;
    bool is_spelt = false;
    for (int32_t code = 0; code < series->words.count; code++) {
        const char *word = dictionary_text(&series->words, code);
        if (!is_unknown(roles->reading, series, word)) continue;
        if (has_words(series)) count += series->word_counts[code];
        if (shown++ < MOST_SHOWN)
            text_list(&spellings, *word ? phrase("'%s'", shown_phrase(word).text).text : "empty");
        is_spelt |= *word;
    }
    if (!count) return GNN_OK;
    dataset_note(roles->reading->dataset, "%s: %d label%s%s%s taken as unknown: %s%s",
                 roles->sheet.path, count, count == 1 ? "" : "s",
                 roles->labels.count > 1 ? phrase(" in '%s'", shown_phrase(series->name).text).text
                                         : "",
                 count == 1 ? " is" : " are", text_string(&spellings),
                 is_spelt && !roles->reading->options.of[OPTION_UNKNOWN]
                     ? "; --unknown LIST names the spellings that are"
                     : "");
    return spellings.status;
}

// ---- Words ----

// Gives each word's number, unless one is no number. `stray` then has its code.
static gnn_status find_word_values(const Roles *roles, const Series *series, bool takes_booleans,
                                   double **values, int32_t *stray) {
    TRY_ARRAY(roles->sheet.pool, *values, series->words.count);
    for (*stray = 0; *stray < series->words.count; ++*stray) {
        const char *word = dictionary_text(&series->words, *stray);
        double *value = &(*values)[*stray];
        int pair;
        bool is_true;
        if (is_unknown(roles->reading, series, word)) {
            *value = NAN;
        } else if (parse_boolean(word, &pair, &is_true)) {
            if (!takes_booleans) return GNN_OK;
            *value = is_true;
        } else if (!(parse_real(word, series->notation.point, value) ||
                     parse_amount(word, series->notation.point, false, value)) ||
                   !isfinite(*value)) {
            return GNN_OK;
        }
    }
    *stray = NO_CODE;
    return GNN_OK;
}

// The spellings of one boolean are one class.
static const char *name_of_class(const Roles *roles, const Series *series, int32_t code,
                                 Phrase *room) {
    const char *word = dictionary_text(&series->words, code);
    if (series->kind != CELLS_BOOLEAN || isnan(series->word_values[code]) ||
        roles->reading->is_plain)
        return name_in_cell(word, room);
    if (series->is_true_or_false) return series->word_values[code] != 0 ? "true" : "false";
    int32_t first = 0;
    while (series->word_values[first] != series->word_values[code]) first++;
    return dictionary_text(&series->words, first);
}

static gnn_status take_words(const Roles *roles, const Series *series, NodeRows *rows) {
    enum { FEW = 20 };
    Reading *reading = roles->reading;
    Ids classes = new_ids(reading);
    int32_t *keys, known = 0;
    classes.is_text = true;
    TRY_ZEROS(&reading->scratch, keys, series->words.count);
    for (int32_t code = 0; code < series->words.count; code++) {
        Phrase room;
        if (is_unknown(reading, series, dictionary_text(&series->words, code))) continue;
        TRY(add_text(&classes, name_of_class(roles, series, code, &room), &keys[code]));
        known += series->word_counts[code];
    }
    for (int32_t r = 0; r < rows->count; r++)
        rows->y[r] = keys[series_word(series, r)] ? keys[series_word(series, r)] : NAN;
    TRY(name_classes(&classes, rows));
    if (reading->expected || reading->is_plain ||
        is_in_option(roles, OPTION_CATEGORIES, *roles->labels.items))
        return GNN_OK;
    Phrase twins[2],
        name = *series->name ? shown_phrase(series->name) : phrase("%d", *roles->labels.items);
    if (find_twins(rows->class_names.texts, classes.count, twins)) {
        TRY_POOL(rows->class_fault, pool_format(&reading->dataset->pool,
                                                "the labels '%s' and '%s' may be one class or two; "
                                                "spell them alike, or say --categories %s for two",
                                                twins[0].text, twins[1].text, name.text));
    }
    if (classes.count <= FEW || 2 * classes.count <= known) return GNN_OK;
    TRY_POOL(
        rows->class_fault,
        pool_format(
            &reading->dataset->pool,
            "the label '%s' has %d different words in %d rows, so they are names and no classes; "
            "choose another with --label, or say --categories %s",
            name.text, classes.count, known, name.text));
    return GNN_OK;
}

// ---- Numbers ----

static gnn_status renumber(Reading *reading, NodeRows *rows) {
    Ids classes = new_ids(reading);
    for (int32_t r = 0; r < rows->count; r++) {
        int32_t key;
        if (isnan(rows->y[r])) continue;
        TRY(add_number(&classes, (int64_t)rows->y[r], &key));
        rows->y[r] = key;
    }
    return name_classes(&classes, rows);
}

static bool occurs(const WholeNumbers *numbers, int64_t number) {
    return dictionary_find_number(&numbers->distinct, number) != NO_CODE;
}

// One negative number beside several others may be a class, or may mark the unknown ones. Only -1
// beside 0, 1 and 2 surely does. Returns whether the labels are to stay as they are.
static gnn_status judge_negative(const Roles *roles, const WholeNumbers *numbers, NodeRows *rows,
                                 bool *stays) {
    Dataset *dataset = roles->reading->dataset;
    int32_t negatives = 0, count = 0;
    for (int32_t code = 0; code < numbers->distinct.count; code++)
        negatives += numbers->distinct.entries[code] < 0;
    *stays = negatives == 1 && numbers->distinct.count > 2 &&
             !roles->reading->options.of[OPTION_UNKNOWN];
    if (!*stays) return GNN_OK;
    for (int32_t r = 0; r < rows->count; r++) count += rows->y[r] < 0;
    if (numbers->least == -1 && occurs(numbers, 0) && occurs(numbers, 1) && occurs(numbers, 2)) {
        dataset_note(dataset,
                     "%s: as classes, %d labels of -1 are taken as unknown; --unknown= keeps them",
                     roles->sheet.path, count);
        return GNN_OK;
    }
    TRY_POOL(
        rows->class_fault,
        pool_format(
            &dataset->pool,
            "the label %lld, in %d rows of %s, may be a class or may mark the unknown ones; say "
            "--unknown=%lld, or --unknown= to keep it as a class",
            (long long)numbers->least, count, roles->sheet.path, (long long)numbers->least));
    return GNN_OK;
}

// Classes keep their numbers where those count from 0, and otherwise have them as their names.
static gnn_status take_whole_numbers(const Roles *roles, const char *name, NodeRows *rows) {
    Reading *reading = roles->reading;
    WholeNumbers numbers;
    bool stays,
        is_named = !*name || name_mentions(name, MEANS_LABEL) || rows->spec->holds == HOLDS_LABELS;
    TRY(judge_whole_numbers(rows->y, rows->count, is_named, &reading->scratch, &numbers));
    rows->are_classes = numbers.verdict == LIKE_CLASSES;
    rows->are_amounts = numbers.verdict == LIKE_AMOUNTS;
    if (!rows->are_classes || !numbers.distinct.count) return GNN_OK;
    TRY(judge_negative(roles, &numbers, rows, &stays));
    // Few rows may well lack the class 0, or all but one.
    stays |= numbers.least == 0 ? 2 * (int64_t)numbers.distinct.count > numbers.most
                                : numbers.least == 1 && numbers.most == 1;
    return stays ? GNN_OK : renumber(reading, rows);
}

static gnn_status take_numbers(const Roles *roles, int32_t c, const double *word_values,
                               int32_t place, NodeRows *rows) {
    const Series *series = series_of(roles, c);
    int64_t width = series->list_width ? series->list_width : 1;
    if (series->strays.count || series->kind == CELLS_DATES) {
        Sighting cell = series->strays.count ? series->strays : (Sighting){1, 0, "a date"};
        return refuse_sighting(&roles->sheet, c, cell,
                               series->list_width ? "a list like the others"
                               : looks_numeric(cell.text)
                                   ? "a number"
                                   : "a number, like most of the labels; --categories takes them "
                                     "as names, and --unknown lists the unknown ones");
    }
    if (series->kind == CELLS_REAL) TRY(check_precision(roles, c));
    for (int64_t r = 0; r < rows->count; r++) {
        for (int64_t k = 0; k < width; k++) {
            rows->y[r * rows->y_width + place + k] =
                word_values ? word_values[series_word(series, r)]
                            : series_number(series, roles->sheet.dtype, r * width + k);
        }
    }
    return GNN_OK;
}

static gnn_status refuse_word(const Roles *roles, int32_t c, int32_t code) {
    const Series *series = series_of(roles, c);
    Sighting cell = {1, 0, dictionary_text(&series->words, code)};
    while (series_word(series, cell.row) != code) cell.row++;
    return refuse_sighting(&roles->sheet, c, cell,
                           "a number, true or false, as each of several labels is");
}

static gnn_status name_labels(const Roles *roles, NodeRows *rows) {
    Pool *pool = &roles->reading->dataset->pool;
    for (int32_t i = 0; i < roles->labels.count; i++) {
        const Series *series = series_of(roles, roles->labels.items[i]);
        InputColumn column = {.width = series->list_width ? series->list_width : 1,
                              .convention = convention_of(series)};
        rows->y_width += column.width;
        if (rows->y_width > MAX_WIDTH)
            return REFUSE(roles->reading, "its labels are over the limit of %d", MAX_WIDTH);
        TRY_POOL(column.name, pool_string(pool, series->name));
        if (roles->sheet.has_header) TRY(header_add(pool, &rows->target_header, column));
        TRY(note_unknown(roles, series));
    }
    return GNN_OK;
}

gnn_status take_labels(NodeRows *rows) {
    const Roles *roles = &rows->roles;
    Reading *reading = roles->reading;
    const TargetSchema *expected =
        reading->expected && reading->expected->targets.width ? &reading->expected->targets : NULL;
    bool is_alone = roles->labels.count == 1;
    bool keeps_numbers = reading->is_plain || (expected && !expected->class_names.texts);
    TRY(name_labels(roles, rows));
    TRY_ARRAY(&reading->scratch, rows->y, (int64_t)rows->count * rows->y_width);
    for (int32_t i = 0, place = 0; i < roles->labels.count; i++) {
        int32_t c = roles->labels.items[i], stray = NO_CODE;
        const Series *series = series_of(roles, c);
        bool has_names = series->notation.has_codes || is_in_option(roles, OPTION_CATEGORIES, c) ||
                         (expected && expected->class_names.texts);
        double *values = NULL;
        if (has_words(series))
            TRY(find_word_values(roles, series,
                                 !is_alone || (keeps_numbers && series->is_true_or_false), &values,
                                 &stray));
        if (has_words(series) && is_alone && (stray != NO_CODE || (has_names && !keeps_numbers)))
            return take_words(roles, series, rows);
        if (stray != NO_CODE) return refuse_word(roles, c, stray);
        TRY(take_numbers(roles, c, values, place, rows));
        place += series->list_width ? series->list_width : 1;
    }
    rows->are_classes = has_whole_labels(rows);
    if (!rows->are_classes || rows->y_width > 1 || keeps_numbers) return GNN_OK;
    return take_whole_numbers(roles, name_of(roles, *roles->labels.items), rows);
}
