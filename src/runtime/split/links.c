#include "runtime/split/links.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/data/change.h"
#include "runtime/split/distinct_links.h"
#include "runtime/split/negatives.h"
#include "runtime/split/questions.h"
#include "runtime/split/seen.h"

enum { TRAIN, VAL, TEST, PARTS };

typedef struct Splitter {
    Dataset *dataset;
    LinkSplit split;
    Pool *scratch;
    DistinctLinks distinct; // whose `parts` become those of the split
    int32_t *
        order; // of the distinct links: those that no file holds out, shuffled, and then the others
    Random random;
    Links *links;
} Splitter;

static int falling(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

// Links of one time stay together, in the earlier part unless the later one would be empty.
static gnn_status hold_out_latest(Splitter *s, int part, int32_t wanted) {
    const DistinctLinks *all = &s->distinct;
    double *times;
    int32_t count = 0;
    TRY_ARRAY(s->scratch, times, all->pairs.count);
    for (int32_t i = 0; i < all->pairs.count; i++) {
        if (all->parts[i] == TRAIN) times[count++] = all->times[i];
    }
    qsort(times, (size_t)count, sizeof *times, falling);
    while (wanted < count && times[wanted] == times[0]) wanted++;
    if (wanted >= count)
        return FAIL(s->scratch->error, GNN_ERROR_DATA,
                    "the column '%s' has too few different times to split the links by",
                    shown_phrase(s->split.time).text);
    for (int32_t i = 0; i < all->pairs.count; i++) {
        if (all->parts[i] == TRAIN && all->times[i] > times[wanted]) all->parts[i] = (uint8_t)part;
    }
    pool_release(s->scratch, times);
    return GNN_OK;
}

// The fractions are of the links that no file holds out.
static gnn_status choose_parts(Splitter *s) {
    uint8_t *parts = s->distinct.parts;
    int32_t stored[PARTS] = {0}, count = s->distinct.pairs.count;
    for (int32_t i = 0; i < count; i++) stored[parts[i]]++;
    for (int part = TEST, next = 0; part > TRAIN; part--) {
        double share = part == TEST ? s->split.test_share : s->split.val_share;
        int32_t wanted = s->split.only_predicts ? 0 : (int32_t)floor(share * stored[TRAIN]);
        s->links->sources[part] = stored[part]    ? LINKS_STORED
                                  : s->split.time ? LINKS_LATEST
                                                  : LINKS_DRAWN;
        if (stored[part] || !wanted) continue;
        if (s->split.time) TRY(hold_out_latest(s, part, wanted));
        for (; !s->split.time && wanted; next++) {
            if (parts[s->order[next]] == TRAIN) parts[s->order[next]] = (uint8_t)part, wanted--;
        }
    }
    return GNN_OK;
}

// Links that a saved model has seen go back to the part that they had. A link that a file or its
// time puts in a part moves only to an earlier one.
static gnn_status keep_seen_parts(Splitter *s) {
    const Pairs *pairs = &s->distinct.pairs;
    uint8_t *roles, *seen, *parts = s->distinct.parts;
    TRY_ARRAY(s->scratch, roles, pairs->count);
    for (int32_t i = 0; i < pairs->count; i++) roles[i] = (uint8_t)(ROLE_TRAIN << parts[i]);
    TRY(seen_pairs(s->dataset, pairs, roles, s->scratch, &seen));
    for (int32_t i = 0; seen && i < pairs->count; i++) {
        if (seen[i] == UNSEEN) continue;
        int later = seen[i] > parts[i] ? seen[i] : parts[i];
        bool is_drawn = s->links->sources[later] == LINKS_DRAWN;
        s->links->recognized += is_drawn;
        s->links->withheld += !is_drawn && seen[i] < parts[i];
        if (is_drawn || seen[i] < parts[i]) parts[i] = seen[i];
    }
    return GNN_OK;
}

static gnn_status take_part(Splitter *s, int part) {
    const DistinctLinks *all = &s->distinct;
    Links *links = s->links;
    Pairs *pairs = &links->parts[part];
    int64_t most = 0;
    for (int32_t i = 0; i < all->pairs.count; i++)
        most += all->parts[i] == part ? __builtin_popcount(all->directions[i]) : 0;
    TRY((links->relations ? reserve_triples : reserve_pairs)(&s->dataset->pool, pairs,
                                                             part == TRAIN ? most : 2 * most));
    for (const int32_t *i = s->order; i < s->order + all->pairs.count; i++) {
        if (all->parts[*i] != part) continue;
        int32_t sender = all->pairs.senders[*i], receiver = all->pairs.receivers[*i];
        int directions = !links->is_symmetric          ? all->directions[*i]
                         : random_bits(&s->random) & 1 ? UPWARD
                                                       : DOWNWARD;
        if (directions & UPWARD)
            append_triple(pairs, sender, relation_of(&all->pairs, *i), receiver);
        if (directions & DOWNWARD) append_pair(pairs, receiver, sender);
    }
    pairs->positives = pairs->count;
    if (part != TRAIN && !links->keeps_senders)
        append_negatives(s->dataset, links, 1, 0, &s->random, pairs);
    return GNN_OK;
}

static gnn_status add_questions(Splitter *s) {
    Questions *questions;
    TRY_ZEROS(&s->dataset->pool, questions, 1);
    TRY(list_questions(s->dataset, s->links, &s->dataset->pool, s->scratch, questions));
    s->links->questions = questions;
    for (int part = VAL; part < PARTS && s->links->keeps_senders; part++)
        append_negatives(s->dataset, s->links, 1, (uint8_t)((2 << part) - 1), &s->random,
                         &s->links->parts[part]);
    return GNN_OK;
}

// A model must not see what happened after the first link that its time holds out.
static void mark_late_edges(const Splitter *s, bool *is_dropped) {
    const DistinctLinks *all = &s->distinct;
    const Dataset *dataset = s->dataset;
    double cutoff = INFINITY;
    for (int32_t i = 0; i < all->pairs.count; i++) {
        if (all->parts[i] && s->links->sources[all->parts[i]] == LINKS_LATEST)
            cutoff = fmin(cutoff, all->times[i]);
    }
    for (int32_t r = 0; r < dataset->set_count; r++) {
        const EdgeSet *set = &dataset->edge_sets[r];
        Numbers times = {set->times, dataset->dtype};
        // Times from features are on a scale of their own.
        if (r != s->split.set && !(times.data && dataset->edge_sets[s->split.set].times)) continue;
        for (int32_t e = 0; e < set->count; e++)
            is_dropped[set->first + e] |=
                (r == s->split.set ? all->edge_times[e] : number_at(times, e)) >= cutoff;
    }
}

static gnn_status drop_held_out(Splitter *s) {
    const DistinctLinks *all = &s->distinct;
    int32_t edges = csr_entries(&s->dataset->edges);
    PairSet pairs = {0};
    bool *is_dropped = NULL;
    if (s->split.has_triples || all->times) TRY_ZEROS(s->scratch, is_dropped, edges);
    if (all->times) mark_late_edges(s, is_dropped);
    if (s->split.has_triples) {
        for (int32_t e = 0; e < edges; e++) is_dropped[e] |= all->parts[all->of_edge[e]] != TRAIN;
        return dataset_change(s->dataset, (Changes){.is_dropped = is_dropped});
    }
    TRY(empty_pair_set(s->scratch, &pairs,
                       (int64_t)s->links->parts[VAL].positives + s->links->parts[TEST].positives));
    for (int32_t i = 0; i < all->pairs.count; i++) {
        if (all->parts[i] != TRAIN)
            add_pair(&pairs, all->pairs.senders[i], all->pairs.receivers[i]);
    }
    return dataset_change(s->dataset, (Changes){.dropped = &pairs, .is_dropped = is_dropped});
}

static gnn_status describe_split(const Splitter *s) {
    Text text = {.pool = &s->dataset->pool};
    text_add(&text, "seed %llu, %d %s", (unsigned long long)s->split.seed, s->distinct.pairs.count,
             s->split.has_triples ? "triples" : "links");
    for (int part = VAL; part < PARTS; part++) {
        double share = part == VAL ? s->split.val_share : s->split.test_share;
        text_add(&text, part == VAL ? ", val " : ", test ");
        text_add(&text, "%s",
                 s->links->sources[part] == LINKS_STORED ? "stored" : phrase("%g", share).text);
    }
    if (s->split.time) text_add(&text, ", by %s", s->split.time);
    s->links->text = text_string(&text);
    if (s->distinct.repeated)
        dataset_note(
            s->dataset,
            "%lld held-out links are listed in an earlier part too, and are left out there",
            (long long)s->distinct.repeated);
    return text.status;
}

// Without types, all triples would have one relation, though another column may hold theirs.
static gnn_status check_relation_named(const Dataset *dataset, LinkSplit split) {
    const ColumnSummary *end = dataset->columns + dataset->column_count;
    const char *file = NULL;
    for (const ColumnSummary *c = dataset->columns; c < end; c++) {
        if (strcmp(c->role, "sender") == 0) file = c->file;
    }
    for (const ColumnSummary *c = dataset->columns; !dataset->edge_type && c < end; c++) {
        bool is_spare = c->reason ? strcmp(c->reason, "dropped") != 0
                                  : find_listed("feature,weight", c->role, true) != NULL;
        if (c->file != file || !is_spare || find_listed(split.time, c->name, false)) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "which column of %s holds the triples' relations cannot be told; say "
                    "--relation COLUMN, or --drop %s if there is only one relation",
                    file, shown_phrase(c->name).text);
    }
    return GNN_OK;
}

