#include "runtime/io/text/json_coder.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/io/text/any_bytes.h"

static void *checked(Coder *coder, void *memory) {
    if (!memory && !coder->status)
        coder->status = FAIL(coder->pool->error, GNN_ERROR_MEMORY, "out of memory");
    return memory;
}

void code_check(Coder *coder, bool holds, const char *key) {
    if (holds || coder->status) return;
    coder->status = FAIL(coder->pool->error, GNN_ERROR_DATA, "its '%s' does not fit", key);
}

// To a list where there is no key. It takes over the item, and returns it or NULL.
static cJSON *add(Coder *coder, cJSON *parent, const char *key, cJSON *item) {
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    return checked(coder, NULL);
}

// Or NULL, where it is left out or there has been a failure.
static cJSON *find(Coder *coder, const cJSON *object, const char *key,
                   cJSON_bool (*has_type)(const cJSON *)) {
    cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    code_check(coder, !item || has_type(item), key);
    return coder->status ? NULL : item;
}

void code_int(Coder *coder, cJSON *object, const char *key, int32_t *value, int32_t least,
              int32_t most) {
    if (!coder->reads) {
        if (*value) add(coder, object, key, cJSON_CreateNumber(*value));
        return;
    }
    const cJSON *item = find(coder, object, key, cJSON_IsNumber);
    double number = item ? item->valuedouble : 0;
    code_check(coder, number >= least && number <= most && number == floor(number), key);
    *value = coder->status ? least : (int32_t)number;
}

// cJSON's own digits may give back a neighbouring double.
static cJSON *exact_number(double value) {
    return cJSON_CreateRaw(phrase("%.17g", value).text);
}

void code_real(Coder *coder, cJSON *object, const char *key, double *value) {
    if (!coder->reads) {
        if (*value != 0) add(coder, object, key, exact_number(*value));
        return;
    }
    const cJSON *item = find(coder, object, key, cJSON_IsNumber);
    *value = item ? item->valuedouble : 0;
    code_check(coder, isfinite(*value), key);
}

void code_flag(Coder *coder, cJSON *object, const char *key, bool *value) {
    if (coder->reads) *value = cJSON_IsTrue(find(coder, object, key, cJSON_IsBool));
    if (!coder->reads && *value) add(coder, object, key, cJSON_CreateTrue());
}

static void add_bytes(Coder *coder, cJSON *parent, const char *key, const char *bytes,
                      size_t length) {
    Text escaped = {.pool = coder->pool};
    add_escaped(&escaped, bytes, length, "");
    if (checked(coder, escaped.characters))
        add(coder, parent, key, cJSON_CreateString(escaped.characters));
    pool_release(coder->pool, escaped.characters);
}

static const char *take_bytes(Coder *coder, const cJSON *item, size_t *length) {
    char *bytes = item ? checked(coder, pool_string(coder->pool, item->valuestring)) : NULL;
    *length = bytes ? unescape(bytes) : 0;
    return bytes;
}

void code_bytes(Coder *coder, cJSON *object, const char *key, const char **bytes, size_t *length) {
    if (coder->reads) *bytes = take_bytes(coder, find(coder, object, key, cJSON_IsString), length);
    if (!coder->reads && *bytes) add_bytes(coder, object, key, *bytes, *length);
}

void code_text(Coder *coder, cJSON *object, const char *key, const char **text) {
    code_bytes(coder, object, key, text, &(size_t){!coder->reads && *text ? strlen(*text) : 0});
}

void code_bits(Coder *coder, cJSON *object, const char *key, uint64_t *value) {
    if (!coder->reads) {
        Phrase digits = phrase("%llu", (unsigned long long)*value);
        if (*value) add(coder, object, key, cJSON_CreateString(digits.text));
        return;
    }
    const cJSON *item = find(coder, object, key, cJSON_IsString);
    char *end = NULL;
    *value = item ? strtoull(item->valuestring, &end, 10) : 0;
    code_check(coder, !end || !*end, key);
}

static unsigned place_among(Coder *coder, const cJSON *item, const char *key,
                            const char *const *names) {
    for (unsigned place = 0; cJSON_IsString(item) && names[place]; place++) {
        if (strcmp(item->valuestring, names[place]) == 0) return place;
    }
    code_check(coder, !item, key);
    return 0;
}

void code_choice(Coder *coder, cJSON *object, const char *key, unsigned *value,
                 const char *const *names) {
    if (coder->reads)
        *value = place_among(coder, find(coder, object, key, cJSON_IsString), key, names);
    if (!coder->reads && *value) add(coder, object, key, cJSON_CreateString(names[*value]));
}

