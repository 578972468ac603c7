#include "runtime/io/tables/pair_file.h"

#include <strings.h>

#include "runtime/base/dictionary.h"
#include "runtime/base/words.h"
#include "runtime/io/text/csv.h"
#include "runtime/io/text/table.h"

typedef enum Field { SOURCE, RELATION, TARGET, FIELDS } Field;

static const char *const FIELD_NAMES[FIELDS] = {"source", "relation", "target"};

enum { NOWHERE = -1 };

// Finds a field's names.
typedef struct Index {
    Names names;
    int32_t first, count;
    Dictionary codes;
    int32_t *places; // of each code
} Index;

typedef struct PairReader {
    const Dataset *dataset;
    const Header *header; // of the edges
    int32_t relations;
    bool has_questions;
    Pool *pool;
    Table table;
    Index indexes[FIELDS];
    int32_t columns[FIELDS];
    Dictionary asked;
} PairReader;

static gnn_status make_index(Pool *pool, Names names, int32_t first, int32_t count, Index *index) {
    *index = (Index){names, first, count, .codes.pool = pool};
    if (!has_names(names)) return GNN_OK;
    TRY_ARRAY(pool, index->places, count);
    for (int32_t i = count - 1, code; i >= 0; i--) {
        TRY(names.texts ? dictionary_add_text(&index->codes, names.texts[i], &code)
                        : dictionary_add_number(&index->codes, names.numbers[i], &code));
        index->places[code] = i;
    }
    return GNN_OK;
}

static int32_t find_name(const Index *index, const char *cell) {
    int64_t number = NOWHERE;
    if (!index->names.texts && !parse_integer(cell, '.', &number)) return NOWHERE;
    if (!has_names(index->names))
        return number >= 0 && number < index->count ? index->first + (int32_t)number : NOWHERE;
    int32_t code = index->names.texts ? dictionary_find_text(&index->codes, without_text_mark(cell))
                                      : dictionary_find_number(&index->codes, number);
    return code < 0 ? NOWHERE : index->first + index->places[code];
}

static bool is_needed(const PairReader *r, Field field) {
    return field == RELATION ? r->relations > 0 : field == SOURCE || !r->has_questions;
}

// Returns whether it found the source. Without `names`, the usual ones count.
static bool find_columns(const PairReader *r, const char *const *names, int32_t found[FIELDS]) {
    static const Meaning meanings[FIELDS] = {MEANS_SENDER, MEANS_EDGE_TYPE, MEANS_RECEIVER};
    for (Field f = 0; f < FIELDS; f++) {
        found[f] = NOWHERE;
        for (int32_t c = 0; c < r->table.width; c++) {
            const char *cell = r->table.row[c];
            if (names ? names[f] && strcasecmp(cell, names[f]) == 0 : name_means(cell, meanings[f]))
                found[f] = c;
        }
    }
    return found[SOURCE] != NOWHERE &&
           find_name(&r->indexes[SOURCE], r->table.row[found[SOURCE]]) == NOWHERE;
}

// A header names the columns as the dataset's own table does, or in the usual way.
static gnn_status take_header(PairReader *r) {
    const char *names[FIELDS] = {r->header->keys[KEY_SENDER], r->header->keys[KEY_TYPE],
                                 r->header->keys[KEY_RECEIVER]};
    int32_t own[FIELDS], usual[FIELDS];
    bool has_own = find_columns(r, names, own), has_usual = find_columns(r, NULL, usual);
    if (has_own && has_usual && own[SOURCE] != usual[SOURCE])
        return FAIL(r->pool->error, GNN_ERROR_DATA,
                    "the sources may be in '%s', as in %s, or in '%s'; "
                    "leave out the header, and put them first",
                    shown_phrase(names[SOURCE]).text, r->dataset->name,
                    shown_phrase(r->table.row[usual[SOURCE]]).text);
    if (!has_own && !has_usual) return GNN_OK;
    for (Field f = 0; f < FIELDS; f++) {
        int32_t other = has_own ? usual[f] : own[f], first = has_own ? own[f] : usual[f];
        r->columns[f] = first != NOWHERE || other == r->columns[SOURCE] ? first : other;
    }
    return table_next(&r->table);
}

