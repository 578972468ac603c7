// Links as a ranking sees them. A question is a node and a relation, its answers are the nodes that
// it has links to, and its candidates are those that it could have links to.
#pragma once

#include "runtime/split/links.h"

// The relation, the node, whether the link is asked this way round, and its part, from the highest
// bits down. A pair that is only asked from its other end still rules out a candidate.
typedef uint64_t Answer;

static inline Answer answer_of(int32_t relation, int32_t node, bool is_asked, int part) {
    return (Answer)relation << 35 | (Answer)node << 3 | (Answer)is_asked << 2 | (Answer)part;
}

static inline int32_t relation_in(Answer answer) {
    return (int32_t)(answer >> 35);
}

static inline int32_t node_in(Answer answer) {
    return (int32_t)(answer >> 3 & INT32_MAX);
}

static inline bool is_asked_in(Answer answer, int part) {
    return (answer & 7) == answer_of(0, 0, true, part);
}

static inline bool is_of_parts(Answer answer, uint8_t parts) {
    return parts >> (answer & 3) & 1;
}

struct Questions {
    int64_t *start;  // of each node's answers
    Answer *answers; // rising for each node
    // A group of candidates has the receivers that are of one graph and on one side, rising.
    Csr candidates;
    int32_t *group_of; // for each node that asks, or else -1
};

// Call it once the parts have their links. The arrays are in `pool`.
gnn_status list_questions(const Dataset *dataset, const Links *links, Pool *pool, Pool *scratch,
                          Questions *questions);

// The node's first answer that is not below `least`.
const Answer *find_answer(const Questions *questions, int32_t asker, Answer least);

bool is_answer(const Questions *questions, int32_t asker, int32_t relation, int32_t node,
               uint8_t parts);
