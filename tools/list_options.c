// Prints the command's tables for tools/generate.py, a row in each line with tabs between the
// fields.
#include "cli/options.h"

static void print_field(const char *text) {
    putchar('\t');
    for (; text && *text; text++) putchar(*text == '\n' ? ' ' : *text);
}

int main(void) {
    for (const Usage *usage = USAGES; usage < USAGES + COMMAND_COUNT; usage++) {
        fputs("command", stdout);
        const char *fields[] = {usage->name, usage->arguments, usage->about};
        for (size_t i = 0; i < COUNT(fields); i++) print_field(fields[i]);
        putchar('\n');
    }
    for (const Option *option = OPTIONS; option->help; option++) {
        printf("option\t%u", option->commands);
        const char *fields[] = {option->name,    (char[]){option->letter, '\0'},
                                option->value,   option->help,
                                option->choices, option->page};
        for (size_t i = 0; i < COUNT(fields); i++) print_field(fields[i]);
        putchar('\n');
    }
    return 0;
}
