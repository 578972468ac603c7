#include "runtime/data/names.h"

#include <string.h>

#include "kernels/hash.h"

// By hand, since millions of ids pass through here.
const char *name_at(Names names, int64_t i, Phrase *room) {
    if (names.texts) return names.texts[i];
    int64_t number = names.numbers ? names.numbers[i] : i;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char *digit = room->text + sizeof room->text;
    *--digit = '\0';
    do *--digit = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0) *--digit = '-';
    return digit;
}

uint64_t hash_text(const char *text) {
    uint64_t hash = 1;
    for (; *text; text++) hash = mix64(hash + (unsigned char)*text);
    return hash;
}

uint64_t hash_name(Names names, int64_t i) {
    Phrase room;
    return hash_text(name_at(names, i, &room));
}

uint64_t hash_names(Names names, int64_t count) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < count; i++) hash = mix64(hash + hash_name(names, i));
    return hash;
}

// A hash table with a slot for each distinct name.
typedef struct Index {
    Names names;
    int32_t *holders; // for each slot, 1 more than a place with its name; or 0
    uint64_t mask;
} Index;

static uint64_t slot_of(const Index *index, const char *name) {
    uint64_t slot = hash_text(name) & index->mask;
    for (Phrase room; index->holders[slot]; slot = (slot + 1) & index->mask) {
        if (strcmp(name_at(index->names, index->holders[slot] - 1, &room), name) == 0) break;
    }
    return slot;
}

gnn_status match_names(Pool *pool, Names names, int32_t count, Names known, int32_t known_count,
                       int32_t **places) {
    int64_t slots = 2;
    while (slots < 2 * (int64_t)known_count) slots *= 2;
    Index index = {known, NULL, (uint64_t)slots - 1};
    int32_t *first_free, *next_equal;
    Phrase room;
    TRY_ARRAY(pool, *places, count);
    TRY_ZEROS(pool, index.holders, slots);
    TRY_ARRAY(pool, first_free, slots);
    TRY_ARRAY(pool, next_equal, known_count);
    for (int32_t place = known_count - 1; place >= 0; place--) {
        uint64_t slot = slot_of(&index, name_at(known, place, &room));
        next_equal[place] = index.holders[slot] - 1;
        index.holders[slot] = place + 1;
        first_free[slot] = place;
    }
    for (int32_t i = 0; i < count; i++) {
        uint64_t slot = slot_of(&index, name_at(names, i, &room));
        int32_t place = (*places)[i] = index.holders[slot] ? first_free[slot] : -1;
        if (place >= 0) first_free[slot] = next_equal[place];
    }
    pool_release(pool, index.holders);
    pool_release(pool, first_free);
    pool_release(pool, next_equal);
    return GNN_OK;
}

void list_names(Text *list, Names names, int32_t count) {
    enum { MOST_SHOWN = 8 };
    Phrase room;
    for (int32_t i = 0; i < count && i < MOST_SHOWN; i++)
        text_list(list, phrase("'%s'", shown_phrase(name_at(names, i, &room)).text).text);
    if (count > MOST_SHOWN) text_add(list, " and %d more", count - MOST_SHOWN);
}
