// The commands and their options, for the parser and for --help.
#pragma once

#include "cli/command_line.h"

typedef struct Option {
    const char *name; // NULL: a heading, or after the last
    int letter;
    const char *value, *help; // no value: a flag
} Option;

typedef struct Usage {
    const char *name, *arguments;
    const char *letters; // of the options that it takes
    const char *about;
} Usage;

enum { MAX_OPTIONS = 80 };

extern const Option OPTIONS[MAX_OPTIONS];
extern const Usage USAGES[COMMAND_COUNT];

void print_usage(FILE *stream, Command command);
