// Decides which columns of a table are its labels, and which its split.
#include "runtime/io/tables/roles.h"

// How surely a name says that its column is the label.
typedef enum Claim { CLAIMS_NOTHING, CLAIMS_MAYBE, CLAIMS_LIKELY, CLAIMS_SURELY } Claim;

static Claim claim_of(const Roles *roles, int32_t c) {
    const char *name = name_of(roles, c);
    bool is_coordinate = c > 0 && has_numbers(series_of(roles, c - 1)) &&
                         name_means(name, MEANS_COORDINATE) &&
                         name_means(name_of(roles, c - 1), MEANS_COORDINATE);
    if (!is_free(roles, c) || is_coordinate) return CLAIMS_NOTHING;
    if (name_means(name, MEANS_LABEL) && !name_means(name, MEANS_CATEGORY)) return CLAIMS_SURELY;
    if (name_mentions(name, MEANS_TARGET)) return CLAIMS_LIKELY;
    return name_mentions(name, MEANS_CLASS) ? CLAIMS_MAYBE : CLAIMS_NOTHING;
}

// Gephi's "Label" is a caption: words that are all different, or the ids again.
static gnn_status is_caption(const Roles *roles, int32_t c, bool *answer) {
    enum { FEWEST_ROWS = 20 };
    const Series *series = series_of(roles, c),
                 *ids =
                     has_role(roles, COLUMN_ID) ? series_of(roles, roles->holder[COLUMN_ID]) : NULL;
    int32_t present = roles->sheet.rows - series->gaps.count;
    *answer = present >= FEWEST_ROWS &&
              (series->kind == CELLS_WORDS ||
               (ids && ids->least == series->least && ids->most == series->most));
    return *answer ? is_distinct(&roles->sheet, c, present / 10, answer) : GNN_OK;
}

// As a column of outcomes would be: flags, or few words.
static gnn_status may_be_label(const Roles *roles, int32_t c, bool *answer) {
    const Series *series = series_of(roles, c);
    bool is_text = false;
    if (series->kind == CELLS_WORDS)
        TRY(is_distinct(&roles->sheet, c, (roles->sheet.rows - series->gaps.count) / 2, &is_text));
    *answer = series->kind == CELLS_BOOLEAN || (series->kind == CELLS_WORDS && !is_text) ||
              (series->kind == CELLS_WHOLE && series->least == 0 && series->most == 1);
    return GNN_OK;
}

static gnn_status doubt_labels(Roles *roles, ColumnSet claimants, int32_t rival) {
    int32_t second = claimants.count > 1 ? claimants.items[1] : rival;
    for (int32_t i = 0; i < claimants.count; i++)
        leave_unused(roles, claimants.items[i], "it may be the label");
    TRY_POOL(roles->label_doubt,
             pool_format(&roles->reading->dataset->pool,
                         "in %s, '%s' and '%s' may both be the labels; choose with --label",
                         roles->sheet.path, shown_phrase(name_of(roles, *claimants.items)).text,
                         shown_phrase(name_of(roles, second)).text));
    return GNN_OK;
}

// Those with the surest names. A caption is none, and is given as a rival.
static gnn_status list_claimants(Roles *roles, ColumnSet *claimants, Claim *best, int32_t *rival) {
    TRY_ARRAY(roles->sheet.pool, claimants->items, roles->sheet.width);
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        Claim claim = claim_of(roles, c);
        bool is_one = false;
        if (claim) TRY(is_caption(roles, c, &is_one));
        if (is_one) leave_unused(roles, *rival = c, "it names each row, and is no label");
        if (is_one || !claim || claim < *best) continue;
        if (claim > *best) claimants->count = 0, *best = claim;
        claimants->items[claimants->count++] = c;
    }
    return GNN_OK;
}

