#include "runtime/columns/matching.h"

#include "runtime/data/share.h"

#define MISFIT(match, format, ...) \
    FAIL((match)->dataset->pool.error, GNN_ERROR_DATA, format, __VA_ARGS__)

// An array is one column without a name.
typedef struct ColumnList {
    const InputColumn *items;
    int32_t count;
    const char **names;
    int32_t *first_places;
    InputColumn whole;
} ColumnList;

static gnn_status list_columns(const Header *header, int32_t width, Pool *pool, ColumnList *list) {
    bool is_listed = header->count && header_width(header) == width;
    *list = (ColumnList){header->columns, header->count,
                         .whole = {"", ENCODING_NUMBERS, .width = width}};
    if (!is_listed) list->items = &list->whole, list->count = width > 0;
    TRY_ARRAY(pool, list->names, list->count);
    TRY_ZEROS(pool, list->first_places, list->count + 1);
    for (int32_t c = 0; c < list->count; c++) {
        list->names[c] = list->items[c].name;
        list->first_places[c + 1] = list->first_places[c] + list->items[c].width;
    }
    return GNN_OK;
}

static bool is_named(const ColumnList *list) {
    return has_named_columns(
        &(Header){.columns = (InputColumn *)list->items, .count = list->count});
}

static gnn_status match_by_position(const ColumnMatch *match, const ColumnList *own,
                                    const ColumnList *known, Pool *scratch) {
    Text names = {.pool = scratch};
    if (is_named(known)) list_names(&names, (Names){.texts = known->names}, known->count);
    if (!match->own->is_fitted && !has_plain_columns(match->own))
        return MISFIT(
            match, "its %s have categories, dates or missing cells, and the model's had no names",
            match->noun);
    if (match->width != match->known_width) {
        return MISFIT(match, "it has %d %s, and the model takes %d%s%s", match->width, match->noun,
                      match->known_width, names.length ? ": " : "", text_string(&names));
    }
    if (is_named(known)) {
        dataset_note(match->dataset, "its %s have no names, and are taken to be %s, in that order",
                     match->noun, text_string(&names));
    } else if (is_named(own)) {
        dataset_note(match->dataset,
                     "the model's %s had no names, so these are taken in their order", match->noun);
    }
    return names.status;
}

static gnn_status refuse_missing(const ColumnMatch *match, const ColumnList *own,
                                 const ColumnList *known, const bool *is_found, Pool *scratch) {
    const char **missing;
    int32_t count = 0;
    TRY_ARRAY(scratch, missing, known->count);
    for (int32_t c = 0; c < known->count; c++) {
        if (!is_found[c]) missing[count++] = known->names[c];
    }
    if (!count) return GNN_OK;
    Text lacking = {.pool = scratch}, present = {.pool = scratch};
    list_names(&lacking, (Names){.texts = missing}, count);
    list_names(&present, (Names){.texts = own->names}, own->count);
    return MISFIT(match, "it lacks the column%s %s among its %s%s%s", count > 1 ? "s" : "",
                  text_string(&lacking), match->noun, own->count ? ", which are " : "",
                  text_string(&present));
}

// Returns how many of its places the model has none for.
static int32_t place_column(const InputColumn *own, const InputColumn *known, int32_t first,
                            int32_t *places) {
    int32_t unknown = 0;
    for (int32_t i = 0; i < own->width; i++) {
        int64_t place = (int64_t)own->first_code + i - known->first_code;
        if (own->encoding == ENCODING_DEGREE && place >= known->width) place = known->width - 1;
        places[i] = place >= 0 && place < known->width ? first + (int32_t)place : -1;
        unknown += places[i] < 0;
    }
    return unknown;
}

static gnn_status check_encoding(const ColumnMatch *match, const InputColumn *own,
                                 const InputColumn *known) {
    bool may_vary = own->encoding == ENCODING_ONE_HOT || own->encoding == ENCODING_DEGREE;
    bool is_alike =
        own->has_gaps == known->has_gaps && own->category_count == known->category_count;
    for (int32_t k = 0; is_alike && k < own->category_count; k++)
        is_alike = strcmp(own->categories[k], known->categories[k]) == 0;
    if (own->encoding == known->encoding && is_alike && (may_vary || own->width == known->width))
        return GNN_OK;
    return MISFIT(match,
                  "the column '%s' of its %s is %s of width %d, and the model's is %s of "
                  "width %d",
                  shown_phrase(own->name).text, match->noun, ENCODING_NAMES[own->encoding],
                  own->width, ENCODING_NAMES[known->encoding], known->width);
}

static bool have_like_encodings(const ColumnList *own, const ColumnList *known) {
    bool are_alike = own->count == known->count;
    for (int32_t c = 0; are_alike && c < own->count; c++)
        are_alike = own->items[c].encoding == known->items[c].encoding;
    return are_alike;
}

