#include "runtime/order/node_order.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/order/communities.h"

enum { LEAST_DEGREE_FOR_TILES = 8 };

static const double WORTHWHILE_GAIN = 0.1;

typedef struct Trial {
    Pool *scratch;
    const Csr *edges;
    Csr sample;
    OrderRequest request;
    bool for_tiles;
    int32_t *place; // of each node
} Trial;

static gnn_status measure(const Trial *t, const int32_t *nodes, Reuse *reuse) {
    const Csr *sample = &t->sample;
    for (int32_t i = 0; i < sample->rows; i++) t->place[nodes ? nodes[i] : i] = i;
    int64_t near = 0;
    for (int32_t node = 0; node < sample->rows; node++) {
        for (int32_t j = sample->start[node]; j < sample->start[node + 1]; j++) {
            near += abs(t->place[sample->index[j]] - t->place[node]) < NEAR_ROWS;
        }
    }
    *reuse = (Reuse){.near = (double)near / csr_entries(sample)};
    if (!t->for_tiles) return GNN_OK;

    TileSettings settings = t->request.tiles;
    settings.tiling = TILING_AUTO; // where all windows are tiled, denser ones are still better
    Windows windows = {*t->edges, nodes, settings.height, t->request.threads};
    TileSurvey survey;
    TRY(sample_windows(t->scratch, &windows, settings, &survey));
    if (survey.uses_tiles) reuse->tiled = survey.dense_share;
    return GNN_OK;
}

// Hubs come first. They share many neighbours, so their windows are dense.
static gnn_status order_by_degree(Pool *pool, const Csr *edges, int32_t **nodes) {
    int32_t *ranks;
    TRY_ARRAY(pool, ranks, edges->rows);
    for (int32_t node = 0; node < edges->rows; node++) {
        int32_t degree = edges->start[node + 1] - edges->start[node];
        ranks[node] = degree < edges->rows ? edges->rows - degree : 0;
    }
    Csr grouped;
    TRY(csr_group(pool, ranks, NULL, edges->rows, edges->rows + 1, &grouped));
    *nodes = grouped.index;
    return GNN_OK;
}

static double worth(const Trial *t, Reuse reuse) {
    return (t->request.for_cache ? reuse.near : 0) + reuse.tiled;
}

static gnn_status try_order(const Trial *t, OrderKind kind, NodeOrder *best) {
    int32_t *nodes;
    Reuse reuse;
    TRY(kind == ORDER_DEGREE ? order_by_degree(t->scratch, t->edges, &nodes)
                             : order_by_community(t->scratch, &t->sample, &nodes));
    TRY(measure(t, nodes, &reuse));
    if (t->request.kind == kind || worth(t, reuse) >= worth(t, best->after) + WORTHWHILE_GAIN) {
        *best = (NodeOrder){kind, nodes, best->before, reuse};
    }
    return GNN_OK;
}

static gnn_status try_orders(Trial *t, Pool *pool, NodeOrder *order) {
    NodeOrder best = {.kind = ORDER_OWN};
    TRY(sample_edges(t->scratch, t->edges, EDGES_FOR_COMMUNITIES, &t->sample));
    TRY_ARRAY(t->scratch, t->place, t->edges->rows);
    TRY(measure(t, NULL, &best.before));
    best.after = best.before;
    if (t->request.kind != ORDER_AUTO) {
        TRY(try_order(t, t->request.kind, &best));
    } else {
        bool has_room = best.before.near <= 1 - 3 * WORTHWHILE_GAIN;
        if (has_room || t->for_tiles) TRY(try_order(t, ORDER_COMMUNITY, &best));
        if (t->for_tiles) TRY(try_order(t, ORDER_DEGREE, &best));
    }
    if (best.nodes) {
        const int32_t *nodes = best.nodes;
        TRY_ARRAY(pool, best.nodes, t->edges->rows);
        memcpy(best.nodes, nodes, (size_t)t->edges->rows * sizeof *nodes);
    }
    *order = best;
    return GNN_OK;
}

bool may_reorder(OrderRequest request) {
    return request.kind != ORDER_OWN &&
           (request.kind != ORDER_AUTO || request.for_cache || request.tiles.tiling != TILING_OFF);
}

gnn_status choose_order(Pool *pool, const Csr *edges, OrderRequest request, NodeOrder *order) {
    *order = (NodeOrder){.kind = ORDER_AUTO};
    int32_t entries = csr_entries(edges);
    if (!entries || !may_reorder(request)) return GNN_OK;
    Pool scratch = pool_like(pool);
    Trial trial = {.scratch = &scratch, .edges = edges, .request = request};
    trial.for_tiles = request.tiles.tiling != TILING_OFF && !too_few_to_tile(entries) &&
                      entries / edges->rows >= LEAST_DEGREE_FOR_TILES;
    if (request.kind == ORDER_AUTO && !request.for_cache && !trial.for_tiles) return GNN_OK;
    gnn_status status = try_orders(&trial, pool, order);
    pool_clear(&scratch);
    return status;
}
