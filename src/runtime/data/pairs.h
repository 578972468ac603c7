// Pairs of nodes, by the dataset's numbers: as a list, and as a set that ignores their order.
#pragma once

#include "kernels/hash.h"
#include "runtime/base/pool.h"

typedef struct Pairs {
    int32_t count, positives; // the first `positives` pairs are edges, and the rest are not
    int32_t *senders, *receivers;
    int32_t *types; // the relations of triples, or NULL
} Pairs;

typedef struct PairSet {
    uint64_t *slots;
    uint64_t mask; // 0 for an empty set
} PairSet;

// These empty the list or set and make room in it, reusing its arrays where they are large enough.
gnn_status reserve_pairs(Pool *pool, Pairs *pairs, int64_t count);
gnn_status reserve_triples(Pool *pool, Pairs *pairs, int64_t count);
gnn_status empty_pair_set(Pool *pool, PairSet *set, int64_t room);

static inline void append_pair(Pairs *pairs, int32_t sender, int32_t receiver) {
    pairs->senders[pairs->count] = sender;
    pairs->receivers[pairs->count++] = receiver;
}

// A list of plain pairs leaves the relation out.
static inline void append_triple(Pairs *pairs, int32_t sender, int32_t relation, int32_t receiver) {
    if (pairs->types) pairs->types[pairs->count] = relation;
    append_pair(pairs, sender, receiver);
}

static inline int32_t relation_of(const Pairs *pairs, int32_t i) {
    return pairs->types ? pairs->types[i] : 0;
}

// The key of an unordered pair. It is never 0, which marks an empty slot.
static inline uint64_t pair_key(int32_t a, int32_t b) {
    return ((uint64_t)(a < b ? a : b) + 1) << 32 | (uint32_t)(a < b ? b : a);
}

static inline uint64_t *slot_of_pair(const PairSet *set, uint64_t key) {
    uint64_t at = mix64(key) & set->mask;
    while (set->slots[at] && set->slots[at] != key) at = (at + 1) & set->mask;
    return &set->slots[at];
}

static inline void add_pair(const PairSet *set, int32_t a, int32_t b) {
    *slot_of_pair(set, pair_key(a, b)) = pair_key(a, b);
}

static inline bool has_pair(const PairSet *set, int32_t a, int32_t b) {
    return set->mask && *slot_of_pair(set, pair_key(a, b));
}
