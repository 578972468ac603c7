#include "runtime/io/datasets/ids.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/hash.h"
#include "runtime/base/limits.h"

enum { SMALL = 1 << 27 }; // 16 MB of bits

struct IdSlot {
    int64_t code; // the number, or the text's hash
    const char *text;
    int32_t key; // 0 in a free slot
};

static int64_t code_of_text(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return (int64_t)hash;
}

static IdSlot *slot_for(const Ids *ids, int64_t code, const char *text) {
    uint64_t last = (uint64_t)ids->slot_count - 1;
    for (uint64_t at = mix64((uint64_t)code);; at++) {
        IdSlot *slot = &ids->slots[at & last];
        if (!slot->key || (slot->code == code && (!text || strcmp(slot->text, text) == 0)))
            return slot;
    }
}

static int32_t find_hashed(const Ids *ids, int64_t code, const char *text) {
    int32_t key = ids->slots ? slot_for(ids, code, text)->key : 0;
    return key ? key : NO_KEY;
}

int32_t find_text(const Ids *ids, const char *text) {
    return find_hashed(ids, code_of_text(text), text);
}

int32_t find_number(const Ids *ids, int64_t number) {
    if (ids->is_text) return find_text(ids, phrase("%lld", (long long)number).text);
    if (number < 0 || number >= SMALL) return find_hashed(ids, number, NULL);
    return number / 64 < ids->words && ids->bits[number / 64] >> number % 64 & 1 ? (int32_t)number
                                                                                 : NO_KEY;
}

static gnn_status grow_slots(Ids *ids) {
    if (ids->hashed == MAX_NODES)
        return REFUSE(ids->reading, "its ids are over the limit of %d", MAX_NODES);
    if (2 * ids->hashed < ids->slot_count) return GNN_OK;
    IdSlot *old = ids->slots;
    int32_t old_count = ids->slot_count;
    ids->slot_count = old ? 2 * old_count : 64;
    TRY_ZEROS(&ids->reading->scratch, ids->slots, ids->slot_count);
    for (int32_t s = 0; old && s < old_count; s++) {
        if (old[s].key) *slot_for(ids, old[s].code, old[s].text) = old[s];
    }
    pool_release(&ids->reading->scratch, old);
    return GNN_OK;
}

static gnn_status store_text(Ids *ids, const char **text) {
    enum { BLOCK = 1 << 16 };
    size_t bytes = strlen(*text) + 1;
    if (bytes > ids->room_left) {
        ids->room_left = bytes + BLOCK;
        TRY_ARRAY(&ids->reading->dataset->pool, ids->room, (int64_t)ids->room_left);
    }
    *text = memcpy(ids->room, *text, bytes);
    ids->room += bytes;
    ids->room_left -= bytes;
    return GNN_OK;
}

static gnn_status add_hashed(Ids *ids, int64_t code, const char *text, int32_t *key) {
    TRY(grow_slots(ids));
    IdSlot *slot = slot_for(ids, code, text);
    if (!slot->key && text) TRY(store_text(ids, &text));
    if (!slot->key) *slot = (IdSlot){code, text, ~ids->hashed++};
    *key = slot->key;
    return GNN_OK;
}

gnn_status add_text(Ids *ids, const char *text, int32_t *key) {
    return add_hashed(ids, code_of_text(text), text, key);
}

gnn_status add_new_number(Ids *ids, int64_t number, int32_t *key) {
    if (ids->is_text) return add_text(ids, phrase("%lld", (long long)number).text, key);
    if (number < 0 || number >= SMALL) return add_hashed(ids, number, NULL, key);
    int32_t words = 1;
    while (words <= number / 64) words *= 2;
    uint64_t *bits;
    TRY_ZEROS(&ids->reading->scratch, bits, words);
    if (ids->bits) memcpy(bits, ids->bits, (size_t)ids->words * sizeof *bits);
    pool_release(&ids->reading->scratch, ids->bits);
    ids->bits = bits;
    ids->words = words;
    return add_number(ids, number, key);
}

static int by_code(const void *left, const void *right) {
    int64_t a = ((const IdSlot *)left)->code, b = ((const IdSlot *)right)->code;
    return (a > b) - (a < b);
}

static int by_text(const void *left, const void *right) {
    return strcmp(((const IdSlot *)left)->text, ((const IdSlot *)right)->text);
}

// In the order in which they came.
static gnn_status list_hashed(Ids *ids, IdSlot **list) {
    TRY_ARRAY(&ids->reading->scratch, *list, ids->hashed);
    TRY_ARRAY(&ids->reading->scratch, ids->hashed_places, ids->hashed);
    for (int32_t s = 0; s < ids->slot_count; s++) {
        if (ids->slots[s].key) (*list)[~ids->slots[s].key] = ids->slots[s];
    }
    return GNN_OK;
}

