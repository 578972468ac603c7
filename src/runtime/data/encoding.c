#include "runtime/data/encoding.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/base/limits.h"
#include "runtime/data/share.h"

// Where one fitted column comes from.
typedef struct Origin {
    const InputColumn *column;
    int32_t place;
    int32_t *category_places; // for each of its categories, or -1
} Origin;

struct Encoder {
    Header raw, fitted;
    Origin *origins;
    int32_t raw_width, width;
    int32_t most_nonzeros; // in a row
    bool changes_nothing;
    Numbers cells; // the raw rows of edges
};

static int64_t width_once_encoded(const InputColumn *column) {
    if (column->encoding == ENCODING_DATE) return calendar_width(column);
    if (column->encoding != ENCODING_CATEGORY) return column->width;
    return (int64_t)fmin(column->category_count, MOST_CATEGORIES) + column->has_gaps;
}

int64_t encoded_width(const Header *header, int32_t width) {
    if (header_width(header) != width) return width;
    int64_t sum = 0;
    for (int32_t c = 0; c < header->count; c++) sum += width_once_encoded(&header->columns[c]);
    return sum;
}

static bool can_become(const InputColumn *raw, const InputColumn *fitted) {
    if (raw->encoding == ENCODING_DATE) return fitted->encoding == ENCODING_CALENDAR;
    if (raw->encoding == ENCODING_CATEGORY) return fitted->encoding == ENCODING_ONE_HOT;
    return raw->encoding == ENCODING_NUMBERS && fitted->encoding == ENCODING_NUMBERS &&
           raw->width - raw->has_gaps == fitted->width - fitted->has_gaps;
}

static gnn_status list_names_of(Pool *pool, const Header *header, Names *names) {
    const char **texts;
    TRY_ARRAY(pool, texts, header->count);
    for (int32_t c = 0; c < header->count; c++) texts[c] = header->columns[c].name;
    *names = (Names){.texts = texts};
    return GNN_OK;
}

// A one-hot column without categories, as of a TU dataset, has a place for each code in a range.
static gnn_status place_codes(Pool *pool, const InputColumn *raw, const InputColumn *fitted,
                              int32_t **places) {
    TRY_ARRAY(pool, *places, raw->category_count);
    for (int32_t k = 0; k < raw->category_count; k++) {
        char *end;
        long long code = strtoll(raw->categories[k], &end, 10);
        bool has_place = !*end && code >= fitted->first_code &&
                         code < (long long)fitted->first_code + fitted->width;
        (*places)[k] = has_place ? (int32_t)(code - fitted->first_code) : -1;
    }
    return GNN_OK;
}

gnn_status make_encoder(Pool *pool, const Header *raw, const Header *fitted, Encoder **encoder) {
    Names own, wanted;
    int32_t *partners, *places;
    Encoder made = {*raw, *fitted, .changes_nothing = raw->count == fitted->count};
    *encoder = NULL;
    if (raw->is_fitted || !has_named_columns(raw) || !has_named_columns(fitted)) return GNN_OK;
    TRY(list_names_of(pool, raw, &own));
    TRY(list_names_of(pool, fitted, &wanted));
    TRY(match_names(pool, wanted, fitted->count, own, raw->count, &partners));
    TRY_ARRAY(pool, places, raw->count);
    TRY_ARRAY(pool, made.origins, fitted->count);
    for (int32_t c = 0; c < raw->count; made.raw_width += raw->columns[c++].width)
        places[c] = made.raw_width;
    for (int32_t c = 0; c < fitted->count; c++) {
        const InputColumn *to = &fitted->columns[c];
        if (partners[c] < 0 || !can_become(&raw->columns[partners[c]], to)) return GNN_OK;
        Origin *origin = &made.origins[c];
        *origin = (Origin){&raw->columns[partners[c]], places[partners[c]], NULL};
        made.changes_nothing &= partners[c] == c && is_plain(origin->column) && is_plain(to);
        made.width += to->width;
        made.most_nonzeros += to->encoding == ENCODING_ONE_HOT ? 1 : to->width;
        if (to->encoding != ENCODING_ONE_HOT) continue;
        if (is_plain(to)) {
            TRY(place_codes(pool, origin->column, to, &origin->category_places));
            continue;
        }
        TRY(match_names(pool, (Names){.texts = origin->column->categories},
                        origin->column->category_count, (Names){.texts = to->categories},
                        to->category_count, &origin->category_places));
    }
    TRY_ARRAY(pool, *encoder, 1);
    **encoder = made;
    return GNN_OK;
}

