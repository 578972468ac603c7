// The contract between the CPU driver (chunk.c) and its kernels: a kernel computes one step on
// one block of rows.
#pragma once

#include "kernels/backend.h"
#include "kernels/cpu/base/bf16.h"
#include "kernels/cpu/base/lookahead.h"

// Blocks start at multiples of this, which both a vector and a product's row tile divide.
enum { BLOCK_UNIT = 48 };

enum { CACHE_LINE = 64, CACHE_LINE_REALS = CACHE_LINE / sizeof(Real) };

// Few use float64, or an x86 without AVX2. To keep the library small, those have fewer special
// cases.
#if IS_DOUBLE || (LANES == 4 && defined(__x86_64__))
#define IS_LEAN 1
#else
#define IS_LEAN 0
#endif

typedef struct View {
    Real *data;    // the block's first row, in an operand that is read by row; else the first row
    size_t stride; // 0 where one row is broadcast
    int width;
    // Only in an input that is not read by row, as the driver converts the others.
    bool is_bf16;
    const int32_t *index; // only for elementwise steps, reducers and addends: see Operand.index
} View;

INLINE Real *row_of(View view, int64_t row) {
    return view.data + (size_t)row * view.stride;
}

INLINE const Real *row_at(View view, int64_t row) {
    return row_of(view, view.index ? view.index[row] : row);
}

INLINE int32_t *ids_of(View view, int64_t row) {
    return (int32_t *)view.data + (size_t)row * view.stride;
}

// These three read either type. With a constant `bf16`, nothing is left of the other.
INLINE bool holds_bf16(View view) {
    return !IS_DOUBLE && view.is_bf16;
}

INLINE const void *offset_by(const void *from, size_t count, bool bf16) {
    return (const char *)from + count * (bf16 ? sizeof(uint16_t) : sizeof(Real));
}

INLINE Vec load_at(const void *from, size_t column, bool bf16) {
    return bf16 ? load_bf16(offset_by(from, column, true)) : load((const Real *)from + column);
}

// How many entries ahead an aggregate prefetches. It reads that far into its index's ARRAY_SLACK.
INLINE size_t entries_ahead(int columns, bool bf16) {
    return bf16 || columns <= 4 * CACHE_LINE_REALS ? 28 : 16;
}

INLINE void prefetch_columns(const void *from, int columns, bool bf16) {
    int step = bf16 ? CACHE_LINE / sizeof(uint16_t) : CACHE_LINE_REALS;
    for (int c = 0; c < columns; c += step) __builtin_prefetch(offset_by(from, (size_t)c, bf16));
}

// Whether a tier of 16 lanes fills its vectors with two of the step's entries.
static inline bool takes_entries_in_pairs(const Step *step) {
    return op_has(step->op, IS_SOFTMAX) && !step->link.index && step->out.stride == 8 &&
           step->in[0].stride == 8 && step->in[step->input_count - 1].stride == 8;
}

// The segments that a block's rows lie in; see segments.h.
typedef struct Segments {
    int64_t first, end;
    int64_t chunk_first; // a row
} Segments;

typedef struct Block {
    const Step *step;
    const RunState *state;
    int64_t first;
    int rows;
    View in[MAX_OP_INPUTS];
    View out; // for a sum over rows: the partial sum to add to, whose stride is whole vectors
    View argmax;
    bool bypasses_cache; // nothing will read the output while it could still be cached
    const Real *packed;  // what Kernel.pack wrote
    Real *scratch;       // this thread's own
    Lookahead *lookahead;
    Segments segments;
    Real *carry; // the chunk's partial result, for a step that sums segments
} Block;

typedef struct Kernel {
    void (*run)(const Block *block);
    // Optional: rearranges an input once, before the first block.
    size_t (*packed_reals)(const Step *step);
    void (*pack)(const Step *step, Real *packed);
    // Optional.
    size_t (*scratch_reals)(const Step *step, int block_rows);
} Kernel;

// The backend for one instruction set. Each family holds a Kernel for each Op, or NULL where the
// operation belongs to another family. The first that has one is used.
enum { KERNEL_FAMILIES = 12 };
typedef struct CpuTier {
    Backend backend;
    const Kernel *const *families[KERNEL_FAMILIES];
    const struct CpuTier *narrower; // for steps whose rows fill only half a vector; or NULL
    void (*narrow)(uint16_t *to, Real *copy, size_t count, bool bypasses_cache, bool rounds_copy);
} CpuTier;

size_t TIERED(cpu_workspace_bytes)(const Backend *backend, const Group *group, int threads);
size_t TIERED(cpu_pack)(const Backend *backend, const Step *step, void *to);
void TIERED(cpu_run)(const Backend *backend, const Group *groups, int group_count,
                     const RunState *state);

static inline size_t round_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit * unit;
}

static inline bool sums_segments(const Step *step) {
    return reduces_tiles(step) || step->op == OP_TYPED_OUTER;
}

// The rows of the result that belong to each segment.
static inline int64_t segment_height(const Step *step) {
    return step->op == OP_TYPED_OUTER ? step->in[0].width : 1;
}

static inline size_t partial_stride(const Step *step) {
    return round_up((size_t)step->out.width, CACHE_LINE_REALS);
}

static inline int32_t *carried_argmax(Real *carry, const Step *step) {
    return (int32_t *)(carry + partial_stride(step));
}