gnn_status guess_labels(Roles *roles, const NodeFile *file) {
    ColumnSet claimants = {0};
    Claim best = CLAIMS_NOTHING;
    int32_t rival = NO_COLUMN;
    bool is_of_labels = file->holds == HOLDS_LABELS, has_words_among = false;
    TRY(list_claimants(roles, &claimants, &best, &rival));
    for (int32_t c = 0; !best && is_of_labels && c < roles->sheet.width; c++) {
        if (is_free(roles, c)) claimants.items[claimants.count++] = c;
    }
    if (!claimants.count || (best < CLAIMS_SURELY && file->has_rival_labels)) return GNN_OK;
    bool is_weak = best == CLAIMS_MAYBE && !is_of_labels && !roles->reading->is_plain;
    for (int32_t c = 0; is_weak && rival == NO_COLUMN && c < roles->sheet.width; c++) {
        bool may_be = false;
        if (is_free(roles, c) && c != *claimants.items) TRY(may_be_label(roles, c, &may_be));
        if (may_be) rival = c;
    }
    for (int32_t i = 0; i < claimants.count; i++)
        has_words_among |= series_of(roles, claimants.items[i])->kind == CELLS_WORDS;
    bool are_several =
        claimants.count > 1 && (!is_of_labels || best == CLAIMS_SURELY || has_words_among);
    if (are_several || (is_weak && rival != NO_COLUMN))
        return doubt_labels(roles, claimants, rival);
    for (int32_t i = 0; i < claimants.count; i++)
        TRY(give_role(roles, claimants.items[i], COLUMN_LABEL));
    return GNN_OK;
}

// In the order in which the option names them.
static gnn_status take_named_labels(Roles *roles) {
    const char *list = roles->reading->options.of[OPTION_LABEL];
    int32_t *column_at; // 1 more than the column that the list names at each of its places
    TRY_ZEROS(roles->sheet.pool, column_at, (int64_t)strlen(list) + 1);
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        const char *at = roles->of[c] <= COLUMN_UNUSED ? find_column_in(roles, list, c) : NULL;
        if (at && (!column_at[at - list] ||
                   strncmp(at, name_of(roles, c), strlen(name_of(roles, c))) == 0))
            column_at[at - list] = c + 1;
    }
    for (size_t place = 0; list[place]; place++) {
        if (column_at[place]) TRY(give_role(roles, column_at[place] - 1, COLUMN_LABEL));
    }
    return GNN_OK;
}

// Where an option names the label, the manifest's is no feature.
gnn_status take_given_labels(Roles *roles, const NodeFile *file, const TargetSchema *expected) {
    bool has_option = roles->reading->options.of[OPTION_LABEL] != NULL;
    TRY(take_listed(roles, file->labels, COLUMN_LABEL));
    for (; has_option && roles->labels.count; roles->holder[COLUMN_LABEL] = NO_COLUMN) {
        int32_t c = roles->labels.items[--roles->labels.count];
        series_of(roles, c)->uses--;
        leave_unused(roles, c, "it is the manifest's label");
    }
    if (has_option) return take_named_labels(roles);
    return expected && !file->labels.is_given
               ? take_expected(roles, &expected->header, COLUMN_LABEL)
               : GNN_OK;
}

void settle_label_kind(Roles *roles, const TargetSchema *expected) {
    const Reading *reading = roles->reading;
    for (int32_t i = 0; i < roles->labels.count; i++) {
        int32_t c = roles->labels.items[i];
        Series *series = series_of(roles, c);
        bool has_names =
            is_in_option(roles, OPTION_CATEGORIES, c) || (expected && expected->class_names.texts);
        if (series->notation.has_codes && reading->is_plain) {
            roles->is_stale |= want_kind(series, HOLDS_NUMBERS);
        } else if (reading->options.of[OPTION_UNKNOWN] || (has_names && roles->labels.count == 1)) {
            if (series->kind != CELLS_LISTS) roles->is_stale |= want_all_words(series);
        }
    }
}

gnn_status take_split(Roles *roles, const NodeFile *file) {
    TRY(take_column(roles, file->split, MEANS_SPLIT, COLUMN_SPLIT));
    for (int part = 0; part < 3; part++)
        TRY(take_column(roles, (Column){0}, MEANS_TRAIN + part, COLUMN_TRAIN_MASK + part));
    int32_t lone =
        roles->holder[has_role(roles, COLUMN_VAL_MASK) ? COLUMN_VAL_MASK : COLUMN_TEST_MASK];
    if (lone != NO_COLUMN && !has_role(roles, COLUMN_TRAIN_MASK) &&
        !has_role(roles, COLUMN_SPLIT) && file->holds <= HOLDS_ANYTHING &&
        !roles->reading->expected && !roles->reading->is_plain &&
        !strstr(name_of(roles, lone), "mask")) {
        Phrase name = shown_phrase(name_of(roles, lone));
        return REFUSE(roles->reading,
                      "'%s' may mark a part of a split, but no column marks the training rows; add "
                      "is_train, or say --keep %s for a feature",
                      name.text, name.text);
    }
    return GNN_OK;
}
