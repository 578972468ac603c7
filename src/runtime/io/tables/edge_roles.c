// Decides the role of each column in a table of edges.
#include <strings.h>

#include "runtime/io/tables/roles.h"

typedef struct Pair {
    int32_t sender, receiver;
} Pair;

static const Pair NO_PAIR = {NO_COLUMN, NO_COLUMN};

static bool is_pair(Pair pair) {
    return pair.sender != NO_COLUMN && pair.receiver != NO_COLUMN && pair.sender != pair.receiver;
}

static bool is_candidate(const Roles *roles, int32_t c) {
    return is_free(roles, c) && may_hold_ids(series_of(roles, c));
}

// The share of the words of one, whichever has fewer, that the other has too.
static double share_in_common(const Series *a, const Series *b) {
    const Dictionary *fewer = a->words.count < b->words.count ? &a->words : &b->words,
                     *more = fewer == &a->words ? &b->words : &a->words;
    int32_t found = 0, count = fewer->count < MOST_WORDS ? fewer->count : MOST_WORDS;
    for (int32_t code = 0; code < count; code++)
        found += dictionary_find_text(more, dictionary_text(fewer, code)) != NO_CODE;
    return count ? (double)found / count : 0;
}

static bool share_ids(const Roles *roles, Pair pair) {
    const Series *a = series_of(roles, pair.sender), *b = series_of(roles, pair.receiver);
    if (has_words(a) != has_words(b)) return false;
    return has_words(a) ? share_in_common(a, b) > 0
                        : a->least <= b->most + 1 && b->least <= a->most + 1;
}

// ---- Triples ----

static gnn_status take_triple(Roles *roles, int32_t head, int32_t relation, int32_t tail) {
    TRY(give_role(roles, head, COLUMN_SENDER));
    TRY(give_role(roles, tail, COLUMN_RECEIVER));
    return has_role(roles, COLUMN_TYPE) ? GNN_OK : give_role(roles, relation, COLUMN_TYPE);
}

static gnn_status take_named_triple(Roles *roles) {
    for (int i = 0; i < TRIPLE_NAMINGS; i++) {
        int32_t found[] = {NO_COLUMN, NO_COLUMN, NO_COLUMN};
        for (int32_t c = 0; c < roles->sheet.width; c++) {
            for (int k = 0; k < 3; k++) {
                if (is_free(roles, c) && strcasecmp(name_of(roles, c), TRIPLE_NAMES[i][k]) == 0)
                    found[k] = c;
            }
        }
        if (found[0] >= 0 && found[1] >= 0 && found[2] >= 0)
            return take_triple(roles, found[0], found[1], found[2]);
    }
    return GNN_OK;
}

// Of three columns: the one of words that the ends do not share, and has the fewest.
static int32_t find_relation(const Roles *roles) {
    const Series *c = roles->sheet.columns;
    for (int32_t relation = 1; relation <= 2; relation++) {
        const Series *own = &c[relation], *tail = &c[3 - relation];
        if (own->kind != CELLS_WORDS || !may_hold_ids(c) || c->kind != tail->kind) continue;
        if (!has_words(c)) return relation;
        bool has_fewest = own->words.count < c->words.count && own->words.count < tail->words.count;
        if (share_in_common(own, c) < 0.5 && share_in_common(own, tail) < 0.5 &&
            (has_fewest || share_in_common(c, tail) >= 0.5))
            return relation;
    }
    return NO_COLUMN;
}

// ---- Without a header ----

static bool are_unix_times(const Series *series) {
    for (int power = 0; power <= 9; power += 3) { // seconds to nanoseconds, from 1980 to 2100
        double unit = pow(10, power);
        if (series->least >= 3.2e8 * unit && series->most <= 4.1e9 * unit) return true;
    }
    return false;
}

// Steps in order, or years or days as whole numbers.
static bool may_be_times(const Sheet *sheet, const Series *series) {
    enum { FEWEST_ROWS = 20 };
    bool rises = series->most - series->least > 2;
    for (int32_t r = 1; rises && r < sheet->rows; r++)
        rises =
            series_number(series, sheet->dtype, r - 1) <= series_number(series, sheet->dtype, r);
    bool is_calendar = (series->least >= 1800 && series->most <= 2100) ||
                       (series->least >= 18000101 && series->most <= 21001231);
    return series->kind == CELLS_WHOLE && sheet->rows >= FEWEST_ROWS && (rises || is_calendar);
}

