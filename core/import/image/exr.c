/* OpenEXRCore keeps a sun's full brightness, but came only with version 3.1, and without DWA. What it cannot read goes
 * through the older interface, as half floats. */
#include "core/import/image/formats.h"

#include <ImfCRgbaFile.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGEST_HALF 65504.0f

static bool refuse_halves(kiln_error *error) {
    const char *reason = strstr(ImfErrorMessage(), "\". "); /* Past the file's name. */
    return image_refuse_damaged("OpenEXR", reason ? reason + 3 : "it is damaged or cut off", error);
}

static float *decode_halves(ImfInputFile *input, arena *memory, image_data *out, kiln_error *error) {
    int left = 0;
    int top = 0;
    int right = 0;
    int bottom = 0;
    ImfHeaderDataWindow(ImfInputHeader(input), &left, &top, &right, &bottom);
    if (!(ImfInputChannels(input) & (IMF_WRITE_RGB | IMF_WRITE_Y))) {
        image_refuse_damaged("OpenEXR", "it has no channel named R, G, B or Y", error);
        return NULL;
    }
    float *pixels =
        image_allocate((uint32_t)(right - left + 1), (uint32_t)(bottom - top + 1), true, memory, out, error);
    if (!pixels) {
        return NULL;
    }
    /* The halves fill the front of the array, and are widened from the end so that none is overwritten unread. */
    ImfRgba *origin = (ImfRgba *)pixels - left - (ptrdiff_t)top * out->width;
    if (!ImfInputSetFrameBuffer(input, origin, 1, out->width) || !ImfInputReadPixels(input, top, bottom)) {
        refuse_halves(error);
        return NULL;
    }
    for (size_t i = 4 * (size_t)out->width * out->height; i-- > 0;) {
        ImfHalf half = 0;
        memcpy(&half, (const uint8_t *)pixels + i * sizeof half, sizeof half);
        pixels[i] = ImfHalfToFloat(half);
    }
    return pixels;
}

/* This interface reads only files that have a name. */
static float *read_halves(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    file_draft copy = {.fd = memfd_create("exr", MFD_CLOEXEC)};
    if (copy.fd < 0) {
        error_from_errno(error, "cannot copy the image");
        return NULL;
    }
    float *pixels = NULL;
    if (file_draft_write(&copy, file.data, file.size, error)) {
        (void)snprintf(copy.path, sizeof copy.path, "/proc/self/fd/%d", copy.fd);
        ImfInputFile *input = ImfOpenInputFile(copy.path);
        if (input) {
            pixels = decode_halves(input, memory, out, error);
            ImfCloseInputFile(input);
        } else {
            refuse_halves(error);
        }
    }
    close(copy.fd);
    return pixels;
}

/* The file's colours are multiplied by alpha. Infinity is what a half float makes of anything brighter than it holds.
 */
static void make_straight_and_finite(float *pixels, size_t count) {
    for (float *pixel = pixels; pixel < pixels + 4 * count; pixel += 4) {
        pixel[3] = pixel[3] < 1 ? fmaxf(pixel[3], 0) : 1;
        for (int i = 0; i < 3; i++) {
            float straight = pixel[3] > 0 ? pixel[i] / pixel[3] : pixel[i];
            pixel[i] = straight == INFINITY ? LARGEST_HALF : fmaxf(straight, 0);
        }
    }
}

float *image_read_exr_as_is(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    float *pixels = NULL;
    if (!image_read_exr_floats(file, memory, out, &pixels, error)) {
        return NULL;
    }
    return pixels ? pixels : read_halves(file, memory, out, error);
}

bool image_read_exr(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    float *pixels = image_read_exr_as_is(file, memory, out, error);
    if (pixels) {
        make_straight_and_finite(pixels, (size_t)out->width * out->height);
    }
    return pixels != NULL;
}
