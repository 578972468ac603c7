#include "cli/results.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

cJSON *json_of(const Figure *figures, size_t count) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < count; i++) {
        cJSON_AddNumberToObject(object, figures[i].name, figures[i].value);
    }
    return object;
}

void receive_json(void *parsed, const char *json) {
    *(cJSON **)parsed = cJSON_Parse(json);
}

void print_text(FILE *stream, const char *text, bool may_have_lines) {
    for (; text && *text; text++) {
        bool is_layout = may_have_lines && (*text == '\n' || *text == '\t');
        fputc(iscntrl((unsigned char)*text) && !is_layout ? '?' : *text, stream);
    }
}

gnn_status print_json(cJSON *object, gnn_error *error) {
    char *text = cJSON_PrintUnformatted(object);
    cJSON_Delete(object);
    if (!text) {
        *error = (gnn_error){GNN_ERROR_MEMORY, "out of memory"};
        return error->status;
    }
    puts(text);
    fflush(stdout);
    cJSON_free(text);
    return GNN_OK;
}

cJSON *json_of_result(const CommandLine *line, const gnn_run_result *r) {
    const Figure figures[] = {
        {"loss", r->loss},
        {"epoch_ms", r->epoch_ms},
        {"val_accuracy", r->val_accuracy},
        {"test_accuracy", r->test_accuracy},
        {"test_accuracy_std", r->test_accuracy_std},
        {"val_mae", r->val_mae},
        {"test_mae", r->test_mae},
        {"test_mae_std", r->test_mae_std},
        {"val_force_mae", r->val_force_mae},
        {"test_force_mae", r->test_force_mae},
        {"val_metric", r->val_metric},
        {"val_metric_std", r->val_metric_std},
        {"test_metric", r->test_metric},
        {"test_metric_std", r->test_metric_std},
        {"test_baseline", r->test_baseline},
        {"val_baseline", r->val_baseline},
        {"test_accuracy_baseline", r->test_accuracy_baseline},
        {"val_accuracy_baseline", r->val_accuracy_baseline},
        {"runs", (double)r->runs},
        {"parameters", (double)r->parameters},
    };
    cJSON *object = json_of(figures, COUNT(figures));
    cJSON_AddItemToObject(object, "metric",
                          *r->metric_name ? cJSON_CreateString(r->metric_name)
                                          : cJSON_CreateNull());
    cJSON_AddStringToObject(object, "device", device_of(line));
    return object;
}

bool is_error(const char *metric) {
    return strstr(metric, "mae") || strcmp(metric, "rmse") == 0;
}

bool is_share(const char *metric) {
    return !is_error(metric) && strcmp(metric, "r2") != 0;
}

Cell metric_cell(const char *metric, double value, double spread) {
    Cell cell = {"-"};
    if (isnan(value)) return cell;
    double scale = is_share(metric) ? 100 : 1;
    int length =
        snprintf(cell.text, sizeof cell.text, is_share(metric) ? "%.2f%%" : "%.4g", scale * value);
    if (!isnan(spread))
        snprintf(cell.text + length, sizeof cell.text - (size_t)length,
                 is_share(metric) ? " +- %.2f" : " +- %.2g", scale * spread);
    return cell;
}

// `runs` is 1 where the spread is not shown.
static void print_score(const char *part, const char *metric, double value, double spread,
                        int64_t runs, double baseline) {
    char title[48];
    if (isnan(value)) return;
    snprintf(title, sizeof title, "%s %s", part, metric);
    for (char *c = title + strlen(part); *c && !is_share(metric); c++)
        *c = (char)toupper((unsigned char)*c);
    if (strchr(metric, '_') && is_error(metric)) // as in "force MAE"
        snprintf(title, sizeof title, "%s %.*s MAE", part, (int)strcspn(metric, "_"), metric);
    printf("%-14s %s", title, metric_cell(metric, value, runs > 1 ? spread : NAN).text);
    if (runs > 1) printf(" over %lld runs", (long long)runs);
    if (!isnan(baseline)) printf("  (baseline %s)", metric_cell(metric, baseline, NAN).text);
    putchar('\n');
}

static void print_lines(const gnn_run_result *r) {
    if (*r->metric_name) {
        print_score("test", r->metric_name, r->test_metric, r->test_metric_std, r->runs,
                    r->test_baseline);
        print_score("val", r->metric_name, r->val_metric, NAN, 1, r->val_baseline);
    }
    if (strcmp(r->metric_name, "accuracy") != 0) {
        print_score("test", "accuracy", r->test_accuracy, r->test_accuracy_std, r->runs,
                    r->test_accuracy_baseline);
        print_score("val", "accuracy", r->val_accuracy, NAN, 1, r->val_accuracy_baseline);
    }
    if (!isnan(r->test_force_mae))
        print_score("test", "energy_mae", r->test_mae, r->test_mae_std, r->runs, NAN);
    if (!isnan(r->loss)) printf("loss           %.4f\n", r->loss);
    if (!isnan(r->epoch_ms)) printf("epoch          %.4g ms\n", r->epoch_ms);
    printf("parameters     %lld\n", (long long)r->parameters);
}

gnn_status print_result(const CommandLine *line, const gnn_run_result *result, gnn_error *error) {
    if (line->json) return print_json(json_of_result(line, result), error);
    print_lines(result);
    fflush(stdout);
    return GNN_OK;
}
