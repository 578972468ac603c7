#include "runtime/io/arrays/npy.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"

static const char MAGIC[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};

// The header is a Python dict, as in {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4)}.
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at) return "";
    at += strlen(key);
    return at + strspn(at, "'\": \t\r\n");
}

static bool parse_shape(const char *text, Array *array) {
    if (*text++ != '(') return false;
    array->count = 1;
    for (array->rank = 0; *(text += strspn(text, " \t\r\n,L")) != ')'; array->rank++) {
        char *end;
        int64_t size = strtoll(text, &end, 10);
        if (end == text || size < 0) return false;
        if (__builtin_mul_overflow(array->count, size, &array->count)) return false;
        if (array->rank < MAX_ARRAY_RANK) array->shape[array->rank] = size;
        text = end;
    }
    return true;
}

static gnn_status parse_type(gnn_error *error, const char *type, Array *array) {
    bool big_endian = *type == '>';
    type += strchr("<>=|", *type) != NULL; // without one, the order is the machine's
    if (*type == 'O') {
        return FAIL(error, GNN_ERROR_DATA,
                    "it holds pickled Python objects; save it as a plain array of numbers");
    }
    long bytes = strtol(type + 1, NULL, 10);
    array->stored = (NumberType){*type, bytes > 0 && bytes < 1 << 20 ? (int)bytes : 0, big_endian};
    return GNN_OK;
}

static gnn_status parse_header(gnn_error *error, const char *header, Array *array, bool *fortran) {
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    *fortran = *order == 'T';
    if (!type[0] || !type[1] || (*order != 'T' && *order != 'F') ||
        !parse_shape(value_of(header, "shape"), array)) {
        return FAIL(error, GNN_ERROR_DATA, "its header is damaged");
    }
    if (array->rank > MAX_ARRAY_RANK)
        return FAIL(error, GNN_ERROR_DATA, "it has over the limit of %d axes", MAX_ARRAY_RANK);
    return parse_type(error, type, array);
}

static gnn_status read_header(Pool *pool, Stream *stream, Array *array, bool *fortran) {
    unsigned char lead[8];
    TRY(stream_read_exactly(stream, lead, sizeof lead));
    if (memcmp(lead, MAGIC, sizeof MAGIC) != 0 || lead[6] < 1 || lead[6] > 3) {
        return FAIL(pool->error, GNN_ERROR_DATA, "it is not a NumPy array of version 1, 2 or 3");
    }
    uint32_t length = 0;
    size_t length_bytes = lead[6] == 1 ? 2 : 4;
    TRY(stream_read_exactly(stream, &length, length_bytes));
    if (length > MAX_NPY_HEADER_BYTES) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "its header is damaged, or over the limit of %d KiB",
                    MAX_NPY_HEADER_BYTES >> 10);
    }
    char *header;
    TRY_ZEROS(pool, header, length + 1);
    TRY(stream_read_exactly(stream, header, length));
    TRY(parse_header(pool->error, header, array, fortran));
    pool_release(pool, header);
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

// Those of 64 bits come from `raw`, since a double would round them.
static gnn_status store_long_ids(gnn_error *error, NumberType type, const unsigned char *raw,
                                 const double *numbers, size_t count, int64_t *ids) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (type.bytes == 8) memcpy(&bits, raw + 8 * i, sizeof bits);
        ids[i] = type.bytes < 8 ? (int64_t)numbers[i]
                                : (int64_t)(type.big_endian ? __builtin_bswap64(bits) : bits);
        if (ids[i] < 0 && type.kind == 'u')
            return FAIL(error, GNN_ERROR_DATA, "it holds %.15g, which is out of range", numbers[i]);
    }
    return GNN_OK;
}

