#include "runtime/train/metrics.h"

#include <math.h>
#include <stdlib.h>

// What an example says to one question, and what is right.
typedef struct Answer {
    double score;
    bool truth, is_yes;
} Answer;

int32_t best_class(Numbers scores, int32_t width) {
    int32_t best = 0;
    for (int32_t c = 1; c < width; c++)
        best = number_at(scores, c) > number_at(scores, best) ? c : best;
    return best;
}

// By how much one class leads the best of the others.
static double lead_of(Numbers scores, int32_t width, int32_t own) {
    double rival = -INFINITY;
    for (int32_t c = 0; c < width; c++)
        rival = c == own ? rival : fmax(rival, number_at(scores, c));
    return number_at(scores, own) == rival ? 0 : number_at(scores, own) - rival;
}

// Of classes, the question is whether it is the positive one.
static int32_t list_answers(const Outputs *o, int32_t column, Answer *answers) {
    const Dataset *dataset = o->dataset;
    int32_t count = 0;
    for (int64_t i = 0; i < dataset->examples; i++) {
        Numbers row = numbers_from(o->values, i * o->width);
        double target = number_at(dataset->targets, i * dataset->target_width + column);
        if (!(o->roles[i] & o->role) || isnan(target)) continue;
        double margin = o->is_one_class ? lead_of(row, dataset->classes, o->positive)
                        : o->positive   ? number_at(row, column)
                                        : -number_at(row, column);
        if (row.dtype == DTYPE_F32) margin = (float)margin;
        // A tie predicts the first class.
        answers[count++] =
            (Answer){margin, target == o->positive, margin > 0 || (margin == 0 && !o->positive)};
    }
    return count;
}

static int by_score(const void *left, const void *right) {
    double a = ((const Answer *)left)->score, b = ((const Answer *)right)->score;
    return (a > b) - (a < b);
}

static double area_under_curve(Answer *answers, int32_t count) {
    qsort(answers, (size_t)count, sizeof *answers, by_score);
    double ordered_pairs = 0, noes = 0;
    for (int32_t first = 0, end = 0; first < count; first = end) {
        double tied_yeses = 0;
        for (; end < count && answers[end].score == answers[first].score; end++)
            tied_yeses += answers[end].truth;
        double tied_noes = end - first - tied_yeses;
        ordered_pairs += tied_yeses * (noes + tied_noes / 2);
        noes += tied_noes;
    }
    return noes > 0 && noes < count ? ordered_pairs / (noes * (count - noes)) : NAN;
}

// The mean, over the yeses, of the precision among all that score at least as high.
static double average_precision(Answer *answers, int32_t count) {
    qsort(answers, (size_t)count, sizeof *answers, by_score);
    double yeses = 0, sum = 0;
    for (int32_t end = count, first = count; end > 0; end = first) {
        double tied_yeses = 0;
        for (; first > 0 && answers[first - 1].score == answers[end - 1].score; first--)
            tied_yeses += answers[first - 1].truth;
        yeses += tied_yeses;
        sum += tied_yeses * yeses / (count - first);
    }
    return yeses > 0 && yeses < count ? sum / yeses : NAN;
}

typedef struct Counts {
    double hits, said, meant;
} Counts;

static double f1_of(Counts counts) {
    return counts.said + counts.meant > 0 ? 2 * counts.hits / (counts.said + counts.meant) : NAN;
}

typedef struct Mean {
    double sum, count;
} Mean;

static void add_if_defined(Mean *mean, double value) {
    if (!isnan(value)) *mean = (Mean){mean->sum + value, mean->count + 1};
}

static gnn_status f1_over_classes(Pool *scratch, const Outputs *o, Mean *mean) {
    Counts *classes;
    TRY_ZEROS(scratch, classes, o->width);
    for (int64_t i = 0; i < o->dataset->examples; i++) {
        if (!(o->roles[i] & o->role)) continue;
        int32_t said = best_class(numbers_from(o->values, i * o->width), o->width),
                meant = o->dataset->labels[i];
        classes[said].said++;
        classes[meant].meant++;
        classes[meant].hits += said == meant;
    }
    for (int32_t c = 0; c < o->width; c++) add_if_defined(mean, f1_of(classes[c]));
    pool_release(scratch, classes);
    return GNN_OK;
}

