// cuBLAS's one product that gnnrun uses. It adds term after term, which is as inexact
// as the real one can be.
#include <cublas_v2.h>
#include <vector>

#include "internals.h"
#include "kernels/cuda/hardware.cuh"
#include "kernels/dtype.h"

struct Blas {
    int card = emulator::current_card();
    cudaStream_t stream = nullptr;
    cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

namespace {

cublasStatus_t outcome() {
    return emulator::Call().error ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

// Column after column.
struct Stored {
    Numbers numbers;
    size_t rows, columns, leading;

    size_t bytes() const {
        return ((columns - 1) * leading + rows) * dtype_bytes(numbers.dtype);
    }

    Numbers on_host() const {
        if (leading < rows)
            emulator::fault("a leading dimension of %zu has no room for %zu rows", leading, rows);
        return {emulator::reach(numbers.data, bytes(), dtype_bytes(numbers.dtype)), numbers.dtype};
    }

    bool overlaps(const Stored &other) const {
        const auto *own = static_cast<char *>(numbers.data),
                   *its = static_cast<char *>(other.numbers.data);
        return own < its + other.bytes() && its < own + bytes();
    }
};

// The matrix that takes part is `rows` by `columns`.
Stored stored(const void *data, cudaDataType type, cublasOperation_t op, int rows, int columns,
              int leading) {
    if (rows < 1 || columns < 1) emulator::fault("a product has an empty side");
    if (op == CUBLAS_OP_T) std::swap(rows, columns);
    DType dtype = type == CUDA_R_16BF ? DTYPE_BF16 : type == CUDA_R_64F ? DTYPE_F64 : DTYPE_F32;
    return {{const_cast<void *>(data), dtype},
            static_cast<size_t>(rows),
            static_cast<size_t>(columns),
            static_cast<size_t>(leading)};
}

template <class T> std::vector<T> packed(const Stored &m, cublasOperation_t op, bool tf32) {
    Numbers from = m.on_host();
    std::vector<T> values(m.rows * m.columns);
    for (size_t c = 0; c < m.columns; c++) {
        for (size_t r = 0; r < m.rows; r++) {
            auto value = static_cast<T>(number_at(from, c * m.leading + r));
            values[op == CUBLAS_OP_T ? r * m.columns + c : c * m.rows + r] =
                tf32 ? to_tf32(value) : value;
        }
    }
    return values;
}

template <class T>
void multiply(const std::vector<T> &a, const std::vector<T> &b, const Stored &c) {
    size_t inner = a.size() / c.rows;
    Numbers out = c.on_host();
    for (size_t column = 0; column < c.columns; column++) {
        std::vector<T> sums(c.rows);
        for (size_t k = 0; k < inner; k++) {
            const T *terms = &a[k * c.rows], factor = b[column * inner + k];
            for (size_t r = 0; r < c.rows; r++) sums[r] += terms[r] * factor;
        }
        for (size_t r = 0; r < c.rows; r++) set_number(out, column * c.leading + r, sums[r]);
    }
}

// The combinations of types that cublasGemmEx takes, of those here.
bool is_supported(cublasComputeType_t sums, cudaDataType factors, cudaDataType result) {
    if (sums == CUBLAS_COMPUTE_64F) return factors == CUDA_R_64F && result == CUDA_R_64F;
    if (factors == CUDA_R_16BF) return sums == CUBLAS_COMPUTE_32F && result != CUDA_R_64F;
    return factors == CUDA_R_32F && result == CUDA_R_32F;
}

} // namespace

const char *cublasGetStatusString(cublasStatus_t /*status*/) {
    return cudaGetErrorString(cudaErrorUnknown);
}

cublasStatus_t cublasCreate(cublasHandle_t *blas) {
    if (emulator::Call call; call.error || emulator::refuse_while_capturing())
        return CUBLAS_STATUS_ALLOC_FAILED;
    *blas = new Blas;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t blas) {
    cudaDeviceSynchronize();
    delete blas;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t blas, cudaStream_t stream) {
    blas->stream = stream;
    return outcome();
}

cublasStatus_t cublasSetMathMode(cublasHandle_t blas, cublasMath_t mode) {
    blas->mode = mode;
    return outcome();
}

cublasStatus_t cublasGemmEx(cublasHandle_t blas, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void *alpha, const void *a,
                            cudaDataType type_a, int lda, const void *b, cudaDataType type_b,
                            int ldb, const void *beta, void *c, cudaDataType type_c, int ldc,
                            cublasComputeType_t sums, cublasGemmAlgo_t /*algorithm*/) {
    DType scalars = sums == CUBLAS_COMPUTE_64F ? DTYPE_F64 : DTYPE_F32;
    if (number_at({const_cast<void *>(alpha), scalars}, 0) != 1 ||
        number_at({const_cast<void *>(beta), scalars}, 0) != 0)
        emulator::fault("only plain products are emulated");
    if (type_a != type_b || !is_supported(sums, type_a, type_c))
        emulator::fault("cuBLAS has no product of these types");
    if (type_c == CUDA_R_16BF && blas->mode == CUBLAS_DEFAULT_MATH)
        emulator::fault("cuBLAS might add in bfloat16");
    if (blas->card != emulator::current_card()) return CUBLAS_STATUS_INTERNAL_ERROR;
    Stored left = stored(a, type_a, op_a, m, k, lda), right = stored(b, type_b, op_b, k, n, ldb);
    Stored out = stored(c, type_c, CUBLAS_OP_N, m, n, ldc);
    if (out.overlaps(left) || out.overlaps(right))
        emulator::fault("a product overwrites its input");
    bool tf32 = sums == CUBLAS_COMPUTE_32F_FAST_TF32;
    cudaError_t error = emulator::submit(blas->stream, "product", [=] {
        if (emulator::only_counts()) return;
        if (scalars == DTYPE_F64) {
            multiply(packed<double>(left, op_a, false), packed<double>(right, op_b, false), out);
        } else {
            multiply(packed<float>(left, op_a, tf32), packed<float>(right, op_b, tf32), out);
        }
    });
    return error ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}
