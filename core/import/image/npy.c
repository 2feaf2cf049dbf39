/* A NumPy array as an image: uint8 is sRGB, and floats are linear. */
#include "core/base/limits.h"
#include "core/import/image/formats.h"

#include <math.h>

bool image_open_npy(byte_span file, npy_array *array, kiln_error *error) {
    if (!npy_open(file, array, error)) {
        return false;
    }
    size_t channels = array->shape[2];
    if (array->rank < 2 || (channels != 1 && channels != 3 && channels != 4)) {
        return error_set(error, ERROR_INVALID,
                         "the array's shape is %s; an image is height x width, or that with 1, 3 or 4 channels last",
                         array->shape_text);
    }
    if (array->type != PLY_UINT8 && array->type < PLY_FLOAT32) {
        return error_set(error, ERROR_INVALID, "an image must hold float32, float64 or uint8; use astype(\"float32\")");
    }
    return image_check_size(array->shape[1], array->shape[0], error) && npy_check_whole(array, error);
}

static double value_at(const npy_array *array, size_t y, size_t x, size_t channel) {
    size_t channels = array->shape[2];
    if (channel == 3 && channels < 4) {
        return array->type == PLY_UINT8 ? UINT8_MAX : 1;
    }
    return npy_value(array, y, x, channels == 1 ? 0 : channel);
}

bool image_read_npy(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    npy_array array;
    if (!image_open_npy(file, &array, error)) {
        return false;
    }
    bool is_linear = array.type != PLY_UINT8;
    void *pixels = image_allocate((uint32_t)array.shape[1], (uint32_t)array.shape[0], is_linear, memory, out, error);
    for (size_t y = 0, at = 0; pixels && y < out->height; y++) {
        for (size_t i = 0; i < 4 * (size_t)out->width; i++, at++) {
            double value = value_at(&array, y, i / 4, i % 4);
            if (is_linear) {
                ((float *)pixels)[at] = (float)fmin(fmax(value, 0), i % 4 == 3 ? 1 : LIMIT_LIGHT);
            } else {
                ((uint8_t *)pixels)[at] = (uint8_t)value;
            }
        }
    }
    return pixels != NULL;
}
