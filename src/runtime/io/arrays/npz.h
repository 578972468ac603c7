// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <stdbool.h>

#include "runtime/base/text.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/stream/files.h"

// Where an array is to go.
typedef struct Destination {
    Array *array; // which starts out empty; NULL for one that is not wanted
    Element element;
    const char **fault; // if not NULL, an unreadable array is listed as unused, and this says why
    bool is_mapped, may_borrow;
} Destination;

typedef struct Chooser {
    gnn_status (*choose)(void *state, const char *name, Destination *destination);
    void *state;
} Chooser;

// Reads the arrays that the chooser wants into the pool, and lists the others' names in `unused`.
// If `file` is NULL, the arrays are all the .npy files in `files`, or the caller's own.
gnn_status npz_read(Pool *pool, Files *files, File *file, Chooser chooser, Text *unused);
