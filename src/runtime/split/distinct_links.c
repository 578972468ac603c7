#include "runtime/split/distinct_links.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "runtime/data/encoding.h"

// The set's edges in the order of their receivers, and then the stored links.
typedef struct Mentions {
    Pairs pairs;
    int32_t *edges;  // the id within the set, of as many as are edges
    int32_t ends[3]; // of each part
} Mentions;

static gnn_status list_mentions(const Dataset *dataset, LinkSplit split, Pool *pool,
                                Mentions *all) {
    const EdgeSet *set = &dataset->edge_sets[split.set];
    const Csr *edges = &dataset->edges;
    const int32_t *ids;
    int64_t most = set->count;
    for (int32_t h = 0; h < dataset->held_out_count; h++) most += dataset->held_out[h].pairs.count;
    *all = (Mentions){0};
    TRY((split.has_triples ? reserve_triples : reserve_pairs)(pool, &all->pairs, most));
    TRY_ARRAY(pool, all->edges, set->count);
    TRY(dataset_edge_ids(dataset, pool, &ids));
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t type = dataset->edge_type ? dataset->edge_type[j] : 0;
            if (is_typed(dataset) && type != split.set) continue;
            all->edges[all->pairs.count] = ids[j] - set->first;
            append_triple(&all->pairs, edges->index[j], type, node);
        }
    }
    for (int part = 0; part < 3; all->ends[part++] = all->pairs.count) {
        for (int32_t h = 0; h < dataset->held_out_count && !split.only_predicts; h++) {
            const HeldOut *own = &dataset->held_out[h];
            if (own->part != part || (own->relation && strcmp(own->relation, set->name) != 0))
                continue;
            for (int32_t i = 0; i < own->pairs.count; i++)
                append_triple(&all->pairs, own->pairs.senders[i], relation_of(&own->pairs, i),
                              own->pairs.receivers[i]);
        }
    }
    return GNN_OK;
}

static gnn_status refuse_time(const Dataset *dataset, const Header *header, const char *name,
                              Pool *pool) {
    Text known = {.pool = pool};
    for (int32_t c = 0; c < header->count; c++) {
        if (*header->columns[c].name) text_list(&known, shown_phrase(header->columns[c].name).text);
    }
    return FAIL(pool->error, GNN_ERROR_DATA, "the edges of %s have no column '%s'%s%s",
                dataset->name, shown_phrase(name).text, known.length ? "; they have " : "",
                text_string(&known));
}

// However a number or a date is encoded, its first place rises with it.
static gnn_status read_times(const Dataset *dataset, LinkSplit split, Pool *pool, double **times) {
    const EdgeSet *set = &dataset->edge_sets[split.set];
    const InputColumn *column = set->header.columns, *end = column + set->header.count;
    int32_t first = 0;
    TRY_ARRAY(pool, *times, set->count);
    for (int32_t e = 0; set->times && e < set->count; e++)
        (*times)[e] = number_at((Numbers){set->times, dataset->dtype}, e);
    if (set->times) return GNN_OK;
    if (set->attr_fault) return FAIL(pool->error, GNN_ERROR_DATA, "%s", set->attr_fault);
    for (; column < end && strcasecmp(column->name, split.time) != 0; column++)
        first += column->width;
    if (column == end) return refuse_time(dataset, &set->header, split.time, pool);
    if (!is_scalar(column) && column->encoding != ENCODING_CALENDAR)
        return FAIL(pool->error, GNN_ERROR_DATA, "the column '%s' holds neither numbers nor dates",
                    shown_phrase(split.time).text);
    if (dataset->changed_edges & TIDY_MERGE && column->encoding == ENCODING_NUMBERS)
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "--merge has added up the times of repeated edges");
    Numbers row = {NULL, dataset->dtype};
    TRY_POOL(row.data, pool_array(pool, set->attr_width, dtype_bytes(row.dtype)));
    for (int32_t e = 0; e < set->count; e++) {
        copy_edge_features(set, e, row);
        (*times)[e] = number_at(row, first);
        if (isnan((*times)[e]) || (column->has_gaps && number_at(row, first + column->width - 1)))
            return FAIL(pool->error, GNN_ERROR_DATA, "edge %d has no time in the column '%s'", e,
                        shown_phrase(split.time).text);
    }
    return GNN_OK;
}

