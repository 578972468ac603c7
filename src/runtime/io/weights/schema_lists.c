// The two long lists of a saved model: its embeddings' ids, and the hashes of its examples.
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/text/any_bytes.h"
#include "runtime/io/weights/schema_json.h"
#include "runtime/split/seen.h"

#define DAMAGED(pool, what) FAIL((pool)->error, GNN_ERROR_DATA, "its list of " what " does not fit")

// ---- Ids, type after type, each with a bar after it ----

gnn_status write_id_lists(Pool *pool, NodeSchema *types, int32_t count, const char **text) {
    // JSON would make the others longer.
    char reserved[' ' + 3] = "|\"\\";
    for (int control = 1; control < ' '; control++) reserved[control + 2] = (char)control;
    Text list = {.pool = pool};
    for (NodeSchema *type = types; type < types + count; type++) {
        if (type->ids_kept != IDS_LISTED) continue;
        size_t before = list.length;
        Phrase room;
        for (int32_t i = 0; i < type->count && list.length <= MAX_IDS_BYTES; i++) {
            const char *id = name_at(type->ids, i, &room);
            add_escaped(&list, id, strlen(id), reserved);
            add_escaped(&list, "|", 1, "");
        }
        if (list.length <= MAX_IDS_BYTES) continue;
        text_shorten(&list, before);
        type->ids_kept = IDS_CHECKSUM;
        type->ids_checksum = hash_names(type->ids, type->count);
    }
    *text = list.length ? list.characters : NULL;
    return list.status;
}

gnn_status read_id_lists(Pool *pool, const char *text, NodeSchema *types, int32_t count) {
    char *rest;
    TRY_POOL(rest, pool_string(pool, text ? text : ""));
    for (NodeSchema *type = types; type < types + count; type++) {
        if (type->ids_kept != IDS_LISTED) continue;
        const char **ids;
        if ((size_t)type->count > strlen(rest)) return DAMAGED(pool, "ids");
        TRY_ARRAY(pool, ids, type->count);
        for (int32_t i = 0; i < type->count; i++) {
            char *id = strsep(&rest, "|");
            if (!rest) return DAMAGED(pool, "ids");
            unescape(id);
            ids[i] = id;
        }
        type->ids.texts = ids;
    }
    return *rest ? DAMAGED(pool, "ids") : GNN_OK;
}

// ---- What was seen, as a series of numbers ----

// A number has five bits in each digit, the lowest first. Its last digit is of the second half.
static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345abcdefghijklmnopqrstuvwxyz6789+/";
enum { DIGIT_BITS = 5, LAST_DIGIT = 1 << DIGIT_BITS, FEWEST_BITS = 16 };

typedef struct Series {
    char *digits; // NULL to count them only
    size_t length;
} Series;

static void put_number(Series *series, uint64_t number) {
    do {
        uint64_t digit = number % LAST_DIGIT;
        number /= LAST_DIGIT;
        if (series->digits)
            series->digits[series->length] = DIGITS[digit + (number ? 0 : LAST_DIGIT)];
        series->length++;
    } while (number);
}

// Each key is stored as its distance from the one before.
static void put_seen(Series *series, const Seen *seen) {
    uint64_t counts[] = {(uint64_t)seen->bits, seen->digest, seen->has_own_ids,
                         (uint64_t)seen->sketch_count, (uint64_t)seen->count};
    series->length = 0;
    for (size_t i = 0; i < COUNT(counts); i++) put_number(series, counts[i]);
    for (const Sketch *sketch = seen->sketches; sketch < seen->sketches + seen->sketch_count;
         sketch++) {
        put_number(series, sketch->edges);
        for (int b = 0; b < SKETCH_BUCKETS; b++) put_number(series, sketch->largest[b]);
    }
    for (int64_t i = 0; i < seen->count; i++)
        put_number(series, seen->keys[i] - (i ? seen->keys[i - 1] : 0));
}

gnn_status write_seen(Pool *pool, const Seen *seen, const char **text) {
    Series series = {0};
    Seen fitted = *seen;
    *text = NULL;
    if (!seen->count) return GNN_OK;
    for (put_seen(&series, &fitted); series.length > MAX_SEEN_BYTES; put_seen(&series, &fitted)) {
        if (fitted.keys == seen->keys) {
            TRY_ARRAY(pool, fitted.keys, seen->count);
            memcpy(fitted.keys, seen->keys, (size_t)seen->count * sizeof *seen->keys);
        }
        seen_coarsen(&fitted, fitted.bits - 2);
    }
    TRY_ZEROS(pool, series.digits, (int64_t)series.length + 1);
    put_seen(&series, &fitted);
    *text = series.digits;
    return GNN_OK;
}

typedef struct Cursor {
    const char *next; // NULL after a fault
    signed char values[256];
} Cursor;

static uint64_t take_number(Cursor *cursor) {
    uint64_t number = 0;
    for (int shift = 0; cursor->next && shift < 64; shift += DIGIT_BITS) {
        int digit = cursor->values[(unsigned char)*cursor->next] - 1;
        if (digit < 0) break;
        cursor->next++;
        number |= (uint64_t)(digit % LAST_DIGIT) << shift;
        if (digit >= LAST_DIGIT) return number;
    }
    cursor->next = NULL;
    return 0;
}

gnn_status read_seen(Pool *pool, const char *text, Seen *seen) {
    *seen = (Seen){0};
    if (!text) return GNN_OK;
    Cursor cursor = {text, {0}};
    for (int digit = 0; DIGITS[digit]; digit++)
        cursor.values[(unsigned char)DIGITS[digit]] = (signed char)(digit + 1);
    uint64_t bits = take_number(&cursor);
    seen->digest = take_number(&cursor);
    seen->has_own_ids = take_number(&cursor);
    uint64_t sketches = take_number(&cursor), count = take_number(&cursor);
    if (bits < FEWEST_BITS || bits > SEEN_BITS || sketches > MOST_SKETCHES || count > strlen(text))
        return DAMAGED(pool, "examples");
    seen->bits = (int)bits, seen->sketch_count = (int)sketches, seen->count = (int64_t)count;
    for (Sketch *sketch = seen->sketches; sketch < seen->sketches + sketches; sketch++) {
        sketch->edges = take_number(&cursor);
        for (int b = 0; b < SKETCH_BUCKETS; b++) sketch->largest[b] = take_number(&cursor);
    }
    TRY_ARRAY(pool, seen->keys, seen->count);
    for (uint64_t i = 0, key = 0, end = UINT64_C(4) << bits; i < count; i++) {
        uint64_t step = take_number(&cursor);
        if (step >= end - key || (i && !step)) return DAMAGED(pool, "examples");
        seen->keys[i] = key += step;
    }
    return cursor.next && !*cursor.next ? GNN_OK : DAMAGED(pool, "examples");
}
