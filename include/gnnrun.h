/* gnnrun: train and run graph neural networks that are described in Lua.
 *
 * To run a trained model: gnn_model_load once, gnn_context_open in each thread, and then
 * gnn_context_set_graph and gnn_context_run for each graph. docs/embedding.md walks through it.
 *
 * Errors. Every call that can fail returns a status and, when `error` is not NULL, fills it in.
 * A handle stays usable after any failure, except one that CUDA cannot recover from, as its message
 * says: the handle can then only be closed.
 *
 * Structs that start with `size` may grow: set it to the struct's sizeof, as the _INIT macros do.
 * Zero and NULL choose a field's default, unless it says otherwise. Strings, arrays and structs
 * are borrowed for the length of a call.
 *
 * The library never prints, exits, handles a signal or keeps global state, and the locale changes
 * none of its results. Callbacks run on the calling thread, and must return: no exception or
 * longjmp may pass through the library.
 *
 * Forking. A program may fork between calls, and both processes may go on with the library and
 * with their handles, on any number of threads. For that, the library has a pthread_atfork handler,
 * which ends the forking thread's idle OpenMP threads. A child cannot use a handle that another
 * thread was using, nor a GPU or ranks that the parent had opened. */
#ifndef GNNRUN_H
#define GNNRUN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#pragma GCC visibility push(default)
#endif

typedef enum gnn_status {
    GNN_OK = 0,
    GNN_ERROR_USAGE = 1,       /* an argument or an option is wrong */
    GNN_ERROR_MEMORY = 2,      /* an allocation failed, on the host or the device */
    GNN_ERROR_FILE = 3,        /* a file cannot be read or written */
    GNN_ERROR_DATA = 4,        /* a file is damaged, or data does not fit: an id is out of range */
    GNN_ERROR_SCRIPT = 5,      /* the script is wrong; the message starts with its file and line */
    GNN_ERROR_NUMERIC = 6,     /* training reached a loss that is not finite */
    GNN_ERROR_UNAVAILABLE = 7, /* this build or this machine lacks what was asked for */
    GNN_ERROR_STOPPED = 8      /* by should_stop, or because a script ran for too long */
} gnn_status;

typedef struct gnn_error {
    gnn_status status;
    char message[2048];
} gnn_error;

/* This header's version, and the library's. An older library refuses options that it does not know.
 */
#define GNN_VERSION "0.1.0"
const char *gnn_version(void);

/* ---- The host ---- */

typedef enum gnn_text_kind {
    GNN_TEXT_PROGRESS = 0, /* the data, the split, epochs and warnings */
    GNN_TEXT_REPORT = 1    /* the plan, the profile, and what the script prints */
} gnn_text_kind;

typedef enum gnn_value_kind {
    GNN_NIL = 0,
    GNN_BOOLEAN = 1, /* in `number`, as 0 or 1 */
    GNN_NUMBER = 2,
    GNN_STRING = 3,
    GNN_LIST = 4 /* of numbers */
} gnn_value_kind;

typedef struct gnn_value {
    gnn_value_kind kind;
    double number;
    const char *string;
    const double *list;
    size_t count; /* of the list */
} gnn_value;

/* A script calls it as gnn.host.NAME(...). It gets the host's `user`. The result starts as nil, and
 * is copied as soon as the function has returned. To fail, write a message into `error` and return
 * a status: the script sees an error. A script runs several times while it is loaded, and its
 * layers and schedule run in training. None of it runs in a context. */
typedef struct gnn_function {
    const char *name;
    gnn_status (*call)(void *user, const gnn_value *arguments, int count, gnn_value *result,
                       gnn_error *error);
} gnn_function;

/* What a program lends to a dataset, a shell or a model, and through a model to its contexts. It
 * is copied, but `user` and `functions` must outlive the handle. */
