// What `gnnrun info` prints: the library's summary, as it is or as a table.
#include "cli/info.h"

#include <stdlib.h>
#include <string.h>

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
    if (!field(summary, "positive")) return;
    printf("%-11s ", "positive");
    print_text(stdout, field(summary, "positive")->valuestring, false);
    putchar('\n');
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

static const char *text(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(field(object, key));
}

static void print_range(const cJSON *column) {
    if (text(column, "min")) printf("%s to %s", text(column, "min"), text(column, "max"));
    if (cJSON_IsNumber(field(column, "min")))
        printf("%.10g to %.10g", number(column, "min"), number(column, "max"));
    if (!text(column, "commonest")) return;
    bool is_counted = field(column, "distinct");
    printf("%s%.0f: ", is_counted ? "" : "over ",
           number(column, is_counted ? "distinct" : "distinct_over"));
    print_text(stdout, text(column, "commonest"), false);
    if (!is_counted || number(column, "distinct") > 3) fputs(", ...", stdout);
}

// A long run of features is cut short, so that the other columns still show.
static void print_columns(const cJSON *columns) {
    enum { MOST_FEATURES = 60, NAME_WIDTH = 20 };
    const char *file = NULL;
    int features = 0;
    for (const cJSON *column = columns->child; column; column = column->next) {
        if (!file || strcmp(file, text(column, "file")) != 0) {
            putchar('\n');
            print_text(stdout, file = text(column, "file"), false);
            printf("\n  %-*s %-9s %-13s %9s  %s\n", NAME_WIDTH, "column", "role", "kind", "missing",
                   "range");
            features = 0;
        }
        bool is_cut = strcmp(text(column, "role"), "feature") == 0 && ++features > MOST_FEATURES;
        if (!is_cut) {
            size_t length = mbstowcs(NULL, text(column, "name"), 0);
            fputs("  ", stdout);
            print_text(stdout, text(column, "name"), false);
            printf("%*s %-9s %-13s %9.0f  ", length < NAME_WIDTH ? NAME_WIDTH - (int)length : 0, "",
                   text(column, "role"), text(column, "kind"), number(column, "missing"));
            print_range(column);
            if (text(column, "reason"))
                printf("%s(%s)", field(column, "min") || field(column, "commonest") ? "  " : "",
                       text(column, "reason"));
            putchar('\n');
        }
        bool is_last = !column->next || strcmp(file, text(column->next, "file")) != 0;
        if (is_last && features > MOST_FEATURES)
            printf("  and %d more features, which --json lists\n", features - MOST_FEATURES);
    }
    if (file) putchar('\n');
}

static void print_notes(const char *title, const cJSON *notes) {
    for (const cJSON *note = notes->child; note; note = note->next) {
        printf("%-11s ", title);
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
    print_columns(field(summary, "columns"));
    print_notes("note", field(summary, "notes"));
    print_notes("stops a run", field(summary, "stops_training"));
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
