// The calls to cuBLAS. Destroying a handle waits for the whole card, which would spoil a graph that
// the host is capturing. So a closed device's handle is kept for the next.
#include <mutex>
#include <new>

#include "kernels/cuda/open_device.cuh"

struct Library {
    Library *next;
    int card;
    cublasHandle_t handle;
};

namespace {

std::mutex spares_lock;
Library *spares;

Library *take_spare(int card) {
    std::lock_guard<std::mutex> hold(spares_lock);
    Library **link = &spares;
    while (*link && (*link)->card != card) link = &(*link)->next;
    Library *found = *link;
    if (found) *link = found->next;
    return found;
}

cublasStatus_t open_library(Device *device) {
    Library *library = take_spare(device->card);
    if (!library) library = new (std::nothrow) Library{nullptr, device->card, nullptr};
    if (!library) return CUBLAS_STATUS_ALLOC_FAILED;
    cublasStatus_t status =
        library->handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&library->handle);
    // Otherwise it may add the parts of a split sum in bfloat16.
    if (!status)
        status =
            cublasSetMathMode(library->handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (!status) status = cublasSetStream(library->handle, device->stream);
    device->library = library;
    if (status) give_back_library(device);
    return status;
}

cudaDataType type_of(const Operand &x) {
    return x.dtype == DTYPE_BF16 ? CUDA_R_16BF : x.dtype == DTYPE_F64 ? CUDA_R_64F : CUDA_R_32F;
}

} // namespace

void give_back_library(Device *device) {
    if (!device->library) return;
    std::lock_guard<std::mutex> hold(spares_lock);
    device->library->next = spares;
    spares = device->library;
    device->library = nullptr;
}

// cuBLAS counts by columns, so it sees each of our matrices transposed, and is asked for the
// transposed result.
cublasStatus_t multiply_by_library(Device *device, const LibraryProduct &p) {
    if (cublasStatus_t status = device->library ? CUBLAS_STATUS_SUCCESS : open_library(device))
        return status;
    const Real one = 1, zero = 0;
    int inner = p.op == OP_OUTER ? static_cast<int>(p.x.rows) : p.x.width;
    return cublasGemmEx(device->library->handle, p.op == OP_LINEAR ? CUBLAS_OP_T : CUBLAS_OP_N,
                        p.op == OP_OUTER ? CUBLAS_OP_T : CUBLAS_OP_N, p.out.width,
                        static_cast<int>(p.out.rows), inner, &one, p.y.data, type_of(p.y),
                        p.y.stride, p.x.data, type_of(p.x), p.x.stride, &zero, p.out.data,
                        type_of(p.out), p.out.stride, p.sums, CUBLAS_GEMM_DEFAULT);
}