typedef struct gnn_host {
    size_t size;
    void *user; /* for every callback here */
    /* Both or neither. `allocate` returns NULL to refuse; the alignment is a power of two, at most
     * 64. Contexts call them from their threads. Readers of files also use malloc, briefly. */
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*release)(void *user, void *memory, size_t bytes);
    /* The log: text without a final newline. A run's own write_text comes before it. */
    void (*write_text)(void *user, gnn_text_kind kind, const char *text);
    /* Bytes that each handle may hold, in the CPU's memory. Past it: GNN_ERROR_MEMORY. */
    size_t memory_limit;
    /* How long a script may run at a stretch, not counting kernels. Past it: GNN_ERROR_STOPPED.
     * Default: the limits on instructions and on the processor's seconds. */
    double script_seconds;
    const gnn_function *functions; /* ended by a NULL name */
    const char *limits; /* to change, as in "operations=5M,inflation=2000": see docs/limits.md */
} gnn_host;

#define GNN_HOST_INIT \
    { sizeof(gnn_host), NULL, NULL, NULL, NULL, 0, 0, NULL, NULL }

/* ---- The caller's arrays ---- */

typedef enum gnn_real_type { GNN_FLOAT = 0, GNN_DOUBLE = 1 } gnn_real_type;

/* Numbers to read. Strides count elements; by default, rows follow each other without gaps. */
typedef struct gnn_matrix {
    const void *data;
    int64_t rows, width;
    int64_t row_stride, column_stride;
    gnn_real_type type;
    int on_device; /* in the GPU's memory, with the model's type and no column stride */
} gnn_matrix;

/* Dense rows of floats. */
#define GNN_MATRIX(data, rows, width) \
    { (data), (int64_t)(rows), (int64_t)(width), 0, 0, GNN_FLOAT, 0 }

/* Room to write rows into. A call sets `rows` and `width` even if it then finds the room short. */
typedef struct gnn_buffer {
    void *data;
    int64_t capacity; /* in elements */
    int64_t row_stride;
    gnn_real_type type;
    int on_device;
    int64_t rows, width;
} gnn_buffer;

#define GNN_BUFFER(data, capacity) \
    { (data), (int64_t)(capacity), 0, GNN_FLOAT, 0, 0, 0 }

/* The edges of one relation of a typed graph. Ids count within their node types. */
typedef struct gnn_edge_list {
    int64_t edges;
    const void *senders, *receivers;
    const gnn_matrix *weights; /* edges x 1, or NULL */
} gnn_edge_list;

/* One graph, or several side by side. Ids count from 0, and edges count in the order given. */
typedef struct gnn_graph {
    size_t size;
    int64_t nodes, edges;
    int id_bits; /* 32 or 64, of every array of integers here; there is no default */
    /* COO has senders and receivers. CSR has `starts`, of nodes + 1 offsets, in place of the one
     * that the edges are grouped by, which is NULL. */
    const void *senders, *receivers, *starts;
    int64_t id_stride; /* of senders and receivers: 2 for an array of pairs */
    const void *batch; /* each node's graph; default: all are of one */
    int64_t graphs;    /* default: up to the last that `batch` names */
    int on_device;     /* of the arrays of integers, which are then fetched to be prepared */
    const void *edge_types;
    const gnn_matrix *edge_weights; /* edges x 1 */
    int64_t pairs; /* of nodes, for a model that predicts links to score; they have id_stride too */
    const void *pair_senders, *pair_receivers;
    /* For a context of a model with node types, in place of the nodes and edges above: a count for
     * each type and a list for each relation, in the order of gnn_model_names. `batch` then has the
     * nodes type after type, and the ids of pairs count within their types. */
    const int64_t *nodes_by_type;
    const gnn_edge_list *edges_by_relation;
    /* For a model of triples: each pair's relation. One that is higher by the model's `relations`
     * is the reverse, which runs from a triple's receiver. */
    const void *pair_types;
} gnn_graph;

#define GNN_GRAPH_INIT                                                                          \
    {                                                                                           \
        sizeof(gnn_graph), 0, 0, 0, NULL, NULL, NULL, 0, NULL, 0, 0, NULL, NULL, 0, NULL, NULL, \
            NULL, NULL, NULL                                                                    \
    }

/* ---- Ranks ---- */

/* The processes of an MPI job, which train one model together: see docs/distributed.md. A dataset
 * that is opened with them is shared among them. They all make the same calls on it and on its
 * shells, from the thread that joined, and those calls fail on all ranks or on none. Only rank 0
 * writes files. A failure of MPI itself ends the job. */
