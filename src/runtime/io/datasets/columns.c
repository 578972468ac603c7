#include "runtime/io/datasets/columns.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/io/csv.h"

gnn_status open_columns(Reading *reading, File *file, Dialect dialect, Columns *columns) {
    *columns = (Columns){reading, &reading->table, NULL};
    TRY(open_table(reading, file, dialect));
    TRY_ZEROS(&reading->table.pool, columns->is_taken, reading->table.width);
    return GNN_OK;
}

static gnn_status no_such_column(const Columns *columns, Column given) {
    enum { MOST_SHOWN = 12 };
    const Table *table = columns->table;
    if (!given.name)
        return REFUSE(columns->reading, "it has no column %d; its %d columns count from 0",
                      given.number, table->width);
    Text names = {.pool = &columns->table->pool};
    for (int32_t c = 0; table->names && c < table->width && c < MOST_SHOWN; c++)
        text_list(&names, shown_phrase(table->names[c]).text);
    return REFUSE(columns->reading, "it has no column '%s'; %s%s", shown_phrase(given.name).text,
                  table->names ? "its columns are " : "it has no header", text_string(&names));
}

bool is_called(const char *name, Column given, Meaning meaning) {
    if (given.is_given) return strcasecmp(name, given.name) == 0;
    return meaning >= MEANS_TRAIN
               ? name_mentions(name, meaning) &&
                     (name_mentions(name, MEANS_MASK) || name_means(name, meaning))
               : name_means(name, meaning);
}

gnn_status take_column(Columns *columns, Column given, Meaning meaning, int32_t *column) {
    const Table *table = columns->table;
    *column = given.is_given && !given.name ? given.number : NO_COLUMN;
    if (*column >= table->width) return no_such_column(columns, given);
    for (int32_t c = 0; table->names && (given.name || !given.is_given) && c < table->width; c++) {
        if ((columns->is_taken[c] && !given.is_given) ||
            !is_called(table->names[c], given, meaning))
            continue;
        if (*column != NO_COLUMN) {
            return REFUSE(columns->reading,
                          "columns %d and %d, '%s' and '%s', may mean the same; rename one, or say "
                          "in a manifest which is which",
                          *column, c, shown_phrase(table->names[*column]).text,
                          shown_phrase(table->names[c]).text);
        }
        *column = c;
    }
    if (*column != NO_COLUMN) columns->is_taken[*column] = true;
    return given.name && *column == NO_COLUMN ? no_such_column(columns, given) : GNN_OK;
}

int32_t take_first_free(Columns *columns) {
    for (int32_t c = 0; c < columns->table->width; c++) {
        if (columns->is_taken[c]) continue;
        columns->is_taken[c] = true;
        return c;
    }
    return NO_COLUMN;
}

void list_free_columns(const Columns *columns) {
    enum { MOST_SHOWN = 6 };
    const Table *table = columns->table;
    Text *unused = &columns->reading->unused;
    int count = 0;
    for (int32_t c = 0; c < table->width; c++) {
        if (!columns->is_taken[c] && ++count <= MOST_SHOWN)
            text_list(unused, column_phrase(table, c).text);
    }
    if (count > MOST_SHOWN) text_add(unused, " and %d more", count - MOST_SHOWN);
    if (count) text_add(unused, " of %s", table->path);
}

static bool are_equal(const Table *table, const char *cell, const char *other) {
    int64_t a, b;
    char point = table->dialect.point;
    bool are_whole = parse_integer(cell, point, &a) && parse_integer(other, point, &b);
    return are_whole ? a == b : strcmp(cell, other) == 0;
}

bool is_distinct(const Table *table, int32_t column) {
    for (int32_t r = 0; r < table->sample_count; r++) {
        const char *cell = sampled_cell(table, r, column), *other;
        for (int32_t before = 0; cell && before < r; before++) {
            if ((other = sampled_cell(table, before, column)) && are_equal(table, cell, other))
                return false;
        }
    }
    return true;
}

bool is_empty(const Table *table, int32_t column) {
    for (int32_t r = 0; r < table->sample_count; r++) {
        if (sampled_cell(table, r, column) && !is_missing(sampled_cell(table, r, column)))
            return false;
    }
    return true;
}

// ---- Vectors ----

gnn_status add_to_vectors(Columns *columns, int32_t column, Vectors *vectors) {
    Table *table = columns->table;
    TRY_RESERVE(&table->pool, vectors->columns, vectors->column_count + 1);
    TRY_RESERVE(&table->pool, vectors->widths, vectors->column_count + 1);
    vectors->widths[vectors->column_count] = 1;
    vectors->columns[vectors->column_count++] = column;
    columns->is_taken[column] = true;
    // "1,0" is a list of two in a column that is named as features, in a file of commas.
    bool is_named = table->names && (name_means(table->names[column], MEANS_FEATURE) ||
                                     name_means(table->names[column], MEANS_LABEL));
    for (int32_t r = 0; (is_named || table->dialect.has_lists) && table->dialect.point == '.' &&
                        r < table->sample_count;
         r++) {
        const char *cell = sampled_cell(table, r, column);
        if (cell && strchr(cell, ',') && (table->dialect.has_lists || !may_be_thousands(cell, ',')))
            table->kinds[column] = HOLDS_LISTS;
    }
    return GNN_OK;
}

