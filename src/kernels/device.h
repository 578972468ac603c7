// The interface of an accelerator's module. Steps point into the device's memory, and work runs in
// the order in which it was submitted, perhaps after the call has returned.
#pragma once

#include "gnnrun.h"
#include "kernels/backend.h"
#include "kernels/index_tasks.h"

#define CUDA_MODULE_FILE "libgnnrun-cuda.so"
#define CUDA_F64_MODULE_FILE "libgnnrun-cuda-f64.so"
#define DEVICE_MODULE_SYMBOL "gnn_device_module"

typedef struct Device Device;

enum {
    CURRENT_CARD = -1,       // that of the calling thread
    STEP_STATE_BYTES = 2048, // of room for what a RunState becomes on the device
    SCORED_PARTS = 3,
};

typedef struct CardChoice {
    int number;
    bool wraps; // it is a rank's number on its machine, and is taken modulo the cards
} CardChoice;

// A list of groups that runs again and again. The first run launches its kernels one by one, the
// second records them, and from then on a run is one launch, and one for each library product.
typedef struct Replay {
    const char *name;
    int64_t runs; // set this to 0 when fixed edge weights have changed
    // These fields are private to the module.
    struct Recording *recording;
    const void *recorded_workspace, *recorded_state;
} Replay;

typedef struct ParcelPart {
    size_t offset, bytes;
    const void *from;
} ParcelPart;

// The host's arrays that go to the device with a run, in one upload. The first STEP_STATE_BYTES are
// left for the module.
typedef struct Parcel {
    char *to;
    size_t bytes;
    const ParcelPart *parts;
    int32_t part_count;
    bool may_overlap; // with the latest run, since that reads nothing from `to`
} Parcel;

// What a row's score is: 1 for the right class, the share of right answers, or the mean absolute
// error.
typedef enum ScoreKind { SCORE_CLASSES, SCORE_ANSWERS, SCORE_ERROR } ScoreKind;

// Sums over the rows of an evaluation, as in runtime/train/scores.h.
typedef struct ScoreSums {
    struct {
        double loss, metric, weight;
    } parts[SCORED_PARTS];
    double nan_rows; // whose output holds NaN
} ScoreSums;

typedef struct Scoring {
    ScoreKind kind;
    Operand output, losses, truth;
    Operand known;        // 0 for a target that is missing; without data if none is
    const uint8_t *roles; // of each row, with a bit for each part
    uint8_t wanted;       // of those bits
    bool is_first;        // or else it adds to the sums so far
} Scoring;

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

    // The device reports its failures to this error for as long as it is open. Any thread may use
    // it, one at a time, and that thread's current card stays as it was.
    gnn_status (*open)(CardChoice card, Device **device, gnn_error *error);
    void (*close)(Device *device);
    const char *(*name)(const Device *device);

    gnn_status (*free_bytes)(Device *device, size_t *bytes);
    gnn_status (*allocate)(Device *device, size_t bytes, void **memory);
    void (*release)(Device *device, void *memory); // accepts NULL
    // The host's buffer may be reused as soon as these return.
    gnn_status (*upload)(Device *device, void *to, const void *from, size_t bytes);
    gnn_status (*download)(Device *device, void *to, const void *from, size_t bytes);
    // This one writes `to` at some time before the next `wait` returns, even if that fails.
    gnn_status (*download_later)(Device *device, void *to, const void *from, size_t bytes);
    gnn_status (*wait)(Device *device);

    // The parcel may be NULL.
    gnn_status (*run)(Device *device, const Group *groups, int group_count, const RunState *state,
                      const Parcel *parcel, Replay *replay);
    void (*forget)(Replay *replay); // call it before the replay's groups change or are freed

    gnn_status (*score)(Device *device, const Scoring *scoring);
    gnn_status (*fetch_scores)(Device *device, ScoreSums *sums);

    // These two work beside the latest run, after all that came before it, and the next run waits
    // for them. So they may not touch the latest run's arrays.
    gnn_status (*run_task)(Device *device, const IndexTask *task);
    gnn_status (*fetch_index)(Device *device, const int32_t *from, int32_t *number);

    gnn_status (*copy_rows)(Device *device, const RowCopy *copy);
    // `follow` makes the device's later work wait for what is now in a caller's stream, and `lead`
    // makes that stream wait for the device. A stream that is capturing a graph is refused.
    gnn_status (*follow)(Device *device, void *stream);
    gnn_status (*lead)(Device *device, void *stream);
} DeviceModule;
