// Vectors to and from bfloat16, for the float32 tiers.
#pragma once

#include "kernels/cpu/base/simd.h"
#include "kernels/dtype.h"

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
#ifdef HAS_BF16_PRODUCT
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(first) : "v"(first), "v"(second));
    return first;
#else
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
#endif
}

// The reverse, into the lanes of the even columns and those of the odd ones, which takes no
// shuffle.
INLINE Vec widen_half(Vec halves, bool odd) {
    return (Vec)(odd ? (BitVec)halves & 0xffff0000 : (BitVec)halves << 16);
}

// Turns such a pair into the columns in their order.
INLINE void interleave(Vec *even, Vec *odd) {
#define TWO_FROM(i) (i), (i) + LANES
#if LANES == 16
#define FROM(i)                                                                              \
    TWO_FROM(i), TWO_FROM((i) + 1), TWO_FROM((i) + 2), TWO_FROM((i) + 3), TWO_FROM((i) + 4), \
        TWO_FROM((i) + 5), TWO_FROM((i) + 6), TWO_FROM((i) + 7)
#elif LANES == 8
#define FROM(i) TWO_FROM(i), TWO_FROM((i) + 1), TWO_FROM((i) + 2), TWO_FROM((i) + 3)
#elif LANES == 4
#define FROM(i) TWO_FROM(i), TWO_FROM((i) + 1)
#else
#define FROM(i) TWO_FROM(i)
#endif
    Vec first = __builtin_shufflevector(*even, *odd, FROM(0));
    *odd = __builtin_shufflevector(*even, *odd, FROM(LANES / 2));
    *even = first;
#undef FROM
#undef TWO_FROM
}

// Where it `rounds_copy`, the float32 numbers become what was stored.
INLINE void narrow_numbers(uint16_t *to, Real *copy, size_t count, bool bypasses_cache,
                           bool rounds_copy) {
    size_t step = 2 * (size_t)LANES, i = 0;
    for (; i + step <= count; i += step) {
        Vec halves = narrow_to_bf16(load(copy + i), load(copy + i + LANES));
        if (bypasses_cache) {
            stream((Real *)(to + i), halves);
        } else {
            store(to + i, halves);
        }
        if (!rounds_copy) continue;
        Vec even = widen_half(halves, false), odd = widen_half(halves, true);
        interleave(&even, &odd);
        store(copy + i, even);
        store(copy + i + LANES, odd);
    }
    for (; i < count; i++) {
        to[i] = to_bf16((float)copy[i]);
        if (rounds_copy) copy[i] = from_bf16(to[i]);
    }
    if (bypasses_cache) finish_streams();
}
