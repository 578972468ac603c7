// How a group is cut: into chunks for the threads, and those into blocks for the cache.
//
// The chunks depend on the sizes alone, and each has its own partial sums, which are added in
// order, so the bits do not depend on the number of threads.
#pragma once

#include "kernels/cpu/driver/staging.h"

enum {
    MAX_CHUNKS = 256,
    NARROW_STRIDE = 8, // up to which a vector may hold several rows
};

// The workspace is the packed inputs, then each chunk's partial sums, then each thread's own part.
typedef struct Schedule {
    const CpuTier *tier;
    const Group *group;
    const Kernel *kernels[MAX_GROUP_STEPS];
    size_t packed_at[MAX_GROUP_STEPS], partial_at[MAX_GROUP_STEPS];
    size_t packed_reals, partial_reals, thread_reals;
    size_t entry_locals_at, spare_at, blocks_at,
        scratch_at; // in a thread's part, after the rows' locals
    double row_cycles, entry_cycles;
    // Of the group's entries, or else of its first aggregate's. They weigh the rows.
    const int32_t *start;
    // Of the steps that sum segments, which all have the same; or NULL.
    const int32_t *segment_start;
    int64_t segment_count;
    int step_count, block_rows, block_entries, chunks;
    bool reads_file, has_products;
    Staging staging;
} Schedule;

void TIERED(make_schedule)(Schedule *s, const Backend *backend, const Group *group);
int64_t TIERED(chunk_start)(const Schedule *s, int chunk);
int TIERED(chunk_for_turn)(const Schedule *s, int turn);

// From chunk.c. Unless `busy_seconds` is NULL, each step's time is added to it.
void TIERED(run_chunk)(const Schedule *s, const RunState *state, int chunk, int thread,
                       double *busy_seconds);

// Runs the steps from `first` up to `end` on the block, and leaves it as the last one had it.
void TIERED(run_steps)(const Schedule *s, int first, int end, Block *block, Real *locals, int chunk,
                       double *busy_seconds);

// From sweep.c: the rest of run_chunk for a sweep, or for a step that sums segments.
void TIERED(run_tiles)(const Schedule *s, Block *block, int64_t end, Real *locals, int chunk,
                       double *busy_seconds);

// From carries.c: adds each chunk's partial result to the segment that began before the chunk.
void TIERED(add_carries)(const Schedule *s, const RunState *state, int step);

static inline int block_size(const Schedule *s, const Step *step) {
    return step->over_entries ? s->block_entries : s->block_rows;
}

static inline Real *partials_of(const Schedule *s, const RunState *state, int chunk) {
    return (Real *)state->workspace + s->packed_reals + (size_t)chunk * s->partial_reals;
}

static inline int rows_until(int64_t first, int64_t end, int most) {
    return end - first < most ? (int)(end - first) : most;
}
