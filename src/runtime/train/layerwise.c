#include "runtime/train/layerwise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CHUNK_NUMBERS = 8 << 20, // in the widest array of a chunk
    LEAST_CHUNK = 256,
    KEPT_ARENA_BYTES = 16 << 20, // a larger one is not left standing between passes
};

static gnn_status plan_pass(Layerwise *layers, const Session *model, int32_t pass,
                            const char *settings) {
    Session *session = &layers->passes[pass];
    PlanRequest request = {.output = NO_VALUE,
                           .loss = NO_VALUE,
                           .is_sampled = true,
                           .gathers_on_host = model->offload != NULL};
    TRY(session_init(session, model->dataset, model->compute, &layers->pool));
    session_borrow(session, model, 0);
    TRY(cut_pass(&layers->cut, pass, &session->program, &request));
    return session_compile(session, request, settings);
}

gnn_status layerwise_init(Layerwise *layers, const Session *model, Value output,
                          const char *settings) {
    layers->pool = layers->sample.pool = pool_like(&model->pool);
    PlanRequest request = {.loss = NO_VALUE,
                           .skipped = model->compute.skipped_passes,
                           .backend = model->compute.backend};
    TRY(cut_init(&layers->cut, &model->program, output, request));
    TRY_ZEROS(&layers->pool, layers->passes, layers->cut.last_pass + 1);
    layers->pass_count = layers->cut.last_pass + 1;
    for (int32_t pass = layers->cut.last_pass; pass >= 0; pass--)
        TRY(plan_pass(layers, model, pass, settings));
    TRY_ZEROS(&layers->pool, layers->kept, layers->cut.kept_count);
    for (int32_t pass = 0; pass < layers->pass_count; pass++)
        layers->passes[pass].batch.kept = layers->kept;
    Sampling all = {1, (int32_t[]){EVERY_EDGE}, .fill = 1};
    TRY(sampler_init(&layers->sampler, model->dataset, all, &layers->pool));
    layers->sampler.ranks = model->dataset->share.ranks;
    return GNN_OK;
}