typedef struct gnn_ranks gnn_ranks;

/* Loads libgnnrun-mpi.so, and starts MPI unless the program has. `rank` counts from 0; it and
 * `count` may be NULL. The caller leaves, after closing the datasets. */
gnn_status gnn_ranks_join(gnn_ranks **ranks, int *rank, int *count, gnn_error *error);

/* For the program's own work between calls: all ranks get the status and message of the first whose
 * `status` is a failure, with its message in `error`. For NULL ranks, it returns `status`. */
gnn_status gnn_ranks_agree(gnn_ranks *ranks, gnn_status status, gnn_error *error);

/* Ends MPI if the join started it. Accepts NULL. */
void gnn_ranks_leave(gnn_ranks *ranks);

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
 * of that name in `shipped_folder`. NULL is the folder that was installed. The caller closes it. */
gnn_status gnn_dataset_open(const char *name, const char *shipped_folder, gnn_dataset **dataset,
                            gnn_error *error);

typedef struct gnn_dataset_options {
    size_t size;
    const char *shipped_folder;
    /* Replaces the features: "degree", "degree:MOST", "constant", "constant:WIDTH", "one-hot" or
     * "random:WIDTH". With random ones, a dataset without targets gets random labels too, of 10
     * classes or of "random:WIDTH:CLASSES". "attributes" adds those of a TU dataset, and
     * "random-walk:STEPS" adds an encoding of each node's place. */
    const char *features;
    const char *dtype; /* "f64" keeps the file's reals as doubles; any other makes them floats */
    const char *split; /* a stored split's name, "all" or "seeded"; default: the first stored */
    /* What messages call the dataset, in place of its path. A name from docs/data.md, such as
     * amazon/photo, also has it prepared as papers do. */
    const char *shown_name;
    int drop_loops, mirror, merge; /* changes to the edges, made in this order */
    const gnn_host *host;
    int64_t map_features; /* leaves x.npy in its file, which must not change while it is open */
    /* Shares it among them, for training. Of a partition, each reads only its own parts. It cannot
     * then be described, saved, partitioned or timed. */
    gnn_ranks *ranks;
    /* The path of the saved model or the checkpoint that it is opened for. A table's columns then
     * get the roles that they had in training, and are not guessed at. */
    const char *model;
    int64_t for_predicting; /* so that a table's labels and split are not read */
    /* How its tables are read, as the command line's options of these names say: see
     * docs/tables.md. Commas stand between several names. */
    const char *label, *id, *sender, *receiver, *weight, *relation, *drop, *keep, *categories,
        *unknown, *dates, *decimal;
    int64_t bipartite;
    const char *positive; /* the name of one of two classes */
    /* Tables that cannot be read then give a dataset without nodes, since a script's `data` may yet
     * say how. If it does not, the run fails with the reason. */
    int64_t for_script;
    /* Has outputs list nodes or graphs in the order of their table's rows, and then those that it
     * lacks. By default, ids that are numbers are sorted. */
    int64_t keeps_table_order;
} gnn_dataset_options;

#define GNN_DATASET_OPTIONS_INIT                                                                   \
    {                                                                                              \
        sizeof(gnn_dataset_options), NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, 0, NULL, NULL,   \
            0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, \
            0                                                                                      \
    }

/* gnn_dataset_open, with more to choose. `options` may be NULL. */
gnn_status gnn_dataset_open_with(const char *name, const gnn_dataset_options *options,
                                 gnn_dataset **dataset, gnn_error *error);

enum { GNN_TRAIN = 1, GNN_VAL = 2, GNN_TEST = 4 };

/* An example is a node or, where `per_graph` is set, a graph. Only `graph` is required. */
typedef struct gnn_dataset_arrays {
    size_t size;
    const gnn_graph *graph;
    const gnn_matrix *features, *edge_features;
    int per_graph;
    const void *labels;        /* each example's class, in the graph's id_bits; negative for none */
    const gnn_matrix *targets; /* or else its row of amounts, or of 0s and 1s */
    const uint8_t *roles; /* each example's GNN_TRAIN, GNN_VAL, GNN_TEST or 0; default: seeded */
} gnn_dataset_arrays;

