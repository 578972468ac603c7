// A session is one model on one dataset: its program, parameters and plan, and the memory that
// the plan runs in.
#pragma once

#include "runtime/exec/compute.h"
#include "runtime/exec/pace.h"
#include "runtime/exec/parameters.h"
#include "runtime/plan/plan.h"

typedef struct Offload Offload;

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
    void **packed; // in a copy of a session: each step's weight, as the backend wants it
} BoundStage;

typedef struct Scratch {
    void *memory;
    size_t bytes;
} Scratch;

typedef struct Session Session;
struct Session {
    Pool pool;
    const Dataset *dataset;
    Compute compute;
    const Session *lender; // of the parameters, or NULL
    bool is_copy;          // so its plan and its parameters are another's, and stay as they are
    bool profiling;
    Program program;
    Parameters parameters;
    Plan plan;
    Batch batch;
    RunState state;
    Pace pace;
    BoundStage stages[STAGE_COUNT];
    Numbers constants;                   // for each value that is one
    void *arguments[MAX_STEP_ARGUMENTS]; // in the present batch's order
    Offload *offload; // NULL on the CPU. On a device, the arena and the workspace are there.
    Scratch arena, workspace;
    bool is_prepared; // STAGE_PREPARE has run on this batch and these buffers
    // For steps between ranks.
    uint64_t plan_hash;
    char *staging;
    Transfer *transfers;
};

// A session may not move. Call session_free even if this fails.
gnn_status session_init(Session *session, const Dataset *dataset, Compute compute,
                        const Pool *like);
void session_free(Session *session);

// A prepared graph passes from one session to the next through a spare batch, which starts as
// zeros. Call these before session_compile and before session_free.
void session_inherit(Session *session, Batch *spare);
void session_bequeath(Session *session, Batch *spare);

// Makes a new session work on the parameters of one that is compiled and reset, and that outlives
// it. Each borrower's number gives it dropout of its own.
void session_borrow(Session *session, const Session *lender, int64_t number);

// Starts a session that runs another's plan, on any thread, while that does nothing. Its batch is
// the caller's to make, and so is the memory of a device's part of it.
gnn_status session_copy(Session *session, const Session *original, const Dataset *dataset,
                        Compute compute, const Pool *like);

// Ends tracing. The session completes the request from its Compute, and from the script's list of
// settings, which may be NULL.
gnn_status session_compile(Session *session, PlanRequest request, const char *settings);

// Chooses the batch that stages run on from now on. The session fills in the selection's hops.
gnn_status session_select(Session *session, Selection selection);

// Gives the parameters their first values, and starts counting steps again.
gnn_status session_reset(Session *session, uint64_t seed);

// Brings the values in session->parameters up to date, for reading.
gnn_status session_fetch_parameters(Session *session);
gnn_status session_remember(Session *session, Snapshot snapshot);
gnn_status session_recall(Session *session, Snapshot snapshot);

// Does all that a stage needs before it runs, so that session_run only computes.
gnn_status session_prepare(Session *session, StageId id);
gnn_status session_run(Session *session, StageId id);

// A device may still be at work when session_run returns. What reads a result waits by itself.
gnn_status session_wait(Session *session);

// The stage's output, in the host's memory and the batch's order, until another stage runs.
gnn_status session_output(Session *session, StageId id, Operand *output);

// The same, of any value that the stage keeps.
gnn_status session_read(Session *session, StageId id, Value value, Operand *operand);

// Makes the arena or the workspace at least this large, and loses what it held if it grows.
gnn_status session_reserve(Session *session, Scratch *scratch, size_t bytes);

// Gives back the arena and the workspace, and forgets how large its batches were.
void session_shrink(Session *session);

// From bind.c: fills in a stage's steps, or one operand, for the present batch.
gnn_status bind_stage(Session *session, StageId id);
gnn_status bind_operand(Session *session, StageId id, Value value, Operand *operand);
