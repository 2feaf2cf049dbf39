/* Random numbers as a function of the seed, the pixel, the sample and the dimension.
 *
 * Dimensions come in sets of four. In a set, the first pair is Sobol's (0, 2)-sequence, and the second is the same
 * sequence taken in an order that makes all four a (0, 4)-sequence in base 4 (Ahmed et al. 2025, "SZ Sequences"). Each
 * set of each pixel has its own shuffle and Owen scrambling (Burley 2020), keyed by Philox.
 *
 * Bits are in the order of an index here: the lowest is the most significant digit of the fraction. */
#pragma once

#include "core/base/limits.h"
#include "core/kernel/vector.h"

static_assert((LIMIT_SAMPLES & (LIMIT_SAMPLES - 1)) == 0, "a mask keeps a shuffled index in range");

typedef struct {
    vec2 first, second; /* Each number is at least 0 and below 1. */
} sample_set;

KERNEL_FN uint32_t sampler_pixel_key(uint32_t seed, uint32_t pixel) {
    return philox(pixel, seed);
}

KERNEL_FN uint32_t hash_bits(uint32_t x) {
    x = (x ^ x >> 16) * 0x21f0aaad;
    x = (x ^ x >> 15) * 0x735a2d97;
    return x ^ x >> 15;
}

KERNEL_FN float fraction_from_bits(uint32_t bits) {
    return (float)(bits >> 8) * 0x1p-24f;
}

/* Flips each bit by a hash of those below it, with Vegdahl's constants. */
KERNEL_FN uint32_t owen_scramble(uint32_t x, uint32_t key) {
    x ^= x * 0x3d20adea;
    x = (x + key) * (key >> 16 | 1);
    x ^= x * 0x05526c56;
    return x ^ x * 0x53a22864;
}

/* Sobol's second dimension: multiplies by Pascal's triangle modulo 2. */
KERNEL_FN uint32_t pascal_base2(uint32_t x) {
    x ^= x >> 16;
    x ^= x >> 8 & 0x00ff00ff;
    x ^= x >> 4 & 0x0f0f0f0f;
    x ^= x >> 2 & 0x33333333;
    return x ^ (x >> 1 & 0x55555555);
}

/* Multiplies by the power of Pascal's triangle that a generator w of GF(4) gives. A digit is low + high * w, and the
 * steps multiply by w and by its square in turn. */
KERNEL_FN uint32_t pascal_base4(uint32_t x) {
    const uint32_t masks[4] = {0x11111111, 0x05050505, 0x00550055, 0x00005555};
    uint32_t low = x & 0x55555555;
    uint32_t high = x >> 1 & 0x55555555;
    KERNEL_UNROLL
    for (int step = 0; step < 4; step++) {
        uint32_t far_low = low >> (2 << step) & masks[step];
        uint32_t far_high = high >> (2 << step) & masks[step];
        low ^= step % 2 ? far_low ^ far_high : far_high;
        high ^= step % 2 ? far_low : far_low ^ far_high;
    }
    return low | high << 1;
}

KERNEL_FN vec2 sobol_pair(uint32_t index, uint32_t key) {
    return v2(fraction_from_bits(reverse_bits(owen_scramble(index, key))),
              fraction_from_bits(reverse_bits(owen_scramble(pascal_base2(index), hash_bits(key)))));
}

KERNEL_FN uint32_t sampler_set_key(uint32_t pixel_key, uint32_t set) {
    return hash_bits(pixel_key + set * 0x9e3779b9);
}

/* Keeps each aligned run of a power of two together. */
KERNEL_FN uint32_t sampler_shuffle(uint32_t sample, uint32_t key) {
    return reverse_bits(owen_scramble(reverse_bits(sample), key)) & (LIMIT_SAMPLES - 1);
}

KERNEL_FN sample_set sampler_point(uint32_t index, uint32_t key) {
    sample_set result = {sobol_pair(index, hash_bits(key + 1)), sobol_pair(pascal_base4(index), hash_bits(key + 2))};
    return result;
}

KERNEL_FN sample_set sampler_draw(uint32_t pixel_key, uint32_t sample, uint32_t set) {
    uint32_t key = sampler_set_key(pixel_key, set);
    return sampler_point(sampler_shuffle(sample, key), key);
}

/* Makes a choice that is true with this chance, and stretches what is left of `u` so that it can be used again. */
KERNEL_FN bool sampler_choose(float chance, float *u) {
    bool chosen = *u < chance;
    *u = min_f((chosen ? *u : *u - chance) / (chosen ? chance : 1 - chance), BELOW_ONE);
    return chosen;
}
