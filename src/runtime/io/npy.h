// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <stdio.h>

#include "kernels/dtype.h"
#include "runtime/base/pool.h"
#include "runtime/io/numbers.h"

enum { MAX_ARRAY_RANK = 8 };

// What an array is converted to as it is read.
typedef enum Element { AS_FLOAT, AS_DOUBLE, AS_INT32, AS_TEXT } Element;

typedef struct Array {
    void *data; // in C order; NULL for an array that is absent
    int rank;
    int64_t shape[MAX_ARRAY_RANK];
    int64_t count;
    NumberType stored;
} Array;

typedef struct ByteSource {
    gnn_status (*read)(void *state, void *bytes, size_t count); // all of them, or an error
    void *state;
    int64_t size;
} ByteSource;

gnn_status npy_read(Pool *pool, ByteSource source, Element element, Array *array);

void npy_write(FILE *file, Numbers matrix, int64_t rows, int32_t width);
