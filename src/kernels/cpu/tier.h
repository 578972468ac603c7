// What each file of kernels includes, and the table that it fills.
#pragma once

#include "kernels/cpu/block.h"
#include "kernels/cpu/simd.h"

extern const Kernel TIERED(aggregate_kernels)[OP_COUNT];
extern const Kernel TIERED(dot_kernels)[OP_COUNT];
extern const Kernel TIERED(elementwise_kernels)[OP_COUNT];
extern const Kernel TIERED(axis_kernels)[OP_COUNT];
extern const Kernel TIERED(product_kernels)[OP_COUNT];
extern const Kernel TIERED(row_kernels)[OP_COUNT];
extern const Kernel TIERED(softmax_kernels)[OP_COUNT];
extern const Kernel TIERED(update_kernels)[OP_COUNT];

// From messages.c: an aggregate that has_general_messages.
void TIERED(aggregate_messages)(const Block *block);

INLINE float *row_of(View view, int64_t row) {
    return view.data + (size_t)row * view.stride;
}
