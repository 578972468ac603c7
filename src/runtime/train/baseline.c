#include "runtime/train/baseline.h"

#include <math.h>
#include <stdlib.h>

static bool counts(const Outputs *o, int64_t example) {
    return o->roles[example] & o->role;
}

static double target_at(const Outputs *o, int64_t example, int32_t column) {
    return number_at(o->dataset->targets, example * o->dataset->target_width + column);
}

static int rising(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// The answer is each target's median.
static gnn_status least_error(Pool *scratch, const Outputs *o, double *result) {
    double *values, error = 0, known = 0;
    TRY_ARRAY(scratch, values, o->dataset->examples);
    for (int32_t column = 0; column < o->dataset->target_width; column++) {
        int32_t count = 0;
        for (int32_t i = 0; i < o->dataset->examples; i++) {
            if (counts(o, i) && !isnan(target_at(o, i, column)))
                values[count++] = target_at(o, i, column);
        }
        qsort(values, (size_t)count, sizeof *values, rising);
        for (int32_t i = 0; i < count; i++) error += fabs(values[i] - values[count / 2]);
        known += count;
    }
    *result = known > 0 ? error / known : NAN;
    return GNN_OK;
}

// The answer is the commonest class.
static gnn_status best_of_classes(Pool *scratch, const Outputs *o, Metric metric, double *result) {
    double *sizes, all = 0, most = 0, present = 0;
    TRY_ZEROS(scratch, sizes, o->dataset->classes);
    for (int32_t i = 0; i < o->dataset->examples; i++) {
        if (counts(o, i)) sizes[o->dataset->labels[i]]++, all++;
    }
    for (int32_t c = 0; c < o->dataset->classes; c++)
        most = fmax(most, sizes[c]), present += sizes[c] > 0;
    *result = all == 0                ? NAN
              : metric == METRIC_MEAN ? most / all
                                      : 2 * most / (most + all) / present;
    return GNN_OK;
}

typedef struct Question {
    double yeses, known;
} Question;

static int likeliest_first(const void *left, const void *right) {
    const Question *a = left, *b = right;
    double lead = a->yeses / fmax(a->known, 1) - b->yeses / fmax(b->known, 1);
    return (lead < 0) - (lead > 0);
}

// For F1, the answer is yes to the likeliest questions, however many of them score best.
static gnn_status best_of_questions(Pool *scratch, const Outputs *o, Metric metric,
                                    double *result) {
    int32_t width = o->dataset->target_width;
    Question *questions, all = {0}, said = {0};
    double right = 0, f1_sum = 0, with_yeses = 0, best_f1 = NAN;
    double with_both = 0, shares = 0;
    TRY_ZEROS(scratch, questions, width);
    for (int64_t i = 0; i < (int64_t)o->dataset->examples * width; i++) {
        double target = number_at(o->dataset->targets, i);
        if (!counts(o, i / width) || isnan(target)) continue;
        questions[i % width].known++, all.known++;
        if (target == o->positive) questions[i % width].yeses++, all.yeses++;
    }
    qsort(questions, (size_t)width, sizeof *questions, likeliest_first);
    for (const Question *q = questions; q < questions + width; q++) {
        right += fmax(q->yeses, q->known - q->yeses);
        if (q->yeses > 0 && q->yeses < q->known) shares += q->yeses / q->known, with_both++;
        if (q->yeses == 0) continue;
        f1_sum += 2 * q->yeses / (q->yeses + q->known), with_yeses++;
        said = (Question){said.yeses + q->yeses, said.known + q->known};
        best_f1 = fmax(best_f1, 2 * said.yeses / (said.known + all.yeses));
    }
    *result = metric == METRIC_F1                  ? best_f1
              : metric == METRIC_ROC_AUC           ? with_both > 0 ? 0.5 : NAN
              : metric == METRIC_AVERAGE_PRECISION ? with_both > 0 ? shares / with_both : NAN
              : metric == METRIC_MACRO_F1          ? with_yeses > 0 ? f1_sum / with_yeses : NAN
              : all.known > 0                      ? right / all.known
                                                   : NAN;
    return GNN_OK;
}

gnn_status measure_baseline(Pool *scratch, const Outputs *examples, Loss loss, Metric metric,
                            double *result) {
    if (is_regression(loss))
        return metric == METRIC_MEAN ? least_error(scratch, examples, result)
                                     : measure(scratch, examples, metric, result);
    bool is_of_classes =
        examples->is_one_class && (metric == METRIC_MEAN || metric == METRIC_MACRO_F1);
    return (is_of_classes ? best_of_classes : best_of_questions)(scratch, examples, metric, result);
}

// All the pairs tie.
double baseline_of_links(int32_t positives, int32_t negatives, Metric metric) {
    if (!positives || (!negatives && metric != METRIC_MEAN)) return NAN;
    if (metric == METRIC_MEAN) return fmax(positives, negatives) / ((double)positives + negatives);
    if (metric == METRIC_AVERAGE_PRECISION) return positives / ((double)positives + negatives);
    return metric == METRIC_HITS ? 0 : metric == METRIC_MRR ? 1 / (1 + negatives / 2.0) : 0.5;
}
