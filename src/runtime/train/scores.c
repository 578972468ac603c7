#include "runtime/train/scores.h"

#include <math.h>

#include "runtime/exec/offload.h"
#include "runtime/train/metrics.h"
#include "runtime/train/target_scale.h"

Scorer scorer_for(const Session *session, Loss loss) {
    Scorer scorer = {.dataset = session->dataset, .loss = loss};
    int32_t means = find_target_scale(&session->parameters);
    if (means >= 0) scorer.scales = session->parameters.items[means + 1].loaded;
    return scorer;
}

gnn_status start_scoring(Session *session, Loss loss, bool on_host, Scorer *scorer) {
    *scorer = scorer_for(session, loss);
    if (!session->offload || on_host || scorer->scales.data || loss == LOSS_BINARY ||
        session->dataset->has_target_gaps)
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

static Score score_classes(Numbers scores, int32_t width, int32_t label) {
    int32_t best = best_class(scores, width);
    bool holds_nan = false;
    double top = number_at(scores, best), sum = 0;
    for (int32_t c = 0; c < width; c++) {
        double score = number_at(scores, c);
        holds_nan |= isnan(score);
        sum += scores.dtype == DTYPE_F64 ? exp(score - top) : expf((float)(score - top));
    }
    return (Score){log(sum) + (top - number_at(scores, label)),
                   holds_nan ? NAN : (double)(best == label), 1};
}

static Score score_values(const Scorer *scorer, Numbers values, Numbers targets, int32_t width) {
    Score score = {0};
    int32_t known = 0;
    for (int32_t c = 0; c < width; c++) known += !isnan(number_at(targets, c));
    score.weight = (double)known / width;
    for (int32_t c = 0; c < width; c++) {
        if (isnan(number_at(targets, c)) && !isnan(number_at(values, c))) continue;
        double miss = fabs(number_at(values, c) - number_at(targets, c));
        double scaled = scorer->scales.data ? miss / number_at(scorer->scales, c) : miss;
        score.loss += (scorer->loss == LOSS_MSE ? scaled * scaled : scaled) / known;
        score.metric += miss / known;
    }
    return score;
}

static Score score_answers(Numbers values, Numbers targets, int32_t width) {
    Score sum = {0};
    for (int32_t c = 0; c < width; c++) {
        double x = number_at(values, c);
        if (isnan(x)) return (Score){NAN, NAN, 1};
        if (isnan(number_at(targets, c))) continue;
        sum.loss += fmax(number_at(targets, c) == 1 ? -x : x, 0) + log1p(exp(-fabs(x)));
        sum.metric += (x > 0) == (number_at(targets, c) == 1);
        sum.weight++;
    }
    return (Score){sum.loss / sum.weight, sum.metric / sum.weight, sum.weight};
}

Score score_row(const Scorer *scorer, int64_t row, int64_t example) {
    if (scorer->ready) return (Score){scorer->ready[row].loss, scorer->ready[row].metric, 1};
    const Dataset *dataset = scorer->dataset;
    const Operand *output = &scorer->output;
    Numbers values = numbers_of(output, row);
    if (scorer->loss == LOSS_CROSS_ENTROPY) {
        return score_classes(values, output->width, dataset->labels[example]);
    }
    Numbers targets = numbers_from(dataset->targets, example * output->width);
    return scorer->loss == LOSS_BINARY ? score_answers(values, targets, output->width)
                                       : score_values(scorer, values, targets, output->width);
}
