// The operations, and what the kernels need to know of each. It all comes from op_table.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum Op {
#define OPERATION(op, ...) OP_##op,
#include "kernels/op_table.h"
    OP_COUNT
} Op;

enum { MAX_OP_INPUTS = 4 };

typedef enum OpClass {
    CLASS_LEAF,
    CLASS_VIEW, // names memory that another node owns
    CLASS_MARK,
    CLASS_BETWEEN_RANKS,
    CLASS_ELEMENTWISE,
    CLASS_LINKED, // follows its node's link
    CLASS_UPDATE,
    CLASS_OTHER,
} OpClass;

enum {
    IS_METHOD = 1 << 0,  // of tensors, under its script name and without arguments
    KEEPS_ZERO = 1 << 1, // f(0) is 0, so it may be applied to a sparse matrix's values
    // Its gradient is finite wherever its inputs are, so it may move from the edges to the nodes:
    // one without edges still gets a gradient of 0.
    HAS_BOUNDED_GRADIENT = 1 << 2,
    IS_PRODUCT = 1 << 3,
    SUMS_OVER_ROWS = 1 << 4,
    IS_AGGREGATE = 1 << 5,
    IS_SCORE = 1 << 6,
    IS_SOFTMAX = 1 << 7, // so its step runs over a link's rows, but writes its entries
    IS_OPTIMIZER = 1 << 8,
    READS_NO_BF16 = 1 << 9,
    WRITES_NO_BF16 = 1 << 10,
    DRAWS = 1 << 11, // random numbers, from a stream of its own
    MIXES_ALL_ROWS = 1 << 12,
    READS_LINK_ENTRY = 1 << 13,
    IS_ATTENTION = 1 << 14,
    BY_EDGE_TYPE = 1 << 15,
    IS_COSTLY = 1 << 16,       // an element takes many instructions
    TILES_ON_DEVICE = 1 << 17, // as all elementwise operations do; see cuda/row_steps.cuh
    UPDATES_ROWS = 1 << 18,    // of a parameter, which its link names
};

// The variants of a product or an aggregate.
enum {
    THEN_RELU = 1,
    WITH_SELF = 2,         // one more input s, a number: row r also gets s x[r], if x has that row
    ADDS_EDGE_WEIGHTS = 3, // a maximum's or minimum's messages are w[j] + x[link.index[j]]
    X_TRANSPOSED = 4,      // these two are of OP_ROW_PRODUCT
    Y_TRANSPOSED = 5,
};

typedef struct ParameterRef {
    int32_t index, slot; // a Slot of runtime/ir/build.h
} ParameterRef;

// An operation's row says which of these it uses. The others are zero.
typedef struct Attributes {
    double a, b; // the constants in its formula
    union {
        int64_t variant;
        int64_t input_kind; // an InputKind of runtime/batch/rows.h
        int64_t argument;   // its number, from 0
        int64_t stream;     // of random numbers
        int64_t group;      // of parameters, which has an optimizer of its own
        int64_t first_column, first_number, block_width;
        ParameterRef parameter;
    };
} Attributes;

typedef struct OpTraits {
    uint32_t flags;
    uint8_t op_class;
    char inputs[MAX_OP_INPUTS + 1];
} OpTraits;

static const OpTraits OP_TRAITS[OP_COUNT] = {
#define OPERATION(op, op_class, inputs, shape, attributes, flags, ...) \
    {flags, CLASS_##op_class, inputs},
#include "kernels/op_table.h"
};

static inline OpClass class_of_op(Op op) {
    return (OpClass)OP_TRAITS[op].op_class;
}

static inline bool op_has(Op op, unsigned flag) {
    return OP_TRAITS[op].flags & flag;
}

// The letter of input k in the table, in lower case.
static inline char input_role(Op op, int k) {
    return (char)(OP_TRAITS[op].inputs[k] | ' ');
}

// The position of the first input with this role, or -1.
static inline int input_with_role(Op op, char role) {
    for (int k = 0; k < MAX_OP_INPUTS; k++) {
        if (input_role(op, k) == role) return k;
    }
    return -1;
}
