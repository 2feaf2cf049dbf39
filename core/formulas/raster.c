#include "core/formulas/raster.h"

#include "core/base/srgb.h"
#include "core/import/image_formats.h"
#include "core/import/signature.h"

static bool open_array(byte_span file, raster *out, kiln_error *error) {
    npy_array *array = &out->array;
    if (!image_open_npy(file, array, error)) {
        return false;
    }
    out->height = (uint32_t)array->shape[0];
    out->width = (uint32_t)array->shape[1];
    out->stored_channels = (uint32_t)array->shape[2];
    return true;
}

bool raster_open(byte_span file, arena *memory, raster *out, kiln_error *error) {
    *out = (raster){.stored_channels = 4};
    for (int code = 0; code < 256; code++) {
        out->linear_of_code[code] = srgb_to_linear(code / 255.0);
    }
    file_format format = signature_format(file);
    if (format == SIGNATURE_NPY) {
        return open_array(file, out, error);
    }
    bool ok = format == SIGNATURE_EXR ? image_read_exr_as_is(file, memory, &out->image, error) != NULL
                                      : image_import(file, memory, &out->image, error);
    out->width = out->image.width;
    out->height = out->image.height;
    return ok;
}

static double value_of_code(const raster *self, uint8_t code, uint32_t channel) {
    return channel == 3 ? code / 255.0 : self->linear_of_code[code];
}

double raster_value(const raster *self, uint32_t x, uint32_t y, uint32_t channel) {
    size_t at = 4 * ((size_t)y * self->width + x) + channel;
    if (self->image.srgb) {
        return value_of_code(self, self->image.srgb[at], channel);
    }
    if (self->image.linear) {
        return self->image.linear[at];
    }
    double value = npy_value(&self->array, y, x, channel);
    return self->array.type == PLY_UINT8 ? value_of_code(self, (uint8_t)value, channel) : value;
}

uint32_t raster_channels(const raster *self) {
    for (uint32_t y = 0; self->stored_channels == 4 && y < self->height; y++) {
        for (uint32_t x = 0; x < self->width; x++) {
            if (raster_value(self, x, y, 3) != 1) {
                return 4;
            }
        }
    }
    return self->stored_channels == 1 || self->image.is_grey ? 1 : 3;
}
