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
    int32_t count = dataset->is_set ? dataset->members.rows : dataset->nodes;
    double *labels;
    TRY_ARRAY(&dataset->pool, labels, count);
    for (int32_t i = 0; i < count; i++)
        labels[i] = (double)(random_bits(&random) % (uint64_t)classes);
    TRY(dataset_set_targets(dataset, labels, count, 1, true));
    dataset->classes = classes; // even if a small graph drew none of the last
    pool_release(&dataset->pool, labels);
    return GNN_OK;
}

gnn_status dataset_randomize(Dataset *dataset, RandomFeatures random) {
    Pool *pool = &dataset->pool;
    bool has_targets = dataset->target_kind != TARGETS_NONE;
    if (has_targets && random.classes) {
        return FAIL(pool->error, GNN_ERROR_USAGE,
                    "%s has targets of its own, so leave the classes out: random:%d", dataset->name,
                    random.width);
    }
    pool_release(pool, dataset->x);
    pool_release(pool, dataset->x_values);
    pool_release(pool, dataset->x_sparse.start);
    pool_release(pool, dataset->x_sparse.index);
    dataset->x_values = NULL;
    dataset->x_sparse = (Csr){0};
    dataset->has_infinite_features = false;
    dataset->made_up = has_targets ? "features" : "features and labels";

    Random draws = random_stream(0, "features", 0);
    int64_t count = (int64_t)dataset->nodes * random.width;
    float *x;
    TRY_ARRAY(pool, x, count);
    for (int64_t i = 0; i < count; i++) x[i] = (float)(2 * random_uniform(&draws) - 1);
    TRY(dataset_set_dense_features(dataset, x, random.width));
    return has_targets ? GNN_OK
                       : add_labels(dataset, random.classes ? random.classes : DEFAULT_CLASSES);
}
