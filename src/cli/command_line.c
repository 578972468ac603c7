#include "cli/command_line.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/job.h"
#include "cli/options.h"

gnn_status fail(gnn_error *error, gnn_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error->status = status;
}

__attribute__((format(printf, 1, 2))) static bool refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("gnnrun: ", messages());
    vfprintf(messages(), format, arguments);
    fputs("\nSee gnnrun --help.\n", messages());
    va_end(arguments);
    return false;
}

// Reads digits, up to the first other character.
static bool read_digits(const char **text, uint64_t least, uint64_t most, uint64_t *number) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0 && *number >= least && *number <= most;
}

static bool read_number(const char *name, uint64_t least, uint64_t most, uint64_t *number) {
    const char *text = optarg;
    if (read_digits(&text, least, most, number) && !*text) return true;
    return refuse("--%s takes a whole number from %llu to %llu, not '%s'", name,
                  (unsigned long long)least, (unsigned long long)most, optarg);
}

static bool read_widths(CommandLine *line) {
    const char *text = optarg;
    uint64_t width;
    line->width_count = 0;
    while (line->width_count < MAX_BENCH_WIDTHS && read_digits(&text, 1, INT_MAX, &width)) {
        line->widths[line->width_count++] = (int)width;
        if (!*text) return true;
        if (*text++ != ',') break;
    }
    return refuse("--widths takes up to %d widths, such as 16,64,256, not '%s'", MAX_BENCH_WIDTHS,
                  optarg);
}

static bool read_tile(CommandLine *line) {
    const char *text = optarg;
    uint64_t height, width;
    if (!read_digits(&text, 1, INT_MAX, &height) || tolower((unsigned char)*text++) != 'x' ||
        !read_digits(&text, 1, INT_MAX, &width) || *text) {
        return refuse("--tile takes a height and a width, such as 16x8, not '%s'", optarg);
    }
    line->tile_height = (int)height;
    line->tile_width = (int)width;
    return true;
}

static bool read_sweep(CommandLine *line) {
    if (line->sweep_count == MAX_SWEEPS) return refuse("at most %d names can be swept", MAX_SWEEPS);
    line->sweeps[line->sweep_count++] = optarg;
    return true;
}

static bool read_option(CommandLine *line, const Option *option) {
    void *field = (char *)line + option->offset;
    uint64_t number = 1;
    bool is_int = option->reader == READ_INT || option->reader == READ_INT_64;
    if (is_int && !read_number(option->name, (uint64_t)option->least, INT_MAX, &number))
        return false;
    // A second --drop must not undo the first.
    if (option->reader == READ_LIST && *(const char **)field)
        return refuse("give --%s once, with commas between its items", option->name);
    switch (option->reader) {
    case READ_FLAG:
    case READ_INT: *(int *)field = (int)number; break;
    case READ_FLAG_64:
    case READ_INT_64: *(int64_t *)field = (int64_t)number; break;
    case READ_LIST:
    case READ_TEXT: *(const char **)field = optarg; break;
    case READ_SEED: return read_number(option->name, 0, UINT64_MAX, field);
    case READ_RESUME: line->resumes = true, line->run.resume = optarg; break;
    case READ_SWEEP: return read_sweep(line);
    case READ_TILE: return read_tile(line);
    case READ_WIDTHS: return read_widths(line);
    }
    return true;
}

// getopt takes abbreviations, and each one would break when a later option shares its letters.
static bool is_spelt_out(const char *word, const char *name) {
    size_t length = strlen(name);
    return strncmp(word + 2, name, length) == 0 && (!word[2 + length] || word[2 + length] == '=');
}

static bool read_word(CommandLine *line, char *word, char **arguments, int *argument_count) {
    const char **subject = line->command == RUN       ? &line->script
                           : line->command == PREDICT ? &line->model
                                                      : &line->dataset;
    if (*subject && line->command == CONVERT) subject = &line->destination;
    if (!*subject) {
        *subject = word;
    } else if (line->command == RUN && strchr(word, '=')) {
        arguments[(*argument_count)++] = word;
    } else if (line->command == PREDICT && strchr(word, '=')) {
        return refuse("predict takes no '%s', since a saved model has its own arguments", word);
    } else {
        return refuse("'%s' is one argument too many%s", word,
                      line->command == RUN || line->command == PREDICT
                          ? "; a dataset follows --dataset"
                          : "");
    }
    return true;
}

enum { FIRST_CODE = 256 }; // that getopt returns for an option without a short form

static int code_of(const Option *option) {
    return option->letter ? option->letter : FIRST_CODE + (int)(option - OPTIONS);
}

static void list_options(struct option list[MAX_OPTIONS], char letters[MAX_OPTIONS]) {
    letters = stpcpy(letters, "-:");
    for (const Option *option = OPTIONS; option->help; option++) {
        int kind = !option->value          ? no_argument
                   : *option->value == '[' ? optional_argument
                                           : required_argument;
        if (option->name) *list++ = (struct option){option->name, kind, NULL, code_of(option)};
        if (option->letter) *letters++ = option->letter;
    }
    *list = (struct option){0};
    *letters = '\0';
}

// getopt finds an optional value only after "=".
static void take_optional_value(int argc, char **argv, const CommandLine *line) {
    const char *next = optind < argc ? argv[optind] : "-";
    if (!optarg && line->script && *next != '-' && !strchr(next, '=')) optarg = argv[optind++];
}

