// The steps that tables of nodes and of edges share in deciding roles: options, names and features.
#include "runtime/io/tables/roles.h"

#include <stdlib.h>
#include <strings.h>

#include "runtime/data/encoding.h"

gnn_status give_role(Roles *roles, int32_t column, ColumnRole role) {
    Series *series = series_of(roles, column);
    ColumnSet *set = role == COLUMN_LABEL     ? &roles->labels
                     : role == COLUMN_FEATURE ? &roles->features
                                              : NULL;
    if (set) TRY_RESERVE(roles->sheet.pool, set->items, set->count + 1);
    if (set) set->items[set->count++] = column;
    if (!has_role(roles, role)) roles->holder[role] = column;
    roles->of[column] = role;
    series->uses++;
    bool is_key = role <= COLUMN_GRAPH;
    if ((is_key || role == COLUMN_LABEL) && has_words(series)) {
        series->notation.keeps_all_words = true;
        roles->is_stale |= series->unkept_words > 0;
    }
    if (role == COLUMN_SPLIT ||
        (is_key && (series->kind == CELLS_DATES || series->kind == CELLS_LISTS)))
        roles->is_stale |= want_all_words(series);
    return GNN_OK;
}

void leave_unused(Roles *roles, int32_t column, const char *reason) {
    roles->of[column] = COLUMN_UNUSED;
    roles->reasons[column] = reason;
}

int32_t first_free(const Roles *roles) {
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (is_free(roles, c)) return c;
    }
    return NO_COLUMN;
}

int32_t count_free(const Roles *roles) {
    int32_t count = 0;
    for (int32_t c = 0; c < roles->sheet.width; c++) count += is_free(roles, c);
    return count;
}

// ---- By option and by name ----

const char *find_column_in(const Roles *roles, const char *list, int32_t column) {
    if (!list) return NULL;
    return find_listed(
        list, roles->sheet.has_header ? name_of(roles, column) : phrase("%d", column).text, false);
}

bool is_in_option(const Roles *roles, TableOption option, int32_t column) {
    return find_column_in(roles, roles->reading->options.of[option], column) != NULL;
}

void drop_columns(Roles *roles, const char *own_list) {
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (is_in_option(roles, OPTION_DROP, c) || find_column_in(roles, own_list, c))
            leave_unused(roles, c, "dropped");
    }
}

Column column_of_option(const Roles *roles, TableOption option, Column otherwise) {
    const char *name = roles->reading->options.of[option];
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (is_in_option(roles, option, c)) otherwise = (Column){true, NULL, c};
        if (name && strcmp(name, name_of(roles, c)) == 0) break;
    }
    return otherwise;
}

Column column_named(const Roles *roles, const char *name, Column otherwise) {
    for (int32_t c = 0; !otherwise.is_given && name && *name && c < roles->sheet.width; c++) {
        if (strcmp(name_of(roles, c), name) == 0) return (Column){true, NULL, c};
    }
    return otherwise;
}

static gnn_status no_such_column(const Roles *roles, Column given) {
    enum { MOST_SHOWN = 12 };
    const Sheet *sheet = &roles->sheet;
    if (!given.name)
        return REFUSE(roles->reading, "it has no column %d; its %d columns count from 0",
                      given.number, sheet->width);
    Text names = {.pool = sheet->pool};
    for (int32_t c = 0; sheet->has_header && c < sheet->width && c < MOST_SHOWN; c++)
        text_list(&names, shown_phrase(name_of(roles, c)).text);
    return REFUSE(roles->reading, "it has no column '%s'; %s%s", shown_phrase(given.name).text,
                  sheet->has_header ? "its columns are " : "it has no header", text_string(&names));
}

static bool is_called(const char *name, Column given, Meaning meaning) {
    if (given.is_given) return strcasecmp(name, given.name) == 0;
    return meaning >= MEANS_TRAIN
               ? name_mentions(name, meaning) &&
                     (name_mentions(name, MEANS_MASK) || name_means(name, meaning))
               : name_means(name, meaning);
}

// New data need not have the labels and the split that the training data's manifest names.
static bool may_be_absent(const Roles *roles, ColumnRole role) {
    return roles->reading->leaves_out_targets && (role == COLUMN_LABEL || role == COLUMN_SPLIT);
}

