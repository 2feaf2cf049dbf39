/* The image readers, as a texture and as a formula's input, and archives. */
#include "core/formulas/raster.h"
#include "core/import/archive.h"
#include "core/import/signature.h"
#include "tests/fuzz/fuzz.h"

#include <endian.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

enum {
    MOST_CHECKED_PIXELS = 1 << 12,
    MOST_UNPACKED_BYTES = 1 << 20,
};

/* Otherwise next to no change would get past a chunk's checksum. */
static void repair_png(uint8_t *file, size_t size) {
    for (size_t at = 8; at + 12 <= size;) {
        uint32_t length = 0;
        memcpy(&length, file + at, 4);
        length = be32toh(length);
        if (length > size - at - 12) {
            return;
        }
        uint32_t sum = htobe32((uint32_t)crc32(0, file + at + 4, length + 4));
        memcpy(file + at + 8 + length, &sum, 4);
        at += length + 12;
    }
}

static void read_texture(byte_span file, arena *memory) {
    image_data image;
    kiln_error error = {0};
    if (!fuzz_outcome(image_import(file, memory, &image, &error), &error)) {
        return;
    }
    size_t pixels = (size_t)image.width * image.height;
    REQUIRE(pixels > 0 && !image.srgb != !image.linear);
    fuzz_touch(image.srgb ? (const void *)image.srgb : image.linear, pixels * (image.srgb ? 4 : 16));
    for (size_t i = 0; image.linear && i < 4 * pixels && i / 4 < MOST_CHECKED_PIXELS; i++) {
        REQUIRE(isfinite(image.linear[i]) && image.linear[i] >= 0);
    }
}

static void read_input(byte_span file, arena *memory) {
    raster input;
    kiln_error error = {0};
    if (!fuzz_outcome(raster_open(file, memory, &input, &error), &error)) {
        return;
    }
    for (uint32_t i = 0; i < 4 * input.stored_channels; i++) {
        double corner = raster_value(&input, i & 1 ? input.width - 1 : 0, i & 2 ? input.height - 1 : 0, i / 4);
        fuzz_touch(&corner, sizeof corner);
    }
    REQUIRE((size_t)input.width * input.height > MOST_CHECKED_PIXELS || raster_channels(&input) <= 4);
}

static bool begin_file(void *context, const char *name, kiln_error *error) {
    (void)context, (void)error;
    fuzz_touch(name, strlen(name));
    return true;
}

static bool take_bytes(void *context, const void *data, size_t size, kiln_error *error) {
    size_t *total = context;
    fuzz_touch(data, size);
    *total += size;
    return *total < MOST_UNPACKED_BYTES || error_set(error, ERROR_TOO_LARGE, "too much");
}

void fuzz_one(byte_span input, arena *memory) {
    uint8_t *bytes = fuzz_copy(input, false, memory);
    byte_span file = {bytes, input.size};
    file_format format = signature_format(file);
    if (format == SIGNATURE_PNG) {
        repair_png(bytes, file.size);
    }
    read_texture(file, memory);
    read_input(file, memory);
    if (format == SIGNATURE_OTHER) {
        size_t total = 0;
        kiln_error error = {0};
        fuzz_outcome(archive_unpack(file, &(file_sink){begin_file, take_bytes, &total}, &error), &error);
    }
}
