/* NumPy's array file, version 1.0. */
#include "core/film/picture.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header says that the numbers are little-endian");

/* The magic, the version, and the header's length from here on (118). */
static const char magic[] = "\x93NUMPY\x01\x00\x76\x00";
static const char *const type_names[] = {[PIXEL_FLOAT32] = "f4", [PIXEL_FLOAT64] = "f8", [PIXEL_INT32] = "i4"};

static void format_header(const picture *image, char header[NPY_HEADER_BYTES]) {
    char channels[16] = "";
    if (image->channels != 1) {
        (void)snprintf(channels, sizeof channels, ", %u", image->channels);
    }
    size_t used = sizeof magic - 1;
    memcpy(header, magic, used);
    used += (size_t)snprintf(header + used, NPY_HEADER_BYTES - used,
                             "{'descr': '<%s', 'fortran_order': False, 'shape': (%u, %u%s), }", type_names[image->type],
                             image->height, image->width, channels);
    memset(header + used, ' ', NPY_HEADER_BYTES - used);
    header[NPY_HEADER_BYTES - 1] = '\n';
}

bool picture_begin_npy(const picture *shape, const byte_sink *out, kiln_error *error) {
    char header[NPY_HEADER_BYTES];
    format_header(shape, header);
    return sink_write(out, header, sizeof header, error);
}

bool picture_encode_npy(const picture *image, const byte_sink *out, kiln_error *error) {
    return picture_begin_npy(image, out, error) && sink_write(out, image->pixels, picture_bytes(image), error);
}

static picture read_shape(byte_span file) {
    char header[NPY_HEADER_BYTES + 1] = {0};
    memcpy(header, file.data, NPY_HEADER_BYTES);
    picture image = {.channels = 1, .pixels = file.data + NPY_HEADER_BYTES};
    char *text = strchr(header + sizeof magic, '(');
    uint32_t *shape[] = {&image.height, &image.width, &image.channels};
    for (int i = 0; text && i < 3 && (*text == '(' || *text == ','); i++) {
        *shape[i] = (uint16_t)strtoul(text + 1, &text, 10);
    }
    return image;
}

bool picture_view_npy(byte_span file, picture *out, kiln_error *error) {
    picture image = file.size > NPY_HEADER_BYTES ? read_shape(file) : (picture){0};
    bool has_shape = image.channels == 1 || image.channels == 3 || image.channels == 4;
    for (; has_shape && image.type < sizeof type_names / sizeof *type_names; image.type++) {
        char header[NPY_HEADER_BYTES];
        format_header(&image, header);
        if (memcmp(header, file.data, sizeof header) == 0 && file.size - sizeof header == picture_bytes(&image)) {
            *out = image;
            return true;
        }
    }
    return error_set(error, ERROR_SYSTEM, "a stored picture is damaged");
}
