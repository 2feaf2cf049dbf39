/* Turns a data pass into colours that a person can read. */
#include "core/base/srgb.h"
#include "core/film/results.h"
#include "core/kernel/sampler.h"

#include <stdlib.h>

typedef struct {
    double least, most;
} value_range;

/* Depth is shown by its logarithm, so that a floor that runs to the horizon leaves some greys for the rest. */
static double shown_value(const picture *image, pass_kind pass, size_t index) {
    double value = picture_value(image, index);
    return pass == PASS_DEPTH ? -log(value) : value;
}

static value_range range_of(const picture *image, pass_kind pass) {
    value_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < (size_t)image->width * image->height * image->channels; i++) {
        double value = shown_value(image, pass, i);
        if (isfinite(value)) {
            range = (value_range){fmin(range.least, value), fmax(range.most, value)};
        }
    }
    return range;
}

/* From 0 to 1, as a screen's code. What is not hit is black, and has a normal of grey. */
static double shade_of(const picture *image, pass_kind pass, value_range range, size_t pixel, uint32_t channel) {
    double value = shown_value(image, pass, image->channels == 1 ? pixel : 3 * pixel + channel);
    if (pass == PASS_NORMAL) {
        return (value + 1) / 2;
    }
    if (image->type == PIXEL_INT32) {
        return value > 0 ? 0.2 + 0.8 * (hash_bits((uint32_t)value) >> 8 * channel & UINT8_MAX) / UINT8_MAX : 0;
    }
    double share = range.most > range.least ? (value - range.least) / (range.most - range.least) : 1;
    return isfinite(value) ? 0.1 + 0.9 * share : 0;
}

bool results_write_preview(const frame_results *results, const render_settings *render, pass_kind pass, uint32_t width,
                           const char *path, kiln_error *error) {
    const picture *image = &results->pictures[pass];
    render_settings plain = {.width = render->width, .height = render->height, .tonemap = TONEMAP_NONE};
    if (pass == PASS_COLOR || pass == PASS_ALBEDO) {
        return picture_write_preview(image, pass == PASS_COLOR ? render : &plain, width, path, error);
    }
    size_t step = width < image->width ? image->width / width : 1;
    picture colors = {(image->width - 1) / step + 1, (image->height - 1) / step + 1, 3, NULL, PIXEL_FLOAT32};
    float *pixels = malloc(picture_bytes(&colors));
    if (!pixels) {
        return error_no_memory(error);
    }
    value_range range = pass == PASS_DEPTH || pass == PASS_POSITION ? range_of(image, pass) : (value_range){0};
    for (size_t i = 0; i < (size_t)colors.width * colors.height; i++) {
        size_t pixel = (i / colors.width * image->width + i % colors.width) * step;
        for (uint32_t channel = 0; channel < 3; channel++) {
            pixels[3 * i + channel] = (float)srgb_to_linear(shade_of(image, pass, range, pixel, channel));
        }
    }
    colors.pixels = pixels;
    bool ok = picture_write_preview(&colors, &plain, width, path, error);
    free(pixels);
    return ok;
}
