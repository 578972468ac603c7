// The CUDA module's entry points: a card, its memory, and the order of its work.
#include <cstdarg>
#include <cstdio>
#include <new>

#include "kernels/cuda/open_device.cuh"

gnn_status fail(gnn_error *error, gnn_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error->status = status;
}

static bool is_sticky(cudaError_t result) {
    return result == cudaErrorIllegalAddress || result == cudaErrorLaunchFailure ||
           result == cudaErrorLaunchTimeout || result == cudaErrorIllegalInstruction ||
           result == cudaErrorMisalignedAddress || result == cudaErrorECCUncorrectable ||
           result == cudaErrorAssert;
}

gnn_status checked(Device *device, cudaError_t result) {
    if (result == cudaSuccess) return GNN_OK;
    if (result == cudaErrorMemoryAllocation)
        return fail(device->error, GNN_ERROR_MEMORY, "the GPU is out of memory");
    return fail(device->error, GNN_ERROR_UNAVAILABLE, "the GPU failed: %s%s",
                cudaGetErrorString(result),
                is_sticky(result) ? "; CUDA cannot use it again until the process has ended" : "");
}

gnn_status checked(Device *device, const Launcher &launcher) {
    TRY(checked(device, launcher.status));
    if (launcher.blas_status == CUBLAS_STATUS_SUCCESS) return GNN_OK;
    if (launcher.blas_status == CUBLAS_STATUS_ALLOC_FAILED)
        return checked(device, cudaErrorMemoryAllocation);
    return fail(device->error, GNN_ERROR_UNAVAILABLE, "cuBLAS failed: %s",
                cublasGetStatusString(launcher.blas_status));
}

gnn_status use_side_stream(Device *device) {
    if (device->is_side_busy) return GNN_OK;
    TRY(checked(device, cudaStreamWaitEvent(device->side, device->before_run, 0)));
    device->is_side_busy = true;
    return GNN_OK;
}

