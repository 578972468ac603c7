#include "runtime/train/trainer.h"

#include <math.h>

#include "runtime/data/classes.h"
#include "runtime/split/links.h"
#include "runtime/train/baseline.h"
#include "runtime/train/sampled.h"
#include "runtime/train/target_scale.h"

void trainer_free(Trainer *trainer) {
    if (trainer->sampled) sampled_free(trainer->sampled);
    session_free(&trainer->session);
}

gnn_status trainer_split(Trainer *trainer, const SplitOptions *options, int64_t sizes[PART_COUNT]) {
    Session *session = &trainer->session;
    const Dataset *dataset = session->dataset;
    if (!trainer->roles) {
        TRY_ARRAY(&session->pool, trainer->graphs, dataset->members.rows);
        TRY_ZEROS(&session->pool, trainer->roles, dataset->examples);
    }
    trainer->is_scored = options != NULL;
    trainer->positive = positive_class(dataset);
    if (options && !dataset->links) {
        Pool scratch = pool_like(&session->pool);
        gnn_status status =
            make_split(dataset, *options, &scratch, trainer->roles, &trainer->recognized);
        pool_clear(&scratch);
        TRY(status);
        if (trainer->fits_target_scale) TRY(fit_target_scale(session, trainer->roles));
    }
    if (dataset->links) trainer->recognized = (Recognized){.kept = dataset->links->recognized};
    for (int part = 0; part < PART_COUNT; part++) {
        sizes[part] = dataset->links ? dataset->links->parts[part].positives : 0;
        for (int32_t i = 0; i < dataset->examples; i++)
            sizes[part] += trainer->roles[i] >> part & 1;
    }
    if (trainer->batch_size) return GNN_OK;
    uint8_t focus = session->plan.request.loss == NO_VALUE ? 0 : ROLE_TRAIN;
    return session_select(session, (Selection){.roles = trainer->roles, .focus = focus});
}

static bool has_example_in(const Trainer *trainer, int32_t graph, uint8_t roles) {
    const Dataset *dataset = trainer->session.dataset;
    if (dataset->per_graph) return trainer->roles[graph] & roles;
    const Csr *members = &dataset->members;
    for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
        int32_t example = example_of(dataset, members->index[j]);
        if (example >= 0 && trainer->roles[example] & roles) return true;
    }
    return false;
}

typedef struct Cursor {
    Trainer *trainer;
    int32_t next, count; // of trainer->graphs
    uint8_t focus;
} Cursor;

int32_t trainer_list_graphs(Trainer *trainer, uint8_t roles, int64_t epoch) {
    int32_t count = 0;
    for (int32_t g = 0; g < trainer->session.dataset->members.rows; g++) {
        if (!roles || has_example_in(trainer, g, roles)) trainer->graphs[count++] = g;
    }
    Random random = random_stream(trainer->session.state.seed, "shuffle", (uint64_t)epoch);
    if (epoch > 0) random_shuffle(&random, trainer->graphs, count);
    return count;
}

static Cursor start_pass(Trainer *trainer, uint8_t roles, int64_t epoch) {
    return (Cursor){.trainer = trainer,
                    .count = trainer->batch_size ? trainer_list_graphs(trainer, roles, epoch) : 1};
}

static gnn_status select_next(Cursor *cursor) {
    Trainer *trainer = cursor->trainer;
    if (!trainer->batch_size) {
        cursor->next = cursor->count;
        return GNN_OK;
    }
    int32_t left = cursor->count - cursor->next;
    Selection selection = {.graphs = trainer->graphs + cursor->next,
                           .graph_count = left < trainer->batch_size ? left : trainer->batch_size,
                           .roles = trainer->roles,
                           .focus = cursor->focus};
    cursor->next += selection.graph_count;
    return session_select(&trainer->session, selection);
}

gnn_status trainer_select_example(Trainer *trainer) {
    if (trainer->sampled) return sampled_select_example(trainer);
    Cursor cursor = start_pass(trainer, 0, 0);
    cursor.focus = ROLE_TRAIN;
    return select_next(&cursor);
}

gnn_status add_step_loss(Session *session, MeanLoss *mean) {
    Operand output;
    double count = batch_focus_count(&session->batch);
    TRY(session_output(session, STAGE_TRAIN, &output));
    if (!session->batch.pairs)
        TRY(ranks_add(session->dataset->share.ranks, (Numbers){&count, DTYPE_F64}, 1,
                      session->pool.error));
    mean->total += count * number_at(numbers_of(&output, 0), 0);
    mean->examples += count;
    return GNN_OK;
}

gnn_status trainer_may_go_on(const Trainer *trainer) {
    const Session *session = &trainer->session;
    return check_interruption(trainer->interruption, session->dataset->share.ranks,
                              session->pool.error);
}

