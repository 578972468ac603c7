// Runs a stage on all ranks at once: the backend's groups, and the steps between ranks among them.
#pragma once

#include "runtime/exec/instance.h"

gnn_status run_with_ranks(Instance *instance, StageId id);
