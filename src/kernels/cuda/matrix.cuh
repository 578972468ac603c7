// A thread works on a quad: four neighbouring columns of one row, which in float32 one 128-bit
// access moves.
#pragma once

#include <type_traits>

#include "kernels/backend.h"
#include "kernels/cuda/hardware.cuh"
#include "kernels/real.h"

#define UNROLL _Pragma("unroll")

constexpr int QUAD = 4;

// What a quad holds beyond its row's width means nothing.
template <class T> struct Four { T at[QUAD]; };

using Quad = Four<Real>;
using IdQuad = Four<unsigned>;
using Pair = std::conditional_t<IS_DOUBLE, double2, float2>;

struct Matrix {
    void *data;
    int stride; // 0 where one row is broadcast
    int width;  // a single column is broadcast
    bool is_aligned, is_bf16;
};

inline Matrix matrix_at(void *data, int stride, int width, DType dtype = DTYPE_REAL) {
    size_t alignment = QUAD * dtype_bytes(dtype); // so that a whole quad never passes a row's end
    bool is_aligned = reinterpret_cast<uintptr_t>(data) % alignment == 0 && stride % QUAD == 0;
    return {data, stride, width, is_aligned, dtype == DTYPE_BF16};
}

inline Matrix matrix_of(const Operand &x) {
    return matrix_at(x.data, x.stride, x.width, x.dtype);
}

inline Matrix broadcast_of(const Operand &x) {
    Matrix matrix = matrix_of(x);
    if (!x.by_row) matrix.stride = 0;
    return matrix;
}

inline Matrix columns_of(const Operand &x, int64_t first, int width) {
    return matrix_at(numbers_from(numbers_of(&x, 0), first).data, x.stride, width, x.dtype);
}

// For an operand that is never bfloat16.
inline Real *reals_of(const Operand &x) {
    return static_cast<Real *>(x.data);
}

// Scratch rows, without more padding than a quad needs.
inline int quad_stride(int width) {
    return (width + QUAD - 1) / QUAD * QUAD;
}

template <class T = Real> DEVICE T *cell(const Matrix &m, int64_t row, int column) {
    return static_cast<T *>(m.data) + row * m.stride + column;
}

DEVICE Quad splat(Real x) {
    return {{x, x, x, x}};
}

// ---- bfloat16 ----

DEVICE bool holds_bf16(const Matrix &m) {
    return !IS_DOUBLE && m.is_bf16;
}

