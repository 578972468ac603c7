#include "cli/editor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, LONGEST_WORD = 256 };

static Editor *editor_of(EditLine *line) {
    void *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *prompt(EditLine *line) {
    return editor_of(line)->is_continuing ? "...> " : "gnn> ";
}

typedef struct Matches {
    int count, widest;
    char shared[LONGEST_WORD]; // the start of them all
    int column, columns;       // while they are listed
} Matches;

static void note_match(void *user, const char *name) {
    Matches *m = user;
    if (!m->count++) snprintf(m->shared, sizeof m->shared, "%s", name);
    size_t same = 0;
    while (m->shared[same] && m->shared[same] == name[same]) same++;
    m->shared[same] = '\0';
    if ((int)strlen(name) > m->widest) m->widest = (int)strlen(name);
}

static void list_match(void *user, const char *name) {
    Matches *m = user;
    printf("%s%-*s", m->column++ % m->columns ? "  " : "\n", m->widest, name);
}

static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const LineInfo *info = el_line(line);
    int length = (int)(info->cursor - info->buffer), typed = 0;
    // A tab in pasted text indents.
    if (!length || isspace((unsigned char)info->cursor[-1]))
        return el_insertstr(line, "  ") ? CC_ERROR : CC_REFRESH;
    char text[LONGEST_WORD];
    if (length >= LONGEST_WORD) length = LONGEST_WORD - 1;
    snprintf(text, sizeof text, "%.*s", length, info->cursor - length);
    while (typed < length &&
           (isalnum((unsigned char)text[length - typed - 1]) || text[length - typed - 1] == '_'))
        typed++;
    gnn_shell *shell = editor_of(line)->shell;
    Matches m = {0};
    if (gnn_shell_complete(shell, text, note_match, &m, NULL) || !m.count) return CC_ERROR;
    if ((int)strlen(m.shared) > typed)
        return el_insertstr(line, m.shared + typed) ? CC_ERROR : CC_REFRESH;
    if (m.count == 1) return CC_NORM;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    m.columns = (size.ws_col ? size.ws_col : 80) / (m.widest + 2);
    if (!m.columns) m.columns = 1;
    gnn_shell_complete(shell, text, list_match, &m, NULL);
    putchar('\n');
    return CC_REDISPLAY;
}

// Makes the folders on the way. Without a home, there is no path and nothing is kept.
static void find_history(char path[PATH_MAX]) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state) {
        snprintf(path, PATH_MAX, "%s/gnnrun/history", state);
    } else if (home && *home) {
        snprintf(path, PATH_MAX, "%s/.local/state/gnnrun/history", home);
    }
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

gnn_status editor_open(Editor *editor, gnn_shell *shell, gnn_error *error) {
    *editor = (Editor){.shell = shell};
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) return GNN_OK;
    EditLine *line = editor->line = el_init("gnnrun", stdin, stdout, stderr);
    editor->history = history_init();
    if (!line || !editor->history) return fail(error, GNN_ERROR_MEMORY, "out of memory");
    HistEvent event;
    find_history(editor->history_path);
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    history(editor->history, &event, H_LOAD, editor->history_path);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_HIST, history, editor->history);
    el_set(line, EL_ADDFN, "complete", "Complete a name", complete);
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(line, NULL);
    return GNN_OK;
}

void editor_close(Editor *editor) {
    if (editor->line) el_end(editor->line);
    if (editor->history) history_end(editor->history);
    free(editor->piped);
}

const char *editor_read(Editor *editor, bool is_continuing) {
    if (!editor->line) {
        clearerr(stdin);
        return getline(&editor->piped, &editor->piped_bytes, stdin) < 0 ? NULL : editor->piped;
    }
    editor->is_continuing = is_continuing;
    int count;
    const char *text = el_gets(editor->line, &count);
    if (!text || !text[strspn(text, " \t\r\n")]) return text;
    HistEvent event;
    history(editor->history, &event, H_ENTER, text);
    history(editor->history, &event, H_SAVE, editor->history_path);
    return text;
}
