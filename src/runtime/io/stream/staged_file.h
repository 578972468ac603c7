// A file that replaces its destination in one step, or not at all.
#pragma once

#include <stdio.h>

#include "runtime/base/text.h"

typedef struct StagedFile {
    const char *name; // as the user gave it
    char *destination, *temporary;
    FILE *stream;
    gnn_error *error;
} StagedFile;

// Opens a temporary file beside the destination. Call staged_discard whatever happens.
gnn_status staged_open(StagedFile *file, Pool *pool, const char *path);

// Checks that all that was written is on the disk.
gnn_status staged_finish(StagedFile *file);
gnn_status staged_commit(StagedFile *file);

// Finishes and commits the file unless `status` is a failure, and then discards it.
gnn_status staged_close(StagedFile *file, gnn_status status);

// Whether two open staged files would replace the same file.
bool have_one_destination(const StagedFile *a, const StagedFile *b);

// Removes the temporary file, unless it was committed. Accepts a zeroed StagedFile.
void staged_discard(StagedFile *file);

// Fails if both paths, either of which may be NULL, lead to one file.
gnn_status protect_input(const char *destination, const char *input, gnn_error *error);
