// The vector type that the kernels are written against. The build compiles them once for each
// instruction set and each Real, with TIER naming the pair and LANES giving the numbers in a
// vector.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "kernels/real.h"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define JOIN_EXPANDED(a, b) a##_##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define TIERED(name) JOIN(name, TIER)

// With constant arguments, such a function is a template: its loops unroll into registers.
// A build that only checks the logic keeps it one function, which compiles much faster.
#ifdef WITHOUT_INSTANCES
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 24")
#endif
#define NOINLINE __attribute__((noinline))

// Hides where a pointer came from. The compiler otherwise precomputes every address of an unrolled
// loop, runs out of registers, and reloads them from the stack.
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

// A Word has the bits of a Real.
#if IS_DOUBLE
typedef int64_t Word;
typedef uint64_t Bits;
#define VECTOR_BYTES (8 * LANES)
#define REAL_MAX DBL_MAX
#define SIGN_BIT INT64_MIN
#define OF_REALS(name) name##_pd
#define OF_NEON_REALS(name) name##_f64
#define MULTIPLY_ADD "vfmadd231pd"
#else
typedef int32_t Word;
typedef uint32_t Bits;
#define VECTOR_BYTES (4 * LANES)
#define REAL_MAX FLT_MAX
#define SIGN_BIT INT32_MIN
#define OF_REALS(name) name##_ps
#define OF_NEON_REALS(name) name##_f32
#define MULTIPLY_ADD "vfmadd231ps"
#endif

// The instruction that works on a whole Vec, where there is one.
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
#define X86(name) OF_REALS(_mm512_##name)
#elif VECTOR_BYTES == 32 && defined(__AVX__)
#define X86(name) OF_REALS(_mm256_##name)
#elif VECTOR_BYTES == 16 && defined(__SSE2__)
#define X86(name) OF_REALS(_mm_##name)
#elif VECTOR_BYTES == 16 && defined(__aarch64__)
#define NEON(name) OF_NEON_REALS(name)
#endif

// Otherwise there are 16.
#if LANES == 16 || defined(NEON)
#define HAS_32_REGISTERS 1
#else
#define HAS_32_REGISTERS 0
#endif

typedef Real Vec __attribute__((vector_size(VECTOR_BYTES)));
typedef Word IntVec __attribute__((vector_size(VECTOR_BYTES)));
typedef Bits BitVec __attribute__((vector_size(VECTOR_BYTES)));
typedef Real UnalignedVec __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

// Ids and random draws have 32 bits, whatever a Real has.
typedef int32_t IdVec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint32_t DrawVec __attribute__((vector_size(4 * LANES)));

INLINE Vec splat(Real x) {
    return x - (Vec){0}; // x + 0 would not fold, because of -0
}

