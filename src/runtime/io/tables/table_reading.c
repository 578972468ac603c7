// Reads a table, again if a column's role needs it in another form, and summarizes its columns.
#include <stdlib.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/roles.h"

enum { PREVIEW_ROWS = 200, MOST_PASSES = 24 };

static gnn_status decide_anew(Roles *roles, Decide *decide, const void *spec) {
    const Sheet *sheet = &roles->sheet;
    memset(roles->of, 0, (size_t)sheet->width * sizeof *roles->of);
    for (ColumnRole role = 0; role < COLUMN_ROLES; role++) roles->holder[role] = NO_COLUMN;
    roles->labels.count = roles->features.count = 0;
    roles->label_doubt = NULL;
    roles->is_id_guessed = false;
    text_shorten(&roles->notes, 0);
    return sheet->width ? decide(roles, spec) : GNN_OK;
}

// A first row that holds a name from an option is a header.
static gnn_status open_for_roles(Reading *reading, File *file, Dialect *dialect) {
    const Table *table = &reading->table;
    TRY(open_table(reading, file, *dialect));
    for (int32_t c = 0; table->may_have_header && c < table->width; c++) {
        const char *cell = sampled_cell(table, table->next_sampled, c);
        for (TableOption option = 0; cell && option < OPTION_UNKNOWN; option++) {
            if (!find_listed(reading->options.of[option], cell, false)) continue;
            dialect->has_header = YES;
            return open_table(reading, file, *dialect);
        }
    }
    return GNN_OK;
}

static gnn_status begin_roles(Reading *reading, File *file, Dialect *dialect, Roles *roles) {
    const char *order = reading->options.of[OPTION_DATES],
               *point = reading->options.of[OPTION_DECIMAL];
    if (point && !dialect->point) dialect->point = *point;
    Notation said = {.has_groups = dialect->point,
                     .knows_point = dialect->point,
                     .knows_order = order,
                     .is_day_first = order && strcmp(order, "day-first") == 0};
    *roles = (Roles){reading,
                     file,
                     {&reading->scratch, reading->dataset->dtype, .is_plain = reading->is_plain},
                     .notes.pool = &reading->scratch};
    TRY(open_for_roles(reading, file, dialect));
    TRY(sheet_begin(&roles->sheet, &reading->table, said));
    TRY_ARRAY(&reading->scratch, roles->of, roles->sheet.width);
    TRY_ZEROS(&reading->scratch, roles->reasons, roles->sheet.width);
    return GNN_OK;
}

// A failure to decide is given apart from one to read. The table's notes stay only from the last
// pass.
static gnn_status settle(Roles *roles, Dialect dialect, int32_t most_rows, Decide *decide,
                         const void *spec, size_t notes, gnn_status *decision) {
    Reading *reading = roles->reading;
    int passes = 0;
    do {
        // A column's role depends on its form and the reverse, so the two may never agree.
        if (++passes > MOST_PASSES) {
            *decision = REFUSE(reading, "its columns' roles are unclear; give the table a header, "
                                        "and name its ids with --id");
            break;
        }
        if (reading->table.rows) {
            text_shorten(&reading->dataset->notes, notes);
            TRY(open_table(reading, roles->file, dialect));
        }
        TRY(sheet_fill(&roles->sheet, &reading->table, most_rows));
        TRY(sheet_survey(&roles->sheet, &roles->is_stale));
        *decision = roles->is_stale ? GNN_OK : decide_anew(roles, decide, spec);
        if (*decision && *decision != GNN_ERROR_DATA) return *decision;
    } while (roles->is_stale && !*decision);
    return GNN_OK;
}

gnn_status preview_table(Reading *reading, File *file, Dialect dialect, Decide *decide,
                         const void *spec, Roles *roles, bool *is_decided) {
    size_t notes = reading->dataset->notes.length;
    gnn_status decision;
    TRY(begin_roles(reading, file, &dialect, roles));
    TRY(settle(roles, dialect, PREVIEW_ROWS, decide, spec, notes, &decision));
    text_shorten(&reading->dataset->notes, notes);
    reading->scratch.error->status = GNN_OK;
    *is_decided = !decision && roles->sheet.width;
    return GNN_OK;
}