static gnn_status take_third_column(Roles *roles) {
    const Sheet *sheet = &roles->sheet;
    const Series *third = &sheet->columns[2];
    bool is_time = third->kind == CELLS_DATES || (has_numbers(third) && are_unix_times(third));
    if (is_time && !roles->reading->is_plain) {
        leave_unused(roles, 2, "times, which a header would make a feature");
        return GNN_OK;
    }
    if (!roles->reading->is_plain && may_be_times(sheet, third))
        return REFUSE(
            roles->reading,
            "it has no header, and its third column may hold weights or times; say --weight 2 "
            "or --drop 2, or add a header such as source,target,time");
    text_add(&roles->notes, "%s: the third column is taken as the edges' weights\n", sheet->path);
    return give_role(roles, 2, COLUMN_WEIGHT);
}

static gnn_status take_unnamed(Roles *roles) {
    const Sheet *sheet = &roles->sheet;
    Series *third = &sheet->columns[2];
    bool is_three = sheet->width == 3;
    if (is_three && has_words(third) && third->words.count &&
        *dictionary_text(&third->words, 0) == '{') {
        roles->is_stale |= want_all_words(third); // NetworkX's edge data
        return give_role(roles, 2, COLUMN_WEIGHT);
    }
    int32_t relation = is_three ? find_relation(roles) : NO_COLUMN;
    if (relation != NO_COLUMN) {
        text_add(&roles->notes,
                 "%s: its rows are taken as triples, with the relation in column %d\n", sheet->path,
                 relation);
        return take_triple(roles, 0, relation, 3 - relation);
    }
    if (is_three && !has_words(third) && third->kind != CELLS_LISTS)
        return take_third_column(roles);
    return REFUSE(
        roles->reading, "line %lld: it has %d columns and %s, so which is which cannot be told; %s",
        (long long)sheet_line(sheet, 0), sheet->width,
        sheet->may_have_header ? "no header that is known" : "no header",
        sheet->may_have_header
            ? "name them with --sender and --receiver, or add a header such as source,target,weight"
            : "add a header such as source,target,weight, or number them from 0 for --sender, "
              "--receiver and --weight");
}

// ---- The ends, by a header ----

typedef bool Test(const char *name, Meaning meaning);

// As SENDER_ACCOUNT_ID and Neo4j's :START_ID do.
static bool names_an_end_id(const char *name, Meaning meaning) {
    bool is_neo4j = strncasecmp(name, meaning == MEANS_FROM ? ":START_ID" : ":END_ID",
                                meaning == MEANS_FROM ? 9 : 7) == 0;
    return is_neo4j || (name_mentions(name, meaning) && name_ends_with(name, MEANS_KEY));
}

// The only candidate for which the test holds, or NO_COLUMN.
static int32_t find_only(const Roles *roles, Test *test, Meaning meaning) {
    int32_t found = NO_COLUMN, count = 0;
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (is_candidate(roles, c) && test(name_of(roles, c), meaning)) found = c, count++;
    }
    return count == 1 ? found : NO_COLUMN;
}

static Pair find_named(const Roles *roles, Test *test) {
    Pair known = {roles->holder[COLUMN_SENDER], roles->holder[COLUMN_RECEIVER]};
    return (Pair){known.sender != NO_COLUMN ? known.sender : find_only(roles, test, MEANS_FROM),
                  known.receiver != NO_COLUMN ? known.receiver : find_only(roles, test, MEANS_TO)};
}

// Fills in the ends that are not known with the first free columns, or the first candidates.
// Returns how many more there are.
static int32_t list_first(const Roles *roles, bool (*takes)(const Roles *, int32_t), Pair *pair) {
    int32_t more = 0;
    *pair = (Pair){roles->holder[COLUMN_SENDER], roles->holder[COLUMN_RECEIVER]};
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (!takes(roles, c)) continue;
        int32_t *end = pair->sender == NO_COLUMN     ? &pair->sender
                       : pair->receiver == NO_COLUMN ? &pair->receiver
                                                     : NULL;
        if (end) *end = c;
        more += !end;
    }
    return more;
}