gnn_status take_listed(Columns *columns, ColumnList list, Vectors *vectors) {
    for (int32_t i = 0; i < list.count; i++) {
        int32_t column;
        TRY(take_column(columns, list.items[i], MEANS_FEATURE, &column));
        if (column != NO_COLUMN) TRY(add_to_vectors(columns, column, vectors));
    }
    return GNN_OK;
}

static gnn_status add_value(const Columns *columns, int32_t column, double value,
                            Vectors *vectors) {
    Numbers *values = &vectors->values;
    if (isnan(value) && !vectors->allows_missing)
        return refuse_cell(columns->table, column, "a number");
    TRY_POOL(values->data, pool_reserve(&columns->reading->scratch, values->data,
                                        vectors->count + 1, dtype_bytes(values->dtype)));
    set_number(*values, vectors->count, value);
    if (!isinf(number_at(*values, vectors->count++))) return GNN_OK;
    return refuse_cell(columns->table, column,
                       isinf(value) ? "finite" : "within a float32's range");
}

static gnn_status read_list(const Columns *columns, int32_t column, Vectors *vectors) {
    static const char between[] = "[](), \t\r\n";
    char *at = columns->table->row[column];
    while (*(at += strspn(at, between))) {
        char *end = at + strcspn(at, between), after = *end;
        double value;
        *end = '\0';
        bool is_number = parse_real(at, '.', &value);
        *end = after;
        if (!is_number) return refuse_cell(columns->table, column, "a list of numbers");
        TRY(add_value(columns, column, value, vectors));
        at = end;
    }
    return GNN_OK;
}

gnn_status read_vector(const Columns *columns, Vectors *vectors) {
    const Table *table = columns->table;
    int64_t first = vectors->count;
    for (int32_t i = 0; i < vectors->column_count; i++) {
        int32_t column = vectors->columns[i];
        double value;
        if (table->kinds[column] == HOLDS_LISTS) {
            int64_t before = vectors->count;
            TRY(read_list(columns, column, vectors));
            if (!first) vectors->widths[i] = (int32_t)(vectors->count - before);
        } else {
            TRY(table_real(table, column, &value));
            TRY(add_value(columns, column, value, vectors));
        }
    }
    int64_t width = vectors->count - first;
    if (width > MAX_WIDTH) return FAIL_AT(table, "its numbers are over the limit of %d", MAX_WIDTH);
    if (!first && width) vectors->width = (int32_t)width;
    if (width && width == vectors->width) return GNN_OK;
    return FAIL_AT(table, "it has a list of %lld numbers, but the rows before have %d",
                   (long long)width, vectors->width);
}

// ---- Names, as a saved model has them ----

gnn_status name_vectors(const Columns *columns, const Vectors *vectors, Header *header) {
    Pool *pool = &columns->reading->dataset->pool;
    char **names = columns->table->names;
    for (int32_t i = 0; names && i < vectors->column_count; i++) {
        InputColumn column = {.width = vectors->widths[i]};
        if (!column.width) continue;
        TRY_POOL(column.name, pool_string(pool, names[vectors->columns[i]]));
        TRY(header_add(pool, header, column));
    }
    return GNN_OK;
}

gnn_status name_key(const Columns *columns, int32_t column, KeyColumn key, Header *header) {
    char **names = columns->table->names;
    if (names && column != NO_COLUMN && *names[column])
        TRY_POOL(header->keys[key], pool_string(&columns->reading->dataset->pool, names[column]));
    return GNN_OK;
}

Column or_named(const Columns *columns, Column given, const char *name) {
    const Table *table = columns->table;
    for (int32_t c = 0; !given.is_given && name && *name && table->names && c < table->width; c++) {
        if (strcmp(table->names[c], name) == 0) return (Column){true, NULL, c};
    }
    return given;
}

// Gives the model's name to the one free column that has it in other letters, or else gives -1.
static int32_t rename_likeness(Columns *columns, const char *name) {
    Table *table = columns->table;
    int32_t found = NO_COLUMN, count = 0;
    for (int32_t c = 0; c < table->width; c++) {
        if (!columns->is_taken[c] && strcasecmp(table->names[c], name) == 0) found = c, count++;
    }
    if (count != 1) return NO_COLUMN;
    memcpy(table->names[found], name, strlen(name));
    return found;
}

