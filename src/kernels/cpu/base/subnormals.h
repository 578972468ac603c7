// Subnormal numbers, which decaying weights and a row's padding are full of, slow some processors
// a hundredfold. So a thread treats them as 0 while it runs kernels.
#pragma once

#include "kernels/cpu/base/simd.h"

typedef uint64_t FloatMode;

INLINE void set_float_mode(FloatMode mode) {
#if defined(__SSE2__)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
    (void)mode;
#endif
}

// Returns the mode to set afterwards.
INLINE FloatMode flush_subnormals(void) {
    FloatMode mode = 0;
#if defined(__SSE2__)
    const FloatMode flush_to_zero = 0x8000, denormals_are_zero = 0x40;
    mode = _mm_getcsr();
    set_float_mode(mode | flush_to_zero | denormals_are_zero);
#elif defined(__aarch64__)
    const FloatMode flush_to_zero = 1 << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    set_float_mode(mode | flush_to_zero);
#endif
    return mode;
}
