// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <stdio.h>

#include "kernels/dtype.h"
#include "runtime/io/arrays/numbers.h"
#include "runtime/io/stream/stream.h"

// What an array is converted to as it is read. AS_TEXT is one string. AS_STORED is int64_t for
// integers and booleans, double for floats, and char * for strings.
typedef enum Element { AS_FLOAT, AS_DOUBLE, AS_INT32, AS_TEXT, AS_STORED } Element;

typedef struct Array {
    void *data; // in C order; NULL for an array that is absent
    int rank;
    int64_t shape[MAX_ARRAY_RANK];
    int64_t count;
    NumberType stored;
} Array;

static inline bool holds_strings(const Array *array) {
    return array->stored.kind == 'S' || array->stored.kind == 'U';
}

// Reads the stream to its end.
gnn_status npy_read(Pool *pool, Stream *stream, Element element, Array *array);

// The same for a caller's array, whose bytes the stream reads. With `may_borrow`, reals that need
// no conversion stay where they are.
gnn_status npy_take(Pool *pool, Stream *stream, const gnn_item *item, Element element,
                    bool may_borrow, Array *array);

// Maps the array instead of reading it. The file must hold floats of the wanted size, little-endian
// and in C order.
gnn_status npy_map(Pool *pool, Stream *stream, Element element, Array *array);

// Turns rows into columns, in a matrix whose elements have this size.
gnn_status transpose_array(Pool *pool, Array *array, size_t element_bytes);
gnn_status from_fortran_order(Pool *pool, Array *array, size_t element_bytes); // of a matrix

enum { NPY_HEADER_BYTES = 128 };

// Writes the header of an array whose `type` is as NumPy writes it: "<f4". A scalar has the rank 0.
void npy_header(char header[NPY_HEADER_BYTES], const char *type, int rank, int64_t rows,
                int64_t columns);

void npy_write(FILE *file, Numbers matrix, int64_t rows, int32_t width);
