// What each file of kernels includes, and the table that it fills.
#pragma once

#include "kernels/cpu/base/block.h"

extern const Kernel *const TIERED(aggregate_kernels)[OP_COUNT];
extern const Kernel *const TIERED(attention_kernels)[OP_COUNT];
extern const Kernel *const TIERED(dot_kernels)[OP_COUNT];
extern const Kernel *const TIERED(drawing_kernels)[OP_COUNT];
extern const Kernel *const TIERED(elementwise_kernels)[OP_COUNT];
extern const Kernel *const TIERED(axis_kernels)[OP_COUNT];
extern const Kernel *const TIERED(product_kernels)[OP_COUNT];
extern const Kernel *const TIERED(row_kernels)[OP_COUNT];
extern const Kernel *const TIERED(softmax_kernels)[OP_COUNT];
extern const Kernel *const TIERED(typed_kernels)[OP_COUNT];
extern const Kernel *const TIERED(update_kernels)[OP_COUNT];

// From messages.c: an aggregate that has_general_messages.
void TIERED(aggregate_messages)(const Block *block);

// From reducers.c: one that reduces_tiles.
void TIERED(reduce_tile)(const Block *block);

#if LANES == 16 && defined(__AVX512F__)
extern const CpuTier cpu_tier_avx2;
#define NARROWER_TIER (&cpu_tier_avx2)
#else
#define NARROWER_TIER NULL
#endif

#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)

#define TIER_BACKEND(name)                                                                         \
    {                                                                                              \
        name, DTYPE_REAL, FUSES_ROWS, padded_stride, TIERED(cpu_workspace_bytes), TIERED(cpu_run), \
            TIERED(cpu_pack), true                                                                 \
    }
#define TIER_FAMILIES                                                                              \
    TIERED(aggregate_kernels), TIERED(dot_kernels), TIERED(axis_kernels), TIERED(softmax_kernels), \
        TIERED(elementwise_kernels), TIERED(product_kernels), TIERED(row_kernels),                 \
        TIERED(update_kernels), TIERED(drawing_kernels), TIERED(attention_kernels),                \
        TIERED(typed_kernels)
