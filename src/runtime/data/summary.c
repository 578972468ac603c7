// What a user should know of a dataset before training on it, as JSON.
#include <cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/base/limits.h"
#include "runtime/data/classes.h"

// cJSON's functions accept NULL, so a failure to allocate is looked for once, in `is_whole`.
typedef struct Summary {
    const Dataset *dataset;
    Pool *scratch;
    cJSON *root;
    bool is_whole;
} Summary;

// To an array where there is no key.
static cJSON *add(Summary *summary, cJSON *parent, const char *key, cJSON *item) {
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    summary->is_whole = false;
    return NULL;
}

static void add_number(Summary *summary, cJSON *parent, const char *key, double number) {
    add(summary, parent, key, cJSON_CreateNumber(number));
}

static void add_counts(Summary *summary, const gnn_dataset_info *info) {
    const struct {
        const char *key;
        int64_t count;
    } counts[] = {{"nodes", info->nodes},        {"edges", info->edges},
                  {"features", info->features},  {"classes", info->classes},
                  {"graphs", info->graphs},      {"self_loops", info->self_loops},
                  {"isolated", info->isolated},  {"node_types", info->node_types},
                  {"relations", info->relations}};
    for (size_t i = 0; i < COUNT(counts); i++)
        add_number(summary, summary->root, counts[i].key, (double)counts[i].count);
    if (summary->dataset->own_name)
        add(summary, summary->root, "own_name", cJSON_CreateString(summary->dataset->own_name));
    add(summary, summary->root, "symmetric", cJSON_CreateBool(info->symmetric));
    add(summary, summary->root, "weighted",
        cJSON_CreateBool(summary->dataset->edge_weight.data != NULL));
}

static int by_value(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static gnn_status count_typed_duplicates(const Summary *summary, int32_t node, int64_t **keys,
                                         int64_t *duplicates) {
    const Dataset *dataset = summary->dataset;
    int32_t first = dataset->edges.start[node], count = dataset->edges.start[node + 1] - first;
    TRY_RESERVE(summary->scratch, *keys, count);
    for (int32_t j = 0; j < count; j++)
        (*keys)[j] = (int64_t)dataset->edges.index[first + j] << 32 | dataset->edge_type[first + j];
    qsort(*keys, (size_t)count, sizeof **keys, by_value);
    for (int32_t j = 1; j < count; j++) *duplicates += (*keys)[j] == (*keys)[j - 1];
    return GNN_OK;
}

// An edge is a duplicate if one before it has the same ends and type.
static gnn_status add_duplicates(Summary *summary) {
    const Dataset *dataset = summary->dataset;
    const Csr *edges = &dataset->edges;
    uint8_t *is_seen; // a bit for each sender, which stays in the cache
    int64_t duplicates = 0, *keys = NULL;
    TRY_ZEROS(summary->scratch, is_seen, dataset->nodes / 8 + 1);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        int32_t repeats = 0;
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            repeats += is_seen[edges->index[j] / 8] >> edges->index[j] % 8 & 1;
            is_seen[edges->index[j] / 8] |= (uint8_t)(1 << edges->index[j] % 8);
        }
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++)
            is_seen[edges->index[j] / 8] = 0;
        if (!dataset->edge_type) {
            duplicates += repeats;
        } else if (repeats) {
            TRY(count_typed_duplicates(summary, node, &keys, &duplicates));
        }
    }
    add_number(summary, summary->root, "duplicates", (double)duplicates);
    return GNN_OK;
}

// Of the edges that each node receives.
static gnn_status add_degrees(Summary *summary) {
    const Csr *edges = &summary->dataset->edges;
    int32_t largest = 0, *nodes_with;
    for (int32_t node = 0; node < edges->rows; node++) {
        int32_t degree = edges->start[node + 1] - edges->start[node];
        if (degree > largest) largest = degree;
    }
    TRY_ZEROS(summary->scratch, nodes_with, (int64_t)largest + 1);
    for (int32_t node = 0; node < edges->rows; node++)
        nodes_with[edges->start[node + 1] - edges->start[node]]++;
    cJSON *object = add(summary, summary->root, "degree", cJSON_CreateObject());
    static const struct {
        const char *key;
        int percent;
    } marks[] = {{"min", 0}, {"median", 50}, {"p99", 99}, {"max", 100}};
    int64_t below = 0;
    for (int32_t m = 0, degree = 0; m < (int)COUNT(marks); m++) {
        int64_t rank =
            marks[m].percent ? ((int64_t)edges->rows * marks[m].percent + 99) / 100 - 1 : 0;
        while (degree < largest && below + nodes_with[degree] <= rank)
            below += nodes_with[degree++];
        add_number(summary, object, marks[m].key, degree);
    }
    add_number(summary, object, "mean", edges->rows ? (double)csr_entries(edges) / edges->rows : 0);
    return GNN_OK;
}

static gnn_status add_classes(Summary *summary, int64_t classes) {
    const Dataset *dataset = summary->dataset;
    if (classes > MAX_WIDTH) classes = 0; // amounts, surely
    int32_t *sizes, unlabelled = 0;
    TRY_ZEROS(summary->scratch, sizes, classes);
    for (int32_t i = 0; classes && i < dataset->examples; i++)
        ++*(dataset->labels[i] < 0 ? &unlabelled : &sizes[dataset->labels[i]]);
    add(summary, summary->root, "class_sizes", cJSON_CreateIntArray(sizes, (int)classes));
    add_number(summary, summary->root, "unlabelled", unlabelled);
    cJSON *names = add(summary, summary->root, "class_names", cJSON_CreateArray());
    Names known = dataset->class_names;
    for (int32_t c = 0; c < classes && (known.texts || known.numbers); c++) {
        Phrase number = phrase("%lld", known.numbers ? (long long)known.numbers[c] : 0);
        add(summary, names, NULL, cJSON_CreateString(known.texts ? known.texts[c] : number.text));
    }
    return GNN_OK;
}

