// A session on a device. Its steps are bound as for the CPU and then translated: what they read of
// the batch is copied over once, and the parameters and the arena stay on the device.
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/order/division.h"

// A host array's copy.
typedef struct Mirror {
    const void *host;
    void *device;
} Mirror;

// How one link's work is divided. Steps that follow the same link share it.
typedef struct DividedLink DividedLink;
struct DividedLink {
    DividedLink *next;
    Csr matrix; // on the host
    const Node *first_user;
    const char *why_untiled; // NULL where tiles were considered
    Division division;       // on the device
};

typedef struct DeviceStage {
    Step *steps;
    Group *groups;
    const char **names; // of the groups
    Replay *replays;    // for the groups from each on: ranks run a stage in several pieces
    int32_t replay_count;
} DeviceStage;

struct Offload {
    Accelerator on;
    DeviceHeap lasting, batch, arena, workspace;
    char *values, *moments, *constants;
    void **features; // of each node type, once they are here; NULL in a copy of a session
    DeviceStage stages[STAGE_COUNT];
    // Of the present batch.
    Pool filling;
    Mirror *mirrors;
    int32_t mirror_count;
    DividedLink *links;
    RowScore *scores;
    void *downloaded; // the latest output or scores
};

// After the plan is made and the parameters are allocated.
gnn_status offload_init(Session *session);
void offload_free(Offload *offload);

void offload_forget_batch(Offload *offload);

// Replaces the heap's one array.
gnn_status offload_regrow(DeviceHeap *heap, size_t bytes, void **memory);

// After bind_stage has filled in the host's steps.
gnn_status offload_stage(Session *session, StageId id);
gnn_status offload_run(Session *session, StageId id, int32_t first_group, int32_t count,
                       const RunState *state);

// What is prepared anew may hold other factors.
void offload_forget_factors(Offload *offload);

// Points the operand at a copy in the host's memory.
gnn_status offload_download(Session *session, Operand *operand);
gnn_status offload_score(Session *session, ScoreKind kind, Operand output, Operand truth,
                         const RowScore **scores);

// Only the caller's array has an address on the device yet.
gnn_status offload_copy_rows(Session *session, RowCopy copy);

// After the host has changed one of the batch's arrays.
gnn_status offload_refresh(Session *session, const void *array);

gnn_status offload_send_parameters(Session *session, bool with_moments);
gnn_status offload_fetch_parameters(Session *session, bool with_moments);

// From offload_links.c: sets the step's work, and its room for packed factors.
gnn_status offload_divide(Session *session, const Node *node, Step *step);
void explain_division(const Session *session, Text *text);