gnn_status match_columns(ColumnMatch match, Pool *scratch, int32_t **places) {
    ColumnList own, known;
    int32_t *partners, *found, unused_count = 0;
    const char **unused;
    bool *is_found, is_same = match.width == match.known_width;
    *places = NULL;
    TRY(list_columns(match.own, match.width, scratch, &own));
    TRY(list_columns(match.known, match.known_width, scratch, &known));
    if (!is_named(&known) || (own.count && !is_named(&own))) {
        // Codes of categories can still be told by their columns' order.
        if (!have_like_encodings(&own, &known) || known.items->encoding == ENCODING_NUMBERS)
            return match_by_position(&match, &own, &known, scratch);
        own.names = known.names;
    }
    TRY(match_names(scratch, (Names){.texts = own.names}, own.count, (Names){.texts = known.names},
                    known.count, &partners));
    TRY_ZEROS(scratch, is_found, known.count);
    for (int32_t c = 0; c < own.count; c++) {
        if (partners[c] >= 0) is_found[partners[c]] = true;
    }
    TRY(refuse_missing(&match, &own, &known, is_found, scratch));
    TRY_ARRAY(scratch, found, match.width);
    TRY_ARRAY(scratch, unused, own.count);
    memset(found, -1, (size_t)match.width * sizeof *found);
    for (int32_t c = 0; c < own.count; c++) {
        if (partners[c] < 0) unused[unused_count++] = own.names[c];
        if (partners[c] < 0) continue;
        const InputColumn *partner = &known.items[partners[c]];
        TRY(check_encoding(&match, &own.items[c], partner));
        if (!place_column(&own.items[c], partner, known.first_places[partners[c]],
                          found + own.first_places[c]))
            continue;
        dataset_warn(match.dataset,
                     "the column '%s' has categories outside the model's %d to %lld; they are "
                     "encoded as zeros",
                     *partner->name ? shown_phrase(partner->name).text : phrase("%d", c).text,
                     partner->first_code, (long long)partner->first_code + partner->width - 1);
    }
    Text names = {.pool = scratch};
    list_names(&names, (Names){.texts = unused}, unused_count);
    if (unused_count)
        dataset_note(match.dataset, "the model does not take the %s %s", match.noun,
                     text_string(&names));
    for (int32_t i = 0; i < match.width; i++) is_same &= found[i] == i;
    *places = is_same ? NULL : found;
    return names.status;
}

// Several degrees may share the last place, so they add up.
gnn_status move_columns(Dataset *dataset, Numbers *rows, int64_t count, int32_t width,
                        const int32_t *places, int32_t new_width) {
    Numbers from = *rows;
    TRY_POOL(rows->data, pool_zeros(&dataset->pool, count * new_width, dtype_bytes(from.dtype)));
    for (int64_t r = 0; r < count; r++) {
        Numbers to = numbers_from(*rows, r * new_width);
        for (int32_t c = 0; c < width; c++) {
            if (places[c] < 0) continue;
            set_number(to, places[c], number_at(to, places[c]) + number_at(from, r * width + c));
        }
    }
    return GNN_OK;
}

static gnn_status move_sparse_features(Dataset *dataset, int32_t type, const int32_t *places,
                                       int32_t new_width) {
    Features x = dataset->types[type].features;
    Csr moved = {.rows = x.sparse.rows, .columns = new_width};
    Numbers values = x.values;
    int32_t count = 0;
    TRY_ZEROS(&dataset->pool, moved.start, (int64_t)moved.rows + 1);
    TRY_ARRAY(&dataset->pool, moved.index, csr_entries(&x.sparse));
    TRY_POOL(values.data,
             pool_array(&dataset->pool, csr_entries(&x.sparse), dtype_bytes(values.dtype)));
    for (int32_t r = 0; r < moved.rows; r++) {
        for (int32_t j = x.sparse.start[r]; j < x.sparse.start[r + 1]; j++) {
            if (places[x.sparse.index[j]] < 0) continue;
            moved.index[count] = places[x.sparse.index[j]];
            set_number(values, count++, number_at(x.values, j));
        }
        moved.start[r + 1] = count;
    }
    if (!dataset->share.ranks)
        return dataset_set_sparse_features(dataset, type, moved, values.data, count);
    // A rank sees only its own rows, and all ranks must keep to one form.
    dataset->types[type].features = (Features){new_width, new_width, values, .sparse = moved};
    return GNN_OK;
}

gnn_status move_features(Dataset *dataset, int32_t type, const int32_t *places, int32_t new_width) {
    Features *x = &dataset->types[type].features;
    dataset->share.is_changed = true;
    if (is_sparse(x)) return move_sparse_features(dataset, type, places, new_width);
    TRY(move_columns(dataset, &x->values, own_count(dataset, type), x->width, places, new_width));
    x->width = x->stride = new_width;
    return x->is_own ? GNN_OK
                     : dataset_set_dense_features(dataset, type, x->values.data, new_width);
}
