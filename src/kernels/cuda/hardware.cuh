// All that touches device memory or is written in PTX. The tests' emulator has its own copy of this
// file, which checks every address.
#pragma once

#include <cstdint>
#include <cuda_runtime.h>

#define DEVICE __device__ __forceinline__

// For memory that nothing writes while the kernel runs.
template <class T> DEVICE T fetch(const T *from) {
    return __ldg(from);
}

template <class T> DEVICE T load(const T *from) {
    return *from;
}

template <class T> DEVICE void store(T *to, T value) {
    *to = value;
}

// The block's dynamic shared memory, for `load` and `store`.
DEVICE void *block_memory() {
    extern __shared__ double2 dynamic_memory[];
    return dynamic_memory;
}

// By which CUDA's runtime knows the kernel.
template <class... Parameters> void *entry_of(void (*kernel)(Parameters...)) {
    return reinterpret_cast<void *>(kernel);
}

// Rounds to 10 bits of mantissa, with ties away from zero.
DEVICE float to_tf32(float x) {
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
    return __uint_as_float(bits);
}

// C += A B, by a whole warp, which ignores the low 13 bits of A and B. With g = lane / 4 and t =
// lane % 4, a lane holds
//   of A, 16 x 8:  (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4)
//   of B,  8 x 8:  (t, g), (t + 4, g)
//   of C, 16 x 8:  (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)
DEVICE void mma(float (&c)[4], const float (&a)[4], const float (&b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])),
                   "r"(__float_as_uint(a[2])), "r"(__float_as_uint(a[3])),
                   "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
}
