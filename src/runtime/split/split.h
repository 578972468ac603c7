// Splits give each example its ROLE_ bits. An example without a target gets none.
#pragma once

#include "runtime/data/dataset.h"

typedef struct SplitOptions {
    bool by_class; // the targets are classes, so keep their proportions
    uint64_t seed;
    int folds; // 0: the stored split, or else 60/20/20
    int fold;  // the fold that is the test set; a tenth of the rest validates
} SplitOptions;

// How a split was changed for a saved model, so that it is tested on nothing that it has seen.
typedef struct Recognized {
    int64_t kept;     // in a random split: examples that stay in the part that they had
    int64_t withheld; // in a stored split or folds: examples taken out of validation or test
} Recognized;

gnn_status make_split(const Dataset *dataset, SplitOptions options, Pool *scratch, uint8_t *roles,
                      Recognized *recognized);
