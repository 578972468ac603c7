#include "runtime/train/results.h"

#include <math.h>
#include <string.h>

#include "runtime/io/stream/files.h"
#include "runtime/io/stream/staged_file.h"
#include "runtime/io/text/xyz.h"
#include "runtime/io/weights/safetensors.h"
#include "runtime/train/forces.h"
#include "runtime/train/predictions.h"

static gnn_status open_all(Pool *pool, const char *const *paths, StagedFile *files) {
    static const char *const contents[] = {"weights", "output", "report", "log", "checkpoint"};
    const char *output = paths[TO_OUTPUT];
    if (output && !ends_with(output, ".npy") && !ends_with(output, ".csv") &&
        !is_xyz_name(output)) {
        return FAIL(pool->error, GNN_ERROR_USAGE,
                    "%s: the output's name must end in .npy or .csv, or for a force field in .xyz",
                    output);
    }
    for (int i = 0; i < DESTINATIONS; i++) {
        if (!paths[i]) continue;
        TRY(staged_open(&files[i], pool, paths[i]));
        for (int earlier = 0; earlier < i; earlier++) {
            if (!paths[earlier] || !have_one_destination(&files[earlier], &files[i])) continue;
            return FAIL(pool->error, GNN_ERROR_USAGE, "%s cannot hold both the %s and the %s",
                        paths[i], contents[earlier], contents[i]);
        }
    }
    return GNN_OK;
}

gnn_status check_destinations(const Pool *like, const char *const paths[DESTINATIONS]) {
    Pool pool = pool_like(like);
    StagedFile files[DESTINATIONS] = {0};
    gnn_status status = open_all(&pool, paths, files);
    for (int i = 0; i < DESTINATIONS; i++) staged_discard(&files[i]);
    pool_clear(&pool);
    return status;
}

gnn_status write_weights(const Parameters *parameters, SchemaText schema, const char *link_split,
                         const char *path, Pool *pool) {
    TensorSet set;
    TRY(parameters_export(parameters, pool, &set));
    set.schema = schema;
    set.link_split = link_split;
    return safetensors_save(pool, &set, path);
}

static gnn_status write_raw(FILE *file, const char *path, const Dataset *dataset,
                            const Predictions *p, Pool *scratch) {
    if (p->forces && is_xyz_name(path)) return write_frames(file, dataset, p, scratch);
    if (ends_with(path, ".npy")) {
        npy_write(file, p->values, p->rows, p->width);
    } else {
        write_outputs(file, p);
    }
    return GNN_OK;
}

static gnn_status put_in_order(Predictions *p, Pool *pool) {
    Numbers values = p->values;
    int64_t *numbers = NULL;
    const char **texts = NULL;
    TRY_POOL(p->values.data, pool_array(pool, p->rows * p->width, dtype_bytes(values.dtype)));
    if (p->ids.texts) TRY_ARRAY(pool, texts, p->rows);
    if (!p->ids.texts) TRY_ARRAY(pool, numbers, p->rows);
    for (int64_t r = 0; r < p->rows; r++) {
        int64_t own = p->order[r];
        copy_numbers(numbers_from(p->values, r * p->width), numbers_from(values, own * p->width),
                     p->width);
        if (texts) texts[r] = p->ids.texts[own];
        if (numbers) numbers[r] = p->ids.numbers ? p->ids.numbers[own] : own;
    }
    p->ids = (Names){numbers, texts};
    return GNN_OK;
}

static gnn_status predict_in_full(Trainer *trainer, Pool *pool, Predictions *predictions) {
    TRY(trainer_predict(trainer, pool, predictions));
    if (trainer->has_forces) return add_reference_energies(trainer->dataset, pool, predictions);
    return predictions->order ? put_in_order(predictions, pool) : GNN_OK;
}

gnn_status write_output(Trainer *trainer, const char *path, Pool *pool, int64_t *rows) {
    Predictions predictions = {0};
    StagedFile file;
    TRY(predict_in_full(trainer, pool, &predictions));
    *rows = predictions.rows;
    if (!is_first_rank(trainer->dataset->share.ranks)) return GNN_OK;
    gnn_status status = staged_open(&file, pool, path);
    if (!status) status = write_raw(file.stream, path, trainer->dataset, &predictions, pool);
    return staged_close(&file, status);
}

gnn_status write_text_file(const char *text, const char *path, Pool *pool) {
    StagedFile file;
    gnn_status status = staged_open(&file, pool, path);
    if (!status) fputs(text, file.stream);
    return staged_close(&file, status);
}

static gnn_status check_finite(const Predictions *p, gnn_error *error) {
    for (int64_t i = 0; i < p->rows * p->width; i++) {
        double value = number_at(p->values, i);
        Phrase room;
        if (!isnan(value) && value != INFINITY) continue; // a logit may be -infinity
        return FAIL(
            error, GNN_ERROR_NUMERIC, "the output for the %s '%s' is %s",
            p->level == PER_GRAPH ? "graph"
            : p->senders          ? "edge"
                                  : "node",
            shown_phrase(name_at(p->senders ? (Names){0} : p->ids, i / p->width, &room)).text,
            isnan(value) ? "NaN" : "infinite");
    }
    return GNN_OK;
}

static gnn_status fill_named(const StagedFile *file, Trainer *trainer, LinkRequest links,
                             Pool *pool, int64_t *rows) {
    const Dataset *dataset = trainer->dataset;
    bool is_raw = !ends_with(file->name, ".csv");
    Predictions predictions = {0};
    if (dataset->links && !is_raw) return write_links(file->stream, trainer, links, pool, rows);
    TRY(predict_in_full(trainer, pool, &predictions));
    TRY(check_finite(&predictions, pool->error));
    *rows = predictions.rows;
    if (!is_raw)
        return write_predictions(file->stream, &predictions, &dataset->trained_on->targets, pool);
    return write_raw(file->stream, file->name, dataset, &predictions, pool);
}

gnn_status write_named_output(Trainer *trainer, LinkRequest links, const char *path, Pool *pool,
                              int64_t *rows) {
    StagedFile file;
    gnn_status status = staged_open(&file, pool, path);
    return staged_close(&file, status ? status : fill_named(&file, trainer, links, pool, rows));
}
