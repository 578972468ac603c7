// The number types that arrays hold.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum DType { DTYPE_F32, DTYPE_F64, DTYPE_BF16, DTYPE_I32 } DType;

static inline size_t dtype_bytes(DType dtype) {
    return dtype == DTYPE_F64 ? 8 : dtype == DTYPE_BF16 ? 2 : 4;
}

// A bfloat16 is the upper half of a float. Ties round to even, and NaN stays NaN.
static inline uint16_t to_bf16(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    if ((bits & 0x7fffffff) > 0x7f800000) return 0x7fff;
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float from_bf16(uint16_t half) {
    uint32_t bits = (uint32_t)half << 16;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// An array that knows its type, for the code around the kernels.
typedef struct Numbers {
    void *data;
    DType dtype;
} Numbers;

static inline double number_at(Numbers array, int64_t i) {
    switch (array.dtype) {
    case DTYPE_F32: return ((const float *)array.data)[i];
    case DTYPE_F64: return ((const double *)array.data)[i];
    case DTYPE_BF16: return from_bf16(((const uint16_t *)array.data)[i]);
    default: return ((const int32_t *)array.data)[i];
    }
}

static inline void set_number(Numbers array, int64_t i, double x) {
    switch (array.dtype) {
    case DTYPE_F32: ((float *)array.data)[i] = (float)x; break;
    case DTYPE_F64: ((double *)array.data)[i] = x; break;
    case DTYPE_BF16: ((uint16_t *)array.data)[i] = to_bf16((float)x); break;
    default: ((int32_t *)array.data)[i] = (int32_t)x;
    }
}

static inline Numbers numbers_from(Numbers array, int64_t first) {
    array.data = (char *)array.data + (size_t)first * dtype_bytes(array.dtype);
    return array;
}

static inline void copy_numbers(Numbers to, Numbers from, int64_t count) {
    if (to.dtype == from.dtype) {
        memcpy(to.data, from.data, (size_t)count * dtype_bytes(to.dtype));
    } else {
        for (int64_t i = 0; i < count; i++) set_number(to, i, number_at(from, i));
    }
}
