// The files of --save and --output.
#include "runtime/exec/results.h"

#include <string.h>

#include "runtime/io/csv.h"
#include "runtime/io/files.h"
#include "runtime/io/safetensors.h"
#include "runtime/io/staged_file.h"

typedef struct Results {
    Pool pool;
    StagedFile weights, output;
} Results;

static gnn_status open_files(Results *files, const char *weights_path, const char *output_path) {
    gnn_error *error = files->pool.error;
    if (output_path && !ends_with(output_path, ".npy") && !ends_with(output_path, ".csv")) {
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

static gnn_status close_files(Results *files, gnn_status status) {
    staged_discard(&files->weights);
    staged_discard(&files->output);
    pool_clear(&files->pool);
    return status;
}

gnn_status check_destinations(const Pool *like, const char *weights_path, const char *output_path) {
    Results files = {.pool = pool_like(like)};
    return close_files(&files, open_files(&files, weights_path, output_path));
}

static gnn_status write_files(Results *files, Trainer *trainer, const char *weights_path,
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
        if (ends_with(output_path, ".npy")) {
            npy_write(files->output.stream, p.values, p.rows, p.width);
        } else {
            csv_write(files->output.stream, p.per_graph ? "graph" : "node", p.ids, p.values, p.rows,
                      p.width);
        }
        TRY(staged_finish(&files->output));
    }
    if (weights_path) TRY(staged_commit(&files->weights));
    return output_path ? staged_commit(&files->output) : GNN_OK;
}

gnn_status write_results(Trainer *trainer, const char *weights_path, const char *output_path) {
    Results files = {.pool = pool_like(&trainer->session.pool)};
    return close_files(&files, write_files(&files, trainer, weights_path, output_path));
}
