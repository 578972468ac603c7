#include "runtime/split/questions.h"

#include <stdlib.h>

// Without `answers`, this only counts.
static void add_answers(const Links *links, int64_t *cursor, Answer *answers) {
    bool asks_both_ends = links->relations || links->is_symmetric;
    for (int part = 0; part < 3; part++) {
        const Pairs *pairs = &links->parts[part];
        for (int32_t i = 0; i < pairs->positives; i++) {
            int32_t sender = pairs->senders[i], receiver = pairs->receivers[i],
                    relation = relation_of(pairs, i);
            int64_t forth = cursor[sender]++, back = cursor[receiver]++;
            if (!answers) continue;
            answers[forth] = answer_of(relation, receiver, true, part);
            answers[back] = answer_of(relation + links->relations, sender, asks_both_ends, part);
        }
    }
}

static int rising(const void *left, const void *right) {
    Answer a = *(const Answer *)left, b = *(const Answer *)right;
    return (a > b) - (a < b);
}

// A node without links is on neither side, so it may ask as the first and answer as the second.
static gnn_status group_candidates(const Dataset *dataset, const Links *links, Pool *pool,
                                   Pool *scratch, Questions *questions) {
    const EdgeSet *set = &dataset->edge_sets[links->set];
    const NodeType *from = &dataset->types[set->senders], *to = &dataset->types[set->receivers];
    int32_t *graphs, *groups, *nodes;
    TRY(dataset_graph_of_node(dataset, scratch, &graphs));
    TRY_ARRAY(scratch, groups, to->count);
    TRY_ARRAY(scratch, nodes, to->count);
    TRY_ARRAY(pool, questions->group_of, dataset->nodes);
    for (int32_t node = 0; node < dataset->nodes; node++) {
        Flank side = links->sides ? links->sides[node] : FLANK_NONE;
        bool asks = is_of_type(from, node) && !(links->is_one_way && side == FLANK_SECOND);
        questions->group_of[node] = asks ? 2 * graphs[node] + (side == FLANK_SECOND) : -1;
        if (!is_of_type(to, node)) continue;
        nodes[node - to->first] = node;
        groups[node - to->first] = 2 * graphs[node] + (side == FLANK_FIRST);
    }
    return csr_group(pool, groups, nodes, to->count, 2 * dataset->members.rows,
                     &questions->candidates);
}

gnn_status list_questions(const Dataset *dataset, const Links *links, Pool *pool, Pool *scratch,
                          Questions *questions) {
    int64_t *start;
    TRY_ZEROS(pool, start, (int64_t)dataset->nodes + 2);
    add_answers(links, start + 2, NULL);
    for (int32_t node = 0; node < dataset->nodes; node++) start[node + 2] += start[node + 1];
    TRY_ARRAY(pool, questions->answers, start[dataset->nodes + 1]);
    add_answers(links, start + 1, questions->answers); // which moves each start to its place
    for (int32_t node = 0; node < dataset->nodes; node++)
        qsort(questions->answers + start[node], (size_t)(start[node + 1] - start[node]),
              sizeof(Answer), rising);
    questions->start = start;
    return group_candidates(dataset, links, pool, scratch, questions);
}

const Answer *find_answer(const Questions *questions, int32_t asker, Answer least) {
    const Answer *low = questions->answers + questions->start[asker];
    for (int64_t count = questions->start[asker + 1] - questions->start[asker]; count > 0;) {
        bool is_below = low[count / 2] < least;
        low += is_below ? count / 2 + 1 : 0;
        count = is_below ? count - count / 2 - 1 : count / 2;
    }
    return low;
}

bool is_answer(const Questions *questions, int32_t asker, int32_t relation, int32_t node,
               uint8_t parts) {
    Answer least = answer_of(relation, node, false, 0);
    const Answer *found = find_answer(questions, asker, least);
    return found < questions->answers + questions->start[asker + 1] && *found >> 3 == least >> 3 &&
           is_of_parts(*found, parts);
}
