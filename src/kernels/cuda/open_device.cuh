// An open device, and what the module's entry points share.
#pragma once

#include "kernels/cuda/steps.cuh"

#define TRY(call)                                        \
    do {                                                 \
        if (gnn_status failure = (call)) return failure; \
    } while (0)

constexpr int STAGING_BUFFERS = 3;

// Pinned memory, through which copies go without a wait.
struct StagingBuffer {
    char *memory;
    size_t bytes, used;
    struct Delivery *deliveries; // the downloads in it, the latest first
    cudaEvent_t is_free;
};

// The calls that CUDA's runtime has no names for. The module does not link the driver.
struct Driver {
    int (*get_context)(void **context);
    int (*set_context)(void *context);
};

struct Device {
    gnn_error *error;
    Driver driver;
    int card;
    cudaDeviceProp properties;
    cudaStream_t stream;
    cudaStream_t side; // prepares the next run, beside the latest
    cudaEvent_t started, ended, handed_over, before_run, side_done;
    bool is_side_busy;       // since the latest run
    struct Library *library; // NULL until a product needs it
    StagingBuffer buffers[STAGING_BUFFERS];
    int buffer;  // the one that is being filled
    void *state; // a StepState, for runs without a parcel
    ScoreSums *scores;
};

// Every entry point starts with one. It makes the device's card current, and allows calls that
// would otherwise spoil a graph that the host is capturing, in any thread. It undoes both at its
// end. The driver restores the host's context, because cudaSetDevice would create one on card 0
// for a thread that had none.
class Visit {
  public:
    explicit Visit(const Device *device) : driver(device->driver) {
        cudaThreadExchangeStreamCaptureMode(&mode);
        driver.get_context(&hosts);
        cudaSetDevice(device->card);
    }
    Visit(const Visit &) = delete;
    ~Visit() {
        driver.set_context(hosts);
        cudaThreadExchangeStreamCaptureMode(&mode);
    }

  private:
    Driver driver;
    void *hosts = nullptr;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
};

// module.cu
__attribute__((format(printf, 3, 4))) gnn_status fail(gnn_error *error, gnn_status status,
                                                      const char *format, ...);
gnn_status checked(Device *device, cudaError_t result);
gnn_status checked(Device *device, const Launcher &launcher);
gnn_status use_side_stream(Device *device); // before any work is put in it

inline Launcher launcher_for(Device *device) {
    Launcher launcher = {};
    launcher.device = device;
    launcher.stream = device->stream;
    return launcher;
}

// copies.cu
gnn_status upload(Device *device, void *to, const void *from, size_t bytes);
gnn_status download(Device *device, void *to, const void *from, size_t bytes);
gnn_status download_later(Device *device, void *to, const void *from, size_t bytes);
gnn_status wait(Device *device);
gnn_status send_parcel(Device *device, const Parcel &parcel, const StepState &state);
void free_staging(Device *device);

// replay.cu
gnn_status run(Device *device, const Group *groups, int count, const RunState *state,
               const Parcel *parcel, Replay *replay);
void forget(Replay *replay);

// library.cu
cublasStatus_t multiply_by_library(Device *device, const LibraryProduct &product);
void give_back_library(Device *device);
