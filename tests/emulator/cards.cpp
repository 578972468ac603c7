// The cards, and what every call has in common. docs/gpu.md lists the environment variables.
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "internals.h"

namespace {

constexpr int MOST_CARDS = 16;

thread_local int card_of_thread;
thread_local void *context_of_thread;
std::atomic<bool> contexts[MOST_CARDS]; // whether each has been created
cudaError_t sticky_errors[MOST_CARDS];
void (*other_threads_turn)();

long number_in(const char *variable, long otherwise) {
    const char *given = getenv(variable);
    return given ? strtol(given, nullptr, 10) : otherwise;
}

int count_cards() {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible) return 0;
    return static_cast<int>(std::min<long>(number_in("GNNRUN_EMULATOR_CARDS", 1), MOST_CARDS));
}

int get_context(void **context) {
    *context = context_of_thread;
    return 0;
}

int set_context(void *context) {
    context_of_thread = context;
    card_of_thread =
        context ? static_cast<int>(static_cast<std::atomic<bool> *>(context) - contexts) : 0;
    return 0;
}

} // namespace

bool emulator::has_context(int card) {
    return contexts[card];
}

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

std::unique_lock<std::recursive_mutex> emulator::take_turn() {
    static std::recursive_mutex mutex;
    return std::unique_lock(mutex);
}

emulator::Call::Call() : turn(take_turn()) {
    static long calls_to_failure = number_in("GNNRUN_EMULATOR_FAIL", 0);
    if (auto *other = std::exchange(other_threads_turn, nullptr)) {
        other();
        other_threads_turn = other;
    }
    error = --calls_to_failure == 0 ? cudaErrorUnknown : sticky_errors[card_of_thread];
}

void emulator::interleave(void (*other_thread)()) {
    other_threads_turn = other_thread;
}

void emulator::set_sticky_error(cudaError_t error) {
    sticky_errors[card_of_thread] = error;
}

int emulator::current_card() {
    return card_of_thread;
}

void emulator::run_on_card(int card, const std::function<void()> &work) {
    int own = std::exchange(card_of_thread, card);
    work();
    card_of_thread = own;
}

bool emulator::only_counts() {
    static const bool is_set = getenv("GNNRUN_EMULATOR_DRY");
    return is_set;
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaErrorUnknown: return "a failure that a test asked for";
    case cudaErrorIllegalAddress: return "an illegal address";
    case cudaErrorInvalidResourceHandle: return "a handle of another card";
    default: return "a call that CUDA forbids here";
    }
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = count_cards();
    return *count ? emulator::Call().error : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    *properties = {"", 9, 0};
    snprintf(properties->name, sizeof properties->name,
             "the emulator's card %d, whose times mean nothing", device);
    return device < count_cards() ? emulator::Call().error : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDevice(int *device) {
    *device = card_of_thread;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= count_cards()) return cudaErrorInvalidDevice;
    contexts[device] = true;
    set_context(&contexts[device]);
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **call, unsigned /*version*/,
                                             unsigned long long /*flags*/) {
    *call = nullptr;
    if (!strcmp(name, "cuCtxGetCurrent")) *call = reinterpret_cast<void *>(get_context);
    if (!strcmp(name, "cuCtxSetCurrent")) *call = reinterpret_cast<void *>(set_context);
    return emulator::Call().error;
}
