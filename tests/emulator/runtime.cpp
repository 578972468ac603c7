// Streams, graphs and events. Work runs as soon as it is asked for, unless it is being recorded.
// $GNNRUN_EMULATOR_LOG names a file that gets a line for each call that matters to speed, and
// $GNNRUN_EMULATOR_FAIL the number of a call that is to fail.
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

using emulator::fault, emulator::reach;

struct Graph {
    std::vector<std::function<void()>> nodes;
};

struct GraphExec : Graph {};

struct Stream {
    Graph *recording = nullptr;
};

struct Event {
    std::chrono::steady_clock::time_point time;
};

void emulator::fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("emulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

void emulator::log(const char *format, ...) {
    static const char *path = getenv("GNNRUN_EMULATOR_LOG");
    static FILE *file = path ? fopen(path, "w") : nullptr;
    if (!file) return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    fputs("\n", file);
    va_end(arguments);
}

bool emulator::fails_now() {
    static const char *given = getenv("GNNRUN_EMULATOR_FAIL");
    static long left = given ? strtol(given, nullptr, 10) : 0;
    return --left == 0;
}

static cudaError_t outcome() {
    return emulator::fails_now() ? cudaErrorUnknown : cudaSuccess;
}

template <class T> static cudaError_t create(T **made, T value = {}) {
    if (cudaError_t error = outcome()) return error;
    *made = new T(value);
    return cudaSuccess;
}

template <class T> static cudaError_t destroy(T *made) {
    delete made;
    return cudaSuccess;
}

static void refuse_recording(cudaStream_t stream, const char *what) {
    if (stream && stream->recording) fault("%s cannot be part of a graph", what);
}

cudaError_t emulator::submit(cudaStream_t stream, const char *what, std::function<void()> work) {
    if (cudaError_t error = outcome()) return error;
    if (stream->recording) {
        stream->recording->nodes.push_back(std::move(work));
    } else {
        log("%s", what);
        work();
    }
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t /*error*/) {
    return "a failure that a test asked for";
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = !visible || *visible;
    return *count ? outcome() : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int /*device*/) {
    *properties = {"the emulator, whose times mean nothing", 9, 0};
    return outcome();
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    refuse_recording(stream, "a copy of pageable memory");
    if (cudaError_t error = outcome()) return error;
    bool is_upload = kind == cudaMemcpyHostToDevice;
    emulator::log("%s %zu", is_upload ? "upload" : "download", bytes);
    memcpy(is_upload ? reach(to, bytes, 1) : to, is_upload ? from : reach(from, bytes, 1), bytes);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
    return emulator::submit(stream, "memset", [=] { memset(reach(to, bytes, 1), byte, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned /*flags*/) {
    return create(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return destroy(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    refuse_recording(stream, "waiting");
    return outcome();
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return create(event);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
    return create(event);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t /*event*/, unsigned /*flags*/) {
    refuse_recording(stream, "waiting for an event from outside");
    emulator::log("%s stream waits", stream ? "a" : "the default");
    return outcome();
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return destroy(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    refuse_recording(stream, "an event that is timed");
    event->time = std::chrono::steady_clock::now();
    return outcome();
}

cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) {
    return outcome();
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return outcome();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
    refuse_recording(stream, "another recording");
    return create(&stream->recording);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    *graph = stream->recording;
    stream->recording = nullptr;
    return outcome();
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
    emulator::log("instantiate %zu", graph->nodes.size());
    return create(instance, GraphExec{*graph});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
    return emulator::submit(stream, "graph", [=] {
        for (const auto &node : instance->nodes) node();
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return destroy(graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
    return destroy(instance);
}
