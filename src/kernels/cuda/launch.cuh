// Launching a kernel, and how its threads are spread over rows and columns.
#pragma once

#include <algorithm>
#include <cublas_v2.h>
#include <type_traits>

#include "kernels/cuda/matrix.cuh"
#include "kernels/update_rule.h"

constexpr int THREADS = 256, WARP = 32;
constexpr int IN_FLIGHT = 4; // loads that a thread issues before it uses the first
constexpr unsigned WHOLE_WARP = 0xffffffff;

#define KERNEL __global__ void __launch_bounds__(THREADS)
// Unless it is told how many blocks are to share a multiprocessor, ptxas saves registers by waiting
// for each gather before it issues the next. A double takes two registers.
#define GATHERING_KERNEL(blocks) \
    __global__ void __launch_bounds__(THREADS, IS_DOUBLE ? (blocks) / 2 : (blocks))

// What changes from one replay to the next, and so is in the device's memory.
struct StepState {
    uint64_t dropout_key;
    UpdateRule rules[MAX_PARAMETER_GROUPS];
};

// Remembers the first failure, so that a list of groups is checked once.
struct Launcher {
    cudaStream_t stream;
    cublasHandle_t blas;
    const StepState *state;
    Real *workspace;
    bool tf32;
    bool is_first_run;
    cudaError_t status;
    cublasStatus_t blas_status;

    void note(cudaError_t result) {
        if (status == cudaSuccess) status = result;
    }

    void note(cublasStatus_t result) {
        if (blas_status == CUBLAS_STATUS_SUCCESS) blas_status = result;
    }

    template <class... Parameters, class... Arguments>
    void launch(void (*kernel)(Parameters...), int64_t blocks, const Arguments &...arguments) {
        cudaLaunchConfig_t config = {};
        config.gridDim = dim3(static_cast<unsigned>(blocks));
        config.blockDim = dim3(THREADS);
        config.stream = stream;
        if (blocks > 0) note(cudaLaunchKernelEx(&config, kernel, arguments...));
    }

    void clear(const Operand &x) {
        size_t bytes = operand_bytes(&x);
        if (bytes > 0) note(cudaMemsetAsync(x.data, 0, bytes, stream));
    }
};

// Makes a template argument of a value that is known only now.
template <class Body> void with_flag(bool flag, Body body) {
    flag ? body(std::true_type()) : body(std::false_type());
}

template <class Body> void with_layout(Layout layout, Body body) {
#if !IS_DOUBLE
    if (layout == ALIGNED_BF16) return body(std::integral_constant<Layout, ALIGNED_BF16>());
#endif
    layout == ALIGNED ? body(std::integral_constant<Layout, ALIGNED>())
                      : body(std::integral_constant<Layout, LOOSE>());
}

inline int64_t parts_of(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

// The lanes for a row of this width: a power of two, with a quad for each if that is in the limits.
inline int lanes_for(int width, int least, int most) {
    int lanes = least;
    while (lanes < most && lanes * QUAD < width) lanes *= 2;
    return lanes;
}

// Each item, such as a row, gets a team of threads for each panel of its columns. All items go by
// before the next panel starts, which keeps a panel's gathered columns in the cache.
struct Spread {
    int64_t items;
    int team, team_shift;
    int panels;
    unsigned panel_blocks;

    Spread(int64_t item_count, int team_size, int64_t panel_count = 1)
        : items(item_count), team(team_size), team_shift(__builtin_ctz(team_size)),
          panels(static_cast<int>(panel_count)),
          panel_blocks(static_cast<unsigned>(parts_of(item_count, THREADS / team_size))) {}

    int64_t blocks() const {
        return static_cast<int64_t>(panel_blocks) * panels;
    }
};

// A quad for each thread.
inline Spread spread_quads(int64_t rows, int width, int least_lanes, int most_lanes) {
    int lanes = lanes_for(width, least_lanes, most_lanes);
    return {rows, lanes, parts_of(width, int64_t{lanes} * QUAD)};
}

// A column for each thread.
inline Spread spread_columns(int64_t rows, int width) {
    int lanes = lanes_for(width * QUAD, 1, WARP);
    return {rows, lanes, parts_of(width, lanes)};
}

struct Seat {
    int64_t item;
    int panel, lane; // within the team
    int column;      // under spread_quads
    bool has_item;
};

DEVICE Seat take_seat(const Spread &spread) {
    unsigned panel = spread.panels == 1 ? 0 : blockIdx.x / spread.panel_blocks;
    int64_t block = blockIdx.x - panel * spread.panel_blocks;
    int64_t item = (block * THREADS + threadIdx.x) >> spread.team_shift;
    int lane = static_cast<int>(threadIdx.x) & (spread.team - 1);
    int column = (static_cast<int>(panel) * spread.team + lane) * QUAD;
    return {item, static_cast<int>(panel), lane, column, item < spread.items};
}

// Calls use(get(i)) for i = first, first + step, ... before `end`, with several gets in flight.
template <class Get, class Use>
DEVICE void for_each_loaded(int first, int end, int step, Get get, Use use) {
    for (int i = first; i < end; i += IN_FLIGHT * step) {
        decltype(get(i)) loaded[IN_FLIGHT];
        UNROLL for (int k = 0; k < IN_FLIGHT; k++) loaded[k] =
            get(i + k * step < end ? i + k * step : i);
        UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
            if (i + k * step < end) use(loaded[k]);
        }
    }
}
