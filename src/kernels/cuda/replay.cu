// Runs a list of groups, and replays it as a CUDA graph. The graph is built node by node, and not
// by capturing a stream: a capture would fail the host's own cudaDeviceSynchronize, and be spoilt
// by it.
#include <new>
#include <nvtx3/nvToolsExt.h>

#include "kernels/cuda/open_device.cuh"

// Kernels, and then perhaps a product, since cuBLAS cannot add to a graph.
struct Recording {
    Recording *next;
    cudaGraph_t graph; // until it is instantiated
    cudaGraphNode_t last_node;
    cudaGraphExec_t kernels;
    bool has_product;
    LibraryProduct product;
};

namespace {

// A name in Nsight's timeline, for as long as it lives.
struct Range {
    explicit Range(const char *name) {
        nvtxRangePushA(name ? name : "gnnrun");
    }
    ~Range() {
        nvtxRangePop();
    }
};

// A group's time goes to its first step.
void launch_timed(Launcher &launcher, const Group &group, double *seconds) {
    const Device *device = launcher.device;
    float milliseconds = 0;
    launcher.note(cudaEventRecord(device->started, device->stream));
    launch_group(launcher, group);
    launcher.note(cudaEventRecord(device->ended, device->stream));
    launcher.note(cudaEventSynchronize(device->ended));
    launcher.note(cudaEventElapsedTime(&milliseconds, device->started, device->ended));
    *seconds += milliseconds / 1e3;
}

void launch_all(Launcher &launcher, const Group *groups, int count, double *step_seconds) {
    for (int g = 0, step = 0; g < count; step += groups[g++].step_count) {
        Range range(groups[g].name);
        if (step_seconds) {
            launch_timed(launcher, groups[g], &step_seconds[step]);
        } else {
            launch_group(launcher, groups[g]);
        }
    }
}

gnn_status record(Launcher launcher, const Group *groups, int count, Replay *replay) {
    launcher.recording = replay->recording = new (std::nothrow) Recording();
    if (!replay->recording) return fail(launcher.device->error, GNN_ERROR_MEMORY, "out of memory");
    replay->recorded_workspace = launcher.workspace;
    replay->recorded_state = launcher.state;
    launch_all(launcher, groups, count, nullptr);
    for (Recording *part = replay->recording; part; part = part->next) {
        if (!part->graph) continue;
        if (!launcher.status)
            launcher.note(cudaGraphInstantiateWithFlags(&part->kernels, part->graph, 0));
        cudaGraphDestroy(part->graph);
    }
    gnn_status status = checked(launcher.device, launcher);
    if (status) forget(replay);
    return status;
}

bool reads_state(const Group *groups, int count) {
    bool reads = false;
    for (const Group *group = groups; group < groups + count; group++) {
        for (const Step *step = group->steps; step < group->steps + group->step_count; step++) {
            reads |= op_has(step->op, DRAWS | IS_ATTENTION | IS_OPTIMIZER);
            for (int k = 0; k < step->input_count; k++) reads |= step->in[k].thinning.rate > 0;
        }
    }
    return reads;
}

gnn_status send_inputs(Device *device, const Parcel &parcel, bool needs_state,
                       const RunState *state) {
    StepState now = {key_of_step(state), {}};
    for (int i = 0; i < MAX_PARAMETER_GROUPS; i++) now.rules[i] = update_rule(state, i);
    if (needs_state || parcel.part_count) TRY(send_parcel(device, parcel, now));
    if (device->is_side_busy) {
        TRY(checked(device, cudaEventRecord(device->side_done, device->side)));
        TRY(checked(device, cudaStreamWaitEvent(device->stream, device->side_done, 0)));
    }
    device->is_side_busy = false;
    return checked(device, cudaEventRecord(device->before_run, device->stream));
}

} // namespace

void Launcher::submit(void *kernel, unsigned blocks, void **arguments, unsigned shared_bytes) {
    if (!recording)
        return note(cudaLaunchKernel(kernel, blocks, THREADS, arguments, shared_bytes, stream));
    if (!recording->graph) note(cudaGraphCreate(&recording->graph, 0));
    if (status) return;
    cudaKernelNodeParams launch = {kernel, blocks, THREADS, shared_bytes, arguments, nullptr};
    cudaGraphNode_t before = recording->last_node;
    note(cudaGraphAddKernelNode(&recording->last_node, recording->graph, before ? &before : nullptr,
                                before ? 1 : 0, &launch));
}

void Launcher::submit(const LibraryProduct &product) {
    if (!recording) return note(multiply_by_library(device, product));
    recording->has_product = true;
    recording->product = product;
    recording->next = new (std::nothrow) Recording();
    if (!recording->next) return note(cudaErrorMemoryAllocation);
    recording = recording->next;
}

void forget(Replay *replay) {
    while (Recording *part = replay->recording) {
        if (part->kernels) cudaGraphExecDestroy(part->kernels);
        replay->recording = part->next;
        delete part;
    }
    replay->runs = 0;
}

gnn_status run(Device *device, const Group *groups, int count, const RunState *state,
               const Parcel *parcel, Replay *replay) {
    if (count == 0) return GNN_OK;
    Visit visit(device);
    Range range(replay->name);
    Parcel inputs =
        parcel ? *parcel : Parcel{static_cast<char *>(device->state), 0, nullptr, 0, false};
    TRY(send_inputs(device, inputs, reads_state(groups, count), state));
    Launcher launcher = launcher_for(device);
    launcher.state = reinterpret_cast<const StepState *>(inputs.to);
    launcher.workspace = static_cast<Real *>(state->workspace);
    launcher.tf32 = state->tf32;
    launcher.products = state->products;
    if (replay->recording && (replay->recorded_workspace != launcher.workspace ||
                              replay->recorded_state != launcher.state))
        forget(replay);
    // A list that runs only once does not repay its recording.
    launcher.is_first_run = replay->runs++ == 0;
    if (launcher.is_first_run || state->step_seconds) {
        launch_all(launcher, groups, count, state->step_seconds);
        return checked(device, launcher);
    }
    if (!replay->recording) TRY(record(launcher, groups, count, replay));
    for (const Recording *part = replay->recording; part; part = part->next) {
        if (part->kernels) launcher.note(cudaGraphLaunch(part->kernels, device->stream));
        if (part->has_product) launcher.submit(part->product);
    }
    return checked(device, launcher);
}
