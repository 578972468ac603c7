// Times cuSPARSE's weighted SpMM in float32, as `gnnrun bench` times ours, and prints a JSON line
// for each width with the best of its CSR algorithms. Descriptors and preprocessing are not timed.
//
// cusparse_spmm GRAPH.npz WIDTH...
#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/clock.h"
#include "runtime/base/random.h"
#include "runtime/io/datasets/open.h"

enum { TIMED_RUNS = 7, QUEUED = 10 };

static gnn_error error;
static const float ONE = 1, ZERO = 0;

static void require(bool holds, const char *message) {
    if (holds) return;
    fprintf(stderr, "cusparse_spmm: %s\n", message);
    exit(1);
}

static void must_cuda(cudaError_t result) {
    require(result == cudaSuccess, cudaGetErrorString(result));
}

static void must_sparse(cusparseStatus_t result) {
    require(result == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(result));
}

static void *on_device(const void *from, int64_t words) {
    void *memory;
    must_cuda(cudaMalloc(&memory, (size_t)words * 4));
    must_cuda(cudaMemcpy(memory, from, (size_t)words * 4, cudaMemcpyHostToDevice));
    return memory;
}

static void *random_on_device(Pool *pool, int64_t count) {
    Random random = random_stream(0, "values", 0);
    float *values = pool_array(pool, count, sizeof *values);
    require(values, error.message);
    for (int64_t i = 0; i < count; i++) values[i] = (float)random_uniform(&random);
    void *memory = on_device(values, count);
    pool_release(pool, values);
    return memory;
}

typedef struct Problem {
    cusparseHandle_t handle;
    const Csr *edges;
    void *start, *index, *weights;
    cusparseDnMatDescr_t x, out;
} Problem;

#define SPMM(function, p, matrix, algorithm, last)                                            \
    function((p)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, \
             &ONE, matrix, (p)->x, &ZERO, (p)->out, CUDA_R_32F, algorithm, last)

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_ms(const Problem *p, cusparseSpMatDescr_t matrix, cusparseSpMMAlg_t algorithm,
                        void *buffer) {
    double seconds[TIMED_RUNS];
    for (int i = -1; i < TIMED_RUNS; i++) {
        double start = clock_seconds();
        for (int k = 0; k < QUEUED; k++)
            must_sparse(SPMM(cusparseSpMM, p, matrix, algorithm, buffer));
        must_cuda(cudaDeviceSynchronize());
        if (i >= 0) seconds[i] = (clock_seconds() - start) / QUEUED;
    }
    qsort(seconds, TIMED_RUNS, sizeof *seconds, ascending);
    return 1e3 * seconds[TIMED_RUNS / 2];
}

// Infinite for an algorithm that does not take this problem.
static double time_algorithm(const Problem *p, cusparseSpMMAlg_t algorithm) {
    cusparseSpMatDescr_t matrix; // one for each algorithm, as preprocessing marks it
    must_sparse(cusparseCreateCsr(&matrix, p->edges->rows, p->edges->columns, csr_entries(p->edges),
                                  p->start, p->index, p->weights, CUSPARSE_INDEX_32I,
                                  CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    size_t bytes = 0;
    void *buffer = NULL;
    double ms = INFINITY;
    if (SPMM(cusparseSpMM_bufferSize, p, matrix, algorithm, &bytes) == CUSPARSE_STATUS_SUCCESS) {
        must_cuda(cudaMalloc(&buffer, bytes + 256));
        SPMM(cusparseSpMM_preprocess, p, matrix, algorithm, buffer); // not all of them have any
        if (SPMM(cusparseSpMM, p, matrix, algorithm, buffer) == CUSPARSE_STATUS_SUCCESS) {
            ms = median_ms(p, matrix, algorithm, buffer);
        }
    }
    must_sparse(cusparseDestroySpMat(matrix));
    must_cuda(cudaFree(buffer));
    return ms;
}

static void time_width(Problem *p, Pool *pool, int64_t width) {
    static const cusparseSpMMAlg_t algorithms[] = {CUSPARSE_SPMM_ALG_DEFAULT,
                                                   CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2,
                                                   CUSPARSE_SPMM_CSR_ALG3};
    int64_t nodes = p->edges->rows;
    void *x = random_on_device(pool, nodes * width), *out = random_on_device(pool, nodes * width);
    must_sparse(cusparseCreateDnMat(&p->x, nodes, width, width, x, CUDA_R_32F, CUSPARSE_ORDER_ROW));
    must_sparse(
        cusparseCreateDnMat(&p->out, nodes, width, width, out, CUDA_R_32F, CUSPARSE_ORDER_ROW));
    double best_ms = INFINITY;
    size_t best = 0;
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        double ms = time_algorithm(p, algorithms[i]);
        if (ms < best_ms) best_ms = ms, best = i;
    }
    require(isfinite(best_ms), "no algorithm takes this graph");
    printf("{\"width\": %lld, \"weighted_sum_ms\": %g, \"algorithm\": %zu}\n", (long long)width,
           best_ms, best);
    must_sparse(cusparseDestroyDnMat(p->x));
    must_sparse(cusparseDestroyDnMat(p->out));
    must_cuda(cudaFree(x));
    must_cuda(cudaFree(out));
}

int main(int argc, char **argv) {
    require(argc > 2, "usage: cusparse_spmm GRAPH.npz WIDTH...");
    Dataset dataset = {.pool = new_pool(&system_allocator, &error)};
    require(dataset_open(&dataset, argv[1], (OpenOptions){0}) == GNN_OK, error.message);
    Problem p = {.edges = &dataset.edges};
    p.start = on_device(p.edges->start, (int64_t)p.edges->rows + 1);
    p.index = on_device(p.edges->index, csr_entries(p.edges));
    p.weights = random_on_device(&dataset.pool, csr_entries(p.edges));
    must_sparse(cusparseCreate(&p.handle));
    for (int i = 2; i < argc; i++) time_width(&p, &dataset.pool, strtoll(argv[i], NULL, 10));
    pool_clear(&dataset.pool);
    return 0;
}
