// Gives keys to the ids in a table's column, or in an array.
#include <string.h>

#include "runtime/io/tables/ids.h"
#include "runtime/io/text/csv.h"

void decide_ids(Ids *ids, const Series *series) {
    if (ids->is_decided || !has_words(series)) return;
    // Beside a file without ids, 007 is row 7.
    ids->is_text |= ids->rows < 0 || !series->words.count ||
                    !parse_integer(dictionary_text(&series->words, 0), '.', &(int64_t){0});
}

typedef struct IdColumn {
    Ids *ids;
    const Sheet *sheet;
    int32_t column;
} IdColumn;

static gnn_status refuse_id(const IdColumn *c, int32_t row, const char *id) {
    const Ids *ids = c->ids;
    const Sheet *sheet = c->sheet;
    Phrase subject = sheet_column_phrase(sheet, c->column);
    long long line = sheet_line(sheet, row);
    if (!ids->closed_by) {
        return REFUSE(ids->reading, "line %lld: %s is %s, but %s gives only %lld nodes, and no ids",
                      line, subject.text, id, ids->rows_file->path, (long long)ids->rows);
    }
    const char *hint =
        ids->is_guessed ? "; if its ids are in another column, name that with --id, and if it has "
                          "none, say \"id\": false in a manifest"
        : row == 0 && !sheet->has_header
            ? "; if this line is a header, say \"header\": true in a manifest"
            : "";
    return REFUSE(ids->reading, "line %lld: %s is '%s', which %s does not list%s", line,
                  subject.text, shown_phrase(id).text, ids->closed_by->path, hint);
}

static gnn_status refuse_kind(const IdColumn *c, Sighting cell) {
    return refuse_sighting(c->sheet, c->column, cell,
                           !*cell.text                ? "an id"
                           : looks_numeric(cell.text) ? "a whole number"
                                                      : "a whole number, like most of the ids; if "
                                                        "they are names, say \"ids\": \"text\" in "
                                                        "a manifest");
}

static inline gnn_status key_of_number(const IdColumn *c, int32_t row, int64_t id, int32_t *key) {
    Ids *ids = c->ids;
    if (!ids->closed_by && (ids->is_text || ids->rows < 0 || (uint64_t)id <= (uint64_t)ids->rows))
        return add_number(ids, id, key);
    *key = ids->closed_by ? find_number(ids, id) : NO_KEY;
    return *key != NO_KEY ? GNN_OK : refuse_id(c, row, phrase("%lld", (long long)id).text);
}

static gnn_status key_of_text(const IdColumn *c, int32_t row, const char *id, int32_t *key) {
    int64_t number;
    if (!*id) return refuse_kind(c, (Sighting){1, row, id});
    if (!c->ids->is_text) {
        return parse_integer(id, '.', &number) ? key_of_number(c, row, number, key)
                                               : refuse_kind(c, (Sighting){1, row, id});
    }
    if (!c->ids->closed_by) return add_text(c->ids, id, key);
    *key = find_text(c->ids, id);
    return *key != NO_KEY ? GNN_OK : refuse_id(c, row, id);
}

static gnn_status take_local_ids(const IdColumn *c, int32_t graph, int32_t *keys) {
    Text joined = {.pool = c->sheet->pool};
    for (int32_t r = 0; r < c->sheet->rows; r++) {
        Phrase rooms[2];
        const char *id = series_text(&c->sheet->columns[c->column], r, &rooms[0]);
        if (!*id) return refuse_kind(c, (Sighting){1, r, id});
        text_shorten(&joined, 0);
        text_add(&joined, "%s:%s", series_text(&c->sheet->columns[graph], r, &rooms[1]),
                 without_text_mark(id));
        TRY(joined.status);
        TRY(key_of_text(c, r, joined.characters, &keys[r]));
    }
    return GNN_OK;
}

// The first column's words can serve as the ids as they are, which saves hashing them again.
static bool adopt_words(Ids *ids, Series *series) {
    if (!ids->is_text || ids->hashed.count || ids->closed_by) return false;
    for (int32_t code = 0; code < series->words.count; code++) {
        const char *word = dictionary_text(&series->words, code);
        if (!*word || without_text_mark(word) != word) return false;
    }
    ids->hashed = series->words;
    series->words = (Dictionary){ids->hashed.pool, .count = 0};
    return true;
}

// Words get their codes in the order of their first rows, so each is looked up once.
static gnn_status take_words(const IdColumn *c, Series *series, int32_t *keys) {
    int32_t *key_of_code, known = 0;
    if (!series->uses && adopt_words(c->ids, series)) {
        for (int32_t r = 0; r < c->sheet->rows; r++) keys[r] = ~series_word(series, r);
        return GNN_OK;
    }
    TRY_ARRAY(c->sheet->pool, key_of_code, series->words.count);
    for (int32_t r = 0; r < c->sheet->rows; r++) {
        int32_t code = series_word(series, r);
        if (code == known) {
            TRY(key_of_text(c, r, without_text_mark(dictionary_text(&series->words, code)),
                            &key_of_code[known++]));
        }
        keys[r] = key_of_code[code];
    }
    pool_release(c->sheet->pool, key_of_code);
    return GNN_OK;
}

static gnn_status take_numbers(const IdColumn *c, const Series *series, int32_t *keys) {
    for (int32_t r = 0; r < c->sheet->rows; r++) {
        int64_t id;
        series_whole(series, r, &id);
        TRY(key_of_number(c, r, id, &keys[r]));
    }
    return GNN_OK;
}

static gnn_status check_whole(const IdColumn *c) {
    const Series *series = &c->sheet->columns[c->column];
    const Sighting faults[] = {series->strays, series->fractions, series->gaps}, *first = NULL;
    for (size_t i = 0; !has_words(series) && i < COUNT(faults); i++) {
        if (faults[i].count && (!first || faults[i].row < first->row)) first = &faults[i];
    }
    return first ? refuse_kind(c, *first) : GNN_OK;
}

gnn_status take_ids(Ids *ids, Sheet *sheet, int32_t column, int32_t graph, int32_t **keys) {
    Series *series = &sheet->columns[column];
    IdColumn c = {ids, sheet, column};
    decide_ids(ids, series);
    if (!ids->is_decided) ids->column_name = series->name;
    ids->is_decided = true;
    TRY(check_whole(&c));
    if (graph >= 0) TRY(check_whole(&(IdColumn){ids, sheet, graph}));
    *keys = series->cells;
    series->uses--;
    if (series->uses || series->storage == STORED_INT64)
        TRY_POOL(*keys, pool_array(sheet->pool, sheet->rows, sizeof(int32_t)));
    TRY(graph >= 0          ? take_local_ids(&c, graph, *keys)
        : has_words(series) ? take_words(&c, series, *keys)
                            : take_numbers(&c, series, *keys));
    if (*keys == series->cells) series->cells = NULL;
    if (!series->uses) series_clear(series, sheet->pool);
    return GNN_OK;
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
