#include "runtime/exec/trainer.h"

#include <math.h>
#include <string.h>

#include "runtime/base/random.h"

gnn_status trainer_split(Trainer *trainer, const SplitOptions *options, int64_t sizes[PART_COUNT]) {
    Session *session = &trainer->session;
    const Dataset *dataset = session->dataset;
    if (!trainer->roles) {
        TRY_ARRAY(&session->pool, trainer->graphs, dataset->members.rows);
        TRY_ZEROS(&session->pool, trainer->roles, dataset->examples);
    }
    trainer->is_scored = options != NULL;
    if (options) {
        Pool scratch = pool_like(&session->pool);
        gnn_status status = make_split(dataset, *options, &scratch, trainer->roles);
        pool_clear(&scratch);
        TRY(status);
    }
    for (int part = 0; part < PART_COUNT; part++) {
        sizes[part] = 0;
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
        if (trainer->roles[members->index[j]] & roles) return true;
    }
    return false;
}

typedef struct Cursor {
    Trainer *trainer;
    int32_t next, count; // of trainer->graphs
    uint8_t focus;
} Cursor;

// Over the graphs that hold an example with one of the roles, or all of them for no roles.
static Cursor start_pass(Trainer *trainer, uint8_t roles) {
    Cursor cursor = {.trainer = trainer, .count = !trainer->batch_size};
    for (int32_t g = 0; trainer->batch_size && g < trainer->session.dataset->members.rows; g++) {
        if (!roles || has_example_in(trainer, g, roles)) trainer->graphs[cursor.count++] = g;
    }
    return cursor;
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

static gnn_status run_next(Cursor *cursor, StageId stage, Operand *output) {
    TRY(select_next(cursor));
    TRY(session_run(&cursor->trainer->session, stage));
    return session_output(&cursor->trainer->session, stage, output);
}

gnn_status trainer_select_example(Trainer *trainer) {
    Cursor cursor = start_pass(trainer, 0);
    cursor.focus = ROLE_TRAIN;
    return select_next(&cursor);
}

gnn_status trainer_train_epoch(Trainer *trainer, int64_t epoch, double *loss) {
    const Session *session = &trainer->session;
    Cursor cursor = start_pass(trainer, ROLE_TRAIN);
    cursor.focus = ROLE_TRAIN;
    Random random = random_stream(session->state.seed, "shuffle", (uint64_t)epoch);
    random_shuffle(&random, trainer->graphs, cursor.count);
    double total = 0, examples = 0;
    while (cursor.next < cursor.count && isfinite(total)) {
        Operand output;
        TRY(run_next(&cursor, STAGE_TRAIN, &output));
        const Batch *batch = &session->batch;
        double count = session->dataset->per_graph ? batch->graph_count : batch->reach[0];
        total += count * *(const float *)output.data;
        examples += count;
    }
    *loss = total / examples;
    return GNN_OK;
}

// Adds the batch's examples to the sums of their parts.
static gnn_status score_batch(Trainer *trainer, uint8_t roles, Score sums[PART_COUNT],
                              int32_t *nan_example) {
    Session *session = &trainer->session;
    bool keeps_outputs = trainer->metric != METRIC_MEAN;
    Scorer scorer;
    TRY(start_scoring(session, trainer->loss, keeps_outputs, &scorer));
    const Operand *output = &scorer.output;
    if (keeps_outputs && !trainer->outputs) {
        TRY_ZEROS(&session->pool, trainer->outputs,
                  (int64_t)session->dataset->examples * output->width);
    }
    const int32_t *examples = batch_examples(&session->batch);
    for (int64_t r = 0; r < output->rows && *nan_example < 0; r++) {
        uint8_t scored = trainer->roles[examples[r]] & roles;
        if (!scored) continue;
        Score score = score_row(&scorer, r, examples[r]);
        if (isnan(score.metric)) *nan_example = examples[r];
        if (keeps_outputs) {
            memcpy(trainer->outputs + (int64_t)examples[r] * output->width,
                   (const float *)output->data + r * output->stride,
                   (size_t)output->width * sizeof(float));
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

gnn_status trainer_evaluate(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                            int32_t *nan_example) {
    Session *session = &trainer->session;
    Score sums[PART_COUNT] = {0};
    *nan_example = -1;
    for (Cursor cursor = start_pass(trainer, roles);
         cursor.next < cursor.count && *nan_example < 0;) {
        TRY(select_next(&cursor));
        TRY(session_run(session, STAGE_EVALUATE));
        if (trainer->is_scored) TRY(score_batch(trainer, roles, sums, nan_example));
    }
    int32_t width = type_of(&session->program, session->plan.stages[STAGE_EVALUATE].output).width;
    for (int part = 0; part < PART_COUNT; part++) {
        double weight = sums[part].weight > 0 ? sums[part].weight : NAN;
        parts[part].mean = (Score){sums[part].loss / weight, sums[part].metric / weight, weight};
        parts[part].metric = parts[part].mean.metric;
        if (trainer->metric == METRIC_MEAN || isnan(parts[part].metric) || *nan_example >= 0)
            continue;
        Outputs outputs = {session->dataset,
                           trainer->outputs,
                           width,
                           trainer->loss == LOSS_CROSS_ENTROPY,
                           trainer->roles,
                           (uint8_t)(ROLE_TRAIN << part)};
        TRY(measure(&session->pool, &outputs, trainer->metric, &parts[part].metric));
    }
    return session_wait(session);
}

gnn_status trainer_predict(Trainer *trainer, Pool *pool, Predictions *predictions) {
    const Session *session = &trainer->session;
    Type type = type_of(&session->program, session->plan.stages[STAGE_EVALUATE].output);
    bool per_graph = type.rows.kind == ROWS_GRAPHS;
    int64_t rows = per_graph ? session->dataset->members.rows : session->dataset->nodes;
    *predictions = (Predictions){.rows = rows, .width = type.width, .per_graph = per_graph};
    TRY_ARRAY(pool, predictions->values, rows * type.width);
    for (Cursor cursor = start_pass(trainer, 0); cursor.next < cursor.count;) {
        Operand output;
        TRY(run_next(&cursor, STAGE_EVALUATE, &output));
        const int32_t *ids = per_graph ? session->batch.graphs : session->batch.nodes;
        for (int64_t r = 0; r < output.rows; r++) {
            memcpy(predictions->values + (int64_t)ids[r] * type.width,
                   (const float *)output.data + r * output.stride,
                   (size_t)type.width * sizeof(float));
        }
    }
    return GNN_OK;
}
