// Stands in for src/kernels/cuda/hardware.cuh.
#pragma once

#include <cuda_runtime.h>

#define DEVICE inline

template <class T> T load(const T *from) {
    return *static_cast<const T *>(emulator::reach(from, sizeof(T), alignof(T)));
}

template <class T> T fetch(const T *from) {
    return load(from);
}

template <class T> void store(T *to, T value) {
    *static_cast<T *>(emulator::reach(to, sizeof(T), alignof(T))) = value;
}

inline void *block_memory() {
    return emulator::shared_memory();
}

template <class... Parameters> void *entry_of(void (*kernel)(Parameters...)) {
    auto bind = [](const void *entry, void **arguments) -> std::function<void()> {
        auto *typed = reinterpret_cast<decltype(kernel)>(const_cast<void *>(entry));
        auto next = [&] { return *arguments++; };
        std::tuple<Parameters...> copies{*static_cast<Parameters *>(next())...};
        return [=] { std::apply(typed, copies); };
    };
    return emulator::declare_kernel(reinterpret_cast<void *>(kernel), bind);
}

inline float to_tf32(float x) {
    return isnan(x) ? x : __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffU);
}

void mma(float (&c)[4], const float (&a)[4], const float (&b)[2], int line = __builtin_LINE());
