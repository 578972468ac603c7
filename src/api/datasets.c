// The public functions on datasets.
#include <omp.h>

#include "api/call.h"
#include "runtime/exec/bench.h"
#include "runtime/graph/windows.h"
#include "runtime/io/datasets/open.h"

static gnn_status open_dataset(Call *call, const char *name, const gnn_dataset_options *given,
                               gnn_dataset **dataset) {
    if (dataset) *dataset = NULL;
    TRY(require(call, name && dataset,
                "gnn_dataset_open needs a name and a place for the dataset"));
    gnn_dataset_options options = GNN_DATASET_OPTIONS_INIT;
    TRY(read_options(call, &options, given, "dataset options"));
    DType dtype;
    TRY(parse_dtype(options.dtype, &dtype, &call->error));
    Dataset data = {.pool = pool_like(&call->pool),
                    .dtype = dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32};
    gnn_dataset *opened = pool_array(&data.pool, 1, sizeof *opened);
    gnn_status status = opened ? dataset_open_with(&data, name, &options) : GNN_ERROR_MEMORY;
    if (status) {
        pool_clear(&data.pool);
        return status;
    }
    data.pool.error = NULL; // it allocates no more, and outlives this call
    data.notes.pool = NULL;
    opened->data = data;
    *dataset = opened;
    return GNN_OK;
}

gnn_status gnn_dataset_open_with(const char *name, const gnn_dataset_options *options,
                                 gnn_dataset **dataset, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, open_dataset(&call, name, options, dataset), error);
}

gnn_status gnn_dataset_open(const char *name, const char *shipped_folder, gnn_dataset **dataset,
                            gnn_error *error) {
    gnn_dataset_options options = {.size = sizeof options, .shipped_folder = shipped_folder};
    return gnn_dataset_open_with(name, &options, dataset, error);
}

static gnn_status describe(Call *call, const gnn_dataset *dataset, gnn_dataset_info *info) {
    TRY(require(call, dataset && is_sized(info),
                "gnn_dataset_describe needs a dataset, and an info whose size is set"));
    gnn_dataset_info full;
    TRY(dataset_describe(&dataset->data, &call->pool, &full));
    copy_fields(info, &full);
    return GNN_OK;
}

gnn_status gnn_dataset_describe(const gnn_dataset *dataset, gnn_dataset_info *info,
                                gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, describe(&call, dataset, info), error);
}

static gnn_status summarize(Call *call, const gnn_dataset *dataset,
                            void (*receive)(void *user, const char *json), void *user) {
    TRY(require(call, dataset && receive, "gnn_dataset_summarize needs a dataset and a function"));
    const char *json;
    TRY(dataset_summarize(&dataset->data, &call->pool, &json));
    receive(user, json);
    return GNN_OK;
}

gnn_status gnn_dataset_summarize(const gnn_dataset *dataset,
                                 void (*receive)(void *user, const char *json), void *user,
                                 gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, summarize(&call, dataset, receive, user), error);
}

gnn_status gnn_dataset_save(const gnn_dataset *dataset, const char *path, gnn_error *error) {
    Call call;
    begin(&call);
    gnn_status status =
        require(&call, dataset && path, "gnn_dataset_save needs a dataset and a path");
    return finish(&call, status ? status : dataset_write_npz(&dataset->data, &call.pool, path),
                  error);
}

static gnn_status tile(Call *call, const gnn_dataset *dataset, int height, int width,
                       gnn_tile_counts *counts) {
    TRY(require(call, dataset && is_sized(counts),
                "gnn_dataset_count_tiles needs a dataset, and counts whose size is set"));
    TRY(require(call, height >= 1 && width >= 1, "a tile's height and width must be at least 1"));
    Windows windows = {dataset->data.edges, NULL, height, omp_get_max_threads()};
    TileCounts found;
    TRY(count_tiles(&call->pool, &windows, width, &found));
    copy_fields(counts, &(gnn_tile_counts){sizeof *counts, found.naive, found.condensed});
    return GNN_OK;
}

gnn_status gnn_dataset_count_tiles(const gnn_dataset *dataset, int height, int width,
                                   gnn_tile_counts *counts, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, tile(&call, dataset, height, width, counts), error);
}

void gnn_dataset_close(gnn_dataset *dataset) {
    if (!dataset) return;
    Pool pool = dataset->data.pool; // the dataset itself is in it
    pool_clear(&pool);
}

static gnn_status bench(Call *call, const gnn_dataset *dataset, int width,
                        const gnn_compute_options *given, Compute *compute,
                        gnn_bench_result *result) {
    TRY(require(call, dataset && is_sized(result),
                "gnn_bench needs a dataset, and a result whose size is set"));
    TRY(require(call, width >= 1 && width <= MAX_WIDTH,
                phrase("the width must be from 1 to %d", MAX_WIDTH).text));
    gnn_compute_options options = GNN_COMPUTE_OPTIONS_INIT;
    TRY(read_options(call, &options, given, "compute options"));
    TRY(open_compute(&options, compute, &call->error));
    TRY(require(call, compute->dtype != DTYPE_BF16,
                "the kernels are timed in f32 or f64; --profile times a model's in bf16"));
    gnn_bench_result full;
    TRY(bench_kernels(&dataset->data, width, *compute, &call->pool, &full));
    copy_fields(result, &full);
    return GNN_OK;
}

gnn_status gnn_bench(const gnn_dataset *dataset, int width, const gnn_compute_options *compute,
                     gnn_bench_result *result, gnn_error *error) {
    Call call;
    begin(&call);
    Compute opened = {0};
    gnn_status status = bench(&call, dataset, width, compute, &opened, result);
    close_compute(&opened);
    return finish(&call, status, error);
}
