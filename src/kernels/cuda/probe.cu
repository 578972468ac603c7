// Meson compiles this to see whether nvcc, its host compiler and cuBLAS's header work together.
#include <cublas_v2.h>

#if CUDART_VERSION < 12010
#error "kernels with over 4 KB of arguments need CUDA 12.1"
#endif
