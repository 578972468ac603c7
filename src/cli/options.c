#include "cli/options.h"

#include <string.h>

// These give an option's field and its reader, and do not compile for a field of another type.
#define FIELD(reader, member, ...)                \
    _Generic((CommandLine){0}.member, __VA_ARGS__ \
             : offsetof(CommandLine, member)),    \
        sizeof(CommandLine){0}.member, reader
#define FLAG(member) FIELD(READ_FLAG, member, int)
#define FLAG_64(member) FIELD(READ_FLAG_64, member, int64_t)
#define TEXT(member) FIELD(READ_TEXT, member, const char *)
#define LIST(member) FIELD(READ_LIST, member, const char *)
#define INT(member) FIELD(READ_INT, member, int)
#define INT_64(member) FIELD(READ_INT_64, member, int64_t)
#define SEED(member) FIELD(READ_SEED, member, uint64_t)
#define OWN(reader) 0, 0, reader

#define IN(command) (1U << (command))
enum {
    IN_ALL = IN(COMMAND_COUNT) - 1,
    IN_READERS = IN_ALL & ~IN(FETCH), // of a dataset
    IN_TRAINERS = IN(RUN) | IN(REPL) | IN(INFO) | IN(CONVERT) |
                  IN(PARTITION), // or those that prepare for training
    IN_COMPUTERS = IN(RUN) | IN(REPL) | IN(PREDICT) | IN(BENCH),
};

