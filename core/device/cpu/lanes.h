/* A SIMD register of numbers. C's operators work on them, and intrinsics give the rest: in the plain build SIMDe's,
 * which suit any processor. */
#pragma once

#include "core/device/cpu/builds.h"
#include "core/kernel/portable.h"

typedef float lanes __attribute__((vector_size(4 * LANE_COUNT)));
typedef int32_t lane_ints __attribute__((vector_size(4 * LANE_COUNT))); /* As a condition, -1 or 0. */

#include <simde/x86/sse4.1.h>

#if LANE_COUNT == 16
#include <immintrin.h>
#define SIMD(name) _mm512_##name
#define LANE_NUMBERS ((lane_ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
typedef __m512i simd_ints;
#elif LANE_COUNT == 8
#include <immintrin.h>
#define SIMD(name) _mm256_##name
#define LANE_NUMBERS ((lane_ints){0, 1, 2, 3, 4, 5, 6, 7})
typedef __m256i simd_ints;
#else
#define SIMD(name) simde_mm_##name
#define LANE_NUMBERS ((lane_ints){0, 1, 2, 3})
typedef simde__m128i simd_ints;
#endif

enum {
    SORTED_LANES = LANE_COUNT > 4 ? 8 : 4,
    DROPPING_CLOSES_GAPS = LANE_COUNT == 16,
};

KERNEL_FN lanes lanes_load(const void *from) {
    return SIMD(loadu_ps)(from);
}

/* a * b + c, as `fused` rounds it. */
KERNEL_FN lanes lanes_fused(lanes a, float b, lanes c) {
#if LANE_COUNT >= 8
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

/* A bit for each lane in which `a` is greater. */
KERNEL_FN uint32_t lane_ints_above(lane_ints a, lane_ints b) {
#if LANE_COUNT == 16
    return _mm512_cmpgt_epi32_mask((simd_ints)a, (simd_ints)b);
#else
    return (uint32_t)SIMD(movemask_ps)((lanes)(a > b));
#endif
}

/* The same for eight numbers in memory. */
KERNEL_FN uint32_t eight_above(const int32_t *a, int32_t b) {
#if LANE_COUNT == 16
    return _mm256_cmpgt_epi32_mask(_mm256_loadu_epi32(a), _mm256_set1_epi32(b));
#else
    uint32_t bits = 0;
    for (int i = 0; i < 8; i += LANE_COUNT) {
        bits |= lane_ints_above(lane_ints_load(&a[i]), lane_ints_of(b)) << i;
    }
    return bits;
#endif
}

/* Each lane gets that whose number differs from its own in the bits of `flip`, from 1 to 3. */
#define LANES_SWAP(a, flip)                                                                                            \
    ((lane_ints)SIMD(shuffle_epi32)((simd_ints)(a), (flip) | (1 ^ (flip)) << 2 | (2 ^ (flip)) << 4 | (3 ^ (flip)) << 6))

/* LANES_ORDER gives the lanes with a bit in `lower` the lesser of the two, and the others the greater. */
#if LANE_COUNT == 16
#define LANES_FLIP(a, flip) ((lane_ints)_mm512_permutexvar_epi32((simd_ints)(LANE_NUMBERS ^ (flip)), (simd_ints)(a)))
#define LANES_ORDER(a, b, lower)                                                                                       \
    ((lane_ints)_mm512_mask_min_epi32((simd_ints)lane_ints_max(a, b), (lower)*0x101, (simd_ints)(a), (simd_ints)(b)))
#else
#define LANES_FLIP(a, flip) ((lane_ints)_mm256_permutevar8x32_epi32((simd_ints)(a), (simd_ints)(LANE_NUMBERS ^ (flip))))
#define LANES_ORDER(a, b, lower)                                                                                       \
    ((lane_ints)SIMD(blend_ps)((lanes)lane_ints_max(a, b), (lanes)lane_ints_min(a, b),                                 \
                               (lower) & ((1 << LANE_COUNT) - 1)))
#endif

/* The least, in every lane. */
KERNEL_FN lane_ints lane_ints_least(lane_ints a) {
#if LANE_COUNT == 16
    a = lane_ints_min(a, LANES_FLIP(a, 8));
#endif
#if LANE_COUNT >= 8
    a = lane_ints_min(a, LANES_FLIP(a, 7));
#endif
    a = lane_ints_min(a, LANES_SWAP(a, 2));
    return lane_ints_min(a, LANES_SWAP(a, 1));
}

/* Sorts the first SORTED_LANES, with a bitonic network. */
KERNEL_FN lane_ints lane_ints_falling(lane_ints a) {
    a = LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
    a = LANES_ORDER(a, LANES_SWAP(a, 3), 0xcc);
#if LANE_COUNT >= 8
    a = LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
    a = LANES_ORDER(a, LANES_FLIP(a, 7), 0xf0);
    a = LANES_ORDER(a, LANES_SWAP(a, 2), 0xcc);
#endif
    return LANES_ORDER(a, LANES_SWAP(a, 1), 0xaa);
}

/* Puts -1 in place of the numbers in whose lanes `a` is above `b`, or if DROPPING_CLOSES_GAPS, after the others. */
KERNEL_FN lane_ints lane_ints_drop(lane_ints numbers, lane_ints a, lane_ints b) {
#if LANE_COUNT == 16
    return (lane_ints)_mm512_mask_compress_epi32(
        (simd_ints)lane_ints_of(-1), _mm512_cmple_epi32_mask((simd_ints)a, (simd_ints)b), (simd_ints)numbers);
#else
    return numbers | (a > b);
#endif
}

/* Copies the numbers whose bits under `mask` are `bits`, and returns how many. It may read and write a register more.
 */
KERNEL_FN uint32_t list_filter(const uint32_t *list, uint32_t count, uint32_t mask, uint32_t bits, uint32_t *out) {
    uint32_t kept = 0;
#if LANE_COUNT == 16
    for (uint32_t i = 0; i < count; i += 16) {
        __m512i numbers = _mm512_loadu_si512(&list[i]);
        __mmask16 wanted =
            _mm512_mask_cmpeq_epi32_mask(_bzhi_u32(0xffff, count - i < 16 ? count - i : 16),
                                         numbers & _mm512_set1_epi32((int)mask), _mm512_set1_epi32((int)bits));
        _mm512_storeu_si512(&out[kept], _mm512_maskz_compress_epi32(wanted, numbers));
        kept += count_bits(wanted);
    }
#else
    for (uint32_t i = 0; i < count; i++) {
        out[kept] = list[i];
        kept += (list[i] & mask) == bits;
    }
#endif
    return kept;
}
