// Where a run's text and progress go.
#pragma once

#include "cli/bar.h"
#include "cli/command_line.h"

typedef struct Console {
    const CommandLine *line;
    bool is_brief; // of many runs: it tells of the data once, and then only warns
    bool has_trained, has_bar;
    Bar bar;
    void *owner;
} Console;

// Returns the command line's options for a run, with the console as the callbacks' `user`.
gnn_run_options console_open(Console *console, const CommandLine *line, bool is_brief);

// Whether the stream is a terminal that takes colours, and the user wants them.
bool has_colour(FILE *stream);

// Call this after a run, before printing anything. It returns the status.
gnn_status console_end_run(Console *console, gnn_status status);

void print_error(const char *prefix, const gnn_error *error);
