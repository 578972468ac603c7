// Learns each column's encoding from the training rows.
#include <math.h>
#include <stdlib.h>

#include "runtime/base/limits.h"
#include "runtime/columns/reference_energies.h"
#include "runtime/data/encoding.h"
#include "runtime/data/share.h"
#include "runtime/split/training_rows.h"

// All of a header's tallies are in one array, which the ranks add up. Each column has two sets: of
// the training rows, and of all. A category's set counts each code, and another column's has these.
enum { MISSING, PRESENT, SUM, SQUARES, SCALAR_TALLIES };

typedef struct Tallies {
    const Header *header;
    double *all;
    int64_t count;
} Tallies;

static int64_t set_size(const InputColumn *column) {
    return column->encoding == ENCODING_CATEGORY ? column->category_count + 1 : SCALAR_TALLIES;
}

static bool is_raw(const Header *header, int32_t width) {
    for (int32_t c = 0; c < header->count; c++) {
        Encoding encoding = header->columns[c].encoding;
        if (encoding != ENCODING_NUMBERS && encoding < ENCODING_CATEGORY) return false;
    }
    return !header->is_fitted && has_named_columns(header) && header_width(header) == width;
}

bool needs_fitting(const Dataset *dataset) {
    bool needs = lacks_references(dataset);
    for (int32_t t = 0; t < dataset->type_count; t++)
        needs |= is_raw(&dataset->types[t].header, dataset->types[t].features.width);
    for (int32_t s = 0; s < dataset->set_count; s++)
        needs |= is_raw(&dataset->edge_sets[s].header, dataset->edge_sets[s].attr_width);
    return needs;
}

static gnn_status begin_tallies(const Header *header, Pool *scratch, Tallies *tallies) {
    *tallies = (Tallies){header, .count = 0};
    for (int32_t c = 0; c < header->count; c++) tallies->count += 2 * set_size(&header->columns[c]);
    TRY_ZEROS(scratch, tallies->all, tallies->count);
    return GNN_OK;
}

static void add_row(const Tallies *tallies, Numbers cells, bool is_training) {
    double *set = tallies->all;
    for (int32_t c = 0; c < tallies->header->count; c++) {
        const InputColumn *column = &tallies->header->columns[c];
        double value = number_at(cells, 0);
        for (int k = 0; k < 2; k++, set += set_size(column)) {
            if (k == 0 && !is_training) continue;
            if (column->encoding == ENCODING_CATEGORY) {
                if (value >= 0 && value <= column->category_count) set[(int32_t)value]++;
            } else if (column->has_gaps && number_at(cells, 1) != 0) {
                set[MISSING]++;
            } else {
                set[PRESENT]++, set[SUM] += value, set[SQUARES] += value * value;
            }
        }
        cells = numbers_from(cells, column->width);
    }
}

typedef struct Candidate {
    const char *name;
    double count; // in the training rows
} Candidate;

static int by_name(const void *left, const void *right) {
    return strcmp(((const Candidate *)left)->name, ((const Candidate *)right)->name);
}

static int commonest_first(const void *left, const void *right) {
    double a = ((const Candidate *)left)->count, b = ((const Candidate *)right)->count;
    return a == b ? by_name(left, right) : (a < b) - (a > b);
}

static gnn_status fit_categories(Pool *pool, const double *training, const double *layout,
                                 InputColumn *column) {
    Candidate *list;
    int32_t count = 0;
    TRY_ARRAY(pool, list, column->category_count);
    for (int32_t k = 0; k < column->category_count; k++) {
        if (layout[k + 1] > 0) list[count++] = (Candidate){column->categories[k], training[k + 1]};
    }
    qsort(list, (size_t)count, sizeof *list, commonest_first);
    if (count > MOST_CATEGORIES) count = MOST_CATEGORIES;
    qsort(list, (size_t)count, sizeof *list, by_name);
    TRY_ARRAY(pool, column->categories, count);
    for (int32_t k = 0; k < count; k++)
        column->categories[k] = list[k].count > 0 ? list[k].name : "";
    pool_release(pool, list);
    column->encoding = ENCODING_ONE_HOT;
    column->category_count = count;
    column->has_gaps = layout[MISSING] > 0 || !count;
    column->width = count + column->has_gaps;
    return GNN_OK;
}

static void fit_scalar(const double *training, const double *layout, InputColumn *column) {
    double count = fmax(training[PRESENT], 1), mean = training[SUM] / count;
    column->has_gaps = layout[MISSING] > 0;
    column->mean = isfinite(mean) ? mean : 0;
    column->width = 1 + column->has_gaps;
    if (column->encoding != ENCODING_DATE) return;
    double variance = training[SQUARES] / count - mean * mean, minute = 1.0 / (24 * 60);
    column->scale = isfinite(variance) && variance > minute * minute ? sqrt(variance) : 1;
    column->encoding = ENCODING_CALENDAR;
    column->width = calendar_width(column);
}

