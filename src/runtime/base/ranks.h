// The processes that train one model together. They all make the same calls here in the same order.
//
// Nobody waits for a rank that has failed, because every communication starts with an agreement. A
// rank that fails returns to ranks_settle, which answers the others' next agreement with its error.
// So nothing may fail between an agreement and the end of the transfers that follow it.
#pragma once

#include "kernels/dtype.h"
#include "runtime/base/mpi_module.h"
#include "runtime/base/pool.h"

struct gnn_ranks {
    Pool pool; // holds this struct
    const MpiModule *module;
    Job job;
    int64_t sent_bytes;
    gnn_error failure; // the error that all ranks know of, until ranks_settle
};
typedef gnn_ranks Ranks;

gnn_status load_mpi_module(const MpiModule **module, gnn_error *error);
gnn_status ranks_join(Ranks *ranks, gnn_error *error);

// The next four functions accept NULL `ranks`, for a process that is on its own, and then change
// nothing.

// Fails unless every rank is here with the same `subject`, a hash of what they are about to do.
gnn_status ranks_agree(Ranks *ranks, uint64_t subject, gnn_error *error);

// Ends some work with the same status on all ranks: that of the lowest rank that failed.
gnn_status ranks_settle(Ranks *ranks, gnn_status status, gnn_error *error);

gnn_status ranks_reduce(Ranks *ranks, void *numbers, int64_t count, Unit unit, Reduction how,
                        gnn_error *error);
gnn_status ranks_add(Ranks *ranks, Numbers numbers, int64_t count, gnn_error *error);

static inline bool is_first_rank(const Ranks *ranks) {
    return !ranks || ranks->job.rank == 0;
}

// These make no agreement of their own, so call them only after ranks_agree.
void ranks_add_agreed(Ranks *ranks, Numbers numbers, int64_t count);
void ranks_start(Ranks *ranks, Transfer *transfers, int count);
