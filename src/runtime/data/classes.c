#include "runtime/data/classes.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { FEW = 20, MANY = 1000, EXAMPLES_OF_A_CLASS = 5 };

gnn_status judge_whole_numbers(const double *y, int64_t count, bool is_named, Pool *pool,
                               WholeNumbers *numbers) {
    double least = INFINITY, most = -INFINITY;
    int64_t known = 0;
    for (int64_t i = 0; i < count; i++) {
        least = y[i] < least ? y[i] : least, most = y[i] > most ? y[i] : most;
        known += !isnan(y[i]);
    }
    *numbers =
        (WholeNumbers){.distinct.pool = pool, .verdict = known ? LIKE_AMOUNTS : LIKE_CLASSES};
    if (!known || least < -0x1p53 || most > 0x1p53) return GNN_OK;
    numbers->least = (int64_t)least, numbers->most = (int64_t)most;
    bool may_be_numbered = fabs(least) <= 1 && most < 2 * (double)known + FEW;
    for (int64_t i = 0; i < count; i++) {
        if (!isnan(y[i]))
            TRY(dictionary_add_number(&numbers->distinct, (int64_t)y[i], &(int32_t){0}));
        if (numbers->distinct.count > MANY && !may_be_numbered) return GNN_OK;
    }
    int64_t distinct = numbers->distinct.count;
    bool are_frequent = known >= EXAMPLES_OF_A_CLASS * distinct;
    if (may_be_numbered && 2 * distinct > numbers->most - numbers->least) {
        numbers->verdict =
            distinct <= FEW || (is_named && known >= 2 * distinct) ? LIKE_CLASSES : LIKE_EITHER;
    } else if (distinct <= FEW) {
        numbers->verdict = are_frequent || distinct <= 3 ? LIKE_CLASSES : LIKE_EITHER;
    } else if (distinct <= MANY && (are_frequent || (is_named && least >= -1 && most < MANY))) {
        numbers->verdict = LIKE_EITHER;
    }
    return GNN_OK;
}

gnn_status take_as_classes(Dataset *dataset) {
    if (dataset->target_kind != TARGETS_REAL || dataset->target_width != 1) return GNN_OK;
    for (int32_t i = 0; i < dataset->examples; i++) {
        double target = number_at(dataset->targets, i);
        if (target != floor(target) && !isnan(target)) return GNN_OK;
    }
    TRY_ARRAY(&dataset->pool, dataset->labels, dataset->examples);
    dataset->target_kind = TARGETS_WHOLE_FLOAT;
    for (int32_t i = 0; i < dataset->examples; i++)
        set_label(dataset, i, number_at(dataset->targets, i));
    return GNN_OK;
}

static gnn_status amount_of_class(const Dataset *dataset, int32_t c, double *amount) {
    Phrase room;
    const char *name = name_at(dataset->class_names, c, &room);
    char *end;
    *amount = (double)strtoll(name, &end, 10);
    if (end > name && !*end) return GNN_OK;
    *amount = strcmp(name, "true") == 0;
    if (*amount != 0 || strcmp(name, "false") == 0) return GNN_OK;
    return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                "its targets are words, such as '%s', and a regression needs numbers",
                shown_phrase(name).text);
}

gnn_status take_as_amounts(Dataset *dataset) {
    if (!dataset->labels) return GNN_OK;
    if (has_names(dataset->class_names)) {
        double *amounts;
        TRY_ARRAY(&dataset->pool, amounts, dataset->classes);
        for (int32_t c = 0; c < dataset->classes; c++)
            TRY(amount_of_class(dataset, c, &amounts[c]));
        TRY_POOL(dataset->targets.data,
                 pool_array(&dataset->pool, dataset->examples, dtype_bytes(dataset->dtype)));
        for (int32_t i = 0; i < dataset->examples; i++)
            set_number(dataset->targets, i,
                       dataset->labels[i] < 0 ? NAN : amounts[dataset->labels[i]]);
    }
    dataset->target_kind = TARGETS_REAL;
    dataset->labels = NULL;
    dataset->classes = 0;
    dataset->class_names = (Names){0};
    dataset->positive = NULL;
    return GNN_OK;
}

// By its exact name, or else in other letters; or -1.
static int32_t find_class(const Dataset *dataset, const char *name) {
    Phrase room;
    for (int32_t k = 0; k < 4; k++) {
        if ((k < 2 ? strcmp : strcasecmp)(name_at(dataset->class_names, k % 2, &room), name) == 0)
            return k % 2;
    }
    return -1;
}

gnn_status choose_positive_class(Dataset *dataset, const char *name) {
    if (dataset->target_kind == TARGETS_NONE) return GNN_OK;
    if (!dataset->labels || dataset->classes != 2) {
        return FAIL(dataset->pool.error, GNN_ERROR_USAGE,
                    "a positive class is one of two, and %s has %d classes", dataset->name,
                    dataset->classes);
    }
    TRY_POOL(dataset->positive, pool_string(&dataset->pool, name));
    if (find_class(dataset, name) >= 0) return GNN_OK;
    Text names = {.pool = &dataset->pool};
    list_names(&names, dataset->class_names, 2);
    return FAIL(dataset->pool.error, GNN_ERROR_USAGE,
                "the positive class cannot be '%s', since those of %s are %s",
                shown_phrase(name).text, dataset->name, text_string(&names));
}

int32_t positive_class(const Dataset *dataset) {
    static const char *const pairs[][2] = {{"0", "1"}, {"-1", "1"}, {"false", "true"}};
    if (!dataset->labels || dataset->classes != 2) return 1;
    if (dataset->positive && find_class(dataset, dataset->positive) >= 0)
        return find_class(dataset, dataset->positive);
    for (size_t i = 0; i < COUNT(pairs); i++) {
        if (find_class(dataset, pairs[i][0]) >= 0 && find_class(dataset, pairs[i][1]) >= 0)
            return find_class(dataset, pairs[i][1]);
    }
    int64_t lead = 0; // of the second over the first
    for (int32_t i = 0; i < dataset->examples; i++)
        lead += (dataset->labels[i] == 1) - (dataset->labels[i] == 0);
    return lead <= 0;
}
