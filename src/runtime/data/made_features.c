#include "runtime/data/made_features.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/base/random.h"
#include "runtime/data/random_walks.h"
#include "runtime/data/schema.h"
#include "runtime/data/share.h"

enum { DEFAULT_CLASSES = 10 };

const char *const FEATURE_NAMES[] = {"stored",  "attributes", "constant",    "degree",
                                     "one-hot", "random",     "random-walk", NULL};

// Reads ":N", and returns what follows; or NULL.
static const char *read_size(const char *text, int32_t *size) {
    if (text[0] != ':' || !isdigit((unsigned char)text[1])) return NULL;
    char *end;
    long long number = strtoll(text + 1, &end, 10);
    *size = (int32_t)number;
    return number >= 1 && number <= MAX_WIDTH ? end : NULL;
}

gnn_status parse_features(const char *text, FeatureChoice *choice, gnn_error *error) {
    static const struct {
        int least_sizes, most_sizes;
    } kinds[FEATURE_KINDS] = {[FEATURES_CONSTANT] = {0, 1},
                              [FEATURES_DEGREE] = {0, 1},
                              [FEATURES_RANDOM] = {1, 2},
                              [FEATURES_RANDOM_WALK] = {1, 1}};
    *choice = (FeatureChoice){0};
    if (!text) return GNN_OK;
    for (; choice->kind < COUNT(kinds); choice->kind++) {
        size_t length = strlen(FEATURE_NAMES[choice->kind]);
        if (strncmp(text, FEATURE_NAMES[choice->kind], length) != 0) continue;
        const char *rest = text + length;
        int sizes = 0;
        while (rest && *rest && sizes < kinds[choice->kind].most_sizes)
            rest = read_size(rest, sizes++ ? &choice->classes : &choice->size);
        if (rest && !*rest && sizes >= kinds[choice->kind].least_sizes) return GNN_OK;
    }
    return FAIL(error, GNN_ERROR_USAGE,
                "the features must be degree, degree:MOST, constant, constant:WIDTH, one-hot, "
                "attributes, stored, random-walk:STEPS, random:WIDTH or random:WIDTH:CLASSES, with "
                "numbers from 1 to %d, "
                "not '%s'",
                MAX_WIDTH, text);
}

static gnn_status add_labels(Dataset *dataset, int32_t classes) {
    Random random = random_stream(0, "labels", 0);
    int32_t count = dataset->is_set ? dataset->members.rows : dataset->types[0].count;
    double *labels;
    TRY_ARRAY(&dataset->pool, labels, count);
    for (int32_t i = 0; i < count; i++)
        labels[i] = (double)(random_bits(&random) % (uint64_t)classes);
    TRY(dataset_set_targets(dataset, dataset->is_set ? OF_GRAPHS : 0, labels, 1, true));
    dataset->classes = classes; // even if a small graph drew none of the last
    pool_release(&dataset->pool, labels);
    return GNN_OK;
}

static gnn_status make_dense(Dataset *dataset, int32_t type, FeatureChoice choice) {
    Random draws = random_stream(0, "features", (uint64_t)type);
    int32_t width = choice.size ? choice.size : 1;
    int64_t count = (int64_t)dataset->types[type].count * width;
    Numbers x = {NULL, dataset->dtype};
    TRY_POOL(x.data, pool_zeros(&dataset->pool, count, dtype_bytes(x.dtype)));
    for (int64_t i = 0; i < count; i++)
        set_number(x, i, choice.kind == FEATURES_RANDOM ? 2 * random_uniform(&draws) - 1 : 1);
    return dataset_set_dense_features(dataset, type, x.data, width);
}

// Each node has `each` ones, in the columns that `columns` lists and then belongs to the dataset.
static gnn_status set_ones(Dataset *dataset, int32_t type, void *columns, int32_t each,
                           int64_t width) {
    int32_t nodes = dataset->types[type].count;
    if (width > MAX_WIDTH) {
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "%s would have %lld features, over the limit of %d", dataset->name,
                    (long long)width, MAX_WIDTH);
    }
    Csr structure = {nodes, (int32_t)width, NULL, columns};
    Numbers ones = {NULL, dataset->dtype};
    TRY_ARRAY(&dataset->pool, structure.start, (int64_t)nodes + 1);
    for (int32_t node = 0; node <= nodes; node++) structure.start[node] = node * each;
    int32_t count = csr_entries(&structure);
    TRY_POOL(ones.data, pool_array(&dataset->pool, count, dtype_bytes(ones.dtype)));
    for (int32_t j = 0; j < count; j++) set_number(ones, j, 1);
    return dataset_set_sparse_features(dataset, type, structure, ones.data, count);
}

