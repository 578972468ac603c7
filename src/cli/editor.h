// Reads the prompt's lines: from a terminal with libedit's editing, history and completion.
#pragma once

#include <histedit.h>
#include <limits.h>

#include "cli/command_line.h"

typedef struct Editor {
    gnn_shell *shell;
    EditLine *line; // NULL where the input is no terminal
    History *history;
    char history_path[PATH_MAX];
    bool is_continuing;
    char *piped;
    size_t piped_bytes;
} Editor;

// It may not move. Call editor_close even if this fails.
gnn_status editor_open(Editor *editor, gnn_shell *shell, gnn_error *error);
void editor_close(Editor *editor);

// The next line, with its newline; or NULL at the end, or at Ctrl-C.
const char *editor_read(Editor *editor, bool is_continuing);
