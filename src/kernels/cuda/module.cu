// The CUDA module: one stream on the first visible GPU, its memory, and the replay of a stage as
// one CUDA graph.
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <new>
#include <nvtx3/nvToolsExt.h>

#include "kernels/cuda/steps.cuh"

struct Device {
    gnn_error *error;
    cudaDeviceProp properties;
    cudaStream_t stream;
    cublasHandle_t blas;
    cudaEvent_t started, ended, handed_over;
    void *blas_workspace; // cuBLAS may not allocate while a graph is recorded
    void *state;
    StepState sent; // what `state` holds, if `has_sent`
    bool has_sent;
};

#define TRY(call)                                        \
    do {                                                 \
        if (gnn_status failure = (call)) return failure; \
    } while (0)

namespace {

constexpr size_t BLAS_WORKSPACE_BYTES = 32 << 20; // as cuBLAS advises for Hopper
constexpr int LEAST_CAPABILITY = 8;

__attribute__((format(printf, 3, 4))) gnn_status fail(gnn_error *error, gnn_status status,
                                                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error->status = status;
}

gnn_status checked(Device *device, cudaError_t result) {
    if (result == cudaSuccess) return GNN_OK;
    if (result == cudaErrorMemoryAllocation) {
        return fail(device->error, GNN_ERROR_MEMORY, "the GPU is out of memory");
    }
    return fail(device->error, GNN_ERROR_UNAVAILABLE, "the GPU failed: %s",
                cudaGetErrorString(result));
}

gnn_status checked(Device *device, cublasStatus_t result) {
    if (result == CUBLAS_STATUS_SUCCESS) return GNN_OK;
    if (result == CUBLAS_STATUS_ALLOC_FAILED) return checked(device, cudaErrorMemoryAllocation);
    return fail(device->error, GNN_ERROR_UNAVAILABLE, "cuBLAS failed: %s",
                cublasGetStatusString(result));
}

gnn_status checked(Device *device, const Launcher &launcher) {
    TRY(checked(device, launcher.status));
    return checked(device, launcher.blas_status);
}

// ---- Memory ----

gnn_status allocate(Device *device, size_t bytes, void **memory) {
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

gnn_status wait(Device *device) {
    return checked(device, cudaStreamSynchronize(device->stream));
}

void release(Device *device, void *memory) {
    if (!memory) return;
    cudaStreamSynchronize(device->stream);
    cudaFree(memory);
}

// The host's memory is pageable, so CUDA has staged it by the time that the call returns.
gnn_status upload(Device *device, void *to, const void *from, size_t bytes) {
    if (bytes == 0) return GNN_OK;
    return checked(device,
                   cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, device->stream));
}

gnn_status download(Device *device, void *to, const void *from, size_t bytes) {
    if (bytes == 0) return GNN_OK;
    TRY(checked(device, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, device->stream)));
    return wait(device);
}

// ---- Opening ----

gnn_status find_gpu(Device *device) {
    int count = 0, driver = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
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
    TRY(checked(device, result));
    const cudaDeviceProp &gpu = device->properties;
    TRY(checked(device, cudaGetDeviceProperties(&device->properties, 0)));
    if (gpu.major >= LEAST_CAPABILITY) return GNN_OK;
    return fail(device->error, GNN_ERROR_UNAVAILABLE,
                "the GPU, %s, has compute capability %d.%d, and gnnrun needs %d.0 or later",
                gpu.name, gpu.major, gpu.minor, LEAST_CAPABILITY);
}

gnn_status start(Device *device) {
    TRY(find_gpu(device));
    TRY(checked(device, cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking)));
    TRY(checked(device, cudaEventCreate(&device->started)));
    TRY(checked(device, cudaEventCreate(&device->ended)));
    TRY(checked(device, cudaEventCreateWithFlags(&device->handed_over, cudaEventDisableTiming)));
    TRY(allocate(device, sizeof(StepState), &device->state));
    TRY(allocate(device, BLAS_WORKSPACE_BYTES, &device->blas_workspace));
    TRY(checked(device, cublasCreate(&device->blas)));
    // Otherwise it may add the parts of a split sum in bfloat16.
    TRY(checked(device,
                cublasSetMathMode(device->blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)));
    TRY(checked(device, cublasSetStream(device->blas, device->stream))); // resets the workspace
    return checked(device,
                   cublasSetWorkspace(device->blas, device->blas_workspace, BLAS_WORKSPACE_BYTES));
}

void close_device(Device *device) {
    if (device->blas) cublasDestroy(device->blas);
    release(device, device->blas_workspace);
    release(device, device->state);
    if (device->handed_over) cudaEventDestroy(device->handed_over);
    if (device->ended) cudaEventDestroy(device->ended);
    if (device->started) cudaEventDestroy(device->started);
    if (device->stream) cudaStreamDestroy(device->stream);
    delete device;
}

gnn_status open_device(Device **opened, gnn_error *error) {
    auto *device = new (std::nothrow) Device();
    if (!device) return fail(error, GNN_ERROR_MEMORY, "out of memory");
    device->error = error;
    gnn_status status = start(device);
    if (status) close_device(device);
    *opened = status ? nullptr : device;
    return status;
}

