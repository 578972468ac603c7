// A model's handle, which its contexts share.
#pragma once

#include <stdatomic.h>

#include "api/call.h"

struct gnn_model {
    Account account;
    size_t memory_limit;
    Shell *shell;
    Model *model;
    atomic_int holders; // the handle itself and each context; 0 while it is being changed
};

// Fails while the model is being changed. gnn_model_close lets go.
gnn_status hold_model(Call *call, gnn_model *model);
