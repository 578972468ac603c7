// Datasets that are named as collection/name, and downloaded once into the data folder.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "cli/command_line.h"

// The path to open for a dataset's name, after any download. A name that is no collection's, and
// not in the data folder, is its own path unless it `must_be_published`.
gnn_status find_dataset(const char *name, bool must_be_published, const CommandLine *line,
                        char path[PATH_MAX], gnn_error *error);

// Adds to the message about a dataset that did not open, if it is one that can be downloaded.
void tell_how_to_replace(const char *name, const char *path, gnn_error *error);
