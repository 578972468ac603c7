// Contexts inside a host that uses CUDA itself: with several cards, threads, pinned memory, and
// graphs of its own. It calls the emulator as such a host calls CUDA.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <string>
#include <thread>

#include "gnnrun.h"

namespace {

constexpr int NODES = 40;
int checks, failures;

void check(bool holds, const char *what) {
    printf("%sok %d - %s\n", holds ? "" : "not ", ++checks, what);
    failures += !holds;
}

void must(int status) {
    if (!status) return;
    puts("Bail out! a call that the test relies on has failed");
    abort();
}

int current_card() {
    int card = -1;
    must(cudaGetDevice(&card));
    return card;
}

// A ring, on which the model gives each node twice the feature of the one before.
struct Ring {
    gnn_context *context = nullptr;
    gnn_error error = {};
    int32_t senders[NODES] = {}, receivers[NODES] = {};

    explicit Ring(const char *device, cudaStream_t stream = nullptr,
                  const gnn_host *host = nullptr) {
        gnn_compute_options compute = {};
        compute.size = sizeof compute, compute.device = device, compute.plan = "products=cublas";
        gnn_model_options options = {};
        options.size = sizeof options, options.compute = &compute, options.host = host,
        options.features = 1;
        options.script_text = "return gnn.model { gnn.layer(function(p, g, x) "
                              "return g:sum(g:src(x)):linear(p:weight('w', { 1, 1 }, 2)) end) {} }";
        gnn_context_options own = {};
        own.size = sizeof own, own.stream = stream;
        gnn_model *model;
        if (gnn_model_load_with(&options, &model, &error)) return;
        if (!gnn_context_open(model, &own, &context, &error)) set_graph();
        gnn_model_close(model);
    }
    Ring(const Ring &) = delete;
    ~Ring() {
        gnn_context_close(context);
    }

    gnn_status set_graph() {
        for (int i = 0; i < NODES; i++) senders[i] = (i + NODES - 1) % NODES, receivers[i] = i;
        gnn_graph graph = {};
        graph.size = sizeof graph, graph.nodes = graph.edges = NODES, graph.id_bits = 32;
        graph.senders = senders, graph.receivers = receivers;
        return gnn_context_set_graph(context, &graph, &error);
    }

    gnn_status run(const void *x, bool is_x_there, void *out, bool is_out_there) {
        gnn_matrix features = {};
        features.data = x, features.rows = NODES, features.width = 1,
        features.on_device = is_x_there;
        gnn_buffer output = {};
        output.data = out, output.capacity = NODES, output.on_device = is_out_there;
        return gnn_context_run(context, &features, &output, &error);
    }

    // Three runs, since the second is recorded and the third replayed.
    bool works() {
        bool is_right = context != nullptr;
        for (int turn = 1; is_right && turn <= 3; turn++) {
            float x[NODES] = {static_cast<float>(turn)}, out[NODES] = {};
            is_right = !run(x, false, out, false) && out[1] == 2 * x[0];
        }
        return is_right;
    }

    bool says(const char *words) const {
        return std::string(error.message).find(words) != std::string::npos;
    }
};

// Of the host's, on the current card.
struct Array {
    void *there = nullptr;

    Array() {
        must(cudaMalloc(&there, NODES * sizeof(float)));
    }
    Array(const Array &) = delete;
    ~Array() {
        cudaFree(there);
    }

    void write(float first, cudaStream_t stream) const {
        const float x[NODES] = {first};
        must(cudaMemcpyAsync(there, x, sizeof x, cudaMemcpyHostToDevice, stream));
    }

