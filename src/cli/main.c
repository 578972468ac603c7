// The gnnrun command, a client of the public header.
#include <cJSON.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/collections.h"
#include "cli/command_line.h"
#include "cli/info.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct Figure {
    const char *name;
    double value; // NaN becomes null
} Figure;

static cJSON *json_of(const Figure *figures, size_t count) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < count; i++) {
        cJSON_AddNumberToObject(object, figures[i].name, figures[i].value);
    }
    return object;
}

static gnn_status print_json(cJSON *object, gnn_error *error) {
    char *text = cJSON_PrintUnformatted(object);
    cJSON_Delete(object);
    if (!text) {
        *error = (gnn_error){GNN_ERROR_MEMORY, "out of memory"};
        return error->status;
    }
    puts(text);
    cJSON_free(text);
    return GNN_OK;
}

static void print_counts(const Figure *figures, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%-11s %.0f\n", figures[i].name, figures[i].value);
}

static const char *device_of(const CommandLine *line) {
    return line->compute.device ? line->compute.device : "cpu";
}

// Under --json, standard output holds the JSON alone.
static void write_text(void *user, gnn_text_kind kind, const char *text) {
    const CommandLine *line = user;
    FILE *stream = kind == GNN_TEXT_REPORT && !line->json ? stdout : stderr;
    fprintf(stream, "%s\n", text);
    fflush(stream);
}

static void print_own_metric(const gnn_run_result *r) {
    if (!*r->metric || strcmp(r->metric, "accuracy") == 0 || strcmp(r->metric, "mae") == 0) return;
    if (!isnan(r->test_metric)) {
        printf("test %-9s %.2f%%", r->metric, 100 * r->test_metric);
        if (r->runs > 1) printf(" +- %.2f", 100 * r->test_metric_std);
        putchar('\n');
    }
    if (!isnan(r->val_metric)) printf("val %-10s %.2f%%\n", r->metric, 100 * r->val_metric);
}

static void print_result(const gnn_run_result *r) {
    print_own_metric(r);
    if (!isnan(r->test_accuracy)) {
        printf("test accuracy  %.2f%%", 100 * r->test_accuracy);
        if (r->runs > 1) printf(" +- %.2f", 100 * r->test_accuracy_std);
    } else if (!isnan(r->test_mae)) {
        printf("test MAE       %.4g", r->test_mae);
        if (r->runs > 1) printf(" +- %.2g", r->test_mae_std);
    }
    if (!isnan(r->test_accuracy) || !isnan(r->test_mae)) {
        if (r->runs > 1) printf(" over %lld runs", (long long)r->runs);
        putchar('\n');
    }
    if (!isnan(r->val_accuracy)) printf("val accuracy   %.2f%%\n", 100 * r->val_accuracy);
    if (!isnan(r->val_mae)) printf("val MAE        %.4g\n", r->val_mae);
    if (!isnan(r->loss)) printf("loss           %.4f\n", r->loss);
    if (!isnan(r->epoch_ms)) printf("epoch          %.4g ms\n", r->epoch_ms);
    printf("parameters     %lld\n", (long long)r->parameters);
}

static gnn_status run(CommandLine *line, const gnn_dataset *dataset, gnn_error *error) {
    gnn_run_result r = {.size = sizeof r};
    line->run.write_text = write_text;
    line->run.user = line;
    if (gnn_run_script(line->script, dataset, &line->run, &r, error)) return error->status;
    if (!line->json) {
        print_result(&r);
        return GNN_OK;
    }
    const Figure figures[] = {
        {"loss", r.loss},
        {"epoch_ms", r.epoch_ms},
        {"val_accuracy", r.val_accuracy},
        {"test_accuracy", r.test_accuracy},
        {"test_accuracy_std", r.test_accuracy_std},
        {"val_mae", r.val_mae},
        {"test_mae", r.test_mae},
        {"test_mae_std", r.test_mae_std},
        {"val_metric", r.val_metric},
        {"test_metric", r.test_metric},
        {"test_metric_std", r.test_metric_std},
        {"runs", (double)r.runs},
        {"parameters", (double)r.parameters},
    };
    cJSON *object = json_of(figures, COUNT(figures));
    cJSON_AddItemToObject(object, "metric",
                          *r.metric ? cJSON_CreateString(r.metric) : cJSON_CreateNull());
    cJSON_AddStringToObject(object, "device", device_of(line));
    return print_json(object, error);
}

