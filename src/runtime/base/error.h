#pragma once

#include "gnnrun.h"

// Fills in the error.
void set_error(gnn_error *error, gnn_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Calls set_error, as an expression whose value is the status.
#define FAIL(error, status, ...) (set_error(error, status, __VA_ARGS__), status)

// Puts "subject: " before the message.
void name_subject(gnn_error *error, const char *subject);

#define TRY(call)                          \
    do {                                   \
        gnn_status try_status = (call);    \
        if (try_status) return try_status; \
    } while (0)
