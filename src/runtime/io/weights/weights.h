// Files of weights, and the names that other frameworks give them.
#pragma once

#include "runtime/io/arrays/npy.h"
#include "runtime/io/weights/schema_json.h"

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
    const char *key;        // of the checkpoint's entry that held them, or NULL
    const char *progress;   // where gnnrun's own checkpoint stands in its run; NULL in other files
    const char *link_split; // the split of links that the weights were trained on, or NULL
    int version;            // of gnnrun's format; 0 for another program's file
    SchemaText schema;
} TensorSet;

// Reads safetensors or what torch.save wrote, of any number type, as reals of this dtype.
gnn_status weights_read(Pool *pool, const char *path, DType dtype, TensorSet *set);

// Like weights_read, but reads `bytes` in place of the file, unless they are NULL.
gnn_status weights_parse(Pool *pool, const char *path, const void *bytes, size_t count, DType dtype,
                         TensorSet *set);

// A name under which PyG's older versions or DGL store what the model calls `own`.
typedef struct Alias {
    const char *own, *stored; // whole parts of a name
    bool is_transposed;
} Alias;

// The rule by which the stored name stands for the model's, or NULL.
const Alias *find_alias(const char *own, const char *stored);

// Whether the names differ only in their wrappers, and in how a relation is spelt.
bool is_same_tensor(const char *own, const char *stored);