// A node that only held-out files name has its side too.
static gnn_status find_all_sides(Splitter *s) {
    DistinctLinks all = s->distinct;
    if (s->split.only_predicts && s->dataset->held_out_count)
        TRY(list_distinct_links(s->dataset, (LinkSplit){.set = s->split.set}, s->scratch, &all));
    return find_sides(s->dataset, &all, s->scratch, s->links);
}

static gnn_status check_triples(const Dataset *dataset) {
    const char *fault =
        is_typed(dataset) ? "triples need one kind of node, and this data has node types"
        : dataset->changed_edges & TIDY_MIRROR
            ? "a triple has a direction, so --mirror would add false ones; an encoder can take "
              "g:reverse()"
            : dataset->edge_type_fault;
    return fault ? FAIL(dataset->pool.error, GNN_ERROR_DATA, "%s", fault) : GNN_OK;
}

static gnn_status split_links(Splitter *s) {
    Dataset *dataset = s->dataset;
    const DistinctLinks *all = &s->distinct;
    bool has_triples = s->split.has_triples;
    if (has_triples) TRY(check_triples(dataset));
    if (has_triples) TRY(check_relation_named(dataset, s->split));
    TRY(dataset_change(dataset, (Changes){.joins = true}));
    TRY(list_distinct_links(dataset, s->split, s->scratch, &s->distinct));
    TRY_ARRAY(&dataset->pool, s->links, 1);
    TRY_ARRAY(s->scratch, s->order, all->pairs.count);
    *s->links = (Links){s->split.set, has_triples ? (int32_t)fmax(1, dataset->relations) : 0,
                        !has_triples, .keeps_senders = s->split.keeps_senders || has_triples};
    int32_t drawn = 0, stored = all->pairs.count;
    for (int32_t i = 0; i < all->pairs.count; i++) {
        s->order[all->parts[i] ? --stored : drawn++] = i;
        s->links->is_symmetric &= all->parts[i] || all->directions[i] == (UPWARD | DOWNWARD);
    }
    s->links->is_symmetric &= drawn > 0;
    if (!has_triples) TRY(find_all_sides(s));
    random_shuffle(&s->random, s->order, drawn);
    TRY(choose_parts(s));
    TRY(describe_split(s));
    bool holds_out = s->split.val_share + s->split.test_share > 0 || dataset->held_out_count;
    if (dataset->trained_on && holds_out && !s->split.only_predicts) TRY(keep_seen_parts(s));
    for (int part = TEST; part >= TRAIN; part--) TRY(take_part(s, part));
    if (s->links->keeps_senders || s->split.is_ranked) TRY(add_questions(s));
    dataset->links = s->links;
    TRY(drop_held_out(s));
    return dataset_update_features(dataset);
}

