// A sweep's results, as a table, CSV or JSON.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results.h"
#include "cli/sweep.h"

static const char *value_of(const Sweep *s, const Setting *setting, int axis) {
    return argument_of(s, setting, axis) + strlen(s->axes[axis].name) + 1;
}

static bool is_number(const char *text) {
    char *end;
    return isfinite(strtod(text, &end)) && end > text && !*end;
}

// The values have the types that they have in gnn.args.
static gnn_status print_as_json(const Sweep *s, const Setting *setting, gnn_error *error) {
    cJSON *object =
        setting->failure ? cJSON_CreateObject() : json_of_result(s->line, &setting->result);
    cJSON *arguments = cJSON_AddObjectToObject(object, "arguments");
    for (int a = 0; a < s->line->sweep_count; a++) {
        const char *name = s->axes[a].name, *value = value_of(s, setting, a);
        if (is_number(value)) {
            cJSON_AddNumberToObject(arguments, name, strtod(value, NULL));
        } else if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0) {
            cJSON_AddBoolToObject(arguments, name, *value == 't');
        } else {
            cJSON_AddStringToObject(arguments, name, value);
        }
    }
    cJSON_AddNumberToObject(object, "rank", (double)(setting - s->settings + 1));
    if (setting->failure) cJSON_AddStringToObject(object, "error", setting->failure);
    return print_json(object, error);
}

// A spreadsheet would run a text that starts like a formula, so that gets an apostrophe before it.
static void print_field(const char *text) {
    bool is_formula = *text && strchr("=+-@\t\r", *text) && !is_number(text);
    bool needs_quotes = is_formula || strpbrk(text, ",;\"\t\r\n");
    printf(",%s%s", needs_quotes ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++) printf(*text == '"' ? "\"%c" : "%c", *text);
    if (needs_quotes) putchar('"');
}

static void print_as_csv(const Sweep *s, const char *metric) {
    fputs("rank", stdout);
    for (int a = 0; a < s->line->sweep_count; a++) print_field(s->axes[a].name);
    printf(",val_%s,val_%s_std,test_%s,test_%s_std,loss,epoch_ms,parameters,runs,error\n", metric,
           metric, metric, metric);
    for (const Setting *setting = s->settings; setting < s->settings + s->tried; setting++) {
        const gnn_run_result *r = &setting->result;
        const double figures[] = {r->val_metric,         r->val_metric_std, r->test_metric,
                                  r->test_metric_std,    r->loss,           r->epoch_ms,
                                  (double)r->parameters, (double)r->runs};
        printf("%d", (int)(setting - s->settings + 1));
        for (int a = 0; a < s->line->sweep_count; a++) print_field(value_of(s, setting, a));
        for (size_t i = 0; i < COUNT(figures); i++) {
            putchar(',');
            if (!setting->failure && !isnan(figures[i])) printf("%.12g", figures[i]);
        }
        print_field(setting->failure ? setting->failure : "");
        putchar('\n');
    }
}

static int column_width(const Axis *axis) {
    size_t name = strlen(axis->name), width = name;
    for (int i = 0; i < axis->count; i++) {
        size_t length = strlen(axis->arguments[i]) - name - 1;
        if (length > width) width = length;
    }
    return (int)width;
}

static void print_as_table(const Sweep *s, const char *metric) {
    int pad = strlen(metric) > 11 ? 6 : 17 - (int)strlen(metric);
    fputs("rank", stdout);
    for (int a = 0; a < s->line->sweep_count; a++)
        printf("  %-*s", column_width(&s->axes[a]), s->axes[a].name);
    printf("%*s%s%*s%s %11s %9s\n", pad, "val ", metric, pad, "test ", metric, "parameters",
           "epoch ms");
    for (const Setting *setting = s->settings; setting < s->settings + s->tried; setting++) {
        const gnn_run_result *r = &setting->result;
        printf("%4d", (int)(setting - s->settings + 1));
        for (int a = 0; a < s->line->sweep_count; a++)
            printf("  %-*s", column_width(&s->axes[a]), value_of(s, setting, a));
        if (setting->failure) {
            printf("%17s\n", "failed");
            continue;
        }
        printf(
            " %16s %16s %11lld %9s\n",
            metric_cell(r->metric_name, r->val_metric, r->runs > 1 ? r->val_metric_std : NAN).text,
            metric_cell(r->metric_name, r->test_metric, r->runs > 1 ? r->test_metric_std : NAN)
                .text,
            (long long)r->parameters, metric_cell("mae", r->epoch_ms, NAN).text);
    }
}

gnn_status print_sweep(const Sweep *sweep, gnn_error *error) {
    const char *metric =
        *sweep->settings->result.metric_name ? sweep->settings->result.metric_name : "metric";
    for (int i = 0; sweep->line->json && i < sweep->tried; i++) {
        if (print_as_json(sweep, &sweep->settings[i], error)) return error->status;
    }
    if (sweep->line->csv) print_as_csv(sweep, metric);
    if (!sweep->line->csv && !sweep->line->json) print_as_table(sweep, metric);
    fflush(stdout);
    return GNN_OK;
}