static void note_matches(const Roles *roles, bool is_of_edges) {
    Reading *reading = roles->reading;
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        for (TableOption option = 0; option < OPTION_UNKNOWN; option++) {
            bool is_for_edges = option >= OPTION_SENDER || roles->of[c] == COLUMN_LABEL,
                 is_for_nodes = option < OPTION_SENDER || option >= OPTION_DROP;
            if (!is_in_option(roles, option, c) || !(is_of_edges ? is_for_edges : is_for_nodes))
                continue;
            text_add(&reading->matched[option], ",%s",
                     roles->sheet.has_header ? name_of(roles, c) : phrase("%d", c).text);
        }
    }
}

gnn_status read_table(Reading *reading, File *file, Dialect dialect, Decide *decide,
                      const void *spec, Roles *roles) {
    Text *notes = &reading->dataset->notes;
    size_t length = notes->length;
    gnn_status decision = GNN_OK;
    TRY(begin_roles(reading, file, &dialect, roles));
    // The first rows tell which columns are ids, so that a long table is read only once.
    if (table_likely_rows(&reading->table) > MOST_WORDS ||
        stream_left(reading->table.lines.stream) < 0) {
        Sheet *sheet = &roles->sheet;
        TRY(sheet_fill(sheet, &reading->table, PREVIEW_ROWS));
        TRY(sheet_survey(sheet, &roles->is_stale));
        Notation *notations;
        TRY_ARRAY(sheet->pool, notations, sheet->width);
        for (int32_t c = 0; c < sheet->width; c++) notations[c] = sheet->columns[c].notation;
        if (!roles->is_stale) decision = decide_anew(roles, decide, spec);
        if (decision && decision != GNN_ERROR_DATA) return decision;
        reading->scratch.error->status = GNN_OK;
        for (int32_t c = 0; c < sheet->width; c++) {
            notations[c].keeps_all_words = sheet->columns[c].notation.keeps_all_words;
            if (!reading->expected) sheet->columns[c].notation = notations[c];
        }
    }
    TRY(settle(roles, dialect, INT32_MAX, decide, spec, length, &decision));
    TRY(decision);
    text_add(notes, "%s", text_string(&roles->notes));
    return roles->notes.status;
}

static gnn_status refuse_unmatched(Reading *reading, TableOption option, const char *name) {
    enum { MOST_SHOWN = 24 };
    const Dataset *dataset = reading->dataset;
    Text names = {.pool = &reading->scratch};
    bool is_elsewhere = false, is_utf8 = true;
    for (int32_t c = 0; c < dataset->column_count; c++) {
        if (c < MOST_SHOWN) text_list(&names, shown_phrase(dataset->columns[c].name).text);
        is_elsewhere |= strcasecmp(dataset->columns[c].name, name) == 0;
        is_utf8 &= mbstowcs(NULL, dataset->columns[c].name, 0) != (size_t)-1;
    }
    if (is_elsewhere)
        return REFUSE(reading, "--%s takes a column of the %s, and '%s' is not one",
                      TABLE_OPTION_NAMES[option],
                      option < OPTION_SENDER ? "nodes or graphs" : "edges",
                      shown_phrase(name).text);
    if (dataset->column_count > MOST_SHOWN) text_add(&names, ", ...");
    if (!is_utf8) text_add(&names, ". Some are not in UTF-8, so save the file in that");
    for (int32_t i = 0; i < reading->files.count; i++) {
        const File *file = reading->files.items[i];
        if (file->is_used || is_prose(file->name) || reading->files.chosen) continue;
        text_add(&names, ". %s was not read; if it holds the nodes, call it nodes.csv", file->path);
        break;
    }
    return REFUSE(reading, "it has no column '%s' for --%s; its columns are %s",
                  shown_phrase(name).text, TABLE_OPTION_NAMES[option], text_string(&names));
}

