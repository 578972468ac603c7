// A file that holds one part of a split: the ids of its examples, or a mask.
#include <math.h>

#include "runtime/io/tables/ingredients.h"

static gnn_status place_for(Reading *reading, const Ids *ids, const char *text, int64_t number,
                            int32_t *place) {
    int32_t key = ids->is_text && text ? find_text(ids, text) : find_number(ids, number);
    bool is_row = ids->rows >= 0 && number >= ids->base && number - ids->base < ids->rows;
    if (is_row || key != NO_KEY) {
        *place = is_row ? (int32_t)number - ids->base : place_of(ids, key);
        return GNN_OK;
    }
    return REFUSE(reading, "it holds '%s', which is not among the ids of the examples",
                  (text ? shown_phrase(text) : phrase("%lld", (long long)number)).text);
}

// As AS_STORED gives it.
static gnn_status read_text_list(Reading *reading, const NodeFile *file, const Ids *ids,
                                 Array *list) {
    Table *table = &reading->table;
    *list = (Array){.stored.kind = ids->is_text ? 'S' : 'i'};
    TRY(open_table(reading, file->file, file->dialect));
    int32_t first = table->names && table->width == 2 && !*table->names[0]; // after pandas's index
    for (;;) {
        TRY(table_next(table));
        if (!table->row) return GNN_OK;
        if (table->width - first > 1 && table->rows > 1)
            return FAIL_AT(table, "it has %d columns, but must have one id in each line",
                           table->width);
        if (table->rows == 1 && table->may_have_header &&
            find_text(ids, table->row[first]) == NO_KEY) {
            dataset_note(reading->dataset,
                         "%s: line %lld names no example, and is taken as a header", table->path,
                         (long long)table->line);
            continue;
        }
        for (int32_t c = first; c < table->width; c++, list->count++) {
            TRY_POOL(list->data,
                     pool_reserve(&reading->scratch, list->data, list->count + 1, sizeof(int64_t)));
            if (!ids->is_text) TRY(table_integer(table, c, (int64_t *)list->data + list->count));
            if (ids->is_text)
                TRY_POOL(((char **)list->data)[list->count],
                         pool_string(&table->pool, table->row[c]));
        }
    }
}

// -1 where it is not a whole number.
static int64_t number_in(const Array *list, int64_t i) {
    int64_t number;
    if (holds_strings(list))
        return parse_integer(((char **)list->data)[i], '.', &number) ? number : -1;
    if (list->stored.kind != 'f') return ((int64_t *)list->data)[i];
    double real = stored_number(list, i);
    return real == floor(real) && fabs(real) < 0x1p53 ? (int64_t)real : -1;
}

gnn_status read_split_file(Reading *reading, const NodeFile *file, const Ids *ids) {
    Dataset *dataset = reading->dataset;
    FileKind kind;
    Matrix matrix = {0};
    const Array *list = &matrix.dense;
    uint8_t *roles, role = (uint8_t)(1 << (file->holds - HOLDS_TRAIN));
    TRY(file_kind(&reading->files, file->file, &kind));
    TRY(kind == FILE_TEXT ? read_text_list(reading, file, ids, &matrix.dense)
                          : read_matrix(reading, file->file, kind, AS_STORED, &matrix));
    if (kind != FILE_TEXT && (!list->data || (matrix.rows > 1 && matrix.columns > 1)))
        return REFUSE(reading, "it must be a vector of ids, or a mask");
    TRY(dataset_split(dataset, file->split_name ? file->split_name : "0", &roles));
    bool is_mask =
        list->count == dataset->examples && (list->count > 2 || list->stored.kind == 'b');
    for (int64_t i = 0; is_mask && i < list->count; i++)
        is_mask = (uint64_t)number_in(list, i) <= 1;
    if (!is_mask && list->stored.kind == 'b')
        return expect_rows(reading, &(Matrix){.rows = list->count}, dataset->examples, "examples");
    for (int64_t i = 0; i < list->count; i++) {
        int32_t place = (int32_t)i;
        if (!is_mask)
            TRY(place_for(reading, ids, holds_strings(list) ? ((char **)list->data)[i] : NULL,
                          number_in(list, i), &place));
        if (!i && !is_mask && kind == FILE_TEXT && reading->table.starts_as_pandas &&
            roles[place] & ~role)
            return REFUSE(reading, "it starts with 0, which another part has too; if that is "
                                   "pandas's header, write it with header=False");
        if (!is_mask || number_in(list, i)) roles[place] |= role;
    }
    return GNN_OK;
}
