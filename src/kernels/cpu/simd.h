// The vector type that the kernels are written against. The build compiles them once for each
// instruction set, with TIER naming it and LANES giving its floats per vector.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define JOIN_EXPANDED(a, b) a##_##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define TIERED(name) JOIN(name, TIER)

// With constant arguments, such a function is a template: its loops unroll into registers.
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 24")

// Hides where a pointer came from. The compiler otherwise precomputes every address of an unrolled
// loop, runs out of registers, and reloads them from the stack.
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

// The instruction that works on a whole Vec, where there is one.
#if LANES == 16 && defined(__AVX512F__)
#define X86(name) _mm512_##name
#elif LANES == 8 && defined(__AVX__)
#define X86(name) _mm256_##name
#elif LANES == 4 && defined(__SSE2__)
#define X86(name) _mm_##name
#endif

typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t IntVec __attribute__((vector_size(4 * LANES)));
typedef uint32_t BitVec __attribute__((vector_size(4 * LANES)));
typedef float UnalignedVec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

INLINE Vec splat(float x) {
    return x - (Vec){0}; // x + 0 would not fold, because of -0
}

// sum + x y, in the sum's own register. Left to choose, GCC moves a tile's sums around and spills.
INLINE Vec add_product(Vec sum, Vec x, Vec y) {
#if defined(X86) && defined(__FMA__)
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
#else
    return sum + x * y;
#endif
}

INLINE Vec load(const void *from) {
    return *(const UnalignedVec *)from;
}

INLINE void store(void *to, Vec x) {
    *(UnalignedVec *)to = x;
}

// Writes an aligned vector to memory without reading its line first. finish_streams must follow.
INLINE void stream(float *to, Vec x) {
#ifdef X86
    X86(stream_ps)(to, x);
#else
    store(to, x);
#endif
}

INLINE void finish_streams(void) {
#ifdef X86
    _mm_sfence();
#endif
}

// Stores the only vector of a row, whose padded stride may be shorter than a vector.
INLINE void store_narrow(float *to, Vec x, size_t stride) {
    if (stride >= LANES) {
        store(to, x);
    } else if (stride == 1) {
        memcpy(to, &(int32_t){((IntVec)x)[0]}, sizeof(float));
    } else {
#if LANES == 16 && defined(__AVX512F__)
        _mm256_storeu_ps(to, _mm512_castps512_ps256(x));
#else
        memcpy(to, &x, sizeof x / 2);
#endif
    }
}

// Eight lanes, whatever the tier's width.
typedef uint32_t Eight __attribute__((vector_size(32), aligned(4), may_alias));

// Bit i says whether from[i] differs from 0 in any of some rows, for eight columns.
INLINE unsigned nonzero_bits(const float *from, size_t stride, int rows) {
    Eight any = *(const Eight *)from;
    UNROLL for (size_t r = 1; r < (size_t)rows; r++) any |= *(const Eight *)(from + r * stride);
#if defined(__AVX__)
    return (unsigned)_mm256_movemask_ps((__m256)((__m256)any != 0));
#elif defined(__SSE2__)
    __m128 halves[2];
    memcpy(halves, &any, sizeof halves);
    return (unsigned)(_mm_movemask_ps((__m128)(halves[0] != 0)) |
                      _mm_movemask_ps((__m128)(halves[1] != 0)) << 4);
#else
    unsigned bits = 0;
    for (int i = 0; i < 8; i++) bits |= (unsigned)(any[i] << 1 != 0) << i;
    return bits;
#endif
}

INLINE int vectors_in(int width) {
    return (width + LANES - 1) / LANES;
}

INLINE IntVec lane_numbers(void) {
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (IntVec)load(numbers);
}

// Which lanes of the vector at `column` lie inside a row.
INLINE IntVec columns_before(int width, int column) {
    return lane_numbers() < width - column;
}

INLINE Vec keep_where(IntVec mask, Vec x) {
    return (Vec)(mask & (IntVec)x);
}

INLINE Vec choose(IntVec mask, Vec yes, Vec no) {
    return (Vec)((mask & (IntVec)yes) | (~mask & (IntVec)no));
}

INLINE IntVec is_nan(Vec x) {
    return x != x; // NOLINT(misc-redundant-expression)
}

// Where either is NaN, these two give their second argument.
INLINE Vec larger(Vec x, Vec y) {
#ifdef X86
    return X86(max_ps)(x, y);
#else
    return choose(x > y, x, y);
#endif
}

INLINE Vec smaller(Vec x, Vec y) {
#ifdef X86
    return X86(min_ps)(x, y);
#else
    return choose(x < y, x, y);
#endif
}

INLINE Vec spread_nan(Vec result, Vec from) {
    return (Vec)((IntVec)result | is_nan(from));
}

INLINE Vec square_root(Vec x) {
#ifdef X86
    return X86(sqrt_ps)(x);
#else
    for (int i = 0; i < LANES; i++) x[i] = sqrtf(x[i]);
    return x;
#endif
}

INLINE Vec magnitude(Vec x) {
    return (Vec)((IntVec)x & INT32_MAX);
}

INLINE Vec with_sign_of(Vec positive, Vec sign) {
    return (Vec)((IntVec)positive | ((IntVec)sign & INT32_MIN));
}

INLINE float sum_lanes(Vec x) {
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL for (int i = 0; i < half; i++) x[i] += x[i + half];
    }
    return x[0];
}

INLINE float max_lane(Vec x) {
    float best = x[0];
    UNROLL for (int i = 1; i < LANES; i++) best = x[i] > best ? x[i] : best;
    return best;
}
