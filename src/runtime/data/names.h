// What the user calls nodes, graphs, classes or edge types. Names are compared as texts, so the
// number 7 and the text "7" are one name.
#pragma once

#include <stdbool.h>

#include "runtime/base/text.h"

// Both arrays are NULL where the names are 0, 1, 2 and so on.
typedef struct Names {
    const int64_t *numbers;
    const char *const *texts;
} Names;

static inline bool has_names(Names names) {
    return names.numbers || names.texts;
}

// Returns name i as a text. A name that is a number is formatted in `room`.
const char *name_at(Names names, int64_t i, Phrase *room);

// Saved models hold these hashes, so they may never change.
uint64_t hash_text(const char *text);
uint64_t hash_name(Names names, int64_t i);
uint64_t hash_names(Names names, int64_t count); // in their order

// For each of `names`, gives its place among the `known` ones, or -1. The second of two equal
// names gets the place of the second such known one.
gnn_status match_names(Pool *pool, Names names, int32_t count, Names known, int32_t known_count,
                       int32_t **places);

// Adds the first few names to a list, each in quotes.
void list_names(Text *list, Names names, int32_t count);
