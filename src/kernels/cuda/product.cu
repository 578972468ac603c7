// Dense products, by cuBLAS. It counts by columns, so it sees each of our matrices transposed, and
// is asked for the transposed result.
#include "kernels/cuda/steps.cuh"

namespace {

bool multiplies_bf16(const Step &step) {
    return step.in[0].dtype == DTYPE_BF16 || step.in[1].dtype == DTYPE_BF16;
}

// cuBLAS wants both factors in one type, so the other is rounded into the workspace.
Operand rounded_copy(const Step &step) {
    Operand copy = step.in[step.in[0].dtype == DTYPE_BF16];
    if (!multiplies_bf16(step) || copy.dtype == DTYPE_BF16) copy.rows = 0;
    copy.dtype = DTYPE_BF16;
    copy.stride = static_cast<int32_t>(parts_of(copy.width, 16) * 16);
    return copy;
}

// Where cuBLAS writes.
Operand sums_of(const Step &step) {
    Operand sums = step.out;
    if (sums_in_workspace(step)) sums.dtype = DTYPE_F32;
    return sums;
}

size_t room_for(const Operand &x) {
    return (operand_bytes(&x) + 255) / 256 * 256;
}

cudaDataType type_of(const Operand &x) {
    return x.dtype == DTYPE_BF16 ? CUDA_R_16BF : x.dtype == DTYPE_F64 ? CUDA_R_64F : CUDA_R_32F;
}

} // namespace

// cuBLAS rounds no float32 product to bfloat16, and a bias is to be added before the rounding.
bool sums_in_workspace(const Step &step) {
    bool adds = step.op == OP_LINEAR && step.input_count == 3;
    return step.out.dtype == DTYPE_BF16 && (adds || !multiplies_bf16(step));
}

size_t product_workspace_bytes(const Step &step) {
    return room_for(rounded_copy(step)) + (sums_in_workspace(step) ? room_for(sums_of(step)) : 0);
}

Matrix launch_product(Launcher &launcher, const Step &step) {
    Operand x = step.in[0], y = step.in[1], copy = rounded_copy(step), out = sums_of(step);
    copy.data = launcher.workspace;
    if (sums_in_workspace(step)) out.data = static_cast<char *>(copy.data) + room_for(copy);
    if (x.rows == 0) {
        launcher.clear(out);
        return matrix_of(out);
    }
    if (copy.rows > 0) {
        Operand &wide = x.dtype == DTYPE_BF16 ? y : x;
        launch_map(launcher, wide.rows, matrix_of(wide), wide.rows, nullptr,
                   chain_into(matrix_of(copy)));
        wide = copy;
    }
    const Real one = 1, zero = 0;
    int inner = step.op == OP_OUTER ? static_cast<int>(x.rows) : x.width;
    cublasComputeType_t sums = IS_DOUBLE ? CUBLAS_COMPUTE_64F
                               : launcher.tf32 && !multiplies_bf16(step)
                                   ? CUBLAS_COMPUTE_32F_FAST_TF32
                                   : CUBLAS_COMPUTE_32F;
    launcher.note(cublasGemmEx(launcher.blas, step.op == OP_LINEAR ? CUBLAS_OP_T : CUBLAS_OP_N,
                               step.op == OP_OUTER ? CUBLAS_OP_T : CUBLAS_OP_N, out.width,
                               static_cast<int>(out.rows), inner, &one, y.data, type_of(y),
                               y.stride, x.data, type_of(x), x.stride, &zero, out.data,
                               type_of(out), out.stride, sums, CUBLAS_GEMM_DEFAULT));
    return matrix_of(out);
}
