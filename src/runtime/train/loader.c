#include "runtime/train/loader.h"

#include <omp.h>

#include "runtime/split/negatives.h"

gnn_status loader_init(Loader *loader, const Dataset *dataset, Sampling how,
                       LoaderSettings settings, Pool *pool) {
    *loader = (Loader){settings, .samples = {{.pool = pool_like(pool)}, {.pool = pool_like(pool)}}};
    TRY_ARRAY(pool, loader->examples,
              dataset->links ? count_training_examples(dataset->links) : dataset->examples);
    TRY(sampler_init(&loader->sampler, dataset, how, pool));
    loader->sampler.ranks = dataset->share.ranks;
    return GNN_OK;
}

void loader_rest(Loader *loader) {
    if (loader->has_helper) pthread_join(loader->helper, NULL);
    loader->has_helper = false;
}

void loader_free(Loader *loader) {
    loader_rest(loader);
    for (int i = 0; i < 2; i++) pool_clear(&loader->samples[i].pool);
}

void loader_start(Loader *loader, const uint8_t *roles, uint64_t seed, int64_t epoch) {
    const Dataset *dataset = loader->sampler.dataset;
    loader_rest(loader);
    int32_t count = 0;
    if (dataset->links) {
        for (; count < count_training_examples(dataset->links); count++)
            loader->examples[count] = count;
    } else {
        for (int32_t i = 0; i < dataset->examples; i++) {
            if (roles[i] & ROLE_TRAIN)
                loader->examples[count++] = dataset->types[dataset->target_type].first + i;
        }
    }
    Random random = random_stream(seed, "shuffle", (uint64_t)epoch);
    random_shuffle(&random, loader->examples, count);
    loader->example_count = count;
    loader->key = random_bits(&random);
    loader->next = 0;
    loader->has_next = false;
}

bool loader_has_ended(const Loader *loader) {
    return (int64_t)loader->next * loader->settings.batch_size >= loader->example_count;
}

// The examples past the last link are the triples, read from their receivers.
static gnn_status choose_pairs(const Loader *loader, Random *random, Draw draw, Sample *sample) {
    const Links *links = loader->sampler.dataset->links;
    const Pairs *all = links->parts;
    Pairs *pairs = &sample->pairs;
    TRY((links->relations ? reserve_triples : reserve_pairs)(
        &sample->pool, pairs, (int64_t)draw.count * (1 + loader->settings.negatives)));
    for (const int32_t *example = draw.seeds; example < draw.seeds + draw.count; example++) {
        int32_t link = *example % all->count, ends[] = {all->senders[link], all->receivers[link]};
        bool is_flipped = links->is_symmetric ? random_bits(random) & 1 : link < *example;
        append_triple(pairs, ends[is_flipped],
                      relation_of(all, link) + is_flipped * links->relations, ends[!is_flipped]);
    }
    pairs->positives = pairs->count;
    append_negatives(loader->sampler.dataset, links, loader->settings.negatives, ROLE_TRAIN, random,
                     pairs);
    return GNN_OK;
}

// Makes the ends of the pairs the seeds, and keeps the links' own edges out of their sample.
static gnn_status start_from_pairs(Draw *draw, Sample *sample) {
    const Pairs *pairs = &sample->pairs;
    TRY(empty_pair_set(&sample->pool, &sample->hidden, pairs->positives));
    for (int32_t i = 0; i < pairs->positives; i++)
        add_pair(&sample->hidden, pairs->senders[i], pairs->receivers[i]);
    TRY(list_ends(pairs, sample));
    draw->seeds = sample->seeds;
    draw->count = 2 * pairs->count;
    return GNN_OK;
}

Draw loader_next_draw(const Loader *loader, Random *random) {
    int32_t size = loader->settings.batch_size, first = loader->next * size;
    *random = random_stream(loader->key, "sample", (uint64_t)loader->next);
    return (Draw){loader->examples + first,
                  loader->example_count - first < size ? loader->example_count - first : size,
                  random_bits(random), loader->settings.threads, loader->settings.skips_last_hop};
}

static gnn_status draw_next(Loader *loader, int threads) {
    Sample *sample = &loader->samples[loader->next % 2];
    Random random;
    Draw draw = loader_next_draw(loader, &random);
    draw.threads = threads;
    if (loader->sampler.dataset->links) TRY(choose_pairs(loader, &random, draw, sample));
    if (!loader->settings.lists_only_pairs) {
        if (loader->sampler.dataset->links) TRY(start_from_pairs(&draw, sample));
        TRY(sampler_draw(&loader->sampler, draw, sample));
    }
    loader->has_next = true;
    return GNN_OK;
}

gnn_status loader_take(Loader *loader, const Sample **sample) {
    loader_rest(loader);
    if (!loader->has_next && !loader_has_ended(loader))
        TRY(draw_next(loader, loader->settings.threads));
    *sample = loader->has_next ? &loader->samples[loader->next++ % 2] : NULL;
    loader->has_next = false;
    return GNN_OK;
}

static void *refuse(void *user, size_t bytes, size_t alignment) {
    (void)user, (void)bytes, (void)alignment;
    return NULL;
}

// A host's allocator is for the caller's thread. A sample that needs more room is drawn again
// there.
static void *help(void *argument) {
    Loader *loader = argument;
    Pool *pool = &loader->samples[loader->next % 2].pool, own = *pool;
    gnn_error unused;
    Allocator none = {.allocate = refuse};
    pool->allocator = &none;
    pool->error = &unused;
    draw_next(loader, (loader->settings.threads + 3) / 4);
    *pool = own;
    return NULL;
}

// With few threads and no core to spare, all of them draw, and then all compute. So it is
// on ranks, which talk only from the calling thread.
void loader_look_ahead(Loader *loader) {
    enum { MANY_THREADS = 4 };
    int threads = loader->settings.threads;
    bool has_cores = threads >= MANY_THREADS || (threads > 1 && omp_get_num_procs() > threads);
    if (has_cores && !loader->sampler.ranks && !loader_has_ended(loader))
        loader->has_helper = pthread_create(&loader->helper, NULL, help, loader) == 0;
}