#define GNN_DATASET_ARRAYS_INIT \
    { sizeof(gnn_dataset_arrays), NULL, NULL, NULL, 0, NULL, NULL, NULL }

/* Makes a dataset of copies of the arrays. `options` may be NULL. */
gnn_status gnn_dataset_create(const gnn_dataset_arrays *arrays, const gnn_dataset_options *options,
                              gnn_dataset **dataset, gnn_error *error);

/* A file or an array in the caller's memory. */
typedef struct gnn_item {
    const char *name; /* a file's, as "edges.csv"; or an array's in gnnrun's .npz, as "paper/x" */
    const void *data;
    size_t bytes;
    /* Of an array, which is in C order and has no gaps: its type as NumPy writes it, such as "<f4"
     * or "<i8", and its axes. A file's type is NULL. */
    const char *type;
    int64_t rank;
    const int64_t *shape;
} gnn_item;

/* Opens files as it would a folder of them, or arrays as it would a .npz, but not both together.
 * Dense features of the dataset's type are read where they are, and tables may be read again. So
 * the items, and all that they point to, must stay unchanged until the dataset is closed. Ranks
 * cannot share it. `options` may be NULL. */
gnn_status gnn_dataset_borrow(const gnn_item *items, int64_t count,
                              const gnn_dataset_options *options, gnn_dataset **dataset,
                              gnn_error *error);

/* Counts what the dataset holds, in time proportional to its edges. */
gnn_status gnn_dataset_describe(const gnn_dataset *dataset, gnn_dataset_info *info,
                                gnn_error *error);

/* Gives `receive` the JSON object that `gnnrun info --json` prints, before it returns. */
gnn_status gnn_dataset_summarize(const gnn_dataset *dataset,
                                 void (*receive)(void *user, const char *json), void *user,
                                 gnn_error *error);

/* Writes it as gnnrun's own .npz. A failure leaves an existing file as it was. */
gnn_status gnn_dataset_save(const gnn_dataset *dataset, const char *path, gnn_error *error);

/* Writes it as parts for ranks, into a folder that is new or empty; that needs libgnnrun-mpi.so.
 * `receive`, which may be NULL, gets the JSON object that `gnnrun partition --json` prints. */
gnn_status gnn_dataset_partition(const gnn_dataset *dataset, int64_t parts, const char *folder,
                                 void (*receive)(void *user, const char *json), void *user,
                                 gnn_error *error);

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

/* Where and how a plan runs. */
typedef struct gnn_compute_options {
    size_t size;
    int threads;             /* of the CPU; default: OpenMP's */
    const char *device;      /* "cpu", "cuda" or "cuda:N"; those two load libgnnrun-cuda.so */
    const char *dtype;       /* "f32", "f64" or "bf16" */
    const char *kernels;     /* such as "avx2", "baseline" or "reference"; default: the best */
    const char *skip_passes; /* planner passes to leave out, with commas between, or "all" */
    const char *plan; /* overrides the script's plan table, as in "tiling=on,precision=tf32" */
} gnn_compute_options;

#define GNN_COMPUTE_OPTIONS_INIT \
    { sizeof(gnn_compute_options), 0, NULL, NULL, NULL, NULL, NULL }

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
    const char *output;           /* a .npy or .csv file, or a force field's .xyz */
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
    /* Asked after each epoch, between the batches of a long one, and often while a script runs. Any
     * answer but GNN_GO_ON ends the call with GNN_ERROR_STOPPED, and should stay the same until
     * then. */
    gnn_answer (*should_stop)(void *user);
    /* Told of the script, and of each file that it requires, before that is read. */
    void (*note_file)(void *user, const char *path);
    const gnn_host *host; /* for gnn_run_script; a shell or a model has its own */
    /* Takes the tensors of `load` by name and shape alone, for data that is not like the model's.
     */
    int64_t weights_only;
    /* Like weights_only, but takes only the tensors that fit. The other parameters start afresh. */
    int64_t partial;
    const char *output_layer; /* the name of a layer whose rows go to `output` */
    const char *log;          /* a CSV file with a row for each epoch */
    const char *script_text;  /* the script itself, whose path then only names it */
} gnn_run_options;

