// A group whose one step is_wide_product is not cut by rows, but run by these.
#pragma once

#include "kernels/cpu/base/block.h"

bool TIERED(is_wide_group)(const Group *group);
size_t TIERED(wide_workspace_bytes)(int threads);
void TIERED(run_wide_product)(const Step *step, const RunState *state);
