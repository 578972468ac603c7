// The safetensors format: the header's length, a JSON header, and the tensors' bytes.
#pragma once

#include "runtime/io/npy.h"

typedef struct NamedTensor {
    const char *name;
    int rank;
    int64_t shape[MAX_ARRAY_RANK];
    int64_t count;
    bool is_counter; // stored as a 64-bit integer
    Numbers values;
} NamedTensor;

typedef struct TensorSet {
    NamedTensor *tensors;
    int count;
} TensorSet;

// Reads tensors of any number type as reals of this dtype, into the pool.
gnn_status safetensors_read(Pool *pool, const char *path, DType dtype, TensorSet *set);

gnn_status safetensors_write(FILE *file, const TensorSet *set, gnn_error *error);
