#include "kernels/cpu/tier.h"

const CpuTier TIERED(cpu_tier) = {
    TIER_BACKEND(QUOTE(INSTRUCTIONS)), {TIER_FAMILIES}, NARROWER_TIER};
