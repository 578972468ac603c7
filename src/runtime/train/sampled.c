#include "runtime/train/sampled.h"

#include <math.h>

#include "runtime/exec/transfer.h"
#include "runtime/ir/pair_scores.h"

gnn_status sampled_start(Trainer *trainer, PlanRequest request, const char *settings,
                         InstanceOptions options, SampledOptions sampling) {
    Instance *instance = &trainer->instance;
    Program *program = &trainer->executable.program;
    Sampling how = sampling.how;
    RankingFactors factors = {NO_VALUE, NO_VALUE};
    Value evaluated[4]; // the output, its losses and the factors
    int count = request.outputs[STAGE_EVALUATE].count, first_factor = count;
    memcpy(evaluated, request.outputs[STAGE_EVALUATE].items, (size_t)count * sizeof *evaluated);
    if (sampling.is_ranked) TRY(factor_for_ranking(program, *evaluated, &factors));
    if (factors.queries != NO_VALUE)
        evaluated[count++] = factors.queries, evaluated[count++] = factors.candidates;
    request.outputs[STAGE_EVALUATE].count = 0;
    request.is_sampled = !sampling.is_whole;
    request.fixed_data = sampling.is_whole;
    request.pairs = (int64_t)trainer->batch_size * (1 + sampling.negatives);
    request.layers = how.layers;
    request.gathers_on_host = request.is_sampled && trainer->compute.accelerator.device &&
                              has_mapped_features(trainer->dataset);
    TRY(trainer_compile(trainer, request, settings));
    TRY(trainer_start(trainer, options));
    TRY_ZEROS(&instance->pool, trainer->sampled, 1);
    Sampled *sampled = trainer->sampled;
    sampled->embeddings = sampling.embeddings;
    sampled->first_factor = first_factor;
    if (factors.queries != NO_VALUE)
        sampled->factor_width = type_of(program, factors.queries).width;
    TRY_POOL(sampled->settings, pool_string(&instance->pool, settings ? settings : ""));
    LoaderSettings loading = {trainer->batch_size, sampling.negatives, instance->compute.threads,
                              plan_of(instance)->skips_last_hop, sampling.is_whole};
    TRY(loader_init(&sampled->loader, instance->dataset, how, loading, &instance->pool));
    sampled->why_on_host = "";
    if (instance->offload)
        TRY(why_sampled_on_host(instance, &sampled->loader.sampler, &sampled->why_on_host));
    return layerwise_init(&sampled->evaluation, program, (ValueList){evaluated, count}, instance,
                          settings);
}

void sampled_free(Sampled *sampled) {
    loader_free(&sampled->loader);
    device_sampler_free(&sampled->on_device);
    layerwise_free(&sampled->evaluation);
}

void sampled_take_split(Sampled *sampled, const uint8_t *roles) {
    sampled->evaluation.roles = roles;
    device_sampler_free(&sampled->on_device); // which may hold the last split's training labels
}

static gnn_status select_sample(Trainer *trainer, const Sample *sample) {
    const Pairs *pairs = trainer->dataset->links ? &sample->pairs : NULL;
    Selection selection = {.roles = trainer->roles, .pairs = pairs};
    if (trainer->sampled->loader.settings.lists_only_pairs)
        return instance_select_pairs(&trainer->instance, selection);
    selection.sample = sample;
    return instance_select(&trainer->instance, selection);
}

gnn_status sampled_select_example(Trainer *trainer) {
    Loader *loader = &trainer->sampled->loader;
    const Sample *sample;
    loader_start(loader, trainer->roles, trainer->instance.state.seed, 1);
    TRY(loader_take(loader, &sample));
    if (!sample) TRY(sampler_draw(&loader->sampler, (Draw){.threads = 1}, loader->samples));
    return select_sample(trainer, sample ? sample : loader->samples);
}

