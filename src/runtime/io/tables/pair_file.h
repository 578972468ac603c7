// A user's table of pairs or triples to ask a model about, in a dataset's ids.
#pragma once

#include "runtime/data/dataset.h"

// `set` is the edge set that they would belong to, and `relations` is as in Links. A question needs
// only a source and, of a triple, its relation; each is listed once. Where a triple's source is
// "?", its target asks instead, by the reverse relation.
gnn_status read_pair_file(const Dataset *dataset, int32_t set, int32_t relations, const char *path,
                          bool has_questions, Pool *pool, Pairs *pairs);
