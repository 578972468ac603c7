// Distinct texts, or distinct numbers. Each gets a code, from 0, in the order in which they came.
#pragma once

#include "runtime/base/pool.h"

typedef struct DictionarySlot DictionarySlot;

// A new dictionary is all zeros except for its pool.
typedef struct Dictionary {
    Pool *pool;
    int32_t count;
    int64_t *entries; // each number, or where each text starts in `characters`
    char *characters;
    int64_t length;
    DictionarySlot *slots;
    int64_t slot_count;
} Dictionary;

enum { NO_CODE = -1 };

// These return NO_CODE for what was never added.
int32_t dictionary_find_text(const Dictionary *dictionary, const char *text);
int32_t dictionary_find_number(const Dictionary *dictionary, int64_t number);

gnn_status dictionary_add_text(Dictionary *dictionary, const char *text, int32_t *code);
gnn_status dictionary_add_number(Dictionary *dictionary, int64_t number, int32_t *code);

// The returned pointer is valid until the next text is added.
static inline const char *dictionary_text(const Dictionary *dictionary, int32_t code) {
    return dictionary->characters + dictionary->entries[code];
}

// Changes each code c to new_codes[c], which must be a permutation of the codes.
gnn_status dictionary_recode(Dictionary *dictionary, const int32_t *new_codes);

void dictionary_clear(Dictionary *dictionary);
