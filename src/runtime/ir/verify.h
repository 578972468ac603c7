// Checks a node against its row of the table of operations. The tests do so after each pass.
#pragma once

#include "runtime/ir/program.h"

// Returns what is wrong with the value's node, or NULL.
const char *find_flaw(const Program *program, Value value);
