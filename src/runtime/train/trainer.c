#include "runtime/train/trainer.h"

#include <math.h>

#include "runtime/base/free_memory.h"
#include "runtime/data/classes.h"
#include "runtime/exec/transfer.h"
#include "runtime/split/links.h"
#include "runtime/train/baseline.h"
#include "runtime/train/class_weights.h"
#include "runtime/train/forces.h"
#include "runtime/train/link_scores.h"
#include "runtime/train/sampled.h"
#include "runtime/train/target_scale.h"

gnn_status trainer_init(Trainer *trainer, const Dataset *dataset, Compute compute,
                        const Pool *like) {
    const Ranks *ranks = dataset->share.ranks;
    if (ranks && compute.has_all_cores) {
        int each = compute.threads / ranks->job.neighbours;
        compute.threads = each ? each : 1;
        compute.has_all_cores = false;
    }
    *trainer = (Trainer){pool_like(like), dataset, compute, .parameters = &trainer->own_parameters,
                         .own_parameters = {pool_like(like), .dtype = compute.backend->real}};
    return executable_init(&trainer->executable, dataset, like);
}

void trainer_free(Trainer *trainer) {
    if (trainer->sampled) sampled_free(trainer->sampled);
    instance_free(&trainer->instance);
    parameters_free(&trainer->own_parameters);
    executable_free(&trainer->executable);
    pool_clear(&trainer->pool);
}

void trainer_follow(Trainer *step, const Trainer *model, int64_t number) {
    enum { STREAMS_OF_A_STEP = 200000 }; // a seed's dropout depends on this number
    step->parameters = model->parameters;
    step->loss = model->loss;
    step->smoothing = model->smoothing;
    step->roles = model->roles;
    step->positive = model->positive;
    step->executable.program.streams = number * STREAMS_OF_A_STEP;
}

LossFormula trainer_loss(Trainer *trainer, Value own) {
    Program *program = &trainer->executable.program;
    LossFormula formula = plain_loss(trainer->loss);
    formula.own = own;
    formula.smoothing = trainer->smoothing;
    formula.class_weights = trace_class_weights(program, trainer->parameters);
    trace_target_scale(program, trainer->parameters, &formula);
    return formula;
}

gnn_status trainer_compile(Trainer *trainer, PlanRequest request, const char *settings) {
    TRY(executable_compile(&trainer->executable, request, &trainer->compute, settings));
    bool owns = trainer->parameters == &trainer->own_parameters;
    size_t slots = owns + 2 * request.minimizes; // with the moments that its instance will want
    TRY(require_free_memory(trainer->pool.allocator, slots * trainer->parameters->slot_bytes,
                            request.minimizes ? "the weights and the optimizer's state need"
                                              : "the weights need",
                            "", trainer->pool.error));
    return owns ? parameters_allocate(trainer->parameters, trainer->compute.accelerator) : GNN_OK;
}

gnn_status trainer_start(Trainer *trainer, InstanceOptions options) {
    options.compute = trainer->compute;
    return instance_init(&trainer->instance, &trainer->executable, trainer->parameters,
                         trainer->dataset, options, &trainer->pool);
}

