#include "runtime/train/layerwise.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/exec/transfer.h"

enum {
    CHUNK_NUMBERS = 8 << 20, // in the widest array of a chunk
    LEAST_CHUNK = 256,
    KEPT_ARENA_BYTES = 16 << 20, // a larger one is not left standing between passes
};

static bool is_on_whole_graph(const Layerwise *layers, int32_t pass) {
    return layers->cut.is_whole && pass == 0;
}

static gnn_status plan_pass(Layerwise *layers, const Instance *model, int32_t pass,
                            const char *settings) {
    Executable *executable = &layers->passes[pass].executable;
    PlanRequest request = {
        .evaluates_often = true, .is_sampled = true, .gathers_on_host = model->offload != NULL};
    if (is_on_whole_graph(layers, pass))
        request =
            (PlanRequest){.evaluates_often = true, .fixed_data = true, .shares_parameters = true};
    TRY(executable_init(executable, model->dataset, &layers->pool));
    TRY(cut_pass(&layers->cut, pass, &executable->program, &request));
    TRY(executable_compile(executable, request, &model->compute, settings));
    InstanceOptions options = {model->compute, .order = &model->batch.order};
    return instance_init(&layers->passes[pass].instance, executable, model->parameters,
                         model->dataset, options, &layers->pool);
}

gnn_status layerwise_init(Layerwise *layers, const Program *program, ValueList values,
                          const Instance *model, const char *settings) {
    layers->pool = layers->sample.pool = pool_like(&model->pool);
    layers->output = type_of(program, values.items[0]);
    PlanRequest request = {.skipped = model->compute.skipped_passes,
                           .backend = model->compute.backend,
                           .verifies = model->compute.verifies_plans};
    TRY(cut_init(&layers->cut, program, values, !plan_of(model)->request.is_sampled, request));
    TRY_ZEROS(&layers->pool, layers->passes, layers->cut.last_pass + 1);
    layers->pass_count = layers->cut.last_pass + 1;
    for (int32_t pass = layers->cut.last_pass; pass >= 0; pass--)
        TRY(plan_pass(layers, model, pass, settings));
    TRY_ZEROS(&layers->pool, layers->kept, layers->cut.kept_count);
    for (int32_t pass = 0; pass < layers->pass_count; pass++)
        layers->passes[pass].instance.batch.kept = layers->kept;
    Sampling all = {1, (int32_t[]){EVERY_EDGE}, .fill = 1};
    TRY(sampler_init(&layers->sampler, model->dataset, all, &layers->pool));
    layers->sampler.ranks = model->dataset->share.ranks;
    return GNN_OK;
}

void layerwise_free(Layerwise *layers) {
    for (int32_t pass = 0; pass < layers->pass_count; pass++) {
        instance_free(&layers->passes[pass].instance);
        executable_free(&layers->passes[pass].executable);
    }
    cut_free(&layers->cut);
    pool_clear(&layers->sample.pool);
    pool_clear(&layers->pool);
}

// ---- Kept rows ----

static gnn_status map_scratch(Pool *pool, size_t bytes, void **memory) {
    enum { LEAD = 64 };
    const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp"; // /tmp is often memory
    char *path;
    TRY_POOL(path, pool_format(pool, "%s/gnnrun-XXXXXX", folder));
    int file = mkstemp(path);
    int cause = file < 0       ? errno
                : unlink(path) ? errno
                               : posix_fallocate(file, 0, (off_t)(LEAD + bytes + ARRAY_SLACK));
    *memory = cause ? NULL : pool_map(pool, file, LEAD, bytes, true);
    if (file >= 0) close(file);
    pool_release(pool, path);
    if (!cause) return *memory ? GNN_OK : GNN_ERROR_MEMORY;
    return FAIL(pool->error, GNN_ERROR_FILE,
                "cannot keep a layer's %s in %s, which TMPDIR chooses: %s",
                bytes_phrase((double)bytes).text, folder, strerror(cause));
}

// Where the features do not fit in memory, these may not either.
static gnn_status make_room(Layerwise *layers, int32_t number) {
    const Instance *instance = &layers->passes->instance;
    Type type = layers->cut.kept[number].type;
    Features *rows = &layers->kept[number];
    *rows = (Features){type.width, aligned_stride(type.width),
                       .values.dtype = instance->parameters->dtype};
    size_t bytes = (size_t)own_count(instance->dataset, type.rows.type) * (size_t)rows->stride *
                   dtype_bytes(rows->values.dtype);
    if (has_mapped_features(instance->dataset))
        return map_scratch(&layers->pool, bytes, &rows->values.data);
    TRY_POOL(rows->values.data, pool_array(&layers->pool, (int64_t)bytes, 1));
    return GNN_OK;
}

