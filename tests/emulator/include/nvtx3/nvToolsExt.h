#pragma once

#include <cuda_runtime.h>

inline void nvtxRangePushA(const char *name) {
    emulator::log("range %s", name);
}

inline void nvtxRangePop() {
    emulator::log("end");
}
