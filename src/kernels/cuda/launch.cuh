// Launching a kernel, and how its threads are spread over rows and columns.
#pragma once

#include <algorithm>
#include <cublas_v2.h>
#include <tuple>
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

// What cuBLAS is to compute: one of the three dense products, without an epilogue.
struct LibraryProduct {
    Op op;
    Operand x, y, out;
    cublasComputeType_t sums;
};

// Launches kernels, or adds them to a recording. It remembers the first failure, so that a list of
// groups is checked once.
struct Launcher {
    struct Device *device;
    cudaStream_t stream;
    struct Recording *recording; // or NULL
    const StepState *state;
    Real *workspace;
    bool tf32;
    Products products;
    bool is_first_run;
    cudaError_t status;
    cublasStatus_t blas_status;

    void note(cudaError_t result) {
        if (status == cudaSuccess) status = result;
    }

    void note(cublasStatus_t result) {
        if (blas_status == CUBLAS_STATUS_SUCCESS) blas_status = result;
    }

    // These two are in replay.cu.
    void submit(void *kernel, unsigned blocks, void **arguments, unsigned shared_bytes);
    void submit(const LibraryProduct &product);

    template <class... Parameters, class... Arguments>
    void launch_sharing(unsigned shared_bytes, void (*kernel)(Parameters...), int64_t blocks,
                        const Arguments &...arguments) {
        if (blocks == 0) return;
        std::tuple<Parameters...> copies(arguments...);
        std::apply(
            [&](auto &...each) {
                void *addresses[] = {static_cast<void *>(&each)...};
                submit(entry_of(kernel), static_cast<unsigned>(blocks), addresses, shared_bytes);
            },
            copies);
    }

    template <class Kernel, class... Arguments>
    void launch(Kernel kernel, int64_t blocks, const Arguments &...arguments) {
        launch_sharing(0, kernel, blocks, arguments...);
    }
};

// A number of rows or pieces. Where `live` is set, only the device knows it, and `most` bounds it.
// No result may then depend on that bound, not even by rounding.
struct Count {
    int64_t most;
    const int32_t *live;

    Count(int64_t count = 0, const int32_t *on_device = nullptr) : most(count), live(on_device) {}
};

DEVICE int64_t number_of(const Count &count) {
    return count.live ? fetch(count.live) : count.most;
}

inline Count rows_of(const Operand &x) {
    return {x.rows, x.live_rows};
}

inline Count pieces_of(const Work &work) {
    return {work.piece_count, work.live_counts};
}

inline Count splits_of(const Work &work) {
    return {work.split_count, work.live_counts ? work.live_counts + 1 : nullptr};
}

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

ALSO_ON_DEVICE inline int64_t parts_of(int64_t count, int64_t size) {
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
    Count items;
    int team, team_shift;
    int panels;
    unsigned panel_blocks;

    Spread(Count item_count, int team_size, int64_t panel_count = 1)
        : items(item_count), team(team_size), team_shift(__builtin_ctz(team_size)),
          panels(static_cast<int>(panel_count)),
          panel_blocks(static_cast<unsigned>(parts_of(item_count.most, THREADS / team_size))) {}

    int64_t blocks() const {
        return static_cast<int64_t>(panel_blocks) * panels;
    }
};

// A quad for each thread.
inline Spread spread_quads(Count rows, int width, int least_lanes, int most_lanes) {
    int lanes = lanes_for(width, least_lanes, most_lanes);
    return {rows, lanes, parts_of(width, int64_t{lanes} * QUAD)};
}

// A column for each thread.
inline Spread spread_columns(Count rows, int width) {
    int lanes = lanes_for(width * QUAD, 1, WARP);
    return {rows, lanes, parts_of(width, lanes)};
}

struct Seat {
    int64_t item;
    int panel, lane; // within the team
    int column;      // under spread_quads
    bool has_item;
    bool is_warp_idle; // none of its teams has one, so it may leave before any shuffle
};

DEVICE Seat take_seat(const Spread &spread) {
    unsigned panel = spread.panels == 1 ? 0 : blockIdx.x / spread.panel_blocks;
    int64_t block = blockIdx.x - panel * spread.panel_blocks;
    int64_t item = (block * THREADS + threadIdx.x) >> spread.team_shift;
    int lane = static_cast<int>(threadIdx.x) & (spread.team - 1);
    int column = (static_cast<int>(panel) * spread.team + lane) * QUAD;
    int64_t items = number_of(spread.items);
    int64_t first_in_warp =
        (block * THREADS + int64_t{threadIdx.x} / WARP * WARP) >> spread.team_shift;
    return {item, static_cast<int>(panel), lane, column, item < items, first_in_warp >= items};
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

// Every lane of a team gets its total. The whole warp must call this.
DEVICE Quad sum_across_team(Quad sum, int team) {
    for (int distance = team / 2; distance > 0; distance /= 2) {
        UNROLL for (int i = 0; i < QUAD; i++) sum.at[i] +=
            __shfl_xor_sync(WHOLE_WARP, sum.at[i], distance);
    }
    return sum;
}
