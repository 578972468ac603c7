// Negatives: pairs of nodes that could be links, and are not.
#pragma once

#include "runtime/base/random.h"
#include "runtime/split/links.h"

// Appends `each` negatives for every pair in the list, which are all links.
//
// Under Links.keeps_senders, pair i + n * positives is link i with another receiver, which is no
// link in the parts that `known_parts` has bits for. Otherwise they are random pairs that cross the
// sides and have no edge either way, and are fewer if the graph is too dense.
void append_negatives(const Dataset *dataset, const Links *links, int32_t each, uint8_t known_parts,
                      Random *random, Pairs *pairs);