const Option OPTIONS[MAX_OPTIONS] = {
    {.help = "Training"},
    {"epochs", "N", INT_64(run.epochs), IN(RUN),
     .help = "Replaces the script's number of epochs. With 0, the model is only evaluated."},
    {"seed", "S", SEED(run.seed), IN(RUN) | IN(REPL),
     .help = "Seeds the initial weights, dropout and shuffling. The default is 0.",
     .page = "command-line.md#reproducibility"},
    {"runs", "N", INT(run.runs), IN(RUN),
     .help = "Repeats the run with the seeds S, S + 1 and so on.", .least = 1},
    {"folds", "K", INT(run.folds), IN(RUN),
     .help = "Cross-validates over K stratified folds, in place of any stored split.", .least = 2,
     .page = "data.md#splits"},
    {"split-seed", "S", SEED(run.split_seed), IN(RUN) | IN(REPL),
     .help = "Seeds the folds, and the split of a dataset that has none. The default is 0.",
     .page = "data.md#splits"},
    {"sweep", "NAME=A,B", OWN(READ_SWEEP), IN(RUN),
     .help = "Tries each value of an argument, and ranks them. Give it again for more names.",
     .page = "interactive.md#sweeps"},
    {"watch", NULL, FLAG(watch), IN(RUN),
     .help = "Trains again whenever the script, or a file that it requires, is saved.",
     .page = "interactive.md#watching-a-script"},
    {"interactive", NULL, FLAG(interactive), IN(RUN), .help = "Opens the prompt after the run.",
     .letter = 'i', .page = "interactive.md#the-prompt"},
    {.help = "Files"},
    {"load", "FILE", TEXT(run.load), IN(RUN),
     .help = "Starts from a saved model, or from weights of safetensors or torch.save.",
     .page = "saved-models.md"},
    {"weights-only", NULL, FLAG_64(run.weights_only), IN(RUN),
     .help = "Loads by the tensors' names and shapes alone, and ignores the saved schema.",
     .page = "saved-models.md"},
    {"partial", NULL, FLAG_64(run.partial), IN(RUN),
     .help = "Loads only the tensors whose names and shapes fit. The others start afresh.",
     .page = "weights.md#loading-a-part"},
    {"save", "FILE", TEXT(run.save), IN(RUN),
     .help = "Writes the model. At Ctrl-C, it writes the best so far, and FILE.checkpoint.",
     .page = "saved-models.md"},
    {"output", "FILE", TEXT(destination), IN(RUN) | IN(PREDICT) | IN(CONVERT) | IN(PARTITION),
     .help = "Names the file or folder to write. A run writes its raw output, as .npy or .csv, or "
             "a force field's .xyz."},
    {"output-layer", "NAME", TEXT(run.output_layer), IN(RUN) | IN(PREDICT),
     .help = "Has --output write the rows that this layer gives, such as embeddings.",
     .page = "command-line.md#outputs"},
    {"log", "FILE", TEXT(run.log), IN(RUN),
     .help = "Writes a CSV file with each epoch's loss, learning rate and validation score.",
     .page = "command-line.md#logs"},
    {"report", "FILE", TEXT(run.report), IN(RUN),
     .help = "Writes an HTML page of curves, errors, embeddings and the plan.",
     .page = "interactive.md#reports"},
    {"checkpoint", "FILE", TEXT(run.checkpoint), IN(RUN),
     .help = "Writes a checkpoint every minute, at Ctrl-C and at the end.",
     .page = "interactive.md#stopping-and-going-on"},
    {"checkpoint-every", "N", INT_64(run.checkpoint_every), IN(RUN),
     .help = "Writes the checkpoint every N epochs instead.", .least = 1},
    {"resume", "[FILE]", OWN(READ_RESUME), IN(RUN),
     .help = "Goes on from a checkpoint; by default, the one that this command writes.",
     .page = "interactive.md#stopping-and-going-on"},
    {"top", "K", INT(top), IN(PREDICT),
     .help = "Lists the K best new links of each sender. The default is 10.", .least = 1,
     .page = "saved-models.md"},
    {"pairs", "FILE", TEXT(pairs), IN(PREDICT),
     .help = "Scores the pairs in a table; with --top, lists links only for its senders.",
     .page = "links.md#predictions"},
    {"parts", "N", INT(parts), IN(PARTITION), .help = "Makes N parts: one for each rank, or more.",
     .least = 1, .page = "distributed.md#partitions"},
    {.help = "The dataset"},
    {"dataset", "NAME|PATH", TEXT(dataset), IN(RUN) | IN(REPL) | IN(PREDICT),
     .help = "Names the graph or graphs.", .page = "data.md"},
    {"offline", NULL, FLAG(offline), IN_READERS,
     .help = "Fails rather than download a dataset that is not yet in the data folder.",
     .page = "data.md"},
    {"drop-loops", NULL, FLAG(data.drop_loops), IN_READERS,
     .help = "Leaves out the edges from a node to itself.", .page = "data.md#preparing"},
    {"mirror", NULL, FLAG(data.mirror), IN_READERS, .help = "Gives every edge a reverse.",
     .page = "data.md#preparing"},
    {"merge", NULL, FLAG(data.merge), IN_READERS,
     .help = "Joins duplicate edges, and adds up their weights.", .page = "data.md#preparing"},
    {"features", "KIND", TEXT(data.features), IN_TRAINERS | IN(PREDICT),
     .help = "Makes degree[:MOST], constant[:WIDTH], random:WIDTH, random-walk:K, one-hot or "
             "attributes.",
     .choices = "degree constant one-hot random:64 random-walk:16 attributes",
     .page = "data.md#preparing"},
    {"map-features", NULL, FLAG_64(data.map_features),
     IN(RUN) | IN(REPL) | IN(PREDICT) | IN(INFO) | IN(PARTITION),
     .help = "Leaves a folder's x.npy on the disk, for training on samples.",
     .page = "sampling.md#features-larger-than-memory"},
    {"split", "NAME", TEXT(data.split), IN_TRAINERS,
     .help = "Takes a stored split, 'all' for a run on each, or 'seeded' for a drawn 60/20/20.",
     .choices = "all seeded", .page = "data.md#splits"},
    {"positive", "CLASS", TEXT(data.positive), IN_TRAINERS,
     .help = "Names the class of two that F1 is of. The default is 1, true or the rarer one.",
     .page = "tables.md#labels"},
    {.help = "Its tables"},
    {"label", "A,B", LIST(data.label), IN_TRAINERS,
     .help = "Names the column, or the columns, to predict.", .page = "tables.md#labels"},
    {"drop", "A,B", LIST(data.drop), IN_READERS, .help = "Leaves these columns out."},
    {"keep", "A,B", LIST(data.keep), IN_TRAINERS,
     .help = "Uses these columns as features, though they look like ids, text or the label.",
     .page = "tables.md#leaks"},
    {"categories", "A,B", LIST(data.categories), IN_TRAINERS,
     .help = "Takes the numbers in these columns as the names of categories.",
     .page = "tables.md#features"},
    {"unknown", "A,B", LIST(data.unknown), IN_TRAINERS,
     .help = "Lists the spellings of an unknown label, in place of NA and the like.",
     .page = "tables.md#labels"},
    {"dates", "ORDER", TEXT(data.dates), IN_TRAINERS | IN(PREDICT),
     .help = "Says whether dates such as 3/4/2020 are day-first or month-first.",
     .choices = "day-first month-first"},
    {"decimal", "SIGN", TEXT(data.decimal), IN_READERS,
     .help = "Says whether '.' or ',' is the decimal separator in numbers such as 1.234.",
     .choices = ". ,"},
    {"id", "COLUMN", TEXT(data.id), IN_TRAINERS | IN(PREDICT),
     .help = "Names the column of the nodes' ids.", .page = "tables.md#roles"},
    {"sender", "COLUMN", TEXT(data.sender), IN_READERS,
     .help = "Names the column of the node that each edge runs from.", .page = "tables.md#roles"},
    {"receiver", "COLUMN", TEXT(data.receiver), IN_READERS,
     .help = "Names the column of the node that each edge runs to.", .page = "tables.md#roles"},
    {"weight", "COLUMN", TEXT(data.weight), IN_READERS,
     .help = "Names the column of the edge weights.", .page = "tables.md#roles"},
    {"relation", "COLUMN", TEXT(data.relation), IN_READERS,
     .help = "Names the column of each edge's type, as a triple's relation is.",
     .page = "tables.md#roles"},
    {"bipartite", NULL, FLAG_64(data.bipartite), IN_TRAINERS | IN(PREDICT) | IN(TILES) | IN(BENCH),
     .help = "Takes senders and receivers as two kinds of node, as users and films are.",
     .page = "tables.md#two-kinds-of-node"},
    {.help = "Computing"},
    {"threads", "N", INT(compute.threads), IN_COMPUTERS,
     .help = "Uses N threads. The default is OMP_NUM_THREADS, or else all cores.", .least = 1},
    {"device", "cpu|cuda[:N]", TEXT(compute.device), IN_COMPUTERS,
     .help = "Computes on this device, where N is the number of a GPU. The default is cpu.",
     .choices = "cpu cuda", .page = "gpu.md"},
    {"dtype", "f32|f64|bf16", TEXT(compute.dtype), IN_COMPUTERS | IN(CONVERT) | IN(PARTITION),
     .help = "Computes in this number type. The default is f32.", .choices = "f32 f64 bf16",
     .page = "number-types.md"},
    {"kernels", "NAME", TEXT(compute.kernels), IN_COMPUTERS,
     .help =
         "Uses avx512_bf16, avx512, avx2, baseline or reference, and not the best that runs here.",
     .choices = "avx512_bf16 avx512 avx2 baseline reference"},
    {"plan", "LIST", LIST(compute.plan), IN_COMPUTERS,
     .help = "Overrides the script's plan table, as in tiling=on,precision=tf32.",
     .page = "gpu.md#the-plan-table"},
    {"skip-passes", "LIST", TEXT(compute.skip_passes), IN_COMPUTERS,
     .help = "Plans without these passes, or without 'all'.",
     .page = "architecture.md#the-planner"},
    {"limit", "LIST", LIST(host.limits), IN_ALL,
     .help = "Changes limits, as in operations=5M,script-memory=2G.", .page = "limits.md"},
    {"tile", "16x8", OWN(READ_TILE), IN(TILES), .help = "Sets the tiles' height and width."},
    {"widths", "16,64,256", OWN(READ_WIDTHS), IN(BENCH),
     .help = "Times features of each of these widths."},
    {.help = "Printing"},
    {"json", NULL, FLAG(json),
     IN(RUN) | IN(PREDICT) | IN(INFO) | IN(TILES) | IN(BENCH) | IN(PARTITION),
     .help = "Prints each result as one line of JSON, and all else on standard error.",
     .page = "command-line.md"},
    {"csv", NULL, FLAG(csv), IN(RUN), .help = "Prints a sweep's table as CSV."},
    {"explain", NULL, FLAG(run.explain), IN(RUN),
     .help = "Prints the plan: what is done to the graph, the fused steps, and the memory."},
    {"profile", NULL, FLAG(run.profile), IN(RUN),
     .help = "Prints each step's time, GB/s and GFLOP/s.", .page = "command-line.md#profiles"},
    {"quiet", NULL, FLAG(quiet), IN_ALL, .help = "Prints no progress, only warnings and results.",
     .letter = 'q'},
    {"help", NULL, FLAG(wants_help), IN_ALL, .help = "Prints the command's options.",
     .letter = 'h'},
    {"version", NULL, FLAG(wants_version), IN_ALL, .help = "Prints the version."},
};