static bool read_arguments(int argc, char **argv, CommandLine *line) {
    struct option options[MAX_OPTIONS];
    char letters[MAX_OPTIONS];
    list_options(options, letters);
    int argument_count = 0;
    opterr = 0;
    for (int at = optind, index = -1, letter;
         (letter = getopt_long(argc, argv, letters, options, &index)) != -1;
         at = optind, index = -1) {
        if (letter == 1) {
            if (!read_word(line, optarg, argv, &argument_count)) return false;
            continue;
        }
        if (letter == ':') return refuse("%s needs a value", argv[at]);
        if (letter == '?') return refuse("unknown option %s", argv[at]);
        const Option *option = OPTIONS;
        while (code_of(option) != letter) option++;
        const char *name = option->name;
        if (index >= 0 && name && !is_spelt_out(argv[at], name)) {
            return refuse("unknown option %s; did you mean --%s?", argv[at], name);
        }
        if (!takes_option(line->command, option))
            return refuse("--%s does not apply to this command", name);
        if (option->value && *option->value == '[') take_optional_value(argc, argv, line);
        if (!read_option(line, option)) return false;
        if (line->wants_help || line->wants_version) return true;
    }
    while (optind < argc) { // after "--"
        if (!read_word(line, argv[optind++], argv, &argument_count)) return false;
    }
    argv[argument_count] = NULL;
    line->run.arguments = (const char *const *)argv;
    return true;
}

static bool check_modes(const CommandLine *line) {
    const gnn_run_options *run = &line->run;
    const char *repeats = line->watch ? "--watch" : line->sweep_count ? "--sweep" : NULL;
    if (line->watch && line->sweep_count) return refuse("--watch cannot be combined with --sweep");
    if (line->watch && line->interactive) return refuse("--watch cannot be combined with -i");
    if (repeats && (line->resumes || run->checkpoint))
        return refuse("%s has no checkpoints, since it trains more than one model", repeats);
    if (line->csv && !line->sweep_count)
        return refuse(
            "--csv is for the table of --sweep; --output FILE.csv writes a model's output");
    if (run->partial && !run->load) return refuse("--partial needs --load FILE");
    if (run->weights_only && !run->load) return refuse("--weights-only needs --load FILE");
    if (line->csv && line->json) return refuse("choose --csv or --json");
    if (run->checkpoint_every && !run->checkpoint)
        return refuse("--checkpoint-every needs --checkpoint FILE");
    if (line->resumes && !run->resume && !run->checkpoint && !run->save)
        return refuse(
            "--resume needs a checkpoint's name, or the --checkpoint or --save that wrote it");
    return true;
}

bool changes_the_dataset(const CommandLine *line) {
    gnn_dataset_options given = line->data, none = GNN_DATASET_OPTIONS_INIT;
    for (const Option *option = OPTIONS; option->help; option++) {
        size_t at = option->offset - offsetof(CommandLine, data);
        if (at < sizeof given &&
            memcmp((char *)&given + at, (char *)&none + at, option->bytes) != 0)
            return true;
    }
    return false;
}

static bool check_prompt(const CommandLine *line) {
    if (line->dataset || !changes_the_dataset(line)) return true;
    return refuse("those options need --dataset; at the prompt, gnn.dataset takes them");
}

Command command_of(int argc, char **argv) {
    for (Command known = REPL; argc > 1 && known < COMMAND_COUNT; known++) {
        if (strcmp(argv[1], USAGES[known].name) == 0) return known;
    }
    return RUN;
}

bool parse_command_line(int argc, char **argv, CommandLine *line) {
    *line = (CommandLine){.command = command_of(argc, argv),
                          .host = GNN_HOST_INIT,
                          .data = GNN_DATASET_OPTIONS_INIT,
                          .run = GNN_RUN_OPTIONS_INIT,
                          .compute = GNN_COMPUTE_OPTIONS_INIT,
                          .widths = {16, 64, 256},
                          .width_count = 3,
                          .tile_height = 16,
                          .tile_width = 8};
    line->run.compute = &line->compute;
    line->data.host = &line->host;
    if (argc < 2) {
        print_usage(messages(), RUN);
        return false;
    }
    const char *command = argv[1];
    optind = line->command == RUN ? 1 : 2;
    if (!read_arguments(argc, argv, line)) return false;
    if (line->wants_help || line->wants_version) return true;
    line->data.dtype = line->compute.dtype;
    if (line->command == RUN) line->run.output = line->destination;
    if (line->command == REPL) return check_prompt(line);
    if (!check_modes(line)) return false;
    if (line->command == RUN && !line->script) return refuse("name a model script");
    if (line->command == PREDICT && !(line->model && line->dataset && line->destination))
        return refuse("name a saved model, a dataset and a file to write, as in 'gnnrun predict "
                      "model.safetensors --dataset new-data --output predictions.csv'");
    if (line->command == CONVERT && !line->destination)
        return refuse(
            "name a dataset and a file to write, as in 'gnnrun convert edges.csv graph.npz'");
    if (line->command == PARTITION && !(line->dataset && line->parts && line->destination))
        return refuse("name a dataset, a count and a folder, as in 'gnnrun partition cora --parts "
                      "4 --output parts'");
    if (line->dataset) return true;
    if (line->command == FETCH)
        return refuse("name a dataset, as in 'gnnrun fetch planetoid/cora'");
    if (line->command == RUN) return refuse("name a dataset, as in --dataset cora");
    return refuse("name a dataset, as in 'gnnrun %s cora'", command);
}
