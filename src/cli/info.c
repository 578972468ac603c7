// What `gnnrun info` prints: the library's summary, as it is or as a table.
#include "cli/info.h"

#include "cli/results.h"

enum { MOST_SHOWN = 12 };

static double number(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(field(object, key));
}

static void print_members(const char *title, const cJSON *object) {
    for (const cJSON *item = object->child; item; item = item->next) {
        printf("%-11s ", item == object->child ? title : "");
        print_text(stdout, item->string, false);
        printf(": %.0f\n", item->valuedouble);
    }
}

static void print_classes(const cJSON *summary) {
    const cJSON *sizes = field(summary, "class_sizes"),
                *name = field(summary, "class_names")->child;
    double all = 0, least = -1, most = 0;
    for (const cJSON *size = sizes->child; size; size = size->next) {
        all += size->valuedouble;
        if (least < 0 || size->valuedouble < least) least = size->valuedouble;
        if (size->valuedouble > most) most = size->valuedouble;
    }
    if (all == 0) return;
    printf("%-11s the largest class has %.1f%% and the smallest %.1f%%; %.0f unlabelled\n",
           "balance", 100 * most / all, 100 * least / all, number(summary, "unlabelled"));
    int c = 0;
    for (const cJSON *size = sizes->child; size && c < MOST_SHOWN; size = size->next, c++) {
        printf("%-11s %2d: %7.0f%s", "", c, size->valuedouble, name ? "  " : "");
        if (name) print_text(stdout, name->valuestring, false), name = name->next;
        putchar('\n');
    }
    if (c < cJSON_GetArraySize(sizes))
        printf("%-11s and %d more\n", "", cJSON_GetArraySize(sizes) - c);
}

static void print_splits(const cJSON *splits) {
    int shown = 0;
    for (const cJSON *split = splits->child; split && shown < MOST_SHOWN; split = split->next) {
        printf("%-11s ", shown++ ? "" : "splits");
        print_text(stdout, field(split, "name")->valuestring, false);
        printf(": %.0f train, %.0f val, %.0f test\n", number(split, "train"), number(split, "val"),
               number(split, "test"));
    }
    if (shown < cJSON_GetArraySize(splits))
        printf("%-11s and %d more\n", "", cJSON_GetArraySize(splits) - shown);
}

static void print_notes(const cJSON *summary) {
    for (const cJSON *note = field(summary, "notes")->child; note; note = note->next) {
        printf("%-11s ", "note");
        print_text(stdout, note->valuestring, false);
        putchar('\n');
    }
}

static void print_table(const cJSON *summary) {
    static const char *const counts[] = {"nodes",    "edges",      "features",
                                         "classes",  "graphs",     "self_loops",
                                         "isolated", "node_types", "relations"};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        printf("%-11s %.0f\n", counts[i], number(summary, counts[i]));
    bool is_symmetric = cJSON_IsTrue(field(summary, "symmetric"));
    printf("%-11s %s\n", "symmetric", is_symmetric ? "yes" : "no");
    if (!is_symmetric)
        printf("%-11s messages flow one way along an edge; --mirror adds the reverses\n",
               "direction");
    printf("%-11s %s\n", "weighted", cJSON_IsTrue(field(summary, "weighted")) ? "yes" : "no");
    printf("%-11s %.0f\n", "duplicates", number(summary, "duplicates"));
    const cJSON *degree = field(summary, "degree");
    printf("%-11s from %.0f to %.0f; median %.0f, mean %.2f, 99%% at most %.0f\n", "in-degree",
           number(degree, "min"), number(degree, "max"), number(degree, "median"),
           number(degree, "mean"), number(degree, "p99"));
    print_members("by type", field(summary, "nodes_by_type"));
    print_members("by relation", field(summary, "edges_by_relation"));
    print_classes(summary);
    print_splits(field(summary, "splits"));
    print_notes(summary);
}

static void print_as_it_is(void *unused, const char *json) {
    (void)unused;
    puts(json);
}

gnn_status print_info(const gnn_dataset *dataset, bool as_json, gnn_error *error) {
    cJSON *summary = NULL;
    if (gnn_dataset_summarize(dataset, as_json ? print_as_it_is : receive_json, &summary, error))
        return error->status;
    if (summary) print_table(summary);
    if (!summary && !as_json) *error = (gnn_error){GNN_ERROR_MEMORY, "out of memory"};
    cJSON_Delete(summary);
    return error->status;
}
