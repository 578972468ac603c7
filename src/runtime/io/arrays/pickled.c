// The classes that a pickle may name, and the functions that read unpickled values.
#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/io/arrays/pickle.h"

// A module stands for those inside it too, since NumPy and SciPy have moved their classes about.
static const KnownClass KNOWN[] = {
    {"collections", "OrderedDict", .made = MAKES_DICT},
    {"collections", "defaultdict", .made = MAKES_DICT},
    {"collections", "Counter", .made = MAKES_OTHER},
    {"builtins", "dict", .made = MAKES_DICT},
    {"builtins", "list", .made = MAKES_LIST},
    {"builtins", "set", .made = MAKES_FIRST_ARGUMENT},
    {"builtins", "bytes", .made = MAKES_BYTES},
    {"builtins", "object", .made = MAKES_OTHER},
    {"_codecs", "encode", .made = MAKES_BYTES},
    {"copy_reg", "_reconstructor", .made = MAKES_INSTANCE},
    {"copyreg", "_reconstructor", .made = MAKES_INSTANCE},
    {"argparse", "Namespace", .made = MAKES_OTHER},
    {"builtins", "frozenset", .made = MAKES_OTHER},
    {"builtins", "range", .made = MAKES_OTHER},
    {"builtins", "xrange", .made = MAKES_OTHER},
    {"collections", "deque", .made = MAKES_LIST},
    {"datetime", "datetime", .made = MAKES_OTHER},
    {"datetime", "date", .made = MAKES_OTHER},
    {"datetime", "time", .made = MAKES_OTHER},
    {"datetime", "timedelta", .made = MAKES_OTHER},
    {"datetime", "timezone", .made = MAKES_OTHER},
    {"decimal", "Decimal", .made = MAKES_OTHER},
    {"builtins", "complex", .made = MAKES_OTHER},
    {"builtins", "slice", .made = MAKES_OTHER},
    {"types", "SimpleNamespace", .made = MAKES_OTHER},
    {"pathlib", "PosixPath", .made = MAKES_OTHER},
    {"pathlib", "WindowsPath", .made = MAKES_OTHER},
    {"torch", "TorchVersion", .made = MAKES_OTHER},
    {"numpy", "_reconstruct", .made = MAKES_ARRAY},
    {"numpy", "_frombuffer", .made = MAKES_ARRAY_FROM_BUFFER},
    {"numpy", "dtype", .made = MAKES_NUMPY_TYPE},
    {"numpy", "ndarray", .made = MAKES_OTHER},
    {"numpy", "matrix", .made = MAKES_OTHER},
    {"numpy", "scalar", .made = MAKES_OTHER},
    {"scipy.sparse", "csr_matrix", .made = MAKES_CSR},
    {"scipy.sparse", "csr_array", .made = MAKES_CSR},
    {"torch._utils", "_rebuild_tensor", .made = MAKES_TENSOR},
    {"torch._utils", "_rebuild_tensor_v2", .made = MAKES_TENSOR},
    {"torch._utils", "_rebuild_tensor_v3", .made = MAKES_TENSOR},
    {"torch._utils", "_rebuild_parameter", .made = MAKES_FIRST_ARGUMENT},
    {"torch._utils", "_rebuild_parameter_with_state", .made = MAKES_FIRST_ARGUMENT},
    {"torch", "Size", .made = MAKES_FIRST_ARGUMENT},
    {"torch", "device", .made = MAKES_OTHER},
    {"torch", "DoubleStorage", MAKES_TORCH_TYPE, {'f', 8, false}},
    {"torch", "FloatStorage", MAKES_TORCH_TYPE, {'f', 4, false}},
    {"torch", "HalfStorage", MAKES_TORCH_TYPE, {'f', 2, false}},
    {"torch", "BFloat16Storage", MAKES_TORCH_TYPE, {'B', 2, false}},
    {"torch", "LongStorage", MAKES_TORCH_TYPE, {'i', 8, false}},
    {"torch", "IntStorage", MAKES_TORCH_TYPE, {'i', 4, false}},
    {"torch", "ShortStorage", MAKES_TORCH_TYPE, {'i', 2, false}},
    {"torch", "CharStorage", MAKES_TORCH_TYPE, {'i', 1, false}},
    {"torch", "ByteStorage", MAKES_TORCH_TYPE, {'u', 1, false}},
    {"torch", "UntypedStorage", MAKES_TORCH_TYPE, {'u', 1, false}},
    {"torch", "BoolStorage", MAKES_TORCH_TYPE, {'b', 1, false}},
    {"torch", "float64", MAKES_TORCH_TYPE, {'f', 8, false}},
    {"torch", "float32", MAKES_TORCH_TYPE, {'f', 4, false}},
    {"torch", "float16", MAKES_TORCH_TYPE, {'f', 2, false}},
    {"torch", "bfloat16", MAKES_TORCH_TYPE, {'B', 2, false}},
    {"torch", "int64", MAKES_TORCH_TYPE, {'i', 8, false}},
    {"torch", "int32", MAKES_TORCH_TYPE, {'i', 4, false}},
    {"torch", "int16", MAKES_TORCH_TYPE, {'i', 2, false}},
    {"torch", "int8", MAKES_TORCH_TYPE, {'i', 1, false}},
    {"torch", "uint64", MAKES_TORCH_TYPE, {'u', 8, false}},
    {"torch", "uint32", MAKES_TORCH_TYPE, {'u', 4, false}},
    {"torch", "uint16", MAKES_TORCH_TYPE, {'u', 2, false}},
    {"torch", "uint8", MAKES_TORCH_TYPE, {'u', 1, false}},
    {"torch", "bool", MAKES_TORCH_TYPE, {'b', 1, false}},
    {"torch", "float8_e4m3fn", MAKES_TORCH_TYPE, {'4', 1, false}},
    {"torch", "float8_e5m2", MAKES_TORCH_TYPE, {'5', 1, false}},
};

