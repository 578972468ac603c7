/* gnnrun: train and run graph neural networks that are described in Lua.
 *
 * Every call that can fail returns a status and, when `error` is not NULL, fills it in. The
 * library never prints, exits, or keeps global state. Structs that start with `size` may grow:
 * set it to the struct's sizeof, as the _INIT macros do. Strings are borrowed for the length of
 * a call. */
#ifndef GNNRUN_H
#define GNNRUN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gnn_status {
    GNN_OK = 0,
    GNN_ERROR_USAGE = 1,       /* an argument or an option is wrong */
    GNN_ERROR_MEMORY = 2,      /* an allocation failed, on the host or the device */
    GNN_ERROR_FILE = 3,        /* a file cannot be read or written */
    GNN_ERROR_DATA = 4,        /* a dataset or a weights file is damaged or does not fit */
    GNN_ERROR_SCRIPT = 5,      /* the script is wrong; the message starts with its file and line */
    GNN_ERROR_NUMERIC = 6,     /* training reached a loss that is not finite */
    GNN_ERROR_UNAVAILABLE = 7, /* this build or this machine lacks what was asked for */
    GNN_ERROR_STOPPED = 8      /* by should_stop, or because a script ran for too long */
} gnn_status;

typedef struct gnn_error {
    gnn_status status;
    char message[2048];
} gnn_error;

/* The library's version, such as "0.1.0". */
const char *gnn_version(void);

/* ---- Datasets ---- */

/* A graph or a set of graphs, with features, targets and a split. It never changes once it is
 * open, so any number of threads may use it. */
typedef struct gnn_dataset gnn_dataset;

typedef struct gnn_dataset_info {
    size_t size;
    int64_t nodes;
    int64_t edges;    /* directed */
    int64_t features; /* in a typed graph, of the type that has the targets, or else the first */
    int64_t classes;  /* 0 unless the targets are integers */
    int64_t graphs;
    int64_t self_loops;
    int64_t isolated;   /* nodes with no edge to or from another node */
    int symmetric;      /* every edge has a reverse */
    int64_t node_types; /* 1 unless the graph is typed */
    int64_t relations;  /* a typed graph's, or the edge types; otherwise 0 */
} gnn_dataset_info;

/* Opens the file, folder or archive at `name`, in any format of docs/data.md, or else the dataset
 * of that name in `shipped_folder`, which may be NULL. The caller closes it. */
gnn_status gnn_dataset_open(const char *name, const char *shipped_folder, gnn_dataset **dataset,
                            gnn_error *error);

/* Zero and NULL choose the defaults. */
typedef struct gnn_dataset_options {
    size_t size;
    const char *shipped_folder;
    /* Replaces the features: "degree", "degree:MOST", "constant", "constant:WIDTH", "one-hot" or
     * "random:WIDTH". With random ones, a dataset without targets gets random labels too, of 10
     * classes or of "random:WIDTH:CLASSES". "attributes" adds those of a TU dataset. */
    const char *features;
    const char *dtype; /* "f64" keeps the file's reals as doubles; any other makes them floats */
    const char *split; /* a stored split's name, or "seeded"; default: the first that is stored */
    const char *shown_name;        /* what messages call the dataset, in place of its path */
    int drop_loops, mirror, merge; /* changes to the edges, made in this order */
} gnn_dataset_options;

#define GNN_DATASET_OPTIONS_INIT \
    { sizeof(gnn_dataset_options), NULL, NULL, NULL, NULL, NULL, 0, 0, 0 }

/* gnn_dataset_open, with more to choose. `options` may be NULL. */
gnn_status gnn_dataset_open_with(const char *name, const gnn_dataset_options *options,
                                 gnn_dataset **dataset, gnn_error *error);

/* Counts what the dataset holds, in time proportional to its edges. */
gnn_status gnn_dataset_describe(const gnn_dataset *dataset, gnn_dataset_info *info,
                                gnn_error *error);

/* Gives `receive` the JSON object that `gnnrun info --json` prints, before it returns. */
gnn_status gnn_dataset_summarize(const gnn_dataset *dataset,
                                 void (*receive)(void *user, const char *json), void *user,
                                 gnn_error *error);