namespace {

constexpr int LEAST_CAPABILITY = 8;

// ---- Memory ----

gnn_status free_bytes(Device *device, size_t *bytes) {
    Visit visit(device);
    size_t total = 0;
    return checked(device, cudaMemGetInfo(bytes, &total));
}

gnn_status allocate(Device *device, size_t bytes, void **memory) {
    Visit visit(device);
    cudaError_t result = cudaMalloc(memory, bytes);
    if (result == cudaSuccess) return GNN_OK;
    *memory = nullptr;
    size_t unused = 0, total = 0;
    if (result != cudaErrorMemoryAllocation || cudaMemGetInfo(&unused, &total) != cudaSuccess) {
        return checked(device, result);
    }
    return fail(
        device->error, GNN_ERROR_MEMORY,
        "the GPU is out of memory: %.3g GB more are needed, and %.3g of its %.3g GB are free",
        static_cast<double>(bytes) / 1e9, static_cast<double>(unused) / 1e9,
        static_cast<double>(total) / 1e9);
}

void release(Device *device, void *memory) {
    if (!memory) return;
    Visit visit(device);
    if (device->is_side_busy) cudaStreamSynchronize(device->side);
    cudaStreamSynchronize(device->stream);
    cudaFree(memory);
}

// ---- Opening ----

gnn_status count_cards(Device *device, int *count) {
    int driver = 0;
    cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaErrorInsufficientDriver || result == cudaErrorStubLibrary) {
        cudaDriverGetVersion(&driver);
        if (driver == 0 || result == cudaErrorStubLibrary) {
            return fail(device->error, GNN_ERROR_UNAVAILABLE,
                        "the device 'cuda' needs an NVIDIA driver, and none is installed");
        }
        return fail(device->error, GNN_ERROR_UNAVAILABLE,
                    "the NVIDIA driver is too old: it is for CUDA %d.%d, and the module needs %d",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    if (result == cudaErrorNoDevice) {
        return fail(device->error, GNN_ERROR_UNAVAILABLE,
                    "the NVIDIA driver finds no GPU; does CUDA_VISIBLE_DEVICES hide it?");
    }
    return checked(device, result);
}

template <class Call> gnn_status find_in_driver(Device *device, const char *name, Call **call) {
    void *address = nullptr;
#if CUDART_VERSION >= 12050
    TRY(checked(device,
                cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault)));
#else
    TRY(checked(device, cudaGetDriverEntryPoint(name, &address, cudaEnableDefault)));
#endif
    *call = reinterpret_cast<Call *>(address);
    if (address) return GNN_OK;
    return fail(device->error, GNN_ERROR_UNAVAILABLE, "the NVIDIA driver has no %s", name);
}

gnn_status find_card(Device *device, CardChoice choice) {
    int count = 0;
    TRY(count_cards(device, &count));
    TRY(find_in_driver(device, "cuCtxGetCurrent", &device->driver.get_context));
    TRY(find_in_driver(device, "cuCtxSetCurrent", &device->driver.set_context));
    void *context = nullptr;
    device->driver.get_context(&context);
    device->card = choice.wraps ? choice.number % count : choice.number;
    if (choice.number == CURRENT_CARD) device->card = 0;
    if (choice.number == CURRENT_CARD && context)
        TRY(checked(device, cudaGetDevice(&device->card)));
    if (device->card >= count) {
        return fail(device->error, GNN_ERROR_UNAVAILABLE,
                    "there is no device 'cuda:%d'; the driver shows %d GPU%s, numbered from 0",
                    device->card, count, count == 1 ? "" : "s");
    }
    const cudaDeviceProp &gpu = device->properties;
    TRY(checked(device, cudaGetDeviceProperties(&device->properties, device->card)));
    if (gpu.major >= LEAST_CAPABILITY) return GNN_OK;
    return fail(device->error, GNN_ERROR_UNAVAILABLE,
                "the GPU, %s, has compute capability %d.%d, and gnnrun needs %d.0 or later",
                gpu.name, gpu.major, gpu.minor, LEAST_CAPABILITY);
}

template <class Use> void for_each_event(Device *device, Use use) {
    for (cudaEvent_t *event : {&device->started, &device->ended}) use(*event, 0U);
    for (cudaEvent_t *event : {&device->handed_over, &device->before_run, &device->side_done})
        use(*event, cudaEventDisableTiming);
    for (StagingBuffer &buffer : device->buffers) use(buffer.is_free, cudaEventDisableTiming);
}

gnn_status start(Device *device) {
    Visit visit(device);
    Launcher calls = {};
    int least = 0, greatest = 0;
    calls.note(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    calls.note(cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking));
    // Its small kernels, which the host waits for, must not queue behind a step's large ones.
    calls.note(cudaStreamCreateWithPriority(&device->side, cudaStreamNonBlocking, greatest));
    for_each_event(device, [&](cudaEvent_t &event, unsigned flags) {
        calls.note(cudaEventCreateWithFlags(&event, flags));
    });
    TRY(checked(device, calls));
    TRY(allocate(device, STEP_STATE_BYTES + (1 + SCORING_BLOCKS) * sizeof(ScoreSums),
                 &device->state));
    device->scores =
        reinterpret_cast<ScoreSums *>(static_cast<char *>(device->state) + STEP_STATE_BYTES);
    return GNN_OK;
}

void close_device(Device *device) {
    Visit visit(device);
    release(device, device->state);
    give_back_library(device);
    free_staging(device);
    for_each_event(device, [](cudaEvent_t event, unsigned /*flags*/) {
        if (event) cudaEventDestroy(event);
    });
    for (cudaStream_t stream : {device->stream, device->side}) {
        if (stream) cudaStreamDestroy(stream);
    }
    delete device;
}

gnn_status open_device(CardChoice card, Device **opened, gnn_error *error) {
    *opened = nullptr;
    Device found = {};
    found.error = error;
    TRY(find_card(&found, card));
    auto *device = new (std::nothrow) Device(found);
    if (!device) return fail(error, GNN_ERROR_MEMORY, "out of memory");
    gnn_status status = start(device);
    if (status) close_device(device);
    *opened = status ? nullptr : device;
    return status;
}

const char *name_of(const Device *device) {
    return device->properties.name;
}

// ---- Work outside a plan's steps ----

gnn_status score(Device *device, const Scoring *scoring) {
    Visit visit(device);
    Launcher launcher = launcher_for(device);
    launch_scoring(launcher, *scoring, device->scores);
    return checked(device, launcher);
}

gnn_status fetch_scores(Device *device, ScoreSums *sums) {
    return download(device, sums, device->scores, sizeof *sums);
}

gnn_status run_task(Device *device, const IndexTask *task) {
    Visit visit(device);
    TRY(use_side_stream(device));
    Launcher launcher = launcher_for(device);
    launcher.stream = device->side;
    launch_index_task(launcher, *task);
    return checked(device, launcher);
}

gnn_status fetch_index(Device *device, const int32_t *from, int32_t *number) {
    Visit visit(device);
    TRY(checked(device, cudaMemcpyAsync(number, from, sizeof *number, cudaMemcpyDeviceToHost,
                                        device->side)));
    return checked(device, cudaStreamSynchronize(device->side));
}

// ---- A caller's arrays ----

gnn_status copy_rows(Device *device, const RowCopy *copy) {
    Visit visit(device);
    Launcher launcher = launcher_for(device);
    launch_row_copy(launcher, *copy);
    return checked(device, launcher);
}

gnn_status order(Device *device, cudaStream_t earlier, cudaStream_t later) {
    Visit visit(device);
    TRY(checked(device, cudaEventRecord(device->handed_over, earlier)));
    return checked(device, cudaStreamWaitEvent(later, device->handed_over, 0));
}

// To wait for a stream that is capturing is to join its graph.
gnn_status follow(Device *device, void *callers) {
    Visit visit(device);
    auto *stream = static_cast<cudaStream_t>(callers);
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaError_t result = cudaStreamIsCapturing(stream, &capture);
    if (capture != cudaStreamCaptureStatusNone || result == cudaErrorStreamCaptureImplicit) {
        return fail(device->error, GNN_ERROR_USAGE,
                    "the context's stream is capturing a CUDA graph, and a call of gnnrun cannot "
                    "be part of one");
    }
    TRY(checked(device, result));
    return order(device, stream, device->stream);
}

gnn_status lead(Device *device, void *stream) {
    return order(device, device->stream, static_cast<cudaStream_t>(stream));
}

size_t workspace_bytes(const Backend * /*backend*/, const Group *group, int /*threads*/) {
    return group_workspace_bytes(*group);
}

} // namespace

extern "C" __attribute__((visibility("default"))) const DeviceModule gnn_device_module = {
    .version = GNNRUN_VERSION,
    .step_bytes = sizeof(Step),
    .backend = {"cuda", DTYPE_REAL, FUSES_CHAINS, aligned_stride, workspace_bytes, nullptr, nullptr,
                false},
    .open = open_device,
    .close = close_device,
    .name = name_of,
    .free_bytes = free_bytes,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .download_later = download_later,
    .wait = wait,
    .run = run,
    .forget = forget,
    .score = score,
    .fetch_scores = fetch_scores,
    .run_task = run_task,
    .fetch_index = fetch_index,
    .copy_rows = copy_rows,
    .follow = follow,
    .lead = lead,
};
