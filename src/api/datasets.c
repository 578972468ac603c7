// The public functions on datasets.
#include <omp.h>
#include <string.h>

#include "api/call.h"
#include "runtime/base/locale.h"
#include "runtime/data/arrays.h"
#include "runtime/exec/bench.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/datasets/parts.h"
#include "runtime/order/windows.h"

static gnn_status create(Call *call, Dataset *data, const gnn_dataset_arrays *given,
                         const gnn_dataset_options *options) {
    gnn_dataset_arrays arrays = GNN_DATASET_ARRAYS_INIT;
    gnn_graph graph = GNN_GRAPH_INIT;
    TRY(read_options(call, &arrays, given, "dataset arrays"));
    TRY(require(call, arrays.graph, "a dataset needs a graph"));
    TRY(read_options(call, &graph, arrays.graph, "graph"));
    TRY(require(call, !graph.on_device, "a dataset's graph must be in the CPU's memory"));
    TRY(check_graph(&graph, &call->error));
    TRY_POOL(data->name,
             pool_string(&data->pool, options->shown_name ? options->shown_name : "the dataset"));
    data->notes.pool = &data->pool;
    TRY(dataset_take_graph(data, &graph));
    TRY(dataset_take_arrays(data, &arrays, graph.id_bits));
    return dataset_change_as(data, options);
}

static gnn_status check_items(Call *call, Items items, const gnn_dataset_options *options) {
    for (int64_t i = 0; i < items.count; i++) {
        const gnn_item *item = &items.each[i];
        TRY(require(call, item->name && *item->name && (item->data || !item->bytes),
                    "each item needs a name and its data"));
        TRY(require(call, !item->type == !items.each->type,
                    "the items must be all files, or all arrays"));
        TRY(require(call,
                    !item->type || (strlen(item->type) >= 2 &&
                                    (!item->rank || (item->rank > 0 && item->shape))),
                    "an array needs a type, such as <f4, and a shape"));
    }
    return require(call, !items.count || (!options->ranks && !options->map_features),
                   "a dataset in memory cannot be mapped, or shared among ranks");
}

// From a file or from items, or else from arrays.
static gnn_status make_dataset(Call *call, const char *name, Items items,
                               const gnn_dataset_arrays *arrays, const gnn_dataset_options *given,
                               gnn_dataset **dataset) {
    if (dataset) *dataset = NULL;
    TRY(require(call, (name || arrays) && dataset,
                "a dataset needs a name or arrays, and a place for its handle"));
    gnn_dataset_options options = GNN_DATASET_OPTIONS_INIT;
    gnn_host host;
    DType dtype;
    gnn_dataset *made;
    TRY(read_options(call, &options, given, "dataset options"));
    if (options.ranks && options.ranks->job.count == 1) options.ranks = NULL;
    call->ranks = options.ranks;
    TRY(check_items(call, items, &options));
    TRY(read_host(call, options.host, &host));
    TRY(parse_dtype(options.dtype, &dtype, &call->error));
    TRY_POOL(made,
             account_open(allocator_of(&host), host.memory_limit, sizeof *made, &call->error));
    Dataset *data = &made->data;
    *data = (Dataset){.pool = new_pool(&made->account.allocator, &call->error),
                      .dtype = dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32};
    gnn_status status = name ? dataset_open_with(data, name, items, &options)
                             : create(call, data, arrays, &options);
    status = ranks_settle(call->ranks, status, &call->error); // before any rank has a handle
    call->ranks = NULL;
    data->pool.error = NULL; // it allocates no more, and outlives this call
    if (status) gnn_dataset_close(made);
    if (!status) *dataset = made;
    return status;
}

gnn_status gnn_dataset_create(const gnn_dataset_arrays *arrays, const gnn_dataset_options *options,
                              gnn_dataset **dataset, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, make_dataset(&call, NULL, (Items){0}, arrays, options, dataset), error);
}

gnn_status gnn_dataset_open_with(const char *name, const gnn_dataset_options *options,
                                 gnn_dataset **dataset, gnn_error *error) {
    Call call;
    begin(&call);
    return finish(&call, make_dataset(&call, name, (Items){0}, NULL, options, dataset), error);
}

gnn_status gnn_dataset_borrow(const gnn_item *items, int64_t count,
                              const gnn_dataset_options *options, gnn_dataset **dataset,
                              gnn_error *error) {
    Call call;
    begin(&call);
    if (dataset) *dataset = NULL;
    gnn_status status = require(&call, items && count > 0, "a dataset needs at least one item");
    if (!status)
        status = make_dataset(&call, "the dataset", (Items){items, count}, NULL, options, dataset);
    return finish(&call, status, error);
}

