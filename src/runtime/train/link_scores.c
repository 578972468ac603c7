#include "runtime/train/link_scores.h"

#include <math.h>

#include "runtime/train/baseline.h"
#include "runtime/train/contests.h"
#include "runtime/train/sampled.h"

// ---- Against all candidates ----

static void count_in(Tile tile, Entrant *entrant) {
    int below = 0, equal = 0;
    if (tile.scores.dtype == DTYPE_F32) {
        const float *scores = tile.scores.data, own = (float)entrant->score;
#pragma omp simd reduction(+ : below, equal)
        for (int32_t i = 0; i < tile.count; i++)
            below += scores[i] < own, equal += scores[i] == own;
    } else {
        const double *scores = tile.scores.data, own = entrant->score;
        for (int32_t i = 0; i < tile.count; i++)
            below += scores[i] < own, equal += scores[i] == own;
    }
    entrant->ahead += tile.count - below - equal;
    entrant->tied += equal;
}

static void count_rival(Entrant *entrant, double score, int times) {
    entrant->tied += times * (score == entrant->score);
    entrant->ahead += times * !(score <= entrant->score);
}

// An entrant is followed only until it has lost the last place that matters.
static void count_rivals(const Contest *contest, Question *q, Tile tile) {
    Entrant *end = q->entrants + q->entrant_count;
    double least = NAN;
    bool is_known[TILE_CANDIDATES];
    for (const Entrant *e = q->entrants; e < end; e++) {
        if (e->ahead < contest->places && !(least <= e->score)) least = e->score;
    }
    if (isnan(least) || !has_score_of_at_least(tile, least)) return;
    mark_known(contest, q, tile, is_known);
    for (Entrant *e = q->entrants; e < end; e++) {
        if (e->ahead >= contest->places) continue;
        count_in(tile, e);
        for (const bool *at = is_known;
             (at = memchr(at, true, (size_t)(is_known + tile.count - at))); at++)
            count_rival(e, number_at(tile.scores, at - is_known), -1);
    }
}

static bool ranks_lists(Metric metric) {
    return metric == METRIC_RECALL || metric == METRIC_NDCG;
}

// The entrants are the part's links. The list that a validation scores may hold test links, as the
// model knows nothing of those.
static gnn_status list_part(const Trainer *trainer, int part, Pool *pool, Contest *contest) {
    const Links *links = trainer->dataset->links;
    const Questions *all = links->questions;
    Entrant *entrants;
    *contest = (Contest){links, .judge = count_rivals};
    contest->known_parts = (uint8_t)((2 << (ranks_lists(trainer->metric) ? part : PART_TEST)) - 1);
    contest->places = trainer->metric == METRIC_FILTERED_MRR ? INT32_MAX : trainer->hits_at;
    TRY_ARRAY(pool, entrants, 2 * (int64_t)links->parts[part].positives);
    TRY_ARRAY(pool, contest->questions, 2 * (int64_t)links->parts[part].positives);
    for (int32_t node = 0; node < trainer->dataset->nodes; node++) {
        Question *q = NULL;
        for (const Answer *a = all->answers + all->start[node];
             a < all->answers + all->start[node + 1]; a++) {
            if (!is_asked_in(*a, part)) continue;
            if (!q || q->relation != relation_in(*a)) {
                q = &contest->questions[contest->count++];
                *q = question_of(all, node, relation_in(*a));
                q->entrants = entrants;
            }
            *entrants++ = (Entrant){.node = node_in(*a)};
            q->entrant_count++;
        }
    }
    return GNN_OK;
}

// What the first n places are worth together, for each n up to `last`.
static gnn_status add_up_gains(Metric metric, int32_t last, Pool *pool, double **totals) {
    TRY_ZEROS(pool, *totals, (int64_t)last + 1);
    for (int32_t place = 1; place <= last; place++) {
        double gain = metric == METRIC_FILTERED_MRR ? 1.0 / place
                      : metric == METRIC_NDCG       ? 1 / log2(place + 1)
                                                    : 1;
        (*totals)[place] = (*totals)[place - 1] + gain;
    }
    return GNN_OK;
}

