// Prints what each lane gets from an mma and from rounding to tf32. A layout that the kernels and
// the emulator both had wrong would pass every other test, so this runs on both a GPU and the
// emulator.
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "kernels/cuda/hardware.cuh"

namespace {

constexpr int LANES = 32;

struct Lane {
    float a[4], b[2], c[4], rounded;
};

__global__ void multiply(Lane *lanes) {
    Lane lane = load(lanes + threadIdx.x);
    mma(lane.c, lane.a, lane.b);
    lane.rounded = to_tf32(lane.rounded);
    store(lanes + threadIdx.x, lane);
}

void must(cudaError_t result) {
    if (result == cudaSuccess) return;
    fprintf(stderr, "record_mma: %s\n", cudaGetErrorString(result));
    exit(1);
}

// Whole and small, so that every sum is exact in any order.
float draw() {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return static_cast<float>(static_cast<int>(state >> 24) - 128);
}

} // namespace

int main() {
    Lane lanes[LANES];
    for (int i = 0; i < LANES; i++) {
        lanes[i] = {{draw(), draw(), draw(), draw()},
                    {draw(), draw()},
                    {draw(), draw(), draw(), draw()},
                    0};
        // Quarters of tf32's last place, which include ties.
        lanes[i].rounded = (i < LANES / 2 ? 1.0F : -1.0F) * (1 + static_cast<float>(i) / 4096);
    }
    lanes[LANES - 1].rounded = INFINITY;
    // The tile kernels count on an mma to ignore these bits.
    for (Lane &lane : lanes) lane.a[0] *= 1 + 0x1p-11F - 0x1p-16F;
    void *memory = nullptr;
    cudaStream_t stream;
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    must(cudaMalloc(&memory, sizeof lanes));
    must(cudaMemcpyAsync(memory, lanes, sizeof lanes, cudaMemcpyHostToDevice, stream));
    void *arguments[] = {static_cast<void *>(&memory)};
    must(cudaLaunchKernel(entry_of(multiply), 1, LANES, arguments, 0, stream));
    must(cudaMemcpyAsync(lanes, memory, sizeof lanes, cudaMemcpyDeviceToHost, stream));
    must(cudaStreamSynchronize(stream));
    must(cudaFree(memory));
    must(cudaStreamDestroy(stream));
    for (const Lane &lane : lanes) {
        printf("a %g %g %g %g  b %g %g  c %g %g %g %g  tf32 %.9g\n", lane.a[0], lane.a[1],
               lane.a[2], lane.a[3], lane.b[0], lane.b[1], lane.c[0], lane.c[1], lane.c[2],
               lane.c[3], lane.rounded);
    }
}