gnn_status take_expected(Columns *columns, const Header *expected, Vectors *vectors) {
    Table *table = columns->table;
    const char **names;
    int32_t *places;
    if (!table->names || !has_named_columns(expected)) return GNN_OK;
    TRY_ARRAY(&table->pool, names, expected->count);
    for (int32_t i = 0; i < expected->count; i++) names[i] = expected->columns[i].name;
    TRY(match_names(&table->pool, (Names){.texts = names}, expected->count,
                    (Names){.texts = (const char *const *)table->names}, table->width, &places));
    // The exact names go first, so that no likeness takes a column of theirs.
    for (int turn = 0; turn < 2; turn++) {
        for (int32_t i = 0; i < expected->count; i++) {
            bool is_made = expected->columns[i].encoding > ENCODING_ONE_HOT;
            if (is_made || turn != (places[i] < 0)) continue;
            int32_t place = turn ? rename_likeness(columns, names[i]) : places[i];
            if (place >= 0 && !columns->is_taken[place])
                TRY(add_to_vectors(columns, place, vectors));
        }
    }
    return GNN_OK;
}

// ---- Ids ----

// As a number, it would lose its first zeros or its last digits.
static bool is_code(const char *cell) {
    int64_t unused;
    size_t digits = strspn(cell, "0123456789");
    return digits > 1 && !cell[digits] && (*cell == '0' || !parse_integer(cell, '.', &unused));
}

void decide_ids(Ids *ids, const Table *table, int32_t column) {
    if (ids->is_decided) return;
    ids->is_text |= table->kinds[column] == HOLDS_WORDS;
    for (int32_t r = 0; ids->rows < 0 && r < table->sample_count; r++) {
        const char *cell = sampled_cell(table, r, column);
        ids->is_text |= cell && is_code(cell);
    }
}

static gnn_status not_listed(const Table *table, int32_t column, const Ids *ids) {
    const char *hint =
        ids->is_guessed ? "; if its first column is not one of ids, say \"id\": false in a manifest"
        : table->rows == 1 && !table->names
            ? "; if this line is a header, say \"header\": true in a manifest"
            : "";
    return FAIL_AT(table, "%s is '%s', which %s does not list%s", column_phrase(table, column).text,
                   shown_phrase(table->row[column]).text, ids->closed_by->path, hint);
}

gnn_status read_any_id(const Columns *columns, int32_t column, int32_t graph, Ids *ids,
                       int32_t *key) {
    Table *table = columns->table;
    const char *cell = without_text_mark(table->row[column]);
    char *joined = NULL;
    int64_t number, graph_number;
    bool is_number = parse_integer(cell, table->dialect.point, &number);
    if (!*cell) return refuse_cell(table, column, "an id");
    if (!ids->is_text && !is_number) {
        return refuse_cell(table, column,
                           looks_numeric(cell) ? "a whole number"
                                               : "a whole number, like most of the ids; if they "
                                                 "are names, say \"ids\": \"text\" in a manifest");
    }
    if (graph != NO_COLUMN) {
        bool are_numbers =
            is_number && parse_integer(table->row[graph], table->dialect.point, &graph_number);
        TRY_POOL(joined, are_numbers ? pool_format(&table->pool, "%lld:%lld",
                                                   (long long)graph_number, (long long)number)
                                     : pool_format(&table->pool, "%s:%s", table->row[graph], cell));
        cell = joined;
    }
    gnn_status status = GNN_OK;
    if (ids->closed_by) {
        *key = ids->is_text ? find_text(ids, cell) : find_number(ids, number);
        if (*key == NO_KEY) status = not_listed(table, column, ids);
    } else if (!ids->is_text && ids->rows >= 0 && (number < 0 || number > ids->rows)) {
        status = FAIL_AT(table, "%s is %lld, but %s gives only %lld nodes, and no ids",
                         column_phrase(table, column).text, (long long)number, ids->rows_file->path,
                         (long long)ids->rows);
    } else {
        status = ids->is_text ? add_text(ids, cell, key) : add_number(ids, number, key);
    }
    pool_release(&table->pool, joined);
    return status;
}

gnn_status take_stored_id(Ids *ids, const Array *array, int64_t i, int32_t *key) {
    const char *text = holds_strings(array) ? ((char **)array->data)[i] : NULL;
    int64_t number = 0;
    if (!ids->is_decided) ids->is_text |= text != NULL;
    ids->is_decided = true;
    if (text && !ids->is_text && !parse_integer(text, '.', &number))
        return REFUSE(ids->reading, "it holds '%s', but the other ids are whole numbers",
                      shown_phrase(text).text);
    if (!text && array->stored.kind == 'f') {
        double real = stored_number(array, i);
        if (real != floor(real) || fabs(real) >= 0x1p53)
            return REFUSE(ids->reading, "it holds %g, but an id must be a whole number", real);
        number = (int64_t)real;
    } else if (!text) {
        number = ((int64_t *)array->data)[i];
    }
    bool by_text = text && ids->is_text;
    if (!ids->closed_by) return by_text ? add_text(ids, text, key) : add_number(ids, number, key);
    *key = by_text ? find_text(ids, text) : find_number(ids, number);
    if (*key != NO_KEY) return GNN_OK;
    return REFUSE(ids->reading, "it holds '%s', which %s does not list",
                  (text ? shown_phrase(text) : phrase("%lld", (long long)number)).text,
                  ids->closed_by->path);
}
