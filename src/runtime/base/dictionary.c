#include "runtime/base/dictionary.h"

#include <string.h>

#include "kernels/hash.h"
#include "runtime/base/limits.h"

struct DictionarySlot {
    uint32_t hash;
    int32_t holder; // 1 more than a code, or 0 in a free slot
};

static uint32_t hash_of_text(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return (uint32_t)mix64(hash);
}

static uint32_t hash_of_number(int64_t number) {
    return (uint32_t)mix64((uint64_t)number);
}

// The slot that holds the text or, without one, the number; or else the free slot where it belongs.
static inline DictionarySlot *slot_for(const Dictionary *dictionary, uint32_t hash,
                                       const char *text, int64_t number) {
    for (uint64_t at = hash, last = (uint64_t)dictionary->slot_count - 1;; at++) {
        DictionarySlot *slot = &dictionary->slots[at & last];
        if (!slot->holder) return slot;
        if (slot->hash != hash) continue;
        if (text ? strcmp(dictionary_text(dictionary, slot->holder - 1), text) == 0
                 : dictionary->entries[slot->holder - 1] == number)
            return slot;
    }
}

int32_t dictionary_find_text(const Dictionary *dictionary, const char *text) {
    return dictionary->slots ? slot_for(dictionary, hash_of_text(text), text, 0)->holder - 1
                             : NO_CODE;
}

int32_t dictionary_find_number(const Dictionary *dictionary, int64_t number) {
    return dictionary->slots
               ? slot_for(dictionary, hash_of_number(number), NULL, number)->holder - 1
               : NO_CODE;
}

static gnn_status grow(Dictionary *dictionary) {
    DictionarySlot *old = dictionary->slots;
    int64_t old_count = dictionary->slot_count, count = old ? 2 * old_count : 16;
    TRY_ZEROS(dictionary->pool, dictionary->slots, count);
    dictionary->slot_count = count;
    for (int64_t s = 0; old && s < old_count; s++) {
        int64_t at = old[s].hash & (count - 1);
        if (!old[s].holder) continue;
        while (dictionary->slots[at].holder) at = (at + 1) & (count - 1);
        dictionary->slots[at] = old[s];
    }
    pool_release(dictionary->pool, old);
    return GNN_OK;
}

static gnn_status add_entry(Dictionary *dictionary, const char *text, int64_t number) {
    if (dictionary->count == MAX_NODES) {
        return FAIL(dictionary->pool->error, GNN_ERROR_DATA, "its ids are over the limit of %d",
                    MAX_NODES);
    }
    TRY_RESERVE(dictionary->pool, dictionary->entries, dictionary->count + 1);
    if (text) {
        int64_t bytes = (int64_t)strlen(text) + 1;
        TRY_RESERVE(dictionary->pool, dictionary->characters, dictionary->length + bytes);
        memcpy(dictionary->characters + dictionary->length, text, (size_t)bytes);
        number = dictionary->length;
        dictionary->length += bytes;
    }
    dictionary->entries[dictionary->count++] = number;
    return GNN_OK;
}

static inline gnn_status add(Dictionary *dictionary, uint32_t hash, const char *text,
                             int64_t number, int32_t *code) {
    if (3 * (int64_t)dictionary->count >= 2 * dictionary->slot_count) TRY(grow(dictionary));
    DictionarySlot *slot = slot_for(dictionary, hash, text, number);
    if (!slot->holder) {
        TRY(add_entry(dictionary, text, number));
        *slot = (DictionarySlot){hash, dictionary->count};
    }
    *code = slot->holder - 1;
    return GNN_OK;
}

gnn_status dictionary_add_text(Dictionary *dictionary, const char *text, int32_t *code) {
    return add(dictionary, hash_of_text(text), text, 0, code);
}

gnn_status dictionary_add_number(Dictionary *dictionary, int64_t number, int32_t *code) {
    return add(dictionary, hash_of_number(number), NULL, number, code);
}

gnn_status dictionary_recode(Dictionary *dictionary, const int32_t *new_codes) {
    int64_t *old = dictionary->entries;
    TRY_ARRAY(dictionary->pool, dictionary->entries, dictionary->count);
    for (int32_t code = 0; code < dictionary->count; code++)
        dictionary->entries[new_codes[code]] = old[code];
    for (DictionarySlot *slot = dictionary->slots;
         slot < dictionary->slots + dictionary->slot_count; slot++) {
        if (slot->holder) slot->holder = new_codes[slot->holder - 1] + 1;
    }
    pool_release(dictionary->pool, old);
    return GNN_OK;
}

void dictionary_clear(Dictionary *dictionary) {
    pool_release(dictionary->pool, dictionary->entries);
    pool_release(dictionary->pool, dictionary->characters);
    pool_release(dictionary->pool, dictionary->slots);
    *dictionary = (Dictionary){dictionary->pool, .count = 0};
}
