// What the public functions share: they check their arguments, and adapt structs of any released
// size.
#pragma once

#include "runtime/exec/compute.h"
#include "runtime/graph/dataset.h"

struct gnn_dataset {
    Dataset data;
};

// One call's memory and error. The caller's error may be NULL, so the core reports here.
typedef struct Call {
    gnn_error error;
    Pool pool;
} Call;

void begin(Call *call);
gnn_status finish(Call *call, gnn_status status, gnn_error *error);

static inline gnn_status require(Call *call, bool holds, const char *rule) {
    return holds ? GNN_OK : FAIL(&call->error, GNN_ERROR_USAGE, "%s", rule);
}

static inline bool is_sized(const void *structure) {
    return structure && *(const size_t *)structure >= sizeof(size_t);
}

// Copies the fields that both structs have. Each starts with its size, which stays.
void copy_fields(void *to, const void *from);

// Fills in a struct that holds the defaults from the caller's, which may be NULL.
gnn_status read_options(Call *call, void *options, const void *given, const char *name);