// The list to read, or a new one to write if `has_some`; or NULL.
static cJSON *open_list(Coder *coder, cJSON *object, const char *key, bool has_some) {
    if (coder->reads) return find(coder, object, key, cJSON_IsArray);
    return has_some ? add(coder, object, key, cJSON_CreateArray()) : NULL;
}

void code_set(Coder *coder, cJSON *object, const char *key, int32_t *bits,
              const char *const *names) {
    cJSON *list = open_list(coder, object, key, *bits);
    for (const cJSON *item = list && coder->reads ? list->child : NULL; item; item = item->next)
        *bits |= 1 << place_among(coder, item, key, names);
    for (int bit = 0; list && !coder->reads && names[bit]; bit++) {
        if (*bits >> bit & 1) add(coder, list, NULL, cJSON_CreateString(names[bit]));
    }
}

// Zeros for the items of a list that is read.
static void *room_for(Coder *coder, const cJSON *list, const char *key, int32_t *count,
                      size_t item_bytes) {
    int32_t found = cJSON_GetArraySize(list);
    if (*count < 0) *count = found;
    if (!list) return NULL;
    code_check(coder, found == *count, key);
    return coder->status ? NULL : checked(coder, pool_zeros(coder->pool, found, item_bytes));
}

void code_texts(Coder *coder, cJSON *object, const char *key, const char ***texts, int32_t *count) {
    cJSON *list = open_list(coder, object, key, *texts && *count);
    if (coder->reads) *texts = room_for(coder, list, key, count, sizeof **texts);
    const cJSON *item = list ? list->child : NULL;
    for (int32_t i = 0; list && *texts && i < *count && !coder->status; i++) {
        if (!coder->reads) {
            add_bytes(coder, list, NULL, (*texts)[i], strlen((*texts)[i]));
            continue;
        }
        code_check(coder, cJSON_IsString(item), key);
        if (!item || coder->status) return;
        (*texts)[i] = take_bytes(coder, item, &(size_t){0});
        item = item->next;
    }
}

void code_reals(Coder *coder, cJSON *object, const char *key, double **reals, int32_t count) {
    cJSON *list = open_list(coder, object, key, *reals != NULL);
    if (coder->reads) *reals = room_for(coder, list, key, &count, sizeof **reals);
    const cJSON *item = list ? list->child : NULL;
    for (int32_t i = 0; list && *reals && i < count; i++) {
        if (!coder->reads) {
            add(coder, list, NULL, exact_number((*reals)[i]));
            continue;
        }
        (*reals)[i] = cJSON_GetNumberValue(item);
        code_check(coder, isfinite((*reals)[i]), key);
        item = item ? item->next : NULL;
    }
}

void code_object(Coder *coder, cJSON *object, const char *key, CodeItem *code, void *item) {
    cJSON *inner = coder->reads ? find(coder, object, key, cJSON_IsObject)
                                : add(coder, object, key, cJSON_CreateObject());
    if (!coder->status) code(coder, inner, item);
}

void *code_list(Coder *coder, cJSON *object, const char *key, CodeItem *code, void *items,
                int32_t *count, size_t item_bytes) {
    cJSON *list = open_list(coder, object, key, *count > 0), *item = NULL;
    if (coder->reads) *count = -1, items = room_for(coder, list, key, count, item_bytes);
    for (int32_t i = 0; list && items && i < *count && !coder->status; i++) {
        item = !coder->reads ? add(coder, list, NULL, cJSON_CreateObject())
               : item        ? item->next
                             : list->child;
        code_check(coder, cJSON_IsObject(item), key);
        if (!coder->status) code(coder, item, (char *)items + (size_t)i * item_bytes);
    }
    if (coder->status && coder->reads) *count = 0;
    return items;
}

gnn_status json_write(Pool *pool, CodeItem *code, const void *root, const char **json) {
    Coder coder = {pool, .reads = false};
    cJSON *object = checked(&coder, cJSON_CreateObject());
    if (object) code(&coder, object, (void *)root);
    char *text = coder.status ? NULL : checked(&coder, cJSON_PrintUnformatted(object));
    cJSON_Delete(object);
    if (text) *json = checked(&coder, pool_string(pool, text));
    cJSON_free(text);
    return coder.status;
}

gnn_status json_read(Pool *pool, CodeItem *code, const char *json, void *root) {
    Coder coder = {pool, .reads = true};
    errno = 0; // cJSON tells no cause
    cJSON *object = cJSON_ParseWithOpts(json, NULL, true);
    if (!object && errno == ENOMEM) return FAIL(pool->error, GNN_ERROR_MEMORY, "out of memory");
    if (cJSON_IsObject(object)) {
        code(&coder, object, root);
    } else {
        coder.status = FAIL(pool->error, GNN_ERROR_DATA, "it is not JSON");
    }
    cJSON_Delete(object);
    return coder.status;
}
