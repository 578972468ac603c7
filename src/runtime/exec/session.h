// A session is one model on one dataset: its program, parameters and plan, and the memory that
// the plan runs in.
#pragma once

#include "runtime/exec/parameters.h"
#include "runtime/plan/plan.h"

typedef struct Compute {
    const Backend *backend;
    int threads;
    unsigned skipped_passes;
} Compute;

gnn_status choose_compute(const gnn_compute_options *options, Compute *compute, gnn_error *error);

// Totals over a stage's runs, for each step.
typedef struct Profile {
    int64_t runs;
    double *seconds, *bytes, *flops;
} Profile;

typedef struct BoundStage {
    Step *steps;
    Group *groups;
    bool is_bound; // to the batch as it is now
    Profile profile;
} BoundStage;

typedef struct Session {
    Pool pool;
    const Dataset *dataset;
    Compute compute;
    bool profiling;
    Program program;
    Parameters parameters;
    Plan plan;
    Batch batch;
    RunState state;
    BoundStage stages[STAGE_COUNT];
    float *constants; // one for each value
    char *arena;
    size_t arena_bytes, workspace_bytes;
    bool is_prepared; // STAGE_PREPARE has run on this batch and these buffers
} Session;

// A session may not move. Call session_free even if this fails.
gnn_status session_init(Session *session, const Dataset *dataset, Compute compute,
                        const Pool *like);
void session_free(Session *session);

// Ends tracing. The session adds its own skipped passes to the request.
gnn_status session_compile(Session *session, PlanRequest request);

// Chooses the batch that stages run on from now on. The session fills in the selection's hops.
gnn_status session_select(Session *session, Selection selection);

// Gives the parameters their first values, and starts counting steps again.
void session_reset(Session *session, uint64_t seed);

// Does all that a stage needs before it runs, so that session_run only computes.
gnn_status session_prepare(Session *session, StageId id);
gnn_status session_run(Session *session, StageId id);

// The stage's output, in the batch's order, until another stage runs.
gnn_status session_output(Session *session, StageId id, Operand *output);

// From bind.c: fills in a stage's steps, or one operand, for the present batch.
gnn_status bind_stage(Session *session, StageId id);
gnn_status bind_operand(Session *session, StageId id, Value value, Operand *operand);
