// Tells when any of some files is saved. It watches their folders, since many editors save by
// renaming.
#pragma once

#include "cli/command_line.h"

typedef struct Watched Watched;

typedef struct Watcher {
    int descriptor;
    Watched *files;
    bool has_changed;
    gnn_error failure; // to watch a file
} Watcher;

gnn_status watcher_open(Watcher *watcher, gnn_error *error);
void watcher_close(Watcher *watcher);

// Forgets the files, and that they changed.
void watcher_reset(Watcher *watcher);

// The file need not exist.
void watcher_add(Watcher *watcher, const char *path);

bool watcher_has_changed(Watcher *watcher);

// Until a file has changed and all is quiet again, or a signal comes.
void watcher_wait(Watcher *watcher);