const Usage USAGES[COMMAND_COUNT] = {
    [RUN] = {"", "MODEL.lua --dataset NAME|PATH [options] [name=value ...]",
             "Trains the script's model and tests it. name=value reaches the script in gnn.args.\n"
             "Each of the other commands has a --help of its own."},
    [REPL] =
        {"repl", "[--dataset NAME|PATH] [options]",
         "Opens a Lua prompt, to load data, train models and look inside them. Type help() there."},
    [PREDICT] =
        {"predict", "MODEL --dataset NAME|PATH --output FILE [options]",
         "Runs a model that --save wrote on new data. A .csv gets ids and predictions by name,\n"
         "and a .npy gets the raw output."},
    [INFO] = {"info", "DATASET|MODEL [options]",
              "Tells what a dataset holds and what to know before training on it, or what data a\n"
              "saved model expects."},
    [TILES] = {"tiles", "DATASET [options]",
               "Counts the Tensor Core tiles that cover the edges, as they are and condensed."},
    [BENCH] = {"bench", "DATASET [options]", "Times the sparse kernels on the dataset's edges."},
    [CONVERT] = {"convert", "DATASET OUT.npz [options]",
                 "Writes a dataset of any format as gnnrun's .npz."},
    [PARTITION] = {"partition", "DATASET --parts N --output DIR [options]",
                   "Writes a dataset as parts, for `mpirun -n N gnnrun MODEL.lua --dataset DIR`."},
    [FETCH] = {"fetch", "COLLECTION/NAME [options]",
               "Downloads a dataset into $GNNRUN_DATA or the cache, and prints its path."},
};

static const char DATASETS[] =
    "A dataset is a file, a folder or an archive; one that ships (cora, citeseer, mutag); or one\n"
    "to download once (planetoid/cora, tu/NCI1, amazon/photo, coauthor/cs, ogb/ogbn-arxiv).";

void print_usage(FILE *stream, Command command) {
    fputs("Usage:\n", stream);
    for (Command c = RUN; c < COMMAND_COUNT; c++) {
        if (c != command && command != RUN) continue;
        fprintf(stream, "  gnnrun %s%s%s\n", USAGES[c].name, c == RUN ? "" : " ",
                USAGES[c].arguments);
    }
    fprintf(stream, "\n%s\n%s\n", USAGES[command].about, DATASETS);
    const char *heading = NULL;
    for (const Option *option = OPTIONS; option->help; option++) {
        if (!option->name) heading = option->help;
        if (!option->name || !takes_option(command, option)) continue;
        if (heading) fprintf(stream, "\n%s:\n", heading);
        heading = NULL;
        fprintf(stream, "  --%s %-*s %s", option->name, 19 - (int)strlen(option->name),
                option->value ? option->value : "", option->help);
        if (option->letter) fprintf(stream, " Its short form is -%c.", option->letter);
        fputc('\n', stream);
    }
}