static bool is_named_as_id(const Roles *roles, int32_t c) {
    return is_candidate(roles, c) && name_ends_with(name_of(roles, c), MEANS_KEY);
}

static bool is_candidate_of_words(const Roles *roles, int32_t c) {
    return is_candidate(roles, c) && has_words(series_of(roles, c));
}

// The first column may be the edges' own ids, or pandas's index.
static gnn_status set_aside_row_ids(Roles *roles) {
    const char *name = name_of(roles, 0);
    Pair pair;
    bool is_one =
        is_free(roles, 0) &&
        count_free(roles) > 2 - has_role(roles, COLUMN_SENDER) - has_role(roles, COLUMN_RECEIVER) &&
        (!*name || name_means(name, MEANS_ID) || name_means(name, MEANS_EDGES) ||
         name_ends_with(name, MEANS_SERIAL) ||
         (is_named_as_id(roles, 0) && (list_first(roles, is_named_as_id, &pair) > 0 ||
                                       is_pair(find_named(roles, name_mentions)))));
    if (is_one) TRY(is_distinct(&roles->sheet, 0, 0, &is_one));
    if (is_one) leave_unused(roles, 0, "it identifies the row");
    return GNN_OK;
}

// A column of more words than the ends have may be the real end, as an account is beside its bank.
static bool has_finer_rival(const Roles *roles, Pair pair) {
    enum { MOST_COMPARED = 256 };
    const Series *ends[] = {series_of(roles, pair.sender), series_of(roles, pair.receiver)};
    int32_t width = roles->sheet.width < MOST_COMPARED ? roles->sheet.width : MOST_COMPARED;
    for (int32_t a = 0; a < width; a++) {
        for (int32_t b = a + 1;
             is_candidate(roles, a) && a != pair.sender && a != pair.receiver && b < width; b++) {
            const Series *rival = series_of(roles, a);
            if (!is_candidate(roles, b) || b == pair.sender || b == pair.receiver ||
                !share_ids(roles, (Pair){a, b}))
                continue;
            if (has_words(rival) ? !has_words(*ends) || rival->words.count > (*ends)->words.count
                                 : a == first_free(roles) && b == a + 1 && has_words(*ends) &&
                                       (*ends)->words.count < rival->most - rival->least)
                return true;
        }
    }
    return false;
}

static bool counts_rows(const Sheet *sheet, const Series *series) {
    bool counts = series->kind == CELLS_WHOLE && sheet->rows > 2;
    for (int32_t r = 0; counts && r < sheet->rows; r++)
        counts = series_number(series, sheet->dtype, r) == series->least + r;
    return counts;
}

static Pair find_ends(const Roles *roles) {
    Pair pair = find_named(roles, names_an_end_id), first;
    if (is_pair(pair)) return pair;
    if (!list_first(roles, is_free, &first)) return first;
    if (is_pair(pair = find_named(roles, name_mentions)))
        return has_finer_rival(roles, pair) ? NO_PAIR : pair;
    if (!list_first(roles, is_named_as_id, &pair) && is_pair(pair)) return pair;
    if (!list_first(roles, is_candidate, &pair) && is_pair(pair)) return pair;
    Pair words;
    bool has_two_of_words = !list_first(roles, is_candidate_of_words, &words) && is_pair(words);
    if (has_two_of_words && words.sender == pair.sender && words.receiver == pair.receiver)
        return pair;
    if (!is_pair(pair)) return NO_PAIR;
    bool are_first = pair.sender == first.sender && pair.receiver == first.receiver;
    if (are_first && share_ids(roles, pair))
        return counts_rows(&roles->sheet, series_of(roles, pair.sender)) ? NO_PAIR : pair;
    bool is_only_rival =
        list_first(roles, is_candidate, &pair) == 1; // as a year is before two names
    return has_two_of_words && is_only_rival && share_ids(roles, words) ? words : NO_PAIR;
}

