// Whether whole numbers are classes or amounts, and which of two classes is the positive one.
#pragma once

#include "runtime/base/dictionary.h"
#include "runtime/data/dataset.h"

typedef enum Verdict { LIKE_CLASSES, LIKE_AMOUNTS, LIKE_EITHER } Verdict;

typedef struct WholeNumbers {
    Dictionary distinct; // all of them, unless they are like amounts
    int64_t least, most;
    Verdict verdict;
} WholeNumbers;

// NaN is no number. `is_named` tells that their column's name does not speak against classes.
gnn_status judge_whole_numbers(const double *y, int64_t count, bool is_named, Pool *pool,
                               WholeNumbers *numbers);

// These leave alone targets that are so already, or that cannot be. But classes that are words are
// refused as amounts.
gnn_status take_as_classes(Dataset *dataset);
gnn_status take_as_amounts(Dataset *dataset);

gnn_status choose_positive_class(Dataset *dataset, const char *name);

// Of two classes: the chosen one; or 1 or true, where the other is 0, -1 or false; or the rarer.
int32_t positive_class(const Dataset *dataset);
