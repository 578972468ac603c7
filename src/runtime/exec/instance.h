// An instance runs an executable on one batch at a time, with some parameters. It has all that
// changes as it does so: the batch, the arena, the bound steps and the optimizer's moments.
#pragma once

#include "runtime/exec/executable.h"
#include "runtime/exec/pace.h"
#include "runtime/exec/parameters.h"
#include "runtime/schedule/layout.h"

typedef struct Offload Offload;
typedef struct DeviceSampler DeviceSampler;

// Totals over a stage's runs, for each step.
typedef struct Profile {
    int64_t runs;
    double *seconds, *bytes, *flops;
    double *array_bytes; // of the stored arrays that a step is the first of its group to touch
} Profile;

typedef struct BoundStage {
    Step *steps;
    Group *groups;
    bool is_bound; // to the batch as it is now
    Profile profile;
    double seconds_alone;
    void **packed; // where it serves: each step's weight, as the backend wants it
} BoundStage;

typedef struct Scratch {
    void *memory;
    size_t bytes;
} Scratch;

typedef struct InstanceOptions {
    Compute compute;
    const NodeOrder *order; // that another instance chose and keeps alive; or NULL
    Batch *prepared;        // an earlier instance's, which this one takes over if it fits; or NULL
    uint64_t seed;          // for dropout
    bool profiles;
    // Its parameters never change, and its caller makes its batch and gives it the inputs of each
    // run. So it can pack its weights once, and keeps no features on a device.
    bool serves;
} InstanceOptions;

// It may not move.
typedef struct Instance {
    Pool pool;
    const Executable *executable;
    Parameters *parameters;
    const Dataset *dataset;
    Compute compute;
    bool profiles, serves;
    char *moments;       // two arrays, each laid out like the parameters' values
    size_t moment_bytes; // 0 where nothing is minimized
    Batch batch;
    Layout layout;
    RunState state;
    Pace pace;
    BoundStage stages[STAGE_COUNT];
    void *arguments[MAX_STEP_ARGUMENTS]; // in the present batch's order
    Offload *offload; // NULL on the CPU. On a device, the arena and the workspace are there.
    Scratch arena, workspace;
    bool is_prepared; // STAGE_PREPARE has run on this batch and these buffers
    // For steps between ranks.
    uint64_t plan_hash;
    char *staging;
    Transfer *transfers;
} Instance;

static inline const Plan *plan_of(const Instance *instance) {
    return &instance->executable->plan;
}

static inline const Program *program_of(const Instance *instance) {
    return &instance->executable->program;
}

// The executable is compiled and the parameters are allocated, and both outlive the instance. Call
// instance_free even if this fails; it also takes an instance of zeros.
gnn_status instance_init(Instance *instance, const Executable *executable, Parameters *parameters,
                         const Dataset *dataset, InstanceOptions options, const Pool *like);
void instance_free(Instance *instance);

// Chooses the batch that stages run on from now on. The instance fills in the selection's hops.
gnn_status instance_select(Instance *instance, Selection selection);

// The same, where only the pairs of a whole dataset change from one batch to the next.
gnn_status instance_select_pairs(Instance *instance, Selection selection);

// Gives the parameters their first values, clears the moments, and starts counting steps again.
gnn_status instance_reset(Instance *instance, uint64_t seed);

// Does all that a stage needs before it runs, so that instance_run only computes.
gnn_status instance_prepare(Instance *instance, StageId id);
gnn_status instance_run(Instance *instance, StageId id);

// A device may still be at work when instance_run returns. What reads a result waits by itself.
gnn_status instance_wait(Instance *instance);

// One of the stage's outputs, in the host's memory and the batch's order. It lasts until another
// stage runs or, on a device, until another output is read.
gnn_status instance_output(Instance *instance, StageId id, int index, Operand *output);

// Makes the arena or the workspace at least this large, and loses what it held if it grows.
gnn_status instance_reserve(Instance *instance, Scratch *scratch, size_t bytes);

// Gives back the arena and the workspace, and forgets how large its batches were.
void instance_shrink(Instance *instance);

// From bind.c. These fill in a stage's steps, or one operand, for the present batch.
gnn_status bind_stage(Instance *instance, StageId id);
gnn_status bind_operand(Instance *instance, StageId id, Value value, Operand *operand);

// Makes a bound stage read a node type's features, an OP_INPUT, from the caller's own array.
void bind_features(Instance *instance, StageId id, Value input, Operand features);
