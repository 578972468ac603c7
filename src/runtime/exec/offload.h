// An instance on a device. Its steps are bound as for the CPU and then translated: what they read
// of the batch is copied over once, and the parameters and the arena stay on the device.
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/parcels.h"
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
    Division division;       // on the host for a stage with parcels, and otherwise on the device
};

typedef struct DeviceStage {
    Step *steps;
    Work *works; // of each step
    Group *groups;
    Parcels parcels;
    const char **names; // of the groups
    Replay *replays;    // for the groups from each on: ranks run a stage in several pieces
    int32_t replay_count;
} DeviceStage;

struct Offload {
    Accelerator on;
    DeviceHeap lasting, batch, arena, workspace;
    char *values; // the parameters' own on this device, or else a copy that never changes
    char *moments, *constants;
    void **features; // of each node type, once they are here; NULL where it serves
    DeviceStage stages[STAGE_COUNT];
    bool has_parcels;       // as its batches change with every step
    DeviceSampler *sampler; // that drew the latest sample on the device, or NULL
    // Of the present batch.
    Pool filling;
    Mirror *mirrors;
    int32_t mirror_count;
    DividedLink *links;
    uint8_t *scored_roles; // of each example's row
    void *downloaded;      // the latest output
};

gnn_status offload_init(Instance *instance);
void offload_free(Offload *offload);

void offload_forget_batch(Offload *offload);
void offload_shrink(Offload *offload); // gives back all that depends on the batches' sizes

// Replaces the heap's one array.
gnn_status offload_regrow(DeviceHeap *heap, size_t bytes, void **memory);

// After bind_stage has filled in the host's steps.
gnn_status offload_stage(Instance *instance, StageId id);
gnn_status offload_run(Instance *instance, StageId id, int32_t first_group, int32_t count,
                       const RunState *state);

// What is prepared anew may hold other edge weights.
void offload_forget_edge_weights(Offload *offload);

// Points the operand at a copy in the host's memory.
gnn_status offload_download(Instance *instance, Operand *operand);

// An output of one number, which is there after the next wait.
gnn_status offload_fetch_later(Instance *instance, StageId id, int output, void *to);

// For arrays of the host's, after STAGE_EVALUATE has run.
gnn_status offload_score(Instance *instance, Scoring scoring);

// Only the caller's array has an address on the device yet.
gnn_status offload_copy_rows(Instance *instance, RowCopy copy);

// After the host has changed one of the batch's arrays.
gnn_status offload_refresh(Instance *instance, const void *array);

gnn_status offload_send_moments(Instance *instance);
gnn_status offload_fetch_moments(Instance *instance);

// From offload_links.c: gives the step's work, and sets its room for packed edge weights.
gnn_status offload_divide(Instance *instance, const Node *node, Step *step, Work *work);
void explain_division(const Instance *instance, Text *text);
