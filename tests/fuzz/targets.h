// What the fuzzers try on an input. A fault ends the process.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/allocator.h"

typedef struct Bytes {
    const char *data;
    size_t count;
} Bytes;

// They return whether the input was accepted. The first four take the files of folder.h.
bool fuzz_dataset(Bytes input, gnn_error *error);
bool fuzz_weights(Bytes input, gnn_error *error);
bool fuzz_checkpoint(Bytes input, gnn_error *error);
bool fuzz_pairs(Bytes input, gnn_error *error);
bool fuzz_schema(Bytes input, gnn_error *error);
bool fuzz_options(Bytes input, gnn_error *error);

// Small, so that a file that claims much is refused at once.
enum { MEMORY_LIMIT = 8 << 20 };

// From guarded_memory.c: for pools, whose slack hides a short overrun from AddressSanitizer.
extern const Allocator guarded_allocator;

#define REQUIRE(condition, detail)                                                        \
    do {                                                                                  \
        if (condition) break;                                                             \
        fprintf(stderr, "%s:%d: %s fails: %s\n", __FILE__, __LINE__, #condition, detail); \
        abort();                                                                          \
    } while (0)

// Every refusal must say why.
static inline bool succeeded(gnn_status status, const gnn_error *error) {
    REQUIRE(!status || (error->status == status && *error->message), error->message);
    return !status;
}
