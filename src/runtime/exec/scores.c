#include "runtime/exec/scores.h"

#include <math.h>

#include "runtime/exec/metrics.h"
#include "runtime/exec/offload.h"

gnn_status start_scoring(Session *session, Loss loss, bool on_host, Scorer *scorer) {
    *scorer = (Scorer){.dataset = session->dataset, .loss = loss};
    if (!session->offload || on_host || loss == LOSS_BINARY)
        return session_output(session, STAGE_EVALUATE, &scorer->output);
    Value output = session->plan.stages[STAGE_EVALUATE].output;
    TRY(bind_operand(session, STAGE_EVALUATE, output, &scorer->output));
    bool classifies = loss == LOSS_CROSS_ENTROPY;
    Operand truth = {.rows = scorer->output.rows, .width = classifies ? 1 : scorer->output.width};
    TRY(batch_input(&session->batch, classifies ? INPUT_LABELS : INPUT_TARGETS, (LinkRef){0},
                    &truth));
    ScoreKind kind = classifies ? SCORE_CLASSES : loss == LOSS_MSE ? SCORE_SQUARED : SCORE_ABSOLUTE;
    return offload_score(session, kind, scorer->output, truth, &scorer->ready);
}

static Score score_classes(const float *scores, int32_t width, int32_t label) {
    int32_t best = best_class(scores, width);
    bool holds_nan = false;
    for (int32_t c = 0; c < width; c++) holds_nan |= isnan(scores[c]);
    float sum = 0;
    for (int32_t c = 0; c < width; c++) sum += expf(scores[c] - scores[best]);
    return (Score){logf(sum) + (scores[best] - scores[label]), holds_nan ? NAN : best == label, 1};
}

static Score score_values(const float *values, const float *targets, int32_t width, Loss loss) {
    Score score = {.weight = 1};
    for (int32_t c = 0; c < width; c++) {
        double miss = fabs((double)values[c] - targets[c]);
        score.loss += (loss == LOSS_MSE ? miss * miss : miss) / width;
        score.metric += miss / width;
    }
    return score;
}

static Score score_answers(const float *values, const float *targets, int32_t width) {
    Score sum = {0};
    for (int32_t c = 0; c < width; c++) {
        double x = values[c];
        if (isnan(x)) return (Score){NAN, NAN, 1};
        if (isnan(targets[c])) continue;
        sum.loss += fmax(targets[c] == 1 ? -x : x, 0) + log1p(exp(-fabs(x)));
        sum.metric += (x > 0) == (targets[c] == 1);
        sum.weight++;
    }
    return (Score){sum.loss / sum.weight, sum.metric / sum.weight, sum.weight};
}

Score score_row(const Scorer *scorer, int64_t row, int64_t example) {
    if (scorer->ready) return (Score){scorer->ready[row].loss, scorer->ready[row].metric, 1};
    const Dataset *dataset = scorer->dataset;
    const Operand *output = &scorer->output;
    const float *values = (const float *)output->data + row * output->stride;
    if (scorer->loss == LOSS_CROSS_ENTROPY) {
        return score_classes(values, output->width, dataset->labels[example]);
    }
    const float *targets = dataset->targets + example * output->width;
    return scorer->loss == LOSS_BINARY ? score_answers(values, targets, output->width)
                                       : score_values(values, targets, output->width, scorer->loss);
}