DEVICE unsigned narrowed(Real x) {
    unsigned bits = __float_as_uint(static_cast<float>(x));
    return isnan(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

DEVICE Real widened(unsigned low_half) {
    return __uint_as_float(low_half << 16);
}

DEVICE Quad quad_of(int2 halves) {
    auto low = static_cast<unsigned>(halves.x), high = static_cast<unsigned>(halves.y);
    return {{widened(low), widened(low >> 16), widened(high), widened(high >> 16)}};
}

// ---- One number, of either type ----

DEVICE Real fetch_at(const Matrix &m, int64_t row, int column) {
    return holds_bf16(m) ? widened(fetch(cell<uint16_t>(m, row, column)))
                         : fetch(cell(m, row, column));
}

DEVICE Real load_at(const Matrix &m, int64_t row, int column) {
    return holds_bf16(m) ? widened(load(cell<uint16_t>(m, row, column)))
                         : load(cell(m, row, column));
}

DEVICE void store_at(const Matrix &m, int64_t row, int column, Real x) {
    if (holds_bf16(m))
        return store(cell<uint16_t>(m, row, column), static_cast<uint16_t>(narrowed(x)));
    store(cell(m, row, column), x);
}

// ---- Quads. These take a column that is a multiple of QUAD, and within the width. ----

template <bool READ_ONLY, class T> DEVICE Four<T> read_aligned(const T *from) {
    auto read = [](const auto *address) { return READ_ONLY ? fetch(address) : load(address); };
    if constexpr (sizeof(T) == sizeof(double)) {
        const auto *pairs = reinterpret_cast<const double2 *>(from);
        double2 low = read(pairs), high = read(pairs + 1);
        return {{low.x, low.y, high.x, high.y}};
    } else {
        using Whole = std::conditional_t<std::is_same_v<T, float>, float4, uint4>;
        Whole x = read(reinterpret_cast<const Whole *>(from));
        return {{x.x, x.y, x.z, x.w}};
    }
}

template <class T> DEVICE void store_four(const Matrix &m, int64_t row, int column, Four<T> x) {
    T *to = cell<T>(m, row, column);
    if (!m.is_aligned) {
        UNROLL for (int i = 0; i < QUAD; i++) {
            if (column + i < m.width) store(to + i, x.at[i]);
        }
    } else if constexpr (sizeof(T) == sizeof(double)) {
        store(reinterpret_cast<double2 *>(to), double2{x.at[0], x.at[1]});
        store(reinterpret_cast<double2 *>(to) + 1, double2{x.at[2], x.at[3]});
    } else {
        using Whole = std::conditional_t<std::is_same_v<T, float>, float4, uint4>;
        store(reinterpret_cast<Whole *>(to), Whole{x.at[0], x.at[1], x.at[2], x.at[3]});
    }
}

// What a hot loop knows of a matrix when it is compiled. LOOSE serves any, and the others are
// aligned.
enum Layout { LOOSE, ALIGNED, ALIGNED_BF16 };

inline Layout layout_of(const Matrix &m, bool others_are_aligned = true) {
    return !m.is_aligned || !others_are_aligned ? LOOSE : m.is_bf16 ? ALIGNED_BF16 : ALIGNED;
}

// That of the inputs beside it which are never bfloat16.
template <Layout LAYOUT> constexpr Layout PLAIN = LAYOUT == LOOSE ? LOOSE : ALIGNED;

// One quad of every row, in a matrix that the kernel does not write. It finds a row with one
// multiplication.
template <Layout LAYOUT, class T = Real> struct Strip {
    const char *top;
    unsigned row_bytes;
    int columns; // from the quad's first to the matrix's last
    bool is_bf16;

    DEVICE Strip(const Matrix &m, int column) : columns(m.width - column) {
        is_bf16 = LAYOUT == LOOSE ? std::is_same_v<T, float> && m.is_bf16 : LAYOUT == ALIGNED_BF16;
        unsigned bytes = is_bf16 ? sizeof(uint16_t) : sizeof(T);
        top = static_cast<const char *>(m.data) + size_t{bytes} * static_cast<unsigned>(column);
        row_bytes = m.stride * bytes;
    }

    DEVICE Four<T> operator[](int row) const {
        const char *address = top + uint64_t{static_cast<unsigned>(row)} * row_bytes;
        const auto *from = reinterpret_cast<const T *>(address);
        Four<T> x;
        if constexpr (LAYOUT == ALIGNED) {
            x = read_aligned<true>(from);
        } else if constexpr (LAYOUT == ALIGNED_BF16) {
            x = quad_of(fetch(reinterpret_cast<const int2 *>(address)));
        } else if (is_bf16) {
            const auto *halves = reinterpret_cast<const uint16_t *>(address);
            UNROLL for (int i = 0; i < QUAD; i++) x.at[i] =
                i < columns ? widened(fetch(halves + i)) : 0;
        } else {
            UNROLL for (int i = 0; i < QUAD; i++) x.at[i] = i < columns ? fetch(from + i) : 0;
        }
        return x;
    }
};

DEVICE Quad load_quad(const Matrix &m, int64_t row, int column) {
    if (m.width == 1) return splat(load_at(m, row, 0));
    if (m.is_aligned && holds_bf16(m))
        return quad_of(load(reinterpret_cast<const int2 *>(cell<uint16_t>(m, row, column))));
    if (m.is_aligned) return read_aligned<false>(cell(m, row, column));
    Quad quad;
    UNROLL for (int i = 0; i < QUAD; i++) quad.at[i] =
        column + i < m.width ? load_at(m, row, column + i) : 0;
    return quad;
}

DEVICE void store_quad(const Matrix &m, int64_t row, int column, Quad quad) {
    if (!holds_bf16(m)) return store_four(m, row, column, quad);
    if (m.is_aligned) {
        auto pair = [&](int i) {
            return static_cast<int>(narrowed(quad.at[i]) | narrowed(quad.at[i + 1]) << 16);
        };
        return store(reinterpret_cast<int2 *>(cell<uint16_t>(m, row, column)),
                     int2{pair(0), pair(2)});
    }
    UNROLL for (int i = 0; i < QUAD; i++) {
        if (column + i < m.width) store_at(m, row, column + i, quad.at[i]);
    }
}

DEVICE void add_scaled(Quad &sum, Real factor, Quad x) {
    UNROLL for (int i = 0; i < QUAD; i++) sum.at[i] = fma(factor, x.at[i], sum.at[i]);
}

// For a struct of four integers, such as a Piece.
template <class T> DEVICE T fetch_record(const T *from) {
    static_assert(sizeof(T) == sizeof(int4));
    int4 fields = fetch(reinterpret_cast<const int4 *>(from));
    return {fields.x, fields.y, fields.z, fields.w};
}
