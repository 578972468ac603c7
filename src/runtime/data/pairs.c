#include "runtime/data/pairs.h"

#include <string.h>

#include "runtime/base/limits.h"

gnn_status reserve_pairs(Pool *pool, Pairs *pairs, int64_t count) {
    if (count > MAX_PAIRS) {
        return FAIL(pool->error, GNN_ERROR_DATA, "%lld pairs of nodes are over the limit of %d",
                    (long long)count, MAX_PAIRS);
    }
    pairs->count = pairs->positives = 0;
    TRY_RESERVE(pool, pairs->senders, count);
    TRY_RESERVE(pool, pairs->receivers, count);
    return GNN_OK;
}

gnn_status reserve_triples(Pool *pool, Pairs *pairs, int64_t count) {
    TRY(reserve_pairs(pool, pairs, count));
    TRY_RESERVE(pool, pairs->types, count);
    return GNN_OK;
}

gnn_status empty_pair_set(Pool *pool, PairSet *set, int64_t room) {
    int64_t slots = 2;
    while (slots < 2 * room) slots *= 2;
    set->mask = 0;
    if (!room) return GNN_OK;
    TRY_RESERVE(pool, set->slots, slots);
    memset(set->slots, 0, (size_t)slots * sizeof *set->slots);
    set->mask = (uint64_t)slots - 1;
    return GNN_OK;
}