bool is_kind(const Pickled *value, PickledKind kind) {
    return value && value->kind == kind;
}

bool is_made(const Pickled *value, Made made) {
    return (is_kind(value, PICKLED_OBJECT) || is_kind(value, PICKLED_CLASS)) &&
           value->known->made == made;
}

bool is_string(const Pickled *value, const char *text) {
    return is_kind(value, PICKLED_STRING) && (size_t)value->count == strlen(text) &&
           memcmp(value->bytes, text, (size_t)value->count) == 0;
}

static Phrase phrase_of(const Pickled *value) {
    if (!is_kind(value, PICKLED_STRING)) return phrase("?");
    Phrase text = phrase("%.*s", value->count < 90 ? (int)value->count : 90, value->bytes);
    make_printable(text.text);
    return text;
}

gnn_status find_class(gnn_error *error, const Pickled *module, const Pickled *name,
                      const KnownClass **known) {
    Phrase inside = is_string(module, "__builtin__") ? phrase("builtins.")
                                                     : phrase("%s.", phrase_of(module).text);
    for (*known = KNOWN; *known < KNOWN + COUNT(KNOWN); ++*known) {
        Phrase outer = phrase("%s.", (*known)->module);
        if (is_string(name, (*known)->name) &&
            strncmp(inside.text, outer.text, strlen(outer.text)) == 0)
            return GNN_OK;
    }
    return FAIL(
        error, GNN_ERROR_DATA,
        "its pickle names %s.%s, which is not among the classes of plain data that gnnrun reads",
        phrase_of(module).text, phrase_of(name).text);
}

Pickled *item_at(const Pickled *value, int64_t index) {
    bool has_items = is_kind(value, PICKLED_LIST) || is_kind(value, PICKLED_OBJECT) ||
                     is_kind(value, PICKLED_REFERENCE);
    return has_items && index < value->count ? value->items[index] : NULL;
}

Pickled *value_for(const Pickled *dict, const char *key) {
    for (int64_t i = 0; is_kind(dict, PICKLED_DICT) && i < dict->count; i += 2) {
        if (is_string(dict->items[i], key)) return dict->items[i + 1];
    }
    return NULL;
}

bool read_sizes(const Pickled *list, int64_t sizes[MAX_ARRAY_RANK], int *rank) {
    if (!is_kind(list, PICKLED_LIST) || list->count > MAX_ARRAY_RANK) return false;
    for (*rank = 0; *rank < list->count; ++*rank) {
        const Pickled *size = list->items[*rank];
        if (size->kind != PICKLED_INTEGER || size->integer < 0 || size->integer > INT64_C(1) << 40)
            return false;
        sizes[*rank] = size->integer;
    }
    return true;
}

static NumberType numpy_type(const Pickled *dtype) {
    if (!is_made(dtype, MAKES_NUMPY_TYPE)) return (NumberType){0};
    Phrase code = phrase_of(item_at(dtype, 0));
    bool is_plain = strlen(code.text) == 2 && strchr("fiub", code.text[0]);
    return (NumberType){code.text[0], is_plain ? code.text[1] - '0' : 0,
                        is_string(item_at(dtype->state, 1), ">")};
}

gnn_status pickled_array(Pool *pool, const Pickled *value, Array *array) {
    const Pickled *shape = NULL, *dtype = NULL, *data = NULL;
    bool fortran = false;
    if (is_made(value, MAKES_ARRAY)) {
        const Pickled *state = value->state, *order = item_at(state, 3);
        shape = item_at(state, 1), dtype = item_at(state, 2), data = item_at(state, 4);
        fortran = is_kind(order, PICKLED_INTEGER) && order->integer;
    } else if (is_made(value, MAKES_ARRAY_FROM_BUFFER)) {
        data = item_at(value, 0), dtype = item_at(value, 1), shape = item_at(value, 2);
        fortran = is_string(item_at(value, 3), "F");
    }
    *array = (Array){.shape = {1, 1}, .stored = numpy_type(dtype)};
    if (!is_readable(array->stored) || !read_sizes(shape, array->shape, &array->rank) ||
        array->rank > 2 || !(is_kind(data, PICKLED_STRING) || is_kind(data, PICKLED_BYTES)) ||
        __builtin_mul_overflow(array->shape[0], array->shape[1], &array->count) ||
        array->count != data->count / array->stored.bytes) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "it must hold a NumPy vector or matrix of numbers");
    }
    TRY_POOL(array->data, pool_array(pool, array->count, sizeof(double)));
    decode_numbers(array->stored, (const unsigned char *)data->bytes, (size_t)array->count,
                   array->data);
    return fortran && array->rank == 2 ? from_fortran_order(pool, array, sizeof(double)) : GNN_OK;
}