void layerwise_free(Layerwise *layers) {
    for (int32_t pass = 0; pass < layers->pass_count; pass++) session_free(&layers->passes[pass]);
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
    const Session *session = layers->passes;
    Type type = layers->cut.kept[number].type;
    Features *rows = &layers->kept[number];
    *rows = (Features){type.width, aligned_stride(type.width),
                       .values.dtype = session->parameters.dtype};
    size_t bytes = (size_t)own_count(session->dataset, type.rows.type) * (size_t)rows->stride *
                   dtype_bytes(rows->values.dtype);
    if (has_mapped_features(session->dataset))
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

void shrink_if_large(Session *session) {
    if (session->arena.bytes > KEPT_ARENA_BYTES) session_shrink(session);
}

// ---- Passes ----

// In nodes and edges together.
static int64_t chunk_size(const Session *session) {
    int32_t widest = 16;
    for (Value v = 0; v < session->program.count; v++) {
        Type type = type_of(&session->program, v);
        if (session->plan.facts[v].stages && has_rows(type) && type.width > widest)
            widest = type.width;
    }
    return CHUNK_NUMBERS / widest + LEAST_CHUNK;
}

static gnn_status run_chunk(Layerwise *layers, Session *session, int32_t seeds,
                            const Pairs *pairs) {
    Draw draw = {layers->sample.seeds, seeds, 0, session->compute.threads,
                 session->plan.skips_last_hop};
    TRY(check_interruption(layers->interruption, layers->sampler.ranks, layers->pool.error));
    layers->sampler.how.layers = session->plan.request.layers;
    TRY(sampler_draw(&layers->sampler, draw, &layers->sample));
    TRY(session_select(session, (Selection){.sample = &layers->sample, .pairs = pairs}));
    return session_run(session, STAGE_TRAIN);
}

static gnn_status read_result(Session *session, int index, Operand *rows, const int32_t **ids) {
    Value value = session->plan.roots[session->plan.first_result + index].value;
    TRY(batch_user_ids(&session->batch, type_of(&session->program, value).rows, ids));
    return session_read(session, STAGE_TRAIN, value, rows);
}

static gnn_status keep_results(Layerwise *layers, int32_t pass) {
    for (int32_t i = 0, index = 0; i < layers->cut.kept_count; i++) {
        if (layers->cut.kept[i].made_in != pass) continue;
        const Features *all = &layers->kept[i];
        Operand rows;
        const int32_t *ids;
        TRY(read_result(&layers->passes[pass], index++, &rows, &ids));
        for (int64_t r = 0; r < rows.rows; r++) {
            int64_t row =
                own_row(layers->passes->dataset, layers->cut.kept[i].type.rows.type, ids[r]);
            copy_numbers(numbers_from(all->values, row * all->stride), numbers_of(&rows, r),
                         all->stride);
        }
    }
    return GNN_OK;
}

// A rank that has run out of nodes still serves the others' halos.
static gnn_status run_on_type(Layerwise *layers, int32_t pass, int32_t type, const uint8_t *roles,
                              uint8_t wanted) {
    Session *session = &layers->passes[pass];
    const Dataset *dataset = session->dataset;
    int32_t first = dataset->types[type].first, count = own_count(dataset, type);
    const int32_t *start = dataset->edges.start + first, *ids = own_ids(dataset, type);
    int64_t most = chunk_size(session);
    TRY_RESERVE(&layers->sample.pool, layers->sample.seeds, most < count ? most : count);
    for (int32_t row = 0;;) {
        int32_t seeds = 0;
        for (int64_t size = 0; row < count && size < most; row++) {
            int32_t id = ids ? ids[row] : row;
            if (wanted && !(roles[id] & wanted)) continue;
            layers->sample.seeds[seeds++] = first + id;
            size += 1 + (session->plan.request.layers ? start[id + 1] - start[id] : 0);
        }
        int32_t most_seeds = seeds;
        TRY(ranks_reduce(dataset->share.ranks, &most_seeds, 1, UNIT_I32, REDUCE_MAX,
                         layers->pool.error));
        if (!most_seeds) return GNN_OK;
        TRY(run_chunk(layers, session, seeds, NULL));
        TRY(keep_results(layers, pass));
    }
}

static gnn_status run_pass(Layerwise *layers, int32_t pass, const uint8_t *roles, uint8_t wanted) {
    Session *session = &layers->passes[pass];
    const Cut *cut = &layers->cut;
    for (int32_t i = 0; i < cut->kept_count; i++) {
        if (cut->kept[i].made_in == pass) TRY(make_room(layers, i));
    }
    for (int32_t t = 0; t < session->dataset->type_count; t++) {
        bool is_needed = false;
        for (int32_t i = 0; i < cut->kept_count; i++)
            is_needed |= cut->kept[i].made_in == pass && cut->kept[i].type.rows.type == t;
        if (is_needed) TRY(run_on_type(layers, pass, t, roles, wanted));
    }
    for (int32_t i = 1; i < cut->kept_count; i++) {
        if (pool_is_mapped(layers->kept[i].values.data))
            pool_read_at_random(layers->kept[i].values.data);
    }
    shrink_if_large(session);
    release_rows(layers, pass + 1);
    return GNN_OK;
}

gnn_status layerwise_run(Layerwise *layers, const uint8_t *roles, uint8_t wanted, Operand *output) {
    Type type = layers->cut.kept[0].type;
    layerwise_rest(layers);
    for (int32_t pass = 0; pass < layers->cut.last_pass; pass++)
        TRY(run_pass(layers, pass, NULL, 0));
    if (type.rows.kind != ROWS_NODES) return GNN_OK;
    TRY(run_pass(layers, layers->cut.last_pass, roles, wanted));
    const Features *rows = layers->kept;
    *output = (Operand){
        rows->values.data, rows->values.dtype, own_count(layers->passes->dataset, type.rows.type),
        rows->width,       rows->stride,       .local = NOT_LOCAL};
    return GNN_OK;
}

gnn_status layerwise_score(Layerwise *layers, const Pairs *pairs, double *scores) {
    Session *session = &layers->passes[layers->cut.last_pass];
    int64_t most = chunk_size(session) / 2;
    memset(scores, 0, (size_t)pairs->count * sizeof *scores); // for other ranks' pairs
    for (int64_t first = 0; first < pairs->count; first += most) {
        Pairs *chunk = &layers->sample.pairs;
        *chunk = (Pairs){(int32_t)(pairs->count - first < most ? pairs->count - first : most), 0,
                         pairs->senders + first, pairs->receivers + first};
        Operand rows;
        const int32_t *ids;
        TRY(list_ends(chunk, &layers->sample));
        TRY(run_chunk(layers, session, 2 * chunk->count, chunk));
        TRY(read_result(session, 0, &rows, &ids));
        for (int64_t r = 0; r < rows.rows; r++)
            scores[first + ids[r]] = number_at(numbers_of(&rows, r), 0);
    }
    return ranks_add(layers->sampler.ranks, (Numbers){scores, DTYPE_F64}, pairs->count,
                     layers->pool.error);
}
