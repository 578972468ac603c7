// Transcendental functions on vectors, good to a few units in the last place.
#pragma once

#include "kernels/cpu/base/simd.h"

#if IS_DOUBLE
// ln 2 in two parts; the first is short, so that its product with an exponent is exact.
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
#define LEAST_NORMAL_LOG (-708)
#define ROOT_HALF_BITS 0x3fe6a09e667f3bcdU
enum { FRACTION_BITS = 52, BIAS = 1023, EXP_DEGREE = 13, LOG_DEGREE = 21 };
enum { LOG_OF_ZERO = -746, LOG_OF_INFINITY = 710 };
#else
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)
#define LEAST_NORMAL_LOG (-87)
#define ROOT_HALF_BITS 0x3f3504f3U
enum { FRACTION_BITS = 23, BIAS = 127, EXP_DEGREE = 7, LOG_DEGREE = 9 };
enum { LOG_OF_ZERO = -104, LOG_OF_INFINITY = 89 };
#endif

// Writes x as n ln 2 + r with |r| <= ln 2 / 2, and returns exp r - 1 by its Taylor series.
INLINE Vec reduced_expm1(Vec x, IntVec *n) {
    static const double factorials[] = {
        1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
    const Real shift = (Real)((Word)3 << (FRACTION_BITS - 1)); // adding it rounds to an integer
    Vec shifted = x * (Real)M_LOG2E + shift;
    *n = (IntVec)((BitVec)shifted - (BitVec)splat(shift));
    Vec whole = shifted - shift;
    Vec r = x - whole * LN2_HIGH - whole * LN2_LOW;
    Vec series = splat((Real)(1 / factorials[EXP_DEGREE]));
    UNROLL for (int k = EXP_DEGREE - 1; k >= 2; k--) series =
        series * r + (Real)(1 / factorials[k]);
    return series * r * r + r;
}

INLINE Vec power_of_two(IntVec n) {
    return (Vec)(((BitVec)n + (Bits)BIAS) << (Bits)FRACTION_BITS);
}

#if !IS_DOUBLE
// Writes x as n ln 2 + r, and returns exp r. The polynomial has the least largest relative error,
// and its terms are paired so that they run side by side.
INLINE Vec reduced_exp(Vec x, Vec *whole, IntVec *n) {
    const Real shift = (Real)(3 << (FRACTION_BITS - 1));
    Vec shifted = x * (Real)M_LOG2E + shift;
    *whole = shifted - shift;
    *n = (IntVec)((BitVec)shifted - (BitVec)splat(shift));
    Vec r = x - *whole * LN2_HIGH - *whole * LN2_LOW, r2 = r * r;
    Vec high = (r2 * 0.00138146003F + (r * 0.00836871585F + 0.041668388F)) * r2 +
               (r * 0.166665206F + 0.499999934F);
    return high * r2 + r + 1;
}
#endif

#if LANES == 16 && defined(__AVX512F__)
// One instruction scales by any power of two.
INLINE Vec exp_up_to(Vec x, Real most) {
    Vec whole;
    IntVec n;
    Vec fraction = reduced_exp(smaller(splat(most), larger(splat(LOG_OF_ZERO), x)), &whole, &n);
    return _mm512_scalef_ps(fraction, whole);
}

INLINE Vec vec_exp(Vec x) {
    return exp_up_to(x, LOG_OF_INFINITY);
}

// One step of Newton's method makes the estimate as good as a quotient. The sum stays finite for
// that step, and the result still becomes 0, as subnormal numbers are flushed.
INLINE Vec vec_sigmoid(Vec x) {
    Vec sum = 1 + exp_up_to(-x, LOG_OF_INFINITY - 1), estimate = _mm512_rcp14_ps(sum);
    return estimate + estimate * (1 - sum * estimate);
}
#else
INLINE Vec vec_exp(Vec x) {
    IntVec n;
    Vec fraction =
        reduced_expm1(smaller(splat(LOG_OF_INFINITY), larger(splat(LOG_OF_ZERO), x)), &n) + 1;
    // Two factors, so that the ends of the range reach 0 and infinity.
    return fraction * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

INLINE Vec vec_sigmoid(Vec x) {
#if IS_DOUBLE
    return 1 / (1 + vec_exp(-x));
#else
    // One factor does here: a tiny power is lost in the sum, and the largest exponent is
    // infinity's.
    Vec whole;
    IntVec n;
    Vec fraction = reduced_exp(smaller(splat(LOG_OF_INFINITY), larger(splat(LEAST_NORMAL_LOG), -x)),
                               &whole, &n);
    return 1 / (fraction * power_of_two(n) + 1);
#endif
}
#endif

// exp x - 1, for x <= 0.
INLINE Vec vec_expm1_negative(Vec x) {
    IntVec n;
    Vec fraction = reduced_expm1(larger(splat(-40), x), &n);
    Vec scale = power_of_two(n);
    return fraction * scale + (scale - 1);
}

INLINE Vec vec_tanh(Vec x) {
    Vec e = vec_expm1_negative(-2 * magnitude(x));
    return with_sign_of(magnitude(e / (e + 2)), x);
}

// Writes x as 2^n m with m near 1; then log m = 2 atanh((m - 1) / (m + 1)).
INLINE Vec vec_log(Vec x) {
    IntVec n = (IntVec)((BitVec)x - ROOT_HALF_BITS) >> (Word)FRACTION_BITS;
    Vec m = (Vec)((BitVec)x - ((BitVec)n << (Bits)FRACTION_BITS));
    Vec s = (m - 1) / (m + 1), s2 = s * s, series = splat((Real)2 / LOG_DEGREE);
    UNROLL for (int k = LOG_DEGREE - 2; k >= 3; k -= 2) series = series * s2 + (Real)2 / (Real)k;
    Vec whole = __builtin_convertvector(n, Vec);
    Vec result = whole * LN2_HIGH + (2 * s + (series * s2 * s + whole * LN2_LOW));
    result = choose(x == 0, splat(-INFINITY), choose(x == INFINITY, x, result));
    return choose(x >= 0, result, splat(NAN));
}

// Abramowitz and Stegun's formula 7.1.26, with an absolute error under 1e-6, serves float32 alone.
INLINE Vec vec_erf(Vec x) {
    if (IS_DOUBLE) {
        for (int i = 0; i < LANES; i++) x[i] = (Real)erf(x[i]);
        return x;
    }
    Vec t = 1 / (1 + 0.3275911F * magnitude(x));
    Vec series = t * 1.061405429F - 1.453152027F;
    series = ((series * t + 1.421413741F) * t - 0.284496736F) * t + 0.254829592F;
    return with_sign_of(magnitude(1 - series * t * vec_exp(-x * x)), x);
}

// sin(x + turns pi / 2). In float32, x is written as n pi / 2 + r, with pi / 2 in three parts whose
// products with n are exact. Larger numbers, and float64, are left to the C library.
INLINE Vec vec_sine(Vec x, int turns) {
    const Real shift = (Real)((Word)3 << (FRACTION_BITS - 1)), largest = IS_DOUBLE ? -1 : 8192;
    Vec shifted = x * (Real)M_2_PI + shift, n = shifted - shift;
    IntVec quadrant = (IntVec)((BitVec)shifted + (Bits)turns);
    Vec r = x - n * 1.5703125F - n * 4.837512969970703125e-4F - n * 7.54978995489188216e-8F;
    Vec r2 = r * r, odd = splat(1), even = splat(1);
    UNROLL for (int k = 10; k >= 2; k -= 2) {
        odd = 1 - odd * r2 * ((Real)1 / (Real)(k * (k + 1)));
        even = 1 - even * r2 * ((Real)1 / (Real)(k * (k - 1)));
    }
    Vec result = choose((quadrant & 1) != 0, even, odd * r);
    result = choose((quadrant & 2) != 0, -result, result);
    if (sum_lanes(keep_where(magnitude(x) > largest, splat(1))) == 0) return result;
    for (int i = 0; i < LANES; i++) {
        if (fabs(x[i]) > largest) result[i] = (Real)(turns ? cos(x[i]) : sin(x[i]));
    }
    return result;
}
