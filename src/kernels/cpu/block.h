// The contract between the CPU driver (groups.c) and its kernels: a kernel computes one step on
// one block of rows.
#pragma once

#include "kernels/backend.h"
#include "kernels/cpu/lookahead.h"

// Blocks start at multiples of this, which both a vector and a product's row tile divide.
enum { BLOCK_UNIT = 48 };

enum { CACHE_LINE_FLOATS = 16 };

typedef struct View {
    float *data;   // the block's first row, in an operand that is read by row; else the first row
    size_t stride; // 0 where one row is broadcast
    int width;
} View;

typedef struct Block {
    const Step *step;
    const RunState *state;
    int64_t first;
    int rows;
    View in[MAX_OP_INPUTS];
    View out; // for a sum over rows: the partial sum to add to, whose stride is whole vectors
    View winners;
    bool bypasses_cache; // nothing will read the output while it could still be cached
    const float *packed; // what Kernel.pack wrote
    float *scratch;      // this thread's own
    Lookahead *lookahead;
} Block;

typedef struct Kernel {
    void (*run)(const Block *block);
    // Optional: rearranges an input once, before the first block.
    size_t (*packed_floats)(const Step *step);
    void (*pack)(const Step *step, float *packed);
    // Optional.
    size_t (*scratch_floats)(const Step *step, int block_rows);
} Kernel;

// The backend for one instruction set. Each family holds a Kernel for each Op, empty where the
// operation belongs to another family.
enum { KERNEL_FAMILIES = 8 };
typedef struct CpuTier {
    Backend backend;
    const Kernel *families[KERNEL_FAMILIES];
} CpuTier;

size_t cpu_workspace_bytes(const Backend *backend, const Group *group, int threads);
void cpu_run(const Backend *backend, const Group *groups, int group_count, const RunState *state);

static inline size_t round_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit * unit;
}
