// A model's weights and buffers. Any number of instances, of any executables, may use them.
#pragma once

#include "runtime/base/text.h"
#include "runtime/exec/device_heap.h"
#include "runtime/io/weights/weights.h"
#include "runtime/ir/build.h"

typedef enum ParameterKind {
    KIND_WEIGHT,
    KIND_BUFFER,
    KIND_COUNTER,
    KIND_OF_LOSS, // such as the targets' scale. These come last, and are no tensors of a weights
                  // file
} ParameterKind;

typedef enum InitKind { INIT_CONSTANT, INIT_UNIFORM, INIT_NORMAL } InitKind;

typedef struct Parameter {
    ParameterKind kind;
    int rank;
    int64_t shape[MAX_ARRAY_RANK]; // as a matrix, it has the last axis for its width
    InitKind init;
    double scale;     // the constant, the bound, or the standard deviation
    const char *name; // the first of its names
    size_t offset;    // in each slot, in bytes
    Numbers loaded;   // replaces the initializer
} Parameter;

// A layer that stands in several positions has a name for each.
typedef struct ParameterName {
    const char *text;
    int32_t parameter;
} ParameterName;

typedef enum Snapshot { SNAPSHOT_BEST_EPOCH, SNAPSHOT_BEST_RUN, SNAPSHOT_COUNT } Snapshot;

// It starts with only its pool and dtype set, and may not move.
typedef struct Parameters {
    Pool pool;
    Parameter *items;
    int32_t count;
    ParameterName *names;
    int32_t name_count;
    DType dtype;
    size_t slot_bytes;
    char *values;
    DeviceHeap heap;
    char *device_values; // or NULL. Training changes these, and parameters_fetch brings them back.
    void *snapshots[SNAPSHOT_COUNT];
} Parameters;

// Declares a parameter, which gets the number parameters->count - 1, or one more name for one.
gnn_status parameters_add(Parameters *parameters, Parameter parameter);
gnn_status parameters_add_name(Parameters *parameters, int32_t index, const char *name);

Type parameter_type(const Parameter *parameter);
int64_t count_weights(const Parameters *parameters);
int32_t count_saved_names(const Parameters *parameters); // they are the first

// Call it after the last declaration. The values are also kept on the accelerator, if it is open.
gnn_status parameters_allocate(Parameters *parameters, Accelerator on);
void parameters_free(Parameters *parameters);

// These copy the values to the device or from it, and do nothing without one.
gnn_status parameters_send(const Parameters *parameters);
gnn_status parameters_fetch(const Parameters *parameters);

static inline void *parameter_data(const Parameters *parameters, int64_t index) {
    return parameters->values + parameters->items[index].offset;
}

// These copy between a slot, which is laid out like `values`, and numbers without gaps.
void parameter_get(const Parameters *parameters, int32_t index, const void *slot, Numbers to);
void parameter_set(const Parameters *parameters, int32_t index, void *slot, Numbers from);
gnn_status parameter_export(const Parameters *parameters, int32_t index, const void *slot,
                            Pool *pool, NamedTensor *tensor);

Value trace_parameter(Program *program, const Parameters *parameters, int32_t index);

// Makes room for `loaded`, for a parameter whose values are found from the data.
gnn_status reserve_loaded(Parameters *parameters, int32_t index);

int32_t find_parameter(const Parameters *parameters, const char *name); // or -1

// Sets every value to its loaded or initial one. A parameter's random
// numbers depend only on the seed and its name.
gnn_status parameters_reset(Parameters *parameters, uint64_t seed);

gnn_status parameters_remember(Parameters *parameters, Snapshot snapshot);
gnn_status parameters_recall(Parameters *parameters, Snapshot snapshot); // if there is one
gnn_status parameters_reserve(Parameters *parameters, Snapshot snapshot);

// From parameters of the same shapes, if they have that snapshot.
gnn_status parameters_take_snapshot(Parameters *parameters, const Parameters *other,
                                    Snapshot snapshot);

// The name of a parameter that holds NaN or an infinity, or NULL.
const char *first_not_finite(const Parameters *parameters);

// Matches a file's tensors to the parameters, for parameters_reset. The set must outlive them.
// The notes tell which were found under other names, and which a partial match leaves out.
gnn_status parameters_match(Parameters *parameters, const TensorSet *set, const char *path,
                            bool is_partial, Text *notes);

gnn_status parameters_export(const Parameters *parameters, Pool *pool, TensorSet *set);
