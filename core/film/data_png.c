#include "core/film/data_png.h"

#include "core/film/png.h"

static const void *row_of(const picture *image, size_t row) {
    return (const uint8_t *)image->pixels + row * (picture_bytes(image) / image->height);
}

/* Rounded, once it is cut to a whole number. */
static double millimetres(float depth) {
    return depth * 1e3 + 0.5;
}

/* 0 is kept for a miss, so whatever is nearer than 1 mm has 1. */
static void fill_depth(const void *context, size_t row, uint8_t *out) {
    const picture *image = context;
    const float *depths = row_of(image, row);
    for (size_t i = 0, width = image->width; i < width; i++) {
        double value = millimetres(depths[i]);
        value = value < UINT16_MAX ? value : UINT16_MAX;
        value = value > 1 ? value : 1;
        png_put_16(out, i, depths[i] < INFINITY ? (uint16_t)value : 0);
    }
}

size_t data_png_count_too_far(const picture *depth) {
    const float *depths = depth->pixels;
    size_t count = 0;
    for (size_t i = 0; i < (size_t)depth->width * depth->height; i++) {
        count += millimetres(depths[i]) >= UINT16_MAX + 1 && depths[i] < INFINITY;
    }
    return count;
}

static void fill_ids(const void *context, size_t row, uint8_t *out) {
    const picture *image = context;
    const int32_t *ids = row_of(image, row);
    for (size_t i = 0, width = image->width; i < width; i++) {
        png_put_16(out, i, (uint16_t)ids[i]);
    }
}

static bool check_ids(const picture *image, pass_kind pass, kiln_error *error) {
    const int32_t *ids = image->pixels;
    int32_t largest = 0;
    for (size_t i = 0; i < (size_t)image->width * image->height; i++) {
        largest = ids[i] > largest ? ids[i] : largest;
    }
    return largest <= UINT16_MAX ||
           error_set(error, ERROR_INVALID, "the pass \"%s\" has the ID %d, and a PNG holds at most %d; use npy or exr",
                     PASS_NAMES[pass], largest, UINT16_MAX);
}

static uint16_t normal_code(float component, float largest) {
    float code = (component + 1) * (largest / 2) + 0.5f;
    code = code > 0 ? code : 0;
    return (uint16_t)(code < largest ? code : largest);
}

static void fill_normals(const void *context, size_t row, uint8_t *out) {
    const picture *image = context;
    const float *components = row_of(image, row);
    for (size_t i = 0, count = 3 * (size_t)image->width; i < count; i++) {
        out[i] = (uint8_t)normal_code(components[i], UINT8_MAX);
    }
}

static void fill_normals_16(const void *context, size_t row, uint8_t *out) {
    const picture *image = context;
    const float *components = row_of(image, row);
    for (size_t i = 0, count = 3 * (size_t)image->width; i < count; i++) {
        png_put_16(out, i, normal_code(components[i], UINT16_MAX));
    }
}

bool data_png_encode(const picture *image, pass_kind pass, uint32_t bits, unsigned threads, const byte_sink *out,
                     kiln_error *error) {
    png_source source = {image->width, image->height, image->channels, 16, false, fill_ids, image};
    if (pass == PASS_NORMAL) {
        source.bits = bits;
        source.fill_row = bits == 8 ? fill_normals : fill_normals_16;
    } else if (pass == PASS_DEPTH) {
        source.fill_row = fill_depth;
    } else if (!check_ids(image, pass, error)) {
        return false;
    }
    return png_encode(&source, threads, out, error);
}
