#include "runtime/split/links.h"

#include <math.h>

#include "kernels/backend.h"
#include "runtime/data/change.h"
#include "runtime/split/seen.h"

static bool sends_to(const Csr *edges, int32_t sender, int32_t receiver) {
    bool is_found = false;
    for (int32_t j = edges->start[receiver]; j < edges->start[receiver + 1]; j++)
        is_found |= edges->index[j] == sender;
    return is_found;
}

static int32_t any_of(int32_t first, int32_t count, Random *random) {
    return first + (int32_t)(random_bits(random) % (uint64_t)count);
}

// In a set of graphs, both ends are of one graph, or it would be no test of a model.
static bool draw_ends(const Dataset *dataset, const EdgeSet *set, Random *random, int32_t ends[2]) {
    const NodeType *from = &dataset->types[set->senders], *to = &dataset->types[set->receivers];
    if (!dataset->is_set) {
        ends[0] = any_of(from->first, from->count, random);
        ends[1] = any_of(to->first, to->count, random);
        return true;
    }
    const Csr *members = &dataset->members;
    int32_t member = any_of(0, csr_entries(members), random);
    const int32_t *start = members->start + row_of_entry(members->start, members->rows, member);
    ends[0] = members->index[member];
    ends[1] = members->index[any_of(start[0], start[1] - start[0], random)];
    return is_of_type(from, ends[0]) && is_of_type(to, ends[1]);
}

// A model could tell any other pair from a link by its ends' sides alone.
static bool crosses_sides(const Links *links, int32_t sender, int32_t receiver) {
    if (!links->sides) return true;
    Flank from = links->sides[sender], to = links->sides[receiver];
    return from && to && from != to && (!links->is_one_way || from == FLANK_FIRST);
}

void append_negatives(const Dataset *dataset, const Links *links, int64_t count, Random *random,
                      Pairs *pairs) {
    enum { TRIES_FOR_EACH = 100 };
    const EdgeSet *own = &dataset->edge_sets[links->set];
    for (int64_t tries = TRIES_FOR_EACH * count; count && tries; tries--) {
        int32_t ends[2];
        if (!draw_ends(dataset, own, random, ends)) continue;
        int32_t sender = ends[0], receiver = ends[1];
        if (sender == receiver || !crosses_sides(links, sender, receiver) ||
            sends_to(&dataset->edges, sender, receiver) ||
            sends_to(&dataset->edges, receiver, sender)) {
            continue;
        }
        append_pair(pairs, sender, receiver);
        count--;
    }
}

enum { UPWARD = 1, DOWNWARD = 2 }; // from the lower node to the higher, and back

// The distinct pairs of different nodes that the set joins, with the lower one as the sender.
typedef struct Joined {
    Pairs pairs;
    uint8_t *directions;
} Joined;

static gnn_status group_by_lower_end(const Dataset *dataset, int32_t set, Pool *pool, Csr *groups) {
    const Csr *edges = &dataset->edges;
    int32_t *lower, *higher, count = 0; // negated where the edge leads down
    TRY_ARRAY(pool, lower, dataset->edge_sets[set].count);
    TRY_ARRAY(pool, higher, dataset->edge_sets[set].count);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t sender = edges->index[j];
            if (sender == node || (is_typed(dataset) && dataset->edge_type[j] != set)) continue;
            lower[count] = sender < node ? sender : node;
            higher[count++] = sender < node ? node : -sender;
        }
    }
    TRY(csr_group(pool, lower, higher, count, dataset->nodes, groups));
    pool_release(pool, lower);
    pool_release(pool, higher);
    return GNN_OK;
}

static gnn_status list_joined(const Dataset *dataset, int32_t set, Pool *pool, Joined *joined) {
    Csr groups;
    int32_t *count_after; // each node's latest pair
    *joined = (Joined){0};
    TRY(group_by_lower_end(dataset, set, pool, &groups));
    TRY(reserve_pairs(pool, &joined->pairs, csr_entries(&groups)));
    TRY_ZEROS(pool, joined->directions, csr_entries(&groups));
    TRY_ZEROS(pool, count_after, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = groups.start[node], before = joined->pairs.count;
             j < groups.start[node + 1]; j++) {
            int32_t other = groups.index[j] < 0 ? -groups.index[j] : groups.index[j];
            if (count_after[other] <= before) {
                append_pair(&joined->pairs, node, other);
                count_after[other] = joined->pairs.count;
            }
            joined->directions[count_after[other] - 1] |= groups.index[j] < 0 ? DOWNWARD : UPWARD;
        }
    }
    pool_release(pool, groups.index);
    return GNN_OK;
}

