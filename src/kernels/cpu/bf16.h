// Vectors to and from bfloat16, for the float32 tiers.
#pragma once

#include "kernels/cpu/simd.h"

typedef uint16_t HalfVec __attribute__((vector_size(2 * LANES), aligned(2), may_alias));

INLINE Vec load_bf16(const void *from) {
#if IS_DOUBLE
    return load(from); // never reached
#elif LANES == 16 && defined(__AVX512F__)
    return (Vec)((BitVec)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)) << 16);
#elif LANES == 8 && defined(__AVX2__)
    return (Vec)((BitVec)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)) << 16);
#elif LANES == 4 && defined(__SSE2__)
    return (Vec)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(from));
#else
    return (Vec)(__builtin_convertvector(*(const HalfVec *)from, BitVec) << 16);
#endif
}

// As to_bf16, in the upper half of each lane. The lower half means nothing.
INLINE BitVec round_to_bf16(Vec x) {
    BitVec bits = (BitVec)x;
    return (bits + 0x7fff + (bits >> 16 & 1)) | (BitVec)is_nan(x);
}

// Two vectors, in the bytes of one.
INLINE Vec narrow_to_bf16(Vec first, Vec second) {
    IntVec low = (IntVec)round_to_bf16(first) >> 16, high = (IntVec)round_to_bf16(second) >> 16;
#if !IS_DOUBLE && LANES == 8 && defined(__AVX2__)
    return (Vec)_mm256_permute4x64_epi64(_mm256_packs_epi32((__m256i)low, (__m256i)high), 0xd8);
#elif !IS_DOUBLE && LANES == 4 && defined(__SSE2__)
    return (Vec)_mm_packs_epi32((__m128i)low, (__m128i)high);
#else
    HalfVec halves[2] = {__builtin_convertvector(low, HalfVec),
                         __builtin_convertvector(high, HalfVec)};
    Vec both = {0};
    memcpy(&both, halves, sizeof halves);
    return both;
#endif
}
