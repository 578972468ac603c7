// --sweep: trains with every combination of some arguments, and ranks them by validation.
#include "cli/sweep.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/modes.h"
#include "cli/results.h"

static gnn_status out_of_memory(gnn_error *error) {
    return fail(error, GNN_ERROR_MEMORY, "out of memory");
}

static char *trimmed(char *text) {
    while (isspace((unsigned char)*text)) text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

// It cuts the text up.
static gnn_status read_axis(char *text, Axis *axis, gnn_error *error) {
    char *values = strchr(text, '=');
    if (!values) return fail(error, GNN_ERROR_USAGE, "--sweep takes name=a,b,..., not '%s'", text);
    *values++ = '\0';
    axis->name = trimmed(text);
    if (!(axis->arguments = calloc(strlen(values) + 1, sizeof(char *))))
        return out_of_memory(error);
    for (char *value; (value = strsep(&values, ","));) {
        value = trimmed(value);
        if (!*value)
            return fail(error, GNN_ERROR_USAGE, "--sweep %s has an empty value", axis->name);
        size_t bytes = strlen(axis->name) + strlen(value) + 2;
        char *argument = axis->arguments[axis->count++] = malloc(bytes);
        if (!argument) return out_of_memory(error);
        snprintf(argument, bytes, "%s=%s", axis->name, value);
        for (int i = 0; i + 1 < axis->count; i++) {
            if (strcmp(axis->arguments[i], argument) == 0)
                return fail(error, GNN_ERROR_USAGE, "--sweep has %s twice", argument);
        }
    }
    return GNN_OK;
}

static gnn_status read_axes(Sweep *s, gnn_error *error) {
    s->count = 1;
    for (int a = 0; a < s->line->sweep_count; a++) {
        gnn_status status = read_axis(s->line->sweeps[a], &s->axes[a], error);
        if (status) return status;
        if (s->line->run.epochs >= 0 && strcmp(trimmed(s->line->sweeps[a]), "epochs") == 0)
            return fail(error, GNN_ERROR_USAGE, "--epochs would overrule the sweep over epochs");
        if ((long long)s->count * s->axes[a].count > MAX_SETTINGS)
            return fail(error, GNN_ERROR_USAGE, "a sweep may have %d settings, and this has more",
                        MAX_SETTINGS);
        s->count *= s->axes[a].count;
    }
    s->settings = calloc((size_t)s->count + 1, sizeof *s->settings);
    return s->settings ? GNN_OK : out_of_memory(error);
}

// The last axis changes fastest.
const char *argument_of(const Sweep *sweep, const Setting *setting, int axis) {
    int number = setting->number;
    // NOLINTBEGIN(clang-analyzer-core.DivideZero): an axis has at least one value
    for (int a = sweep->line->sweep_count - 1; a > axis; a--) number /= sweep->axes[a].count;
    return sweep->axes[axis].arguments[number % sweep->axes[axis].count];
    // NOLINTEND(clang-analyzer-core.DivideZero)
}

static gnn_status train(const Sweep *s, gnn_shell *shell, gnn_run_options options, Setting *setting,
                        gnn_error *error) {
    size_t count = 0;
    while (options.arguments[count]) count++;
    const char **arguments = calloc(count + MAX_SWEEPS + 1, sizeof(char *));
    if (!arguments) return out_of_memory(error);
    memcpy(arguments, options.arguments, count * sizeof(char *));
    for (int a = 0; a < s->line->sweep_count; a++) arguments[count++] = argument_of(s, setting, a);
    options.arguments = arguments;
    setting->result.size = sizeof setting->result;
    gnn_status status = gnn_shell_run(shell, s->line->script, &options, &setting->result, error);
    free(arguments);
    return console_end_run(options.user, status);
}

static void announce(const Sweep *s, const Setting *setting, const char *outcome) {
    fprintf(messages(), "setting %d/%d:", setting->number + 1, s->count);
    for (int a = 0; a < s->line->sweep_count; a++)
        fprintf(messages(), " %s", argument_of(s, setting, a));
    fprintf(messages(), ": %s\n", outcome);
}

// A wrong command line or file would fail every setting, so it ends the sweep.
static gnn_status try_all(Sweep *s, gnn_shell *shell, gnn_run_options options, gnn_error *error) {
    for (; s->tried < s->count; s->tried++) {
        Setting *setting = &s->settings[s->tried];
        setting->number = s->tried;
        gnn_status status = train(s, shell, options, setting, error);
        bool ends = status == GNN_ERROR_USAGE || status == GNN_ERROR_FILE || is_interrupted();
        gnn_status ending = ends ? status : GNN_OK;
        gnn_error cause = *error;
        if (status && !ending && !(setting->failure = strdup(error->message)))
            ending = out_of_memory(&cause);
        // Only one rank may have had the signal.
        if (gnn_ranks_agree(s->line->data.ranks, ending, &cause)) return (*error = cause).status;
        const gnn_run_result *r = &setting->result;
        if (status || !s->line->quiet)
            announce(s, setting,
                     status ? error->message
                            : metric_cell(r->metric_name, r->val_metric, NAN).text);
    }
    return GNN_OK;
}

static double merit(const Setting *setting) {
    const gnn_run_result *r = &setting->result;
    if (setting->failure) return -INFINITY;
    return isnan(r->val_metric)       ? -1e300
           : is_error(r->metric_name) ? -r->val_metric
                                      : r->val_metric;
}

static int best_first(const void *left, const void *right) {
    const Setting *a = left, *b = right;
    return merit(a) > merit(b) ? -1 : merit(a) < merit(b) ? 1 : a->number - b->number;
}

static gnn_status check_results(const Sweep *s, gnn_error *error) {
    int failed = 0;
    for (const Setting *one = s->settings; one < s->settings + s->tried; one++) {
        failed += one->failure != NULL;
        if (one->failure || strcmp(one->result.metric_name, s->settings->result.metric_name) == 0)
            continue;
        return fail(error, GNN_ERROR_SCRIPT,
                    "the settings have the metrics '%s' and '%s', so their ranks mean nothing",
                    s->settings->result.metric_name, one->result.metric_name);
    }
    if (failed < s->tried && isnan(s->settings->result.val_metric))
        fputs("warning: there is no validation metric, so the settings are in the order given\n",
              messages());
    return failed ? fail(error, GNN_ERROR_SCRIPT, "%d of %d settings failed", failed, s->count)
                  : GNN_OK;
}

static gnn_answer abandon(void *user) {
    (void)user;
    return GNN_ABANDON;
}

// A run checks its paths first, so one that is abandoned at once tells of a wrong one.
static gnn_status check_paths(const Sweep *s, gnn_shell *shell, gnn_run_options options,
                              gnn_error *error) {
    if (!options.save && !options.output && !options.report && !options.log) return GNN_OK;
    options.should_stop = abandon;
    options.write_text = NULL;
    gnn_status status = train(s, shell, options, &(Setting){0}, error);
    return status == GNN_ERROR_USAGE || status == GNN_ERROR_FILE ? status : GNN_OK;
}

static gnn_status run_sweep(Sweep *s, gnn_shell *shell, gnn_error *error) {
    Console console;
    gnn_run_options whole = console_open(&console, s->line, true), bare = whole;
    bare.save = bare.output = bare.report = bare.log = bare.output_layer = NULL;
    gnn_status status = read_axes(s, error);
    if (!status) status = check_paths(s, shell, whole, error);
    if (status || !s->settings) return status;
    catch_interrupts(CATCH_TO_REPORT);
    status = try_all(s, shell, bare, error);
    qsort(s->settings, (size_t)s->tried, sizeof *s->settings, best_first);
    if (s->tried && print_sweep(s, error)) return error->status;
    if (status == GNN_ERROR_STOPPED && whole.save)
        return fail(error, status,
                    "stopped, so %s was not written; train the best setting alone for it",
                    whole.save);
    if (status) return status;
    // A seed gives the same bits again, which costs less than keeping every setting's files.
    bool is_wanted =
        whole.save || whole.output || whole.report || whole.log || s->line->interactive;
    Setting best = s->settings[0];
    whole.explain = whole.profile = 0;
    if (is_wanted && !best.failure && train(s, shell, whole, &best, error)) return error->status;
    return check_results(s, error);
}

gnn_status sweep(const CommandLine *line, gnn_shell *shell, gnn_error *error) {
    Sweep s = {.line = line};
    gnn_status status = run_sweep(&s, shell, error);
    for (int i = 0; i < s.tried; i++) free(s.settings[i].failure);
    free(s.settings);
    for (Axis *axis = s.axes; axis < s.axes + MAX_SWEEPS; axis++) {
        for (int i = 0; i < axis->count; i++) free(axis->arguments[i]);
        free(axis->arguments);
    }
    return status;
}
