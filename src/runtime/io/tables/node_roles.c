// Decides the role of each column in a table of nodes or graphs.
#include <math.h>

#include "runtime/io/tables/roles.h"

static const Column NONE = {true, NULL, NO_COLUMN};

// ---- The id ----

static bool is_named_as_content(const char *name) {
    return !name_ends_with(name, MEANS_KEY) &&
           (name_mentions(name, MEANS_FEATURE) || name_mentions(name, MEANS_LABEL));
}

// A few repeats are mistakes, which are refused later, and do not make ids a feature.
static gnn_status is_first_of_ids(const Roles *roles, const NodeFile *file, bool *answer) {
    const Sheet *sheet = &roles->sheet;
    const Series *first = sheet->columns;
    bool is_alone = sheet->width == 1 && file->holds != HOLDS_ANYTHING;
    bool is_pair = file->holds >= HOLDS_LABELS && sheet->width == 2;
    *answer = false;
    if (!is_free(roles, 0) || is_alone || !may_hold_ids(first) || is_named_as_content(first->name))
        return GNN_OK;
    *answer = name_ends_with(first->name, MEANS_KEY) ||
              (is_pair && (has_words(first) || first->most > 1));
    return *answer ? GNN_OK
                   : is_distinct(sheet, 0, sheet->has_header ? sheet->rows / 10 : sheet->rows / 100,
                                 answer);
}

// The only one that is named as an id and is one.
static gnn_status find_other_ids(const Roles *roles, int32_t *found) {
    int32_t count = 0;
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        bool is_one = false;
        if (is_free(roles, c) && name_ends_with(name_of(roles, c), MEANS_KEY))
            TRY(is_distinct(&roles->sheet, c, roles->sheet.rows / 10, &is_one));
        if (is_one) *found = count++ ? NO_COLUMN : c;
    }
    return GNN_OK;
}

// Whether a column has other numbers than the index, though they could all be of that index.
static gnn_status rivals_index(const Sheet *sheet, int32_t column, bool *answer) {
    const Series *index = sheet->columns, *other = &sheet->columns[column];
    bool differs = false;
    *answer = false;
    if (index->kind != CELLS_WHOLE || other->kind != CELLS_WHOLE || other->gaps.count ||
        other->least < 0 || other->most > fmax(index->most, sheet->rows - 1))
        return GNN_OK;
    for (int64_t row = 0, ours, theirs; row < sheet->rows && !differs; row++)
        differs =
            series_whole(index, row, &ours) && series_whole(other, row, &theirs) && ours != theirs;
    return differs ? is_distinct(sheet, column, 0, answer) : GNN_OK;
}

static gnn_status check_index_is_id(const Roles *roles) {
    for (int32_t c = 1; c < roles->sheet.width; c++) {
        bool is_rival = false;
        if (is_free(roles, c) && !is_in_option(roles, OPTION_KEEP, c) &&
            !is_named_as_content(name_of(roles, c)))
            TRY(rivals_index(&roles->sheet, c, &is_rival));
        if (!is_rival) continue;
        Phrase name = shown_phrase(name_of(roles, c));
        return REFUSE(roles->reading,
                      "the ids may be its unnamed index or the column '%s'; say --id %s, or "
                      "--keep %s if that is a feature",
                      name.text, name.text, name.text);
    }
    return GNN_OK;
}

static gnn_status guess_id(Roles *roles, const NodeFile *file) {
    const Sheet *sheet = &roles->sheet;
    bool has_index = sheet->has_header && sheet->width > 1 && !*name_of(roles, 0) &&
                     is_free(roles, 0); // pandas's, or R's
    bool is_first = false;
    int32_t column = NO_COLUMN;
    if (file->is_of_graphs && !has_role(roles, COLUMN_ID))
        TRY(take_column(roles, file->id, MEANS_GRAPH, COLUMN_ID));
    if (!has_role(roles, COLUMN_ID)) TRY(take_column(roles, file->id, MEANS_ID, COLUMN_ID));
    if (!has_role(roles, COLUMN_ID) && !file->id.is_given) {
        if (!has_index) TRY(is_first_of_ids(roles, file, &is_first));
        bool counts_rows =
            has_index && sheet->columns->kind == CELLS_WHOLE && sheet->columns->most <= sheet->rows;
        if (!is_first && (!has_index || counts_rows)) TRY(find_other_ids(roles, &column));
        if (column == NO_COLUMN && (is_first || has_index)) column = 0;
        if (has_index && column == 0 && !file->is_of_graphs) TRY(check_index_is_id(roles));
    }
    if (has_index && column != 0) leave_unused(roles, 0, "it numbers the rows");
    if (column == NO_COLUMN) return GNN_OK;
    roles->is_id_guessed = *name_of(roles, column) || !has_index;
    if (roles->is_id_guessed && !name_ends_with(name_of(roles, column), MEANS_KEY) &&
        (sheet->width > 2 || file->holds <= HOLDS_ANYTHING))
        text_add(&roles->notes, "%s: %s is taken as the ids\n", sheet->path,
                 sheet_column_phrase(sheet, column).text);
    roles->is_id_guessed &= file->holds <= HOLDS_ANYTHING;
    return give_role(roles, column, COLUMN_ID);
}

