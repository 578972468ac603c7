// One file about nodes or graphs: their features, labels, split, or any of those in a table.
#include <math.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/ingredients.h"

static gnn_status take_split_column(const Roles *roles, uint8_t *parts) {
    int32_t c = roles->holder[COLUMN_SPLIT];
    const Series *series = series_of(roles, c);
    uint8_t *part_of_word;
    TRY_ZEROS(roles->sheet.pool, part_of_word, series->words.count);
    for (int32_t r = 0, known = 0; r < roles->sheet.rows; r++) {
        int32_t code = series_word(series, r);
        if (code == known) { // its first row
            const char *word = dictionary_text(&series->words, known++);
            for (int part = 0; part < 3; part++)
                part_of_word[code] |= (uint8_t)(name_means(word, MEANS_TRAIN + part) << part);
            if (!part_of_word[code] && !is_missing(word))
                return refuse_sighting(&roles->sheet, c, (Sighting){1, r, word},
                                       "train, val, test or empty");
        }
        parts[r] = part_of_word[code];
    }
    return GNN_OK;
}

static gnn_status take_mask(const Roles *roles, int part, uint8_t *parts) {
    int32_t c = roles->holder[COLUMN_TRAIN_MASK + part];
    const Series *series = series_of(roles, c);
    for (int32_t r = 0; r < roles->sheet.rows; r++) {
        double flag = has_numbers(series) ? series_number(series, roles->sheet.dtype, r) : NAN;
        parts[r] |= (uint8_t)((flag == 1) << part);
        if (flag == 0 || flag == 1) continue;
        Phrase number = phrase("%g", flag);
        const char *cell = has_words(series) && r < MOST_WORDS ? series_text(series, r, NULL)
                           : series->strays.count && series->strays.row == r ? series->strays.text
                           : isnan(flag)                                     ? ""
                                                                             : number.text;
        return refuse_sighting(&roles->sheet, c, (Sighting){1, r, cell}, "true or false");
    }
    return GNN_OK;
}

gnn_status take_split_columns(NodeRows *rows) {
    const Roles *roles = &rows->roles;
    for (ColumnRole role = COLUMN_SPLIT; role <= COLUMN_TEST_MASK; role++) {
        if (!has_role(roles, role)) continue;
        if (!rows->parts) TRY_ZEROS(roles->sheet.pool, rows->parts, rows->count);
        TRY(role == COLUMN_SPLIT ? take_split_column(roles, rows->parts)
                                 : take_mask(roles, (int)(role - COLUMN_TRAIN_MASK), rows->parts));
    }
    return GNN_OK;
}

static gnn_status decide_with_ids(Roles *roles, const void *spec) {
    const NodeRows *rows = spec;
    TRY(decide_node_roles(roles, rows->spec));
    if (has_role(roles, COLUMN_ID)) want_ids_of(roles, COLUMN_ID, rows->ids);
    return GNN_OK;
}

static gnn_status read_node_table(Reading *reading, NodeRows *rows) {
    const NodeFile *file = rows->spec;
    Roles *roles = &rows->roles;
    Sheet *sheet = &roles->sheet;
    TRY(read_table(reading, file->file, file->dialect, decide_with_ids, rows, roles));
    if (!sheet->width) return REFUSE(reading, "it has no rows");
    if (sheet->rows > MAX_NODES)
        return REFUSE(reading, "its rows are over the limit of %d nodes", MAX_NODES);
    TRY(summarize_columns(roles, false));
    int32_t id = roles->holder[COLUMN_ID], graph = roles->holder[COLUMN_GRAPH];
    if (rows->has_local_ids && (graph == NO_COLUMN || id == NO_COLUMN))
        return REFUSE(reading, "the edges' ids count within each graph, so it needs columns for "
                               "the graph and the id too");
    rows->count = sheet->rows;
    rows->ids->is_guessed |= roles->is_id_guessed;
    if (id != NO_COLUMN && !rows->ids->closed_by) rows->doubt = doubt_about(roles, id);
    if (id != NO_COLUMN)
        TRY(take_ids(rows->ids, sheet, id, rows->has_local_ids ? graph : NO_COLUMN, &rows->keys));
    if (graph != NO_COLUMN) TRY(take_ids(rows->graphs, sheet, graph, NO_COLUMN, &rows->graph_keys));
    if (!reading->leaves_out_targets) TRY(take_split_columns(rows));
    if (!reading->leaves_out_targets && roles->labels.count) TRY(take_labels(rows));
    return check_features(roles);
}

// Whole floats may be amounts, unless the file is called "labels" or the like.
static gnn_status take_label_array(Reading *reading, Matrix *labels, NodeRows *rows) {
    TRY(make_dense(reading, labels));
    const Array *array = &labels->dense;
    Ids classes = new_ids(reading);
    classes.is_text = true;
    if (labels->columns < 1 || labels->columns > (holds_strings(array) ? 1 : MAX_WIDTH))
        return REFUSE(reading, "it has %lld columns, which labels cannot have",
                      (long long)labels->columns);
    TRY_ARRAY(&reading->scratch, rows->y, array->count);
    for (int64_t i = 0; i < array->count; i++) {
        int32_t key = 0;
        if (holds_strings(array)) TRY(add_text(&classes, ((char **)array->data)[i], &key));
        rows->y[i] = holds_strings(array) ? key : stored_number(array, i);
    }
    if (holds_strings(array)) return name_classes(&classes, rows);
    rows->y_width = (int32_t)labels->columns;
    rows->are_classes =
        array->stored.kind != 'f' ||
        (name_mentions(rows->spec->file->name, MEANS_CLASS) && has_whole_labels(rows));
    return GNN_OK;
}

gnn_status read_node_file(Reading *reading, NodeRows *rows) {
    const NodeFile *file = rows->spec;
    FileKind kind;
    Matrix matrix;
    TRY(file_kind(&reading->files, file->file, &kind));
    if (kind == FILE_TEXT) return read_node_table(reading, rows);
    bool is_features = file->holds <= HOLDS_ANYTHING;
    TRY(read_matrix(reading, file->file, kind, is_features ? real_element(reading) : AS_STORED,
                    &matrix));
    if (matrix.rows > MAX_NODES)
        return REFUSE(reading, "its rows are over the limit of %d nodes", MAX_NODES);
    rows->count = (int32_t)matrix.rows;
    if (is_features) rows->x = matrix;
    if (is_features) return GNN_OK;
    if (file->holds == HOLDS_LABELS) return take_label_array(reading, &matrix, rows);
    if (file->holds != HOLDS_GRAPHS || !matrix.dense.data || matrix.columns != 1)
        return REFUSE(reading, "it must be a table, or for the nodes' graphs a vector");
    TRY_ARRAY(&reading->scratch, rows->graph_keys, rows->count);
    for (int32_t r = 0; r < rows->count; r++)
        TRY(take_stored_id(rows->graphs, &matrix.dense, r, &rows->graph_keys[r]));
    return GNN_OK;
}
