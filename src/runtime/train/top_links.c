// What `predict` writes for a model of links: the best new ones, or the scores of given pairs.
#include <math.h>
#include <stdlib.h>

#include "runtime/io/tables/pair_file.h"
#include "runtime/io/text/csv.h"
#include "runtime/train/contests.h"
#include "runtime/train/predictions.h"
#include "runtime/train/sampled.h"

enum { DEFAULT_TOP = 10, ENTRANTS_AT_ONCE = 1 << 20 };

// Of equal scores, the first node's comes first.
static int by_rank(const void *left, const void *right) {
    const Entrant *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : a->node - b->node;
}

// The entrants are a heap, whose first is the worst.
static void replace_worst(Question *q, Entrant entrant) {
    int32_t at = 0;
    for (int32_t child; (child = 2 * at + 1) < q->entrant_count; at = child) {
        Entrant *pair = q->entrants + child;
        child += child + 1 < q->entrant_count && by_rank(pair + 1, pair) > 0;
        if (by_rank(&q->entrants[child], &entrant) < 0) break;
        q->entrants[at] = q->entrants[child];
    }
    q->entrants[at] = entrant;
}

static void add_entrant(Question *q, Entrant entrant) {
    int32_t at = q->entrant_count++;
    for (; at && by_rank(&entrant, &q->entrants[(at - 1) / 2]) > 0; at = (at - 1) / 2)
        q->entrants[at] = q->entrants[(at - 1) / 2];
    q->entrants[at] = entrant;
}

static void keep_best(const Contest *contest, Question *q, Tile tile) {
    bool is_known[TILE_CANDIDATES];
    if (q->entrant_count == contest->places && !has_score_of_at_least(tile, q->entrants->score))
        return;
    mark_known(contest, q, tile, is_known);
    for (int32_t i = 0; i < tile.count; i++) {
        double score = number_at(tile.scores, i);
        if (q->entrant_count < contest->places) {
            if (!is_known[i]) add_entrant(q, (Entrant){score, .node = tile.nodes[i]});
        } else if (score > q->entrants->score && !is_known[i]) {
            replace_worst(q, (Entrant){score, .node = tile.nodes[i]});
        }
    }
}

typedef struct Listing {
    FILE *file;
    Trainer *trainer;
    Pool *pool;
    Pairs pairs;
    double *scores; // of the pairs
    int64_t rows;
} Listing;

static gnn_status score_pairs(Listing *l) {
    TRY_RESERVE(l->pool, l->scores, l->pairs.count);
    return fetch_scores(l->trainer, &l->pairs, 0,
                        &(Operand){l->scores, DTYPE_F64, .width = 1, .stride = 1});
}

// A question about a triple's receiver is written the way round that the triple is.
static void write_link(Listing *l, int32_t sender, int32_t relation, int32_t receiver,
                       double score) {
    const Dataset *dataset = l->trainer->dataset;
    const EdgeSet *set = &dataset->edge_sets[dataset->links->set];
    int32_t relations = dataset->links->relations;
    bool is_reversed = relations && relation >= relations;
    for (int end = 0; end < 2; end++) {
        const NodeType *type = &dataset->types[end ? set->receivers : set->senders];
        csv_write_name(l->file, type->ids, (end != is_reversed ? receiver : sender) - type->first);
        if (end) break;
        fputc(',', l->file);
        if (!relations) continue;
        csv_write_name(l->file, dataset->relation_names, relation % relations);
        fputc(',', l->file);
    }
    csv_write_number(l->file, score, l->trainer->parameters->dtype);
    l->rows++;
}

// The contest's scores are only in the right order, so the decoder gives the winners theirs.
static gnn_status write_winners(Listing *l, const Contest *contest) {
    const Question *end = contest->questions + contest->count;
    TRY(reserve_triples(l->pool, &l->pairs, (int64_t)contest->count * contest->places));
    for (const Question *q = contest->questions; q < end; q++) {
        for (int32_t i = 0; i < q->entrant_count; i++)
            append_triple(&l->pairs, q->asker, q->relation, q->entrants[i].node);
    }
    TRY(score_pairs(l));
    const double *score = l->scores;
    for (const Question *q = contest->questions; q < end; q++) {
        for (int32_t i = 0; i < q->entrant_count; i++) q->entrants[i].score = *score++;
        qsort(q->entrants, (size_t)q->entrant_count, sizeof *q->entrants, by_rank);
        for (int32_t i = 0; i < q->entrant_count; i++) {
            write_link(l, q->asker, q->relation, q->entrants[i].node, q->entrants[i].score);
            fprintf(l->file, ",%d\n", i + 1);
        }
    }
    return GNN_OK;
}