    float read(int row, cudaStream_t stream) const {
        float x[NODES];
        must(cudaMemcpyAsync(x, there, sizeof x, cudaMemcpyDeviceToHost, stream));
        return x[row];
    }
};

cudaStream_t new_stream() {
    cudaStream_t stream;
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void test_cards() {
    check(Ring("cuda:2").works() && !emulator::has_context(0),
          "work on another card opens nothing on card 0");
    must(cudaSetDevice(1));
    Ring on_current("cuda"), on_third("cuda:2");
    check(current_card() == 1, "opening a context leaves the current card as it was");
    must(cudaSetDevice(0));
    check(on_current.works() && on_third.works() && current_card() == 0,
          "a context keeps its card when the host changes its own");
    bool works_there = false;
    std::thread([&] { works_there = on_current.works() && !on_third.set_graph(); }).join();
    check(works_there, "a context keeps its card on another thread");
    must(cudaSetDevice(2));
    Array x, out;
    x.write(3, nullptr);
    check(!on_third.run(x.there, true, out.there, true) && out.read(1, nullptr) == 6,
          "cuda:2 reads the arrays of card 2");
    check(Ring("cuda:3").says("the driver shows 3 GPUs"), "a card that is not there is named");
}

bool has_host_failed;

void synchronize_card() {
    has_host_failed |= cudaDeviceSynchronize() != cudaSuccess;
}

void use_another_context() {
    has_host_failed |= !Ring("cuda").works();
}

void test_other_threads() {
    for (auto *other : {synchronize_card, use_another_context}) {
        Ring ring("cuda");
        emulator::interleave(other);
        bool works = ring.works();
        emulator::interleave(nullptr);
        check(works && !has_host_failed, other == synchronize_card
                                             ? "the host may wait for the card at any moment"
                                             : "another context may be closed at any moment");
    }
}

void *allocate_pinned(void * /*user*/, size_t bytes, size_t /*alignment*/) {
    void *memory;
    return cudaMallocHost(&memory, bytes) ? nullptr : memory;
}

void release_pinned(void * /*user*/, void *memory, size_t /*bytes*/) {
    cudaFreeHost(memory);
}

void test_pinned_memory() {
    gnn_host host = {};
    host.size = sizeof host, host.allocate = allocate_pinned, host.release = release_pinned;
    Ring ring("cuda", nullptr, &host);
    Array outs[2];
    for (int turn = 0; turn < 2; turn++) {
        const float x[NODES] = {static_cast<float>(turn + 1)};
        must(ring.run(x, false, outs[turn].there, true));
    }
    check(outs[0].read(1, nullptr) == 2 && outs[1].read(1, nullptr) == 4,
          "a run reads its own features where the host's allocator pins memory");
}

void test_captures() {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    {
        Ring ring("cuda", stream);
        Array x, out;
        x.write(5, stream);
        must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        bool is_refused =
            ring.run(x.there, true, out.there, true) == GNN_ERROR_USAGE && ring.says("capturing");
        bool works_here = Ring("cuda").works(), works_there = false;
        std::thread([&] { works_there = Ring("cuda").works(); }).join();
        check(is_refused, "a stream that is capturing is refused");
        check(works_here && works_there, "contexts are opened, run and closed during a capture");
        check(!cudaStreamEndCapture(stream, &graph), "the host's capture is unharmed");
        check(!ring.run(x.there, true, out.there, true) && out.read(1, stream) == 10,
              "the context works afterwards");
    }
    cudaStreamDestroy(stream);
}

int calls_left;

void fail_once() {
    emulator::set_sticky_error(--calls_left == 0 ? cudaErrorUnknown : cudaSuccess);
}

// The features' copy is queued, and then the launch of the model's graph fails.
void test_order_after_a_failure() {
    cudaStream_t stream = new_stream();
    {
        Ring ring("cuda", stream);
        Array x, out;
        x.write(1, stream);
        for (int turn = 0; turn < 2; turn++) must(ring.run(x.there, true, out.there, true));
        calls_left = 6;
        emulator::interleave(fail_once);
        bool has_failed = ring.run(x.there, true, out.there, true);
        emulator::interleave(nullptr);
        size_t queued = emulator::count_queued();
        must(cudaStreamSynchronize(stream));
        check(has_failed && queued > 0 && emulator::count_queued() == 0,
              "after a failure the host's stream still waits for what reads its arrays");
    }
    cudaStreamDestroy(stream);
}

void test_sticky_errors() {
    Ring ring("cuda");
    emulator::set_sticky_error(cudaErrorIllegalAddress);
    check(!ring.works() && ring.error.status == GNN_ERROR_UNAVAILABLE &&
              ring.says("until the process has ended"),
          "an error that CUDA cannot recover from says so");
}

} // namespace

int main() {
    setenv("GNNRUN_EMULATOR_CARDS", "3", 1);
    test_cards();
    test_other_threads();
    test_pinned_memory();
    test_captures();
    test_order_after_a_failure();
    test_sticky_errors();
    printf("1..%d\n", checks);
    return failures > 0;
}
