/* Turns a picture's linear pixels into sRGB. Once set up, a tonemapper may be shared between threads. */
#pragma once

#include "core/scene/view.h"

#include <stddef.h>

enum {
    TONEMAP_LEVELS = 1 << 15 /* Steps of linear light, each at most a tenth of an sRGB code wide. */
};

typedef struct {
    tonemap_kind kind;
    uint32_t channels_in, channels_out;
    float gain;
    float background[3];
    uint8_t codes[TONEMAP_LEVELS + 1];
} tonemapper;

/* `channels` is that of the pixels: 3 or 4. */
void tonemap_init(tonemapper *mapper, const render_settings *render, uint32_t channels);

/* Any float is safe; NaN and negative values count as 0. */
void tonemap_pixels(const tonemapper *mapper, const float *pixels, size_t count, uint8_t *out);
/* The same to 16 bits, with the high byte first. */
void tonemap_pixels_16(const tonemapper *mapper, const float *pixels, size_t count, uint8_t *out);
