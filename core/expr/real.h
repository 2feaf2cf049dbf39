/* The working precision. A source file chooses it, by defining EXPR_IN_DOUBLE as 0 or 1 before it includes this. */
#pragma once

#include "core/kernel/portable.h"

#if EXPR_IN_DOUBLE
typedef double expr_real;
#define REAL(function) function
#else
typedef float expr_real;
#define REAL(function) function##f
#endif

/* A CPU can run a function for many pixels at once only if it has no loop of its own. */
#ifdef __CUDACC__
#define EXPR_UNROLL KERNEL_UNROLL
#else
#define EXPR_UNROLL _Pragma("GCC unroll 27")
#endif

/* A number as a 32-bit integer in two's complement: cut towards 0 and kept within range. NaN is 0. */
KERNEL_FN uint32_t expr_bits(expr_real a) {
    const expr_real end = 2147483648.0f;
    expr_real held = a > -end ? a : -end;
    int32_t whole = (int32_t)(a < end ? held : 0);
    return a >= end ? INT32_MAX : whole;
}
