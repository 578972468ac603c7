// Recognizes the names that people commonly give to their columns and files.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum Meaning {
    MEANS_SENDER,
    MEANS_RECEIVER,
    MEANS_WEIGHT,
    MEANS_EDGE_TYPE,
    MEANS_ID,
    MEANS_GRAPH,
    MEANS_SPLIT,
    MEANS_COORDINATE,
    // These may be one word of several.
    MEANS_LABEL,
    MEANS_CLASS, // a label that is surely not an amount
    MEANS_FEATURE,
    MEANS_TRAIN,
    MEANS_VAL,
    MEANS_TEST,
    MEANS_MASK,
    MEANS_EDGES,
    MEANS_NODES,
    MEANS_TARGET,   // as a word of a label's name
    MEANS_CATEGORY, // a name that features have as often as labels do
    MEANS_FROM,     // as in SENDER_ACCOUNT_ID
    MEANS_TO,
    MEANS_KEY,     // as the last word of user_id
    MEANS_SERIAL,  // as the last word of row_number
    MEANS_CODE,    // as the last word of area_code
    MEANS_PRODUCT, // an item, which suggests a second node type beside its users
    MEANS_USER,
    MEANS_PROSE,
    MEANS_NOT_DATA,
    MEANING_COUNT
} Meaning;

// Whether the whole name has this meaning. Case and punctuation play no part, nor does a last word
// "id".
bool name_means(const char *name, Meaning meaning);

// Whether any word of the name has this meaning.
bool name_mentions(const char *name, Meaning meaning);

// Whether the name's last word has this meaning. Anything from a "(" on is ignored.
bool name_ends_with(const char *name, Meaning meaning);

// The length of the name without a last word "id": 4, for both userId and user_id.
size_t length_without_id(const char *name);

bool is_known_name(const char *name);

// These mean a head, a relation and a tail only together: alone, "t" might be a time.
enum { TRIPLE_NAMINGS = 5 };
extern const char *const TRIPLE_NAMES[TRIPLE_NAMINGS][3];

// Whether a file is a README, a picture, a program or the like.
bool is_prose(const char *file_name);
