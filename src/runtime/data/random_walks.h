// The random-walk encoding of Dwivedi and others, as PyG's AddRandomWalkPE has it.
#pragma once

#include "runtime/data/dataset.h"

// Adds a feature for each of the steps: the chance that a walk from the node is then back at it.
// These take the place of the last `replaced` features.
gnn_status add_random_walks(Dataset *dataset, int32_t steps, int32_t replaced);
