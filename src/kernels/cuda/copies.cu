// Copies between the host and the device. They go through pinned buffers of our own, so that a
// caller may reuse its memory at once, whether or not that is pinned, and need not wait.
#include <cstring>

#include "kernels/cuda/open_device.cuh"

// Stands before the bytes of a download that the caller will want later.
struct Delivery {
    Delivery *earlier;
    void *to;
    size_t bytes;
};

namespace {

constexpr size_t LEAST_BUFFER_BYTES = 1 << 20, ALIGNMENT = 64;

void deliver(StagingBuffer &buffer, bool has_arrived) {
    for (const Delivery *d = buffer.deliveries; has_arrived && d; d = d->earlier)
        memcpy(d->to, d + 1, d->bytes);
    buffer.deliveries = nullptr;
    buffer.used = 0;
}

// The wait here is for work that is two buffers back, so the device still has more to do.
gnn_status turn_to_next_buffer(Device *device, size_t bytes) {
    StagingBuffer &last = device->buffers[device->buffer];
    if (last.used) {
        TRY(checked(device, cudaEventRecord(last.is_free, device->stream)));
        device->buffer = (device->buffer + 1) % STAGING_BUFFERS;
    }
    StagingBuffer &next = device->buffers[device->buffer];
    if (next.used) TRY(checked(device, cudaEventSynchronize(next.is_free)));
    deliver(next, true);
    if (bytes <= next.bytes) return GNN_OK;
    if (next.memory) cudaFreeHost(next.memory);
    next.memory = nullptr, next.bytes = 0;
    size_t room = std::max(bytes + bytes / 4, LEAST_BUFFER_BYTES);
    void *memory = nullptr;
    cudaError_t result = cudaMallocHost(&memory, room);
    if (result == cudaErrorMemoryAllocation)
        return fail(device->error, GNN_ERROR_MEMORY, "%.3g GB cannot be pinned for the GPU",
                    static_cast<double>(room) / 1e9);
    TRY(checked(device, result));
    next.memory = static_cast<char *>(memory), next.bytes = room;
    return GNN_OK;
}

gnn_status take_staging(Device *device, size_t bytes, char **memory) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (device->buffers[device->buffer].used + bytes > device->buffers[device->buffer].bytes)
        TRY(turn_to_next_buffer(device, bytes));
    StagingBuffer &buffer = device->buffers[device->buffer];
    *memory = buffer.memory + buffer.used;
    buffer.used += bytes;
    return GNN_OK;
}

gnn_status copy_and_wait(Device *device, void *to, const void *from, size_t bytes,
                         cudaMemcpyKind kind) {
    TRY(checked(device, cudaMemcpyAsync(to, from, bytes, kind, device->stream)));
    return wait(device);
}

} // namespace

gnn_status wait(Device *device) {
    Visit visit(device);
    cudaError_t result = cudaStreamSynchronize(device->stream);
    for (StagingBuffer &buffer : device->buffers) deliver(buffer, result == cudaSuccess);
    return checked(device, result);
}

gnn_status upload(Device *device, void *to, const void *from, size_t bytes) {
    if (bytes == 0) return GNN_OK;
    Visit visit(device);
    if (bytes > LEAST_BUFFER_BYTES)
        return copy_and_wait(device, to, from, bytes, cudaMemcpyHostToDevice);
    char *staged;
    TRY(take_staging(device, bytes, &staged));
    memcpy(staged, from, bytes);
    return checked(device,
                   cudaMemcpyAsync(to, staged, bytes, cudaMemcpyHostToDevice, device->stream));
}

gnn_status download(Device *device, void *to, const void *from, size_t bytes) {
    if (bytes == 0) return GNN_OK;
    Visit visit(device);
    return copy_and_wait(device, to, from, bytes, cudaMemcpyDeviceToHost);
}

gnn_status download_later(Device *device, void *to, const void *from, size_t bytes) {
    Visit visit(device);
    char *staged;
    TRY(take_staging(device, sizeof(Delivery) + bytes, &staged));
    auto *delivery = reinterpret_cast<Delivery *>(staged);
    TRY(checked(device, cudaMemcpyAsync(delivery + 1, from, bytes, cudaMemcpyDeviceToHost,
                                        device->stream)));
    StagingBuffer &buffer = device->buffers[device->buffer];
    *delivery = {buffer.deliveries, to, bytes};
    buffer.deliveries = delivery;
    return GNN_OK;
}

gnn_status send_parcel(Device *device, const Parcel &parcel, const StepState &state) {
    static_assert(sizeof state <= STEP_STATE_BYTES);
    size_t bytes = parcel.part_count ? parcel.bytes : sizeof state;
    char *staged;
    TRY(take_staging(device, bytes, &staged));
    memcpy(staged, &state, sizeof state);
    for (const ParcelPart *part = parcel.parts; part < parcel.parts + parcel.part_count; part++)
        memcpy(staged + part->offset, part->from, part->bytes);
    if (parcel.may_overlap) TRY(use_side_stream(device));
    return checked(device, cudaMemcpyAsync(parcel.to, staged, bytes, cudaMemcpyHostToDevice,
                                           parcel.may_overlap ? device->side : device->stream));
}

void free_staging(Device *device) {
    for (const StagingBuffer &buffer : device->buffers) {
        if (buffer.memory) cudaFreeHost(buffer.memory);
    }
}
