// Ranks all the receivers that each sender has no link to, a few senders at a time.
#include <math.h>
#include <stdlib.h>

#include "runtime/io/text/csv.h"
#include "runtime/split/links.h"
#include "runtime/train/predictions.h"
#include "runtime/train/sampled.h"

enum { PAIRS_AT_ONCE = 1 << 16 };

typedef struct Candidate {
    double score;
    int32_t receiver;
} Candidate;

typedef struct Ranking {
    FILE *file;
    Trainer *trainer;
    const NodeType *from, *to;
    int32_t top;
    Csr linked[2];          // each node's receivers, and its senders, since a link has no direction
    int32_t *graph_of_node; // since both ends of a link are of one graph
    int32_t *linked_to;     // for each node, 1 more than the last sender that it is linked to
    Pairs pairs;
    double *scores;
    Candidate *best;
    int64_t rows;
} Ranking;

// Of equal scores, the first node's comes first.
static int by_rank(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : a->receiver - b->receiver;
}

static void add_candidates(Ranking *r, int32_t sender) {
    const Csr *members = &r->trainer->dataset->members;
    for (const Csr *linked = r->linked; linked < r->linked + 2; linked++) {
        for (int32_t j = linked->start[sender]; j < linked->start[sender + 1]; j++)
            r->linked_to[linked->index[j]] = sender + 1;
    }
    const int32_t *start = members->start + r->graph_of_node[sender];
    for (int32_t j = start[0]; j < start[1]; j++) {
        int32_t receiver = members->index[j];
        if (is_of_type(r->to, receiver) && receiver != sender &&
            r->linked_to[receiver] != sender + 1)
            append_pair(&r->pairs, sender, receiver);
    }
}

// It keeps up to twice `top` candidates, and then drops the worse half. Returns where the next
// sender's pairs start.
static int32_t write_best(Ranking *r, int32_t first) {
    int32_t sender = r->pairs.senders[first], count = 0, end = first;
    double least = -INFINITY;
    for (; end < r->pairs.count && r->pairs.senders[end] == sender; end++) {
        if (r->scores[end] < least) continue;
        r->best[count++] = (Candidate){r->scores[end], r->pairs.receivers[end]};
        if (count < 2 * r->top) continue;
        qsort(r->best, (size_t)count, sizeof *r->best, by_rank);
        count = r->top;
        least = r->best[count - 1].score;
    }
    qsort(r->best, (size_t)count, sizeof *r->best, by_rank);
    for (int32_t rank = 0; rank < count && rank < r->top; rank++, r->rows++) {
        csv_write_name(r->file, r->from->ids, sender - r->from->first);
        fputc(',', r->file);
        csv_write_name(r->file, r->to->ids, r->best[rank].receiver - r->to->first);
        csv_write_number(r->file, r->best[rank].score, r->trainer->parameters->dtype);
        fprintf(r->file, ",%d\n", rank + 1);
    }
    return end;
}

static gnn_status rank_pairs(Ranking *r) {
    TRY(layerwise_score(&r->trainer->sampled->evaluation, &r->pairs, r->scores, NULL));
    for (int32_t i = 0; i < r->pairs.count; i++) {
        if (!isnan(r->scores[i])) continue;
        return FAIL(r->trainer->pool.error, GNN_ERROR_NUMERIC, "the score of a pair is NaN");
    }
    for (int32_t first = 0; first < r->pairs.count;) first = write_best(r, first);
    r->pairs.count = 0;
    return GNN_OK;
}

static gnn_status list_linked(const Dataset *dataset, Pool *scratch, Csr linked[2]) {
    const EdgeSet *set = &dataset->edge_sets[dataset->links->set];
    Edges edges;
    TRY(dataset_list_edges(dataset, dataset->links->set, scratch, &edges));
    for (int32_t e = 0; e < edges.count; e++) {
        edges.senders[e] += dataset->types[set->senders].first;
        edges.receivers[e] += dataset->types[set->receivers].first;
    }
    TRY(csr_group(scratch, edges.senders, edges.receivers, edges.count, dataset->nodes,
                  &linked[0]));
    return csr_group(scratch, edges.receivers, edges.senders, edges.count, dataset->nodes,
                     &linked[1]);
}

gnn_status write_top_links(FILE *file, Trainer *trainer, int32_t top, Pool *scratch,
                           int64_t *rows) {
    const Dataset *dataset = trainer->dataset;
    const EdgeSet *set = &dataset->edge_sets[dataset->links->set];
    Ranking r = {file, trainer, &dataset->types[set->senders], &dataset->types[set->receivers],
                 .top = top};
    TRY(list_linked(dataset, scratch, r.linked));
    TRY(dataset_graph_of_node(dataset, scratch, &r.graph_of_node));
    TRY_ZEROS(scratch, r.linked_to, dataset->nodes);
    TRY(reserve_pairs(scratch, &r.pairs, (int64_t)PAIRS_AT_ONCE + r.to->count));
    TRY_ARRAY(scratch, r.scores, (int64_t)PAIRS_AT_ONCE + r.to->count);
    TRY_ARRAY(scratch, r.best, 2 * (int64_t)top);
    TRY(layerwise_run(&trainer->sampled->evaluation, NULL, 0, NULL, NULL));
    fputs("source,target,score,rank\n", file);
    for (int32_t id = 0; id < r.from->count; id++) {
        add_candidates(&r, r.from->first + id);
        if (r.pairs.count >= PAIRS_AT_ONCE || id + 1 == r.from->count) TRY(rank_pairs(&r));
    }
    *rows = r.rows;
    return GNN_OK;
}
