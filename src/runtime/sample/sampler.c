// Grows a sample hop by hop. Edges are drawn in parallel, and nodes are numbered in the order in
// which they are met, so threads change nothing.
#include "runtime/sample/sampler.h"

#include <math.h>
#include <string.h>

#include "kernels/backend.h"
#include "runtime/data/share.h"

enum { NOWHERE = -1, LEAST_PARALLEL_NODES = 512, AHEAD = 16 };

// ---- Setting up ----

static gnn_status check_sampling(const Dataset *dataset, Sampling how, gnn_error *error) {
    if (how.layers < 0 || how.layers > MAX_LAYERS)
        return FAIL(error, GNN_ERROR_USAGE, "a sample has from 0 to %d layers", MAX_LAYERS);
    if (how.per_relation && !dataset->relations)
        return FAIL(error, GNN_ERROR_USAGE, "%s has no relations to give fanouts to",
                    dataset->name);
    for (int i = 0; i < how.layers * (how.per_relation ? dataset->relations : 1); i++) {
        if (how.fanouts[i] >= EVERY_EDGE) continue;
        return FAIL(error, GNN_ERROR_USAGE, "a fanout is a count, or -1 for all, and not %d",
                    how.fanouts[i]);
    }
    if (how.fill >= 0 && isfinite((float)how.fill)) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE, "fill must be a number that is not negative");
}

static gnn_status find_chances(const Dataset *dataset, const char *name, int *kind,
                               gnn_error *error) {
    static const char *const names[] = {"edge_mask", "edge_prob", "edge_weight"};
    for (*kind = 0; *kind <= CHANCE_KINDS && strcmp(name, names[*kind]) != 0;) ++*kind;
    if (*kind > CHANCE_KINDS) {
        return FAIL(error, GNN_ERROR_USAGE,
                    "edges are drawn by edge_mask, edge_prob or edge_weight, and not by '%s'",
                    name);
    }
    bool is_there = *kind == CHANCE_KINDS && dataset->edge_weight.data;
    for (const EdgeSet *set = dataset->edge_sets;
         *kind < CHANCE_KINDS && set < dataset->edge_sets + dataset->set_count; set++) {
        if (set->chances_faults[*kind]) {
            return FAIL(error, GNN_ERROR_DATA, "%s: %s%s%s", dataset->name,
                        set->name ? set->name : "", set->name ? ": " : "",
                        set->chances_faults[*kind]);
        }
        is_there |= set->chances[*kind] != NULL;
    }
    return is_there ? GNN_OK
                    : FAIL(error, GNN_ERROR_DATA, "%s has no array %s to sample by", dataset->name,
                           name);
}

static gnn_status list_chances(Sampler *sampler, Pool *pool) {
    const Dataset *dataset = sampler->dataset;
    const int32_t *ids;
    int kind;
    TRY(find_chances(dataset, sampler->how.by, &kind, pool->error));
    TRY(dataset_edge_ids(dataset, pool, &ids));
    TRY_ARRAY(pool, sampler->chances, csr_entries(&dataset->edges));
    for (int32_t j = 0; j < csr_entries(&dataset->edges); j++) {
        const EdgeSet *set = &dataset->edge_sets[is_typed(dataset) ? dataset->edge_type[j] : 0];
        Numbers own = {kind < CHANCE_KINDS ? set->chances[kind] : NULL, dataset->dtype};
        bool is_weight = kind == CHANCE_KINDS && !set->lacks_weights;
        double chance = is_weight  ? number_at(dataset->edge_weight, j)
                        : own.data ? number_at(own, ids[j] - set->first)
                                   : sampler->how.fill;
        sampler->chances[j] = (float)(kind == CHANCE_MASK ? chance != 0 : chance);
        if (chance >= 0 && isfinite((float)chance)) continue;
        return FAIL(pool->error, GNN_ERROR_DATA, "%s: %s%s%s[%d] is %g, which cannot be a chance",
                    dataset->name, set->name ? set->name : "", set->name ? "/" : "",
                    sampler->how.by, ids[j] - set->first, chance);
    }
    if (ids != dataset->edge_id) pool_release(pool, (void *)ids);
    return GNN_OK;
}

// Two stable sorts: by relation, and then by receiver.
static gnn_status order_by_relation(Sampler *sampler, Pool *pool) {
    const Dataset *dataset = sampler->dataset;
    int32_t count = csr_entries(&dataset->edges), *receivers;
    Csr by_relation, by_receiver;
    TRY(csr_group(pool, dataset->edge_type, NULL, count, dataset->relations, &by_relation));
    TRY_ARRAY(pool, receivers, count);
    for (int32_t i = 0; i < count; i++)
        receivers[i] =
            (int32_t)row_of_entry(dataset->edges.start, dataset->nodes, by_relation.index[i]);
    TRY(csr_group(pool, receivers, by_relation.index, count, dataset->nodes, &by_receiver));
    sampler->order = by_receiver.index;
    pool_release(pool, receivers);
    pool_release(pool, by_relation.index);
    return GNN_OK;
}

