/* An image file or a NumPy array, read as linear values. 8-bit colours are sRGB in both, and floats are as they are. */
#pragma once

#include "core/import/image.h"
#include "core/import/npy_array.h"

typedef struct {
    uint32_t width, height;
    uint32_t stored_channels;                      /* 1, 3 or 4. */
    image_data image;                              /* If it has no pixels, `array` has them. */
    bool is_transposed, flips_columns, flips_rows; /* To turn `image` upright. */
    npy_array array;
    double linear_of_code[256];
} raster;

/* It lives in `file` and `memory`. The message does not name the file. */
bool raster_open(byte_span file, arena *memory, raster *out, kiln_error *error);
/* 4 unless it is opaque; otherwise 1 if the file stores no colour, or 3. */
uint32_t raster_channels(const raster *self);
/* `channel` must be one of those stored. */
double raster_value(const raster *self, uint32_t x, uint32_t y, uint32_t channel);
