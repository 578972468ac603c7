// One file about nodes or graphs: their features, labels, split, or any of those in a table.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/io/csv.h"
#include "runtime/io/datasets/ingredients.h"

typedef struct NodeColumns {
    Columns all;
    int32_t id, graph, split, masks[3];
    int32_t class_words; // a column of labels that are names
    bool is_id_guessed;
    bool expects_names; // as the saved model's classes are, though these may all look like numbers
    Ids classes;
    Vectors features, labels;
} NodeColumns;

static int32_t count_free(const Columns *all) {
    int32_t count = 0;
    for (int32_t k = 0; k < all->table->width; k++) count += !all->is_taken[k];
    return count;
}

// Words, or whole numbers of which some are more than the 0 and 1 of a flag.
static bool holds_names(const Table *table, int32_t column) {
    int64_t number, largest = 0;
    if (table->kinds[column] == HOLDS_WORDS) return true;
    for (int32_t r = 0; r < table->sample_count; r++) {
        const char *cell = sampled_cell(table, r, column);
        if (cell && !parse_integer(cell, table->dialect.point, &number)) return false;
        if (cell && number > largest) largest = number;
    }
    return largest > 1 || is_distinct(table, column);
}

static gnn_status choose_id(NodeColumns *c, const NodeFile *file) {
    Columns *all = &c->all;
    const Table *table = all->table;
    bool has_index = table->names && table->width > 1 && !*table->names[0]; // pandas's, or R's
    TRY(take_column(all, file->id, file->is_of_graphs ? MEANS_GRAPH : MEANS_ID, &c->id));
    if (c->id == NO_COLUMN && file->is_of_graphs) TRY(take_column(all, file->id, MEANS_ID, &c->id));
    if (c->id == NO_COLUMN && !file->id.is_given && !all->is_taken[0]) {
        bool is_alone = table->width == 1 && file->holds != HOLDS_ANYTHING;
        bool is_other = table->names && (name_mentions(table->names[0], MEANS_FEATURE) ||
                                         name_mentions(table->names[0], MEANS_LABEL));
        bool is_pair = file->holds >= HOLDS_LABELS && table->width == 2;
        if (has_index ||
            (!is_alone && !is_other && holds_names(table, 0) && (is_pair || is_distinct(table, 0))))
            c->id = take_first_free(all);
        c->is_id_guessed = c->id == 0 && !has_index && file->holds <= HOLDS_ANYTHING;
        if (c->id == 0 && !has_index && (table->width > 2 || c->is_id_guessed))
            dataset_note(all->reading->dataset, "%s: %s is taken as the ids", table->path,
                         column_phrase(table, 0).text);
    }
    if (has_index) all->is_taken[0] = true;
    return GNN_OK;
}

static gnn_status take_label(NodeColumns *c, int32_t column, bool is_alone) {
    const Table *table = c->all.table;
    bool may_be_words = is_alone && (is_empty(table, column) || c->expects_names);
    if (table->kinds[column] != HOLDS_WORDS && !may_be_words)
        return add_to_vectors(&c->all, column, &c->labels);
    c->class_words = column;
    c->all.is_taken[column] = true;
    return GNN_OK;
}

// Gephi's "Label" is a caption: words that are all different, or the ids again.
static bool is_caption(const NodeColumns *c, int32_t k) {
    enum { FEWEST_ROWS = 20 };
    const Table *table = c->all.table;
    if (table->sample_count < FEWEST_ROWS || !is_distinct(table, k)) return false;
    const char *last = sampled_cell(table, table->sample_count - 1, k);
    return table->kinds[k] == HOLDS_WORDS ||
           (last && c->id != NO_COLUMN &&
            strcmp(last, sampled_cell(table, table->sample_count - 1, c->id)) == 0);
}

static bool is_label(const NodeColumns *c, int32_t k, bool by_mention) {
    const Table *table = c->all.table;
    if (c->all.is_taken[k] || !table->names) return false;
    const char *name = table->names[k];
    if (by_mention ? !name_mentions(name, MEANS_CLASS) && !strstr(name, "target")
                   : !name_means(name, MEANS_LABEL))
        return false;
    bool is_coordinate = k > 0 && table->kinds[k - 1] == HOLDS_NUMBERS &&
                         name_means(name, MEANS_COORDINATE) &&
                         name_means(table->names[k - 1], MEANS_COORDINATE);
    return !is_coordinate && !is_caption(c, k);
}

