#include "cli/usage.h"

#include <string.h>

const Option OPTIONS[MAX_OPTIONS] = {
    {.help = "Training"},
    {"epochs", 'e', "N", "replace the script's number; 0 only evaluates"},
    {"seed", 's', "S", "for initial weights, dropout and shuffling (0)"},
    {"runs", 'r', "N", "repeat with seeds S, S + 1, ..."},
    {"folds", 'f', "K", "stratified cross-validation"},
    {"split-seed", 'S', "S", "for folds, and for a dataset without a split (0)"},
    {"sweep", 'z', "NAME=A,B", "try each value, and rank them; give it again for more names"},
    {"watch", 'W', NULL, "train again whenever the script is saved"},
    {"interactive", 'i', NULL, "or -i: open the prompt after the run"},
    {.help = "Files"},
    {"load", 'l', "FILE", "start from these weights: safetensors, or of torch.save"},
    {"weights-only", 'y', NULL, "load by names and shapes, and not as for the model's own data"},
    {"save", 'v', "FILE", "write the model; at Ctrl-C, the best so far and FILE.checkpoint"},
    {"output", 'o', "FILE", "write the model's output, as .npy or .csv"},
    {"report", 'R', "FILE", "write an HTML page of curves, errors, embeddings and the plan"},
    {"checkpoint", 'C', "FILE", "write a checkpoint every minute, at Ctrl-C and at the end"},
    {"checkpoint-every", 'E', "N", "write it every N epochs instead"},
    {"resume", 'u', "[FILE]", "go on from a checkpoint; by default, this command's own"},
    {"top", 'K', "K", "of a model of links: the best new ones of each sender (10)"},
    {"parts", 'n', "N", "one for each rank, or more"},
    {.help = "The dataset"},
    {"dataset", 'd', "NAME|PATH", "the graph or graphs"},
    {"drop-loops", 'O', NULL, "leave out edges from a node to itself"},
    {"mirror", 'M', NULL, "give every edge a reverse"},
    {"merge", 'm', NULL, "join duplicate edges, adding up their weights"},
    {"features", 'F', "KIND",
     "degree[:MOST], constant[:WIDTH], random:WIDTH, one-hot or attributes"},
    {"map-features", 'N', NULL, "leave a folder's x.npy on the disk, for training on samples"},
    {"split", 'A', "NAME", "a stored split, all for a run on each, or seeded for 60/20/20"},
    {"positive", '+', "CLASS", "the one of two that F1 is of; by default 1, true or the rarer"},
    {.help = "Its tables"},
    {"label", '0', "A,B", "the column, or columns, to predict"},
    {"drop", '1', "A,B", "leave these columns out"},
    {"keep", '2', "A,B", "use these as features, though they look like ids, text or the label"},
    {"categories", '3', "A,B", "take these columns' numbers as names"},
    {"unknown", '4', "A,B", "the spellings of an unknown label, in place of NA and the like"},
    {"dates", '5', "ORDER", "day-first or month-first, for dates such as 3/4/2020"},
    {"decimal", ',', "SIGN", "'.' or ',', for numbers such as 1.234"},
    {"id", '6', "COLUMN", "of the nodes' ids"},
    {"sender", '7', "COLUMN", "that each edge runs from"},
    {"receiver", '8', "COLUMN", "that each edge runs to"},
    {"weight", '9', "COLUMN", "of the edges' weights"},
    {"bipartite", 'B', NULL, "senders and receivers are two kinds of node, as users and films are"},
    {.help = "Computing"},
    {"threads", 't', "N", "default: all cores, or OMP_NUM_THREADS"},
    {"device", 'D', "cpu|cuda", "(cpu)"},
    {"dtype", 'T', "f32|f64|bf16", "(f32)"},
    {"kernels", 'k', "NAME", "avx512_bf16, avx512, avx2, baseline or reference (the best here)"},
    {"plan", 'L', "LIST", "override the script's plan table: tiling=on,precision=tf32"},
    {"skip-passes", 'P', "LIST", "plan without these passes, or without all"},
    {"limit", 'I', "LIST", "change limits: operations=5M,script-memory=2G"},
    {"tile", 'G', "16x8", "the tiles' height and width"},
    {"widths", 'w', "16,64,256", "of the features"},
    {.help = "Printing"},
    {"json", 'j', NULL, "print each result as one line of JSON"},
    {"csv", 'c', NULL, "print a sweep's table as CSV"},
    {"explain", 'x', NULL, "print the plan"},
    {"profile", 'p', NULL, "print each step's time, GB/s and GFLOP/s"},
    {"quiet", 'q', NULL, "or -q: print no progress, only warnings and results"},
    {"help", 'h', NULL, "or -h: print this"},
    {"version", 'V', NULL, "print the version"},
};

#define TABLES "+012345,6789B"

const Usage USAGES[COMMAND_COUNT] = {
    [RUN] = {"", "MODEL.lua --dataset NAME|PATH [options] [name=value ...]",
             "IdFNOMmAesrfSlyvoxptDTkPLjzWiRCEucqhV" TABLES,
             "Trains the script's model and tests it. name=value reaches the script in gnn.args.\n"
             "Each of the other commands has a --help of its own."},
    [REPL] =
        {"repl", "[--dataset NAME|PATH] [options]", "IdFNOMmAsStDTkPLqhV" TABLES,
         "Opens a Lua prompt, to load data, train models and look inside them. Type help() there."},
    [PREDICT] =
        {"predict", "MODEL --dataset NAME|PATH --output FILE [options]",
         "IdFNOMmoKtDTkPLjqhV156789",
         "Runs a model that --save wrote on new data. A .csv gets ids and predictions by name,\n"
         "and a .npy gets the raw output."},
    [INFO] = {"info", "DATASET|MODEL [options]", "IFNOMmAjqhV" TABLES,
              "Tells what a dataset holds and what to know before training on it, or what data a\n"
              "saved model expects."},
    [TILES] = {"tiles", "DATASET [options]", "IOMmGjqhV1789B",
               "Counts the Tensor Core tiles that cover the edges, as they are and condensed."},
    [BENCH] = {"bench", "DATASET [options]", "IOMmtDTkPLwjqhV1789B",
               "Times the sparse kernels on the dataset's edges."},
    [CONVERT] = {"convert", "DATASET OUT.npz [options]", "IFOMmATqhV" TABLES,
                 "Writes a dataset of any format as gnnrun's .npz."},
    [PARTITION] = {"partition", "DATASET --parts N --output DIR [options]", "InFNOMmATjqhV" TABLES,
                   "Writes a dataset as parts, for `mpirun -n N gnnrun MODEL.lua --dataset DIR`."},
    [FETCH] = {"fetch", "COLLECTION/NAME [options]", "IqhV",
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
        if (!option->name || !strchr(USAGES[command].letters, option->letter)) continue;
        if (heading) fprintf(stream, "\n%s:\n", heading);
        heading = NULL;
        fprintf(stream, "  --%s %-*s %s\n", option->name, 19 - (int)strlen(option->name),
                option->value ? option->value : "", option->help);
    }
}