// ---- All ----

// A saved model says which column is which, where a manifest does not. So no guess depends on the
// columns' order, or on which others are there.
static const NodeSchema *expected_type(const Schema *model, const NodeFile *file,
                                       const TargetSchema **targets) {
    *targets =
        model && file->is_of_graphs && model->targets.level == PER_GRAPH ? &model->targets : NULL;
    for (int32_t t = 0; model && t < model->type_count; t++) {
        const NodeSchema *type = &model->types[t];
        if (file->is_of_graphs) return type; // whose features include the graphs'
        if (type->name ? !file->type || strcmp(type->name, file->type) != 0 : !!file->type)
            continue;
        if (t == model->targets.node_type && model->targets.level == PER_NODE)
            *targets = &model->targets;
        return type;
    }
    return NULL;
}

gnn_status decide_node_roles(Roles *roles, const void *spec) {
    NodeFile file = *(const NodeFile *)spec;
    const Reading *reading = roles->reading;
    const TargetSchema *targets;
    const NodeSchema *expected = expected_type(reading->expected, &file, &targets);
    const Header *known = expected ? &expected->features.header : NULL;
    bool may_have_features = file.holds <= HOLDS_ANYTHING && !file.features.is_given;
    drop_columns(roles, file.drop);
    TRY(take_listed(roles, file.features, COLUMN_FEATURE));
    if (!file.is_of_graphs) file.id = column_of_option(roles, OPTION_ID, file.id);
    if (known && !file.is_of_graphs) file.id = column_named(roles, known->keys[KEY_ID], file.id);
    if (file.id.is_given) TRY(take_column(roles, file.id, MEANS_ID, COLUMN_ID));
    TRY(take_given_labels(roles, &file, targets));
    if (known && may_have_features) TRY(take_expected(roles, known, COLUMN_FEATURE));
    TRY(take_column(roles, file.is_of_graphs ? NONE : file.graph, MEANS_GRAPH, COLUMN_GRAPH));
    TRY(take_split(roles, &file));
    TRY(guess_id(roles, &file));
    ColumnRole only = file.holds == HOLDS_GRAPHS ? COLUMN_GRAPH : COLUMN_SPLIT;
    if (file.holds >= HOLDS_GRAPHS && !has_role(roles, only) && count_free(roles) == 1) {
        TRY(give_role(roles, first_free(roles), only));
    }
    if (!roles->labels.count && !file.labels.is_given &&
        (!reading->options.of[OPTION_LABEL] || targets))
        TRY(guess_labels(roles, &file));
    if (!reading->leaves_out_targets) settle_label_kind(roles, targets);
    bool follows_model = known && roles->sheet.has_header &&
                         (roles->features.count || file.is_of_graphs || !expected->features.width);
    bool is_plain_graphs = file.is_of_graphs && (reading->is_plain || !roles->sheet.has_header);
    for (int32_t c = 0; file.has_rival_features && c < roles->sheet.width; c++) {
        const Series *series = series_of(roles, c);
        if (is_free(roles, c) &&
            (file.is_of_graphs || series->notation.holds != HOLDS_NUMBERS || series->gaps.count) &&
            series->kind != CELLS_LISTS)
            leave_unused(roles, c, "another file holds the features");
    }
    TRY(choose_features(roles, may_have_features && !follows_model && !is_plain_graphs, false));
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (is_free(roles, c))
            leave_unused(roles, c,
                         follows_model            ? "the model does not take it"
                         : file.features.is_given ? "the manifest does not list it"
                                                  : "its file is not one of features");
    }
    return GNN_OK;
}