static gnn_status choose_labels(NodeColumns *c, const NodeFile *file) {
    Columns *all = &c->all;
    const Table *table = all->table;
    int32_t column, found = 0;
    if (file->label.is_given) {
        TRY(take_column(all, file->label, MEANS_LABEL, &column));
        return column == NO_COLUMN ? GNN_OK : take_label(c, column, true);
    }
    // By their names, or else all that a file of labels has left.
    for (int way = 0; !found && way < (file->holds == HOLDS_LABELS ? 3 : 2); way++) {
        for (int32_t k = 0; k < table->width; k++) {
            if (way < 2 ? !is_label(c, k, way) : all->is_taken[k]) continue;
            if (found++ && !all->reading->leaves_out_targets &&
                (way == 0 || file->holds != HOLDS_LABELS || c->class_words != NO_COLUMN ||
                 table->kinds[k] == HOLDS_WORDS)) {
                return REFUSE(all->reading,
                              "%s and another may both be the labels; say \"label\" in a manifest",
                              column_phrase(table, k).text);
            }
            TRY(take_label(c, k, way == 0 || (!c->labels.column_count && count_free(all) == 1)));
            if (found == 1 && way == 1 && !all->reading->leaves_out_targets)
                dataset_note(all->reading->dataset, "%s: %s is taken as the labels", table->path,
                             column_phrase(table, k).text);
        }
    }
    return GNN_OK;
}

// All columns of numbers; but beside a column of lists, only those named as features.
static gnn_status choose_features(NodeColumns *c, const NodeFile *file) {
    Columns *all = &c->all;
    const Table *table = all->table;
    bool has_lists = false;
    if (file->features.is_given || c->features.column_count || file->holds > HOLDS_ANYTHING ||
        file->is_of_graphs)
        return GNN_OK;
    for (int32_t k = 0; k < table->width; k++)
        has_lists |= !all->is_taken[k] && table->kinds[k] == HOLDS_LISTS;
    for (int32_t k = 0; k < table->width; k++) {
        bool is_named = table->names && name_mentions(table->names[k], MEANS_FEATURE);
        if (all->is_taken[k] || (table->kinds[k] == HOLDS_WORDS && table->names && !is_named))
            continue;
        if (table->kinds[k] == HOLDS_WORDS && !is_named && k == table->width - 1 &&
            file->holds == HOLDS_ANYTHING)
            continue;
        if (table->names && is_empty(table, k)) continue;
        if (!has_lists || is_named || table->kinds[k] == HOLDS_LISTS)
            TRY(add_to_vectors(all, k, &c->features));
    }
    return GNN_OK;
}

// A saved model says which column is which, where a manifest does not. So no guess depends on the
// columns' order, or on which others are there.
static gnn_status follow_the_model(NodeColumns *c, NodeFile *file) {
    const Schema *model = c->all.reading->expected;
    const TargetSchema *targets = &model->targets;
    bool has_targets = file->is_of_graphs && targets->per_graph;
    for (int32_t t = 0; !file->is_of_graphs && t < model->type_count; t++) {
        const NodeSchema *type = &model->types[t];
        if (type->name ? !file->type || strcmp(type->name, file->type) != 0 : !!file->type)
            continue;
        has_targets = t == targets->node_type && !targets->per_graph;
        file->id = or_named(&c->all, file->id, type->features.header.keys[KEY_ID]);
        if (file->id.is_given && !file->id.name && file->id.number >= 0 &&
            file->id.number < c->all.table->width)
            c->all.is_taken[file->id.number] = true;
        if (!file->features.is_given && file->holds <= HOLDS_ANYTHING)
            TRY(take_expected(&c->all, &type->features.header, &c->features));
    }
    c->expects_names = has_targets && targets->class_names.texts;
    if (!has_targets || file->label.is_given || !targets->header.count) return GNN_OK;
    if (targets->header.count == 1) {
        file->label = or_named(&c->all, file->label, targets->header.columns->name);
        return GNN_OK;
    }
    TRY(take_expected(&c->all, &targets->header, &c->labels));
    if (c->labels.column_count) file->label = (Column){true, NULL, NO_COLUMN};
    return GNN_OK;
}

// The manifest of the training data may name columns that new data has not.
static Column if_present(const Columns *all, Column given) {
    const Table *table = all->table;
    bool is_present = !given.is_given || (!given.name && given.number < table->width);
    for (int32_t c = 0; given.name && table->names && c < table->width; c++)
        is_present |= is_called(table->names[c], given, MEANS_LABEL);
    return is_present ? given : (Column){true, NULL, NO_COLUMN};
}