static void release_rows(Layerwise *layers, int32_t read_before) {
    for (int32_t i = 0; i < layers->cut.kept_count; i++) {
        if (layers->cut.kept[i].last_read_in >= read_before) continue;
        pool_release(&layers->pool, layers->kept[i].values.data);
        layers->kept[i].values.data = NULL;
    }
}

void layerwise_rest(Layerwise *layers) {
    release_rows(layers, INT32_MAX);
}

void shrink_if_large(Instance *instance) {
    if (instance->arena.bytes > KEPT_ARENA_BYTES && plan_of(instance)->request.is_sampled)
        instance_shrink(instance);
}

// ---- Passes ----

// In nodes and edges together.
static int64_t chunk_size(const Instance *instance) {
    int32_t widest = 16;
    for (Value v = 0; v < program_of(instance)->count; v++) {
        Type type = type_of(program_of(instance), v);
        if (plan_of(instance)->facts[v].stages && has_rows(type) && type.width > widest)
            widest = type.width;
    }
    return CHUNK_NUMBERS / widest + LEAST_CHUNK;
}

static gnn_status run_chunk(Layerwise *layers, Instance *instance, int32_t seeds,
                            const Pairs *pairs) {
    Draw draw = {layers->sample.seeds, seeds, 0, instance->compute.threads,
                 plan_of(instance)->skips_last_hop};
    TRY(check_interruption(layers->interruption, layers->sampler.ranks, layers->pool.error));
    layers->sampler.how.layers = plan_of(instance)->request.layers;
    TRY(sampler_draw(&layers->sampler, draw, &layers->sample));
    TRY(instance_select(
        instance, (Selection){.roles = layers->roles, .sample = &layers->sample, .pairs = pairs}));
    return instance_run(instance, STAGE_EVALUATE);
}

static gnn_status keep_results(Layerwise *layers, int32_t pass) {
    Instance *instance = &layers->passes[pass].instance;
    for (int32_t i = 0, output = 0; i < layers->cut.kept_count; i++) {
        if (layers->cut.kept[i].made_in != pass) continue;
        const Features *all = &layers->kept[i];
        int64_t rows = own_count(instance->dataset, layers->cut.kept[i].type.rows.type);
        TRY(fetch_rows(instance, STAGE_EVALUATE, output++,
                       (UserRows){all->values, rows, all->stride, 1, false}, BY_OWN_ROW));
    }
    return GNN_OK;
}

// A rank that has run out of nodes still serves the others' halos.
static gnn_status run_on_type(Layerwise *layers, int32_t pass, int32_t type, const uint8_t *roles,
                              uint8_t wanted) {
    Instance *instance = &layers->passes[pass].instance;
    const Dataset *dataset = instance->dataset;
    int32_t first = dataset->types[type].first, count = own_count(dataset, type);
    const int32_t *start = dataset->edges.start + first, *ids = own_ids(dataset, type);
    int64_t most = chunk_size(instance);
    TRY_RESERVE(&layers->sample.pool, layers->sample.seeds, most < count ? most : count);
    for (int32_t row = 0;;) {
        int32_t seeds = 0;
        for (int64_t size = 0; row < count && size < most; row++) {
            int32_t id = ids ? ids[row] : row;
            if (wanted && !(roles[id] & wanted)) continue;
            layers->sample.seeds[seeds++] = first + id;
            size += 1 + (plan_of(instance)->request.layers ? start[id + 1] - start[id] : 0);
        }
        int32_t most_seeds = seeds;
        TRY(ranks_reduce(dataset->share.ranks, &most_seeds, 1, UNIT_I32, REDUCE_MAX,
                         layers->pool.error));
        if (!most_seeds) return GNN_OK;
        TRY(run_chunk(layers, instance, seeds, NULL));
        TRY(keep_results(layers, pass));
    }
}

static gnn_status run_on_whole_graph(Layerwise *layers) {
    Instance *instance = &layers->passes->instance;
    if (!plan_of(instance)->stages[STAGE_EVALUATE].output_count) return GNN_OK;
    if (!instance->is_prepared) TRY(instance_select(instance, (Selection){0}));
    TRY(instance_run(instance, STAGE_EVALUATE));
    return keep_results(layers, 0);
}

