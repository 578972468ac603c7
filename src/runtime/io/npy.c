#include "runtime/io/npy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"

static const char MAGIC[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};

// The header is a Python dict, as in {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4)}.
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at) return "";
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static bool parse_shape(const char *text, Array *array) {
    if (*text++ != '(') return false;
    array->count = 1;
    for (array->rank = 0; *(text += strspn(text, " ,L")) != ')'; array->rank++) {
        char *end;
        int64_t size = strtoll(text, &end, 10);
        if (end == text || size < 0 || array->rank == MAX_ARRAY_RANK) return false;
        if (__builtin_mul_overflow(array->count, size, &array->count)) return false;
        array->shape[array->rank] = size;
        text = end;
    }
    return true;
}

static gnn_status parse_header(gnn_error *error, const char *header, Array *array, bool *fortran) {
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    *fortran = *order == 'T';
    if (!type[0] || !type[1] || (*order != 'T' && *order != 'F') ||
        !parse_shape(value_of(header, "shape"), array)) {
        return FAIL(error, GNN_ERROR_DATA, "its header is damaged");
    }
    if (type[1] == 'O') {
        return FAIL(error, GNN_ERROR_DATA,
                    "it holds pickled Python objects; save it as a plain array of numbers");
    }
    long bytes = strtol(type + 2, NULL, 10);
    array->stored =
        (NumberType){type[1], bytes > 0 && bytes < 1 << 20 ? (int)bytes : 0, *type == '>'};
    return GNN_OK;
}

static gnn_status read_header(Pool *pool, ByteSource *source, Array *array, bool *fortran) {
    unsigned char lead[8];
    TRY(source->read(source->state, lead, sizeof lead));
    if (memcmp(lead, MAGIC, sizeof MAGIC) != 0 || lead[6] < 1 || lead[6] > 3) {
        return FAIL(pool->error, GNN_ERROR_DATA, "it is not a NumPy array of version 1, 2 or 3");
    }
    uint32_t length = 0;
    size_t length_bytes = lead[6] == 1 ? 2 : 4;
    TRY(source->read(source->state, &length, length_bytes));
    if (length > MAX_NPY_HEADER_BYTES) {
        return FAIL(pool->error, GNN_ERROR_DATA, "its header is damaged");
    }
    char *header;
    TRY_ZEROS(pool, header, length + 1);
    TRY(source->read(source->state, header, length));
    TRY(parse_header(pool->error, header, array, fortran));
    pool_release(pool, header);
    source->size -= (int64_t)(sizeof lead + length_bytes + length);
    return GNN_OK;
}

static gnn_status store_ids(gnn_error *error, const double *numbers, size_t count, int32_t *ids) {
    for (size_t i = 0; i < count; i++) {
        bool fits = numbers[i] >= INT32_MIN && numbers[i] <= INT32_MAX;
        ids[i] = fits ? (int32_t)numbers[i] : 0;
        if (ids[i] == numbers[i]) continue;
        return FAIL(error, GNN_ERROR_DATA, "it holds %.15g, which is %s", numbers[i],
                    fits ? "not a whole number" : "out of range");
    }
    return GNN_OK;
}

static gnn_status store_floats(gnn_error *error, const double *numbers, size_t count,
                               float *floats) {
    for (size_t i = 0; i < count; i++) {
        floats[i] = (float)numbers[i];
        if (!isinf(floats[i]) || isinf(numbers[i])) continue;
        return FAIL(error, GNN_ERROR_DATA, "it holds %g, which is too large for a float32",
                    numbers[i]);
    }
    return GNN_OK;
}

