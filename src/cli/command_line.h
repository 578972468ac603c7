#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "gnnrun.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };
enum { MAX_BENCH_WIDTHS = 64, MAX_SWEEPS = 16, MAX_SETTINGS = 100000 };

typedef enum Command {
    RUN,
    REPL,
    PREDICT,
    INFO,
    TILES,
    BENCH,
    CONVERT,
    PARTITION,
    FETCH,
    COMMAND_COUNT
} Command;

typedef struct CommandLine {
    Command command;
    int wants_help, wants_version;
    const char *script, *model, *dataset, *pairs;
    const char *destination; // of predict, convert or partition; a run has run.output
    int parts, top;
    int json, csv, quiet, watch, interactive, offline;
    char *sweeps[MAX_SWEEPS]; // each "name=a,b"
    int sweep_count;
    bool resumes; // though it may not say from what
    gnn_host host;
    gnn_dataset_options data;
    gnn_run_options run;
    gnn_compute_options compute;
    int widths[MAX_BENCH_WIDTHS];
    int width_count;
    int tile_height, tile_width;
} CommandLine;

bool changes_the_dataset(const CommandLine *line);

Command command_of(int argc, char **argv);

// Says what is wrong on standard error, and returns false. The name=value arguments are moved to
// the front of argv, where run.arguments points.
bool parse_command_line(int argc, char **argv, CommandLine *line);

// Fills in the error, and returns the status.
gnn_status fail(gnn_error *error, gnn_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
