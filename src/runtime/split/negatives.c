#include "runtime/split/negatives.h"

#include "kernels/backend.h"
#include "runtime/split/questions.h"

enum { TRIES_FOR_EACH = 100 };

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

static void append_random_pairs(const Dataset *dataset, const Links *links, int64_t count,
                                Random *random, Pairs *pairs) {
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

// Where every try is a known link, the link stands in as its own negative, which is as good as none
// to a loss that compares the two.
static int32_t draw_receiver(const Questions *questions, const Pairs *pairs, int32_t link,
                             uint8_t known_parts, Random *random) {
    int32_t sender = pairs->senders[link], relation = relation_of(pairs, link);
    const int32_t *start = questions->candidates.start + questions->group_of[sender];
    for (int tries = 0; tries < TRIES_FOR_EACH; tries++) {
        int32_t node = questions->candidates.index[any_of(start[0], start[1] - start[0], random)];
        if ((node != sender || pairs->types) &&
            !is_answer(questions, sender, relation, node, known_parts))
            return node;
    }
    return pairs->receivers[link];
}

void append_negatives(const Dataset *dataset, const Links *links, int32_t each, uint8_t known_parts,
                      Random *random, Pairs *pairs) {
    if (!links->keeps_senders) {
        append_random_pairs(dataset, links, (int64_t)each * pairs->positives, random, pairs);
        return;
    }
    for (int32_t round = 0; round < each; round++) {
        for (int32_t i = 0; i < pairs->positives; i++)
            append_triple(pairs, pairs->senders[i], relation_of(pairs, i),
                          draw_receiver(links->questions, pairs, i, known_parts, random));
    }
}