// They have been chosen all the same, so that none is taken as a feature.
static void leave_out_targets(NodeColumns *c) {
    c->split = c->class_words = c->masks[0] = c->masks[1] = c->masks[2] = NO_COLUMN;
    c->labels.column_count = 0;
}

static gnn_status choose_columns(NodeColumns *c, NodeFile given) {
    Columns *all = &c->all;
    const NodeFile *file = &given;
    if (all->reading->leaves_out_targets)
        given.label = if_present(all, given.label), given.split = if_present(all, given.split);
    TRY(take_listed(all, file->features, &c->features));
    if (all->reading->expected) TRY(follow_the_model(c, &given));
    if (file->label.is_given) TRY(choose_labels(c, file));
    TRY(take_column(all, file->is_of_graphs ? (Column){true, NULL, NO_COLUMN} : file->graph,
                    MEANS_GRAPH, &c->graph));
    TRY(take_column(all, file->split, MEANS_SPLIT, &c->split));
    for (int part = 0; part < 3; part++)
        TRY(take_column(all, (Column){0}, MEANS_TRAIN + part, &c->masks[part]));
    TRY(choose_id(c, file));
    if (file->holds == HOLDS_GRAPHS && c->graph == NO_COLUMN && count_free(all) == 1)
        c->graph = take_first_free(all);
    if (file->holds == HOLDS_PARTS && c->split == NO_COLUMN && count_free(all) == 1)
        c->split = take_first_free(all);
    if (!file->label.is_given) TRY(choose_labels(c, file));
    TRY(choose_features(c, file));
    if (all->reading->leaves_out_targets) leave_out_targets(c);
    list_free_columns(all);
    return GNN_OK;
}

static gnn_status read_roles(const NodeColumns *c, uint8_t *roles) {
    const Table *table = c->all.table;
    *roles = 0;
    for (int part = 0; part < 3; part++) {
        int64_t flag =
            c->split != NO_COLUMN && name_means(table->row[c->split], MEANS_TRAIN + part);
        if (c->masks[part] != NO_COLUMN &&
            (!parse_integer(table->row[c->masks[part]], table->dialect.point, &flag) ||
             (uint64_t)flag > 1))
            return refuse_cell(table, c->masks[part], "true or false");
        *roles |= (uint8_t)(flag << part);
    }
    if (*roles || c->split == NO_COLUMN || is_missing(table->row[c->split])) return GNN_OK;
    return refuse_cell(table, c->split, "train, val, test or empty");
}

static gnn_status read_row(NodeColumns *c, NodeRows *rows) {
    Pool *pool = &c->all.reading->scratch;
    const Table *table = c->all.table;
    int64_t r = rows->count;
    if (r == MAX_NODES) return FAIL_AT(table, "the nodes are over the limit of %d", MAX_NODES);
    if (c->id != NO_COLUMN) {
        TRY_RESERVE(pool, rows->keys, r + 1);
        TRY_RESERVE(pool, rows->lines, r + 1);
        rows->lines[r] = (int32_t)table->line;
        TRY(read_id(&c->all, c->id, rows->has_local_ids ? c->graph : NO_COLUMN, rows->ids,
                    &rows->keys[r]));
    }
    if (c->graph != NO_COLUMN) {
        TRY_RESERVE(pool, rows->graph_keys, r + 1);
        TRY(read_id(&c->all, c->graph, NO_COLUMN, rows->graphs, &rows->graph_keys[r]));
    }
    if (c->split != NO_COLUMN || c->masks[0] != NO_COLUMN || c->masks[1] != NO_COLUMN ||
        c->masks[2] != NO_COLUMN) {
        TRY_RESERVE(pool, rows->roles, r + 1);
        TRY(read_roles(c, &rows->roles[r]));
    }
    if (c->class_words != NO_COLUMN) {
        int32_t key = 0;
        const char *word = without_text_mark(table->row[c->class_words]);
        if (!is_missing(word) || strcasecmp(word, "none") == 0)
            TRY(add_text(&c->classes, word, &key));
        TRY_RESERVE(pool, rows->y, r + 1);
        rows->y[r] = key ? key : NAN;
    }
    if (c->labels.column_count) TRY(read_vector(&c->all, &c->labels));
    if (c->features.column_count) TRY(read_vector(&c->all, &c->features));
    rows->count++;
    return GNN_OK;
}

