// Sends what a stage reads of a batch in one upload. Where batches follow each other quickly, it
// also keeps the stage's steps the same from one to the next, so that one recording serves them
// all: each array has room to spare at a fixed address, and the kernels read the sizes on the
// device.
#pragma once

#include "runtime/exec/device_heap.h"

typedef struct ParcelRoom {
    DeviceHeap heap;
    char *memory;
    size_t bytes;
} ParcelRoom;

typedef struct Parcels {
    Pool *pool;
    bool are_replayed;
    // Without a recording, two rooms take turns, so that one is filled while the other is read.
    ParcelRoom rooms[2];
    int turn; // of the parcel that was sent last
    ParcelPart *parts;
    size_t *capacities; // of each part so far
    int32_t part_count, capacity_count;
    size_t bytes;
    enum { PARCEL_SENT, PARCEL_NEW, PARCEL_CHANGED } state;
    int32_t *sizes; // SIZES_OF_A_STEP for each step; the first part of a replayed parcel
} Parcels;

enum { SIZES_OF_A_STEP = MAX_OP_INPUTS + 3 }; // the operands' rows, the pieces and the splits

gnn_status parcels_init(Parcels *parcels, Accelerator on, Pool *pool, int32_t steps,
                        bool are_replayed);
void parcels_free(Parcels *parcels);

// Starts a new batch's parcel.
gnn_status parcel_start(Parcels *parcels);

// Gives the address that a pool's array will have on the device.
gnn_status parcel_add(Parcels *parcels, const void *array, void **address);

// The same for an array that has been added; otherwise NULL.
void *parcel_find(const Parcels *parcels, const void *array);

// If the parcel has outgrown its room, this makes more, and the parcel must be started again.
gnn_status parcel_make_room(Parcels *parcels, bool *has_moved);

// Replaces the sizes in step number `index` by bounds, which are those of its earlier form if they
// still hold. `varies` has a bit for each input, and then the result, whose rows a batch decides.
void bound_sizes(Parcels *parcels, int32_t index, unsigned varies, const Step *before,
                 const Work *work_before, Step *step, Work *work);

// Whether a recording of the one serves for the other.
bool are_steps_alike(const Step *a, const Work *a_work, const Step *b, const Work *b_work);

// What is to go with the next run.
Parcel parcel_for_run(Parcels *parcels);