// sum + x y, in the sum's own register. Left to choose, GCC moves a tile's sums around and spills.
INLINE Vec add_product(Vec sum, Vec x, Vec y) {
#if defined(X86) && defined(__FMA__)
    __asm__(MULTIPLY_ADD " %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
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
INLINE void stream(Real *to, Vec x) {
#ifdef X86
    X86(stream)(to, x);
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
INLINE void store_narrow(Real *to, Vec x, size_t stride) {
    if (stride >= LANES) {
        store(to, x);
    } else if (stride == 1) {
        memcpy(to, &(Word){((IntVec)x)[0]}, sizeof(Real));
    } else {
#if LANES == 16 && defined(__AVX512F__)
        _mm256_storeu_ps(to, _mm512_castps512_ps256(x));
#else
        memcpy(to, &x, sizeof x / 2);
#endif
    }
}

// Reads back what store_narrow wrote, and nothing that another thread may be writing.
INLINE Vec load_narrow(const Real *from, size_t stride) {
    if (stride >= LANES) return load(from);
    if (stride == 1) return splat(*from);
    Vec x = {0};
    memcpy(&x, from, sizeof x / 2);
    return x;
}

INLINE IntVec load_ids(const int32_t *from) {
    return __builtin_convertvector(*(const IdVec *)from, IntVec);
}

INLINE void store_ids(int32_t *to, IntVec ids, size_t stride) {
#if IS_DOUBLE
    IdVec narrow = __builtin_convertvector(ids, IdVec);
    memcpy(to, &narrow, stride >= LANES ? sizeof narrow : sizeof *to);
#else
    store_narrow((Real *)to, (Vec)ids, stride);
#endif
}

// Eight Reals, whatever the tier's width.
typedef Bits Eight __attribute__((vector_size(8 * sizeof(Bits)), aligned(4), may_alias));

// Bit i says whether from[i] differs from 0 in any of some rows, for eight columns.
INLINE unsigned nonzero_bits(const Real *from, size_t stride, int rows) {
    Eight any = *(const Eight *)from;
    UNROLL for (size_t r = 1; r < (size_t)rows; r++) any |= *(const Eight *)(from + r * stride);
#if !IS_DOUBLE && defined(__AVX__)
    return (unsigned)_mm256_movemask_ps((__m256)((__m256)any != 0));
#elif !IS_DOUBLE && defined(__SSE2__)
    __m128 halves[2];
    memcpy(halves, &any, sizeof halves);
    return (unsigned)(_mm_movemask_ps((__m128)(halves[0] != 0)) |
                      _mm_movemask_ps((__m128)(halves[1] != 0)) << 4);
#elif !IS_DOUBLE && defined(NEON)
    float32x4_t halves[2];
    memcpy(halves, &any, sizeof halves);
    return vaddvq_u32(((uint32x4_t)(halves[0] != 0) & (uint32x4_t){1, 2, 4, 8}) |
                      ((uint32x4_t)(halves[1] != 0) & (uint32x4_t){16, 32, 64, 128}));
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
    static const Word numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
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
    return X86(max)(x, y);
#else
    return choose(x > y, x, y);
#endif
}

INLINE Vec smaller(Vec x, Vec y) {
#ifdef X86
    return X86(min)(x, y);
#else
    return choose(x < y, x, y);
#endif
}

INLINE Vec spread_nan(Vec result, Vec from) {
    return (Vec)((IntVec)result | is_nan(from));
}

INLINE Vec square_root(Vec x) {
#ifdef X86
    return X86(sqrt)(x);
#elif defined(NEON)
    return NEON(vsqrtq)(x);
#else
    for (int i = 0; i < LANES; i++) x[i] = (Real)sqrt(x[i]);
    return x;
#endif
}

INLINE Vec magnitude(Vec x) {
    return (Vec)((IntVec)x & ~SIGN_BIT);
}

INLINE Vec with_sign_of(Vec positive, Vec sign) {
    return (Vec)((IntVec)positive | ((IntVec)sign & SIGN_BIT));
}

// Lane i is x[positions[i]], for positions under LANES.
INLINE Vec pick_lanes(Vec x, IntVec positions) {
#if LANES == 16 && defined(__AVX512F__)
    return _mm512_permutexvar_ps((__m512i)positions, x);
#elif LANES == 8 && defined(__AVX2__)
    return _mm256_permutevar8x32_ps(x, (__m256i)positions);
#elif LANES == 4 && defined(NEON)
    return (Vec)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(positions * 0x04040404 + 0x03020100));
#else
    Vec picked = {0};
    UNROLL for (int i = 0; i < LANES; i++) picked[i] = x[positions[i]];
    return picked;
#endif
}

// The sums of neighbouring lanes: those of x, and then those of y.
INLINE Vec add_pairs(Vec x, Vec y) {
#define FOUR_FROM(i) (i), (i) + 2, (i) + 4, (i) + 6
#if LANES == 16
#define EVERY_OTHER(i) FOUR_FROM(i), FOUR_FROM((i) + 8), FOUR_FROM((i) + 16), FOUR_FROM((i) + 24)
#elif LANES == 8
#define EVERY_OTHER(i) FOUR_FROM(i), FOUR_FROM((i) + 8)
#elif LANES == 4
#define EVERY_OTHER(i) FOUR_FROM(i)
#else
#define EVERY_OTHER(i) (i), (i) + 2
#endif
    return __builtin_shufflevector(x, y, EVERY_OTHER(0)) +
           __builtin_shufflevector(x, y, EVERY_OTHER(1));
#undef EVERY_OTHER
#undef FOUR_FROM
}

// Lane i is the sum of the lanes of x[i].
INLINE Vec sum_each(const Vec x[LANES]) {
#if LANES == 8 && defined(__AVX__)
    // Within each half first, as shuffles across the halves are slow.
#define PAIRS(a, b) (_mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd))
    Vec pairs[4];
    UNROLL for (size_t i = 0; i < 4; i++) pairs[i] = PAIRS(x[2 * i], x[2 * i + 1]);
    Vec low = PAIRS(pairs[0], pairs[1]), high = PAIRS(pairs[2], pairs[3]);
    return _mm256_blend_ps(low, high, 0xf0) + _mm256_permute2f128_ps(low, high, 0x21);
#undef PAIRS
#else
    Vec sums[LANES];
    memcpy(sums, x, sizeof sums);
    UNROLL for (size_t count = LANES / 2; count > 0; count /= 2) {
        UNROLL for (size_t i = 0; i < count; i++) sums[i] = add_pairs(sums[2 * i], sums[2 * i + 1]);
    }
    return sums[0];
#endif
}

// Lane i is the sum of run i of eight numbers, in the eight vectors.
INLINE Vec sum_eights(const Vec x[8]) {
    return add_pairs(add_pairs(add_pairs(x[0], x[1]), add_pairs(x[2], x[3])),
                     add_pairs(add_pairs(x[4], x[5]), add_pairs(x[6], x[7])));
}

INLINE Real sum_lanes(Vec x) {
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        x += pick_lanes(x, lane_numbers() ^ half);
    }
    return x[0];
}

// No lane may be NaN.
INLINE Real max_lane(Vec x) {
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        x = larger(x, pick_lanes(x, lane_numbers() ^ half));
    }
    return x[0];
}