// Every node; of triples, with each relation that it already sends by.
static gnn_status list_askers(const Dataset *dataset, Pool *pool, Pairs *asked) {
    const Links *links = dataset->links;
    const Questions *all = links->questions;
    TRY(reserve_triples(pool, asked, links->relations ? links->parts->count : dataset->nodes));
    for (int32_t node = 0; node < dataset->nodes; node++) {
        if (!links->relations) append_triple(asked, node, 0, node);
        for (int64_t j = all->start[node], last = -1; j < all->start[node + 1]; j++) {
            int32_t relation = relation_in(all->answers[j]);
            if (relation >= links->relations) break;
            if (relation != last) append_triple(asked, node, relation, node);
            last = relation;
        }
    }
    return GNN_OK;
}

static gnn_status check_askers(const Dataset *dataset, const Pairs *asked, const char *path,
                               gnn_error *error) {
    for (int32_t i = 0; i < asked->count; i++) {
        int32_t node = asked->senders[i];
        const NodeType *type = &dataset->types[type_of_node(dataset, node)];
        Phrase room;
        if (dataset->links->questions->group_of[node] >= 0) continue;
        return FAIL(error, GNN_ERROR_DATA,
                    "%s: '%s' is on the side that only receives links, so it cannot be a source",
                    path, shown_phrase(name_at(type->ids, node - type->first, &room)).text);
    }
    return GNN_OK;
}

static gnn_status write_top(Listing *l, const Pairs *asked, int32_t top) {
    const Dataset *dataset = l->trainer->dataset;
    const Questions *all = dataset->links->questions;
    Contest contest = {dataset->links, .known_parts = UINT8_MAX,
                       .places = top < dataset->nodes ? top : dataset->nodes, .judge = keep_best};
    int32_t fitting = ENTRANTS_AT_ONCE / contest.places + 1;
    int32_t most = fitting < asked->count ? fitting : (int32_t)asked->count;
    Numbers candidates = {0};
    Entrant *entrants;
    TRY_ARRAY(l->pool, contest.questions, most);
    TRY_ARRAY(l->pool, entrants, (int64_t)most * contest.places);
    for (int32_t next = 0; next < asked->count;) {
        for (contest.count = 0; contest.count < most && next < asked->count; next++) {
            Question *q = &contest.questions[contest.count];
            if (all->group_of[asked->senders[next]] < 0) continue;
            *q = question_of(all, asked->senders[next], relation_of(asked, next));
            q->entrants = entrants + (int64_t)contest.count++ * contest.places;
        }
        TRY(hold_contest(l->trainer, &contest, &candidates, l->pool));
        TRY(write_winners(l, &contest));
    }
    return GNN_OK;
}

gnn_status write_links(FILE *file, Trainer *trainer, LinkRequest request, Pool *scratch,
                       int64_t *rows) {
    const Dataset *dataset = trainer->dataset;
    Listing l = {file, trainer, scratch, .rows = 0};
    Pairs asked = {0};
    bool ranks = request.top || !request.pairs;
    TRY(request.pairs ? read_pair_file(dataset, dataset->links->set, dataset->links->relations,
                                       request.pairs, ranks, scratch, &asked)
                      : list_askers(dataset, scratch, &asked));
    if (ranks && request.pairs) TRY(check_askers(dataset, &asked, request.pairs, scratch->error));
    TRY(layerwise_run(&trainer->sampled->evaluation, NULL, 0, NULL, NULL));
    fprintf(file, "source,%starget,score%s\n", dataset->links->relations ? "relation," : "",
            ranks ? ",rank" : "");
    if (ranks) {
        TRY(write_top(&l, &asked, request.top ? request.top : DEFAULT_TOP));
    } else {
        l.pairs = asked;
        TRY(score_pairs(&l));
    }
    for (int32_t i = 0; !ranks && i < asked.count; i++) {
        write_link(&l, asked.senders[i], relation_of(&asked, i), asked.receivers[i], l.scores[i]);
        fputc('\n', file);
    }
    *rows = l.rows;
    return GNN_OK;
}
