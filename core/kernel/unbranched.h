/* if_below(a, b, yes, no) is a < b ? yes : no, for choices that no processor could predict. A GPU and SIMD lanes need
 * no branch for that, and elsewhere the C compiler must be kept from making one. */
#pragma once

#include "core/kernel/portable.h"

KERNEL_FN float if_below(float a, float b, float yes, float no) {
#if defined __CUDACC__ || defined KERNEL_IN_LANES
    return a < b ? yes : no;
#else
    typedef float floats __attribute__((vector_size(16)));
    typedef int32_t bits __attribute__((vector_size(16)));
    bits is_below = (floats){a, a, a, a} < (floats){b, b, b, b};
    return (
        (floats)(((bits)(floats){yes, yes, yes, yes} & is_below) | ((bits)(floats){no, no, no, no} & ~is_below)))[0];
#endif
}
