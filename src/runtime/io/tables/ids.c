#include "runtime/io/tables/ids.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL = 1 << 27 }; // 16 MB of bits

static int32_t key_of(int32_t code) {
    return code == NO_CODE ? NO_KEY : ~code;
}

int32_t find_text(const Ids *ids, const char *text) {
    return ids->is_text ? key_of(dictionary_find_text(&ids->hashed, text)) : NO_KEY;
}

int32_t find_number(const Ids *ids, int64_t number) {
    if (ids->is_text) return find_text(ids, phrase("%lld", (long long)number).text);
    if (number < 0 || number >= SMALL) return key_of(dictionary_find_number(&ids->hashed, number));
    return number / 64 < ids->words && ids->bits[number / 64] >> number % 64 & 1 ? (int32_t)number
                                                                                 : NO_KEY;
}

gnn_status add_text(Ids *ids, const char *text, int32_t *key) {
    TRY(dictionary_add_text(&ids->hashed, text, key));
    *key = ~*key;
    return GNN_OK;
}

gnn_status add_new_number(Ids *ids, int64_t number, int32_t *key) {
    if (ids->is_text) return add_text(ids, phrase("%lld", (long long)number).text, key);
    if (number < 0 || number >= SMALL) {
        TRY(dictionary_add_number(&ids->hashed, number, key));
        *key = ~*key;
        return GNN_OK;
    }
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

typedef struct Entry {
    union {
        int64_t number;
        const char *text;
    };
    int32_t code;
} Entry;

static int by_number(const void *left, const void *right) {
    int64_t a = ((const Entry *)left)->number, b = ((const Entry *)right)->number;
    return (a > b) - (a < b);
}

static int by_text(const void *left, const void *right) {
    return strcmp(((const Entry *)left)->text, ((const Entry *)right)->text);
}

static gnn_status sort_hashed(Ids *ids, Entry **list) {
    const Dictionary *hashed = &ids->hashed;
    TRY_ARRAY(&ids->reading->scratch, *list, hashed->count);
    for (int32_t code = 0; code < hashed->count; code++) {
        (*list)[code] = (Entry){.number = hashed->entries[code], .code = code};
        if (ids->is_text) (*list)[code].text = dictionary_text(hashed, code);
    }
    qsort(*list, (size_t)hashed->count, sizeof **list, ids->is_text ? by_text : by_number);
    return GNN_OK;
}

// The dataset gets the dictionary's characters, so no more texts may be added.
static gnn_status place_texts(Ids *ids, bool sorts, Names *names) {
    Entry *list = NULL;
    const char **texts;
    ids->count = ids->hashed.count;
    if (sorts) TRY(sort_hashed(ids, &list));
    TRY_ARRAY(&ids->reading->scratch, ids->hashed_places, ids->count);
    TRY_ARRAY(&ids->reading->dataset->pool, texts, ids->count);
    for (int32_t place = 0; place < ids->count; place++) {
        int32_t code = list ? list[place].code : place;
        ids->hashed_places[code] = place;
        texts[place] = dictionary_text(&ids->hashed, code);
    }
    keep(ids->reading, ids->hashed.characters);
    names->texts = texts;
    pool_release(&ids->reading->scratch, list);
    return GNN_OK;
}

// Lists them in rising order.
static gnn_status place_numbers(Ids *ids, int64_t **numbers) {
    Entry *list;
    int32_t hashed = ids->hashed.count;
    int64_t count = hashed;
    for (int32_t w = 0; w < ids->words; w++) count += __builtin_popcountll(ids->bits[w]);
    TRY(sort_hashed(ids, &list));
    TRY_ARRAY(&ids->reading->scratch, ids->hashed_places, hashed);
    TRY_ARRAY(&ids->reading->scratch, *numbers, count);
    TRY_ARRAY(&ids->reading->scratch, ids->places_before, ids->words);
    for (int32_t h = 0, w = 0; ids->count < count || w < ids->words;) {
        if (h < hashed && (list[h].number < 0 || w == ids->words)) {
            ids->hashed_places[list[h].code] = ids->count;
            (*numbers)[ids->count++] = list[h++].number;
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
    for (int32_t code = 0; code < ids->hashed.count; code++)
        ids->hashed_places[code] = (int32_t)ids->hashed.entries[code] - ids->base;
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
    if (!ids->hashed.count && !ids->places_before && !ids->base) return;
    for (int64_t i = 0; i < count; i++) keys[i] = place_of(ids, keys[i]);
}

gnn_status order_by_first_edge(Ids *ids, int32_t known, Edges *edges) {
    int32_t *new_codes, count = ids->hashed.count, next = known;
    if (count == known) return GNN_OK;
    TRY_ARRAY(&ids->reading->scratch, new_codes, count);
    for (int32_t code = 0; code < count; code++) new_codes[code] = code < known ? code : NO_CODE;
    for (int64_t i = 0; i < 2 * (int64_t)edges->count; i++) {
        int32_t *key = (i % 2 ? edges->receivers : edges->senders) + i / 2;
        if (new_codes[~*key] == NO_CODE) new_codes[~*key] = next++;
        *key = ~new_codes[~*key];
    }
    TRY(dictionary_recode(&ids->hashed, new_codes));
    pool_release(&ids->reading->scratch, new_codes);
    return GNN_OK;
}
