// What all ranks must have in common before they compute together.
#pragma once

#include "runtime/exec/instance.h"

// Fails unless all ranks have made the same plan.
gnn_status agree_on_plan(Instance *instance);

// Fails unless all ranks have the same weights, targets and roles, which may be NULL.
gnn_status agree_on_start(const Instance *instance, const uint8_t *roles);

// A checksum of what one run of a stage depends on.
uint64_t subject_of(const Instance *instance, StageId id);
