#pragma once

#include "runtime/ir/program.h"

// Adds the backward pass of `loss`, a single number, to the program. `gradients` has room for
// loss + 1 values; each receives that value's gradient, or NO_VALUE where none flows.
gnn_status differentiate(Program *program, Value loss, Value *gradients);
