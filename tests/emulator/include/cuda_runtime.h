// As much of CUDA as gnnrun uses, for running its .cu files on the CPU in tests.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA chose the names
#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static // one block runs at a time

#define CUDART_VERSION 13000

using std::erf, std::exp, std::expm1, std::fabs, std::fma, std::fmax, std::isfinite, std::isnan,
    std::log, std::min, std::sqrt, std::tanh;

template <class T> T sinpi(T x) {
    return static_cast<T>(std::sin(M_PIl * x));
}
template <class T> T cospi(T x) {
    return static_cast<T>(std::cos(M_PIl * x));
}

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned across = 1) : x(across), y(1), z(1) {}
};

struct alignas(8) int2 {
    int x, y;
};
struct alignas(16) int4 {
    int x, y, z, w;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct alignas(16) double2 {
    double x, y;
};
struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};

inline float __uint_as_float(unsigned bits) {
    return std::bit_cast<float>(bits);
}
inline unsigned __float_as_uint(float x) {
    return std::bit_cast<unsigned>(x);
}
inline int __popcll(unsigned long long bits) {
    return std::popcount(bits);
}

// ---- Threads ----

extern dim3 threadIdx, blockIdx;

namespace emulator {

constexpr int LANES = 32, LANE_WORDS = 6;
using Offers = uint32_t[LANES][LANE_WORDS];

[[noreturn]] void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Waits until the whole warp has made an offer from this same line.
const Offers &exchange(unsigned mask, const void *offer, size_t bytes, int line);
void barrier(int line);
void run_grid(unsigned blocks, unsigned threads, const std::function<void()> &kernel);

// The host's address for these bytes of the device, which must lie within one allocation.
void *reach(const void *address, size_t bytes, size_t alignment);

inline int lane() {
    return static_cast<int>(threadIdx.x % LANES);
}

} // namespace emulator

inline void __syncthreads(int line = __builtin_LINE()) {
    emulator::barrier(line);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int from, int width, int line = __builtin_LINE()) {
    int source = emulator::lane() / width * width + from % width;
    std::memcpy(&value, emulator::exchange(mask, &value, sizeof value, line)[source], sizeof value);
    return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int line = __builtin_LINE()) {
    return __shfl_sync(mask, value, emulator::lane() ^ flipped, emulator::LANES, line);
}

inline int __reduce_max_sync(unsigned mask, int value, int line = __builtin_LINE()) {
    for (const auto &offer : emulator::exchange(mask, &value, sizeof value, line)) {
        value = std::max(value, static_cast<int>(offer[0]));
    }
    return value;
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- The runtime ----

enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInsufficientDriver,
    cudaErrorStubLibrary,
    cudaErrorNoDevice,
    cudaErrorUnknown,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
constexpr unsigned cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2;

using cudaStream_t = struct Stream *;
using cudaEvent_t = struct Event *;
using cudaGraph_t = struct Graph *;
using cudaGraphExec_t = struct GraphExec *;

struct cudaDeviceProp {
    char name[256];
    int major, minor;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    cudaStream_t stream;
};

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);

cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance);

namespace emulator {

// Whether this is the call that $GNNRUN_EMULATOR_FAIL wants to fail.
bool fails_now();

// Runs the work now, or adds it to the graph that the stream is recording.
cudaError_t submit(cudaStream_t stream, const char *what, std::function<void()> work);

} // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments) {
    unsigned blocks = config->gridDim.x, threads = config->blockDim.x;
    std::tuple<Parameters...> copies(arguments...);
    return emulator::submit(config->stream, "kernel", [=] {
        emulator::run_grid(blocks, threads, [&] { std::apply(kernel, copies); });
    });
}
