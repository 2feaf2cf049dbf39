#include "core/import/image/formats.h"

#include "core/base/limits.h"

#include <inttypes.h>

bool image_check_size(uint64_t width, uint64_t height, kiln_error *error) {
    if (width == 0 || height == 0) {
        return error_set(error, ERROR_INVALID, "the image has no pixels");
    }
    if (width > LIMIT_TEXTURE_SIDE || height > LIMIT_TEXTURE_SIDE || width * height > LIMIT_TEXTURE_PIXELS) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the image is %" PRIu64 " x %" PRIu64
                         " pixels, and the limit is %d on a side and %d in all; scale it down",
                         width, height, LIMIT_TEXTURE_SIDE, LIMIT_TEXTURE_PIXELS);
    }
    return true;
}

void *image_allocate(uint32_t width, uint32_t height, bool linear, arena *memory, image_data *out, kiln_error *error) {
    if (!image_check_size(width, height, error)) {
        return NULL;
    }
    void *pixels = arena_alloc(memory, (size_t)width * height, linear ? 4 * sizeof(float) : 4);
    if (!pixels) {
        error_no_memory(error);
    }
    *out = (image_data){width, height, .srgb = linear ? NULL : pixels, .linear = linear ? pixels : NULL};
    return pixels;
}

bool image_refuse_cut_off(kiln_error *error) {
    return error_set(error, ERROR_INVALID, "the file is cut off; copy or download it again");
}

bool image_refuse_damaged(const char *format, const char *reason, kiln_error *error) {
    return error_set(error, ERROR_INVALID, "the %s file cannot be read (%s); save it again", format, reason);
}