static gnn_status train_on_samples(Trainer *trainer, EpochProgress *progress) {
    Instance *instance = &trainer->instance;
    Loader *loader = &trainer->sampled->loader;
    const Sample *sample;
    for (int32_t first = loader->next; isfinite(progress->loss.total); progress->batches++) {
        TRY(loader_take(loader, &sample));
        if (!sample) break;
        if (progress->batches > first) TRY(trainer_may_go_on(trainer));
        loader_look_ahead(loader);
        TRY(select_sample(trainer, sample));
        TRY(instance_run(instance, STAGE_TRAIN));
        TRY(add_step_loss(instance, &trainer->step_losses, &progress->loss));
    }
    return GNN_OK;
}

static gnn_status train_on_device(Trainer *trainer, EpochProgress *progress) {
    Instance *instance = &trainer->instance;
    Loader *loader = &trainer->sampled->loader;
    DeviceSampler *sampler = &trainer->sampled->on_device;
    if (!sampler->instance)
        TRY(device_sampler_init(sampler, instance, loader->sampler.how, trainer->roles));
    TRY(device_sampler_send_seeds(sampler, loader->examples, loader->example_count));
    for (int32_t first = loader->next; !loader_has_ended(loader);
         progress->batches++, loader->next++) {
        Random random;
        Draw draw = loader_next_draw(loader, &random);
        if (progress->batches > first) TRY(trainer_may_go_on(trainer));
        TRY(device_sampler_select(sampler, (int32_t)(draw.seeds - loader->examples), draw));
        TRY(instance_run(instance, STAGE_TRAIN));
        TRY(add_step_loss(instance, &trainer->step_losses, &progress->loss));
    }
    return GNN_OK;
}

gnn_status sampled_train_epoch(Trainer *trainer, int64_t epoch, EpochProgress *progress) {
    loader_start(&trainer->sampled->loader, trainer->roles, trainer->instance.state.seed, epoch);
    trainer->sampled->loader.next = progress->batches;
    gnn_status status =
        (trainer->sampled->why_on_host ? train_on_samples : train_on_device)(trainer, progress);
    if (status) device_sampler_free(&trainer->sampled->on_device); // it may have stopped halfway
    loader_rest(&trainer->sampled->loader);
    return status;
}

static gnn_status predict(Layerwise *layers, Pool *pool, Predictions *predictions) {
    Operand rows = {0};
    TRY(layerwise_run(layers, NULL, 0, &rows, NULL));
    const Dataset *dataset = layers->passes->instance.dataset;
    int32_t number = layers->cut.kept[0].type.rows.type;
    const NodeType *type = &dataset->types[number];
    const int32_t *ids = own_ids(dataset, number);
    int64_t width = rows.width;
    *predictions = (Predictions){
        {NULL, rows.dtype}, type->count, rows.width, .ids = type->ids, .order = type->output_order};
    TRY_POOL(predictions->values.data,
             pool_zeros(pool, type->count * width, dtype_bytes(rows.dtype)));
    copy_rows(&rows, rows_without_gaps(predictions->values, type->count, width), ids, false);
    layerwise_rest(layers);
    return ranks_add(dataset->share.ranks, predictions->values, type->count * width, pool->error);
}

gnn_status sampled_predict(Trainer *trainer, Pool *pool, Predictions *predictions) {
    Sampled *sampled = trainer->sampled;
    shrink_if_large(&trainer->instance);
    sampled->evaluation.interruption = NULL;
    if (sampled->embeddings == NO_VALUE) return predict(&sampled->evaluation, pool, predictions);
    Layerwise encoder = {.roles = trainer->roles};
    gnn_status status =
        layerwise_init(&encoder, &trainer->executable.program, (ValueList){&sampled->embeddings, 1},
                       &trainer->instance, sampled->settings);
    if (!status) status = predict(&encoder, pool, predictions);
    layerwise_free(&encoder);
    return status;
}

gnn_status fetch_scores(Trainer *trainer, const Pairs *pairs, int32_t first, const Operand *to) {
    bool has_nan = false;
    TRY(layerwise_fetch(&trainer->sampled->evaluation, pairs, first, to));
    for (int64_t i = 0; i < pairs->count; i++) {
        for (int32_t c = 0; c < to->width; c++) has_nan |= isnan(number_at(numbers_of(to, i), c));
    }
    return has_nan ? FAIL(trainer->pool.error, GNN_ERROR_NUMERIC, "the score of a pair is NaN")
                   : GNN_OK;
}