#define GNN_RUN_OPTIONS_INIT                                                                     \
    {                                                                                            \
        sizeof(gnn_run_options), -1, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, \
            NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL                  \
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
    char metric[16];                                       /* metric_name, cut to fit */
    double val_metric, test_metric, test_metric_std;
    double val_metric_std;
    /* What the best constant answer scores on that set: by the metric, and by accuracy. */
    double test_baseline, val_baseline, test_accuracy_baseline, val_accuracy_baseline;
    char metric_name[32]; /* what chose the best epoch, such as "accuracy" or "rmse"; or "" */
    /* Of a force field, in the data's units. The `mae` above is then of its energies. */
    double val_force_mae, test_force_mae;
} gnn_run_result;

/* Does what the command `gnnrun SCRIPT --dataset ...` does: trains the script's model, evaluates
 * it, and writes the files that were asked for. Each is replaced whole or not at all, the weights
 * first; the message of a later failure names what was kept. After such a failure, and after a
 * GNN_STOP that has left weights, `result` is still filled in. */
gnn_status gnn_run_script(const char *script_path, const gnn_dataset *dataset,
                          const gnn_run_options *options, gnn_run_result *result, gnn_error *error);

/* ---- Saved models ---- */

/* A file that `save` has written holds the weights, the script, and the schema of the data that it
 * was trained on: see docs/saved-models.md. */

typedef struct gnn_predict_options {
    size_t size;
    const char *output; /* a .csv of named predictions, or a .npy of the raw output */
    int64_t top;        /* for a model of links: the best new ones of each sender; default: 10 */
    const gnn_compute_options *compute;
    const gnn_host *host;
    const char *output_layer; /* the name of a layer whose raw rows are written instead */
    const char
        *pairs; /* for a model of links: a file of pairs to score or, with `top`, of senders */
} gnn_predict_options;

#define GNN_PREDICT_OPTIONS_INIT \
    { sizeof(gnn_predict_options), NULL, 0, NULL, NULL, NULL, NULL }

typedef struct gnn_predict_result {
    size_t size;
    int64_t rows;    /* that were written */
    int64_t new_ids; /* nodes for which an embedding had no row */
} gnn_predict_result;

/* Does what `gnnrun predict` does. It runs the file's script, confined. Open the dataset with its
 * options `model` and `for_predicting`. `result` may be NULL. */
gnn_status gnn_predict(const char *model_path, const gnn_dataset *dataset,
                       const gnn_predict_options *options, gnn_predict_result *result,
                       gnn_error *error);

/* Gives `receive` the JSON object that `gnnrun info MODEL --json` prints, before it returns. It
 * runs nothing from the file. Of `host`, which may be NULL, it takes only the limits. */
gnn_status gnn_model_summarize(const char *path, const gnn_host *host,
                               void (*receive)(void *user, const char *json), void *user,
                               gnn_error *error);

/* ---- Models ---- */

/* A script and its parameters, planned for any graph. Any number of threads may read it and open
 * contexts on it. The two calls that change it fail while it has a context, and no other call on
 * it may overlap them. */
typedef struct gnn_model gnn_model;

enum { GNN_OF_FEATURES = 1, GNN_OF_EDGE_FEATURES = 2 };

typedef struct gnn_model_options {
    size_t size;
    const char *script;       /* its path; beside `script_text`, only its name */
    const char *script_text;  /* the script itself; with neither, the one that the weights hold */
    const char *weights;      /* the path of safetensors, or of what torch.save wrote */
    const void *weights_data; /* or such a file's bytes; with neither, the seed draws them */
    size_t weights_bytes;
    uint64_t seed;
    const char *const *arguments; /* "name=value" strings for gnn.args, ended by NULL */
    /* What a dataset would tell the script. By default, a saved model's schema tells them. Without
     * one, they are read off the weights' shapes. `nodes` is for a script that reads g.nodes, as an
     * embedding does. */
    int64_t features, edge_features, classes, relations, nodes;
    int weighted;  /* for a script that reads g.weighted: whether graphs will have edge weights */
    int gradients; /* GNN_OF_ bits, for those that contexts are to compute */
    const gnn_compute_options *compute; /* its threads are those of training */
    const gnn_host *host;
} gnn_model_options;

