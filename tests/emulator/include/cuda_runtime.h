// As much of CUDA as gnnrun uses, for running its .cu files on the CPU in tests.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>
#include <utility>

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
    std::log, std::max, std::min, std::sqrt, std::tanh;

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

// The running block's dynamic shared memory, as an address on the device.
void *shared_memory();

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

inline int atomicAdd(int *address, int term) {
    int &value = *static_cast<int *>(emulator::reach(address, sizeof(int), sizeof(int)));
    return std::exchange(value, value + term);
}

inline unsigned atomicMin(unsigned *address, unsigned other) {
    auto &value = *static_cast<unsigned *>(emulator::reach(address, sizeof(int), sizeof(int)));
    return std::exchange(value, std::min(value, other));
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- The runtime ----

enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInsufficientDriver,
    cudaErrorStubLibrary,
    cudaErrorNoDevice,
    cudaErrorInvalidDevice,
    cudaErrorInvalidResourceHandle,
    cudaErrorStreamCaptureUnsupported,
    cudaErrorStreamCaptureInvalidated,
    cudaErrorStreamCaptureImplicit,
    cudaErrorStreamCaptureUnjoined,
    cudaErrorIllegalAddress,
    cudaErrorLaunchFailure,
    cudaErrorLaunchTimeout,
    cudaErrorIllegalInstruction,
    cudaErrorMisalignedAddress,
    cudaErrorECCUncorrectable,
    cudaErrorAssert,
    cudaErrorUnknown,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal,
    cudaStreamCaptureModeThreadLocal,
    cudaStreamCaptureModeRelaxed
};
enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone,
    cudaStreamCaptureStatusActive,
    cudaStreamCaptureStatusInvalidated
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
constexpr unsigned cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2;

using cudaStream_t = struct Stream *;
using cudaEvent_t = struct Event *;
using cudaGraph_t = struct Graph *;
using cudaGraphNode_t = struct GraphNode *;
using cudaGraphExec_t = struct GraphExec *;

struct cudaDeviceProp {
    char name[256];
    int major, minor;
};

struct cudaKernelNodeParams {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
};

// A test may call these too, as a host program would.
#pragma GCC visibility push(default)
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceSynchronize();
constexpr unsigned long long cudaEnableDefault = 0;
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **call, unsigned version,
                                             unsigned long long flags);

cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMallocHost(void **memory, size_t bytes);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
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
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode);

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value);
cudaError_t cudaLaunchKernel(const void *kernel, dim3 blocks, dim3 threads, void **arguments,
                             size_t shared_bytes, cudaStream_t stream);

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags);
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *before, size_t before_count,
                                   const cudaKernelNodeParams *launch);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance);

namespace emulator {

// Calls this before each later CUDA call that may fail, as if another thread had its turn there.
void interleave(void (*other_thread)());

bool has_context(int card); // which takes hundreds of megabytes of a real one

size_t count_queued(); // the work in all streams that has not run

// Spoils the current card as a kernel's fault would, or mends it.
void set_sticky_error(cudaError_t error);

} // namespace emulator
#pragma GCC visibility pop

namespace emulator {

inline thread_local int open_ranges; // of NVTX, which are around a plan's steps

// Copies a kernel's arguments, and gives what each of its threads runs.
using Binder = std::function<void()> (*)(const void *kernel, void **arguments);
void *declare_kernel(void *kernel, Binder binder);

} // namespace emulator
