// Which dense products go to cuBLAS, and how their operands get the types that it takes.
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

// cuBLAS rounds no float32 product to bfloat16, and a bias is to be added before the rounding.
bool sums_in_workspace(const Step &step) {
    bool adds = step.op == OP_LINEAR && step.input_count == 3;
    return step.out.dtype == DTYPE_BF16 && (adds || !multiplies_bf16(step));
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

bool only_stores(const Chain &chain) {
    return chain.count == 1 && chain.actions[0].op == OP_COPY;
}

} // namespace

// cuBLAS cannot read a size on the device, and its launches are no part of a recording. So it gets
// the products that take far longer than a launch. Of those, ours is expected to win only where
// cuBLAS would need a second pass over a result that is not deep, and would not use Tensor Cores.
bool suits_library(const Launcher &launcher, const Step &step, const Chain &chain) {
    constexpr double LEAST_TERMS = 2e8;
    constexpr int LEAST_DEPTH_WITH_EPILOGUE = 512;
    const Operand &x = step.in[0];
    if (x.live_rows || x.rows == 0 || x.thinning.rate > 0 || step.in[1].thinning.rate > 0)
        return false;
    if (launcher.products != PRODUCTS_AUTO) return launcher.products == PRODUCTS_LIBRARY;
    bool has_tensor_cores = IS_DOUBLE || launcher.tf32 || multiplies_bf16(step);
    return static_cast<double>(x.rows) * x.width * step.out.width >= LEAST_TERMS &&
           (only_stores(chain) || has_tensor_cores || x.width >= LEAST_DEPTH_WITH_EPILOGUE);
}

size_t library_workspace_bytes(const Step &step) {
    if (step.in[0].live_rows) return 0;
    return room_for(rounded_copy(step)) + (sums_in_workspace(step) ? room_for(sums_of(step)) : 0);
}

void launch_library_product(Launcher &launcher, const Step &step, const Chain &chain) {
    Operand x = step.in[0], y = step.in[1], copy = rounded_copy(step), out = sums_of(step);
    copy.data = launcher.workspace;
    if (sums_in_workspace(step)) out.data = static_cast<char *>(copy.data) + room_for(copy);
    if (copy.rows > 0) {
        Operand &wide = x.dtype == DTYPE_BF16 ? y : x;
        launch_map(launcher, wide.rows, matrix_of(wide), wide.rows, nullptr,
                   chain_into(matrix_of(copy)));
        wide = copy;
    }
    launcher.submit({step.op, x, y, out,
                     IS_DOUBLE                                 ? CUBLAS_COMPUTE_64F
                     : launcher.tf32 && !multiplies_bf16(step) ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                               : CUBLAS_COMPUTE_32F});
    if (sums_in_workspace(step) || !only_stores(chain))
        launch_map(launcher, out.rows, matrix_of(out), out.rows, nullptr, chain);
}
