// Turns a user's choice of device, kernels and threads into a backend.
#pragma once

#include "runtime/base/ranks.h"
#include "runtime/exec/device_heap.h"

typedef struct Compute {
    const Backend *backend;
    DType dtype; // of the run; under DTYPE_BF16 the backend computes in float32
    int threads;
    bool has_all_cores; // as nobody chose the threads
    unsigned skipped_passes;
    bool verifies_plans;  // as GNNRUN_VERIFY_PLANS asks, in the tests
    const char *settings; // a list for parse_settings, which overrides the script's; or NULL
    Accelerator accelerator;
} Compute;

// NULL is float32.
gnn_status parse_dtype(const char *name, DType *dtype, gnn_error *error);

// A device reports to the error until close_compute, which accepts a Compute of zeros.
// Ranks, which may be NULL, choose the card if the options name none.
gnn_status open_compute(const gnn_compute_options *options, const Ranks *ranks, Compute *compute,
                        gnn_error *error);
void close_compute(Compute *compute);