#define GNN_MODEL_OPTIONS_INIT                                                                    \
    {                                                                                             \
        sizeof(gnn_model_options), NULL, NULL, NULL, NULL, 0, 0, NULL, 0, 0, 0, 0, 0, 0, 0, NULL, \
            NULL                                                                                  \
    }

/* For a saved model, `script_path` may be NULL. The caller closes it. */
gnn_status gnn_model_load(const char *script_path, const char *weights_path, gnn_model **model,
                          gnn_error *error);
gnn_status gnn_model_load_with(const gnn_model_options *options, gnn_model **model,
                               gnn_error *error);

typedef enum gnn_rows {
    GNN_PER_NODE = 0,
    GNN_PER_EDGE = 1,
    GNN_PER_GRAPH = 2,
    GNN_PER_PAIR = 3
} gnn_rows;

/* What the model takes and gives. A size is 0 where the model has no use for that input. */
typedef struct gnn_model_info {
    size_t size;
    int64_t features, edge_features, relations;
    int64_t nodes; /* that every graph must have */
    gnn_rows output_rows;
    int64_t output_width;
    gnn_real_type type;      /* that it computes in; arrays of the other type are converted */
    int64_t parameter_names; /* how many gnn_model_parameter lists */
    /* With node types, `features`, `edge_features` and `nodes` are 0, and gnn_model_names gives
     * them for each type and relation. */
    int64_t node_types;  /* 0 for a model without */
    int64_t output_type; /* whose nodes the output's rows are */
    double radius; /* the cutoff of a force field, which gnn_context_forces runs; otherwise 0 */
} gnn_model_info;

gnn_status gnn_model_describe(const gnn_model *model, gnn_model_info *info, gnn_error *error);

typedef enum gnn_names {
    GNN_CLASS_NAMES = 0,
    GNN_TARGET_NAMES = 1,
    GNN_FEATURE_NAMES = 2,      /* of each number in a row: "age", "words[3]" or "colour=2" */
    GNN_EDGE_FEATURE_NAMES = 3, /* likewise */
    GNN_NODE_TYPE_NAMES = 4,
    GNN_RELATION_NAMES = 5, /* of a typed graph's relations, or of the edge types */
    GNN_NODE_IDS = 6        /* of the nodes that every graph must have, as an embedding's rows */
} gnn_names;

/* Gives their count, and their names in the model's order; or NULL for the names, where the data
 * had none. In a model with node types, `group` is the type of features or ids, or the relation of
 * edge features. Otherwise it is 0. The names last until the model is trained or closed. */
gnn_status gnn_model_names(const gnn_model *model, gnn_names kind, int64_t group,
                           const char *const **names, int64_t *count, gnn_error *error);

typedef struct gnn_parameter {
    size_t size;
    const char *name; /* as in a weights file; it lasts as long as the model */
    int is_trained;   /* unlike a buffer, such as a running mean */
    int rank;
    int64_t shape[8];
    int64_t rows, width; /* as a matrix, whose width is the last axis */
} gnn_parameter;

gnn_status gnn_model_parameter(const gnn_model *model, int64_t index, gnn_parameter *parameter,
                               gnn_error *error);
gnn_status gnn_model_read_parameter(const gnn_model *model, const char *name, gnn_buffer *values,
                                    gnn_error *error);

/* Changes the model. */
gnn_status gnn_model_write_parameter(gnn_model *model, const char *name, const gnn_matrix *values,
                                     gnn_error *error);

/* Changes the model: trains it as gnn_run_script would, from the parameters that it has, and keeps
 * those that validated best. So it does after GNN_STOP, or a failure to write a file once it has
 * trained, though the status tells of those. Any other failure leaves it as it was. `load`,
 * `arguments`, `compute` and `host` must be NULL, `epochs` not 0, and `runs` at most 1. */
gnn_status gnn_model_train(gnn_model *model, const gnn_dataset *dataset,
                           const gnn_run_options *options, gnn_run_result *result,
                           gnn_error *error);

/* As a saved model, if it has been trained or was loaded from one; and otherwise as weights alone.
 * A failure leaves an existing file as it was. */
gnn_status gnn_model_save(const gnn_model *model, const char *path, gnn_error *error);

