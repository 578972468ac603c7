#pragma once

#include "runtime/exec/instance.h"

gnn_status bench_kernels(const Dataset *graph, int32_t width, Compute compute, Pool *scratch,
                         gnn_bench_result *result);
