// Draws samples on a device that holds the whole graph, and builds there what a plan needs of each.
// The arrays are those that the host would make, so the results have the same bits. The host learns
// only their sizes, and all of it runs beside the step before.
#pragma once

#include "runtime/exec/instance.h"

// A sample's edges, with or without self-loops, or the choice of its nodes among all.
typedef struct SampledMatrix {
    int32_t columns;
    int32_t entries[RINGS]; // of the rows within each number of hops
    int32_t *start, *index;
    int32_t *ids, *senders; // these three are not for MATRIX_STORED
    void *scales;
} SampledMatrix;

typedef struct BuiltArray BuiltArray;

// It may not move.
struct DeviceSampler {
    BatchBuilder builder;
    Instance *instance;
    Sampling how;
    const uint8_t *roles;
    Pool pool;
    DeviceHeap lasting;
    int32_t *start, *index, *place, *seeds; // the graph, and an epoch's seeds
    BuiltArray *tables;                     // inputs for the whole graph
    // Two heaps take turns, since the step before still reads one.
    DeviceHeap heaps[2];
    int turn;
    // Of the present sample.
    Pool filling;
    int32_t *nodes;
    SampledMatrix matrices[MATRIX_KINDS]; // without a start until they are built
    BuiltArray *built;
    // After a failure no task runs and every array is NULL, so callers check once.
    gnn_status status;
};

// Says why the host must draw the instance's samples, or gives NULL.
gnn_status why_sampled_on_host(const Instance *instance, const Sampler *sampler, const char **why);

// Call device_sampler_free even if this fails; it also takes a sampler of zeros.
gnn_status device_sampler_init(DeviceSampler *s, Instance *instance, Sampling how,
                               const uint8_t *roles);
void device_sampler_free(DeviceSampler *s);

// The seeds of an epoch, all distinct.
gnn_status device_sampler_send_seeds(DeviceSampler *s, const int32_t *seeds, int32_t count);

// Draws around the epoch's seeds from `first` on, and makes that the instance's batch.
gnn_status device_sampler_select(DeviceSampler *s, int32_t first, Draw draw);

bool is_sampled_array(const DeviceSampler *s, const void *address);

// ---- For sampled_arrays.c ----

void *new_words(DeviceSampler *s, int64_t count);
void run_task(DeviceSampler *s, IndexTask task);
int32_t *run_new(DeviceSampler *s, IndexTask task, int64_t words); // with a new first output
void scan(DeviceSampler *s, int32_t *counts, int32_t count);
int32_t fetch_index(DeviceSampler *s, const int32_t *array, int32_t at);
int32_t words_in_real(const DeviceSampler *s);

// ---- From sampled_arrays.c ----

void start_builder(DeviceSampler *s);

// As divide_work, for a link of the present sample. It gives no tiles.
gnn_status divide_sampled(DeviceSampler *s, const Csr *matrix, int32_t group_size, Work *work);
