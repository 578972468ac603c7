// Launches of kernels, alone or as a graph. A graph must be one chain.
#include <map>
#include <memory>
#include <vector>

#include "internals.h"

using emulator::Call, emulator::fault;

struct GraphNode {
    std::function<void()> launch;
};

struct Graph {
    std::vector<std::shared_ptr<GraphNode>> nodes;
};

struct GraphExec : Graph {};

namespace {

constexpr size_t USUAL_SHARED_BYTES = 48 << 10, MOST_SHARED_BYTES = 99 << 10;

std::map<const void *, emulator::Binder> binders;
std::map<std::pair<const void *, int>, size_t> shared_limits; // of a kernel on a card

std::function<void()> bind(const void *kernel, dim3 blocks, dim3 threads, void **arguments,
                           size_t shared_bytes) {
    size_t limit = shared_limits[{kernel, emulator::current_card()}];
    if (shared_bytes > (limit ? limit : USUAL_SHARED_BYTES))
        fault("a kernel may not have %zu bytes of shared memory", shared_bytes);
    if (emulator::only_counts() && emulator::open_ranges) return [] {};
    return [=, body = binders.at(kernel)(kernel, arguments)] {
        emulator::set_shared_memory(shared_bytes);
        emulator::run_grid(blocks.x, threads.x, body);
    };
}

} // namespace

void *emulator::declare_kernel(void *kernel, Binder binder) {
    auto turn = take_turn();
    binders[kernel] = binder;
    return kernel;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute /*attribute*/, int value) {
    Call call;
    if (static_cast<size_t>(value) > MOST_SHARED_BYTES)
        fault("not every card has so much shared memory");
    shared_limits[{kernel, emulator::current_card()}] = static_cast<size_t>(value);
    return call.error;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 blocks, dim3 threads, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    auto turn = emulator::take_turn();
    return emulator::submit(stream, "kernel",
                            bind(kernel, blocks, threads, arguments, shared_bytes));
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned /*flags*/) {
    Call call;
    if (!call.error) *graph = new Graph;
    return call.error;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *before, size_t before_count,
                                   const cudaKernelNodeParams *launch) {
    Call call;
    if (call.error) return call.error;
    if (graph->nodes.empty() ? before_count != 0
                             : before_count != 1 || *before != graph->nodes.back().get())
        fault("a graph's kernel does not follow the one before it");
    graph->nodes.push_back(
        std::make_shared<GraphNode>(GraphNode{bind(launch->func, launch->gridDim, launch->blockDim,
                                                   launch->kernelParams, launch->sharedMemBytes)}));
    *node = graph->nodes.back().get();
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
    Call call;
    emulator::log("instantiate %zu", graph->nodes.size());
    if (!call.error) *instance = new GraphExec{*graph};
    return call.error;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
    return emulator::submit(stream, "graph", [nodes = instance->nodes] {
        for (const auto &node : nodes) node->launch();
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
    delete instance;
    return cudaSuccess;
}
