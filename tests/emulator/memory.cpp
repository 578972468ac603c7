// The device's memory. Its addresses are invalid on the host, so only `reach` can use them, and
// that checks each access against its allocation. $GNNRUN_EMULATOR_MEMORY is its size in bytes.
#include <cstdlib>
#include <map>
#include <vector>

#include "internals.h"

namespace {

// An address is a mark, the allocation's number, and an offset.
constexpr uint64_t MARK = uint64_t{1} << 55;
constexpr int OFFSET_BITS = 36;

struct Allocation {
    char *bytes;
    size_t size;
    int card;
};

struct Memory {
    // Freed ones stay, so that a stale address is noticed. The first is a block's shared memory.
    std::vector<Allocation> allocations = {{}};
    std::map<const char *, size_t> pinned;
    size_t used = 0;

    ~Memory() {
        if (used) emulator::fault("%zu bytes of the device's memory were never freed", used);
        if (!pinned.empty()) emulator::fault("pinned memory was never freed");
        free(allocations[0].bytes);
    }
} memory;

bool has_several_cards; // in use; until then, an access need not ask whose it is

size_t total_bytes() {
    const char *given = getenv("GNNRUN_EMULATOR_MEMORY");
    return given ? strtoull(given, nullptr, 10) : size_t{16} << 30;
}

uint64_t number_of(const void *address) {
    return (reinterpret_cast<uint64_t>(address) ^ MARK) >> OFFSET_BITS;
}

void *address_of(uint64_t number) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<void *>(MARK | number << OFFSET_BITS);
}

} // namespace

void emulator::set_shared_memory(size_t bytes) {
    Allocation &shared = memory.allocations[0];
    free(shared.bytes);
    shared = {static_cast<char *>(malloc(bytes + 1)), bytes, current_card()};
    memset(shared.bytes, 0xff, bytes);
}

void *emulator::shared_memory() {
    return address_of(0);
}

void *emulator::reach(const void *address, size_t bytes, size_t alignment) {
    uint64_t number = number_of(address);
    uint64_t offset = reinterpret_cast<uint64_t>(address) % (uint64_t{1} << OFFSET_BITS);
    if (number >= memory.allocations.size()) fault("%p is not an address on the device", address);
    const Allocation &allocation = memory.allocations[number];
    if (offset + bytes > allocation.size) {
        fault("%zu bytes at offset %llu lie outside an allocation of %zu", bytes,
              static_cast<unsigned long long>(offset), allocation.size);
    }
    if (has_several_cards && allocation.card != current_card())
        fault("card %d reaches into the memory of card %d", current_card(), allocation.card);
    if (offset & (alignment - 1)) fault("%p is not aligned to %zu bytes", address, alignment);
    return allocation.bytes + offset;
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
    emulator::Call call;
    if (cudaError_t error = emulator::refuse_while_capturing()) return error;
    if (call.error || bytes > total_bytes() - memory.used) return cudaErrorMemoryAllocation;
    auto *host = static_cast<char *>(calloc(bytes, 1));
    if (!host) return cudaErrorMemoryAllocation;
    if (!emulator::only_counts()) memset(host, 0xff, bytes); // NaN, and the index -1
    *address = address_of(memory.allocations.size());
    memory.allocations.push_back({host, bytes, emulator::current_card()});
    has_several_cards |= emulator::current_card() > 0;
    memory.used += bytes;
    emulator::log("allocate %zu on card %d", bytes, emulator::current_card());
    return cudaSuccess;
}

cudaError_t cudaFree(void *address) {
    auto turn = emulator::take_turn();
    if (cudaError_t error = emulator::refuse_while_capturing()) return error;
    emulator::finish_card();
    free(emulator::reach(address, 1, uint64_t{1} << OFFSET_BITS));
    Allocation &allocation = memory.allocations[number_of(address)];
    memory.used -= allocation.size;
    emulator::log("free %zu", allocation.size);
    allocation = {};
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **address, size_t bytes) {
    emulator::Call call;
    if (cudaError_t error = emulator::refuse_while_capturing()) return error;
    *address = call.error ? nullptr : aligned_alloc(256, (bytes + 255) / 256 * 256);
    if (!*address) return cudaErrorMemoryAllocation;
    memory.pinned[static_cast<char *>(*address)] = bytes;
    emulator::log("pin %zu", bytes);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *address) {
    auto turn = emulator::take_turn();
    if (cudaError_t error = emulator::refuse_while_capturing()) return error;
    emulator::finish_card();
    if (!memory.pinned.erase(static_cast<char *>(address)))
        emulator::fault("%p is not pinned", address);
    free(address);
    return cudaSuccess;
}

bool emulator::is_pinned(const void *address) {
    auto after = memory.pinned.upper_bound(static_cast<const char *>(address));
    if (after == memory.pinned.begin()) return false;
    auto [first, bytes] = *std::prev(after);
    return address < first + bytes;
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
    *total = total_bytes();
    *unused = *total - memory.used;
    return cudaSuccess;
}
