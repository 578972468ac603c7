// Lets a long pass over a dataset end between two of its batches.
#pragma once

#include <stdbool.h>

#include "kernels/clock.h"
#include "runtime/base/ranks.h"

typedef struct Interruption {
    bool (*is_wanted)(void *user); // NULL where nothing interrupts
    void *user;
    double next_asking; // on the clock
} Interruption;

// A pass that is short goes on to its end, where a run has the most to show.
static inline void begin_interruptible(Interruption *interruption) {
    const double grace_seconds = 0.5;
    interruption->next_asking = clock_seconds() + grace_seconds;
}

// Fails with GNN_ERROR_STOPPED, on all ranks, once one of them wants that.
static inline gnn_status check_interruption(Interruption *interruption, Ranks *ranks,
                                            gnn_error *error) {
    const double seconds_between = 0.05;
    if (!interruption || !interruption->is_wanted) return GNN_OK;
    int32_t is_wanted = false;
    if (clock_seconds() >= interruption->next_asking) {
        is_wanted = interruption->is_wanted(interruption->user);
        interruption->next_asking = clock_seconds() + seconds_between;
    }
    TRY(ranks_reduce(ranks, &is_wanted, 1, UNIT_I32, REDUCE_MAX, error));
    return is_wanted ? FAIL(error, GNN_ERROR_STOPPED, "stopped") : GNN_OK;
}