gnn_status dataset_split_links(Dataset *dataset, LinkSplit split) {
    Pool scratch = pool_like(&dataset->pool);
    gnn_status status = split_links(
        &(Splitter){dataset, split, &scratch, .random = random_stream(split.seed, "links", 0)});
    pool_clear(&scratch);
    return status;
}

gnn_status measure_reach(const Dataset *dataset, int32_t count, int hops, Pool *scratch,
                         double *fraction) {
    const Pairs *links = &dataset->links->parts[TRAIN];
    const Csr *edges = &dataset->edges;
    uint8_t *rounds; // in which each node was reached, or 0
    double reached = 0;
    TRY_ZEROS(scratch, rounds, dataset->nodes);
    for (int64_t i = 0; i < count && i < links->count; i++) {
        rounds[links->senders[i]] = rounds[links->receivers[i]] = 1;
        rounds[i * dataset->nodes / count] = 1;
    }
    for (int round = 1; round <= hops; round++) {
        for (int32_t node = 0; node < dataset->nodes; node++) {
            for (int32_t j = edges->start[node];
                 rounds[node] == round && j < edges->start[node + 1]; j++, reached++) {
                if (!rounds[edges->index[j]]) rounds[edges->index[j]] = (uint8_t)(round + 1);
            }
        }
    }
    *fraction = reached / fmax(1, csr_entries(edges));
    return GNN_OK;
}
