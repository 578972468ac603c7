// Reads a text table of held-out links, whose columns are found by those of the training file.
#include <strings.h>

#include "runtime/io/tables/ingredients.h"

typedef struct HeldOutTable {
    const Roles *training;
    const EdgeRows *rows;
} HeldOutTable;

static int32_t find_column_called(const Roles *roles, const char *name, Meaning meaning) {
    int32_t found = NO_COLUMN;
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        if (*name && strcasecmp(name_of(roles, c), name) == 0) return c;
        if (found == NO_COLUMN && name_means(name_of(roles, c), meaning)) found = c;
    }
    return found;
}

// Without names to go by, the file has the training file's columns, or only those of a link.
static gnn_status place_link_columns(const Roles *roles, const Roles *training, int32_t found[3]) {
    const int32_t *known = training->holder + COLUMN_SENDER;
    int32_t width = roles->sheet.width, needed = 2 + has_role(training, COLUMN_TYPE);
    if (width != training->sheet.width && width != needed)
        return REFUSE(roles->reading, "it has %d columns, but %s has %d; give both a header", width,
                      training->sheet.path, training->sheet.width);
    for (int k = 0; k < needed; k++) {
        found[k] = width == needed ? 0 : known[k];
        for (int other = 0; width == needed && other < needed; other++)
            found[k] += known[other] < known[k];
    }
    return GNN_OK;
}

// A held-out file's columns have the training file's names, or the usual ones.
static gnn_status decide_held_out(Roles *roles, const void *spec) {
    static const Meaning meanings[] = {MEANS_SENDER, MEANS_RECEIVER, MEANS_EDGE_TYPE};
    const HeldOutTable *table = spec;
    const Roles *training = table->training;
    int32_t found[] = {NO_COLUMN, NO_COLUMN, NO_COLUMN}, lacking = NO_COLUMN;
    for (int k = 0; k < 2 + has_role(training, COLUMN_TYPE); k++) {
        int32_t known = training->holder[COLUMN_SENDER + k];
        found[k] = find_column_called(roles, name_of(training, known), meanings[k]);
        if (found[k] == NO_COLUMN && lacking == NO_COLUMN) lacking = known;
    }
    if (lacking != NO_COLUMN && roles->sheet.has_header && training->sheet.has_header)
        return REFUSE(roles->reading, "it has no %s, as %s has",
                      sheet_column_phrase(&training->sheet, lacking).text, training->sheet.path);
    if (lacking != NO_COLUMN) TRY(place_link_columns(roles, training, found));
    for (int k = 0; k < 3; k++) {
        if (found[k] != NO_COLUMN) TRY(give_role(roles, found[k], COLUMN_SENDER + k));
    }
    want_known_ids(roles, table->rows);
    return GNN_OK;
}

// Other tools list false pairs among the true ones, with a label of 0.
static gnn_status check_all_are_links(const Roles *roles) {
    for (int32_t c = 0; c < roles->sheet.width; c++) {
        const Series *series = series_of(roles, c);
        if (!is_free(roles, c) || !name_means(series->name, MEANS_LABEL) || !has_numbers(series) ||
            series->least > 0 || series->most != 1 || is_in_option(roles, OPTION_DROP, c))
            continue;
        return REFUSE(roles->reading,
                      "its %s marks some rows as no links, but each row must be a true link; "
                      "remove those rows",
                      sheet_column_phrase(&roles->sheet, c).text);
    }
    return GNN_OK;
}

gnn_status read_held_out_table(const Roles *training, const EdgeFile *file, int part,
                               EdgeRows *all) {
    Reading *reading = training->reading;
    EdgeRows rows = {.senders = all->senders, .receivers = all->receivers};
    Roles roles;
    TRY(read_table(reading, file->held_out[part], file->dialect, decide_held_out,
                   &(HeldOutTable){training, &rows}, &roles));
    TRY(check_all_are_links(&roles));
    rows.edges.count = roles.sheet.rows;
    if (rows.edges.count) TRY(take_ends(&roles, &rows));
    if (rows.edges.count && has_role(&roles, COLUMN_TYPE))
        TRY(take_edge_keys(&roles, COLUMN_TYPE, &all->types, &rows.edges.types));
    dataset_note(reading->dataset, "%s: its %d links are held out, so they carry no messages",
                 roles.sheet.path, rows.edges.count);
    all->held_out[part] = rows.edges;
    return GNN_OK;
}
