// Stands in for src/kernels/cuda/hardware.cuh.
#pragma once

#include <cuda_runtime.h>

#define DEVICE inline

template <class T> T load(const T *from) {
    return *static_cast<const T *>(emulator::reach(from, sizeof(T), alignof(T)));
}

template <class T> T fetch(const T *from) {
    return load(from);
}

template <class T> void store(T *to, T value) {
    *static_cast<T *>(emulator::reach(to, sizeof(T), alignof(T))) = value;
}

inline float to_tf32(float x) {
    return isnan(x) ? x : __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffU);
}

void mma(float (&c)[4], const float (&a)[4], const float (&b)[2], int line = __builtin_LINE());