// Blanks part no columns where they are in the ids.
static gnn_status open_rows(PairReader *r, Files *files, Text *notes) {
    const Index *sources = &r->indexes[SOURCE];
    TRY(table_open(&r->table, files, files->chosen, (Dialect){.has_header = NO}, notes));
    for (int32_t i = 0;
         r->table.dialect.separator == BLANKS && sources->names.texts && i < sources->count; i++) {
        if (!strchr(sources->names.texts[i], ' ')) continue;
        table_close(&r->table);
        return table_open(&r->table, files, files->chosen, (Dialect){'\t', .has_header = NO},
                          notes);
    }
    return GNN_OK;
}

static gnn_status check_columns(PairReader *r) {
    for (Field f = 0; f < FIELDS; f++) {
        if (r->columns[f] >= r->table.width) r->columns[f] = NOWHERE;
        if (r->columns[f] != NOWHERE || !is_needed(r, f)) continue;
        return FAIL(r->pool->error, GNN_ERROR_DATA, "it has no column for the %s%s", FIELD_NAMES[f],
                    f == TARGET ? "; with --top, it needs none" : "");
    }
    return GNN_OK;
}

static gnn_status read_field(const PairReader *r, Field field, int32_t *found) {
    const char *cell = r->table.row[r->columns[field]];
    *found = find_name(&r->indexes[field], cell);
    if (*found != NOWHERE) return GNN_OK;
    return FAIL_AT(&r->table, "the %s '%s' is not in %s%s", FIELD_NAMES[field],
                   shown_phrase(cell).text, r->dataset->name,
                   r->table.rows > 1 ? ""
                   : r->relations ? "; a header must call the columns source, relation and target"
                                  : "; a header must call the columns source and target");
}

static gnn_status read_row(PairReader *r, Pairs *pairs) {
    int32_t source, relation = 0, target, code;
    const char *asker = r->table.row[r->columns[SOURCE]];
    bool is_reversed = r->has_questions && r->relations && r->columns[TARGET] != NOWHERE &&
                       (!*asker || strcmp(asker, "?") == 0);
    TRY(read_field(r, is_reversed ? TARGET : SOURCE, &source));
    if (r->relations) TRY(read_field(r, RELATION, &relation));
    relation += is_reversed * r->relations;
    target = source;
    if (!r->has_questions) TRY(read_field(r, TARGET, &target));
    if (r->has_questions) {
        TRY(dictionary_add_number(&r->asked, (int64_t)relation << 32 | source, &code));
        if (code < pairs->count) return GNN_OK;
    }
    int32_t count = pairs->count;
    TRY(reserve_triples(r->pool, pairs, (int64_t)count + 1));
    pairs->count = count;
    append_triple(pairs, source, relation, target);
    return GNN_OK;
}

static gnn_status read_rows(PairReader *r, Files *files, const char *path, Pairs *pairs) {
    Text notes = {.pool = r->pool};
    TRY(files_choose(files, path));
    TRY(open_rows(r, files, &notes));
    TRY(table_next(&r->table));
    if (!r->table.row) return FAIL(r->pool->error, GNN_ERROR_DATA, "it has no rows");
    TRY(take_header(r));
    TRY(check_columns(r));
    while (r->table.row) {
        TRY(read_row(r, pairs));
        TRY(table_next(&r->table));
    }
    return GNN_OK;
}

gnn_status read_pair_file(const Dataset *dataset, int32_t set, int32_t relations, const char *path,
                          bool has_questions, Pool *pool, Pairs *pairs) {
    const EdgeSet *edges = &dataset->edge_sets[set];
    const NodeType *from = &dataset->types[edges->senders], *to = &dataset->types[edges->receivers];
    PairReader r = {dataset,
                    &edges->header,
                    relations,
                    has_questions,
                    pool,
                    .columns = {0, relations ? 1 : NOWHERE, relations ? 2 : 1},
                    .asked.pool = pool};
    Files files;
    *pairs = (Pairs){0};
    TRY(make_index(pool, from->ids, from->first, from->count, &r.indexes[SOURCE]));
    TRY(make_index(pool, dataset->relation_names, 0, relations, &r.indexes[RELATION]));
    r.indexes[TARGET] = r.indexes[SOURCE];
    if (to != from) TRY(make_index(pool, to->ids, to->first, to->count, &r.indexes[TARGET]));
    files_begin(&files, pool);
    gnn_status status = read_rows(&r, &files, path, pairs);
    if (r.table.lines.pool) table_close(&r.table);
    files_close(&files);
    if (status) name_subject(pool->error, path);
    return status;
}