gnn_status sampler_init(Sampler *sampler, const Dataset *dataset, Sampling how, Pool *pool) {
    TRY(check_sampling(dataset, how, pool->error));
    *sampler = (Sampler){dataset, how, .splits_relations = how.per_relation || is_typed(dataset)};
    int32_t *fanouts, count = how.layers * (how.per_relation ? dataset->relations : 1);
    TRY_ARRAY(pool, fanouts, count);
    for (int32_t i = 0; i < count; i++) fanouts[i] = how.fanouts[i];
    sampler->how.fanouts = fanouts;
    if (how.by) TRY(list_chances(sampler, pool));
    sampler->how.by = NULL;
    if (how.per_relation && !is_typed(dataset)) TRY(order_by_relation(sampler, pool));
    TRY_ARRAY(pool, sampler->place, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) sampler->place[node] = NOWHERE;
    return GNN_OK;
}

// ---- Drawing ----

// Gives each node that is new the next place. There is no branch, since it could not be predicted.
static gnn_status number_nodes(const Sampler *sampler, Sample *sample, const int32_t *nodes,
                               int32_t count, int32_t *places, int32_t *known) {
    int64_t most = (int64_t)*known + count;
    TRY_RESERVE(&sample->pool, sample->nodes,
                1 + (most < sampler->dataset->nodes ? most : sampler->dataset->nodes));
    int32_t *place = sampler->place, *listed = sample->nodes, next = *known;
    for (int32_t i = 0; i < count; i++) {
        if (i + AHEAD < count) __builtin_prefetch(place + nodes[i + AHEAD], 1);
        int32_t node = nodes[i], found = place[node], is_new = found == NOWHERE;
        place[node] = found += is_new * (next + 1);
        if (places) places[i] = found;
        listed[next] = node;
        next += is_new;
    }
    *known = next;
    return GNN_OK;
}

// All ranks have the same seeds, but each other node is sent to its owner.
static gnn_status number_own_nodes(const Sampler *sampler, Sample *sample, const int32_t *nodes,
                                   int32_t count, bool are_seeds, Pool *scratch, int32_t *known) {
    const Job *job = &sampler->ranks->job;
    int32_t *owners;
    Csr by_owner, asked;
    TRY_ARRAY(scratch, owners, count);
    for (int32_t i = 0; i < count; i++) owners[i] = sampler->dataset->share.owner[nodes[i]];
    TRY(csr_group(scratch, owners, nodes, count, job->count, &by_owner));
    if (are_seeds) {
        const int32_t *start = by_owner.start + job->rank;
        return number_nodes(sampler, sample, by_owner.index + *start, start[1] - *start, NULL,
                            known);
    }
    TRY(trade_lists(sampler->ranks, scratch, &by_owner, &asked));
    return number_nodes(sampler, sample, asked.index, csr_entries(&asked), NULL, known);
}

// `places` is NULL for the seeds.
static gnn_status meet_nodes(const Sampler *sampler, Sample *sample, const int32_t *nodes,
                             int32_t count, int32_t *places, int32_t *known) {
    if (!sampler->ranks || (places && !has_halo(sampler->dataset)))
        return number_nodes(sampler, sample, nodes, count, places, known);
    Pool scratch = pool_like(&sample->pool);
    gnn_status status = number_own_nodes(sampler, sample, nodes, count, !places, &scratch, known);
    pool_clear(&scratch);
    if (places) memset(places, 0, (size_t)count * sizeof *places);
    return status;
}

static gnn_status reserve_entries(Sample *sample, int64_t count) {
    if (count > MAX_ENTRIES) {
        return FAIL(sample->pool.error, GNN_ERROR_DATA, "a sample's edges are over the limit of %d",
                    MAX_ENTRIES);
    }
    TRY_RESERVE(&sample->pool, sample->entry, count);
    TRY_RESERVE(&sample->pool, sample->sender, count);
    TRY_RESERVE(&sample->pool, sample->column, count);
    TRY_RESERVE(&sample->pool, sample->scale, count);
    return GNN_OK;
}

