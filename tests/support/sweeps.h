// The lower tiers of the tests take a sample of each sweep. tests/support/tiers.py has the same
// rule.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether this run takes the item, of a sweep of which the quick tier takes one in `one_in`.
// So many seeds in a row take every item.
bool is_in_sample(int64_t item, int one_in);
