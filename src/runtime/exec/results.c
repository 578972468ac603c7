// The files of --save and --output.
#include "runtime/exec/results.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "runtime/io/csv.h"
#include "runtime/io/staged_file.h"

typedef struct Files {
    Pool pool;
    StagedFile weights, output;
} Files;

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static gnn_status open_files(Files *files, const char *weights_path, const char *output_path) {
    gnn_error *error = files->pool.error;
    if (output_path && !has_extension(output_path, ".npy") && !has_extension(output_path, ".csv")) {
        return FAIL(error, GNN_ERROR_USAGE, "%s: the output's name must end in .npy or .csv",
                    output_path);
    }
    if (weights_path) TRY(staged_open(&files->weights, &files->pool, weights_path));
    if (output_path) TRY(staged_open(&files->output, &files->pool, output_path));
    if (weights_path && output_path &&
        strcmp(files->weights.destination, files->output.destination) == 0) {
        return FAIL(error, GNN_ERROR_USAGE, "%s cannot hold both the weights and the output",
                    output_path);
    }
    return GNN_OK;
}

static gnn_status close_files(Files *files, gnn_status status) {
    staged_discard(&files->weights);
    staged_discard(&files->output);
    pool_clear(&files->pool);
    return status;
}

gnn_status check_destinations(const Pool *like, const char *weights_path, const char *output_path) {
    Files files = {.pool = pool_like(like)};
    return close_files(&files, open_files(&files, weights_path, output_path));
}

gnn_status protect_input(const char *destination, const char *input, gnn_error *error) {
    struct stat to, from;
    if (!destination || !input || stat(destination, &to) != 0 || stat(input, &from) != 0 ||
        to.st_dev != from.st_dev || to.st_ino != from.st_ino) {
        return GNN_OK;
    }
    return FAIL(error, GNN_ERROR_USAGE, "%s is an input of this run, and would be lost",
                destination);
}

static gnn_status write_files(Files *files, Trainer *trainer, const char *weights_path,
                              const char *output_path) {
    Predictions p = {0};
    if (output_path) TRY(trainer_predict(trainer, &files->pool, &p));
    TRY(open_files(files, weights_path, output_path));
    if (weights_path) {
        TensorSet set;
        TRY(session_fetch_parameters(&trainer->session));
        TRY(parameters_export(&trainer->session.parameters, &files->pool, &set));
        TRY(safetensors_write(files->weights.stream, &set, files->pool.error));
        TRY(staged_finish(&files->weights));
    }
    if (output_path) {
        if (has_extension(output_path, ".npy")) {
            npy_write(files->output.stream, p.values, p.rows, p.width);
        } else {
            csv_write(files->output.stream, p.per_graph ? "graph" : "node", p.values, p.rows,
                      p.width);
        }
        TRY(staged_finish(&files->output));
    }
    if (weights_path) TRY(staged_commit(&files->weights));
    return output_path ? staged_commit(&files->output) : GNN_OK;
}

gnn_status write_results(Trainer *trainer, const char *weights_path, const char *output_path) {
    Files files = {.pool = pool_like(&trainer->session.pool)};
    return close_files(&files, write_files(&files, trainer, weights_path, output_path));
}