gnn_status check_options_matched(Reading *reading) {
    for (TableOption option = 0; option < OPTION_UNKNOWN; option++) {
        const char *list = reading->options.of[option];
        for (Phrase name; next_listed(&list, &name);) {
            TRY(reading->matched[option].status);
            if (strlen(name.text) + 1 < sizeof name.text &&
                !find_listed(reading->matched[option].characters, name.text, false))
                return refuse_unmatched(reading, option, name.text);
        }
    }
    return GNN_OK;
}

// ---- For `gnnrun info` ----

static const char *kind_of(const Roles *roles, int32_t c) {
    static const char *const kinds[] = {"empty", "whole numbers", "numbers", "booleans",
                                        "dates", "lists",         "text"};
    const Series *series = series_of(roles, c);
    bool is_category = roles->of[c] >= COLUMN_DIRECTION || roles->of[c] == COLUMN_TYPE;
    return series->kind == CELLS_WORDS && is_category ? "categories" : kinds[series->kind];
}

static gnn_status describe_words(Pool *pool, const Series *series, ColumnSummary *summary) {
    enum { SHOWN = 3 };
    int32_t best[SHOWN], count = 0;
    for (int32_t code = 0; code < series->words.count; code++) {
        int32_t times = series->word_counts[code], place = count;
        bool is_gap = series->gaps.count && is_missing_word(dictionary_text(&series->words, code));
        summary->distinct += !is_gap;
        for (; !is_gap && place > 0 && series->word_counts[best[place - 1]] < times; place--) {
            if (place < SHOWN) best[place] = best[place - 1];
        }
        if (!is_gap && place < SHOWN) best[place] = code, count += count < SHOWN;
    }
    if (series->unkept_words) summary->distinct = -summary->distinct;
    Text examples = {.pool = pool};
    for (int32_t i = 0; i < count; i++)
        text_list(&examples, shown_phrase(dictionary_text(&series->words, best[i])).text);
    summary->examples = examples.characters;
    return examples.status;
}

static void list_unused(const Roles *roles) {
    enum { MOST_SHOWN = 6 };
    Text *unused = &roles->reading->unused;
    int count = 0;
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (roles->of[c] != COLUMN_UNUSED || ++count > MOST_SHOWN) continue;
        text_list(unused, sheet_column_phrase(&roles->sheet, c).text);
        text_add(unused, " (%s)", roles->reasons[c]);
    }
    if (count > MOST_SHOWN) text_add(unused, " and %d more", count - MOST_SHOWN);
    if (count) text_add(unused, " of %s", roles->sheet.path);
}

gnn_status summarize_columns(const Roles *roles, bool is_of_edges) {
    static const char *const names[COLUMN_ROLES] = {
        "unused",    "unused", "id",    "sender", "receiver", "edge type", "graph",  "weight",
        "direction", "split",  "split", "split",  "split",    "label",     "feature"};
    Dataset *dataset = roles->reading->dataset;
    const char *path;
    TRY_POOL(path, pool_string(&dataset->pool, roles->sheet.path));
    TRY_RESERVE(&dataset->pool, dataset->columns,
                (int64_t)dataset->column_count + roles->sheet.width);
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        const Series *series = series_of(roles, c);
        bool has_range = series->kind != CELLS_WORDS && series->least <= series->most;
        ColumnSummary summary = {path,
                                 NULL,
                                 names[roles->of[c]],
                                 kind_of(roles, c),
                                 roles->of[c] == COLUMN_UNUSED ? roles->reasons[c] : NULL,
                                 .least = has_range ? series->least : NAN,
                                 .most = has_range ? series->most : NAN,
                                 .missing = series->gaps.count,
                                 .is_date = series->kind == CELLS_DATES};
        TRY_POOL(summary.name, *series->name ? pool_string(&dataset->pool, series->name)
                                             : pool_format(&dataset->pool, "%d", c));
        if (series->kind == CELLS_WORDS) TRY(describe_words(&dataset->pool, series, &summary));
        dataset->columns[dataset->column_count++] = summary;
    }
    list_unused(roles);
    note_matches(roles, is_of_edges);
    roles->reading->has_columns |= roles->sheet.width > 2 || !is_of_edges;
    return GNN_OK;
}
