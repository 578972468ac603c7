// Streams, events, copies and captures. Work runs as late as CUDA allows, so that a missing wait
// shows as a wrong result.
#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "internals.h"

using emulator::Call, emulator::current_card, emulator::reach;

namespace {

struct Queue {
    int card = current_card();
    std::deque<std::function<void()>> waiting;
    uint64_t done = 0;

    uint64_t end() const {
        return done + waiting.size();
    }

    void run_until(uint64_t position) {
        while (done < position) {
            std::function<void()> work = std::move(waiting.front());
            waiting.pop_front();
            done++;
            emulator::run_on_card(card, work);
        }
    }
};

struct Capture {
    cudaStreamCaptureMode mode;
    std::thread::id thread;
    cudaError_t flaw;
};

} // namespace

struct Stream {
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
    std::unique_ptr<Capture> capture;
    bool is_urgent = false;
};

struct Event {
    int card = current_card();
    std::shared_ptr<Queue> queue; // that it was last recorded in
    uint64_t position = 0;
    Stream *captured_in = nullptr;
    std::chrono::steady_clock::time_point time;
};

namespace {

std::set<Stream *> streams;
thread_local cudaStreamCaptureMode mode_of_thread = cudaStreamCaptureModeGlobal;

Stream *named(cudaStream_t stream) {
    static std::map<int, Stream> defaults;
    if (!stream) streams.insert(stream = &defaults[current_card()]);
    return stream;
}

cudaError_t spoil(Stream *stream) {
    stream->capture->flaw = cudaErrorStreamCaptureInvalidated;
    return cudaErrorStreamCaptureUnsupported;
}

cudaError_t queue_work(cudaStream_t stream, std::function<void()> work) {
    if (named(stream)->queue->card != current_card()) return cudaErrorInvalidResourceHandle;
    if (!named(stream)->capture) named(stream)->queue->waiting.push_back(std::move(work));
    return cudaSuccess;
}

void finish(Stream *stream) {
    stream->queue->run_until(stream->queue->end());
}

} // namespace

cudaError_t emulator::submit(cudaStream_t stream, const char *what, std::function<void()> work) {
    Call call;
    if (call.error) return call.error;
    log("%s", what);
    return queue_work(stream, std::move(work));
}

void emulator::finish_card() {
    for (Stream *stream : streams) {
        if (stream->queue->card == current_card()) finish(stream);
    }
}

size_t emulator::count_queued() {
    size_t count = 0;
    for (const Stream *stream : streams) count += stream->queue->waiting.size();
    return count;
}

cudaError_t emulator::refuse_while_capturing() {
    cudaError_t error = cudaSuccess;
    for (Stream *stream : streams) {
        const Capture *capture = stream->capture.get();
        if (!capture || mode_of_thread == cudaStreamCaptureModeRelaxed) continue;
        bool forbids = capture->thread == std::this_thread::get_id()
                           ? capture->mode != cudaStreamCaptureModeRelaxed
                           : capture->mode == cudaStreamCaptureModeGlobal &&
                                 mode_of_thread == cudaStreamCaptureModeGlobal;
        if (forbids) error = spoil(stream);
    }
    return error;
}

cudaError_t cudaDeviceSynchronize() {
    Call call;
    for (Stream *stream : streams) {
        if (stream->capture && stream->queue->card == current_card()) call.error = spoil(stream);
    }
    if (!call.error) emulator::finish_card();
    return call.error;
}

// CUDA has read pageable memory by the time that the call returns, but not pinned memory.
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    Call call;
    if (call.error) return call.error;
    bool is_upload = kind == cudaMemcpyHostToDevice;
    bool is_pinned = emulator::is_pinned(is_upload ? from : to);
    emulator::log("%s %zu%s", is_upload ? "upload" : "download", bytes,
                  is_pinned ? "" : " pageable");
    cudaError_t error = queue_work(stream, [=] {
        memcpy(is_upload ? reach(to, bytes, 1) : to, is_upload ? from : reach(from, bytes, 1),
               bytes);
    });
    if (!is_pinned) finish(named(stream));
    return error;
}

// ---- Streams ----

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned /*flags*/) {
    Call call;
    if (!call.error) streams.insert(*stream = new Stream);
    return call.error;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    *least = 0, *greatest = -1;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    cudaError_t error = cudaStreamCreateWithFlags(stream, flags);
    if (!error) (*stream)->is_urgent = priority < 0;
    return error;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    auto turn = emulator::take_turn();
    finish(stream);
    streams.erase(stream);
    delete stream;
    return cudaSuccess;
}

// A wait that is made to fail still finishes the work, as nothing could use its memory afterwards.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    Call call;
    if (named(stream)->capture) return spoil(named(stream));
    if (cudaError_t error = emulator::refuse_while_capturing()) return error;
    emulator::log(named(stream)->is_urgent ? "side-wait" : "wait");
    finish(named(stream));
    return call.error;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    Call call;
    if (!call.error)
        stream->capture =
            std::make_unique<Capture>(Capture{mode, std::this_thread::get_id(), cudaSuccess});
    return call.error;
}

// Only tests capture, and they never run what they have captured.
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    auto turn = emulator::take_turn();
    *graph = nullptr;
    return std::exchange(stream->capture, nullptr)->flaw;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    Call call;
    *status = named(stream)->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return call.error;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    std::swap(*mode, mode_of_thread);
    return cudaSuccess;
}

// ---- Events ----

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
    Call call;
    if (!call.error) *event = new Event;
    return call.error;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, 0);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    auto turn = emulator::take_turn();
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    Call call;
    if (call.error) return call.error;
    const std::shared_ptr<Queue> &queue = named(stream)->queue;
    if (queue->card != event->card) return cudaErrorInvalidResourceHandle;
    *event = {event->card, queue, queue->end(), named(stream)->capture ? stream : nullptr,
              std::chrono::steady_clock::now()};
    return cudaSuccess;
}

// To wait for a captured event is to join its capture, which then cannot end.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    Call call;
    if (call.error || !event->queue) return call.error;
    if (event->captured_in) event->captured_in->capture->flaw = cudaErrorStreamCaptureUnjoined;
    if (!event->captured_in && named(stream)->capture) return spoil(stream);
    return queue_work(
        stream, [queue = event->queue, position = event->position] { queue->run_until(position); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    Call call;
    if (cudaError_t error = emulator::refuse_while_capturing()) return error;
    if (!event->queue) return call.error;
    if (event->position == event->queue->end()) emulator::log("wait");
    event->queue->run_until(event->position);
    return call.error;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return Call().error;
}
