/* The random numbers that every path needs, at the price of one load. A table holds one pixel's numbers from sampler.h,
 * to 16 bits, and each pixel flips its own choice of their bits (Kollig and Keller 2002). That keeps their strata, and
 * makes each number even whatever the table holds. */
#pragma once

#include "core/kernel/sampler.h"

enum {
    TABLE_SAMPLES = 1 << 12, /* Each further run of this many has other flips. */
    TABLE_VERTICES = 8,      /* The camera is vertex 0. Later vertices take rows at random. */
    TABLE_ROWS = TABLE_VERTICES * TABLE_SAMPLES,
};

/* Two numbers in each word, the first in its upper half. */
typedef struct {
    alignas(16) uint32_t words[4];
} number_row;

/* Each is at least 0 and below 1. */
typedef struct {
    vec2 direction; /* For the camera, the place in the pixel. */
    vec2 on_light;  /* For the camera, the place on the lens. */
    float light;    /* For the camera, the time. */
    float lobe;
    float path_roulette, shadow_roulette;
} vertex_numbers;

KERNEL_FN float number_from(uint32_t bits, uint32_t *flips) {
    *flips *= 0x93d765dd;
    return float_from_bits(((bits ^ *flips) >> 9) + 0x3f800000) - 1;
}

KERNEL_FN uint32_t numbers_flips(uint32_t pixel_key, uint32_t sample, uint32_t vertex) {
    return sampler_set_key(pixel_key + sample / TABLE_SAMPLES * 0x85ebca77, vertex);
}

KERNEL_FN uint32_t numbers_row_index(uint32_t flips, uint32_t sample, uint32_t vertex) {
    return vertex < TABLE_VERTICES ? vertex * TABLE_SAMPLES + sample % TABLE_SAMPLES
                                   : hash_bits(flips + sample) % TABLE_ROWS;
}

KERNEL_FN vertex_numbers numbers_from_row(number_row row, uint32_t flips) {
    float u[8];
    KERNEL_UNROLL
    for (int i = 0; i < 8; i++) {
        u[i] = number_from(row.words[i / 2] << i % 2 * 16, &flips);
    }
    vertex_numbers result = {v2(u[0], u[1]), v2(u[2], u[3]), u[4], u[5], u[6], u[7]};
    return result;
}

KERNEL_FN vertex_numbers numbers_draw(const number_row *table, uint32_t pixel_key, uint32_t sample, uint32_t vertex) {
    uint32_t flips = numbers_flips(pixel_key, sample, vertex);
    return numbers_from_row(table[numbers_row_index(flips, sample, vertex)], flips);
}