/* Accepts NULL. Its contexts go on working, and the last one to close frees it. */
void gnn_model_close(gnn_model *model);

/* ---- Contexts ---- */

/* A graph, and the memory that a model runs in. One thread uses it at a time. It keeps its memory,
 * and allocates only for a graph that needs more than any before. Results depend neither on the
 * context, nor on its threads, nor on earlier calls. */
typedef struct gnn_context gnn_context;

typedef struct gnn_context_options {
    size_t size;
    int threads;         /* default: only the caller's, so that none is created */
    size_t memory_limit; /* default: the host's */
    /* The cudaStream_t that orders the arrays on the device; default: CUDA's default stream. A call
     * reads them after the work that is in it, and later work in it sees the results. It may not be
     * capturing a graph. */
    void *stream;
} gnn_context_options;

#define GNN_CONTEXT_OPTIONS_INIT \
    { sizeof(gnn_context_options), 0, 0, NULL }

/* `options` may be NULL. The caller closes it. */
gnn_status gnn_context_open(gnn_model *model, const gnn_context_options *options,
                            gnn_context **context, gnn_error *error);

/* Checks the graph and prepares it, for any number of runs. Its arrays are not needed afterwards.
 * After a failure the context has no graph. */
gnn_status gnn_context_set_graph(gnn_context *context, const gnn_graph *graph, gnn_error *error);

/* Evaluates the model. On the CPU, features of the model's type without a column stride are read
 * where they are. They may be NULL if the model takes none. For a model with node types, `features`
 * points to a matrix for each type, and `edge_features` below to one for each relation; those that
 * the model does not take are passed over. */
gnn_status gnn_context_run(gnn_context *context, const gnn_matrix *features, gnn_buffer *output,
                           gnn_error *error);

/* Rows are in the order of the graph's nodes and edges. Any buffer may be NULL. */
typedef struct gnn_context_arrays {
    size_t size;
    const gnn_matrix *features, *edge_features;
    gnn_buffer *output;
    /* Gradients of the sum of the output, in a model that was loaded with those `gradients`. Where
     * the output is an energy and the features hold positions, they are minus the forces. */
    gnn_buffer *feature_gradient, *edge_feature_gradient;
    const gnn_matrix *output_weights; /* a factor for each term of that sum; default: 1 */
} gnn_context_arrays;

#define GNN_CONTEXT_ARRAYS_INIT \
    { sizeof(gnn_context_arrays), NULL, NULL, NULL, NULL, NULL, NULL }

/* gnn_context_run, with more going in and coming out. */
gnn_status gnn_context_run_with(gnn_context *context, const gnn_context_arrays *arrays,
                                gnn_error *error);

/* Atoms, in the units of the data that a force field was trained on. */
typedef struct gnn_atoms {
    size_t size;
    int64_t count;
    const int32_t *elements; /* atomic numbers */
    const double *positions; /* x, y and z of each atom, which may lie outside the cell */
    const double *cell;      /* three vectors, one after another; or NULL */
    int periodic[3];         /* whether space repeats along each of them */
    /* Pairs are searched for again once an atom has moved by half of this. It changes only the
     * speed. Default: a tenth of the model's radius. */
    double skin;
} gnn_atoms;

#define GNN_ATOMS_INIT \
    { sizeof(gnn_atoms), 0, NULL, NULL, NULL, {0, 0, 0}, 0 }

typedef struct gnn_forces {
    size_t size;
    double *forces; /* the caller's room for three numbers for each atom, or NULL */
    double energy;
    double virial[9]; /* minus the energy's derivative by a strain: the stress times -volume */
    int64_t edges;    /* that the model ran on */
} gnn_forces;

#define GNN_FORCES_INIT(forces) \
    { sizeof(gnn_forces), (forces), 0, {0}, 0 }

/* Runs a force field: see docs/force-fields.md. The context finds the neighbours itself, and needs
 * no graph. An element that the model was not trained on is GNN_ERROR_DATA. */
gnn_status gnn_context_forces(gnn_context *context, const gnn_atoms *atoms, gnn_forces *result,
                              gnn_error *error);

/* Accepts NULL. */
void gnn_context_close(gnn_context *context);

