// Dense products, by cuBLAS. It counts by columns, so it sees each of our matrices transposed, and
// is asked for the transposed result.
#include "kernels/cuda/steps.cuh"

void launch_product(Launcher &launcher, const Step &step) {
    Matrix x = matrix_of(step.in[0]), y = matrix_of(step.in[1]), out = matrix_of(step.out);
    if (step.in[0].rows == 0) return launcher.clear(step.out);
    const float one = 1, zero = 0;
    int rows = static_cast<int>(step.out.rows);
    int inner = step.op == OP_OUTER ? static_cast<int>(step.in[0].rows) : x.width;
    launcher.note(cublasSgemm(launcher.blas, step.op == OP_LINEAR ? CUBLAS_OP_T : CUBLAS_OP_N,
                              step.op == OP_OUTER ? CUBLAS_OP_T : CUBLAS_OP_N, out.width, rows,
                              inner, &one, y.data, y.stride, x.data, x.stride, &zero, out.data,
                              out.stride));
}
