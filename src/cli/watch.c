// --watch: trains whenever the script is saved, and adds a row to a table.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/modes.h"
#include "cli/results.h"
#include "cli/watcher.h"

typedef struct Watch {
    Console console;
    Watcher watcher;
    int rows;
    gnn_run_result before;
    bool needs_heading; // since other text has come between
} Watch;

static Watch *watch_of(void *console) {
    return ((Console *)console)->owner;
}

static gnn_answer should_stop(void *user) {
    return is_interrupted() || watcher_has_changed(&watch_of(user)->watcher) ? GNN_ABANDON
                                                                             : GNN_GO_ON;
}

static void note_file(void *user, const char *path) {
    watcher_add(&watch_of(user)->watcher, path);
}

static void print_score(const gnn_run_result *r, double value, double spread, double change) {
    bool is_better = is_error(r->metric_name) != (change > 0),
         is_coloured = has_colour(stdout) && fabs(change) > 0;
    Cell step = {""};
    if (!isnan(change))
        snprintf(step.text, sizeof step.text, is_share(r->metric_name) ? "%+.2f" : "%+.2g",
                 (is_share(r->metric_name) ? 100 : 1) * change);
    printf(" %15s %s%7s%s", metric_cell(r->metric_name, value, r->runs > 1 ? spread : NAN).text,
           !is_coloured ? ""
           : is_better  ? "\033[32m"
                        : "\033[31m",
           step.text, is_coloured ? "\033[0m" : "");
}

static gnn_status add_row(Watch *w, const gnn_run_result *r, double seconds, gnn_error *error) {
    bool is_comparable = w->rows++ && strcmp(r->metric_name, w->before.metric_name) == 0;
    double val_change = is_comparable ? r->val_metric - w->before.val_metric : NAN;
    double test_change = is_comparable ? r->test_metric - w->before.test_metric : NAN;
    w->before = *r;
    if (w->console.line->json) {
        cJSON *object = json_of_result(w->console.line, r);
        cJSON_AddNumberToObject(object, "val_change", val_change);
        cJSON_AddNumberToObject(object, "test_change", test_change);
        cJSON_AddNumberToObject(object, "seconds", seconds);
        return print_json(object, error);
    }
    if (!is_comparable || w->needs_heading) {
        const char *metric = *r->metric_name ? r->metric_name : "metric";
        int pad = 15 - (int)strlen(metric);
        printf("run %10s %*s%s %7s %*s%s %7s %8s %8s\n", "parameters", pad, "val ", metric,
               "change", pad, "test ", metric, "change", "loss", "time");
    }
    w->needs_heading = false;
    printf("%3d %10lld", w->rows, (long long)r->parameters);
    print_score(r, r->val_metric, r->val_metric_std, val_change);
    print_score(r, r->test_metric, r->test_metric_std, test_change);
    printf(" %8s %6.2f s\n", metric_cell("mae", r->loss, NAN).text, seconds);
    fflush(stdout);
    return GNN_OK;
}

// Returns false when the user wants to leave.
static bool wait_for_save(Watch *w, bool expects_interrupt) {
    for (;; expects_interrupt = false) {
        watcher_wait(&w->watcher);
        if (!is_interrupted()) return true;
        forget_interrupt();
        if (isatty(STDERR_FILENO)) fputc('\n', stderr); // after the echoed ^C
        if (!expects_interrupt) return false;
        fputs("The script has already been stopped. Save a fix, or press Ctrl-C again to leave.\n",
              stderr);
    }
}

static gnn_status keep_watch(Watch *w, gnn_shell *shell, const gnn_run_options *options,
                             gnn_error *error) {
    const CommandLine *line = w->console.line;
    if (!line->quiet) fprintf(stderr, "watching %s; Ctrl-C leaves\n", line->script);
    for (bool is_stuck = false, is_first = true; is_first || wait_for_save(w, is_stuck);
         is_first = false) {
        watcher_reset(&w->watcher);
        watcher_add(&w->watcher, line->script);
        gnn_run_result result = {.size = sizeof result};
        double start = seconds_now();
        gnn_status status = console_end_run(
            &w->console, gnn_shell_run(shell, line->script, options, &result, error));
        if (w->watcher.failure.status) return (*error = w->watcher.failure).status;
        // Before anything is printed, so that a Ctrl-C in answer to it counts.
        bool was_interrupted = status && is_interrupted();
        if (was_interrupted) forget_interrupt();
        is_stuck =
            status == GNN_ERROR_STOPPED && !was_interrupted && !watcher_has_changed(&w->watcher);
        if (!status && add_row(w, &result, seconds_now() - start, error)) return error->status;
        // An error may be that of a file which was half written.
        if (!status || watcher_has_changed(&w->watcher)) continue;
        if (was_interrupted)
            fail(error, GNN_ERROR_STOPPED,
                 "stopped; save to train again, or press Ctrl-C again to leave");
        print_error("", error);
        w->needs_heading = true;
    }
    return GNN_OK;
}

gnn_status watch(const CommandLine *line, gnn_shell *shell, gnn_error *error) {
    Watch w = {.rows = 0};
    if (watcher_open(&w.watcher, error)) return error->status;
    gnn_run_options options = console_open(&w.console, line, true);
    w.console.owner = &w;
    options.should_stop = should_stop;
    options.note_file = note_file;
    catch_interrupts(CATCH_TO_STOP);
    gnn_status status = keep_watch(&w, shell, &options, error);
    watcher_close(&w.watcher);
    return status;
}