gnn_status gnn_dataset_open(const char *name, const char *shipped_folder, gnn_dataset **dataset,
                            gnn_error *error) {
    gnn_dataset_options options = {.size = sizeof options, .shipped_folder = shipped_folder};
    return gnn_dataset_open_with(name, &options, dataset, error);
}

static gnn_status require_whole(Call *call, const gnn_dataset *dataset) {
    return require(call, !ranks_of(dataset),
                   "this needs a whole dataset, and not one that ranks share");
}

static gnn_status describe(Call *call, const gnn_dataset *dataset, gnn_dataset_info *info) {
    TRY(require(call, dataset && is_sized(info),
                "gnn_dataset_describe needs a dataset, and an info whose size is set"));
    TRY(require_whole(call, dataset));
    gnn_dataset_info full;
    TRY(dataset_describe(&dataset->data, &call->pool, &full));
    copy_fields(info, &full);
    return GNN_OK;
}

gnn_status gnn_dataset_describe(const gnn_dataset *dataset, gnn_dataset_info *info,
                                gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)dataset);
    return finish(&call, describe(&call, dataset, info), error);
}

static gnn_status summarize(Call *call, const gnn_dataset *dataset,
                            void (*receive)(void *user, const char *json), void *user) {
    TRY(require(call, dataset && receive, "gnn_dataset_summarize needs a dataset and a function"));
    TRY(require_whole(call, dataset));
    const char *json;
    Locale locale = enter_utf8();
    gnn_status status = dataset_summarize(&dataset->data, &call->pool, &json);
    leave_locale(locale);
    if (!status) receive(user, json);
    return status;
}

gnn_status gnn_dataset_summarize(const gnn_dataset *dataset,
                                 void (*receive)(void *user, const char *json), void *user,
                                 gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)dataset);
    return finish(&call, summarize(&call, dataset, receive, user), error);
}

gnn_status gnn_dataset_save(const gnn_dataset *dataset, const char *path, gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)dataset);
    gnn_status status =
        require(&call, dataset && path, "gnn_dataset_save needs a dataset and a path");
    if (!status) status = require_whole(&call, dataset);
    return finish(&call, status ? status : dataset_write_npz(&dataset->data, &call.pool, path),
                  error);
}

gnn_status gnn_dataset_partition(const gnn_dataset *dataset, int64_t parts, const char *folder,
                                 void (*receive)(void *user, const char *json), void *user,
                                 gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)dataset);
    Text json = {.pool = &call.pool};
    gnn_status status =
        require(&call, dataset && folder, "gnn_dataset_partition needs a dataset and a folder");
    if (!status) status = require_whole(&call, dataset);
    if (!status) status = write_parts(&dataset->data, parts, folder, &json);
    if (!status && receive) receive(user, text_string(&json));
    return finish(&call, status, error);
}

static gnn_status tile(Call *call, const gnn_dataset *dataset, int height, int width,
                       gnn_tile_counts *counts) {
    TRY(require(call, dataset && is_sized(counts),
                "gnn_dataset_count_tiles needs a dataset, and counts whose size is set"));
    TRY(require(call, height >= 1 && width >= 1, "a tile's height and width must be at least 1"));
    TRY(require_whole(call, dataset));
    Windows windows = {dataset->data.edges, NULL, height, omp_get_max_threads()};
    TileCounts found;
    TRY(count_tiles(&call->pool, &windows, width, &found));
    copy_fields(counts, &(gnn_tile_counts){sizeof *counts, found.naive, found.condensed});
    return GNN_OK;
}

gnn_status gnn_dataset_count_tiles(const gnn_dataset *dataset, int height, int width,
                                   gnn_tile_counts *counts, gnn_error *error) {
    Call call;
    begin_on(&call, (const Account *)dataset);
    return finish(&call, tile(&call, dataset, height, width, counts), error);
}

void gnn_dataset_close(gnn_dataset *dataset) {
    if (!dataset) return;
    pool_clear(&dataset->data.pool);
    account_close(&dataset->account);
}

static gnn_status bench(Call *call, const gnn_dataset *dataset, int width,
                        const gnn_compute_options *given, Compute *compute,
                        gnn_bench_result *result) {
    TRY(require(call, dataset && is_sized(result),
                "gnn_bench needs a dataset, and a result whose size is set"));
    TRY(require(call, width >= 1 && width <= MAX_WIDTH,
                phrase("the width must be from 1 to %d", MAX_WIDTH).text));
    TRY(require_whole(call, dataset));
    gnn_compute_options options = GNN_COMPUTE_OPTIONS_INIT;
    TRY(read_options(call, &options, given, "compute options"));
    TRY(open_compute(&options, NULL, compute, &call->error));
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
    begin_on(&call, (const Account *)dataset);
    Compute opened = {0};
    gnn_status status = bench(&call, dataset, width, compute, &opened, result);
    close_compute(&opened);
    return finish(&call, status, error);
}
