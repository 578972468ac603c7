// Finds the two sides of bipartite links whose nodes have no types.
#include "runtime/split/distinct_links.h"

// Whether no node both sends and receives.
static bool divide_by_direction(const DistinctLinks *distinct, uint8_t *sides) {
    for (int32_t i = 0; i < distinct->pairs.count; i++) {
        bool is_upward = distinct->directions[i] == UPWARD;
        int32_t lower = distinct->pairs.senders[i], higher = distinct->pairs.receivers[i];
        sides[is_upward ? lower : higher] |= FLANK_FIRST;
        sides[is_upward ? higher : lower] |= FLANK_SECOND;
        if (distinct->directions[i] == (UPWARD | DOWNWARD) || sides[lower] > FLANK_SECOND ||
            sides[higher] > FLANK_SECOND)
            return false;
    }
    return true;
}

// Disjoint sets, in which each node knows whether it is on the other side from its parent.
static int32_t find_root(int32_t *parents, bool *is_across, int32_t node,
                         bool *is_across_from_root) {
    *is_across_from_root = false;
    for (int32_t parent; (parent = parents[node]) != node; node = parents[node]) {
        is_across[node] ^= is_across[parent];
        parents[node] = parents[parent];
        *is_across_from_root ^= is_across[node];
    }
    return node;
}

// Whether two colours are enough. The lowest node of each connected part is on the first side.
static gnn_status divide_by_colour(const Pairs *pairs, int32_t nodes, Pool *scratch, uint8_t *sides,
                                   bool *is_divided) {
    int32_t *parents;
    bool *is_across, across[2];
    TRY_ARRAY(scratch, parents, nodes);
    TRY_ZEROS(scratch, is_across, nodes);
    for (int32_t node = 0; node < nodes; node++) parents[node] = node;
    *is_divided = true;
    for (int32_t i = 0; *is_divided && i < pairs->count; i++) {
        int32_t a = find_root(parents, is_across, pairs->senders[i], &across[0]),
                b = find_root(parents, is_across, pairs->receivers[i], &across[1]);
        *is_divided = a != b || across[0] != across[1];
        if (a != b)
            parents[a > b ? a : b] = a < b ? a : b,
                                is_across[a > b ? a : b] = across[0] == across[1];
    }
    for (int64_t i = 0; *is_divided && i < 2 * (int64_t)pairs->count; i++) {
        int32_t node = (i % 2 ? pairs->receivers : pairs->senders)[i / 2];
        find_root(parents, is_across, node, &across[0]);
        sides[node] = across[0] ? FLANK_SECOND : FLANK_FIRST;
    }
    return GNN_OK;
}

gnn_status find_sides(Dataset *dataset, const DistinctLinks *distinct, Pool *scratch,
                      Links *links) {
    const EdgeSet *set = &dataset->edge_sets[links->set];
    uint8_t *sides;
    if (set->senders != set->receivers) return GNN_OK;
    TRY_ZEROS(&dataset->pool, sides, dataset->nodes);
    bool is_divided = links->is_one_way = divide_by_direction(distinct, sides);
    if (!is_divided)
        TRY(divide_by_colour(&distinct->pairs, dataset->nodes, scratch, sides, &is_divided));
    links->sides = is_divided ? sides : NULL;
    if (!is_divided) pool_release(&dataset->pool, sides);
    return GNN_OK;
}
