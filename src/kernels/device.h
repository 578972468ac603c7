// The interface of an accelerator's module. Steps point into the device's memory, and work runs in
// the order in which it was submitted, perhaps after the call has returned.
#pragma once

#include "gnnrun.h"
#include "kernels/backend.h"

#define CUDA_MODULE_FILE "libgnnrun-cuda.so"
#define CUDA_F64_MODULE_FILE "libgnnrun-cuda-f64.so"
#define DEVICE_MODULE_SYMBOL "gnn_device_module"

typedef struct Device Device;

// A list of groups that runs again and again. The first run launches its kernels one by one, the
// second records them, and from then on a run is one launch.
typedef struct Replay {
    const char *name;
    int64_t runs; // set this to 0 when fixed edge weights have changed
    // These fields are private to the module.
    void *recording;
    const void *recorded_workspace;
} Replay;

// A row's score is 1 for a right class and 0 for a wrong one, or its mean absolute error. It is NaN
// where the row holds NaN.
typedef enum ScoreKind { SCORE_CLASSES, SCORE_ERROR } ScoreKind;

// Row r of `planned` is row places[r] of `callers`, or row r if `places` is NULL. Rows whose place
// is past the caller's last are left out. Both arrays are on the device. An inward copy writes
// `planned`.
typedef struct RowCopy {
    Operand planned, callers;
    const int32_t *places;
    bool is_inward;
} RowCopy;

typedef struct DeviceModule {
    // A module serves only the gnnrun that it was built with.
    const char *version;
    size_t step_bytes;

    Backend backend; // without `run`

    // The device reports its failures to this error for as long as it is open.
    gnn_status (*open)(Device **device, gnn_error *error);
    void (*close)(Device *device);
    const char *(*name)(const Device *device);

    gnn_status (*allocate)(Device *device, size_t bytes, void **memory);
    void (*release)(Device *device, void *memory); // accepts NULL
    // The host's buffer may be reused as soon as these return.
    gnn_status (*upload)(Device *device, void *to, const void *from, size_t bytes);
    gnn_status (*download)(Device *device, void *to, const void *from, size_t bytes);
    gnn_status (*wait)(Device *device);

    gnn_status (*run)(Device *device, const Group *groups, int group_count, const RunState *state,
                      Replay *replay);
    void (*forget)(Replay *replay); // call it before the replay's groups change or are freed
    gnn_status (*score)(Device *device, ScoreKind kind, const Operand *output, const Operand *truth,
                        double *scores);

    gnn_status (*copy_rows)(Device *device, const RowCopy *copy);
    // `follow` makes the device's later work wait for what is now in a caller's stream, and `lead`
    // makes that stream wait for the device.
    gnn_status (*follow)(Device *device, void *stream);
    gnn_status (*lead)(Device *device, void *stream);
} DeviceModule;