gnn_status note_novelties(Dataset *dataset, const Encoder *encoder, const char *noun) {
    const char **names;
    bool *is_taken;
    int32_t count = 0;
    TRY_ZEROS(&dataset->pool, is_taken, encoder->raw.count);
    for (int32_t c = 0; c < encoder->fitted.count; c++) {
        const Origin *origin = &encoder->origins[c];
        const InputColumn *own = origin->column;
        Phrase name = shown_phrase(own->name);
        Text list = {.pool = &dataset->pool};
        is_taken[own - encoder->raw.columns] = true;
        if (own->has_gaps && !encoder->fitted.columns[c].has_gaps) {
            dataset_warn(dataset, "'%s' has missing cells, and had none in training; they get %s",
                         name.text,
                         own->encoding == ENCODING_NUMBERS ? "the training mean" : "zeros");
        }
        TRY_ARRAY(&dataset->pool, names, own->category_count);
        for (int32_t k = count = 0; k < own->category_count; k++) {
            if (origin->category_places[k] < 0) names[count++] = own->categories[k];
        }
        list_names(&list, (Names){.texts = names}, count);
        if (count)
            dataset_warn(dataset, "'%s' has categories that were not learnt, and get zeros: %s",
                         name.text, text_string(&list));
        TRY(list.status);
    }
    Text list = {.pool = &dataset->pool};
    TRY_ARRAY(&dataset->pool, names, encoder->raw.count);
    for (int32_t c = count = 0; c < encoder->raw.count; c++) {
        if (!is_taken[c]) names[count++] = encoder->raw.columns[c].name;
    }
    list_names(&list, (Names){.texts = names}, count);
    if (count) dataset_note(dataset, "the model does not take the %s %s", noun, text_string(&list));
    return list.status;
}

// ---- Rows ----

static void encode_date(const InputColumn *column, double days, Numbers row) {
    static const double periods[] = {365.2425, 7, 1};
    set_number(row, 0, (days - column->mean) / column->scale);
    for (int p = 0; p < 2 + column->has_times; p++) {
        // Dates that spread over less than one turn show no cycle, and later ones would fall
        // outside.
        if (4 * column->scale < periods[p]) continue;
        double turns = (column->has_times ? days : floor(days)) / periods[p];
        double angle = 2 * M_PI * (turns - floor(turns));
        set_number(row, 1 + 2 * p, sin(angle));
        set_number(row, 2 + 2 * p, cos(angle));
    }
}

static void encode_row(const Encoder *encoder, Numbers cells, Numbers row) {
    memset(row.data, 0, (size_t)encoder->width * dtype_bytes(row.dtype));
    for (int32_t c = 0; c < encoder->fitted.count; c++) {
        const InputColumn *to = &encoder->fitted.columns[c], *from = encoder->origins[c].column;
        Numbers own = numbers_from(cells, encoder->origins[c].place);
        double value = number_at(own, 0);
        bool is_category = from->encoding == ENCODING_CATEGORY;
        bool is_missing = is_category ? value == 0 : from->has_gaps && number_at(own, 1) != 0;
        if (is_missing) {
            if (to->encoding == ENCODING_NUMBERS) set_number(row, 0, to->mean);
            if (to->has_gaps) set_number(row, to->width - 1, 1);
        } else if (is_category) {
            bool is_listed = value >= 1 && value <= from->category_count;
            int32_t place =
                is_listed ? encoder->origins[c].category_places[(int32_t)value - 1] : -1;
            if (place >= 0) set_number(row, place, 1);
        } else if (from->encoding == ENCODING_DATE) {
            encode_date(to, value, row);
        } else {
            copy_numbers(row, own, from->width - from->has_gaps);
        }
        row = numbers_from(row, to->width);
    }
}

