// Python's pickles, read as data. Nothing is called: a known constructor only labels its arguments.
#pragma once

#include "runtime/io/arrays/npy.h"

typedef enum PickledKind {
    PICKLED_NONE,
    PICKLED_INTEGER, // or a boolean
    PICKLED_FLOAT,
    PICKLED_STRING,
    PICKLED_BYTES,
    PICKLED_LIST, // or a tuple, or a set
    PICKLED_DICT,
    PICKLED_CLASS,
    PICKLED_OBJECT,
    PICKLED_REFERENCE, // to something outside the pickle; its one item says what
} PickledKind;

// What a known class or function makes.
typedef enum Made {
    MAKES_DICT,
    MAKES_LIST,
    MAKES_BYTES,
    MAKES_FIRST_ARGUMENT, // a wrapper, such as torch's Parameter
    MAKES_INSTANCE,       // of its first argument
    MAKES_ARRAY,
    MAKES_ARRAY_FROM_BUFFER,
    MAKES_NUMPY_TYPE,
    MAKES_CSR,
    MAKES_TENSOR,
    MAKES_TORCH_TYPE, // a storage class, or a dtype
    MAKES_OTHER,      // harmless, and of no use here
} Made;

typedef struct KnownClass {
    const char *module, *name;
    Made made;
    NumberType type; // of MAKES_TORCH_TYPE
} KnownClass;

typedef struct Pickled Pickled;
struct Pickled {
    PickledKind kind;
    int64_t count; // of the items or the bytes. A dict's items are a key and its value in turn.
    union {
        int64_t integer;
        double real;
        const char *bytes; // not ended by a zero
        Pickled **items;   // an object's are its arguments
    };
    const KnownClass *known;
    Pickled *state;
};

typedef struct Unpickled {
    Pickled *root;
    Pickled references; // a list of every PICKLED_REFERENCE in the pickle
} Unpickled;

// Reads one pickle, and moves `*at` past it. The result points into the bytes.
gnn_status unpickle(Pool *pool, const char **at, const char *end, Unpickled *result);

// From pickled.c. The look-ups accept NULL, and return NULL for what is not there.

// find_class fails for a class that is not known, and names it in the message.
gnn_status find_class(gnn_error *error, const Pickled *module, const Pickled *name,
                      const KnownClass **known);

bool is_kind(const Pickled *value, PickledKind kind);
bool is_made(const Pickled *value, Made made);
bool is_string(const Pickled *value, const char *text);
Pickled *item_at(const Pickled *value, int64_t index); // of a list, an object or a reference
Pickled *value_for(const Pickled *dict, const char *key);
bool read_sizes(const Pickled *list, int64_t sizes[MAX_ARRAY_RANK], int *rank);

// Converts a pickled NumPy vector or matrix to doubles in C order.
gnn_status pickled_array(Pool *pool, const Pickled *value, Array *array);
