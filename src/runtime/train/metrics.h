// The metrics that are no mean over examples, and so need all of a part's outputs together.
#pragma once

#include "runtime/data/dataset.h"

typedef enum Metric {
    METRIC_MEAN,    // the Score's own: accuracy, or mean absolute error
    METRIC_ROC_AUC, // the mean over the labels that have both answers; ties count half
    METRIC_F1,      // of all the labels' yes-answers together
    METRIC_MACRO_F1,
    METRIC_AVERAGE_PRECISION, // the mean over the labels that have both answers
    METRIC_RMSE,              // these two are means over the targets
    METRIC_R2,
    METRIC_FORCE_MAE,
    METRIC_HITS, // these two, of links
    METRIC_MRR,
    METRIC_RECALL, // these four rank a link among all its candidates
    METRIC_NDCG,
    METRIC_FILTERED_HITS,
    METRIC_FILTERED_MRR,
} Metric;

static inline bool ranks_all_candidates(Metric metric) {
    return metric >= METRIC_RECALL;
}

typedef struct Outputs {
    const Dataset *dataset;
    Numbers values; // a row for each example
    int32_t width;
    bool is_one_class; // each example has one class; otherwise each column answers yes or no
    const uint8_t *roles;
    uint8_t role;     // of the examples that count
    int32_t positive; // the class, or the target, that stands for yes
} Outputs;

// The first of the largest scores.
int32_t best_class(Numbers scores, int32_t width);

// NaN where it is not defined. In a regression, outputs without values stand for each target's
// mean.
gnn_status measure(Pool *scratch, const Outputs *outputs, Metric metric, double *result);

typedef struct CurvePoint {
    double recall, precision;
} CurvePoint;

// Of the positive class against the others, or of all labels together, at up to `most` thresholds.
// `area` is the average precision.
gnn_status trace_precision(Pool *pool, const Outputs *outputs, int32_t most, CurvePoint **points,
                           int32_t *count, double *area);

// Ranks each positive among all the negatives, which follow them. It may sort either. A tie costs
// half a place, but is no hit. NaN without both kinds, or with fewer negatives than `hits_at`.
double rank_links(double *scores, int32_t positives, int32_t negatives, Metric metric,
                  int32_t hits_at);
