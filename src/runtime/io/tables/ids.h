// The ids that a user's files give to nodes, graphs or classes, and their places from 0.
#pragma once

#include "runtime/io/reading/reading.h"
#include "runtime/io/text/sheet.h"

// An id gets a key as it is read, and a place once all are known. A small whole number is its own
// key, so that a long edge list needs no hashing.
typedef struct Ids {
    Reading *reading;
    const File *closed_by; // the file that lists them all, or NULL
    int64_t rows;          // of a file that has a row for each and no ids, or -1
    const File *rows_file;
    bool has_nameless_rows; // some file has rows without ids, and is not just a count
    bool is_decided, is_text;
    const char *column_name; // of the first column that held them, or NULL
    bool is_guessed;         // the column of ids was only guessed
    bool may_count_header;   // every file without ids starts with what may be pandas's header
    int32_t words;
    uint64_t *bits;         // a bit for each small number that is an id
    Dictionary hashed;      // the other ids, whose keys are their codes with the bits flipped
    int32_t *places_before; // the number of ids before each word of `bits`
    int32_t *hashed_places;
    int32_t count;
    int32_t base; // the id of row 0
} Ids;

static inline Ids new_ids(Reading *reading) {
    return (Ids){reading, .rows = -1, .hashed.pool = &reading->scratch};
}

enum { NO_KEY = INT32_MIN };

// These return NO_KEY for an id that was never added.
int32_t find_number(const Ids *ids, int64_t number);
int32_t find_text(const Ids *ids, const char *text);

gnn_status add_text(Ids *ids, const char *text, int32_t *key);
gnn_status add_new_number(Ids *ids, int64_t number, int32_t *key);

static inline gnn_status add_number(Ids *ids, int64_t number, int32_t *key) {
    if (!ids->bits || (uint64_t)number >= 64 * (uint64_t)ids->words)
        return add_new_number(ids, number, key);
    ids->bits[number / 64] |= UINT64_C(1) << number % 64;
    *key = (int32_t)number;
    return GNN_OK;
}

// Numbers take their places in rising order, and texts in the order in which they came. Where there
// are `rows`, the ids must be those rows' numbers. The names are in the dataset's pool.
gnn_status number_ids(Ids *ids, Names *names);

// The same for classes and types, whose texts are sorted so that the order of rows plays no part.
gnn_status number_ids_sorted(Ids *ids, Names *names);

static inline int32_t place_of(const Ids *ids, int32_t key) {
    if (key < 0) return ids->hashed_places[~key];
    if (!ids->places_before) return key - ids->base;
    return ids->places_before[key / 64] +
           __builtin_popcountll(ids->bits[key / 64] & ((UINT64_C(1) << key % 64) - 1));
}

void keys_to_places(const Ids *ids, int32_t *keys, int64_t count);

// Renumbers the texts after the `known` first ones, in the order in which the edges first name
// them.
gnn_status order_by_first_edge(Ids *ids, int32_t known, Edges *edges);

// ---- From id_columns.c ----

// The first columns that are read decide whether the ids are numbers or texts.
void decide_ids(Ids *ids, const Series *series);

// Gives a key for each row, in the scratch pool, and may use up the column's cells. Where `graph`
// is a column, and not -1, an id counts only within its graph.
gnn_status take_ids(Ids *ids, Sheet *sheet, int32_t column, int32_t graph, int32_t **keys);

// An id from an array that was read AS_STORED.
gnn_status take_stored_id(Ids *ids, const Array *array, int64_t i, int32_t *key);
