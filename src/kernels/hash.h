#pragma once

#include <stdint.h>

// The finalizer of SplitMix64.
static inline uint64_t mix64(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}