// Mentions by their lower end, or for triples by their relation within their sender.
static gnn_status group_mentions(const Dataset *dataset, const Pairs *all, Pool *pool,
                                 Csr *groups) {
    Csr by_type = {0};
    int32_t *keys;
    if (all->types)
        TRY(csr_group(pool, all->types, NULL, all->count, dataset->relations + 1, &by_type));
    TRY_ARRAY(pool, keys, all->count);
    for (int32_t i = 0; i < all->count; i++) {
        int32_t m = all->types ? by_type.index[i] : i;
        keys[i] =
            all->types || all->senders[m] < all->receivers[m] ? all->senders[m] : all->receivers[m];
    }
    TRY(csr_group(pool, keys, by_type.index, all->count, dataset->nodes, groups));
    pool_release(pool, keys);
    return GNN_OK;
}

// A link's mentions come in the order of their parts.
static void add_mention(const Mentions *all, int32_t m, const double *times, int32_t link,
                        DistinctLinks *links) {
    int part = (m >= all->ends[0]) + (m >= all->ends[1]);
    if (part > links->parts[link]) {
        links->repeated += links->directions[link] != 0;
        links->directions[link] = 0, links->parts[link] = (uint8_t)part;
    }
    links->directions[link] |=
        all->pairs.senders[m] == links->pairs.senders[link] ? UPWARD : DOWNWARD;
    if (part) return;
    links->of_edge[all->edges[m]] = link;
    if (times) links->times[link] = fmin(links->times[link], times[all->edges[m]]);
}

gnn_status list_distinct_links(const Dataset *dataset, LinkSplit split, Pool *pool,
                               DistinctLinks *links) {
    Mentions all;
    Csr groups;
    double *times = NULL;
    int32_t *count_after; // each node's latest link as a receiver
    *links = (DistinctLinks){0};
    if (split.time && !split.only_predicts) TRY(read_times(dataset, split, pool, &times));
    TRY(list_mentions(dataset, split, pool, &all));
    TRY(group_mentions(dataset, &all.pairs, pool, &groups));
    Pairs *pairs = &links->pairs;
    TRY((split.has_triples ? reserve_triples : reserve_pairs)(pool, pairs, all.pairs.count));
    TRY_ZEROS(pool, links->directions, all.pairs.count);
    TRY_ZEROS(pool, links->parts, all.pairs.count);
    TRY_ARRAY(pool, links->of_edge, all.ends[0]);
    TRY_ZEROS(pool, count_after, dataset->nodes);
    if (times) TRY_ARRAY(pool, links->times, all.pairs.count);
    links->edge_times = times;
    memset(links->of_edge, -1, (size_t)all.ends[0] * sizeof *links->of_edge);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = groups.start[node], before = pairs->count; j < groups.start[node + 1];
             j++) {
            int32_t m = groups.index[j], type = relation_of(&all.pairs, m);
            int32_t other = all.pairs.senders[m] + all.pairs.receivers[m] - node;
            if (other == node && !split.has_triples) continue;
            if (count_after[other] <= before ||
                relation_of(pairs, count_after[other] - 1) != type) {
                if (times) links->times[pairs->count] = INFINITY;
                append_triple(pairs, node, type, other);
                count_after[other] = pairs->count;
            }
            add_mention(&all, m, times, count_after[other] - 1, links);
        }
    }
    void *used[] = {groups.index, all.edges, all.pairs.senders, all.pairs.receivers,
                    all.pairs.types};
    for (size_t i = 0; i < COUNT(used); i++) pool_release(pool, used[i]);
    return GNN_OK;
}
