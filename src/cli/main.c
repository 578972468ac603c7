// The gnnrun command, a client of the public header.
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/collections.h"
#include "cli/console.h"
#include "cli/info.h"
#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/model_info.h"
#include "cli/modes.h"
#include "cli/options.h"
#include "cli/partition.h"
#include "cli/predict.h"
#include "cli/results.h"

static void print_counts(const Figure *figures, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%-11s %.0f\n", figures[i].name, figures[i].value);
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

static gnn_status run_once(const CommandLine *line, gnn_shell *shell, gnn_error *error) {
    Console console;
    gnn_run_options options = console_open(&console, line, false);
    // With nothing to keep, Ctrl-C need not wait for the epoch's end.
    if (options.save || options.checkpoint || line->interactive) catch_interrupts(CATCH_TO_SAVE);
    gnn_run_result result = {.size = sizeof result};
    if (console_end_run(&console, gnn_shell_run(shell, line->script, &options, &result, error)))
        return error->status;
    return print_result(line, &result, error);
}

static gnn_status locate(void *user, const char *name, char *path, size_t capacity,
                         gnn_error *error) {
    char found[PATH_MAX];
    if (find_dataset(name, false, user, found, error)) return error->status;
    snprintf(path, capacity, "%s", found);
    return GNN_OK;
}

static gnn_status use_shell(CommandLine *line, const gnn_dataset *dataset, gnn_error *error) {
    gnn_shell_options options = {sizeof options, &line->compute, .locate = locate, .user = line,
                                 .host = &line->host};
    gnn_shell *shell;
    gnn_status status = gnn_shell_open(dataset, &options, &shell, error);
    if (status) return status;
    if (line->command == RUN)
        status = (line->watch ? watch : line->sweep_count ? sweep : run_once)(line, shell, error);
    if (line->command == REPL || line->interactive) {
        if (status) print_error("gnnrun: ", error);
        line->json = line->csv = false;
        bool has_failed = status && !isatty(STDIN_FILENO); // at a terminal, it has been seen to
        status = repl(line, shell, error);
        if (!status && has_failed) status = fail(error, GNN_ERROR_SCRIPT, "the run had failed");
    }
    gnn_shell_close(shell);
    return status;
}

// The first rank downloads, and the others then find it there.
static gnn_status find_together(const CommandLine *line, char *path, gnn_error *error) {
    gnn_status status = GNN_OK;
    for (int turn = 0; turn < 2 && !status; turn++) {
        if (is_first_rank() == (turn == 0))
            status = find_dataset(line->dataset, line->command == FETCH, line, path, error);
        status = gnn_ranks_agree(line->data.ranks, status, error);
    }
    return status;
}

// Tables are then read with the roles that their columns had for that model.
static void name_saved_model(CommandLine *line) {
    static char own[PATH_MAX];
    gnn_run_options *run = &line->run;
    if (line->resumes && !run->resume) {
        snprintf(own, sizeof own, run->checkpoint ? "%s" : "%s.checkpoint",
                 run->checkpoint ? run->checkpoint : run->save);
        run->resume = own;
    }
    line->data.model = line->model                         ? line->model
                       : run->weights_only || run->partial ? NULL
                       : run->load                         ? run->load
                                                           : run->resume;
}

static gnn_status obey(CommandLine *line, gnn_error *error) {
    if (line->wants_help) print_usage(stdout, line->command);
    if (line->wants_version) printf("gnnrun %s\n", gnn_version());
    if (line->wants_help || line->wants_version) return GNN_OK;
    if (!line->dataset) return use_shell(line, NULL, error);
    if (line->data.ranks && (line->watch || line->interactive))
        return fail(error, GNN_ERROR_USAGE,
                    "--watch and -i are for a single process, not for ranks");
    if (line->command == INFO && is_model_file(line->dataset))
        return print_model_info(line, line->dataset, error);
    if (line->command == PREDICT && prepare_to_predict(line, error)) return error->status;
    name_saved_model(line);
    char path[PATH_MAX];
    gnn_status status = find_together(line, path, error);
    if (status) return status;
    if (line->command == FETCH) {
        puts(path);
        return GNN_OK;
    }
    gnn_dataset *dataset;
    line->data.shown_name = line->dataset;
    line->data.for_script = line->command == RUN;
    status = gnn_dataset_open_with(path, &line->data, &dataset, error);
    if (status == GNN_ERROR_DATA) tell_how_to_replace(line->dataset, path, error);
    if (status) return status;
    if (line->command == PREDICT) status = predict(line, dataset, error);
    if (line->command == RUN || line->command == REPL) status = use_shell(line, dataset, error);
    if (line->command == INFO) status = print_info(dataset, line->json, error);
    if (line->command == CONVERT) status = convert(line, dataset, error);
    if (line->command == PARTITION) status = partition(line, dataset, error);
    if (line->command == TILES) status = tiles(line, dataset, error);
    if (line->command == BENCH) status = bench(line, dataset, error);
    gnn_dataset_close(dataset);
    return status;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "");  // for the prompt and the bar
    signal(SIGXFSZ, SIG_IGN); // a write past `ulimit -f` then fails as one to a full disk does
    CommandLine line = {0};
    gnn_ranks *ranks = NULL;
    gnn_error error;
    gnn_status status = command_of(argc, argv) == RUN ? join_job(&ranks, &error) : GNN_OK;
    bool is_refused = !status && !parse_command_line(argc, argv, &line); // which has said why
    if (is_refused) status = fail(&error, GNN_ERROR_USAGE, "its command line is wrong");
    status = gnn_ranks_agree(ranks, status, &error);
    line.data.ranks = ranks;
    // A rank that has failed on its own answers the others' next agreement here.
    if (!status) status = gnn_ranks_agree(ranks, obey(&line, &error), &error);
    // Before any rank has ended, since a launcher then kills the others.
    if (status && !is_refused) print_error("gnnrun: ", &error);
    gnn_ranks_leave(ranks);
    if (status) {
        obey_interrupt();
        return status == GNN_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("gnnrun: cannot write the result");
        return EXIT_FAILED;
    }
    return 0;
}