static gnn_status fit_header(Dataset *dataset, const Tallies *tallies, bool shares_layout,
                             Encoder **encoder) {
    Pool *pool = &dataset->pool;
    Header fitted = *tallies->header;
    const double *training = tallies->all;
    TRY(ranks_add(dataset->share.ranks, (Numbers){tallies->all, DTYPE_F64}, tallies->count,
                  pool->error));
    TRY_ARRAY(pool, fitted.columns, fitted.count);
    fitted.is_fitted = true;
    for (int32_t c = 0; c < fitted.count; c++) {
        InputColumn *column = &fitted.columns[c];
        *column = tallies->header->columns[c];
        int64_t size = set_size(column);
        const double *layout = shares_layout ? training + size : training;
        if (column->encoding == ENCODING_CATEGORY) {
            TRY(fit_categories(pool, training, layout, column));
        } else if (is_scalar(column)) {
            fit_scalar(training, layout, column);
        }
        training += 2 * size;
    }
    if (header_width(&fitted) > MAX_WIDTH) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "%s would have %lld features, over the limit of %d", dataset->name,
                    (long long)header_width(&fitted), MAX_WIDTH);
    }
    return make_encoder(pool, tallies->header, &fitted, encoder);
}

static gnn_status fit_nodes(Dataset *dataset, int32_t t, const uint8_t *standings,
                            bool shares_layout, Pool *scratch) {
    const NodeType *type = &dataset->types[t];
    const int32_t *own = own_ids(dataset, t);
    Numbers cells = {NULL, dataset->dtype};
    Tallies tallies;
    Encoder *encoder;
    TRY(begin_tallies(&type->header, scratch, &tallies));
    TRY_POOL(cells.data, pool_array(scratch, type->features.width, dtype_bytes(cells.dtype)));
    for (int32_t r = 0; r < own_count(dataset, t); r++) {
        int32_t id = own ? own[r] : r;
        copy_node_features(dataset, t, id, cells);
        add_row(&tallies, cells, is_training_node(standings, type->first + id));
    }
    TRY(fit_header(dataset, &tallies, shares_layout, &encoder));
    return encode_nodes(dataset, t, encoder);
}

// An edge counts on the rank that has its receiver.
static gnn_status fit_edges(Dataset *dataset, EdgeSet *set, const uint8_t *standings,
                            bool shares_layout, Pool *scratch) {
    const NodeType *to = &dataset->types[set->receivers];
    const Csr *edges = &dataset->edges;
    const int32_t *ids;
    uint8_t *marks; // 0 for another rank's, and 2 for a training row
    Tallies tallies;
    Encoder *encoder;
    TRY(begin_tallies(&set->header, scratch, &tallies));
    TRY(dataset_edge_ids(dataset, scratch, &ids));
    TRY_ZEROS(scratch, marks, set->count);
    for (int32_t node = to->first; node < to->first + to->count; node++) {
        for (int32_t j = edges->start[node]; owns_node(dataset, node) && j < edges->start[node + 1];
             j++) {
            int32_t e = ids[j] - set->first;
            if (e >= 0 && e < set->count)
                marks[e] = 1 + is_training_edge(dataset, standings, set, e, edges->index[j], node);
        }
    }
    for (int64_t e = 0; e < set->count; e++) {
        if (marks[e])
            add_row(&tallies, numbers_from(set->attr, e * set->attr_width), marks[e] == 2);
    }
    TRY(fit_header(dataset, &tallies, shares_layout, &encoder));
    encode_edges(set, encoder);
    return GNN_OK;
}

gnn_status dataset_fit(Dataset *dataset, const uint8_t *standings, bool shares_layout) {
    gnn_status status = lacks_references(dataset) ? fit_references(dataset, standings) : GNN_OK;
    for (int32_t i = 0; !status && i < dataset->type_count + dataset->set_count; i++) {
        Pool scratch = pool_like(&dataset->pool);
        if (i < dataset->type_count) {
            if (is_raw(&dataset->types[i].header, dataset->types[i].features.width))
                status = fit_nodes(dataset, i, standings, shares_layout, &scratch);
        } else {
            EdgeSet *set = &dataset->edge_sets[i - dataset->type_count];
            if (is_raw(&set->header, set->attr_width))
                status = fit_edges(dataset, set, standings, shares_layout, &scratch);
        }
        pool_clear(&scratch);
    }
    return status;
}
