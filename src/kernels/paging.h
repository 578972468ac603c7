// Prefetches rows of a mapped file. A reader that met them one by one would wait for the disk at
// each.
#pragma once

#include "kernels/backend.h"

// Asks the system to start reading all of these rows, if a probe finds one that is not in memory.
void ask_for_rows(const Operand *mapped, const int32_t *rows, int64_t count);