gnn_status trainer_split(Trainer *trainer, const SplitOptions *options, int64_t sizes[PART_COUNT]) {
    Instance *instance = &trainer->instance;
    const Dataset *dataset = instance->dataset;
    if (!trainer->roles) {
        TRY_ARRAY(&instance->pool, trainer->graphs, dataset->members.rows);
        TRY_ZEROS(&instance->pool, trainer->roles, dataset->examples);
        if (dataset->target_level == PER_EDGE)
            TRY(dataset_edge_ids(dataset, &instance->pool, &trainer->edge_ids));
    }
    trainer->is_scored = options != NULL;
    trainer->positive = positive_class(dataset);
    if (options && !dataset->links) {
        Pool scratch = pool_like(&instance->pool);
        gnn_status status =
            make_split(dataset, *options, &scratch, trainer->roles, &trainer->recognized);
        pool_clear(&scratch);
        TRY(status);
        if (trainer->fits_target_scale)
            TRY(fit_target_scale(trainer->parameters, dataset, trainer->roles));
        if (trainer->balances_classes)
            TRY(balance_classes(trainer->parameters, dataset, trainer->roles));
    }
    if (trainer->sampled) sampled_take_split(trainer->sampled, trainer->roles);
    if (dataset->links)
        trainer->recognized =
            (Recognized){.kept = dataset->links->recognized, .withheld = dataset->links->withheld};
    for (int part = 0; part < PART_COUNT; part++) {
        sizes[part] = dataset->links ? dataset->links->parts[part].positives : 0;
        for (int32_t i = 0; i < dataset->examples; i++)
            sizes[part] += trainer->roles[i] >> part & 1;
    }
    if (trainer->batch_size) return GNN_OK;
    uint8_t focus = trainer->executable.plan.request.minimizes ? ROLE_TRAIN : 0;
    return instance_select(instance, (Selection){.roles = trainer->roles, .focus = focus});
}

static bool receives_example(const Trainer *trainer, int32_t node, uint8_t roles) {
    const Dataset *dataset = trainer->dataset;
    for (int32_t j = dataset->edges.start[node]; j < dataset->edges.start[node + 1]; j++) {
        int32_t e = trainer->edge_ids[j] - dataset->edge_sets[dataset->target_set].first;
        if (e >= 0 && e < dataset->examples && trainer->roles[e] & roles) return true;
    }
    return false;
}

static bool has_example_in(const Trainer *trainer, int32_t graph, uint8_t roles) {
    const Dataset *dataset = trainer->dataset;
    if (dataset->target_level == PER_GRAPH) return trainer->roles[graph] & roles;
    const Csr *members = &dataset->members;
    for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
        int32_t example = example_of(dataset, members->index[j]);
        if (example >= 0 && trainer->roles[example] & roles) return true;
        if (trainer->edge_ids && receives_example(trainer, members->index[j], roles)) return true;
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
    for (int32_t g = 0; g < trainer->dataset->members.rows; g++) {
        if (!roles || has_example_in(trainer, g, roles)) trainer->graphs[count++] = g;
    }
    Random random = random_stream(trainer->instance.state.seed, "shuffle", (uint64_t)epoch);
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
    return instance_select(&trainer->instance, selection);
}

gnn_status trainer_select_example(Trainer *trainer) {
    if (trainer->sampled) return sampled_select_example(trainer);
    Cursor cursor = start_pass(trainer, 0, 0);
    cursor.focus = ROLE_TRAIN;
    return select_next(&cursor);
}

gnn_status trainer_may_go_on(const Trainer *trainer) {
    const Instance *instance = &trainer->instance;
    return check_interruption(trainer->interruption, instance->dataset->share.ranks,
                              instance->pool.error);
}

static gnn_status train_on_batches(Trainer *trainer, int64_t epoch, EpochProgress *progress) {
    Cursor cursor = start_pass(trainer, ROLE_TRAIN, epoch);
    cursor.focus = ROLE_TRAIN;
    cursor.next = (int32_t)fmin((double)progress->batches * trainer->batch_size, cursor.count);
    while (cursor.next < cursor.count) {
        TRY(select_next(&cursor));
        TRY(instance_run(&trainer->instance, STAGE_TRAIN));
        TRY(add_step_loss(&trainer->instance, &trainer->step_losses, &progress->loss));
        progress->batches++;
        if (!isfinite(progress->loss.total)) break;
        if (cursor.next < cursor.count) TRY(trainer_may_go_on(trainer));
    }
    return GNN_OK;
}

gnn_status trainer_train_epoch(Trainer *trainer, int64_t epoch, EpochProgress *progress) {
    gnn_status status =
        (trainer->sampled ? sampled_train_epoch : train_on_batches)(trainer, epoch, progress);
    return add_late_losses(&trainer->instance, &trainer->step_losses, &progress->loss, status);
}