/* Writes it as gnnrun's own .npz. A failure leaves an existing file as it was. */
gnn_status gnn_dataset_save(const gnn_dataset *dataset, const char *path, gnn_error *error);

typedef struct gnn_tile_counts {
    size_t size;
    int64_t naive;     /* tiles that each span `width` consecutive sender ids */
    int64_t condensed; /* tiles that each hold `width` of a window's distinct senders */
} gnn_tile_counts;

/* Counts the tiles that cover the edges, in windows of `height` receivers in the dataset's order.
 */
gnn_status gnn_dataset_count_tiles(const gnn_dataset *dataset, int height, int width,
                                   gnn_tile_counts *counts, gnn_error *error);

/* Accepts NULL. */
void gnn_dataset_close(gnn_dataset *dataset);

/* ---- Running a script ---- */

/* Where and how a plan runs. Zero and NULL choose the defaults. */
typedef struct gnn_compute_options {
    size_t size;
    int threads;             /* of the CPU; default: OpenMP's */
    const char *device;      /* "cpu", or "cuda", which loads libgnnrun-cuda.so */
    const char *dtype;       /* "f32", "f64" or "bf16" */
    const char *kernels;     /* such as "avx2", "baseline" or "reference"; default: the best */
    const char *skip_passes; /* planner passes to leave out, with commas between, or "all" */
    const char *plan; /* overrides the script's plan table, as in "tiling=on,precision=tf32" */
} gnn_compute_options;

#define GNN_COMPUTE_OPTIONS_INIT \
    { sizeof(gnn_compute_options), 0, NULL, NULL, NULL, NULL, NULL }

typedef enum gnn_text_kind {
    GNN_TEXT_PROGRESS = 0, /* the data, the split, epochs and warnings */
    GNN_TEXT_REPORT = 1    /* the plan, the profile, and what the script prints */
} gnn_text_kind;

/* An epoch that has just ended. Figures that were not measured in it are NaN. */
typedef struct gnn_epoch {
    size_t size;
    int64_t run, runs; /* from 1; there are runs times folds of them */
    int64_t epoch, epochs;
    double loss, val_loss, val_metric;
    const char *metric; /* as in gnn_run_result */
} gnn_epoch;

typedef enum gnn_answer {
    GNN_GO_ON = 0,
    GNN_STOP = 1,   /* and write the best weights so far to `save`, and a checkpoint */
    GNN_ABANDON = 2 /* and write nothing */
} gnn_answer;

typedef struct gnn_run_options {
    size_t size;
    int64_t epochs; /* negative: as the script says; 0: only evaluate */
    uint64_t seed;
    uint64_t split_seed;
    int runs;                     /* repeats with seed, seed + 1, ...; 0 means 1 */
    int folds;                    /* stratified cross-validation; 0 means none */
    int explain, profile;         /* report the plan; report the time of its steps */
    const char *load, *save;      /* safetensors; `load` may also be of torch.save */
    const char *output;           /* a .npy or .csv file */
    const char *const *arguments; /* "name=value" strings for gnn.args, ended by NULL */
    const gnn_compute_options *compute;
    /* Receives text, without a final newline, on the calling thread. */
    void (*write_text)(void *user, gnn_text_kind kind, const char *text);
    void *user;         /* for every callback here */
    const char *report; /* an HTML page */
    /* All that training needs to go on. It is written at GNN_STOP, by default to `save` with
     * ".checkpoint" added. One that is named is also written at the end, and after every
     * `checkpoint_every` epochs, or by default every minute. */
    const char *checkpoint;
    int64_t checkpoint_every;
    const char *resume; /* a checkpoint to go on from */
    /* Replaces the lines of text about epochs. */
    void (*show_epoch)(void *user, const gnn_epoch *epoch);
    /* Asked after each epoch, and often while a script runs. Any answer but GNN_GO_ON ends the
     * call with GNN_ERROR_STOPPED, and should stay the same until then. */
    gnn_answer (*should_stop)(void *user);
    /* Told of the script, and of each file that it requires, before that is read. */
    void (*note_file)(void *user, const char *path);
} gnn_run_options;