gnn_status take_column(Roles *roles, Column given, Meaning meaning, ColumnRole role) {
    static const char *const advice[COLUMN_ROLES] = {[COLUMN_ID] = "--id",
                                                     [COLUMN_SENDER] = "--sender",
                                                     [COLUMN_RECEIVER] = "--receiver",
                                                     [COLUMN_TYPE] = "--relation",
                                                     [COLUMN_WEIGHT] = "--weight"};
    int32_t found = given.is_given && !given.name ? given.number : NO_COLUMN;
    for (int32_t c = 0; (given.name || !given.is_given) && c < roles->sheet.width; c++) {
        if (!is_called(name_of(roles, c), given, meaning) ||
            (!given.is_given && (!is_free(roles, c) || is_in_option(roles, OPTION_KEEP, c))))
            continue;
        if (found != NO_COLUMN) {
            return REFUSE(
                roles->reading,
                "columns %d and %d, '%s' and '%s', may mean the same; %s one with %s", found, c,
                shown_phrase(name_of(roles, found)).text, shown_phrase(name_of(roles, c)).text,
                advice[role] ? "choose" : "leave out", advice[role] ? advice[role] : "--drop");
        }
        found = c;
    }
    if (found != NO_COLUMN && found < roles->sheet.width) return give_role(roles, found, role);
    bool is_wanted = given.name || found != NO_COLUMN;
    return is_wanted && !may_be_absent(roles, role) ? no_such_column(roles, given) : GNN_OK;
}

gnn_status take_listed(Roles *roles, ColumnList list, ColumnRole role) {
    for (int32_t i = 0; i < list.count; i++) {
        Column item = list.items[i];
        bool is_dropped =
            item.name && find_listed(roles->reading->options.of[OPTION_DROP], item.name, false);
        if (!is_dropped) TRY(take_column(roles, item, MEANS_FEATURE, role));
    }
    return GNN_OK;
}

// ---- As a saved model had them ----

// Gives the model's name to the one free column that has it in other letters, or else gives -1.
static int32_t rename_likeness(Roles *roles, const char *name) {
    int32_t found = NO_COLUMN, count = 0;
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (is_free(roles, c) && strcasecmp(name_of(roles, c), name) == 0) found = c, count++;
    }
    if (count != 1) return NO_COLUMN;
    memcpy((char *)name_of(roles, found), name, strlen(name));
    return found;
}

static gnn_status take_as_category(Roles *roles, Series *series) {
    bool is_whole = (series->kind == CELLS_WHOLE || series->kind == CELLS_EMPTY) &&
                    series->notation.holds == HOLDS_NUMBERS;
    if (has_words(series) || (is_whole && !series->strays.count))
        return take_as_words(&roles->sheet, series);
    roles->is_stale |= want_kind(series, HOLDS_WORDS);
    return GNN_OK;
}

static gnn_status read_as_before(Roles *roles, Series *series, const InputColumn *known) {
    // Where the model makes its features one-hot itself, it must get the codes as numbers.
    const Schema *model = roles->reading->expected;
    bool encodes_later = model->opening.features.kind == FEATURES_ONE_HOT ||
                         model->preparation.features.kind == FEATURES_ONE_HOT;
    if (known->encoding == ENCODING_ONE_HOT && !(is_plain(known) && encodes_later)) {
        roles->is_stale |= want_all_words(series);
        return has_words(series) ? take_as_words(&roles->sheet, series) : GNN_OK;
    }
    bool is_list = known->encoding == ENCODING_NUMBERS && !is_scalar(known);
    if (series->kind == CELLS_BOOLEAN && known->encoding != ENCODING_CALENDAR) return GNN_OK;
    if (series->kind == CELLS_LISTS && known->encoding != ENCODING_CALENDAR) return GNN_OK;
    roles->is_stale |= want_kind(series, known->encoding == ENCODING_CALENDAR ? HOLDS_DATES
                                         : is_list                            ? HOLDS_LISTS
                                                                              : HOLDS_NUMBERS);
    return GNN_OK;
}