// Candidates that tie share their places' gains evenly, as a random order would on average.
static gnn_status measure_contest(const Trainer *trainer, const Contest *contest, Pool *pool,
                                  double *result) {
    bool is_list = ranks_lists(trainer->metric);
    int32_t last = (int32_t)fmin(contest->places, trainer->dataset->nodes);
    double *totals, sum = 0, count = 0;
    TRY(add_up_gains(trainer->metric, last, pool, &totals));
    for (const Question *q = contest->questions; q < contest->questions + contest->count; q++) {
        Entrant *end = q->entrants + q->entrant_count;
        double gains = 0;
        for (Entrant *e = q->entrants; e < end; e++) {
            for (const Entrant *other = q->entrants; is_list && e->ahead < last && other < end;
                 other++)
                count_rival(e, other->score, other != e);
            if (e->ahead >= last) continue;
            int32_t through = e->tied < last - e->ahead ? e->ahead + e->tied + 1 : last;
            gains += (totals[through] - totals[e->ahead]) / (e->tied + 1);
        }
        if (trainer->metric == METRIC_RECALL) gains /= q->entrant_count;
        if (trainer->metric == METRIC_NDCG)
            gains /= totals[q->entrant_count < last ? q->entrant_count : last];
        sum += gains, count += is_list ? 1 : q->entrant_count;
    }
    *result = count > 0 ? sum / count : NAN;
    return GNN_OK;
}

// ---- Against fixed negatives ----

// A loss that compares a link with its negatives has one of each here.
static double mean_pairwise_loss(const double *scores, int32_t links) {
    double sum = 0;
    for (int32_t i = 0; i < links; i++) {
        double excess = scores[links + i] - scores[i];
        sum += fmax(excess, 0) + log1p(exp(-fabs(excess)));
    }
    return sum / links;
}

static gnn_status score_pairs(Trainer *trainer, const Pairs *pairs, Pool *pool, Evaluation *part,
                              int32_t *nan_example) {
    bool has_losses = trainer->loss == LOSS_BINARY;
    Operand rows = {.dtype = DTYPE_F64, .width = 1 + has_losses, .stride = 1 + has_losses};
    double *scores, loss = 0, right = 0;
    TRY_ARRAY(pool, scores, (int64_t)pairs->count * rows.width);
    rows.data = scores;
    TRY(layerwise_fetch(&trainer->sampled->evaluation, pairs, 0, &rows));
    for (int64_t i = 0; i < pairs->count; i++) {
        if (has_losses) loss += scores[2 * i + 1];
        scores[i] = scores[i * rows.width];
        if (isnan(scores[i])) *nan_example = pairs->receivers[i];
        right += (scores[i] > 0) == (i < pairs->positives);
    }
    part->mean = has_losses
                     ? (Score){loss / pairs->count, right / pairs->count, pairs->count}
                     : (Score){mean_pairwise_loss(scores, pairs->positives), NAN, pairs->count};
    part->metric = part->mean.metric;
    if (trainer->metric != METRIC_MEAN && !ranks_all_candidates(trainer->metric) &&
        *nan_example < 0)
        part->metric = rank_links(scores, pairs->positives, pairs->count - pairs->positives,
                                  trainer->metric, trainer->hits_at);
    return GNN_OK;
}

// ---- Either ----

static gnn_status evaluate_parts(Trainer *trainer, uint8_t roles, Pool *pool,
                                 Evaluation parts[PART_COUNT], int32_t *nan_example) {
    const Links *links = trainer->dataset->links;
    Numbers candidates = {0};
    TRY(layerwise_run(&trainer->sampled->evaluation, NULL, 0, NULL, NULL));
    for (int part = 0; part < PART_COUNT; part++) {
        Contest contest;
        parts[part] = (Evaluation){{NAN, NAN, NAN}, NAN};
        if (!(roles >> part & 1) || !links->parts[part].count) continue;
        TRY(score_pairs(trainer, &links->parts[part], pool, &parts[part], nan_example));
        if (!ranks_all_candidates(trainer->metric) || *nan_example >= 0) continue;
        TRY(list_part(trainer, part, pool, &contest));
        TRY(hold_contest(trainer, &contest, &candidates, pool));
        TRY(measure_contest(trainer, &contest, pool, &parts[part].metric));
    }
    return GNN_OK;
}

gnn_status evaluate_links(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                          int32_t *nan_example) {
    Pool scratch = pool_like(&trainer->pool);
    gnn_status status = evaluate_parts(trainer, roles, &scratch, parts, nan_example);
    pool_clear(&scratch);
    layerwise_rest(&trainer->sampled->evaluation);
    return status;
}

gnn_status score_link_baseline(Trainer *trainer, int part, Pool *scratch, Evaluation *baseline) {
    const Pairs *pairs = &trainer->dataset->links->parts[part];
    int32_t negatives = pairs->count - pairs->positives;
    Contest contest;
    if (trainer->loss == LOSS_BINARY)
        baseline->mean.metric = baseline_of_links(pairs->positives, negatives, METRIC_MEAN);
    if (!ranks_all_candidates(trainer->metric)) {
        baseline->metric = baseline_of_links(pairs->positives, negatives, trainer->metric);
        return GNN_OK;
    }
    TRY(list_part(trainer, part, scratch, &contest));
    TRY(hold_popularity_contest(trainer, &contest, scratch));
    return measure_contest(trainer, &contest, scratch, &baseline->metric);
}