static size_t bytes_of(Element element) {
    return element == AS_DOUBLE || element == AS_STORED ? 8 : 4;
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

static gnn_status read_numbers(gnn_error *error, Stream *stream, Element element, Array *array) {
    NumberType type = array->stored;
    size_t count = (size_t)array->count;
    if (element == AS_STORED && type.kind == 'f') element = AS_DOUBLE;
    bool is_real = element == AS_FLOAT || element == AS_DOUBLE;
    if (type.kind == (is_real ? 'f' : 'i') && (size_t)type.bytes == bytes_of(element) &&
        !type.big_endian)
        return stream_read_exactly(stream, array->data, count * bytes_of(element));
    enum { PIECE = 2048 };
    unsigned char raw[PIECE * 8];
    double numbers[PIECE];
    for (size_t done = 0; done < count; done += PIECE) {
        size_t piece = count - done < PIECE ? count - done : PIECE;
        TRY(stream_read_exactly(stream, raw, piece * (size_t)type.bytes));
        decode_numbers(type, raw, piece, numbers);
        if (element == AS_INT32) {
            TRY(store_ids(error, numbers, piece, (int32_t *)array->data + done));
        } else if (element == AS_STORED) {
            TRY(store_long_ids(error, type, raw, numbers, piece, (int64_t *)array->data + done));
        } else if (element == AS_DOUBLE) {
            memcpy((double *)array->data + done, numbers, piece * sizeof *numbers);
        } else {
            TRY(store_floats(error, numbers, piece, (float *)array->data + done));
        }
    }
    return GNN_OK;
}

gnn_status transpose_array(Pool *pool, Array *array, size_t element_bytes) {
    char *moved;
    TRY_POOL(moved, pool_array(pool, array->count, element_bytes));
    size_t rows = (size_t)array->shape[1], columns = (size_t)array->shape[0];
    for (size_t r = 0; columns && r < rows; r++) {
        for (size_t c = 0; c < columns; c++) {
            memcpy(moved + (r * columns + c) * element_bytes,
                   (const char *)array->data + (c * rows + r) * element_bytes, element_bytes);
        }
    }
    pool_release(pool, array->data);
    array->data = moved;
    array->shape[0] = (int64_t)rows;
    array->shape[1] = (int64_t)columns;
    return GNN_OK;
}

gnn_status from_fortran_order(Pool *pool, Array *array, size_t element_bytes) {
    int64_t rows = array->shape[0];
    array->shape[0] = array->shape[1];
    array->shape[1] = rows;
    return transpose_array(pool, array, element_bytes);
}

// Writes at most four bytes for each character, and a zero. Returns what follows that, or NULL
// if a zero is not padding: NumPy keeps such a one, so strings that differ after it are not equal.
static char *decode_string(NumberType type, const unsigned char *raw, char *text) {
    bool has_ended = false;
    for (int i = 0; i < type.bytes; i++) {
        uint32_t code = raw[i];
        if (type.kind == 'U') memcpy(&code, raw + 4 * (size_t)i, sizeof code);
        if (type.kind == 'U' && type.big_endian) code = __builtin_bswap32(code);
        if (code && has_ended) return NULL;
        has_ended = !code;
        if (has_ended) continue;
        char bytes[MB_LEN_MAX] = {(char)code};
        size_t length = type.kind == 'U' ? c32rtomb(bytes, code, &(mbstate_t){0}) : 1;
        if (length > 4) length = 1, *bytes = '?';
        text = (char *)memcpy(text, bytes, length) + length;
    }
    *text = '\0';
    return text + 1;
}

static gnn_status read_strings(Pool *pool, Stream *stream, size_t stored_bytes, Array *array) {
    unsigned char *raw;
    TRY_ARRAY(pool, raw, (int64_t)stored_bytes);
    char **strings, *text;
    TRY_POOL(text, pool_array(pool, array->count, stored_bytes + 1));
    TRY_ARRAY(pool, strings, array->count);
    array->data = strings;
    for (int64_t i = 0; i < array->count; i++) {
        TRY(stream_read_exactly(stream, raw, stored_bytes));
        strings[i] = text;
        text = decode_string(array->stored, raw, text);
        if (!text) return FAIL(pool->error, GNN_ERROR_DATA, "a string has a zero byte inside it");
    }
    pool_release(pool, raw);
    return GNN_OK;
}

static gnn_status check_type(gnn_error *error, Element element, const Array *array) {
    if (element == AS_TEXT && (array->count != 1 || !holds_strings(array)))
        return FAIL(error, GNN_ERROR_DATA, "it must be one string");
    // They would take no room in the file, and much in memory.
    if (holds_strings(array) && !array->stored.bytes && array->count > 1)
        return FAIL(error, GNN_ERROR_DATA, "its header is damaged: its strings have no length");
    if (is_readable(array->stored) ||
        (holds_strings(array) && element >= AS_TEXT && array->rank <= 2))
        return GNN_OK;
    return FAIL(error, GNN_ERROR_DATA, "it must hold booleans, integers or floats");
}

static gnn_status check_size(gnn_error *error, int64_t left, int64_t each, Element element,
                             const Array *array) {
    int64_t bytes;
    Phrase shape = shape_phrase(array->shape, array->rank);
    if (__builtin_mul_overflow(array->count, each, &bytes) || (left >= 0 && bytes != left)) {
        return FAIL(
            error, GNN_ERROR_DATA,
            "it is damaged or cut short: its header promises the shape %s, but %lld bytes follow",
            shape.text, (long long)left);
    }
    if (element == AS_FLOAT || element == AS_DOUBLE || array->count <= 3 * (int64_t)MAX_ENTRIES)
        return GNN_OK;
    return FAIL(error, GNN_ERROR_DATA, "its shape, %s, is over the limit of %d edges", shape.text,
                MAX_ENTRIES);
}

static gnn_status read_elements(Pool *pool, Stream *stream, Element element, Array *array) {
    TRY(check_type(pool->error, element, array));
    int64_t each = (int64_t)array->stored.bytes * (array->stored.kind == 'U' ? 4 : 1);
    TRY(check_size(pool->error, stream_left(stream), each, element, array));
    if (holds_strings(array)) {
        TRY(read_strings(pool, stream, (size_t)each, array));
    } else {
        TRY_POOL(array->data, pool_array(pool, array->count, bytes_of(element)));
        TRY(read_numbers(pool->error, stream, element, array));
    }
    TRY(stream_expect_end(stream));
    if (element == AS_TEXT) {
        array->data = *(char **)array->data;
        make_printable(array->data);
    }
    return GNN_OK;
}

static bool is_stored_as(NumberType type, Element real) {
    return type.kind == 'f' && (size_t)type.bytes == bytes_of(real) && !type.big_endian;
}

gnn_status npy_take(Pool *pool, Stream *stream, const gnn_item *item, Element element,
                    bool may_borrow, Array *array) {
    if (item->rank > MAX_ARRAY_RANK)
        return FAIL(pool->error, GNN_ERROR_DATA, "it has over the limit of %d axes",
                    MAX_ARRAY_RANK);
    for (array->count = 1, array->rank = 0; array->rank < item->rank; array->rank++) {
        int64_t size = array->shape[array->rank] = item->shape[array->rank];
        if (size < 0 || __builtin_mul_overflow(array->count, size, &array->count))
            return FAIL(pool->error, GNN_ERROR_USAGE, "its shape is out of range");
    }
    TRY(parse_type(pool->error, item->type, array));
    if (!may_borrow || !array->count || !is_stored_as(array->stored, element) ||
        (uintptr_t)item->data % bytes_of(element))
        return read_elements(pool, stream, element, array);
    TRY(check_size(pool->error, stream_left(stream), array->stored.bytes, element, array));
    array->data = (void *)item->data;
    return GNN_OK;
}

gnn_status npy_read(Pool *pool, Stream *stream, Element element, Array *array) {
    bool fortran;
    TRY(read_header(pool, stream, array, &fortran));
    TRY(read_elements(pool, stream, element, array));
    if (!fortran || array->rank != 2 || element == AS_TEXT)
        return GNN_OK; // callers take no higher rank
    return from_fortran_order(pool, array, bytes_of(element));
}

gnn_status npy_map(Pool *pool, Stream *stream, Element element, Array *array) {
    bool fortran;
    int64_t size;
    int file = stream_descriptor(stream, &size);
    if (file < 0) {
        return FAIL(
            pool->error, GNN_ERROR_DATA,
            "it is inside an archive, and cannot be mapped; unzip that, and name the folder");
    }
    TRY(read_header(pool, stream, array, &fortran));
    TRY(check_size(pool->error, stream_left(stream), array->stored.bytes, element, array));
    size_t bytes = (size_t)stream_left(stream), offset = (size_t)size - bytes;
    if (!is_stored_as(array->stored, element) || fortran || offset % 64) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "to be mapped, it must be saved as numpy.save(path, numpy.ascontiguousarray(x, "
                    "'<f%zu'))",
                    bytes_of(element));
    }
    TRY_POOL(array->data, pool_map(pool, file, offset, bytes, false));
    return GNN_OK;
}

void npy_header(char header[NPY_HEADER_BYTES], const char *type, int rank, int64_t rows,
                int64_t columns) {
    enum { LEAD = sizeof MAGIC + 4 };
    Phrase shape = rank == 2 ? phrase("%lld, %lld", (long long)rows, (long long)columns)
                   : rank    ? phrase("%lld,", (long long)rows)
                             : phrase("%s", "");
    Phrase text =
        phrase("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", type, shape.text);
    snprintf(header, NPY_HEADER_BYTES, "%.6s%c%c%c%c%-*s", MAGIC, 1, 0, NPY_HEADER_BYTES - LEAD, 0,
             NPY_HEADER_BYTES - LEAD - 1, text.text);
    header[NPY_HEADER_BYTES - 1] = '\n';
}

void npy_write(FILE *file, Numbers matrix, int64_t rows, int32_t width) {
    char header[NPY_HEADER_BYTES];
    npy_header(header, matrix.dtype == DTYPE_F64 ? "<f8" : "<f4", 2, rows, width);
    fwrite(header, 1, sizeof header, file);
    fwrite(matrix.data, dtype_bytes(matrix.dtype), (size_t)rows * (size_t)width, file);
}