static void follow_convention(Roles *roles, Series *series, Convention known) {
    if (known >= DAY_FIRST && !roles->reading->options.of[OPTION_DATES])
        roles->is_stale |= want_order(series, known == DAY_FIRST);
    if ((known == DECIMAL_POINT || known == DECIMAL_COMMA) && !has_words(series))
        roles->is_stale |= want_point(&roles->sheet, series, known == DECIMAL_COMMA ? ',' : '.');
}

gnn_status take_expected(Roles *roles, const Header *expected, ColumnRole role) {
    const Sheet *sheet = &roles->sheet;
    const char **known, **own;
    int32_t *places;
    if (!sheet->has_header || !has_named_columns(expected)) return GNN_OK;
    TRY_ARRAY(sheet->pool, known, expected->count);
    TRY_ARRAY(sheet->pool, own, sheet->width);
    for (int32_t i = 0; i < expected->count; i++) known[i] = expected->columns[i].name;
    for (int32_t c = 0; c < sheet->width; c++) own[c] = name_of(roles, c);
    TRY(match_names(sheet->pool, (Names){.texts = known}, expected->count, (Names){.texts = own},
                    sheet->width, &places));
    // The exact names go first, so that no likeness takes a column of theirs.
    for (int turn = 0; turn < 2; turn++) {
        for (int32_t i = 0; i < expected->count; i++) {
            Encoding encoding = expected->columns[i].encoding;
            bool is_made = encoding >= ENCODING_DEGREE && encoding <= ENCODING_RANDOM;
            if (is_made || turn != (places[i] < 0)) continue;
            int32_t place = turn ? rename_likeness(roles, known[i]) : places[i];
            if (place < 0 || !is_free(roles, place)) continue;
            if (role == COLUMN_FEATURE)
                TRY(read_as_before(roles, series_of(roles, place), &expected->columns[i]));
            follow_convention(roles, series_of(roles, place), expected->columns[i].convention);
            TRY(give_role(roles, place, role));
        }
    }
    return GNN_OK;
}

// ---- Features ----

enum { FEW_WORDS = 32 };

bool may_hold_ids(const Series *series) {
    return series->kind == CELLS_WHOLE || series->kind == CELLS_WORDS;
}

static int largest_first(const void *left, const void *right) {
    return *(const int32_t *)right - *(const int32_t *)left;
}

// Categories repeat, and the few that get a place hold most of the cells.
static gnn_status judge_words(const Roles *roles, const Series *series, const char **reason) {
    int64_t present = roles->sheet.rows - series->gaps.count, distinct = 0, covered = 0;
    int32_t *counts;
    TRY_ARRAY(roles->sheet.pool, counts, series->words.count);
    for (int32_t code = 0; code < series->words.count; code++) {
        if (!is_missing_word(dictionary_text(&series->words, code)))
            counts[distinct++] = series->word_counts[code];
    }
    qsort(counts, (size_t)distinct, sizeof *counts, largest_first);
    for (int32_t i = 0; i < distinct && i < MOST_CATEGORIES; i++) covered += counts[i];
    bool are_rare = !distinct || *counts == 1 ||
                    (distinct > FEW_WORDS && 2 * distinct > present - series->unkept_words);
    pool_release(roles->sheet.pool, counts);
    *reason = !present                ? "empty"
              : are_rare              ? "names or free text"
              : 2 * covered < present ? "too many categories"
                                      : NULL;
    return GNN_OK;
}

// What follows the number in every cell, as in 62.5 kg; or NULL.
static const char *find_unit(const Series *series) {
    const char *unit = NULL;
    for (int32_t code = 0; code < series->words.count; code++) {
        const char *word = dictionary_text(&series->words, code),
                   *rest = word + strspn(word, "-0123456789.,");
        if (is_missing(word)) continue;
        if (rest == word || !*rest || (unit && strcmp(rest, unit) != 0)) return NULL;
        unit = rest;
    }
    return unit && *unit == ' ' ? unit + 1 : unit && strlen(unit) <= 3 ? unit : NULL;
}