static gnn_status place_texts(Ids *ids, bool sorts, Names *names) {
    IdSlot *list;
    const char **texts;
    TRY(list_hashed(ids, &list));
    if (sorts) qsort(list, (size_t)ids->hashed, sizeof *list, by_text);
    TRY_ARRAY(&ids->reading->dataset->pool, texts, ids->hashed);
    for (ids->count = 0; ids->count < ids->hashed; ids->count++) {
        ids->hashed_places[~list[ids->count].key] = ids->count;
        texts[ids->count] = list[ids->count].text;
    }
    names->texts = texts;
    pool_release(&ids->reading->scratch, list);
    return GNN_OK;
}

// Lists them in rising order.
static gnn_status place_numbers(Ids *ids, int64_t **numbers) {
    IdSlot *list;
    int64_t count = ids->hashed;
    for (int32_t w = 0; w < ids->words; w++) count += __builtin_popcountll(ids->bits[w]);
    TRY(list_hashed(ids, &list));
    qsort(list, (size_t)ids->hashed, sizeof *list, by_code);
    TRY_ARRAY(&ids->reading->scratch, *numbers, count);
    TRY_ARRAY(&ids->reading->scratch, ids->places_before, ids->words);
    for (int32_t h = 0, w = 0; ids->count < count || w < ids->words;) {
        if (h < ids->hashed && (list[h].code < 0 || w == ids->words)) {
            ids->hashed_places[~list[h].key] = ids->count;
            (*numbers)[ids->count++] = list[h++].code;
            continue;
        }
        ids->places_before[w] = ids->count;
        for (uint64_t bits = ids->bits[w]; bits; bits &= bits - 1)
            (*numbers)[ids->count++] = 64 * (int64_t)w + __builtin_ctzll(bits);
        w++;
    }
    pool_release(&ids->reading->scratch, list);
    return GNN_OK;
}

// Ids that reach the number of rows, and have no 0, can only count from 1.
static gnn_status place_in_rows(Ids *ids, int64_t least, int64_t most, Names *names) {
    Reading *reading = ids->reading;
    ids->base = least > 0 && most == ids->rows;
    if (least < 0 || most >= ids->rows + ids->base) {
        return REFUSE_FILE(reading, ids->rows_file,
                           "it gives %lld nodes and no ids, so the ids must be its row numbers, "
                           "but they run from %lld to %lld",
                           (long long)ids->rows, (long long)least, (long long)most);
    }
    for (int32_t s = 0; s < ids->slot_count; s++) {
        if (ids->slots[s].key)
            ids->hashed_places[~ids->slots[s].key] = (int32_t)ids->slots[s].code - ids->base;
    }
    ids->places_before = NULL;
    ids->count = (int32_t)ids->rows;
    if (ids->may_count_header && !ids->base && most == ids->rows - 2) {
        return REFUSE_FILE(reading, ids->rows_file,
                           "its first line may be pandas's header or node 0, since it has one row "
                           "more than the ids need; "
                           "write it with header=False, or say \"header\" in a manifest");
    }
    if (!ids->base && least > 0)
        dataset_note(reading->dataset, "no id is 0, but the first row of %s is taken as node 0",
                     ids->rows_file->path);
    if (!ids->base) return GNN_OK;
    dataset_note(reading->dataset, "the ids count from 1, so the first row of %s is node 1",
                 ids->rows_file->path);
    int64_t *numbers;
    TRY_ARRAY(&reading->dataset->pool, numbers, ids->count);
    for (int32_t i = 0; i < ids->count; i++) numbers[i] = i + 1;
    names->numbers = numbers;
    return GNN_OK;
}

gnn_status number_ids(Ids *ids, Names *names) {
    *names = (Names){0};
    if (ids->is_text && ids->rows >= 0) {
        return REFUSE_FILE(ids->reading, ids->rows_file,
                           "it has no ids, and the other files call the nodes by names, so its "
                           "rows cannot be matched to them");
    }
    if (ids->is_text) return place_texts(ids, false, names);
    int64_t *numbers;
    TRY(place_numbers(ids, &numbers));
    int64_t least = ids->count ? numbers[0] : 0, most = ids->count ? numbers[ids->count - 1] : -1;
    if (ids->rows < 0 && (least != 0 || most != ids->count - 1)) {
        names->numbers = keep(ids->reading, numbers);
        return GNN_OK;
    }
    pool_release(&ids->reading->scratch, numbers);
    if (ids->rows >= 0) return place_in_rows(ids, least, most, names);
    ids->places_before = NULL;
    return GNN_OK;
}

gnn_status number_ids_sorted(Ids *ids, Names *names) {
    *names = (Names){0};
    return ids->is_text ? place_texts(ids, true, names) : number_ids(ids, names);
}

void keys_to_places(const Ids *ids, int32_t *keys, int64_t count) {
    if (!ids->hashed && !ids->places_before && !ids->base) return;
    for (int64_t i = 0; i < count; i++) keys[i] = place_of(ids, keys[i]);
}