// As PyG's OneHotDegree, but of the edges that a node receives, and with a column for "more".
static gnn_status make_degrees(Dataset *dataset, int32_t type, int32_t most) {
    const NodeType *nodes = &dataset->types[type];
    const int32_t *start = whole_start(dataset) + nodes->first;
    bool has_limit = most != 0;
    if (most == ONLY_DEGREE_ZERO) most = 0;
    int32_t *degrees, largest = most;
    TRY_ARRAY(&dataset->pool, degrees, nodes->count);
    for (int32_t node = 0; node < nodes->count; node++) {
        int32_t degree = start[node + 1] - start[node];
        degrees[node] = has_limit && degree > most ? most : degree;
        if (degrees[node] > largest) largest = degrees[node];
    }
    return set_ones(dataset, type, degrees, 1, (int64_t)largest + 1);
}

static gnn_status list_categories(Dataset *dataset, int32_t type, int32_t *categories) {
    const Features *x = &dataset->types[type].features;
    const int32_t *ids = own_ids(dataset, type);
    for (int64_t row = 0; row < own_count(dataset, type); row++) {
        int64_t node = ids ? ids[row] : row;
        int64_t first = is_sparse(x) ? x->sparse.start[node] : row * x->width;
        int64_t end = is_sparse(x) ? x->sparse.start[node + 1] : first + x->width;
        for (int64_t j = first; j < end; j++) {
            int64_t column = is_sparse(x) ? x->sparse.index[j] : j - first;
            double value = number_at(x->values, j);
            if (value < 0 || value >= MAX_WIDTH || value != floor(value)) {
                return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                            "%s: one-hot needs categories from 0 to %d, but feature %lld of node "
                            "%lld is %g",
                            dataset->name, MAX_WIDTH - 1, (long long)column, (long long)node,
                            value);
            }
            categories[node * x->width + column] = (int32_t)value;
        }
    }
    return GNN_OK;
}

// The name of the column that each of the stored features comes from.
static gnn_status list_sources(Dataset *dataset, const NodeType *nodes, const char ***sources) {
    const Header *header = &nodes->header;
    bool is_named = header_width(header) == nodes->features.width;
    TRY_ARRAY(&dataset->pool, *sources, nodes->features.width);
    for (int32_t i = 0, column = 0, part = 0; i < nodes->features.width; i++) {
        (*sources)[i] = is_named ? header->columns[column].name : "";
        if (is_named && ++part == header->columns[column].width) column++, part = 0;
    }
    return GNN_OK;
}

static gnn_status make_one_hot(Dataset *dataset, int32_t type) {
    NodeType *nodes = &dataset->types[type];
    const char **sources;
    if (!has_plain_columns(&nodes->header)) {
        return FAIL(
            dataset->pool.error, GNN_ERROR_DATA,
            "%s: one-hot is for columns of whole numbers alone; --categories A,B takes some "
            "of a table's columns as categories",
            dataset->name);
    }
    TRY(list_sources(dataset, nodes, &sources));
    nodes->header.columns = NULL, nodes->header.count = 0;
    int32_t each = nodes->features.width, *columns;
    int64_t count = (int64_t)nodes->count * each, width = 0;
    if (count > MAX_ENTRIES) {
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "%s: its one-hot features are over the limit of %d values", dataset->name,
                    MAX_ENTRIES);
    }
    TRY_ZEROS(&dataset->pool, columns, count);
    TRY(list_categories(dataset, type, columns));
    TRY(ranks_add(dataset->share.ranks, (Numbers){columns, DTYPE_I32}, count, dataset->pool.error));
    for (int32_t c = 0; c < each && width <= MAX_WIDTH; c++) {
        int32_t largest = 0;
        for (int64_t i = c; i < count; i += each) {
            if (columns[i] > largest) largest = columns[i];
            columns[i] += (int32_t)width;
        }
        width += largest + 1;
        TRY(header_add(&dataset->pool, &nodes->header,
                       (InputColumn){sources[c], ENCODING_ONE_HOT, .width = largest + 1}));
    }
    return set_ones(dataset, type, columns, each, width);
}

