/* The two pairs of a set are stratified together. Four sets are partly stratified with each other too, by taking the
 * construction in sampler.h one step further, to base 16. Those are the camera's, the two that hold the first four
 * directions, and that of the second vertex's light. */
#include "core/device/number_table.h"

#include <pthread.h>

enum {
    JOINT_SETS = 4
};
static_assert(TABLE_SAMPLES == 16 * 16 * 16, "joint_set takes three digits");

static number_row rows[TABLE_ROWS];

/* A number of GF(4) is low + high * w, where w * w = w + 1. */
static uint32_t times_in_4(uint32_t a, uint32_t b) {
    uint32_t product = (b & 1 ? a : 0) ^ (b & 2 ? a << 1 : 0);
    return product & 4 ? product ^ 7 : product;
}

/* One of GF(16) is low + high * b, with both in GF(4), where b * b = b + w. */
static uint32_t times_in_16(uint32_t a, uint32_t b) {
    uint32_t highs = times_in_4(a >> 2, b >> 2);
    uint32_t low = times_in_4(a & 3, b & 3) ^ times_in_4(highs, 2);
    return low | (times_in_4(a & 3, b >> 2) ^ times_in_4(a >> 2, b & 3) ^ highs) << 2;
}

/* Of three digits, Pascal's triangle changes only the lowest. Left at that, the sets would be a net of 256 samples, and
 * all the same for the first 16. The shuffle gives up some of the one to be rid of the other. */
static sample_set joint_set(uint32_t sample, uint32_t set) {
    uint32_t power = set << 2;
    uint32_t digit = (sample & 15) ^ times_in_16(power, (sample >> 4 & 15) ^ times_in_16(power, sample >> 8));
    uint32_t key = sampler_set_key(0, set);
    return sampler_point((sample & ~15u) | (sampler_shuffle(digit, key) & 15), key);
}

static sample_set set_at(uint32_t sample, uint32_t set) {
    return set < JOINT_SETS ? joint_set(sample, set) : sampler_draw(0, sample, set);
}

static uint32_t pack(vec2 u) {
    return (uint32_t)(u.x * 0x1p16f) << 16 | (uint32_t)(u.y * 0x1p16f);
}

static number_row row_for(uint32_t sample, uint32_t vertex) {
    static const uint8_t DIRECTION_SETS[TABLE_VERTICES] = {0, 1, 1, 2, 2, 4, 4, 5};
    static const uint8_t LIGHT_SETS[TABLE_VERTICES] = {6, 7, 3, 8, 9, 10, 11, 12};
    sample_set directions = set_at(sample, DIRECTION_SETS[vertex]);
    sample_set light = set_at(sample, LIGHT_SETS[vertex]);
    vec2 roulette = set_at(sample, 13 + vertex).first;
    return (number_row){{pack(vertex % 2 ? directions.first : directions.second),
                         pack(vertex ? light.first : directions.first), pack(light.second), pack(roulette)}};
}

static void fill_rows(void) {
    for (uint32_t i = 0; i < TABLE_ROWS; i++) {
        rows[i] = row_for(i % TABLE_SAMPLES, i / TABLE_SAMPLES);
    }
}

const number_row *number_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_rows);
    return rows;
}
