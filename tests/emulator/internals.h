// What the parts of the emulator's runtime share.
#pragma once

#include <cuda_runtime.h>
#include <mutex>

namespace emulator {

// Only one call runs at a time. `error` is set if this one is to fail before it does anything.
struct Call {
    Call();
    std::unique_lock<std::recursive_mutex> turn;
    cudaError_t error = cudaSuccess;
};

std::unique_lock<std::recursive_mutex> take_turn(); // for a call that cannot fail

int current_card(); // of this thread, or of the work that is running
void run_on_card(int card, const std::function<void()> &work);

// Whether $GNNRUN_EMULATOR_DRY is set: a plan's steps then compute nothing, so that any size can be
// counted.
bool only_counts();

// Queues work in a stream of the current card. It runs when something waits for it, and no sooner.
cudaError_t submit(cudaStream_t stream, const char *what, std::function<void()> work);
void finish_card();

// For a call that CUDA forbids during some captures. It spoils those, as CUDA does.
cudaError_t refuse_while_capturing();

bool is_pinned(const void *address);
void set_shared_memory(size_t bytes);

} // namespace emulator