static gnn_status measure_questions(Pool *scratch, const Outputs *o, Metric metric, Mean *mean) {
    Answer *answers;
    Counts all = {0};
    TRY_ARRAY(scratch, answers, o->dataset->examples);
    for (int32_t column = 0; column < o->dataset->target_width; column++) {
        int32_t count = list_answers(o, column, answers);
        Counts own = {0};
        for (int32_t i = 0; i < count; i++) {
            own.said += answers[i].is_yes;
            own.meant += answers[i].truth;
            own.hits += answers[i].is_yes && answers[i].truth;
        }
        all = (Counts){all.hits + own.hits, all.said + own.said, all.meant + own.meant};
        if (metric == METRIC_ROC_AUC) add_if_defined(mean, area_under_curve(answers, count));
        if (metric == METRIC_AVERAGE_PRECISION)
            add_if_defined(mean, average_precision(answers, count));
        if (metric == METRIC_MACRO_F1) add_if_defined(mean, f1_of(own));
    }
    if (metric == METRIC_F1) add_if_defined(mean, f1_of(all));
    pool_release(scratch, answers);
    return GNN_OK;
}

static void measure_amounts(const Outputs *o, Metric metric, Mean *mean) {
    const Dataset *dataset = o->dataset;
    for (int32_t column = 0; column < dataset->target_width; column++) {
        double count = 0, centre = 0, spread = 0, error = 0; // the first three by Welford's method
        for (int64_t i = 0; i < dataset->examples; i++) {
            double target = number_at(dataset->targets, i * dataset->target_width + column);
            if (!(o->roles[i] & o->role) || isnan(target)) continue;
            double step = target - centre;
            centre += step / ++count;
            spread += step * (target - centre);
            if (o->values.data)
                error += pow(number_at(o->values, i * o->width + column) - target, 2);
        }
        if (!o->values.data) error = spread;
        add_if_defined(mean, metric == METRIC_RMSE ? sqrt(error / count)
                             : spread > 0          ? 1 - error / spread
                                                   : NAN);
    }
}

gnn_status measure(Pool *scratch, const Outputs *outputs, Metric metric, double *result) {
    Mean mean = {0};
    if (metric == METRIC_RMSE || metric == METRIC_R2) {
        measure_amounts(outputs, metric, &mean);
    } else if (metric == METRIC_MACRO_F1 && outputs->is_one_class) {
        TRY(f1_over_classes(scratch, outputs, &mean));
    } else {
        TRY(measure_questions(scratch, outputs, metric, &mean));
    }
    *result = mean.count > 0 ? mean.sum / mean.count : NAN;
    return GNN_OK;
}

gnn_status trace_precision(Pool *pool, const Outputs *outputs, int32_t most, CurvePoint **points,
                           int32_t *count, double *area) {
    Answer *answers;
    int64_t all = 0;
    double meant = 0, hits = 0, recall = 0;
    TRY_ARRAY(pool, answers, (int64_t)outputs->dataset->examples * outputs->dataset->target_width);
    TRY_ARRAY(pool, *points, (int64_t)most + 2);
    for (int32_t column = 0; column < outputs->dataset->target_width; column++)
        all += list_answers(outputs, column, answers + all);
    qsort(answers, (size_t)all, sizeof *answers, by_score);
    for (int64_t i = 0; i < all; i++) meant += answers[i].truth;
    *count = 0, *area = 0;
    for (int64_t i = all - 1; i >= 0 && recall < 1 && meant > 0; i--) {
        hits += answers[i].truth;
        if (i > 0 && answers[i - 1].score == answers[i].score) continue;
        CurvePoint point = {hits / meant, hits / (double)(all - i)};
        *area += (point.recall - recall) * point.precision;
        if (point.recall > recall && (point.recall == 1 || point.recall * most >= *count))
            (*points)[(*count)++] = point;
        recall = point.recall;
    }
    return GNN_OK;
}

static int highest_first(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

static int32_t count_above(const double *sorted, int32_t count, double score, bool with_ties) {
    int32_t low = 0, high = count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (sorted[middle] > score || (with_ties && sorted[middle] == score)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

double rank_links(double *scores, int32_t positives, int32_t negatives, Metric metric,
                  int32_t hits_at) {
    if (!positives || !negatives || (metric == METRIC_HITS && negatives < hits_at)) return NAN;
    double *others = scores + positives, sum = 0;
    qsort(others, (size_t)negatives, sizeof *others, highest_first);
    bool wants_precision = metric == METRIC_AVERAGE_PRECISION;
    if (wants_precision) qsort(scores, (size_t)positives, sizeof *scores, highest_first);
    for (int32_t i = 0; i < positives; i++) {
        double not_below = count_above(others, negatives, scores[i], true);
        double ahead = (count_above(others, negatives, scores[i], false) + not_below) / 2;
        double found = wants_precision ? count_above(scores, positives, scores[i], true) : 0;
        sum += wants_precision         ? found / (found + not_below)
               : metric == METRIC_HITS ? not_below < hits_at
               : metric == METRIC_MRR  ? 1 / (1 + ahead)
                                       : 1 - ahead / negatives;
    }
    return sum / positives;
}
