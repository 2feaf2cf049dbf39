/* Everything that differs between the C compiler and nvcc. The rest of core/kernel is C that both accept.
 *
 * fused(a, b, c) is a * b + c, rounded the same way wherever it is used. unfused(a, b) is a product that never joins an
 * addition. cancel(a, b, c, d) is a * b - c * d to full precision. min_f and max_f return `b` if `a` is NaN.
 * KERNEL_CALL is for a large function with many callers, and KERNEL_ZEROS initialises any struct. A `flag` is a bool
 * in a struct that never leaves its device. The CPU's SIMD lanes need it to be as wide as a float.
 *
 * A GPU's instruction cache barely holds the code that a scene runs, and also fetches what lies just after a branch. So
 * KERNEL_ROLLED keeps a loop short, and KERNEL_ASIDE makes a function a call there, out of the way of scenes that
 * skip it. Such a function takes structs by value, or they could not stay in registers. */
#pragma once

#include <assert.h>
#include <math.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* clang-format off */
#ifdef __CUDACC__

#include <curand_philox4x32_x.h>

#define KERNEL_FN static __device__ __forceinline__
#define KERNEL_CALL static __device__ __noinline__ __attribute__((unused))
#define KERNEL_ASIDE KERNEL_CALL
#define KERNEL_UNROLL _Pragma("unroll")
#define KERNEL_ROLLED _Pragma("unroll 1")
#define KERNEL_ZEROS {}

typedef bool flag;

KERNEL_FN float min_f(float a, float b) { return fminf(a, b); }
KERNEL_FN float max_f(float a, float b) { return fmaxf(a, b); }
KERNEL_FN float inverse_sqrt(float x) { return rsqrtf(x); }
KERNEL_FN float fused(float a, float b, float c) { return __fmaf_rn(a, b, c); }
KERNEL_FN float unfused(float a, float b) { return __fmul_rn(a, b); }
KERNEL_FN float cancel(float a, float b, float c, float d) {
    float product = unfused(c, d);
    return fused(a, b, -product) + fused(-c, d, product);
}

KERNEL_FN float float_from_bits(uint32_t bits) { return __uint_as_float(bits); }
KERNEL_FN uint32_t float_bits(float x) { return __float_as_uint(x); }
KERNEL_FN uint32_t count_bits(uint32_t x) { return __popc(x); }
KERNEL_FN uint32_t reverse_bits(uint32_t x) { return __brev(x); }

/* Whether some are above 0 or some below, but not both. Recent cards order three integers at once. */
KERNEL_FN bool signs_agree(float a, float b, float c) {
    return (__vimax3_s32(float_bits(a), float_bits(b), float_bits(c)) > 0) != (__vimax3_u32(float_bits(a), float_bits(b), float_bits(c)) > 0x80000000);
}

KERNEL_FN uint32_t philox(uint32_t counter, uint32_t key) {
    return curand_Philox4x32_10(make_uint4(counter, 0, 0, 0), make_uint2(key, 0)).x;
}

KERNEL_FN void film_sum_add(uint64_t *sum, uint64_t amount) { atomicAdd((unsigned long long *)sum, amount); }
KERNEL_FN void shared_sum_add(uint64_t *sum, uint64_t amount) { film_sum_add(sum, amount); }

#else

#define R123_USE_SSE 0 /* Philox needs none, and its headers would take most of the time to compile a file. */
#include <Random123/philox.h>
#include <stdatomic.h>

#define KERNEL_FN static inline __attribute__((always_inline))
#define KERNEL_CALL static __attribute__((noinline, unused))
#define KERNEL_ASIDE KERNEL_FN
#define KERNEL_ROLLED
#ifdef KERNEL_IN_LANES
#define KERNEL_UNROLL _Pragma("GCC unroll 8")
#else
#define KERNEL_UNROLL
#endif
#define KERNEL_ZEROS {0}

typedef uint32_t flag;

KERNEL_FN float min_f(float a, float b) { return a < b ? a : b; }
KERNEL_FN float max_f(float a, float b) { return a > b ? a : b; }
KERNEL_FN float inverse_sqrt(float x) { return 1 / sqrtf(x); }
/* In ISO C mode, GCC does not contract. */
KERNEL_FN float unfused(float a, float b) { return a * b; }
#ifdef __FMA__
KERNEL_FN float fused(float a, float b, float c) { return fmaf(a, b, c); }
KERNEL_FN float cancel(float a, float b, float c, float d) { return fused(a, b, -(c * d)) + fused(-c, d, c * d); }
#else
KERNEL_FN float fused(float a, float b, float c) { return a * b + c; }
KERNEL_FN float cancel(float a, float b, float c, float d) { return (float)((double)a * b - (double)c * d); }
#endif

KERNEL_FN float float_from_bits(uint32_t bits) { return (union { uint32_t bits; float x; }){bits}.x; }
KERNEL_FN uint32_t float_bits(float x) { return (union { float x; uint32_t bits; }){x}.bits; }
KERNEL_FN uint32_t count_bits(uint32_t x) { return __builtin_popcount(x); }
KERNEL_FN uint32_t reverse_bits(uint32_t x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}

KERNEL_FN bool signs_agree(float a, float b, float c) { return (max_f(max_f(a, b), c) > 0) != (min_f(min_f(a, b), c) < 0); }

KERNEL_FN uint32_t philox(uint32_t counter, uint32_t key) {
    return philox4x32_R(10, (philox4x32_ctr_t){{counter}}, (philox4x32_key_t){{key}}).v[0];
}

/* On the CPU, one thread at a time has a pixel. */
KERNEL_FN void film_sum_add(uint64_t *sum, uint64_t amount) { *sum += amount; }
KERNEL_FN void shared_sum_add(uint64_t *sum, uint64_t amount) {
    void *shared = sum;
    atomic_fetch_add_explicit((_Atomic uint64_t *)shared, amount, memory_order_relaxed);
}

#endif
/* clang-format on */