// Whether no node both sends and receives.
static bool divide_by_direction(const Joined *joined, uint8_t *sides) {
    for (int32_t i = 0; i < joined->pairs.count; i++) {
        bool is_upward = joined->directions[i] == UPWARD;
        int32_t lower = joined->pairs.senders[i], higher = joined->pairs.receivers[i];
        sides[is_upward ? lower : higher] |= FLANK_FIRST;
        sides[is_upward ? higher : lower] |= FLANK_SECOND;
        if (joined->directions[i] == (UPWARD | DOWNWARD) || sides[lower] > FLANK_SECOND ||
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

static gnn_status find_sides(Dataset *dataset, const Joined *joined, Pool *scratch, Links *links) {
    const EdgeSet *set = &dataset->edge_sets[links->set];
    uint8_t *sides;
    if (set->senders != set->receivers) return GNN_OK;
    TRY_ZEROS(&dataset->pool, sides, dataset->nodes);
    bool is_divided = links->is_one_way = divide_by_direction(joined, sides);
    if (!is_divided)
        TRY(divide_by_colour(&joined->pairs, dataset->nodes, scratch, sides, &is_divided));
    links->sides = is_divided ? sides : NULL;
    if (!is_divided) pool_release(&dataset->pool, sides);
    return GNN_OK;
}

static gnn_status take_part(Dataset *dataset, Links *links, const Joined *joined,
                            const int32_t *chosen, int32_t count, int part, Random *random) {
    Pairs *pairs = &links->parts[part];
    int64_t most = (int64_t)count * (links->is_symmetric ? 1 : 2) * (part ? 2 : 1);
    TRY(reserve_pairs(&dataset->pool, pairs, most));
    for (const int32_t *i = chosen; i < chosen + count; i++) {
        int32_t lower = joined->pairs.senders[*i], higher = joined->pairs.receivers[*i];
        int directions = !links->is_symmetric      ? joined->directions[*i]
                         : random_bits(random) & 1 ? UPWARD
                                                   : DOWNWARD;
        if (directions & UPWARD) append_pair(pairs, lower, higher);
        if (directions & DOWNWARD) append_pair(pairs, higher, lower);
    }
    pairs->positives = pairs->count;
    if (part) append_negatives(dataset, links, pairs->positives, random, pairs);
    return GNN_OK;
}

// `order` has the test links, the validation links and then the others. Those that a saved model
// has seen go back to the part that they had.
static gnn_status keep_seen_parts(const Dataset *dataset, const Pairs *pairs, Pool *scratch,
                                  int32_t **order, int32_t *test, int32_t *val, int64_t *kept) {
    uint8_t *roles, *parts;
    int32_t *turns;
    Csr regrouped;
    TRY_ARRAY(scratch, roles, pairs->count);
    for (int32_t i = 0; i < pairs->count; i++)
        roles[(*order)[i]] = i < *test ? ROLE_TEST : i < *test + *val ? ROLE_VAL : ROLE_TRAIN;
    TRY(seen_pairs(dataset, pairs, roles, scratch, &parts));
    if (!parts) return GNN_OK;
    TRY_ARRAY(scratch, turns, pairs->count);
    for (int32_t i = 0; i < pairs->count; i++) {
        int32_t link = (*order)[i];
        *kept += parts[link] != UNSEEN;
        turns[i] =
            SEEN_IN_TEST - (parts[link] == UNSEEN ? __builtin_ctz(roles[link]) : parts[link]);
    }
    TRY(csr_group(scratch, turns, *order, pairs->count, UNSEEN, &regrouped));
    *order = regrouped.index;
    *test = regrouped.start[1];
    *val = regrouped.start[2] - regrouped.start[1];
    return GNN_OK;
}

static gnn_status split_links(Dataset *dataset, LinkSplit split, Pool *scratch) {
    Joined joined;
    Links *links;
    int32_t *order;
    TRY(dataset_change(dataset, (Changes){.joins = true}));
    TRY(list_joined(dataset, split.set, scratch, &joined));
    int32_t count = joined.pairs.count;
    TRY_ZEROS(&dataset->pool, links, 1);
    TRY_ARRAY(scratch, order, count);
    *links = (Links){split.set, .is_symmetric = true};
    for (int32_t i = 0; i < count; i++) {
        order[i] = i;
        links->is_symmetric &= joined.directions[i] == (UPWARD | DOWNWARD);
    }
    TRY(find_sides(dataset, &joined, scratch, links));
    TRY_POOL(links->text,
             pool_format(&dataset->pool, "seed %llu, %d links, val %g, test %g",
                         (unsigned long long)split.seed, count, split.val_share, split.test_share));
    Random random = random_stream(split.seed, "links", 0);
    random_shuffle(&random, order, count);
    int32_t test = (int32_t)floor(split.test_share * count),
            val = (int32_t)floor(split.val_share * count);
    if (dataset->trained_on && split.test_share + split.val_share > 0)
        TRY(keep_seen_parts(dataset, &joined.pairs, scratch, &order, &test, &val,
                            &links->recognized));
    TRY(take_part(dataset, links, &joined, order, test, 2, &random));
    TRY(take_part(dataset, links, &joined, order + test, val, 1, &random));
    TRY(take_part(dataset, links, &joined, order + test + val, count - test - val, 0, &random));
    PairSet held_out = {0};
    TRY(empty_pair_set(scratch, &held_out, test + val));
    for (int32_t i = 0; i < test + val; i++)
        add_pair(&held_out, joined.pairs.senders[order[i]], joined.pairs.receivers[order[i]]);
    dataset->links = links;
    TRY(dataset_change(dataset, (Changes){.dropped = &held_out}));
    return dataset_update_features(dataset);
}

gnn_status dataset_split_links(Dataset *dataset, LinkSplit split) {
    Pool scratch = pool_like(&dataset->pool);
    gnn_status status = split_links(dataset, split, &scratch);
    pool_clear(&scratch);
    return status;
}
