// A string that grows. A failure to grow is remembered, so a writer checks once, at the end.
#pragma once

#include "runtime/base/pool.h"

typedef struct Text {
    Pool *pool;
    char *characters;
    size_t length;
    gnn_status status;
} Text;

void text_add(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline const char *text_string(const Text *text) {
    return text->characters ? text->characters : "";
}

// A short string by value, for use inside the expression that asks for it.
typedef struct Phrase {
    char text[96];
} Phrase;

Phrase phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));
Phrase bytes_phrase(double bytes);                   // "1.5 MB"
Phrase shape_phrase(const int64_t *shape, int rank); // "[16, 7]"