/* ---- Sampling ---- */

/* Draws subgraphs of a dataset, which must outlive it. One thread uses it at a time. */
typedef struct gnn_sampler gnn_sampler;

typedef struct gnn_sampler_options {
    size_t size;
    int id_bits; /* 32 or 64, of every array of ids that goes in or comes out; there is no default
                  */
    int layers;
    /* For each layer, from the seeds outward, the edges to draw of each node; -1 for all. In a
     * typed graph, that many of each relation. With `per_relation`, a layer has a number for each.
     */
    const int32_t *fanouts;
    int per_relation;
    int replace;
    const char *by; /* "edge_mask", "edge_prob" or "edge_weight"; default: uniformly */
    /* The mask or probability of the edges of a relation that has none. Default: 1, so that they
     * are drawn. With 0, they never are. */
    const double *fill;
    int64_t threads; /* default: only the caller's. They change no result. */
} gnn_sampler_options;

#define GNN_SAMPLER_OPTIONS_INIT \
    { sizeof(gnn_sampler_options), 0, 0, NULL, 0, 0, NULL, NULL, 0 }

/* Nodes are listed by the hop at which they were reached, the seeds first, and edges by receiver.
 * So block k, from the seeds outward, has the first edges_within[k] edges, which lead from the
 * first nodes_within[k + 1] nodes to the first nodes_within[k]. The arrays last until the sampler's
 * next call. */
typedef struct gnn_sample {
    size_t size;
    int64_t layers, nodes, edges;
    const int64_t *nodes_within, *edges_within;
    const void *node_ids, *hops; /* of each node; in a typed graph, ids count within their type */
    const void *node_types; /* NULL without types, which are numbered in the order of their names */
    const void *starts,
        *senders;         /* CSR by receiver, in the sample's own numbers, as gnn_graph takes it */
    const void *edge_ids; /* in a typed graph, within their relation */
    const void *edge_types; /* NULL without relations */
    const float *scales;    /* the receiver's degree over its sample's size */
} gnn_sample;

/* The caller closes it. It uses the dataset's allocator, and has the same limit of its own. */
gnn_status gnn_sampler_open(const gnn_dataset *dataset, const gnn_sampler_options *options,
                            gnn_sampler **sampler, gnn_error *error);

/* `types` has each node's type, and is NULL without types. A node that is repeated counts once. */
gnn_status gnn_sampler_draw(gnn_sampler *sampler, const void *nodes, const void *types,
                            int64_t count, uint64_t seed, gnn_sample *sample, gnn_error *error);

/* The subgraph that the nodes induce, as a sample of one layer. */
gnn_status gnn_sampler_induce(gnn_sampler *sampler, const void *nodes, const void *types,
                              int64_t count, gnn_sample *sample, gnn_error *error);

/* Writes the lowest id of an edge from each sender to its receiver, or -1. `relation` is a
 * relation's number, or -1 for any edge of a graph without node types. */
gnn_status gnn_sampler_find_edges(gnn_sampler *sampler, int64_t relation, const void *senders,
                                  const void *receivers, int64_t count, void *edge_ids,
                                  gnn_error *error);

/* Accepts NULL. */
void gnn_sampler_close(gnn_sampler *sampler);

/* Numbers ids from 0, in the order in which they first appear. `compact` and `distinct` each have
 * room for `count`, and distinct[compact[i]] is ids[i]. */
gnn_status gnn_ids_compact(const void *ids, int64_t count, int id_bits, void *compact,
                           void *distinct, int64_t *distinct_count, gnn_error *error);

/* Fills a table of layers x count: row k has the ids of the vertices in layer k, and then -1, and
 * sizes[k] is how many. A vertex in no such layer is left out. NULL ids are 0, 1, 2, ... */
gnn_status gnn_ids_by_layer(const void *layer_of, const void *ids, int64_t count, int64_t layers,
                            int id_bits, void *table, void *sizes, gnn_error *error);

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
    const gnn_host *host;
} gnn_shell_options;

#define GNN_SHELL_OPTIONS_INIT \
    { sizeof(gnn_shell_options), NULL, NULL, NULL, NULL, NULL }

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

#if defined(__GNUC__)
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