const char *name_of(const Device *device) {
    return device->properties.name;
}

// ---- Running ----

// A name in Nsight's timeline, for as long as it lives.
struct Range {
    explicit Range(const char *name) {
        nvtxRangePushA(name ? name : "gnnrun");
    }
    ~Range() {
        nvtxRangePop();
    }
};

Launcher launcher_for(const Device *device) {
    Launcher launcher = {};
    launcher.stream = device->stream;
    launcher.blas = device->blas;
    launcher.state = static_cast<const StepState *>(device->state);
    return launcher;
}

gnn_status send_state(Device *device, const RunState *state) {
    StepState now = {key_of_step(state), {}};
    for (int i = 0; i < MAX_PARAMETER_GROUPS; i++) now.rules[i] = update_rule(state, i);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the rules have no padding
    bool same_rules = memcmp(now.rules, device->sent.rules, sizeof now.rules) == 0;
    if (device->has_sent && same_rules && now.dropout_key == device->sent.dropout_key)
        return GNN_OK;
    device->sent = now;
    device->has_sent = true;
    return upload(device, device->state, &now, sizeof now);
}

// A group's time goes to its first step.
void launch_timed(const Device *device, Launcher &launcher, const Group &group, double *seconds) {
    float milliseconds = 0;
    launcher.note(cudaEventRecord(device->started, device->stream));
    launch_group(launcher, group);
    launcher.note(cudaEventRecord(device->ended, device->stream));
    launcher.note(cudaEventSynchronize(device->ended));
    launcher.note(cudaEventElapsedTime(&milliseconds, device->started, device->ended));
    *seconds += milliseconds / 1e3;
}

gnn_status launch_all(Device *device, const Group *groups, int count, const RunState *state,
                      bool is_first_run) {
    Launcher launcher = launcher_for(device);
    launcher.workspace = static_cast<Real *>(state->workspace);
    launcher.tf32 = state->tf32;
    launcher.is_first_run = is_first_run;
    for (int g = 0, step = 0; g < count; step += groups[g++].step_count) {
        Range range(groups[g].name);
        if (state->step_seconds) {
            launch_timed(device, launcher, groups[g], &state->step_seconds[step]);
        } else {
            launch_group(launcher, groups[g]);
        }
    }
    return checked(device, launcher);
}

void forget(Replay *replay) {
    if (replay->recording) cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(replay->recording));
    replay->recording = nullptr;
    replay->runs = 0;
}

gnn_status record(Device *device, const Group *groups, int count, const RunState *state,
                  Replay *replay) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t recording = nullptr;
    TRY(checked(device, cudaStreamBeginCapture(device->stream, cudaStreamCaptureModeThreadLocal)));
    gnn_status status = launch_all(device, groups, count, state, false);
    cudaError_t result = cudaStreamEndCapture(device->stream, &graph);
    if (!status) status = checked(device, result);
    if (!status) status = checked(device, cudaGraphInstantiateWithFlags(&recording, graph, 0));
    if (graph) cudaGraphDestroy(graph);
    replay->recording = status ? nullptr : recording;
    replay->recorded_workspace = state->workspace;
    return status;
}

gnn_status run(Device *device, const Group *groups, int count, const RunState *state,
               Replay *replay) {
    if (count == 0) return GNN_OK;
    Range range(replay->name);
    TRY(send_state(device, state));
    if (replay->recording && replay->recorded_workspace != state->workspace) forget(replay);
    // The first run also loads the kernels, and lets cuBLAS set itself up, outside any recording.
    bool is_first_run = replay->runs++ == 0;
    if (is_first_run || state->step_seconds)
        return launch_all(device, groups, count, state, is_first_run);
    if (!replay->recording) TRY(record(device, groups, count, state, replay));
    return checked(
        device, cudaGraphLaunch(static_cast<cudaGraphExec_t>(replay->recording), device->stream));
}

gnn_status score(Device *device, ScoreKind kind, const Operand *output, const Operand *truth,
                 double *scores) {
    Range range("Scoring");
    Launcher launcher = launcher_for(device);
    launch_scores(launcher, kind, *output, *truth, scores);
    return checked(device, launcher);
}

// ---- A caller's arrays ----

gnn_status copy_rows(Device *device, const RowCopy *copy) {
    Launcher launcher = launcher_for(device);
    launch_row_copy(launcher, *copy);
    return checked(device, launcher);
}

// The work stays in a stream of our own, since CUDA's default one cannot be recorded.
gnn_status order(Device *device, cudaStream_t earlier, cudaStream_t later) {
    TRY(checked(device, cudaEventRecord(device->handed_over, earlier)));
    return checked(device, cudaStreamWaitEvent(later, device->handed_over, 0));
}

gnn_status follow(Device *device, void *stream) {
    return order(device, static_cast<cudaStream_t>(stream), device->stream);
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
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .wait = wait,
    .run = run,
    .forget = forget,
    .score = score,
    .copy_rows = copy_rows,
    .follow = follow,
    .lead = lead,
};
