/* Eight numbers at a time. C's arithmetic works on them, and SIMDe gives the rest of AVX2 on any processor. */
#pragma once

#include "core/kernel/portable.h"

#include <simde/x86/avx2.h>
#include <simde/x86/fma.h>

typedef float lanes __attribute__((vector_size(32)));
typedef int32_t lane_ints __attribute__((vector_size(32))); /* As a condition, -1 or 0. */

#define LANE_NUMBERS ((lane_ints){0, 1, 2, 3, 4, 5, 6, 7})

KERNEL_FN lanes lanes_load(const void *from) {
    return simde_mm256_loadu_ps(from);
}

/* a * b + c, as `fused` rounds it. */
KERNEL_FN lanes lanes_fused(lanes a, float b, lanes c) {
    return simde_mm256_fmadd_ps(a, simde_mm256_set1_ps(b), c);
}

KERNEL_FN lane_ints lane_ints_load(const int32_t *from) {
    return (lane_ints)simde_mm256_loadu_si256(from);
}

KERNEL_FN lane_ints lane_ints_of(int32_t x) {
    return (lane_ints)simde_mm256_set1_epi32(x);
}

KERNEL_FN lane_ints lane_ints_min(lane_ints a, lane_ints b) {
    return (lane_ints)simde_mm256_min_epi32((simde__m256i)a, (simde__m256i)b);
}

KERNEL_FN lane_ints lane_ints_max(lane_ints a, lane_ints b) {
    return (lane_ints)simde_mm256_max_epi32((simde__m256i)a, (simde__m256i)b);
}

KERNEL_FN lane_ints lane_ints_above(lane_ints a, lane_ints b) {
    return (lane_ints)simde_mm256_cmpgt_epi32((simde__m256i)a, (simde__m256i)b);
}

/* A bit for each lane that is negative. */
KERNEL_FN uint32_t lane_ints_signs(lane_ints a) {
    return (uint32_t)simde_mm256_movemask_ps((lanes)a);
}

KERNEL_FN lane_ints lanes_are_zero(lanes a) {
    return (lane_ints)simde_mm256_cmp_ps(a, simde_mm256_setzero_ps(), SIMDE_CMP_EQ_OQ);
}

/* Where one of the three is above 0 and another below. */
KERNEL_FN lane_ints lanes_differ_in_sign(const lanes a[3]) {
    lanes least = simde_mm256_min_ps(simde_mm256_min_ps(a[0], a[1]), a[2]);
    lanes most = simde_mm256_max_ps(simde_mm256_max_ps(a[0], a[1]), a[2]);
    return (lane_ints)simde_mm256_cmp_ps(least, simde_mm256_setzero_ps(), SIMDE_CMP_LT_OQ) &
           (lane_ints)simde_mm256_cmp_ps(most, simde_mm256_setzero_ps(), SIMDE_CMP_GT_OQ);
}

/* Each lane gets that whose number differs from its own in the bits of `flip`: 1 to 3, or else 7. */
#define LANES_SWAP(a, flip)                                                                                            \
    ((lane_ints)simde_mm256_shuffle_epi32((simde__m256i)(a),                                                           \
                                          (flip) | (1 ^ (flip)) << 2 | (2 ^ (flip)) << 4 | (3 ^ (flip)) << 6))

KERNEL_FN lane_ints lane_ints_reverse(lane_ints a) {
    return (lane_ints)simde_mm256_permutevar8x32_epi32((simde__m256i)a, (simde__m256i)(7 - LANE_NUMBERS));
}

/* The least, in every lane. */
KERNEL_FN lane_ints lane_ints_least(lane_ints a) {
    a = lane_ints_min(a, LANES_SWAP(a, 1));
    a = lane_ints_min(a, LANES_SWAP(a, 2));
    return lane_ints_min(a, lane_ints_reverse(a));
}

/* The lanes with a bit in `lower` get the lesser of the two, and the others the greater. */
#define LANES_ORDER(a, b, lower)                                                                                       \
    ((lane_ints)simde_mm256_blend_epi32((simde__m256i)lane_ints_max(a, b), (simde__m256i)lane_ints_min(a, b), lower))

/* Sorts them with a bitonic network. */
KERNEL_FN lane_ints lane_ints_falling(lane_ints a) {
    a = LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
    a = LANES_ORDER(a, LANES_SWAP(a, 3), 0xcc);
    a = LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
    a = LANES_ORDER(a, lane_ints_reverse(a), 0xf0);
    a = LANES_ORDER(a, LANES_SWAP(a, 2), 0xcc);
    return LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
}