static gnn_status check_is_list(const Roles *roles) {
    const Sheet *sheet = &roles->sheet;
    const Series *first = sheet->columns;
    if (!sheet->has_header || sheet->width <= 3) return GNN_OK;
    if (!looks_numeric(name_of(roles, 3)) &&
        !(has_words(first) && first->words.count &&
          strcmp(name_of(roles, 1), dictionary_text(&first->words, 0)) == 0))
        return GNN_OK;
    return REFUSE(roles->reading,
                  "line %lld: it looks like a matrix, or has the edges side by side; write an edge "
                  "in each line, or save it as .npy",
                  (long long)roles->reading->table.sample[0].line);
}

static gnn_status guess_ends(Roles *roles) {
    const Sheet *sheet = &roles->sheet;
    Pair pair;
    TRY(check_is_list(roles));
    if (sheet->has_header) TRY(set_aside_row_ids(roles));
    list_first(roles, is_free, &pair);
    if (!is_pair(pair)) {
        return REFUSE(roles->reading,
                      "line %lld: it needs a column of senders and one of receivers, with a comma, "
                      "tab, semicolon or space between them",
                      (long long)roles->reading->table.sample[0].line);
    }
    if (sheet->has_header && !is_pair(pair = find_ends(roles))) {
        Text names = {.pool = sheet->pool};
        for (int32_t c = 0; c < sheet->width && c < 16; c++)
            text_list(&names, shown_phrase(name_of(roles, c)).text);
        return REFUSE(roles->reading,
                      "which of its columns are the edges' ends cannot be told; name them with "
                      "--sender and --receiver, out of %s",
                      text_string(&names));
    }
    if (sheet->has_header && sheet->width > 2) {
        text_add(&roles->notes, "%s: the edges are taken to run from %s to %s\n", sheet->path,
                 sheet_column_phrase(sheet, pair.sender).text,
                 sheet_column_phrase(sheet, pair.receiver).text);
    }
    if (!has_role(roles, COLUMN_SENDER)) TRY(give_role(roles, pair.sender, COLUMN_SENDER));
    return has_role(roles, COLUMN_RECEIVER) ? GNN_OK
                                            : give_role(roles, pair.receiver, COLUMN_RECEIVER);
}

// ---- All ----

// Gephi's Type says whether an edge is directed, and Neo4j's :TYPE is its relation.
static gnn_status take_type_columns(Roles *roles, const EdgeFile *file) {
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        const Series *series = series_of(roles, c);
        bool tells_direction = series->kind == CELLS_WORDS && strcasecmp(series->name, "type") == 0;
        for (int32_t code = 0; tells_direction && code < series->words.count; code++)
            tells_direction =
                find_listed("directed,undirected", dictionary_text(&series->words, code), false);
        if (!is_free(roles, c)) continue;
        if (tells_direction) TRY(give_role(roles, c, COLUMN_DIRECTION));
        if (strcasecmp(series->name, ":TYPE") == 0 && !has_role(roles, COLUMN_TYPE) &&
            !file->type.is_given)
            TRY(give_role(roles, c, COLUMN_TYPE));
    }
    return GNN_OK;
}

// A saved model says which column is which, where a manifest does not.
static const InputSchema *follow_the_model(const Roles *roles, EdgeFile *file) {
    const Schema *model = roles->reading->expected;
    for (int32_t s = 0; model && s < model->set_count; s++) {
        const EdgeSchema *set = &model->edge_sets[s];
        const char *name = file->relation, *const *keys = set->features.header.keys;
        bool has_its_ends =
            file->has_two_kinds && !strstr(set->name ? set->name : "/rev_", "/rev_");
        if (!has_its_ends && (set->name ? !name || strcmp(set->name, name) != 0 : name != NULL))
            continue;
        Column sender = column_named(roles, keys[KEY_SENDER], file->sender),
               receiver = column_named(roles, keys[KEY_RECEIVER], file->receiver);
        if (sender.is_given && receiver.is_given) file->sender = sender, file->receiver = receiver;
        file->weight = column_named(roles, keys[KEY_WEIGHT], file->weight);
        file->type = column_named(roles, keys[KEY_TYPE], file->type);
        return &set->features;
    }
    return NULL;
}

