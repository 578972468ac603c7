#include "runtime/graph/random_features.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/base/random.h"

enum { DEFAULT_CLASSES = 10 };

// Reads ":N", and returns what follows; or NULL.
static const char *read_size(const char *text, int32_t *size) {
    if (text[0] != ':' || !isdigit((unsigned char)text[1])) return NULL;
    char *end;
    long long number = strtoll(text + 1, &end, 10);
    *size = (int32_t)number;
    return number >= 1 && number <= MAX_WIDTH ? end : NULL;
}

gnn_status parse_random_features(const char *text, RandomFeatures *random, gnn_error *error) {
    static const char kind[] = "random";
    *random = (RandomFeatures){0};
    const char *rest = NULL;
    if (strncmp(text, kind, strlen(kind)) == 0)
        rest = read_size(text + strlen(kind), &random->width);
    if (rest && *rest) rest = read_size(rest, &random->classes);
    if (rest && !*rest) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE,
                "the features must be random:WIDTH or random:WIDTH:CLASSES, each from 1 to %d, "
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

static gnn_status replace_features(Dataset *dataset, int32_t type, int32_t width) {
    Pool *pool = &dataset->pool;
    const Features *old = &dataset->types[type].features;
    pool_release(pool, old->values.data);
    pool_release(pool, old->sparse.start);
    pool_release(pool, old->sparse.index);
    Random draws = random_stream(0, "features", (uint64_t)type);
    int64_t count = (int64_t)dataset->types[type].count * width;
    Numbers x = {NULL, dataset->dtype};
    TRY_POOL(x.data, pool_array(pool, count, dtype_bytes(x.dtype)));
    for (int64_t i = 0; i < count; i++) set_number(x, i, 2 * random_uniform(&draws) - 1);
    return dataset_set_dense_features(dataset, type, x.data, width);
}

gnn_status dataset_randomize(Dataset *dataset, RandomFeatures random) {
    Pool *pool = &dataset->pool;
    bool has_targets = dataset->target_kind != TARGETS_NONE;
    if (has_targets && random.classes) {
        return FAIL(pool->error, GNN_ERROR_USAGE,
                    "%s has targets of its own, so leave the classes out: random:%d", dataset->name,
                    random.width);
    }
    dataset->has_infinite_features = false;
    dataset->made_up = has_targets ? "features" : "features and labels";
    for (int32_t t = 0; t < dataset->type_count; t++)
        TRY(replace_features(dataset, t, random.width));
    return has_targets ? GNN_OK
                       : add_labels(dataset, random.classes ? random.classes : DEFAULT_CLASSES);
}
