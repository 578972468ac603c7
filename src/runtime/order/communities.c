// Finds communities by Louvain's moves: a unit joins the neighbouring community that raises
// modularity most. Units are nodes at first, and then the communities of the level before. It looks
// at a bounded sample of each node's edges, so its time is linear in the nodes.
#include "runtime/order/communities.h"

enum { LEVELS = 5 };

// Higher than 1 makes communities smaller. They are to fit a cache, not to describe the graph.
static const double RESOLUTION = 8;

typedef struct Search {
    Csr sample;
    int32_t *community; // of each node
    int32_t *volume;    // of each community: its sampled edges
    int32_t *links;     // from the unit that is moving, to each community
    int32_t *linked;    // the communities for which that is not 0
} Search;

static int32_t sample_size(const Csr *edges, int32_t node, int32_t most) {
    int32_t degree = edges->start[node + 1] - edges->start[node];
    return degree < most ? degree : most;
}

gnn_status sample_edges(Pool *pool, const Csr *edges, int32_t most, Csr *sample) {
    *sample = *edges;
    TRY_ZEROS(pool, sample->start, (int64_t)edges->rows + 1);
    for (int32_t node = 0; node < edges->rows; node++) {
        sample->start[node + 1] = sample->start[node] + sample_size(edges, node, most);
    }
    TRY_ARRAY(pool, sample->index, csr_entries(sample));
    for (int32_t node = 0; node < edges->rows; node++) {
        int64_t degree = edges->start[node + 1] - edges->start[node];
        for (int32_t i = 0, size = sample_size(edges, node, most); i < size; i++) {
            int64_t pick = size == degree ? i : i * degree / most;
            sample->index[sample->start[node] + i] = edges->index[edges->start[node] + pick];
        }
    }
    return GNN_OK;
}

static void move_unit(Search *s, const int32_t *nodes, int32_t count) {
    const int32_t *start = s->sample.start;
    int32_t home = s->community[nodes[0]], linked = 0, volume = 0;
    int32_t itself = s->sample.rows; // a spare community, for the edges inside the unit
    for (int32_t i = 0; i < count; i++) s->community[nodes[i]] = itself;
    for (int32_t i = 0; i < count; i++) {
        __builtin_prefetch(&s->sample.index[start[nodes[i + 4 < count ? i + 4 : i]]]);
        volume += start[nodes[i] + 1] - start[nodes[i]];
        for (int32_t j = start[nodes[i]], end = start[nodes[i] + 1]; j < end; j++) {
            int32_t other = s->community[s->sample.index[j]];
            s->linked[linked] = other;
            linked += s->links[other]++ == 0;
        }
    }
    s->volume[home] -= volume;
    double by_chance = RESOLUTION * volume / csr_entries(&s->sample);
    int32_t best = home;
    double best_gain = s->links[home] - by_chance * s->volume[home];
    for (int32_t i = 0; i < linked; i++) {
        int32_t other = s->linked[i];
        double gain = s->links[other] - by_chance * s->volume[other];
        if (other != itself && gain > best_gain) best = other, best_gain = gain;
        s->links[other] = 0;
    }
    s->volume[best] += volume;
    for (int32_t i = 0; i < count; i++) s->community[nodes[i]] = best;
}

static void move_nodes(Search *s) {
    const Csr *sample = &s->sample;
    for (int32_t node = 0; node < sample->rows; node++) {
        int32_t later = node + 2 < sample->rows ? node + 2 : node;
        for (int32_t j = sample->start[later]; j < sample->start[later + 1]; j++) {
            __builtin_prefetch(&s->community[sample->index[j]]);
        }
        move_unit(s, &node, 1);
    }
}

static gnn_status move_communities(Search *s, Pool *pool) {
    Csr units;
    TRY(csr_group(pool, s->community, NULL, s->sample.rows, s->sample.rows, &units));
    for (int32_t u = 0; u < units.rows; u++) {
        int32_t count = units.start[u + 1] - units.start[u];
        if (count) move_unit(s, units.index + units.start[u], count);
    }
    pool_release(pool, units.start);
    pool_release(pool, units.index);
    return GNN_OK;
}

static gnn_status search(Pool *pool, Pool *scratch, const Csr *sample, int32_t **order) {
    int32_t nodes = sample->rows;
    Search s = {.sample = *sample};
    TRY_ARRAY(scratch, s.community, nodes);
    TRY_ZEROS(scratch, s.volume, (int64_t)nodes + 1);
    TRY_ZEROS(scratch, s.links, (int64_t)nodes + 1);
    TRY_ARRAY(scratch, s.linked, (int64_t)nodes + 2);
    for (int32_t node = 0; node < nodes; node++) {
        s.community[node] = node;
        s.volume[node] = sample_size(sample, node, EDGES_FOR_COMMUNITIES);
    }
    move_nodes(&s);
    move_nodes(&s);
    for (int level = 1; level < LEVELS; level++) TRY(move_communities(&s, scratch));
    move_nodes(&s); // frees the nodes that an early, small community took along by mistake

    Csr grouped;
    TRY(csr_group(pool, s.community, NULL, nodes, nodes, &grouped));
    pool_release(pool, grouped.start);
    *order = grouped.index;
    return GNN_OK;
}

gnn_status order_by_community(Pool *pool, const Csr *sample, int32_t **nodes) {
    Pool scratch = pool_like(pool);
    gnn_status status = search(pool, &scratch, sample, nodes);
    pool_clear(&scratch);
    return status;
}
