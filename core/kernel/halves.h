/* Pairs of 16-bit floats, with which a GPU tests two boxes at once. Like portable.h, this differs between the
 * compilers. The C side rounds in the same way, so that the CPU can test the walk.
 *
 * half_word(x) has the half nearest to x above 16 zeros, and halves_from_word reads that twice. halves_from_bytes makes
 * two subnormal halves of the bytes of `word` that the selector's hex digits 0 and 2 name; its digits 1 and 3 are 4.
 * halves_overlap has ones in each half where the last of the entries and 0 is no later than the exits and `end`. */
#pragma once

#include "core/kernel/portable.h"

#define LARGEST_HALF 65504.0f

/* clang-format off */
#ifdef __CUDACC__

#include <cuda_fp16.h>

typedef __half2 halves;

KERNEL_FN halves as_halves(uint32_t word) { return reinterpret_cast<halves &>(word); }
KERNEL_FN uint32_t as_word(halves pair) { return reinterpret_cast<uint32_t &>(pair); }

KERNEL_FN halves halves_of(float low, float high) { return __floats2half2_rn(low, high); }
KERNEL_FN uint32_t half_word(float x) { return as_word(halves_of(0, x)); }
KERNEL_FN halves halves_from_word(uint32_t word) { return __high2half2(as_halves(word)); }
KERNEL_FN float halves_high(halves pair) { return __high2float(pair); }
KERNEL_FN halves halves_all_low(halves pair) { return __low2half2(pair); }
KERNEL_FN halves halves_all_high(halves pair) { return __high2half2(pair); }
KERNEL_FN halves halves_fused(halves a, halves b, halves c) { return __hfma2(a, b, c); }

/* __byte_perm would spend an instruction on masking the selector. */
KERNEL_FN halves halves_from_bytes(uint32_t word, uint32_t selector) {
    uint32_t picked;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(picked) : "r"(word), "r"(selector));
    return as_halves(picked);
}

/* Halves that are not negative compare as their bits do, and recent cards order three integers at once. */
KERNEL_FN uint32_t halves_overlap(const halves entries[3], const halves exits[3], halves end) {
    uint32_t entry = __vimax3_s16x2_relu(as_word(entries[0]), as_word(entries[1]), as_word(entries[2]));
    uint32_t exit = __vimin3_s16x2(as_word(exits[0]), as_word(exits[1]), as_word(exits[2]));
    return __hle2_mask(as_halves(entry), as_halves(__vmins2(exit, as_word(end))));
}

#else

typedef struct { float low, high; } halves;

/* Adding a far larger number rounds at the half's last place. */
KERNEL_FN float half_nearest(double x) {
    double larger = 0x1.8p42 * max_f(float_from_bits(float_bits((float)x) & 0x7f800000), 0x1p-14f);
    return fabs(x) < 65520 ? (float)(x + larger - larger) : (float)x * INFINITY;
}

KERNEL_FN halves halves_of(double low, double high) { return (halves){half_nearest(low), half_nearest(high)}; }
/* These two are not for subnormal halves. */
KERNEL_FN uint32_t half_word(float x) { return (float_bits(x) & 0x80000000) | float_bits(fabsf(half_nearest(x)) * 0x1p-112f) << 3; }
KERNEL_FN halves halves_from_word(uint32_t word) {
    float x = float_from_bits((word & 0x80000000) | (word & 0x7fff0000) >> 3) * 0x1p112f;
    return (halves){x, x};
}
KERNEL_FN float halves_high(halves pair) { return pair.high; }
KERNEL_FN halves halves_all_low(halves pair) { return (halves){pair.low, pair.low}; }
KERNEL_FN halves halves_all_high(halves pair) { return (halves){pair.high, pair.high}; }
KERNEL_FN halves halves_fused(halves a, halves b, halves c) {
    return halves_of((double)a.low * b.low + c.low, (double)a.high * b.high + c.high);
}

KERNEL_FN halves halves_from_bytes(uint32_t word, uint32_t selector) {
    return (halves){(float)(word >> 8 * (selector & 3) & 255) * 0x1p-24f, (float)(word >> 8 * (selector >> 8 & 3) & 255) * 0x1p-24f};
}

KERNEL_FN uint32_t halves_overlap(const halves entries[3], const halves exits[3], halves end) {
    halves entry = {0, 0};
    for (int axis = 0; axis < 3; axis++) {
        entry = (halves){max_f(entries[axis].low, entry.low), max_f(entries[axis].high, entry.high)};
        end = (halves){min_f(exits[axis].low, end.low), min_f(exits[axis].high, end.high)};
    }
    return (entry.low <= end.low) * 0xffffu | (entry.high <= end.high) * 0xffff0000;
}

#endif
/* clang-format on */
