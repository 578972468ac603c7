#include "runtime/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void set_error(gnn_error *error, gnn_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

void name_subject(gnn_error *error, const char *subject) {
    gnn_error plain = *error;
    set_error(error, plain.status, "%s: %s", subject, plain.message);
}