// In a typed graph, degrees and constants are for the types that have nothing better.
static bool applies_to(const Dataset *dataset, FeatureKind kind, const Features *old) {
    if (kind == FEATURES_ONE_HOT) return old->width > 0;
    return kind == FEATURES_RANDOM || !is_typed(dataset) || !old->width;
}

gnn_status dataset_make_features_of(Dataset *dataset, int32_t type, FeatureChoice choice) {
    NodeType *nodes = &dataset->types[type];
    Encoding encoding = choice.kind == FEATURES_DEGREE     ? ENCODING_DEGREE
                        : choice.kind == FEATURES_CONSTANT ? ENCODING_CONSTANT
                                                           : ENCODING_RANDOM;
    release_features(dataset, nodes->features);
    TRY(choice.kind == FEATURES_DEGREE ? make_degrees(dataset, type, choice.size)
                                       : make_dense(dataset, type, choice));
    nodes->header.columns = NULL, nodes->header.count = 0;
    InputColumn column = {ENCODING_NAMES[encoding], encoding, .width = nodes->features.width};
    TRY(header_add(&dataset->pool, &nodes->header, column));
    return keep_own_features(dataset);
}

static gnn_status replace_features(Dataset *dataset, FeatureChoice choice) {
    bool is_any_made = false;
    for (int32_t t = 0; t < dataset->type_count; t++) {
        Features old = dataset->types[t].features;
        if (!applies_to(dataset, choice.kind, &old)) continue;
        is_any_made = true;
        dataset->types[t].has_degrees = choice.kind == FEATURES_DEGREE;
        if (choice.kind == FEATURES_ONE_HOT) {
            TRY(make_one_hot(dataset, t));
            release_features(dataset, old);
        } else {
            TRY(dataset_make_features_of(dataset, t, choice));
        }
        if (old.width && (choice.kind == FEATURES_DEGREE || choice.kind == FEATURES_CONSTANT))
            dataset_note(dataset, "the %d stored features are replaced", old.width);
    }
    dataset->share.is_changed |= is_any_made;
    if (is_any_made || choice.kind != FEATURES_ONE_HOT) return keep_own_features(dataset);
    return FAIL(dataset->pool.error, GNN_ERROR_USAGE, "%s has no features to encode as one-hot",
                dataset->name);
}

gnn_status dataset_make_features(Dataset *dataset, FeatureChoice choice) {
    FeatureChoice earlier = dataset->preparation.features;
    if (choice.kind > FEATURES_ATTRIBUTES || (choice.kind && !dataset->preparation.features.kind))
        dataset->preparation.features = choice;
    if (choice.kind <= FEATURES_ATTRIBUTES) return GNN_OK;
    if (choice.kind == FEATURES_RANDOM_WALK)
        return add_random_walks(dataset, choice.size,
                                earlier.kind == choice.kind ? earlier.size : 0);
    if (choice.kind != FEATURES_RANDOM) return replace_features(dataset, choice);
    bool has_targets = dataset->target_kind != TARGETS_NONE;
    if (has_targets && choice.classes) {
        return FAIL(dataset->pool.error, GNN_ERROR_USAGE,
                    "%s has targets of its own, so leave the classes out: random:%d", dataset->name,
                    choice.size);
    }
    dataset->has_infinite_features = false;
    dataset->made_up = has_targets ? "features" : "features and labels";
    TRY(replace_features(dataset, choice));
    return has_targets ? GNN_OK
                       : add_labels(dataset, choice.classes ? choice.classes : DEFAULT_CLASSES);
}

gnn_status dataset_update_features(Dataset *dataset) {
    if (dataset->preparation.features.kind == FEATURES_RANDOM_WALK)
        return dataset_make_features(dataset, dataset->preparation.features);
    for (int32_t t = 0; t < dataset->type_count; t++) {
        const NodeType *type = &dataset->types[t];
        if (type->has_degrees)
            TRY(dataset_make_features_of(dataset, t, degrees_of_width(type->features.width)));
    }
    return GNN_OK;
}