static gnn_status draw_hop(const Sampler *sampler, Draw draw, int hop, Sample *sample) {
    const Csr *edges = &sampler->dataset->edges;
    int32_t first = hop ? sample->reach[hop - 1] : 0, end = sample->reach[hop];
    int threads = end - first < LEAST_PARALLEL_NODES ? 1 : draw.threads;
    TRY_RESERVE(&sample->pool, sample->start, (int64_t)end + 1);
    int32_t *start = sample->start;
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int32_t i = first; i < end; i++) {
        if (i + AHEAD < end) __builtin_prefetch(edges->start + sample->nodes[i + AHEAD]);
        int64_t count = count_draws(sampler, sample, hop, sample->nodes[i]);
        start[i + 1] = count < INT32_MAX ? (int32_t)count : INT32_MAX;
    }
    int64_t total = start[first];
    for (int32_t i = first; i < end; i++) start[i + 1] = (int32_t)(total += start[i + 1]);
    TRY(reserve_entries(sample, total));
    enum { CHUNK = 128 };
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
    for (int32_t chunk = first; chunk < end; chunk += CHUNK) {
        int32_t last = end - chunk < CHUNK ? end : chunk + CHUNK;
        for (int32_t i = chunk; i < last; i++) __builtin_prefetch(edges->start + sample->nodes[i]);
        // The senders are read later, so that their cache misses overlap with the draws.
        for (int32_t i = chunk; i < last; i++) {
            draw_edges(sampler, sample, hop, i, draw.key);
            for (int32_t j = start[i]; j < start[i + 1]; j++)
                __builtin_prefetch(edges->index + sample->entry[j], 0, 2);
        }
        for (int32_t j = start[chunk]; j < start[last]; j++)
            sample->sender[j] = edges->index[sample->entry[j]];
    }
    return GNN_OK;
}

static gnn_status start_sample(const Sampler *sampler, const int32_t *seeds, int32_t count,
                               Sample *sample, int32_t *known) {
    TRY_RESERVE(&sample->pool, sample->start, 1);
    TRY(reserve_entries(sample, 0));
    sample->start[0] = 0;
    TRY(meet_nodes(sampler, sample, seeds, count, NULL, known));
    sample->reach[0] = *known;
    return GNN_OK;
}

static gnn_status grow(const Sampler *sampler, Draw draw, Sample *sample, int32_t *known) {
    sample->layers = sampler->how.layers;
    TRY(start_sample(sampler, draw.seeds, draw.count, sample, known));
    for (int hop = 0; hop < sample->layers; hop++) {
        TRY(draw_hop(sampler, draw, hop, sample));
        int32_t first = sample->start[hop ? sample->reach[hop - 1] : 0];
        int32_t count = sample->start[sample->reach[hop]] - first;
        if (draw.skips_last_hop && hop + 1 == sample->layers) {
            memset(sample->column + first, 0, (size_t)count * sizeof *sample->column);
        } else {
            TRY(meet_nodes(sampler, sample, sample->sender + first, count, sample->column + first,
                           known));
        }
        sample->reach[hop + 1] = *known;
    }
    return GNN_OK;
}

static gnn_status forget_places(const Sampler *sampler, const Sample *sample, int32_t known,
                                gnn_status status) {
    if (known > sampler->dataset->nodes / 16) { // about one for each cache line
        memset(sampler->place, 0xff, (size_t)sampler->dataset->nodes * sizeof *sampler->place);
        return status;
    }
    for (int32_t i = 0; i < known; i++) sampler->place[sample->nodes[i]] = NOWHERE;
    return status;
}

gnn_status sampler_draw(const Sampler *sampler, Draw draw, Sample *sample) {
    int32_t known = 0;
    gnn_status status = grow(sampler, draw, sample, &known);
    return forget_places(sampler, sample, known, status);
}

static gnn_status induce(const Sampler *sampler, Sample *sample) {
    const Csr *edges = &sampler->dataset->edges;
    int32_t nodes = sample->reach[1] = sample->reach[0], count = 0;
    sample->layers = 1;
    TRY_RESERVE(&sample->pool, sample->start, (int64_t)nodes + 1);
    for (int32_t i = 0; i < nodes; i++) {
        int32_t first = edges->start[sample->nodes[i]], end = edges->start[sample->nodes[i] + 1];
        TRY(reserve_entries(sample, (int64_t)count + end - first));
        for (int32_t j = first; j < end; j++) {
            sample->entry[count] = j;
            sample->sender[count] = edges->index[j];
            sample->column[count] = sampler->place[edges->index[j]];
            sample->scale[count] = 1;
            count += sample->column[count] != NOWHERE;
        }
        sample->start[i + 1] = count;
    }
    return GNN_OK;
}

gnn_status sampler_induce(const Sampler *sampler, const int32_t *nodes, int32_t count,
                          Sample *sample) {
    int32_t known = 0;
    gnn_status status = start_sample(sampler, nodes, count, sample, &known);
    if (!status) status = induce(sampler, sample);
    return forget_places(sampler, sample, known, status);
}

gnn_status list_ends(const Pairs *pairs, Sample *sample) {
    size_t bytes = (size_t)pairs->count * sizeof *sample->seeds;
    TRY_RESERVE(&sample->pool, sample->seeds, 2 * (int64_t)pairs->count);
    memcpy(sample->seeds, pairs->senders, bytes);
    memcpy(sample->seeds + pairs->count, pairs->receivers, bytes);
    return GNN_OK;
}