static gnn_status judge_column(Roles *roles, int32_t c, const char **reason) {
    const char *name = name_of(roles, c);
    Series *series = series_of(roles, c);
    bool is_kept = is_in_option(roles, OPTION_KEEP, c), is_key = name_ends_with(name, MEANS_KEY),
         identifies = false;
    *reason = series->kind == CELLS_EMPTY ? "empty" : NULL;
    // The index of tables that were joined or sampled repeats, and is still no feature.
    if (!c && !*name && !is_kept) *reason = "it numbers the rows";
    if (*reason || is_in_option(roles, OPTION_CATEGORIES, c)) return GNN_OK;
    if (!is_kept && !series->strays.count &&
        (is_key || !*name || name_means(name, MEANS_ID) || name_ends_with(name, MEANS_SERIAL)))
        TRY(is_distinct(&roles->sheet, c, roles->sheet.rows / 100, &identifies));
    if (identifies) *reason = "it identifies the row";
    const char *unit = !identifies && series->kind == CELLS_WORDS && series->words.count > FEW_WORDS
                           ? find_unit(series)
                           : NULL;
    if (unit)
        return REFUSE(roles->reading,
                      "%s has numbers with the unit '%s'; write them without it, or say --drop %s",
                      sheet_column_phrase(&roles->sheet, c).text, shown_phrase(unit).text,
                      shown_phrase(name).text);
    if (identifies || is_kept) return GNN_OK;
    if (series->kind == CELLS_WHOLE && (is_key || name_ends_with(name, MEANS_CODE)))
        TRY(take_as_category(roles, series));
    return series->kind == CELLS_WORDS ? judge_words(roles, series, reason) : GNN_OK;
}

// Weights without a schema, and tables without a header, can only go by the places of numbers.
static const char *judge_plainly(Roles *roles, int32_t c, bool is_of_edges) {
    Series *series = series_of(roles, c);
    bool is_named = name_mentions(series->name, MEANS_FEATURE),
         has_header = roles->sheet.has_header;
    const Schema *model = roles->reading->expected;
    if (is_of_edges && !is_named && !(has_header && model && model->edge_sets->features.is_read))
        return has_header ? "the weights have no place for it" : "it has no name";
    if (series->kind == CELLS_EMPTY && has_header) return "empty";
    if (series->has_marks && has_header) return "the weights have no place for it";
    if (series->is_true_or_false || series->notation.holds == HOLDS_NUMBERS ||
        series->kind == CELLS_LISTS)
        return NULL;
    if (!series->notation.has_codes && (has_header || c == roles->sheet.width - 1))
        return has_header ? "the weights have no place for it" : "words without a name";
    roles->is_stale |= want_kind(series, HOLDS_NUMBERS);
    return NULL;
}

gnn_status choose_features(Roles *roles, bool takes_free, bool is_of_edges) {
    const Sheet *sheet = &roles->sheet;
    bool is_plain = roles->reading->is_plain || !sheet->has_header, has_vectors = false;
    for (int32_t c = 0; !is_of_edges && c < sheet->width; c++) {
        has_vectors |= is_free(roles, c) && series_of(roles, c)->kind == CELLS_LISTS &&
                       (is_plain || name_mentions(name_of(roles, c), MEANS_FEATURE));
    }
    for (int32_t c = 0; takes_free && c < sheet->width; c++) {
        const char *reason = NULL;
        if (!is_free(roles, c)) continue;
        if (has_vectors && series_of(roles, c)->kind != CELLS_LISTS &&
            !name_mentions(name_of(roles, c), MEANS_FEATURE) &&
            !is_in_option(roles, OPTION_KEEP, c)) {
            reason = "a list holds the features";
        } else if (is_plain) {
            reason = judge_plainly(roles, c, is_of_edges);
        } else {
            TRY(judge_column(roles, c, &reason));
        }
        if (reason) leave_unused(roles, c, reason);
        if (!reason) TRY(give_role(roles, c, COLUMN_FEATURE));
    }
    for (int32_t i = 0; !is_plain && i < roles->features.count; i++) {
        int32_t c = roles->features.items[i];
        if (is_in_option(roles, OPTION_CATEGORIES, c))
            TRY(take_as_category(roles, series_of(roles, c)));
    }
    return GNN_OK;
}
