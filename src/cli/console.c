#include "cli/console.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/results.h"

static bool is_terminal(FILE *stream) {
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

bool has_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(stream) && !(refusal && *refusal);
}

// Under --json and --csv, standard output holds those alone.
static void write_text(void *user, gnn_text_kind kind, const char *text) {
    Console *console = user;
    const CommandLine *line = console->line;
    bool is_muted = line->quiet || (console->is_brief && console->has_trained);
    if (kind == GNN_TEXT_PROGRESS && is_muted &&
        strncmp(text, "warning: ", strlen("warning: ")) != 0)
        return;
    bar_erase(&console->bar);
    FILE *stream = kind == GNN_TEXT_REPORT && !line->json && !line->csv ? stdout : messages();
    // A saved model's script is not the user's own, so it gets no say over the terminal.
    line->command == PREDICT ? print_text(stream, text, true) : (void)fputs(text, stream);
    fputc('\n', stream);
    fflush(stream);
}

static void show_epoch(void *user, const gnn_epoch *epoch) {
    Console *console = user;
    console->has_trained = true;
    if (!console->has_bar) return;
    bar_advance(&console->bar, epoch);
    if (!console->is_brief && epoch->runs == 1 && epoch->epoch == epoch->epochs)
        bar_leave(&console->bar);
}

static gnn_answer should_stop(void *user) {
    const Console *console = user;
    return !is_interrupted() ? GNN_GO_ON : console->is_brief ? GNN_ABANDON : GNN_STOP;
}

gnn_run_options console_open(Console *console, const CommandLine *line, bool is_brief) {
    *console = (Console){line, is_brief, .has_bar = is_terminal(messages()) && !line->quiet,
                         .bar.has_colour = has_colour(messages())};
    gnn_run_options options = line->run;
    options.user = console;
    options.write_text = write_text;
    options.should_stop = should_stop;
    if (console->has_bar || is_brief) options.show_epoch = show_epoch;
    return options;
}

gnn_status console_end_run(Console *console, gnn_status status) {
    bar_erase(&console->bar);
    console->bar.last.size = 0;
    console->has_trained |= !status;
    return status;
}

void print_error(const char *prefix, const gnn_error *error) {
    bool is_red = has_colour(messages()) && error->status != GNN_ERROR_STOPPED;
    if (is_interrupted() && is_terminal(messages())) fputs("\r\033[K", messages()); // the echoed ^C
    fprintf(messages(), "%s%s", is_red ? "\033[31m" : "", prefix);
    print_text(messages(), error->message, true);
    fputs(is_red ? "\033[0m\n" : "\n", messages());
}