static gnn_status read_numbers(gnn_error *error, ByteSource source, Element element, Array *array) {
    NumberType type = array->stored;
    size_t count = (size_t)array->count;
    char same_kind = element == AS_INT32 ? 'i' : 'f';
    if (element != AS_DOUBLE && type.kind == same_kind && type.bytes == 4 && !type.big_endian) {
        return source.read(source.state, array->data, count * 4);
    }
    enum { PIECE = 2048 };
    unsigned char raw[PIECE * 8];
    double numbers[PIECE];
    for (size_t done = 0; done < count; done += PIECE) {
        size_t piece = count - done < PIECE ? count - done : PIECE;
        TRY(source.read(source.state, raw, piece * (size_t)type.bytes));
        decode_numbers(type, raw, piece, numbers);
        if (element == AS_INT32) {
            TRY(store_ids(error, numbers, piece, (int32_t *)array->data + done));
        } else if (element == AS_DOUBLE) {
            memcpy((double *)array->data + done, numbers, piece * sizeof *numbers);
        } else {
            TRY(store_floats(error, numbers, piece, (float *)array->data + done));
        }
    }
    return GNN_OK;
}

static gnn_status to_c_order(Pool *pool, size_t element_bytes, Array *array) {
    if (array->rank != 2) return GNN_OK; // callers take no higher rank
    char *moved;
    TRY_POOL(moved, pool_array(pool, array->count, element_bytes));
    size_t rows = (size_t)array->shape[0], columns = (size_t)array->shape[1];
    for (size_t r = 0; columns && r < rows; r++) {
        for (size_t c = 0; c < columns; c++) {
            memcpy(moved + (r * columns + c) * element_bytes,
                   (const char *)array->data + (c * rows + r) * element_bytes, element_bytes);
        }
    }
    pool_release(pool, array->data);
    array->data = moved;
    return GNN_OK;
}

// Notes are shown on a terminal, so all but printable ASCII becomes a question mark.
static gnn_status read_text(Pool *pool, ByteSource source, Array *array) {
    char *text;
    TRY_ZEROS(pool, text, array->stored.bytes + 1);
    for (int i = 0; i < array->stored.bytes; i++) {
        uint32_t code = 0;
        TRY(source.read(source.state, &code, array->stored.kind == 'U' ? 4 : 1));
        text[i] = (char)(code == 0 || (code >= ' ' && code <= '~') ? code : '?');
    }
    array->data = text;
    return GNN_OK;
}

gnn_status npy_read(Pool *pool, ByteSource source, Element element, Array *array) {
    bool fortran;
    TRY(read_header(pool, &source, array, &fortran));
    NumberType type = array->stored;
    if (element == AS_TEXT) {
        if (array->count == 1 && (type.kind == 'S' || type.kind == 'U')) {
            return read_text(pool, source, array);
        }
        return FAIL(pool->error, GNN_ERROR_DATA, "it must be one string");
    }
    if (!is_readable(type)) {
        return FAIL(pool->error, GNN_ERROR_DATA, "it must hold booleans, integers or floats");
    }
    int64_t bytes;
    if (__builtin_mul_overflow(array->count, type.bytes, &bytes) || bytes != source.size) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "it is damaged: its header promises the shape %s, but %lld bytes follow",
                    shape_phrase(array->shape, array->rank).text, (long long)source.size);
    }
    size_t element_bytes = element == AS_DOUBLE ? sizeof(double) : sizeof(float);
    TRY_POOL(array->data, pool_array(pool, array->count, element_bytes));
    TRY(read_numbers(pool->error, source, element, array));
    return fortran ? to_c_order(pool, element_bytes, array) : GNN_OK;
}

void npy_write(FILE *file, Numbers matrix, int64_t rows, int32_t width) {
    enum { HEADER_BYTES = 118 }; // with the 10 before it, a multiple of 64
    Phrase header = phrase("{'descr': '<f%d', 'fortran_order': False, 'shape': (%lld, %d), }",
                           (int)dtype_bytes(matrix.dtype), (long long)rows, width);
    fwrite(MAGIC, 1, sizeof MAGIC, file);
    fprintf(file, "%c%c%c%c%-*s\n", 1, 0, HEADER_BYTES, 0, HEADER_BYTES - 1, header.text);
    fwrite(matrix.data, dtype_bytes(matrix.dtype), (size_t)rows * (size_t)width, file);
}
