// Chooses the instruction set by the processor's feature bits.
#include "kernels/cpu/block.h"

extern const CpuTier cpu_tier_avx512, cpu_tier_avx2, cpu_tier_baseline;

const Backend *cpu_backend(int rank) {
    const CpuTier *tiers[3];
    int count = 0;
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
    if (avx2 && avx512) tiers[count++] = &cpu_tier_avx512;
    if (avx2) tiers[count++] = &cpu_tier_avx2;
#endif
    tiers[count++] = &cpu_tier_baseline;
    return rank < count ? &tiers[rank]->backend : NULL;
}
