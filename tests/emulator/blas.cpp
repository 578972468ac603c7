// cuBLAS's one product that gnnrun uses. It adds in float32, term after term, which is as inexact
// as the real one can be.
#include <cublas_v2.h>
#include <vector>

#include "kernels/cuda/hardware.cuh"

struct Blas {
    cudaStream_t stream = nullptr;
    bool has_workspace = false;
    cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

namespace {

cublasStatus_t outcome() {
    return emulator::fails_now() ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

// Column after column.
struct Stored {
    const float *data;
    size_t rows, columns, leading;

    size_t floats() const {
        return (columns - 1) * leading + rows;
    }

    float *on_host() const {
        if (leading < rows)
            emulator::fault("a leading dimension of %zu has no room for %zu rows", leading, rows);
        return static_cast<float *>(emulator::reach(data, floats() * sizeof(float), sizeof(float)));
    }

    bool overlaps(const Stored &other) const {
        return data < other.data + other.floats() && other.data < data + floats();
    }
};

// The matrix that takes part is `rows` by `columns`.
Stored stored(const float *data, cublasOperation_t op, int rows, int columns, int leading) {
    if (rows < 1 || columns < 1) emulator::fault("a product has an empty side");
    if (op == CUBLAS_OP_T) std::swap(rows, columns);
    return {data, static_cast<size_t>(rows), static_cast<size_t>(columns),
            static_cast<size_t>(leading)};
}

std::vector<float> packed(const Stored &m, cublasOperation_t op, bool tf32) {
    const float *from = m.on_host();
    std::vector<float> values(m.rows * m.columns);
    for (size_t c = 0; c < m.columns; c++) {
        for (size_t r = 0; r < m.rows; r++) {
            float value = from[c * m.leading + r];
            values[op == CUBLAS_OP_T ? r * m.columns + c : c * m.rows + r] =
                tf32 ? to_tf32(value) : value;
        }
    }
    return values;
}

void multiply(const std::vector<float> &a, const std::vector<float> &b, const Stored &c) {
    size_t inner = a.size() / c.rows;
    for (size_t column = 0; column < c.columns; column++) {
        float *out = c.on_host() + column * c.leading;
        std::fill_n(out, c.rows, 0.0F);
        for (size_t k = 0; k < inner; k++) {
            const float *terms = &a[k * c.rows], factor = b[column * inner + k];
            for (size_t r = 0; r < c.rows; r++) out[r] += terms[r] * factor;
        }
    }
}

} // namespace

const char *cublasGetStatusString(cublasStatus_t /*status*/) {
    return cudaGetErrorString(cudaErrorUnknown);
}

cublasStatus_t cublasCreate(cublasHandle_t *blas) {
    if (emulator::fails_now()) return CUBLAS_STATUS_ALLOC_FAILED;
    *blas = new Blas;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t blas) {
    delete blas;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t blas, cudaStream_t stream) {
    blas->stream = stream;
    blas->has_workspace = false;
    return outcome();
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t blas, void *workspace, size_t bytes) {
    blas->has_workspace = emulator::reach(workspace, bytes, 256) != nullptr;
    return outcome();
}

cublasStatus_t cublasSetMathMode(cublasHandle_t blas, cublasMath_t mode) {
    blas->mode = mode;
    return outcome();
}

cublasStatus_t cublasSgemm(cublasHandle_t blas, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const float *alpha, const float *a, int lda,
                           const float *b, int ldb, const float *beta, float *c, int ldc) {
    if (*alpha != 1 || *beta != 0) emulator::fault("only plain products are emulated");
    if (!blas->has_workspace) emulator::fault("cuBLAS would allocate its own workspace");
    Stored left = stored(a, op_a, m, k, lda), right = stored(b, op_b, k, n, ldb);
    Stored out = stored(c, CUBLAS_OP_N, m, n, ldc);
    if (out.overlaps(left) || out.overlaps(right))
        emulator::fault("a product overwrites its input");
    bool tf32 = blas->mode == CUBLAS_TF32_TENSOR_OP_MATH;
    cudaError_t error = emulator::submit(blas->stream, "product", [=] {
        multiply(packed(left, op_a, tf32), packed(right, op_b, tf32), out);
    });
    return error ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}
