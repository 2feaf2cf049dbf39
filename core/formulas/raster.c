#include "core/formulas/raster.h"

#include "core/base/srgb.h"
#include "core/import/image/formats.h"
#include "core/import/signature.h"

#include <libexif/exif-data.h>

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

/* A camera stores its pixels as the sensor has them, and notes which way up it was held. */
static void read_orientation(byte_span file, raster *out) {
    ExifData *exif = exif_data_new_from_data(file.data, (unsigned)file.size);
    const ExifEntry *entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    unsigned way = entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 1;
    exif_data_unref(exif);
    out->is_transposed = way >= 5 && way <= 8;
    out->flips_columns = way == 2 || way == 3 || way == 7 || way == 8;
    out->flips_rows = way == 3 || way == 4 || way == 6 || way == 7;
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
    if (ok && format == SIGNATURE_JPEG) {
        read_orientation(file, out);
    }
    out->width = out->is_transposed ? out->image.height : out->image.width;
    out->height = out->is_transposed ? out->image.width : out->image.height;
    return ok;
}

static double value_of_code(const raster *self, uint8_t code, uint32_t channel) {
    return channel == 3 ? code / 255.0 : self->linear_of_code[code];
}

double raster_value(const raster *self, uint32_t x, uint32_t y, uint32_t channel) {
    size_t column = self->is_transposed ? y : x, row = self->is_transposed ? x : y;
    column = self->flips_columns ? self->image.width - 1 - column : column;
    row = self->flips_rows ? self->image.height - 1 - row : row;
    size_t at = 4 * (row * self->image.width + column) + channel;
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
