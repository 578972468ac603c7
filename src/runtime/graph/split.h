// Splits give each example its ROLE_ bits. An example without a target gets none.
#pragma once

#include "runtime/graph/dataset.h"

typedef struct SplitOptions {
    bool by_class; // the targets are classes, so keep their proportions
    uint64_t seed;
    int folds;        // 0: the stored split, or else 60/20/20
    int fold;         // which is the test set; a tenth of the rest validates
    bool allows_gaps; // an example counts even if only some of its targets are known
} SplitOptions;

gnn_status make_split(const Dataset *dataset, SplitOptions options, Pool *scratch, uint8_t *roles);
