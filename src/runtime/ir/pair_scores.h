// Turns a decoder's formula for one pair into products that score a sender against all candidates.
// It works where the formula is a function of sums of terms a b, in which a depends only on the
// sender and the relation, and b only on the receiver. A squared distance is such a sum too.
#pragma once

#include "runtime/ir/program.h"

// Both are pair rows of one width. Among the pairs of one sender and relation, `queries` is the
// same, and its dot product with `candidates` orders them as their scores do.
typedef struct RankingFactors {
    Value queries, candidates; // or NO_VALUE, where the score has no such form
} RankingFactors;

gnn_status factor_for_ranking(Program *program, Value score, RankingFactors *factors);

// Gives each pair a column for every node of the receivers' type, with the score that it would have
// with that receiver; or NO_VALUE.
gnn_status score_all_receivers(Program *program, Value score, Value *scores);