gnn_status trainer_train_epoch(Trainer *trainer, int64_t epoch, EpochProgress *progress) {
    if (trainer->sampled) return sampled_train_epoch(trainer, epoch, progress);
    Cursor cursor = start_pass(trainer, ROLE_TRAIN, epoch);
    cursor.focus = ROLE_TRAIN;
    cursor.next = (int32_t)fmin((double)progress->batches * trainer->batch_size, cursor.count);
    while (cursor.next < cursor.count) {
        TRY(select_next(&cursor));
        TRY(session_run(&trainer->session, STAGE_TRAIN));
        TRY(add_step_loss(&trainer->session, &progress->loss));
        progress->batches++;
        if (!isfinite(progress->loss.total)) break;
        if (cursor.next < cursor.count) TRY(trainer_may_go_on(trainer));
    }
    return GNN_OK;
}

// Adds the rows to the sums of their parts. Without `examples`, row r is example r.
static gnn_status score_rows(Trainer *trainer, const Scorer *scorer, const int32_t *examples,
                             uint8_t roles, Score sums[PART_COUNT], int32_t *nan_example) {
    Session *session = &trainer->session;
    bool keeps_outputs = trainer->metric != METRIC_MEAN;
    const Operand *output = &scorer->output;
    if (keeps_outputs && !trainer->outputs.data) {
        trainer->outputs.dtype = output->dtype;
        TRY_POOL(trainer->outputs.data,
                 pool_zeros(&session->pool, (int64_t)session->dataset->examples * output->width,
                            dtype_bytes(output->dtype)));
    }
    for (int64_t r = 0; r < output->rows && *nan_example < 0; r++) {
        int32_t example = examples ? examples[r] : (int32_t)r;
        uint8_t scored = trainer->roles[example] & roles;
        if (!scored || !owns_example(session->dataset, example)) continue;
        Score score = score_row(scorer, r, example);
        if (isnan(score.metric)) *nan_example = example;
        if (keeps_outputs) {
            copy_numbers(numbers_from(trainer->outputs, (int64_t)example * output->width),
                         numbers_of(output, r), output->width);
        }
        for (int part = 0; part < PART_COUNT; part++) {
            if (!(scored >> part & 1)) continue;
            sums[part].loss += score.weight * score.loss;
            sums[part].metric += score.weight * score.metric;
            sums[part].weight += score.weight;
        }
    }
    return GNN_OK;
}

static gnn_status score_batches(Trainer *trainer, uint8_t roles, Score sums[PART_COUNT],
                                int32_t *nan_example) {
    Session *session = &trainer->session;
    for (Cursor cursor = start_pass(trainer, roles, 0); cursor.next < cursor.count;) {
        Scorer scorer;
        if (cursor.next) TRY(trainer_may_go_on(trainer));
        TRY(select_next(&cursor));
        TRY(session_run(session, STAGE_EVALUATE));
        if (!trainer->is_scored) continue;
        TRY(start_scoring(session, trainer->loss, trainer->metric != METRIC_MEAN, &scorer));
        TRY(score_rows(trainer, &scorer, batch_examples(&session->batch), roles, sums,
                       nan_example));
    }
    return GNN_OK;
}

static gnn_status score_by_layers(Trainer *trainer, uint8_t roles, Score sums[PART_COUNT],
                                  int32_t *nan_example) {
    Layerwise *layers = &trainer->sampled->evaluation;
    Scorer scorer = scorer_for(&trainer->session, trainer->loss);
    bool has_some = false;
    for (int32_t i = 0; i < scorer.dataset->examples; i++) has_some |= trainer->roles[i] & roles;
    if (!has_some) return GNN_OK;
    TRY(layerwise_run(layers, trainer->roles, roles, &scorer.output));
    TRY(score_rows(trainer, &scorer, own_ids(scorer.dataset, scorer.dataset->target_type), roles,
                   sums, nan_example));
    layerwise_rest(layers);
    return GNN_OK;
}

static Type output_type(const Trainer *trainer) {
    const Session *session = &trainer->session;
    return trainer->sampled
               ? trainer->sampled->evaluation.cut.kept[0].type
               : type_of(&session->program, session->plan.stages[STAGE_EVALUATE].output);
}

// Each rank has scored its own examples, and has zeros for the others' outputs.
static gnn_status add_up_ranks(Trainer *trainer, Score sums[PART_COUNT], int32_t *nan_example) {
    Ranks *ranks = trainer->session.dataset->share.ranks;
    gnn_error *error = trainer->session.pool.error;
    Numbers outputs = trainer->outputs;
    TRY(ranks_add(ranks, (Numbers){sums, DTYPE_F64}, PART_COUNT * sizeof *sums / sizeof(double),
                  error));
    TRY(ranks_reduce(ranks, nan_example, 1, UNIT_I32, REDUCE_MAX, error));
    if (!outputs.data) return GNN_OK;
    return ranks_add(ranks, outputs,
                     (int64_t)(pool_array_bytes(outputs.data) / dtype_bytes(outputs.dtype)), error);
}

