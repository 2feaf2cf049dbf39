/* A finished linear image, and the files made from it. Any thread may call these. */
#pragma once

#include "core/film/sink.h"
#include "core/scene/view.h"

typedef enum {
    PIXEL_FLOAT32,
    PIXEL_FLOAT64,
    PIXEL_INT32,
} pixel_type;

typedef struct {
    uint32_t width, height;
    uint32_t channels;  /* 1, 3, or 4 with coverage last and the colour premultiplied by it. */
    const void *pixels; /* Row 0 is the top. */
    pixel_type type;
} picture;

static inline size_t picture_bytes(const picture *image) {
    return (size_t)image->width * image->height * image->channels * (image->type == PIXEL_FLOAT64 ? 8 : 4);
}

/* One channel of one pixel, counted along all of them. */
static inline double picture_value(const picture *image, size_t index) {
    if (image->type == PIXEL_FLOAT32) {
        return ((const float *)image->pixels)[index];
    }
    return image->type == PIXEL_FLOAT64 ? ((const double *)image->pixels)[index]
                                        : ((const int32_t *)image->pixels)[index];
}

enum {
    NPY_HEADER_BYTES = 128
};

/* height x width x channels, or height x width for one channel. */
bool picture_encode_npy(const picture *image, const byte_sink *out, kiln_error *error);
/* Only its header, after which come the pixels as they are. */
bool picture_begin_npy(const picture *shape, const byte_sink *out, kiln_error *error);
/* Views a file that picture_encode_npy made. `out` points into `file`. */
bool picture_view_npy(byte_span file, picture *out, kiln_error *error);

/* sRGB of 8 or 16 bits after exposure and tone mapping: over the background if there is one, else with straight alpha
 * if the picture has coverage. One channel gives grey. `threads` is as parallel_for takes it. */
bool picture_encode_png(const picture *image, const render_settings *render, uint32_t bits, unsigned threads,
                        const byte_sink *out, kiln_error *error);
struct row_gate;
/* The same file, of 8 bits and on all cores, for floats of three or four channels that are still being filled in. */
bool picture_follow_with_png(const picture *image, struct row_gate *gate, const render_settings *render,
                             const byte_sink *out, kiln_error *error);

/* Writes a colour pass as results_write does. */
bool picture_write_png(const picture *image, const render_settings *render, const char *path, bool durable,
                       kiln_error *error);
/* A PNG at most `width` across, in the proportions of the render, of which `image` may be a smaller copy. */
bool picture_write_preview(const picture *image, const render_settings *render, uint32_t width, const char *path,
                           kiln_error *error);
