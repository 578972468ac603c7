// The device's memory. Its addresses are invalid on the host, so only `reach` can use them, and
// that checks each access against its allocation. $GNNRUN_EMULATOR_MEMORY is its size in bytes.
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

namespace {

// An address is a mark, the allocation's number, and an offset.
constexpr uint64_t MARK = uint64_t{1} << 55;
constexpr int OFFSET_BITS = 36;

struct Allocation {
    char *bytes;
    size_t size;
};

struct Memory {
    std::vector<Allocation> allocations; // freed ones stay, so that a stale address is noticed
    size_t used = 0;

    ~Memory() {
        if (used) emulator::fault("%zu bytes of the device's memory were never freed", used);
    }
} memory;

size_t total_bytes() {
    const char *given = getenv("GNNRUN_EMULATOR_MEMORY");
    return given ? strtoull(given, nullptr, 10) : size_t{16} << 30;
}

uint64_t number_of(const void *address) {
    return (reinterpret_cast<uint64_t>(address) ^ MARK) >> OFFSET_BITS;
}

} // namespace

void *emulator::reach(const void *address, size_t bytes, size_t alignment) {
    uint64_t number = number_of(address);
    uint64_t offset = reinterpret_cast<uint64_t>(address) % (uint64_t{1} << OFFSET_BITS);
    if (number >= memory.allocations.size()) fault("%p is not an address on the device", address);
    const Allocation &allocation = memory.allocations[number];
    if (offset + bytes > allocation.size) {
        fault("%zu bytes at offset %llu lie outside an allocation of %zu", bytes,
              static_cast<unsigned long long>(offset), allocation.size);
    }
    if (offset & (alignment - 1)) fault("%p is not aligned to %zu bytes", address, alignment);
    return allocation.bytes + offset;
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
    if (emulator::fails_now() || bytes > total_bytes() - memory.used)
        return cudaErrorMemoryAllocation;
    auto *host = static_cast<char *>(malloc(bytes));
    if (!host) return cudaErrorMemoryAllocation;
    memset(host, 0xff, bytes); // NaN, and the index -1
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    *address = reinterpret_cast<void *>(MARK | memory.allocations.size() << OFFSET_BITS);
    memory.allocations.push_back({host, bytes});
    memory.used += bytes;
    emulator::log("allocate %zu", bytes);
    return cudaSuccess;
}

cudaError_t cudaFree(void *address) {
    free(emulator::reach(address, 1, uint64_t{1} << OFFSET_BITS));
    Allocation &allocation = memory.allocations[number_of(address)];
    memory.used -= allocation.size;
    allocation = {};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
    *total = total_bytes();
    *unused = *total - memory.used;
    return cudaSuccess;
}
