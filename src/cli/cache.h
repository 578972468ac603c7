// The data folder. A download enters it only once it has opened as what was asked for.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "cli/command_line.h"

enum { MOST_FILES = 8 };

typedef struct Wanted {
    const char *name, *address;
    char folder[NAME_MAX]; // of its files, in the data folder and on a mirror
    int file_count;        // several open as their folder
    char files[MOST_FILES][NAME_MAX];
    const char *checksums[MOST_FILES]; // NULL where none is known
    const char *own_name;              // that its files give it, or NULL
    double nodes;                      // or 0
} Wanted;

bool exists(const char *path);
void in_data_folder(const char *name, char path[PATH_MAX]);

// Downloads those of its files that are not there, and gives the path to open.
gnn_status cache_dataset(const Wanted *wanted, const CommandLine *line, char path[PATH_MAX],
                         gnn_error *error);
