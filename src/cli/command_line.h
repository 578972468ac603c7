#pragma once

#include <stdbool.h>

#include "gnnrun.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, MAX_BENCH_WIDTHS = 64 };

typedef enum Command { RUN, INFO, TILES, BENCH, CONVERT, FETCH, HELP, VERSION } Command;

typedef struct CommandLine {
    Command command;
    const char *script, *dataset;
    const char *destination; // of convert
    bool json;
    gnn_dataset_options data;
    gnn_run_options run;
    gnn_compute_options compute;
    int widths[MAX_BENCH_WIDTHS];
    int width_count;
    int tile_height, tile_width;
} CommandLine;

extern const char USAGE[];

// Says what is wrong on standard error, and returns false. The name=value arguments are moved to
// the front of argv, where run.arguments points.
bool parse_command_line(int argc, char **argv, CommandLine *line);
