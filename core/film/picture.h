/* A finished linear image, and the files made from it. Any thread may call these. */
#pragma once

#include "core/base/file.h"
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

/* height x width x channels, or height x width for one channel. */
bool picture_write_npy(const picture *image, const char *path, bool durable, kiln_error *error);
/* Views a file that picture_write_npy wrote. `out` points into `file`. */
bool picture_view_npy(byte_span file, picture *out, kiln_error *error);
/* 8-bit sRGB after exposure and tone mapping: over the background if there is one, else with straight alpha if the
 * picture has coverage. */
bool picture_write_png(const picture *image, const render_settings *render, const char *path, bool durable,
                       kiln_error *error);
/* A PNG at most `width` across, in the proportions of the render, of which `image` may be a smaller copy. */
bool picture_write_preview(const picture *image, const render_settings *render, uint32_t width, const char *path,
                           kiln_error *error);
