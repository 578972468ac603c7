// Chooses the instruction set by the processor's feature bits.
#include "kernels/backend.h"

// Each is a CpuTier, which starts with its Backend.
extern const struct CpuTier cpu_tier_avx512_pairs, cpu_tier_avx512, cpu_tier_avx2,
    cpu_tier_baseline, cpu_tier_avx2_f64, cpu_tier_baseline_f64;

// On x86, float64 has only the AVX2 tier, since each further one would add a tenth to the library.
const Backend *cpu_backend(DType dtype, int rank) {
    const struct CpuTier *tiers[4];
    int count = 0;
    bool is_double = dtype == DTYPE_F64;
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
    if (avx512 && dtype == DTYPE_BF16 && __builtin_cpu_supports("avx512bf16"))
        tiers[count++] = &cpu_tier_avx512_pairs;
    if (avx512 && !is_double) tiers[count++] = &cpu_tier_avx512;
    if (avx2) tiers[count++] = is_double ? &cpu_tier_avx2_f64 : &cpu_tier_avx2;
#else
    if (is_double) tiers[count++] = &cpu_tier_baseline_f64;
#endif
    if (!is_double) tiers[count++] = &cpu_tier_baseline;
    return rank < count ? (const Backend *)tiers[rank] : NULL;
}
