#include "kernels/cpu/tier.h"

#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)

const CpuTier TIERED(cpu_tier) = {
    .backend = {.name = QUOTE(TIER),
                .fusion = FUSES_ROWS,
                .row_stride = padded_stride,
                .workspace_bytes = cpu_workspace_bytes,
                .run = cpu_run},
    .families = {TIERED(aggregate_kernels), TIERED(dot_kernels), TIERED(axis_kernels),
                 TIERED(softmax_kernels), TIERED(elementwise_kernels), TIERED(product_kernels),
                 TIERED(row_kernels), TIERED(update_kernels)},
};
