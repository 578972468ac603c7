#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define ALSO_ON_DEVICE __host__ __device__
#else
#define ALSO_ON_DEVICE
#endif

// The finalizer of SplitMix64.
ALSO_ON_DEVICE static inline uint64_t mix64(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

// SplitMix64.
ALSO_ON_DEVICE static inline uint64_t next_bits(uint64_t *state) {
    return mix64(*state += 0x9e3779b97f4a7c15U);
}
