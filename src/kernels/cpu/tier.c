#include "kernels/cpu/base/tier.h"

static void narrow(uint16_t *to, Real *copy, size_t count, bool bypasses_cache, bool rounds_copy) {
    narrow_numbers(to, copy, count, bypasses_cache, rounds_copy);
}

const CpuTier TIERED(cpu_tier) = {
    TIER_BACKEND(QUOTE(INSTRUCTIONS)), {TIER_FAMILIES}, NARROWER_TIER, narrow};