static gnn_status take_keys(Roles *roles, const EdgeFile *file, bool are_given) {
    const struct {
        Column given;
        Meaning meaning;
        ColumnRole role;
    } keys[] = {{file->sender, MEANS_SENDER, COLUMN_SENDER},
                {file->receiver, MEANS_RECEIVER, COLUMN_RECEIVER},
                {file->weight, MEANS_WEIGHT, COLUMN_WEIGHT},
                {file->type, MEANS_EDGE_TYPE, COLUMN_TYPE},
                {file->graph, MEANS_GRAPH, COLUMN_GRAPH}};
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (keys[i].given.is_given == are_given && !has_role(roles, keys[i].role))
            TRY(take_column(roles, keys[i].given, keys[i].meaning, keys[i].role));
    }
    return GNN_OK;
}

static gnn_status check_ends_differ(const Roles *roles) {
    int32_t c = roles->holder[COLUMN_SENDER];
    if (c == NO_COLUMN || (c != roles->holder[COLUMN_RECEIVER] && c != roles->holder[COLUMN_TYPE]))
        return GNN_OK;
    return REFUSE(roles->reading, "%s cannot be both the sender and the %s",
                  sheet_column_phrase(&roles->sheet, c).text,
                  c == roles->holder[COLUMN_RECEIVER] ? "receiver" : "relation");
}

// Only an option makes a column of edges the label, since "label" is often a relation's name.
static gnn_status take_edge_labels(Roles *roles) {
    const Reading *reading = roles->reading;
    const TargetSchema *expected = reading->expected ? &reading->expected->targets : NULL;
    const NodeFile table = {.holds = HOLDS_ANYTHING};
    TRY(take_given_labels(roles, &table, expected));
    if (!roles->labels.count) return GNN_OK;
    if (!reading->leaves_out_targets) settle_label_kind(roles, expected);
    return take_split(roles, &table);
}

gnn_status decide_edge_roles(Roles *roles, const void *spec) {
    EdgeFile file = *(const EdgeFile *)spec;
    const Sheet *sheet = &roles->sheet;
    drop_columns(roles, file.drop);
    file.sender = column_of_option(roles, OPTION_SENDER, file.sender);
    file.receiver = column_of_option(roles, OPTION_RECEIVER, file.receiver);
    file.weight = column_of_option(roles, OPTION_WEIGHT, file.weight);
    file.type = column_of_option(roles, OPTION_RELATION, file.type);
    bool is_explained = column_of_option(roles, OPTION_TIME, (Column){0}).is_given ||
                        file.sender.is_given || file.receiver.is_given || file.weight.is_given ||
                        file.type.is_given || file.features.is_given ||
                        count_free(roles) < sheet->width;
    const InputSchema *expected = follow_the_model(roles, &file);
    if (file.relation && !file.has_two_kinds) file.type = (Column){true, NULL, NO_COLUMN};
    TRY(take_keys(roles, &file, true));
    TRY(check_ends_differ(roles));
    if (file.may_have_labels) TRY(take_edge_labels(roles));
    is_explained |= roles->labels.count > 0;
    TRY(take_listed(roles, file.features, COLUMN_FEATURE));
    if (expected && !file.features.is_given)
        TRY(take_expected(roles, &expected->header, COLUMN_FEATURE));
    if (!file.sender.is_given && !file.receiver.is_given) TRY(take_named_triple(roles));
    TRY(take_keys(roles, &file, false));
    TRY(take_type_columns(roles, &file));
    if (!sheet->has_header && sheet->width > 2 && !is_explained) TRY(take_unnamed(roles));
    if (!has_role(roles, COLUMN_SENDER) || !has_role(roles, COLUMN_RECEIVER))
        TRY(guess_ends(roles));
    for (int32_t c = 0; c < sheet->width; c++) {
        if (is_free(roles, c) && is_in_option(roles, OPTION_LABEL, c))
            leave_unused(roles, c, "it has the label's name");
    }
    bool follows_model = expected && (roles->features.count || !expected->is_read);
    TRY(choose_features(roles, !file.features.is_given && !follows_model && !file.features_file,
                        true));
    for (int32_t c = 0; c < sheet->width; c++) {
        if (is_free(roles, c))
            leave_unused(roles, c,
                         follows_model        ? "the model does not take it"
                         : file.features_file ? "another file holds the features"
                                              : "the manifest does not list it");
    }
    return GNN_OK;
}
