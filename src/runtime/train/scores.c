#include "runtime/train/scores.h"

#include <math.h>

#include "runtime/exec/offload.h"
#include "runtime/train/metrics.h"

// Another rank's examples have none.
static gnn_status list_roles(Instance *instance) {
    Offload *o = instance->offload;
    const Batch *batch = &instance->batch;
    TRY_ARRAY(&o->filling, o->scored_roles, batch->example_count);
    for (int32_t r = 0; r < batch->example_count; r++) {
        int32_t example = batch->examples[r];
        o->scored_roles[r] = owns_example(instance->dataset, example) ? batch->roles[example] : 0;
    }
    return GNN_OK;
}

gnn_status add_scores_on_device(Instance *instance, Loss loss, uint8_t roles, bool is_first) {
    const Plan *plan = plan_of(instance);
    bool classifies = loss == LOSS_CROSS_ENTROPY;
    if (!instance->offload->scored_roles) TRY(list_roles(instance));
    Scoring s = {classifies            ? SCORE_CLASSES
                 : loss == LOSS_BINARY ? SCORE_ANSWERS
                                       : SCORE_ERROR,
                 .roles = instance->offload->scored_roles, .wanted = roles, .is_first = is_first};
    TRY(bind_operand(instance, STAGE_EVALUATE, plan_output(plan, STAGE_EVALUATE, MODEL_OUTPUT),
                     &s.output));
    TRY(bind_operand(instance, STAGE_EVALUATE, plan_output(plan, STAGE_EVALUATE, EXAMPLE_LOSSES),
                     &s.losses));
    s.truth = s.known = (Operand){.rows = s.output.rows, .width = classifies ? 1 : s.output.width};
    TRY(batch_input(&instance->batch, classifies ? INPUT_LABELS : INPUT_TARGETS, (LinkRef){0},
                    &s.truth));
    if (!classifies && instance->dataset->has_target_gaps)
        TRY(batch_input(&instance->batch, INPUT_KNOWN, (LinkRef){0}, &s.known));
    return offload_score(instance, s);
}

static double score_class(Numbers scores, int32_t width, int32_t label) {
    for (int32_t c = 0; c < width; c++) {
        if (isnan(number_at(scores, c))) return NAN;
    }
    return best_class(scores, width) == label;
}

Score score_row(const Scorer *scorer, int64_t row, int64_t example, double loss) {
    const Dataset *dataset = scorer->dataset;
    int32_t width = scorer->output.width, known = 0;
    bool classifies = scorer->loss == LOSS_CROSS_ENTROPY, answers = scorer->loss == LOSS_BINARY;
    Numbers values = numbers_of(&scorer->output, row);
    if (classifies) return (Score){loss, score_class(values, width, dataset->labels[example]), 1};
    double sum = 0;
    for (int32_t c = 0; c < width; c++) {
        double x = number_at(values, c), y = number_at(dataset->targets, example * width + c);
        if (isnan(x)) return (Score){NAN, NAN, 1};
        if (isnan(y)) continue;
        sum += answers ? (x > 0) == (y == 1) : fabs(x - y);
        known++;
    }
    return (Score){loss / known, sum / known, answers ? known : (double)known / width};
}
