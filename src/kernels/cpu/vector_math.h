// Transcendental functions on vectors, good to a few units in the last place.
#pragma once

#include "kernels/cpu/simd.h"

// ln 2 in two parts; the first is short, so that its product with an exponent is exact.
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

// Writes x as n ln 2 + r with |r| <= ln 2 / 2, and returns exp r - 1 by its Taylor series.
INLINE Vec reduced_expm1(Vec x, IntVec *n) {
    const float shift = 12582912.0F; // 1.5 * 2^23: adding it rounds to an integer
    Vec shifted = x * 1.44269504F + shift;
    *n = (IntVec)((BitVec)shifted - (BitVec)splat(shift));
    Vec whole = shifted - shift;
    Vec r = x - whole * LN2_HIGH - whole * LN2_LOW;
    Vec series = r * (1.0F / 5040) + 1.0F / 720;
    series = series * r + 1.0F / 120;
    series = series * r + 1.0F / 24;
    series = series * r + 1.0F / 6;
    series = series * r + 0.5F;
    return series * r * r + r;
}

INLINE Vec power_of_two(IntVec n) {
    return (Vec)(((BitVec)n + 127) << 23);
}

INLINE Vec vec_exp(Vec x) {
    IntVec n;
    Vec fraction = reduced_expm1(smaller(splat(89), larger(splat(-104), x)), &n) + 1;
    // Two factors, so that the ends of the range reach 0 and infinity.
    return fraction * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

// exp x - 1, for x <= 0.
INLINE Vec vec_expm1_negative(Vec x) {
    IntVec n;
    Vec fraction = reduced_expm1(larger(splat(-30), x), &n);
    Vec scale = power_of_two(n);
    return fraction * scale + (scale - 1);
}

INLINE Vec vec_tanh(Vec x) {
    Vec e = vec_expm1_negative(-2 * magnitude(x));
    return with_sign_of(magnitude(e / (e + 2)), x);
}

// Writes x as 2^n m with m near 1; then log m = 2 atanh((m - 1) / (m + 1)).
INLINE Vec vec_log(Vec x) {
    const uint32_t root_half = 0x3f3504f3;
    IntVec n = (IntVec)((BitVec)x - root_half) >> 23;
    Vec m = (Vec)((BitVec)x - ((BitVec)n << 23));
    Vec s = (m - 1) / (m + 1), s2 = s * s;
    Vec series = ((s2 * (2.0F / 9) + 2.0F / 7) * s2 + 2.0F / 5) * s2 + 2.0F / 3;
    Vec whole = __builtin_convertvector(n, Vec);
    Vec result = whole * LN2_HIGH + (2 * s + (series * s2 * s + whole * LN2_LOW));
    result = choose(x == 0, splat(-INFINITY), choose(x == INFINITY, x, result));
    return choose(x >= 0, result, splat(NAN));
}

// Abramowitz and Stegun's formula 7.1.26, with an absolute error under 1e-6.
INLINE Vec vec_erf(Vec x) {
    Vec t = 1 / (1 + 0.3275911F * magnitude(x));
    Vec series = t * 1.061405429F - 1.453152027F;
    series = ((series * t + 1.421413741F) * t - 0.284496736F) * t + 0.254829592F;
    return with_sign_of(magnitude(1 - series * t * vec_exp(-x * x)), x);
}
