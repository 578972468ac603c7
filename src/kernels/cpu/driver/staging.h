// Kernels read and write a block's own rows as float32. Where those are stored as bfloat16, the
// driver keeps a copy of the block's rows beside its locals, which all the group's steps share.
#pragma once

#include "kernels/cpu/base/block.h"

enum { NOT_STAGED = -1, OUTPUT = MAX_OP_INPUTS };

// For each step's inputs, and then its output.
typedef struct Staging {
    int32_t width; // of all the copies together
    int32_t column[MAX_GROUP_STEPS][OUTPUT + 1];
    // An input's first use widens it, and the last step that writes a copy narrows it.
    bool converts[MAX_GROUP_STEPS][OUTPUT + 1];
    bool is_reread[MAX_GROUP_STEPS]; // its output, by a later step
} Staging;

void TIERED(plan_staging)(Staging *staging, const Group *group);

void TIERED(widen_rows)(Real *copy, const Operand *stored, int64_t first, int rows);
