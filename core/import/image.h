/* Image files as textures and environments. */
#pragma once

#include "core/base/arena.h"
#include "core/base/file.h"

/* Four channels for each pixel, with straight alpha last. Row 0 is the top. Exactly one array is set. */
typedef struct {
    uint32_t width, height;
    const uint8_t *srgb; /* For files of up to 8 bits. */
    const float *linear; /* For deeper ones. Finite and not negative. */
    bool was_srgb;       /* `linear` was decoded from sRGB. */
    bool is_grey;        /* A PNG or a JPEG that stores no colour. */
} image_data;

/* Reads a PNG, JPEG, OpenEXR, Radiance or NPY file, told by its contents. The message does not name the file. */
bool image_import(byte_span file, arena *memory, image_data *out, kiln_error *error);
