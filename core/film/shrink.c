#include "core/film/picture.h"

#include <stdlib.h>

/* How much of the unit interval from `cell` lies between `begin` and `end`. */
static float overlap(uint32_t cell, double begin, double end) {
    return (float)(fmin(cell + 1, end) - fmax(cell, begin));
}

/* The mean over one pixel of a picture whose pixels each cover `across` by `down` of the source's. */
static void shrink_pixel(const picture *source, uint32_t x, uint32_t y, double across, double down, float *out) {
    for (uint32_t row = (uint32_t)(y * down); row < source->height && row < (y + 1) * down; row++) {
        float row_share = overlap(row, y * down, (y + 1) * down) / (float)(across * down);
        for (uint32_t column = (uint32_t)(x * across); column < source->width && column < (x + 1) * across; column++) {
            float share = row_share * overlap(column, x * across, (x + 1) * across);
            size_t first = ((size_t)row * source->width + column) * source->channels;
            for (uint32_t i = 0; i < source->channels; i++) {
                out[i] += share * (float)picture_value(source, first + i);
            }
        }
    }
}

bool picture_write_preview(const picture *image, const render_settings *render, uint32_t width, const char *path,
                           kiln_error *error) {
    width = width < image->width ? width : image->width;
    uint32_t height = (uint32_t)fmax(round((double)render->height * width / render->width), 1);
    float *pixels = calloc((size_t)width * height, image->channels * sizeof *pixels);
    if (!pixels) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < (size_t)width * height; i++) {
        shrink_pixel(image, (uint32_t)(i % width), (uint32_t)(i / width), (double)image->width / width,
                     (double)image->height / height, &pixels[i * image->channels]);
    }
    bool ok = picture_write_png(&(picture){width, height, image->channels, pixels, PIXEL_FLOAT32}, render, path, false,
                                error);
    free(pixels);
    return ok;
}
