// The public functions: they check their arguments, and adapt structs of any released size.
#include <omp.h>
#include <string.h>

#include "gnnrun.h"
#include "lua_bindings/script.h"
#include "runtime/exec/bench.h"
#include "runtime/graph/change.h"
#include "runtime/graph/windows.h"
#include "runtime/io/datasets/open.h"

struct gnn_dataset {
    Dataset data;
};

// One call's memory and error. The caller's error may be NULL, so the core reports here.
typedef struct Call {
    gnn_error error;
    Pool pool;
    Compute compute;
} Call;

static void begin(Call *call) {
    call->error.status = GNN_OK;
    call->error.message[0] = '\0';
    call->compute = (Compute){0};
    call->pool = new_pool(&system_allocator, &call->error);
}

static gnn_status finish(Call *call, gnn_status status, gnn_error *error) {
    close_compute(&call->compute);
    pool_clear(&call->pool);
    if (error) set_error(error, status, "%s", status ? call->error.message : "");
    return status;
}

static gnn_status require(Call *call, bool holds, const char *rule) {
    return holds ? GNN_OK : FAIL(&call->error, GNN_ERROR_USAGE, "%s", rule);
}

static bool is_sized(const void *structure) {
    return structure && *(const size_t *)structure >= sizeof(size_t);
}

// Copies the fields that both structs have. Each starts with its size, which stays.
static void copy_fields(void *to, const void *from) {
    size_t to_size = *(const size_t *)to, from_size = *(const size_t *)from;
    size_t shared = to_size < from_size ? to_size : from_size;
    memcpy((size_t *)to + 1, (const size_t *)from + 1, shared - sizeof(size_t));
}

static gnn_status read_compute(Call *call, const gnn_compute_options *given) {
    gnn_compute_options options = GNN_COMPUTE_OPTIONS_INIT;
    TRY(require(call, !given || is_sized(given), "the compute options' size is not set"));
    if (given) copy_fields(&options, given);
    return open_compute(&options, &call->compute, &call->error);
}

const char *gnn_version(void) {
    return GNNRUN_VERSION;
}

static gnn_status open_dataset(Call *call, const char *name, const gnn_dataset_options *given,
                               gnn_dataset **dataset) {
    if (dataset) *dataset = NULL;
    TRY(require(call, name && dataset,
                "gnn_dataset_open needs a name and a place for the dataset"));
    TRY(require(call, !given || is_sized(given), "the dataset options' size is not set"));
    gnn_dataset_options options = GNN_DATASET_OPTIONS_INIT;
    if (given) copy_fields(&options, given);
    Changes changes = {options.drop_loops, options.mirror, options.merge, .split = options.split};
    TRY(parse_features(options.features, &changes.features, &call->error));
    OpenOptions how = {options.shipped_folder, options.shown_name,
                       changes.features.kind == FEATURES_ATTRIBUTES};
    DType dtype;
    TRY(parse_dtype(options.dtype, &dtype, &call->error));
    Dataset data = {.pool = pool_like(&call->pool),
                    .dtype = dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32};
    gnn_dataset *opened = pool_array(&data.pool, 1, sizeof *opened);
    gnn_status status = opened ? dataset_open(&data, name, how) : GNN_ERROR_MEMORY;
    if (!status) status = dataset_change(&data, changes);
    data.are_features_chosen = options.features != NULL;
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

static gnn_status run(Call *call, const char *path, const gnn_dataset *dataset,
                      const gnn_run_options *given, gnn_run_result *result) {
    TRY(require(call, path && dataset, "gnn_run_script needs a script and a dataset"));
    TRY(require(call, (!given || is_sized(given)) && (!result || is_sized(result)),
                "the size of the options or of the result is not set"));
    gnn_run_options options = GNN_RUN_OPTIONS_INIT;
    if (given) copy_fields(&options, given);
    TRY(require(call, options.runs >= 0, "runs must not be negative"));
    TRY(require(call, options.folds == 0 || options.folds >= 2, "folds must be at least 2"));
    TRY(read_compute(call, options.compute));
    gnn_run_result full;
    TRY(run_script(path, &dataset->data, &options, call->compute, &call->pool, &full));
    if (result) copy_fields(result, &full);
    return GNN_OK;
}

gnn_status gnn_run_script(const char *script_path, const gnn_dataset *dataset,
                          const gnn_run_options *options, gnn_run_result *result,
                          gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, run(&call, script_path, dataset, options, result), error);
}

static gnn_status bench(Call *call, const gnn_dataset *dataset, int width,
                        const gnn_compute_options *options, gnn_bench_result *result) {
    TRY(require(call, dataset && is_sized(result),
                "gnn_bench needs a dataset, and a result whose size is set"));
    TRY(require(call, width >= 1 && width <= MAX_WIDTH,
                phrase("the width must be from 1 to %d", MAX_WIDTH).text));
    TRY(read_compute(call, options));
    TRY(require(call, call->compute.dtype != DTYPE_BF16,
                "the kernels are timed in f32 or f64; --profile times a model's in bf16"));
    gnn_bench_result full;
    TRY(bench_kernels(&dataset->data, width, call->compute, &call->pool, &full));
    copy_fields(result, &full);
    return GNN_OK;
}

gnn_status gnn_bench(const gnn_dataset *dataset, int width, const gnn_compute_options *compute,
                     gnn_bench_result *result, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, bench(&call, dataset, width, compute, result), error);
}
