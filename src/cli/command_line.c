#include "cli/command_line.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char USAGE[] =
    "Usage:\n"
    "  gnnrun MODEL.lua --dataset NAME|PATH [options] [name=value ...]\n"
    "  gnnrun info DATASET [--json]\n"
    "  gnnrun convert DATASET OUT.npz\n"
    "  gnnrun fetch COLLECTION/NAME\n"
    "  gnnrun tiles DATASET [--tile 16x8] [--json]\n"
    "  gnnrun bench DATASET [--widths 16,64,256] [--json]\n"
    "\n"
    "A dataset is a file, a folder or an archive; one that ships (cora, citeseer, mutag); or one\n"
    "to download once (planetoid/cora, tu/NCI1, amazon/photo, coauthor/cs, ogb/ogbn-arxiv).\n"
    "name=value reaches the script in gnn.args.\n"
    "\n"
    "  --epochs N          replace the script's number; 0 only evaluates\n"
    "  --seed S            for initial weights, dropout and shuffling (0)\n"
    "  --runs N            repeat with seeds S, S + 1, ...\n"
    "  --folds K           stratified cross-validation\n"
    "  --split-seed S      for folds, and for a dataset without a split (0)\n"
    "  --load FILE         start from these weights: safetensors, or of torch.save\n"
    "  --save FILE         write the weights\n"
    "  --output FILE       write the model's output, as .npy or .csv\n"
    "  --json              print the result as one line of JSON\n"
    "  --explain           print the plan\n"
    "  --profile           print each step's time, GB/s and GFLOP/s\n"
    "\n"
    "For any dataset:\n"
    "  --drop-loops        leave out edges from a node to itself\n"
    "  --mirror            give every edge a reverse\n"
    "  --merge             join duplicate edges, adding up their weights\n"
    "  --features KIND     degree[:MOST], constant[:WIDTH], random:WIDTH, one-hot or attributes\n"
    "  --split NAME        a stored split, or seeded for 60/20/20 by --split-seed\n"
    "\n"
    "For runs and for bench:\n"
    "  --threads N         default: all cores, or OMP_NUM_THREADS\n"
    "  --device cpu|cuda   (cpu)\n"
    "  --dtype f32|f64|bf16\n"
    "  --kernels NAME      avx512, avx2, baseline or reference (the best that runs here)\n"
    "  --plan LIST         override the script's plan table: tiling=on,precision=tf32\n"
    "  --skip-passes LIST  plan without these passes, or without all\n"
    "\n"
    "  --help, --version\n";

