/* Adaptive sampling: which pixels need more samples.
 *
 * Samples come in rounds whose ends are fixed. After a round, how far it moved a pixel's mean tells of that pixel's
 * variance, so paths record nothing for it. Those estimates are the foot of a 4-to-1 pyramid. A pixel that was judged
 * by its own samples alone would stop just because it had missed its rare bright paths, and darken the picture; so its
 * error is that of its near neighbours, unless it alone or the wider cells show a good deal more. */
#pragma once

#include "core/kernel/cells.h"
#include "core/kernel/film.h"
#include "core/kernel/vector.h"

enum {
    NOISE_FIRST_ROUND = 4,    /* Samples. */
    NOISE_LEAST_SAMPLES = 16, /* Before any pixel stops. */
    NOISE_LEVELS = 4,
};
#define NOISE_DARK 0.01f /* Keeps the relative error of black finite. */

/* As of the last round's end. It starts as zeros. */
typedef struct {
    alignas(16) float mean; /* Of its luminance. */
    float spread;           /* The variance of one sample, times the samples since the first round. */
    uint32_t samples;
    uint32_t rests; /* It gets no samples in this round. */
} noise_pixel;

/* Sums over some pixels. */
typedef struct {
    alignas(8) float variance; /* Of one sample, relative to the mean. */
    float pixels;
} noise_cell;

typedef struct {
    const film_pixel *film;
    noise_pixel *pixels;
    noise_cell *levels[NOISE_LEVELS]; /* Each in rows. Level 0 has a cell for each pixel. */
    uint32_t width, height;
    float film_unit;
    float target; /* The relative error at which a pixel rests. */
} noise_map;

KERNEL_FN noise_cell cell_add(noise_cell a, noise_cell b) {
    noise_cell sum = {a.variance + b.variance, a.pixels + b.pixels};
    return sum;
}

/* Takes in the samples that the pixel has had since the last time. */
KERNEL_FN void noise_measure(const noise_map *map, uint32_t pixel) {
    noise_pixel state = map->pixels[pixel];
    film_pixel sums = map->film[pixel];
    uint32_t samples = (uint32_t)sums.counts;
    if (samples > state.samples) {
        float color[3];
        film_pixel_resolve(sums, map->film_unit, 3, color);
        float mean = v3_dot(v3(color[0], color[1], color[2]), v3(0.2126f, 0.7152f, 0.0722f));
        state.spread += (float)state.samples * (float)samples * square(mean - state.mean);
        state.mean = mean;
        state.samples = samples;
        map->pixels[pixel] = state;
    }
    float variance = state.spread / max_f((float)state.samples - NOISE_FIRST_ROUND, 1);
    noise_cell cell = {variance / (square(state.mean) + NOISE_DARK), 1};
    map->levels[0][pixel] = cell;
}

/* The mean over the four cells nearest to the pixel, blended so that no cell's edge shows in the picture. */
KERNEL_FN float noise_around(const noise_map *map, uint32_t level, uint32_t column, uint32_t row) {
    uint32_t columns = CELLS_ALONG(map->width, level);
    uint32_t rows = CELLS_ALONG(map->height, level);
    float x = max_f(((float)column + 0.5f) / (float)(1 << level) - 0.5f, 0);
    float y = max_f(((float)row + 0.5f) / (float)(1 << level) - 0.5f, 0);
    noise_cell sum = {0, 0};
    for (uint32_t j = (uint32_t)y; j < (uint32_t)y + 2 && j < rows; j++) {
        for (uint32_t i = (uint32_t)x; i < (uint32_t)x + 2 && i < columns; i++) {
            float weight = (1 - fabsf(x - (float)i)) * (1 - fabsf(y - (float)j));
            noise_cell cell = map->levels[level][j * columns + i];
            sum.variance += weight * cell.variance;
            sum.pixels += weight * cell.pixels;
        }
    }
    return sum.variance / sum.pixels;
}

/* Once the pyramid is built. A pixel that rests wakes again if its neighbours find more noise. */
KERNEL_FN void noise_decide(const noise_map *map, uint32_t pixel) {
    const float weights[NOISE_LEVELS] = {0.25f, 1, 0.5f, 0.5f};
    float variance = weights[0] * map->levels[0][pixel].variance;
    KERNEL_UNROLL
    for (uint32_t level = 1; level < NOISE_LEVELS; level++) {
        variance = max_f(variance, weights[level] * noise_around(map, level, pixel % map->width, pixel / map->width));
    }
    noise_pixel *state = &map->pixels[pixel];
    state->rests = state->samples >= NOISE_LEAST_SAMPLES && variance < square(map->target) * (float)state->samples;
}
