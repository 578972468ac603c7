// A thread works on a quad: four neighbouring columns of one row, which one 128-bit access moves.
#pragma once

#include "kernels/backend.h"
#include "kernels/cuda/hardware.cuh"

#define UNROLL _Pragma("unroll")

constexpr int QUAD = 4;

// What a quad holds beyond its row's width means nothing.
struct Quad {
    float at[QUAD];
};

struct Matrix {
    float *data;
    int stride; // 0 where one row is broadcast
    int width;  // a single column is broadcast
    bool is_aligned;
};

inline Matrix matrix_at(void *data, int stride, int width) {
    bool is_aligned = reinterpret_cast<uintptr_t>(data) % sizeof(float4) == 0 && stride % QUAD == 0;
    return {static_cast<float *>(data), stride, width, is_aligned};
}

inline Matrix matrix_of(const Operand &x) {
    return matrix_at(x.data, x.stride, x.width);
}

inline Matrix broadcast_of(const Operand &x) {
    Matrix matrix = matrix_of(x);
    if (!x.by_row) matrix.stride = 0;
    return matrix;
}

inline Matrix columns_of(const Operand &x, int64_t first, int width) {
    return matrix_at(static_cast<float *>(x.data) + first, x.stride, width);
}

// Scratch rows, without more padding than a quad needs.
inline int quad_stride(int width) {
    return (width + QUAD - 1) / QUAD * QUAD;
}

DEVICE float *cell(const Matrix &m, int64_t row, int column) {
    return m.data + row * m.stride + column;
}

DEVICE Quad splat(float x) {
    return {{x, x, x, x}};
}

DEVICE Quad quad_of(float4 x) {
    return {{x.x, x.y, x.z, x.w}};
}

// These take a column that is a multiple of QUAD, and within the width.

// One quad of every row, in a matrix that the kernel does not write. A hot loop knows the alignment
// when it is compiled, and finds a row with one multiplication.
template <bool ALIGNED> struct Strip {
    const char *top;
    unsigned row_bytes;
    int columns; // from the quad's first to the matrix's last

    DEVICE Strip(const Matrix &m, int column)
        : top(reinterpret_cast<const char *>(m.data + column)),
          row_bytes(m.stride * static_cast<unsigned>(sizeof(float))), columns(m.width - column) {}

    DEVICE Quad operator[](int row) const {
        const char *address = top + uint64_t{static_cast<unsigned>(row)} * row_bytes;
        Quad quad;
        if constexpr (ALIGNED) {
            quad = quad_of(fetch(reinterpret_cast<const float4 *>(address)));
        } else {
            const auto *from = reinterpret_cast<const float *>(address);
            UNROLL for (int i = 0; i < QUAD; i++) quad.at[i] = i < columns ? fetch(from + i) : 0;
        }
        return quad;
    }
};

DEVICE Quad load_quad(const Matrix &m, int64_t row, int column) {
    if (m.width == 1) return splat(load(cell(m, row, 0)));
    const float *from = cell(m, row, column);
    if (m.is_aligned) return quad_of(load(reinterpret_cast<const float4 *>(from)));
    Quad quad;
    UNROLL for (int i = 0; i < QUAD; i++) quad.at[i] = column + i < m.width ? load(from + i) : 0;
    return quad;
}

DEVICE void store_quad(const Matrix &m, int64_t row, int column, Quad quad) {
    float *to = cell(m, row, column);
    if (m.is_aligned) {
        store(reinterpret_cast<float4 *>(to),
              make_float4(quad.at[0], quad.at[1], quad.at[2], quad.at[3]));
        return;
    }
    UNROLL for (int i = 0; i < QUAD; i++) {
        if (column + i < m.width) store(to + i, quad.at[i]);
    }
}

DEVICE void add_scaled(Quad &sum, float factor, Quad x) {
    UNROLL for (int i = 0; i < QUAD; i++) sum.at[i] = fmaf(factor, x.at[i], sum.at[i]);
}

// For a struct of four integers, such as a Piece.
template <class T> DEVICE T fetch_record(const T *from) {
    static_assert(sizeof(T) == sizeof(int4));
    int4 fields = fetch(reinterpret_cast<const int4 *>(from));
    return {fields.x, fields.y, fields.z, fields.w};
}