// Adds the rows to the sums of their parts. Without `examples`, row r is example r.
static gnn_status score_rows(Trainer *trainer, const Scorer *scorer, const int32_t *examples,
                             uint8_t roles, Score sums[PART_COUNT], int32_t *nan_example) {
    Instance *instance = &trainer->instance;
    bool keeps_outputs = trainer->metric != METRIC_MEAN && trainer->metric != METRIC_FORCE_MAE;
    const Operand *output = &scorer->output;
    if (keeps_outputs && !trainer->outputs.data) {
        trainer->outputs.dtype = output->dtype;
        TRY_POOL(trainer->outputs.data,
                 pool_zeros(&instance->pool, (int64_t)instance->dataset->examples * output->width,
                            dtype_bytes(output->dtype)));
    }
    for (int64_t r = 0; r < output->rows && *nan_example < 0; r++) {
        int32_t example = examples ? examples[r] : (int32_t)r;
        uint8_t scored = trainer->roles[example] & roles;
        if (!scored || !owns_example(instance->dataset, example)) continue;
        Score score = score_row(scorer, r, example, trainer->losses[example]);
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

enum { SUMS = 2 * PART_COUNT }; // of each part's examples, and then of their forces

static UserRows rows_of_losses(const Trainer *trainer) {
    return rows_without_gaps((Numbers){trainer->losses, DTYPE_F64}, trainer->dataset->examples, 1);
}

static gnn_status score_batches(Trainer *trainer, uint8_t roles, Score sums[SUMS],
                                int32_t *nan_example) {
    Instance *instance = &trainer->instance;
    for (Cursor cursor = start_pass(trainer, roles, 0); cursor.next < cursor.count;) {
        Scorer scorer = {trainer->dataset, .loss = trainer->loss};
        if (cursor.next) TRY(trainer_may_go_on(trainer));
        TRY(select_next(&cursor));
        TRY(instance_run(instance, STAGE_EVALUATE));
        if (!trainer->is_scored) continue;
        TRY(fetch_rows(instance, STAGE_EVALUATE, EXAMPLE_LOSSES, rows_of_losses(trainer), BY_ID));
        TRY(instance_output(instance, STAGE_EVALUATE, MODEL_OUTPUT, &scorer.output));
        TRY(score_rows(trainer, &scorer, instance->batch.examples, roles, sums, nan_example));
        if (trainer->metric == METRIC_FORCE_MAE)
            TRY(score_forces(trainer, roles, sums + PART_COUNT));
    }
    return GNN_OK;
}

// A device can tell only that some output is NaN. The host then finds the example.
static gnn_status score_on_device(Trainer *trainer, uint8_t roles, Score sums[SUMS],
                                  int32_t *nan_example) {
    Instance *instance = &trainer->instance;
    ScoreSums totals = {0};
    Cursor cursor = start_pass(trainer, roles, 0);
    while (cursor.next < cursor.count) {
        bool is_first = cursor.next == 0;
        if (!is_first) TRY(trainer_may_go_on(trainer));
        TRY(select_next(&cursor));
        TRY(instance_run(instance, STAGE_EVALUATE));
        TRY(add_scores_on_device(instance, trainer->loss, roles, is_first));
    }
    Accelerator on = instance->compute.accelerator;
    if (cursor.count) TRY(on.module->fetch_scores(on.device, &totals));
    TRY(ranks_add(trainer->dataset->share.ranks, (Numbers){&totals.nan_rows, DTYPE_F64}, 1,
                  trainer->pool.error));
    if (totals.nan_rows > 0) return score_batches(trainer, roles, sums, nan_example);
    for (int part = 0; part < PART_COUNT; part++)
        sums[part] =
            (Score){totals.parts[part].loss, totals.parts[part].metric, totals.parts[part].weight};
    return GNN_OK;
}

static gnn_status score_by_layers(Trainer *trainer, uint8_t roles, Score sums[PART_COUNT],
                                  int32_t *nan_example) {
    Layerwise *layers = &trainer->sampled->evaluation;
    Scorer scorer = {trainer->dataset, .loss = trainer->loss};
    const int32_t *ids = own_ids(scorer.dataset, scorer.dataset->target_type);
    Operand losses;
    bool has_some = false;
    for (int32_t i = 0; i < scorer.dataset->examples; i++) has_some |= trainer->roles[i] & roles;
    if (!has_some) return GNN_OK;
    TRY(layerwise_run(layers, trainer->roles, roles, &scorer.output, &losses));
    copy_rows(&losses, rows_of_losses(trainer), ids, false);
    TRY(score_rows(trainer, &scorer, ids, roles, sums, nan_example));
    layerwise_rest(layers);
    return GNN_OK;
}

static Type output_type(const Trainer *trainer) {
    const Plan *plan = &trainer->executable.plan;
    return trainer->sampled
               ? trainer->sampled->evaluation.output
               : type_of(plan->program, plan_output(plan, STAGE_EVALUATE, MODEL_OUTPUT));
}

// Each rank has scored its own examples, and has zeros for the others' outputs.
static gnn_status add_up_ranks(Trainer *trainer, Score sums[SUMS], int32_t *nan_example) {
    Ranks *ranks = trainer->dataset->share.ranks;
    gnn_error *error = trainer->pool.error;
    Numbers outputs = trainer->outputs;
    TRY(ranks_add(ranks, (Numbers){sums, DTYPE_F64}, SUMS * sizeof *sums / sizeof(double), error));
    TRY(ranks_reduce(ranks, nan_example, 1, UNIT_I32, REDUCE_MAX, error));
    if (!outputs.data) return GNN_OK;
    return ranks_add(ranks, outputs,
                     (int64_t)(pool_array_bytes(outputs.data) / dtype_bytes(outputs.dtype)), error);
}

Outputs outputs_of(const Trainer *trainer, Numbers values, int32_t width, uint8_t role) {
    return (Outputs){
        trainer->dataset, values, width, trainer->loss == LOSS_CROSS_ENTROPY, trainer->roles, role,
        trainer->positive};
}

gnn_status trainer_baseline(Trainer *trainer, int part, Pool *scratch, Evaluation *baseline) {
    Outputs examples = outputs_of(trainer, (Numbers){0}, 0, (uint8_t)(ROLE_TRAIN << part));
    *baseline = (Evaluation){{NAN, NAN, NAN}, NAN};
    if (trainer->dataset->links) return score_link_baseline(trainer, part, scratch, baseline);
    TRY(measure_baseline(scratch, &examples, trainer->loss, METRIC_MEAN, &baseline->mean.metric));
    baseline->metric = baseline->mean.metric;
    if (trainer->metric == METRIC_FORCE_MAE)
        baseline->metric = mean_force(trainer->dataset, trainer->roles, examples.role);
    return trainer->metric == METRIC_MEAN || trainer->metric == METRIC_FORCE_MAE
               ? GNN_OK
               : measure_baseline(scratch, &examples, trainer->loss, trainer->metric,
                                  &baseline->metric);
}

gnn_status trainer_evaluate(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                            int32_t *nan_example) {
    Instance *instance = &trainer->instance;
    Score sums[SUMS] = {0};
    *nan_example = -1;
    if (trainer->sampled) shrink_if_large(instance);
    if (trainer->sampled) trainer->sampled->evaluation.interruption = trainer->interruption;
    if (instance->dataset->links) return evaluate_links(trainer, roles, parts, nan_example);
    if (!trainer->losses) TRY_ARRAY(&trainer->pool, trainer->losses, trainer->dataset->examples);
    if (instance->batch.is_shared && trainer->outputs.data)
        memset(trainer->outputs.data, 0, pool_array_bytes(trainer->outputs.data));
    bool stays_on_device =
        instance->offload && trainer->is_scored && trainer->metric == METRIC_MEAN;
    TRY((trainer->sampled  ? score_by_layers
         : stays_on_device ? score_on_device
                           : score_batches)(trainer, roles, sums, nan_example));
    TRY(add_up_ranks(trainer, sums, nan_example));
    int32_t width = output_type(trainer).width;
    for (int part = 0; part < PART_COUNT; part++) {
        double weight = sums[part].weight > 0 ? sums[part].weight : NAN;
        parts[part].mean = (Score){sums[part].loss / weight, sums[part].metric / weight, weight};
        parts[part].mean.loss /= mean_class_weight(trainer->parameters, trainer->dataset,
                                                   trainer->roles, (uint8_t)(ROLE_TRAIN << part));
        parts[part].metric = parts[part].mean.metric;
        if (trainer->metric == METRIC_MEAN || isnan(parts[part].metric) || *nan_example >= 0)
            continue;
        if (trainer->metric == METRIC_FORCE_MAE) {
            parts[part].metric = sums[PART_COUNT + part].metric / sums[PART_COUNT + part].weight;
            continue;
        }
        Outputs outputs =
            outputs_of(trainer, trainer->outputs, width, (uint8_t)(ROLE_TRAIN << part));
        TRY(measure(&instance->pool, &outputs, trainer->metric, &parts[part].metric));
    }
    return instance_wait(instance);
}

static gnn_status name_rows(const Dataset *dataset, Rows rows, Pool *pool, Predictions *p) {
    if (rows.kind != ROWS_ENTRIES) {
        bool of_graphs = rows.kind == ROWS_GRAPHS;
        p->level = of_graphs ? PER_GRAPH : PER_NODE;
        p->rows = of_graphs ? dataset->members.rows : dataset->types[rows.type].count;
        p->ids = of_graphs ? dataset->graph_ids : dataset->types[rows.type].ids;
        p->order = of_graphs ? dataset->graph_output_order : dataset->types[rows.type].output_order;
        return GNN_OK;
    }
    const EdgeSet *set = edge_set_of(dataset, rows.matrix.relation);
    const NodeType *from = &dataset->types[set->senders], *to = &dataset->types[set->receivers];
    p->level = PER_EDGE, p->rows = set->count, p->ids = from->ids, p->receiver_ids = to->ids;
    TRY(dataset_edge_ends(dataset, (int32_t)(set - dataset->edge_sets), pool, &p->senders,
                          &p->receivers));
    for (int32_t e = 0; e < set->count; e++)
        p->senders[e] -= from->first, p->receivers[e] -= to->first;
    return GNN_OK;
}

gnn_status trainer_predict(Trainer *trainer, Pool *pool, Predictions *predictions) {
    if (trainer->sampled) return sampled_predict(trainer, pool, predictions);
    Instance *instance = &trainer->instance;
    Type type = output_type(trainer);
    *predictions = (Predictions){.width = type.width};
    TRY(name_rows(instance->dataset, type.rows, pool, predictions));
    int64_t rows = predictions->rows;
    predictions->values.dtype = instance->parameters->dtype;
    TRY_POOL(predictions->values.data,
             pool_zeros(pool, rows * type.width, dtype_bytes(predictions->values.dtype)));
    int64_t components = 3 * (int64_t)trainer->dataset->nodes;
    if (trainer->has_forces) {
        TRY_ZEROS(pool, predictions->forces, components + 9 * rows);
        predictions->strain_derivatives = predictions->forces + components;
    }
    for (Cursor cursor = start_pass(trainer, 0, 0); cursor.next < cursor.count;) {
        TRY(select_next(&cursor));
        TRY(instance_run(instance, STAGE_EVALUATE));
        TRY(fetch_rows(instance, STAGE_EVALUATE, MODEL_OUTPUT,
                       rows_without_gaps(predictions->values, rows, type.width), BY_ID));
        if (trainer->has_forces) TRY(fetch_forces(trainer, predictions));
    }
    if (!are_rows_shared_out(instance->dataset, type.rows)) return GNN_OK;
    if (trainer->has_forces)
        TRY(ranks_add(instance->dataset->share.ranks, (Numbers){predictions->forces, DTYPE_F64},
                      components + 9 * rows, pool->error));
    return ranks_add(instance->dataset->share.ranks, predictions->values, rows * type.width,
                     pool->error);
}
