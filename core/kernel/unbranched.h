/* if_below(a, b, yes, no) is a < b ? yes : no, for choices that no processor could predict. A GPU needs no branch for
 * that, and the C compiler must be kept from making one. */
#pragma once

#include "core/kernel/portable.h"

KERNEL_FN float if_below(float a, float b, float yes, float no) {
#ifdef __CUDACC__
    return a < b ? yes : no;
#else
    typedef float floats __attribute__((vector_size(16)));
    typedef int32_t bits __attribute__((vector_size(16)));
    bits is_below = (floats){a, a, a, a} < (floats){b, b, b, b};
    return (
        (floats)(((bits)(floats){yes, yes, yes, yes} & is_below) | ((bits)(floats){no, no, no, no} & ~is_below)))[0];
#endif
}
