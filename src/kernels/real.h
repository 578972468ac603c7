// The type that kernels compute in. The build compiles them again with IS_DOUBLE set to 1.
#pragma once

#ifndef IS_DOUBLE
#define IS_DOUBLE 0
#endif

#if IS_DOUBLE
typedef double Real;
#define DTYPE_REAL DTYPE_F64
#else
typedef float Real;
#define DTYPE_REAL DTYPE_F32
#endif