static gnn_status tiles(const CommandLine *line, const gnn_dataset *dataset, gnn_error *error) {
    gnn_tile_counts counts = {.size = sizeof counts};
    if (gnn_dataset_count_tiles(dataset, line->tile_height, line->tile_width, &counts, error)) {
        return error->status;
    }
    const Figure figures[] = {{"naive", (double)counts.naive},
                              {"condensed", (double)counts.condensed}};
    char shape[32];
    snprintf(shape, sizeof shape, "%dx%d", line->tile_height, line->tile_width);
    if (line->json) {
        cJSON *object = json_of(figures, COUNT(figures));
        cJSON_AddStringToObject(object, "tile", shape);
        return print_json(object, error);
    }
    printf("%-11s %s\n", "tile", shape);
    print_counts(figures, COUNT(figures));
    return GNN_OK;
}

static gnn_status bench(const CommandLine *line, const gnn_dataset *dataset, gnn_error *error) {
    for (int w = 0; w < line->width_count; w++) {
        gnn_bench_result r = {.size = sizeof r};
        if (gnn_bench(dataset, line->widths[w], &line->compute, &r, error)) return error->status;
        const Figure figures[] = {{"width", line->widths[w]},
                                  {"plan_ms", r.plan_ms},
                                  {"sum_ms", r.sum_ms},
                                  {"weighted_sum_ms", r.weighted_sum_ms},
                                  {"max_ms", r.max_ms},
                                  {"dot_ms", r.dot_ms},
                                  {"edge_softmax_ms", r.edge_softmax_ms}};
        if (line->json) {
            cJSON *object = json_of(figures, COUNT(figures));
            cJSON_AddStringToObject(object, "device", device_of(line));
            if (print_json(object, error)) return error->status;
        } else {
            for (size_t k = 0; w == 0 && k < COUNT(figures); k++) printf("%16s", figures[k].name);
            if (w == 0) putchar('\n');
            printf("%16d", line->widths[w]);
            for (size_t k = 1; k < COUNT(figures); k++) printf("%16.4g", figures[k].value);
            putchar('\n');
        }
        fflush(stdout);
    }
    return GNN_OK;
}

static gnn_status convert(const CommandLine *line, const gnn_dataset *dataset, gnn_error *error) {
    if (gnn_dataset_save(dataset, line->destination, error)) return error->status;
    return print_info(dataset, false, error);
}

// The build copies the datasets that ship to a folder beside the program.
static const char *shipped_folder(char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof "data");
    if (length <= 0) return NULL;
    while (length > 0 && path[length - 1] != '/') length--;
    memcpy(path + length, "data", sizeof "data");
    return path;
}

static gnn_status obey(CommandLine *line, gnn_error *error) {
    if (line->command == HELP) {
        fputs(USAGE, stdout);
        return GNN_OK;
    }
    if (line->command == VERSION) {
        printf("gnnrun %s\n", gnn_version());
        return GNN_OK;
    }
    char folder[PATH_MAX], path[PATH_MAX];
    gnn_status status = find_dataset(line->dataset, line->command == FETCH, path, error);
    if (status) return status;
    if (line->command == FETCH) {
        puts(path);
        return GNN_OK;
    }
    gnn_dataset *dataset;
    gnn_dataset_options options = line->data;
    options.shipped_folder = shipped_folder(folder);
    options.shown_name = line->dataset;
    status = gnn_dataset_open_with(path, &options, &dataset, error);
    if (status) return status;
    if (line->command == RUN) status = run(line, dataset, error);
    if (line->command == INFO) status = print_info(dataset, line->json, error);
    if (line->command == CONVERT) status = convert(line, dataset, error);
    if (line->command == TILES) status = tiles(line, dataset, error);
    if (line->command == BENCH) status = bench(line, dataset, error);
    gnn_dataset_close(dataset);
    return status;
}

int main(int argc, char **argv) {
    CommandLine line;
    if (!parse_command_line(argc, argv, &line)) return EXIT_USAGE;
    gnn_error error;
    gnn_status status = obey(&line, &error);
    if (status) {
        fprintf(stderr, "gnnrun: %s\n", error.message);
        return status == GNN_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("gnnrun: cannot write the result");
        return EXIT_FAILED;
    }
    return 0;
}
