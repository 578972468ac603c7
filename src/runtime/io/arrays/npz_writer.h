// Writes a .npz archive without compression, which loads fastest.
#pragma once

#include "runtime/io/stream/staged_file.h"

typedef struct NpzWriter {
    const void *subject; // the caller's
    Pool *pool;
    StagedFile file;
    struct archive *zip;
} NpzWriter;

typedef struct Shape {
    int rank;
    int64_t rows, columns;
} Shape;

static inline Shape vector(int64_t count) {
    return (Shape){1, count, 1};
}

// A failure leaves an existing file as it was.
gnn_status npz_write(Pool *pool, const char *path, gnn_status (*write_arrays)(const NpzWriter *w),
                     const void *subject);

// Starts the array group/name, or name for a NULL group. The type is as NumPy writes it.
gnn_status npz_begin(const NpzWriter *w, const char *group, const char *name, const char *type,
                     Shape shape);
gnn_status npz_put(const NpzWriter *w, const void *bytes, size_t count);