#define GNN_RUN_OPTIONS_INIT                                                                     \
    {                                                                                            \
        sizeof(gnn_run_options), -1, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, \
            NULL, NULL, 0, NULL, NULL, NULL, NULL                                                \
    }

/* Figures are means over the runs and folds. One that does not apply is NaN. */
typedef struct gnn_run_result {
    size_t size;
    int64_t runs; /* runs times folds */
    int64_t parameters;
    double loss;     /* of the last training epoch */
    double epoch_ms; /* median training epoch, without evaluation */
    double val_accuracy, test_accuracy, test_accuracy_std; /* classification, from 0 to 1 */
    double val_mae, test_mae, test_mae_std;                /* regression: mean absolute error */
    /* What chose the best epoch: "accuracy", "mae", "roc_auc", "f1" or "macro_f1"; or "". */
    char metric[16];
    double val_metric, test_metric, test_metric_std;
    double val_metric_std;
} gnn_run_result;

/* Does what the command `gnnrun SCRIPT --dataset ...` does: trains the script's model, evaluates
 * it, and writes the files that were asked for. A failure leaves existing files as they were. */
gnn_status gnn_run_script(const char *script_path, const gnn_dataset *dataset,
                          const gnn_run_options *options, gnn_run_result *result, gnn_error *error);

/* ---- Shells ---- */

/* A Lua state that outlives its runs, for a watch, a sweep or a prompt. It keeps its variables and
 * the prepared graph, and stays usable after any error. One thread uses it at a time. */
typedef struct gnn_shell gnn_shell;

typedef struct gnn_shell_options {
    size_t size;
    const gnn_compute_options *compute; /* for all of its runs, in place of their own */
    const char *shipped_folder;         /* for gnn.dataset */
    /* Turns a name that is given to gnn.dataset into a path, of at most `capacity` bytes. */
    gnn_status (*locate)(void *user, const char *name, char *path, size_t capacity,
                         gnn_error *error);
    void *user;
} gnn_shell_options;

#define GNN_SHELL_OPTIONS_INIT \
    { sizeof(gnn_shell_options), NULL, NULL, NULL, NULL }

/* `dataset` and `options` may be NULL. A dataset must outlive the shell, and is its variable
 * `data`. */
gnn_status gnn_shell_open(const gnn_dataset *dataset, const gnn_shell_options *options,
                          gnn_shell **shell, gnn_error *error);

/* gnn_run_script on the shell's dataset. It sets the variables `model` and `fit`. */
gnn_status gnn_shell_run(gnn_shell *shell, const char *script_path, const gnn_run_options *options,
                         gnn_run_result *result, gnn_error *error);

/* Runs Lua as it is typed at the prompt of docs/interactive.md, and reports an expression's value.
 * The options give the callbacks, and gnn.train's seeds. Where `is_unfinished` is not NULL, text
 * that needs more lines sets it, and is not run. */
gnn_status gnn_shell_eval(gnn_shell *shell, const char *text, const gnn_run_options *options,
                          int *is_unfinished, gnn_error *error);

/* Gives `receive` each name that could be meant by the unfinished one at the end of the text. */
gnn_status gnn_shell_complete(gnn_shell *shell, const char *text,
                              void (*receive)(void *user, const char *name), void *user,
                              gnn_error *error);

/* Accepts NULL. */
void gnn_shell_close(gnn_shell *shell);

/* ---- Timing the sparse kernels ---- */

typedef struct gnn_bench_result {
    size_t size;
    double plan_ms;                                 /* preparing the graph and planning, once */
    double sum_ms, weighted_sum_ms, max_ms, dot_ms; /* medians */
    double edge_softmax_ms;                         /* of 8 heads, whatever the width */
} gnn_bench_result;

/* Times each kernel on random features, `width` wide, over the dataset's edges. */
gnn_status gnn_bench(const gnn_dataset *dataset, int width, const gnn_compute_options *compute,
                     gnn_bench_result *result, gnn_error *error);

#ifdef __cplusplus
}
#endif

#endif
