// Each CUDA thread is a fiber. A warp runs as far as it can before the next one starts, so that a
// missing barrier shows. $GNNRUN_EMULATOR_ORDER is the order of blocks, warps and lanes: forward,
// reverse or shuffled (the default).
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#if !defined(__x86_64__)
#include <ucontext.h>
#endif

#include "kernels/cuda/hardware.cuh"

dim3 threadIdx, blockIdx;

namespace emulator {
namespace {

constexpr unsigned MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = (96 << 10) + 320; // not a power of two, for the caches' sake

void run_thread();

#if defined(__x86_64__)
// swapcontext makes a system call, and is twenty times slower.
using Context = void *;

extern "C" void emulator_switch(Context *from, const Context *to);
asm(R"(
    .pushsection .text
    .type emulator_switch, @function
emulator_switch:
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    pop %rax
    jmp *%rax
    .popsection
)");

void prepare(Context &context, char *stack) {
    constexpr int SAVED_REGISTERS = 6;
    auto *top = reinterpret_cast<void **>(stack + STACK_BYTES);
    top[-2] = reinterpret_cast<void *>(run_thread); // aligned as after a call
    context = top - 2 - SAVED_REGISTERS;
}
#else
using Context = ucontext_t;

void emulator_switch(Context *from, const Context *to) {
    swapcontext(from, to);
}

void prepare(Context &context, char *stack) {
    getcontext(&context);
    context.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = STACK_BYTES};
    makecontext(&context, run_thread, 0);
}
#endif

enum class State { EXCHANGING, AT_BARRIER, DONE };

struct Thread {
    Context context;
    State state;
    int line;
};

alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
Thread threads[MOST_THREADS];
unsigned prepared;
Context scheduler;
const std::function<void()> *body;
// A lane may make its next offer while others still read the last.
Offers offers[2];
int generation;
bool used_mma;

void yield(State state, int line) {
    Thread &thread = threads[threadIdx.x];
    thread.state = state;
    thread.line = line;
    emulator_switch(&thread.context, &scheduler);
}

void run_thread() {
    for (;;) {
        (*body)();
        yield(State::DONE, 0);
    }
}

std::vector<unsigned> in_order(unsigned count) {
    static std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are to repeat
    const char *given = getenv("GNNRUN_EMULATOR_ORDER");
    std::string name = given ? given : "shuffled";
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    if (name == "reverse") {
        std::reverse(order.begin(), order.end());
    } else if (name == "shuffled") {
        std::shuffle(order.begin(), order.end(), random);
    } else if (name != "forward") {
        fault("there is no order '%s'", given);
    }
    return order;
}

void require_together(const Thread &one, const Thread &other) {
    if (one.state == other.state && one.line == other.line) return;
    fault("block %u diverges: one thread waits on line %d, and another on line %d (0: it has left)",
          blockIdx.x, one.line, other.line);
}

void run_warp(unsigned first, const std::vector<unsigned> &lanes) {
    do {
        generation ^= 1;
        for (unsigned lane : lanes) {
            threadIdx.x = first + lane;
            emulator_switch(&scheduler, &threads[threadIdx.x].context);
        }
        for (unsigned lane : lanes) require_together(threads[first], threads[first + lane]);
    } while (threads[first].state == State::EXCHANGING);
}

// Tensor Cores ignore the low 13 bits of an operand.
double operand(uint32_t bits) {
    return __uint_as_float(bits & ~0x1fffU);
}

// They also truncate their sums.
float toward_zero(double exact) {
    auto rounded = static_cast<float>(exact);
    bool grew = isfinite(rounded) && std::abs(rounded) > std::abs(exact);
    return grew ? __uint_as_float(__float_as_uint(rounded) - 1) : rounded;
}

} // namespace

const Offers &exchange(unsigned mask, const void *offer, size_t bytes, int line) {
    if (mask != ~0U) fault("line %d: only whole warps are emulated", line);
    Offers &all = offers[generation];
    memcpy(all[lane()], offer, bytes);
    yield(State::EXCHANGING, line);
    return all;
}

void barrier(int line) {
    yield(State::AT_BARRIER, line);
}

void run_grid(unsigned blocks, unsigned count, const std::function<void()> &kernel) {
    if (blocks == 0 || blocks > INT32_MAX || count == 0 || count > MOST_THREADS || count % LANES) {
        fault("cannot launch %u blocks of %u threads", blocks, count);
    }
    for (; prepared < count; prepared++) prepare(threads[prepared].context, stacks[prepared]);
    body = &kernel;
    used_mma = false;
    std::vector<unsigned> warps = in_order(count / LANES), lanes = in_order(LANES);
    for (unsigned block : in_order(blocks)) {
        blockIdx.x = block;
        do {
            for (unsigned warp : warps) run_warp(warp * LANES, lanes);
            for (size_t warp : warps) require_together(threads[0], threads[warp * LANES]);
        } while (threads[0].state == State::AT_BARRIER);
    }
    body = nullptr;
    if (used_mma) log("mma");
}

} // namespace emulator

// Goes by each element's row and column, as the PTX manual's tables give them.
void mma(float (&c)[4], const float (&a)[4], const float (&b)[2], int line) {
    using namespace emulator;
    const float offer[] = {a[0], a[1], a[2], a[3], b[0], b[1]};
    const Offers &all = exchange(~0U, offer, sizeof offer, line);
    used_mma = true;
    for (int i = 0; i < 4; i++) {
        int row = lane() / 4 + i / 2 * 8, column = lane() % 4 * 2 + i % 2;
        double sum = c[i];
        for (int k = 0; k < 8; k++) {
            sum += operand(all[row % 8 * 4 + k % 4][row / 8 + k / 4 * 2]) *
                   operand(all[column * 4 + k % 4][4 + k / 4]);
        }
        c[i] = toward_zero(sum);
    }
}
