// A sweep's settings and their results.
#pragma once

#include "cli/command_line.h"

typedef struct Axis {
    const char *name;
    char **arguments; // "name=value"
    int count;
} Axis;

typedef struct Setting {
    int number; // in the order of trying, which tells its values
    gnn_run_result result;
    char *failure; // or NULL
} Setting;

typedef struct Sweep {
    const CommandLine *line;
    Axis axes[MAX_SWEEPS];
    Setting *settings;
    int count, tried;
} Sweep;

const char *argument_of(const Sweep *sweep, const Setting *setting, int axis);

// Those that were tried, in their present order: as a table, CSV or JSON.
gnn_status print_sweep(const Sweep *sweep, gnn_error *error);