// Most of a row of many categories is zeros, which are never stored.
static gnn_status encode_sparsely(Dataset *dataset, int32_t type, const Encoder *encoder,
                                  Numbers cells) {
    Pool *pool = &dataset->pool;
    Csr csr = {dataset->types[type].count, encoder->width, NULL, NULL};
    Numbers values = {NULL, dataset->dtype}, row = {NULL, DTYPE_F64};
    int64_t room = (int64_t)csr.rows * encoder->most_nonzeros;
    int32_t count = 0;
    TRY_ZEROS(pool, csr.start, (int64_t)csr.rows + 1);
    TRY_ARRAY(pool, csr.index, room);
    TRY_POOL(values.data, pool_array(pool, room, dtype_bytes(values.dtype)));
    TRY_POOL(row.data, pool_array(pool, encoder->width, sizeof(double)));
    for (int32_t id = 0; id < csr.rows; csr.start[++id] = count) {
        copy_node_features(dataset, type, id, cells);
        encode_row(encoder, cells, row);
        for (int32_t c = 0; c < csr.columns; c++) {
            if (number_at(row, c) == 0) continue;
            csr.index[count] = c;
            set_number(values, count++, number_at(row, c));
        }
    }
    for (int64_t j = count; j < room; j++) csr.index[j] = 0; // which kernels look ahead in
    return dataset_set_sparse_features(dataset, type, csr, values.data, count);
}

gnn_status encode_nodes(Dataset *dataset, int32_t type, const Encoder *encoder) {
    NodeType *nodes = &dataset->types[type];
    nodes->header = encoder->fitted;
    if (encoder->changes_nothing) return GNN_OK;
    Numbers cells = {NULL, dataset->dtype}, rows = cells;
    bool is_own = nodes->features.is_own;
    int64_t count = is_own ? own_count(dataset, type) : nodes->count, width = encoder->width;
    dataset->share.is_changed = true;
    TRY_POOL(cells.data, pool_array(&dataset->pool, encoder->raw_width, dtype_bytes(cells.dtype)));
    if (!is_own && 5 * (int64_t)encoder->most_nonzeros <= width &&
        count * encoder->most_nonzeros <= MAX_ENTRIES) {
        TRY(encode_sparsely(dataset, type, encoder, cells));
        return keep_own_features(dataset);
    }
    TRY_POOL(rows.data, pool_zeros(&dataset->pool, count * width, dtype_bytes(rows.dtype)));
    for (int32_t r = 0; r < count; r++) {
        copy_node_features(dataset, type, is_own ? own_ids(dataset, type)[r] : r, cells);
        encode_row(encoder, cells, numbers_from(rows, r * width));
    }
    nodes->features = (Features){encoder->width, encoder->width, rows, .is_own = is_own};
    if (!is_own) TRY(dataset_set_dense_features(dataset, type, rows.data, encoder->width));
    return keep_own_features(dataset);
}

// Most models read no edge's features, and so need not pay for a row of each.
void encode_edges(EdgeSet *set, Encoder *encoder) {
    set->header = encoder->fitted;
    if (encoder->changes_nothing) return;
    encoder->cells = set->attr;
    set->encoder = encoder;
    set->attr.data = NULL;
    set->attr_width = encoder->width;
}

void copy_edge_features(const EdgeSet *set, int64_t id, Numbers row) {
    const Encoder *encoder = set->encoder;
    if (encoder) encode_row(encoder, numbers_from(encoder->cells, id * encoder->raw_width), row);
    if (!encoder) copy_numbers(row, numbers_from(set->attr, id * set->attr_width), set->attr_width);
}
