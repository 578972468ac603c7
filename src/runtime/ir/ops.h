// What the planner knows about each operation. kernels/ops.h has the formulas.
#pragma once

#include "runtime/ir/program.h"

typedef enum OpClass {
    CLASS_LEAF,
    CLASS_VIEW, // names memory that another node owns
    CLASS_MARK,
    CLASS_ELEMENTWISE,
    CLASS_LINKED, // follows its node's link
    CLASS_UPDATE,
    CLASS_OTHER,
} OpClass;

// The gradient for one input, given g, the gradient of the node `self`. Where the input was
// broadcast, the result may still have the node's type. It is NO_VALUE where none flows.
typedef struct Derivation {
    Program *program;
    Node node;
    Value self, g;
    int input;
} Derivation;

typedef Value (*GradientRule)(const Derivation *d);

typedef struct OpInfo {
    const char *name;        // for the script, where it may call the operation by name
    const char *description; // for --explain
    OpClass class;
    unsigned by_row;       // bit k: row r of the result needs only row r of input k
    GradientRule gradient; // NULL: no gradient flows through
    bool keeps_zero;       // f(0) is 0, so it may be applied to a sparse matrix's values
} OpInfo;

extern const OpInfo OPS[OP_COUNT];

// The rows that a node's step runs over.
Type iteration_type(const Program *program, const Node *node);

// Whether it is an aggregate or a score with more than one number for each entry.
bool has_heads(const Program *program, const Node *node);

// Whether the step reads only row r of its input k for its own row r.
bool reads_by_row(const Program *program, const Node *node, int k);