Outputs outputs_of(const Trainer *trainer, Numbers values, int32_t width, uint8_t role) {
    return (Outputs){trainer->session.dataset,
                     values,
                     width,
                     trainer->loss == LOSS_CROSS_ENTROPY,
                     trainer->roles,
                     role,
                     trainer->positive};
}

gnn_status trainer_baseline(Trainer *trainer, int part, Pool *scratch, Evaluation *baseline) {
    const Links *links = trainer->session.dataset->links;
    Outputs examples = outputs_of(trainer, (Numbers){0}, 0, (uint8_t)(ROLE_TRAIN << part));
    *baseline = (Evaluation){{NAN, NAN, NAN}, NAN};
    if (links) {
        const Pairs *pairs = &links->parts[part];
        baseline->mean.metric =
            baseline_of_links(pairs->positives, pairs->count - pairs->positives, METRIC_MEAN);
        baseline->metric =
            baseline_of_links(pairs->positives, pairs->count - pairs->positives, trainer->metric);
        return GNN_OK;
    }
    TRY(measure_baseline(scratch, &examples, trainer->loss, METRIC_MEAN, &baseline->mean.metric));
    baseline->metric = baseline->mean.metric;
    return trainer->metric == METRIC_MEAN ? GNN_OK
                                          : measure_baseline(scratch, &examples, trainer->loss,
                                                             trainer->metric, &baseline->metric);
}

gnn_status trainer_evaluate(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                            int32_t *nan_example) {
    Session *session = &trainer->session;
    Score sums[PART_COUNT] = {0};
    *nan_example = -1;
    if (trainer->sampled) shrink_if_large(session);
    if (trainer->sampled) trainer->sampled->evaluation.interruption = trainer->interruption;
    if (session->dataset->links) return evaluate_links(trainer, roles, parts, nan_example);
    if (session->batch.is_shared && trainer->outputs.data)
        memset(trainer->outputs.data, 0, pool_array_bytes(trainer->outputs.data));
    TRY((trainer->sampled ? score_by_layers : score_batches)(trainer, roles, sums, nan_example));
    TRY(add_up_ranks(trainer, sums, nan_example));
    int32_t width = output_type(trainer).width;
    for (int part = 0; part < PART_COUNT; part++) {
        double weight = sums[part].weight > 0 ? sums[part].weight : NAN;
        parts[part].mean = (Score){sums[part].loss / weight, sums[part].metric / weight, weight};
        parts[part].metric = parts[part].mean.metric;
        if (trainer->metric == METRIC_MEAN || isnan(parts[part].metric) || *nan_example >= 0)
            continue;
        Outputs outputs =
            outputs_of(trainer, trainer->outputs, width, (uint8_t)(ROLE_TRAIN << part));
        TRY(measure(&session->pool, &outputs, trainer->metric, &parts[part].metric));
    }
    return session_wait(session);
}

gnn_status trainer_predict(Trainer *trainer, Pool *pool, Predictions *predictions) {
    if (trainer->sampled) return sampled_predict(trainer, pool, predictions);
    Session *session = &trainer->session;
    Type type = output_type(trainer);
    bool per_graph = type.rows.kind == ROWS_GRAPHS;
    int64_t rows =
        per_graph ? session->dataset->members.rows : session->dataset->types[type.rows.type].count;
    *predictions = (Predictions){.rows = rows, .width = type.width, .per_graph = per_graph};
    predictions->ids =
        per_graph ? session->dataset->graph_ids : session->dataset->types[type.rows.type].ids;
    predictions->values.dtype = session->parameters.dtype;
    TRY_POOL(predictions->values.data,
             pool_zeros(pool, rows * type.width, dtype_bytes(predictions->values.dtype)));
    for (Cursor cursor = start_pass(trainer, 0, 0); cursor.next < cursor.count;) {
        Operand output;
        TRY(select_next(&cursor));
        TRY(session_run(session, STAGE_EVALUATE));
        TRY(session_output(session, STAGE_EVALUATE, &output));
        const int32_t *ids =
            per_graph ? session->batch.graphs : session->batch.types[type.rows.type].ids;
        for (int64_t r = 0; r < output.rows; r++) {
            copy_numbers(numbers_from(predictions->values, (int64_t)ids[r] * type.width),
                         numbers_of(&output, r), type.width);
        }
    }
    if (!are_rows_shared_out(session->dataset, type.rows)) return GNN_OK;
    return ranks_add(session->dataset->share.ranks, predictions->values, rows * type.width,
                     pool->error);
}