// "Cat" and "cat." are likely one class, typed in two ways.
static void note_likely_twins(Dataset *dataset, const char *const *names, int32_t count) {
    enum { MOST_COMPARED = 1000 };
    for (int32_t a = 0; count <= MOST_COMPARED && a < count; a++) {
        size_t length = strlen(names[a]);
        for (int32_t b = 0; b < count; b++) {
            if (a == b || strncasecmp(names[a], names[b], length) != 0 ||
                (names[b][length] && strcmp(names[b] + length, ".") != 0))
                continue;
            dataset_note(dataset, "'%s' and '%s' are two classes", shown_phrase(names[a]).text,
                         shown_phrase(names[b]).text);
            return;
        }
    }
}

// The labels hold keys of `classes`, or NaN.
static gnn_status name_classes(Ids *classes, NodeRows *rows) {
    TRY(number_ids_sorted(classes, &rows->class_names));
    note_likely_twins(classes->reading->dataset, rows->class_names.texts, classes->count);
    for (int32_t r = 0; r < rows->count; r++) {
        if (!isnan(rows->y[r])) rows->y[r] = place_of(classes, (int32_t)rows->y[r]);
    }
    rows->y_width = 1;
    rows->are_classes = true;
    return GNN_OK;
}

// A column that starts without values is read as words, and may turn out to be of numbers.
static void restore_numbers(char point, int32_t classes, NodeRows *rows) {
    const char *const *names = rows->class_names.texts;
    for (int32_t c = 0; c < classes; c++) {
        if (!parse_real(names[c], point, &(double){0})) return;
    }
    for (int32_t r = 0; r < rows->count; r++) {
        if (!isnan(rows->y[r])) parse_real(names[(int32_t)rows->y[r]], point, &rows->y[r]);
    }
    rows->class_names.texts = NULL;
}

static bool are_whole(const NodeRows *rows) {
    for (int64_t i = 0; i < (int64_t)rows->count * rows->y_width; i++) {
        if (rows->y[i] != floor(rows->y[i]) && !isnan(rows->y[i])) return false;
    }
    return true;
}

static gnn_status read_node_table(Reading *reading, NodeRows *rows) {
    const NodeFile *file = rows->spec;
    NodeColumns c = {.class_words = NO_COLUMN,
                     .classes = new_ids(reading),
                     .features.values.dtype = reading->dataset->dtype,
                     .labels = {.allows_missing = true, .values.dtype = DTYPE_F64}};
    c.classes.is_text = true;
    TRY(open_columns(reading, file->file, file->dialect, &c.all));
    Table *table = c.all.table;
    if (!table->width) return REFUSE(reading, "it has no rows");
    TRY(choose_columns(&c, *file));
    if (rows->has_local_ids && (c.graph == NO_COLUMN || c.id == NO_COLUMN))
        return REFUSE(reading, "the edges' ids count within each graph, so it needs columns for "
                               "the graph and the id too");
    if (c.id != NO_COLUMN) decide_ids(rows->ids, table, c.id), rows->ids->is_decided = true;
    rows->ids->is_guessed |= c.is_id_guessed;
    if (c.graph != NO_COLUMN)
        decide_ids(rows->graphs, table, c.graph), rows->graphs->is_decided = true;
    for (;;) {
        TRY(table_next(table));
        if (!table->row) break;
        if (!rows->count && c.id != NO_COLUMN && !rows->ids->closed_by)
            rows->doubt = doubt_about(table, file->file);
        TRY(read_row(&c, rows));
    }
    Vectors words = {&c.class_words, 1, .widths = &(int32_t){1}};
    TRY(name_vectors(&c.all, &c.features, &rows->header));
    TRY(name_key(&c.all, c.id, KEY_ID, &rows->header));
    TRY(name_vectors(&c.all, c.class_words == NO_COLUMN ? &c.labels : &words,
                     &rows->target_header));
    rows->starts_as_pandas = table->starts_as_pandas;
    rows->x = (Matrix){rows->count, c.features.width, .dense.data = c.features.values.data};
    if (c.class_words == NO_COLUMN) {
        rows->y = c.labels.values.data;
        rows->y_width = c.labels.width;
    } else {
        TRY(name_classes(&c.classes, rows));
        if (!c.expects_names) restore_numbers(table->dialect.point, c.classes.count, rows);
    }
    rows->are_classes = are_whole(rows);
    return GNN_OK;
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
    rows->are_classes = array->stored.kind != 'f' ||
                        (name_mentions(rows->spec->file->name, MEANS_CLASS) && are_whole(rows));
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
