// The commands and their options. These tables give the parser, --help, the man page, bash's
// completion and the manual's page of options; `./dev generate` rewrites the last three.
#pragma once

#include "cli/command_line.h"

// How an option's value is read, and so the type of its field.
typedef enum Reader {
    READ_FLAG,    // an int, set to 1
    READ_FLAG_64, // an int64_t, set to 1
    READ_TEXT,
    READ_LIST,   // a text with commas, which may be given only once
    READ_INT,    // at least the option's `least`
    READ_INT_64, // the same, as an int64_t
    READ_SEED,   // any uint64_t
    READ_RESUME, // these four have a form of their own
    READ_SWEEP,
    READ_TILE,
    READ_WIDTHS,
} Reader;

typedef struct Option {
    const char *name;  // NULL for a heading, which is then in `help`
    const char *value; // as the help shows it; NULL for a flag, and in brackets if it is optional
    size_t offset, bytes; // of its field in a CommandLine
    Reader reader;
    unsigned commands; // that take it, as a bit for each
    int least;
    char letter; // of its short form, or 0
    const char *help;
    const char *choices; // that completion offers, with spaces between them
    const char *page;    // of the manual, that tells more
} Option;

typedef struct Usage {
    const char *name, *arguments, *about;
} Usage;

enum { MAX_OPTIONS = 100 };

extern const Option OPTIONS[MAX_OPTIONS]; // up to the first without `help`
extern const Usage USAGES[COMMAND_COUNT];

static inline bool takes_option(Command command, const Option *option) {
    return option->commands >> command & 1;
}

void print_usage(FILE *stream, Command command);
