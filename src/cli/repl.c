// The prompt.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/editor.h"
#include "cli/interrupt.h"
#include "cli/modes.h"

typedef struct Input {
    char *text; // its lines so far
    size_t length;
} Input;

static bool add_line(Input *input, const char *line) {
    size_t length = strlen(line);
    char *longer = realloc(input->text, input->length + length + 1);
    if (!longer) return false;
    memcpy(longer + input->length, line, length + 1);
    *input = (Input){longer, input->length + length};
    return true;
}

static bool asks_to_leave(const char *line) {
    char word[8], more;
    return sscanf(line, " %7s %c", word, &more) == 1 &&
           (!strcmp(word, "exit") || !strcmp(word, "quit") || !strcmp(word, "exit()") ||
            !strcmp(word, "quit()"));
}

static gnn_status converse(const CommandLine *line, Editor *editor, Input *input,
                           gnn_error *error) {
    Console console;
    gnn_run_options options = console_open(&console, line, false);
    bool is_typed = isatty(STDIN_FILENO);
    int failures = 0;
    if (is_typed && !line->quiet)
        fprintf(stderr, "gnnrun %s. help() tells what to type, and Ctrl-D leaves.\n",
                gnn_version());
    for (bool has_ended = false; !has_ended;) {
        forget_interrupt();
        catch_interrupts(CATCH_AT_REST);
        const char *text = editor_read(editor, input->length > 0);
        catch_interrupts(CATCH_AT_WORK);
        if (!text && is_typed) putchar('\n');
        if (is_interrupted() && !is_typed) return fail(error, GNN_ERROR_STOPPED, "stopped");
        if (is_interrupted()) input->length = 0;
        if (is_interrupted()) continue;
        has_ended = !text || (!input->length && asks_to_leave(text));
        if (!has_ended && !add_line(input, text))
            return fail(error, GNN_ERROR_MEMORY, "out of memory");
        if (!input->length) continue;
        int is_unfinished = 0;
        gnn_status status = gnn_shell_eval(editor->shell, input->text, &options,
                                           has_ended ? NULL : &is_unfinished, error);
        if (console_end_run(&console, status)) print_error("", error);
        failures += status != GNN_OK;
        if (!is_unfinished) input->length = 0;
    }
    if (is_typed || !failures) return GNN_OK;
    return fail(error, GNN_ERROR_SCRIPT, "the input had %d error%s", failures,
                failures == 1 ? "" : "s");
}

gnn_status repl(const CommandLine *line, gnn_shell *shell, gnn_error *error) {
    Editor editor;
    Input input = {0};
    gnn_status status = editor_open(&editor, shell, error);
    if (!status) status = converse(line, &editor, &input, error);
    editor_close(&editor);
    free(input.text);
    return status;
}
