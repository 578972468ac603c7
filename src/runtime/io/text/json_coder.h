// Moves a struct's fields to JSON or from it, so that one function both writes and reads a format.
// A failure is remembered, and makes later calls do nothing. A field that is 0 or NULL is left out.
#pragma once

#include <cJSON.h>
#include <stdbool.h>

#include "runtime/base/text.h"

typedef struct Coder {
    Pool *pool; // for what is read
    bool reads;
    gnn_status status;
} Coder;

typedef void CodeItem(Coder *coder, cJSON *object, void *item);

// These run `code` on the root object.
gnn_status json_write(Pool *pool, CodeItem *code, const void *root, const char **json);
gnn_status json_read(Pool *pool, CodeItem *code, const char *json, void *root);

// Fails unless the condition holds, with a message that this key does not fit.
void code_check(Coder *coder, bool holds, const char *key);

void code_int(Coder *coder, cJSON *object, const char *key, int32_t *value, int32_t least,
              int32_t most);
void code_real(Coder *coder, cJSON *object, const char *key, double *value);
void code_flag(Coder *coder, cJSON *object, const char *key, bool *value);
void code_bits(Coder *coder, cJSON *object, const char *key, uint64_t *value); // as a text
void code_text(Coder *coder, cJSON *object, const char *key, const char **text);
void code_bytes(Coder *coder, cJSON *object, const char *key, const char **bytes, size_t *length);

// Codes an enum as its name. The array `names` ends with NULL.
void code_choice(Coder *coder, cJSON *object, const char *key, unsigned *value,
                 const char *const *names);

// Codes a set of bits as a list of the names of those that are set.
void code_set(Coder *coder, cJSON *object, const char *key, int32_t *bits,
              const char *const *names);

// A list that is read must have `*count` items. If `*count` is -1, it is set from the list instead.
void code_texts(Coder *coder, cJSON *object, const char *key, const char ***texts, int32_t *count);
void code_reals(Coder *coder, cJSON *object, const char *key, double **reals, int32_t count);

void code_object(Coder *coder, cJSON *object, const char *key, CodeItem *code, void *item);

// Codes a list of objects. Returns `items` when writing, and a new array when reading.
void *code_list(Coder *coder, cJSON *object, const char *key, CodeItem *code, void *items,
                int32_t *count, size_t item_bytes);
