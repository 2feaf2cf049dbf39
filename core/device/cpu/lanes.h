/* A SIMD register of numbers. C's operators work on them, and SIMDe gives the rest on any processor. */
#pragma once

#include "core/device/cpu/builds.h"
#include "core/kernel/portable.h"

typedef float lanes __attribute__((vector_size(4 * LANE_COUNT)));
typedef int32_t lane_ints __attribute__((vector_size(4 * LANE_COUNT))); /* As a condition, -1 or 0. */

#if LANE_COUNT == 8
#include <simde/x86/avx2.h>
#include <simde/x86/fma.h>
#define SIMD(name) simde_mm256_##name
#define LANE_NUMBERS ((lane_ints){0, 1, 2, 3, 4, 5, 6, 7})
typedef simde__m256i simd_ints;
#else
#include <simde/x86/sse4.1.h>
#define SIMD(name) simde_mm_##name
#define LANE_NUMBERS ((lane_ints){0, 1, 2, 3})
typedef simde__m128i simd_ints;
#endif

KERNEL_FN lanes lanes_load(const void *from) {
    return SIMD(loadu_ps)(from);
}

/* a * b + c, as `fused` rounds it. */
KERNEL_FN lanes lanes_fused(lanes a, float b, lanes c) {
#if LANE_COUNT == 8
    return SIMD(fmadd_ps)(a, SIMD(set1_ps)(b), c);
#else
    return a * b + c;
#endif
}

KERNEL_FN lanes lanes_min(lanes a, lanes b) {
    return SIMD(min_ps)(a, b);
}

KERNEL_FN lanes lanes_max(lanes a, lanes b) {
    return SIMD(max_ps)(a, b);
}

KERNEL_FN lane_ints lane_ints_load(const int32_t *from) {
    return (lane_ints)lanes_load(from);
}

KERNEL_FN lane_ints lane_ints_of(int32_t x) {
    return (lane_ints){0} + x;
}

KERNEL_FN lane_ints lane_ints_min(lane_ints a, lane_ints b) {
    return (lane_ints)SIMD(min_epi32)((simd_ints)a, (simd_ints)b);
}

KERNEL_FN lane_ints lane_ints_max(lane_ints a, lane_ints b) {
    return (lane_ints)SIMD(max_epi32)((simd_ints)a, (simd_ints)b);
}

/* A bit for each lane that is negative. */
KERNEL_FN uint32_t lane_ints_signs(lane_ints a) {
    return (uint32_t)SIMD(movemask_ps)((lanes)a);
}

/* Each lane gets that whose number differs from its own in the bits of `flip`, from 1 to 3. */
#define LANES_SWAP(a, flip)                                                                                            \
    ((lane_ints)SIMD(shuffle_epi32)((simd_ints)(a), (flip) | (1 ^ (flip)) << 2 | (2 ^ (flip)) << 4 | (3 ^ (flip)) << 6))

#define LANES_REVERSE_EIGHT(a)                                                                                         \
    ((lane_ints)simde_mm256_permutevar8x32_epi32((simd_ints)(a), (simd_ints)(7 - LANE_NUMBERS)))

/* The lanes with a bit in `lower` get the lesser of the two, and the others the greater. */
#define LANES_ORDER(a, b, lower)                                                                                       \
    ((lane_ints)SIMD(blend_ps)((lanes)lane_ints_max(a, b), (lanes)lane_ints_min(a, b),                                 \
                               (lower) & ((1 << LANE_COUNT) - 1)))

/* The least, in every lane. */
KERNEL_FN lane_ints lane_ints_least(lane_ints a) {
#if LANE_COUNT == 8
    a = lane_ints_min(a, LANES_REVERSE_EIGHT(a));
#endif
    a = lane_ints_min(a, LANES_SWAP(a, 2));
    return lane_ints_min(a, LANES_SWAP(a, 1));
}

/* Sorts them with a bitonic network. */
KERNEL_FN lane_ints lane_ints_falling(lane_ints a) {
    a = LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
    a = LANES_ORDER(a, LANES_SWAP(a, 3), 0xcc);
#if LANE_COUNT == 8
    a = LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
    a = LANES_ORDER(a, LANES_REVERSE_EIGHT(a), 0xf0);
    a = LANES_ORDER(a, LANES_SWAP(a, 2), 0xcc);
#endif
    return LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
}
