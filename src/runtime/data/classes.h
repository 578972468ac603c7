// Whether whole numbers are classes or amounts, and which of two classes is the positive one.
#pragma once

#include "runtime/base/dictionary.h"
#include "runtime/data/dataset.h"

typedef enum Verdict { LIKE_CLASSES, LIKE_AMOUNTS, LIKE_EITHER } Verdict;

typedef struct WholeNumbers {
    Dictionary distinct; // the distinct values; may be incomplete for LIKE_AMOUNTS
    int64_t least, most;
    Verdict verdict;
} WholeNumbers;

// Judges whether the values in `y` look like classes or amounts, skipping NaN. `is_named` says that
// their column's name does not speak against classes.
gnn_status judge_whole_numbers(const double *y, int64_t count, bool is_named, Pool *pool,
                               WholeNumbers *numbers);

// These convert the targets, and do nothing if the targets are already of that kind or cannot be.
// But take_as_amounts fails for classes that are words.
gnn_status take_as_classes(Dataset *dataset);
gnn_status take_as_amounts(Dataset *dataset);

gnn_status choose_positive_class(Dataset *dataset, const char *name);

// Returns which of two classes is positive: the chosen one; or 1 or true, where the other is 0, -1
// or false; or the rarer.
int32_t positive_class(const Dataset *dataset);