static const struct option OPTIONS[] = {
    {"dataset", required_argument, NULL, 'd'},
    {"features", required_argument, NULL, 'F'},
    {"drop-loops", no_argument, NULL, 'O'},
    {"mirror", no_argument, NULL, 'M'},
    {"merge", no_argument, NULL, 'm'},
    {"split", required_argument, NULL, 'A'},
    {"epochs", required_argument, NULL, 'e'},
    {"seed", required_argument, NULL, 's'},
    {"runs", required_argument, NULL, 'r'},
    {"folds", required_argument, NULL, 'f'},
    {"split-seed", required_argument, NULL, 'S'},
    {"load", required_argument, NULL, 'l'},
    {"save", required_argument, NULL, 'v'},
    {"output", required_argument, NULL, 'o'},
    {"explain", no_argument, NULL, 'x'},
    {"profile", no_argument, NULL, 'p'},
    {"threads", required_argument, NULL, 't'},
    {"device", required_argument, NULL, 'D'},
    {"dtype", required_argument, NULL, 'T'},
    {"kernels", required_argument, NULL, 'k'},
    {"skip-passes", required_argument, NULL, 'P'},
    {"plan", required_argument, NULL, 'L'},
    {"tile", required_argument, NULL, 'i'},
    {"widths", required_argument, NULL, 'w'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {NULL, 0, NULL, 0},
};

// The letters of the options that each command takes.
static const struct {
    const char *name, *options;
} COMMANDS[] = {
    [RUN] = {"", "dFOMmAesrfSlvoxptDTkPLjhV"},
    [INFO] = {"info", "FOMmAjhV"},
    [TILES] = {"tiles", "OMmijhV"},
    [BENCH] = {"bench", "OMmtDTkPLwjhV"},
    [CONVERT] = {"convert", "FOMmATohV"},
    [FETCH] = {"fetch", "hV"},
};

__attribute__((format(printf, 1, 2))) static bool refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("gnnrun: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nSee gnnrun --help.\n", stderr);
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

static bool read_int(const char *name, int least, int *value) {
    uint64_t number = 0;
    bool read = read_number(name, (uint64_t)least, INT_MAX, &number);
    *value = (int)number;
    return read;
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

static bool read_option(CommandLine *line, int letter, const char *name) {
    gnn_run_options *run = &line->run;
    int epochs;
    switch (letter) {
    case 'd': line->dataset = optarg; break;
    case 'e':
        if (!read_int(name, 0, &epochs)) return false;
        run->epochs = epochs;
        break;
    case 's': return read_number(name, 0, UINT64_MAX, &run->seed);
    case 'S': return read_number(name, 0, UINT64_MAX, &run->split_seed);
    case 'r': return read_int(name, 1, &run->runs);
    case 'f': return read_int(name, 2, &run->folds);
    case 'l': run->load = optarg; break;
    case 'v': run->save = optarg; break;
    case 'o': *(line->command == CONVERT ? &line->destination : &run->output) = optarg; break;
    case 'x': run->explain = 1; break;
    case 'p': run->profile = 1; break;
    case 't': return read_int(name, 1, &line->compute.threads);
    case 'D': line->compute.device = optarg; break;
    case 'T': line->compute.dtype = line->data.dtype = optarg; break;
    case 'k': line->compute.kernels = optarg; break;
    case 'P': line->compute.skip_passes = optarg; break;
    case 'L':
        if (line->compute.plan) return refuse("give --plan once, with commas between the settings");
        line->compute.plan = optarg;
        break;
    case 'F': line->data.features = optarg; break;
    case 'O': line->data.drop_loops = 1; break;
    case 'M': line->data.mirror = 1; break;
    case 'm': line->data.merge = 1; break;
    case 'A': line->data.split = optarg; break;
    case 'i': return read_tile(line);
    case 'w': return read_widths(line);
    case 'j': line->json = true; break;
    default: line->command = letter == 'V' ? VERSION : HELP;
    }
    return true;
}

// getopt takes abbreviations, and each one would break when a later option shares its letters.
static bool is_spelt_out(const char *word, const char *name) {
    size_t length = strlen(name);
    return strncmp(word + 2, name, length) == 0 && (!word[2 + length] || word[2 + length] == '=');
}

static bool read_word(CommandLine *line, char *word, char **arguments, int *argument_count) {
    const char **subject = line->command == RUN ? &line->script : &line->dataset;
    if (*subject && line->command == CONVERT) subject = &line->destination;
    if (!*subject) {
        *subject = word;
    } else if (line->command == RUN && strchr(word, '=')) {
        arguments[(*argument_count)++] = word;
    } else {
        return refuse("'%s' is one argument too many%s", word,
                      line->command == RUN ? "; a dataset follows --dataset" : "");
    }
    return true;
}

static bool read_arguments(int argc, char **argv, CommandLine *line) {
    const char *allowed = COMMANDS[line->command].options;
    int argument_count = 0;
    opterr = 0;
    for (int at = optind, index = -1, letter;
         (letter = getopt_long(argc, argv, "-:h", OPTIONS, &index)) != -1;
         at = optind, index = -1) {
        if (letter == 1) {
            if (!read_word(line, optarg, argv, &argument_count)) return false;
            continue;
        }
        const char *name = index < 0 ? "help" : OPTIONS[index].name;
        if (letter == ':') return refuse("%s needs a value", argv[at]);
        if (letter == '?') return refuse("unknown option %s", argv[at]);
        if (index >= 0 && !is_spelt_out(argv[at], name)) {
            return refuse("unknown option %s; did you mean --%s?", argv[at], name);
        }
        if (!strchr(allowed, letter)) return refuse("--%s does not apply to this command", name);
        if (!read_option(line, letter, name)) return false;
        if (line->command == HELP || line->command == VERSION) return true;
    }
    while (optind < argc) { // after "--"
        if (!read_word(line, argv[optind++], argv, &argument_count)) return false;
    }
    argv[argument_count] = NULL;
    line->run.arguments = (const char *const *)argv;
    return true;
}

bool parse_command_line(int argc, char **argv, CommandLine *line) {
    *line = (CommandLine){.command = RUN,
                          .data = GNN_DATASET_OPTIONS_INIT,
                          .run = GNN_RUN_OPTIONS_INIT,
                          .compute = GNN_COMPUTE_OPTIONS_INIT,
                          .widths = {16, 64, 256},
                          .width_count = 3,
                          .tile_height = 16,
                          .tile_width = 8};
    line->run.compute = &line->compute;
    if (argc < 2) {
        fputs(USAGE, stderr);
        return false;
    }
    const char *command = argv[1];
    for (Command known = INFO; known <= FETCH; known++) {
        if (strcmp(command, COMMANDS[known].name) == 0) line->command = known;
    }
    optind = line->command == RUN ? 1 : 2;
    if (!read_arguments(argc, argv, line)) return false;
    if (line->command == HELP || line->command == VERSION) return true;
    if (line->command == RUN && !line->script) return refuse("name a model script");
    if (line->command == CONVERT && !line->destination)
        return refuse(
            "name a dataset and a file to write, as in 'gnnrun convert edges.csv graph.npz'");
    if (line->dataset) return true;
    if (line->command == FETCH)
        return refuse("name a dataset, as in 'gnnrun fetch planetoid/cora'");
    if (line->command == RUN) return refuse("name a dataset, as in --dataset cora");
    return refuse("name a dataset, as in 'gnnrun %s cora'", command);
}
