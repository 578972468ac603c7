// What the planner knows about each operation. It all comes from kernels/op_table.h.
#pragma once

#include "runtime/ir/program.h"

typedef enum ShapeRule {
    SHAPE_ANY,
    SHAPE_SAME_WIDTH, // as the first input
    SHAPE_BROADCAST,
    SHAPE_ONE_COLUMN,
    SHAPE_SUM_OF_WIDTHS,
    SHAPE_SOME_COLUMNS,
    SHAPE_IN_BLOCKS,
    SHAPE_TIMES_TRANSPOSED,
    SHAPE_TIMES_MATRIX,
    SHAPE_TIMES_TYPED,
    SHAPE_OUTER_PRODUCT,
    SHAPE_SAME_COUNT,
    SHAPE_HEADS,
    SHAPE_LAST_WIDTH, // as the last input, beside a first of one column
    SHAPE_MATRICES_IN_ROWS,
    SHAPE_ATTENTION,
} ShapeRule;

// The members of Attributes.
enum {
    USES_A = 1 << 0,
    USES_B = 1 << 1,
    USES_VARIANT = 1 << 2,
    USES_INPUT_KIND = 1 << 3,
    USES_ARGUMENT = 1 << 4,
    USES_STREAM = 1 << 5,
    USES_FIRST_COLUMN = 1 << 6,
    USES_BLOCK_WIDTH = 1 << 7,
    USES_PARAMETER = 1 << 8,
    USES_FIRST_NUMBER = 1 << 9,
    USES_GROUP = 1 << 10,
};

typedef struct OpInfo {
    const char *name, *description;
    ShapeRule shape;
    unsigned attributes;
} OpInfo;

extern const OpInfo OPS[OP_COUNT];

// The rows that a node's step runs over.
Type iteration_type(const Program *program, const Node *node);

// Whether it is an aggregate or a score with more than one number for each entry.
bool has_heads(const Program *program, const Node *node);

// Whether it is a reducer in a sweep, which runs over the edges and not over their ends.
static inline bool ends_sweep(const Node *node) {
    return node->sweep && op_has(node->op, IS_AGGREGATE) && is_of_entries(node->link.from);
}

// Whether row r of its step gives row r of its result.
static inline bool gives_rows_in_turn(const Node *node) {
    return writes_by_row(node->op) && !ends_sweep(node);
}

// Whether the step reads only row r of its input k for its own row r.
bool reads_by_row(const Program *program, const Node *node, int k);