static void add_splits(Summary *summary) {
    const Dataset *dataset = summary->dataset;
    static const char *const parts[] = {"train", "val", "test"};
    cJSON *splits = add(summary, summary->root, "splits", cJSON_CreateArray());
    for (int32_t s = 0; s < dataset->split_count; s++) {
        cJSON *split = add(summary, splits, NULL, cJSON_CreateObject());
        add(summary, split, "name", cJSON_CreateString(dataset->splits[s].name));
        for (int part = 0; part < 3; part++) {
            int32_t size = 0;
            for (int32_t i = 0; i < dataset->examples; i++)
                size += dataset->splits[s].roles[i] >> part & 1;
            add_number(summary, split, parts[part], size);
        }
    }
}

static void add_types(Summary *summary) {
    const Dataset *dataset = summary->dataset;
    cJSON *types = add(summary, summary->root, "nodes_by_type", cJSON_CreateObject());
    cJSON *relations = add(summary, summary->root, "edges_by_relation", cJSON_CreateObject());
    if (!is_typed(dataset)) return;
    for (int32_t t = 0; t < dataset->type_count; t++)
        add_number(summary, types, dataset->types[t].name, dataset->types[t].count);
    for (int32_t r = 0; r < dataset->set_count; r++)
        add_number(summary, relations, dataset->edge_sets[r].name, dataset->edge_sets[r].count);
}

static void add_text(Summary *summary, cJSON *parent, const char *key, const char *text) {
    if (text) add(summary, parent, key, cJSON_CreateString(text));
}

static void add_end(Summary *summary, cJSON *parent, const char *key, double value, bool is_date) {
    char day[32];
    struct tm parts;
    if (isnan(value)) return;
    if (is_date && gmtime_r(&(time_t){(time_t)floor(value) * 24 * 60 * 60}, &parts) &&
        strftime(day, sizeof day, "%Y-%m-%d", &parts)) {
        add_text(summary, parent, key, day);
    } else { // with the digits that a float32 has
        bool is_whole = value == floor(value) || summary->dataset->dtype == DTYPE_F64;
        add_number(summary, parent, key,
                   is_whole ? value : strtod(phrase("%.7g", value).text, NULL));
    }
}

static void add_columns(Summary *summary) {
    const Dataset *dataset = summary->dataset;
    cJSON *columns = add(summary, summary->root, "columns", cJSON_CreateArray());
    for (int32_t k = 0; k < dataset->column_count; k++) {
        const ColumnSummary *c = &dataset->columns[k];
        cJSON *column = add(summary, columns, NULL, cJSON_CreateObject());
        const char *const texts[][2] = {{"file", c->file},     {"name", c->name},
                                        {"role", c->role},     {"kind", c->kind},
                                        {"reason", c->reason}, {"commonest", c->examples}};
        for (size_t i = 0; i < COUNT(texts); i++)
            add_text(summary, column, texts[i][0], texts[i][1]);
        add_end(summary, column, "min", c->least, c->is_date);
        add_end(summary, column, "max", c->most, c->is_date);
        if (c->distinct)
            add_number(summary, column, c->distinct < 0 ? "distinct_over" : "distinct",
                       abs(c->distinct));
        add_number(summary, column, "missing", c->missing);
    }
    Phrase room;
    if (dataset->labels && dataset->classes == 2)
        add_text(summary, summary->root, "positive",
                 name_at(dataset->class_names, positive_class(dataset), &room));
    cJSON *stops = add(summary, summary->root, "stops_training", cJSON_CreateArray());
    add_text(summary, stops, NULL, dataset->class_fault);
    add_text(summary, stops, NULL, dataset->leak);
}

static gnn_status add_notes(Summary *summary) {
    const Dataset *dataset = summary->dataset;
    cJSON *notes = add(summary, summary->root, "notes", cJSON_CreateArray());
    char *lines;
    TRY_POOL(lines, pool_format(summary->scratch, "%s%s%s", text_string(&dataset->notes),
                                dataset->unused ? "not used: " : "",
                                dataset->unused ? dataset->unused : ""));
    for (char *line; (line = strsep(&lines, "\n"));) {
        if (*line) add(summary, notes, NULL, cJSON_CreateString(line));
    }
    return GNN_OK;
}

static gnn_status summarize(Summary *summary, const char **json) {
    gnn_dataset_info info;
    TRY(dataset_describe(summary->dataset, summary->scratch, &info));
    add_counts(summary, &info);
    TRY(add_duplicates(summary));
    TRY(add_degrees(summary));
    TRY(add_classes(summary, info.classes));
    add_splits(summary);
    add_types(summary);
    add_columns(summary);
    TRY(add_notes(summary));
    char *text = summary->is_whole ? cJSON_PrintUnformatted(summary->root) : NULL;
    if (!text) return FAIL(summary->scratch->error, GNN_ERROR_MEMORY, "out of memory");
    *json = pool_string(summary->scratch, text);
    cJSON_free(text);
    return *json ? GNN_OK : GNN_ERROR_MEMORY;
}

gnn_status dataset_summarize(const Dataset *dataset, Pool *scratch, const char **json) {
    Summary summary = {dataset, scratch, cJSON_CreateObject(), true};
    gnn_status status = summarize(&summary, json);
    cJSON_Delete(summary.root);
    return status;
}
