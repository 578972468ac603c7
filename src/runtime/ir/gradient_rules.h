// The gradient of each operation, as more nodes of the program.
#pragma once

#include "runtime/ir/program.h"

// Asks for the gradient of one input of the node `self`, whose own gradient is g.
typedef struct Derivation {
    Program *program;
    Node node;
    Value self, g;
    int input;
} Derivation;

// Where the input was broadcast, the result may still have the node's type. It is NO_VALUE where no
// gradient flows to that input.
typedef Value (*GradientRule)(const Derivation *d);

// NULL where the gradient is zero by definition. The rule of an operation that has none fails the
// program.
extern const GradientRule GRADIENT_RULES[OP_COUNT];
