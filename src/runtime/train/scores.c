#include "runtime/train/scores.h"

#include <math.h>

#include "runtime/exec/offload.h"
#include "runtime/train/metrics.h"

gnn_status start_scoring(Instance *instance, Loss loss, bool on_host, Scorer *scorer) {
    *scorer = (Scorer){instance->dataset, loss, .ready = NULL};
    if (!instance->offload || on_host || loss == LOSS_BINARY || instance->dataset->has_target_gaps)
        return instance_output(instance, STAGE_EVALUATE, 0, &scorer->output);
    Value output = plan_output(plan_of(instance), STAGE_EVALUATE, 0);
    TRY(bind_operand(instance, STAGE_EVALUATE, output, &scorer->output));
    bool classifies = loss == LOSS_CROSS_ENTROPY;
    Operand truth = {.rows = scorer->output.rows, .width = classifies ? 1 : scorer->output.width};
    TRY(batch_input(&instance->batch, classifies ? INPUT_LABELS : INPUT_TARGETS, (LinkRef){0},
                    &truth));
    return offload_score(instance, classifies ? SCORE_CLASSES : SCORE_ERROR, scorer->output, truth,
                         &scorer->ready);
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
    if (scorer->ready) return (Score){classifies ? loss : loss / width, scorer->ready[row], 1};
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
