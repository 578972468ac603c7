#pragma once

#include <cuda_runtime.h>

inline void nvtxRangePushA(const char *name) {
    emulator::log("range %s", name);
    emulator::open_ranges++;
}

inline void nvtxRangePop() {
    emulator::log("end");
    emulator::open_ranges--;
}
