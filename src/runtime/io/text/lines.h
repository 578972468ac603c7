// A text's lines, however they end. A line break inside a quoted cell does not end one.
#pragma once

#include "runtime/io/stream/files.h"

typedef struct Lines {
    Pool *pool;
    Stream *stream;
    char *buffer;
    size_t start, end;
    int64_t most_bytes; // in a line
    bool is_at_end;
    int64_t number, next_number; // counted from 1
    bool lacks_last_break;
    bool ignores_quotes; // for a text that is no table
} Lines;

gnn_status lines_open(Lines *lines, Files *files, File *file);

// Gives the next line, or NULL at the end. The caller may change the line, and it lasts until the
// next call.
gnn_status lines_next(Lines *lines, char **line);