static gnn_status run_pass(Layerwise *layers, int32_t pass, const uint8_t *roles, uint8_t wanted) {
    Instance *instance = &layers->passes[pass].instance;
    const Cut *cut = &layers->cut;
    for (int32_t i = 0; i < cut->kept_count; i++) {
        if (cut->kept[i].made_in == pass) TRY(make_room(layers, i));
    }
    if (is_on_whole_graph(layers, pass)) return run_on_whole_graph(layers);
    for (int32_t t = 0; t < instance->dataset->type_count; t++) {
        bool is_needed = false;
        for (int32_t i = 0; i < cut->kept_count; i++)
            is_needed |= cut->kept[i].made_in == pass && cut->kept[i].type.rows.type == t;
        if (is_needed) TRY(run_on_type(layers, pass, t, roles, wanted));
    }
    for (int32_t i = 1; i < cut->kept_count; i++) {
        if (pool_is_mapped(layers->kept[i].values.data))
            pool_read_at_random(layers->kept[i].values.data);
    }
    shrink_if_large(instance);
    release_rows(layers, pass + 1);
    return GNN_OK;
}

gnn_status layerwise_run(Layerwise *layers, const uint8_t *roles, uint8_t wanted, Operand *output,
                         Operand *losses) {
    Type type = layers->cut.kept[0].type;
    layerwise_rest(layers);
    for (int32_t pass = 0; pass < layers->cut.last_pass; pass++)
        TRY(run_pass(layers, pass, NULL, 0));
    if (type.rows.kind != ROWS_NODES) return GNN_OK;
    TRY(run_pass(layers, layers->cut.last_pass, roles, wanted));
    const Features *rows = layers->kept;
    *output = (Operand){rows->values.data,
                        rows->values.dtype,
                        own_count(layers->passes->instance.dataset, type.rows.type),
                        layers->output.width,
                        rows->stride,
                        .local = NOT_LOCAL};
    if (!losses) return GNN_OK;
    *losses = *output;
    losses->data = numbers_from(rows->values, output->width).data;
    losses->width = 1;
    return GNN_OK;
}

static gnn_status fetch_chunk(Layerwise *layers, const Pairs *chunk, const Operand *rows) {
    Instance *instance = &layers->passes[layers->cut.last_pass].instance;
    Numbers all = numbers_of(rows, 0);
    int64_t count = (int64_t)chunk->count * rows->width;
    TRY(list_ends(chunk, &layers->sample));
    TRY(run_chunk(layers, instance, 2 * chunk->count, chunk));
    if (layers->sampler.ranks) memset(all.data, 0, (size_t)count * dtype_bytes(all.dtype));
    TRY(fetch_rows(instance, STAGE_EVALUATE, 0, rows_without_gaps(all, chunk->count, rows->width),
                   BY_ID));
    return ranks_add(layers->sampler.ranks, all, count, layers->pool.error);
}

gnn_status layerwise_fetch(Layerwise *layers, const Pairs *pairs, int32_t first,
                           const Operand *to) {
    const Instance *instance = &layers->passes[layers->cut.last_pass].instance;
    int32_t width = layers->cut.kept[0].type.width;
    int64_t most = (int64_t)fmin((double)chunk_size(instance) / 8, pairs->count);
    Operand rows = {.dtype = instance->parameters->dtype, .width = width, .stride = width};
    Pairs *chunk = &layers->sample.pairs;
    TRY_POOL(layers->fetched,
             pool_reserve(&layers->pool, layers->fetched, most * width, dtype_bytes(rows.dtype)));
    rows.data = layers->fetched;
    for (int64_t done = 0; done < pairs->count; done += most) {
        int64_t count = pairs->count - done < most ? pairs->count - done : most;
        *chunk = (Pairs){(int32_t)count,
                         (int32_t)fmin(fmax((double)(pairs->positives - done), 0), (double)count),
                         pairs->senders + done, pairs->receivers + done,
                         pairs->types ? pairs->types + done : NULL};
        TRY(fetch_chunk(layers, chunk, &rows));
        for (int64_t i = 0; i < count; i++)
            copy_numbers(numbers_of(to, done + i), numbers_from(numbers_of(&rows, i), first),
                         to->width);
    }
    return GNN_OK;
}
