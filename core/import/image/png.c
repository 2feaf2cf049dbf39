#include "core/base/srgb.h"
#include "core/import/image/formats.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    byte_span rest;
    kiln_error *error;
} png_source;

static void read_bytes(png_structp png, png_bytep out, size_t size) {
    png_source *source = png_get_io_ptr(png);
    if (size > source->rest.size) {
        image_refuse_cut_off(source->error);
        png_longjmp(png, 1);
    }
    memcpy(out, source->rest.data, size);
    source->rest = (byte_span){source->rest.data + size, source->rest.size - size};
}

static void on_error(png_structp png, png_const_charp reason) {
    const png_source *source = png_get_error_ptr(png);
    image_refuse_damaged("PNG", reason, source->error);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp reason) {
    (void)png;
    (void)reason;
}

/* Each row begins with its big-endian 16-bit values, and is widened from its end so that none is overwritten unread. */
static bool widen_to_linear(float *pixels, size_t row_values, size_t height, kiln_error *error) {
    float *curve = malloc((UINT16_MAX + 1) * sizeof *curve);
    if (!curve) {
        return error_no_memory(error);
    }
    for (int code = 0; code <= UINT16_MAX; code++) {
        curve[code] = (float)srgb_to_linear((double)code / UINT16_MAX);
    }
    for (float *row = pixels; row < pixels + height * row_values; row += row_values) {
        const uint8_t *bytes = (const uint8_t *)row;
        for (size_t i = row_values; i-- > 0;) {
            uint16_t code = png_get_uint_16(&bytes[2 * i]);
            row[i] = i % 4 == 3 ? (float)code / UINT16_MAX : curve[code];
        }
    }
    free(curve);
    return true;
}

static bool check_claim(png_structp png, png_infop info, kiln_error *error) {
    const uint64_t best_ratio = 1032; /* Of deflate. */
    const png_source *source = png_get_io_ptr(png);
    uint64_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
    uint64_t pixel_bits = (uint64_t)png_get_bit_depth(png, info) * png_get_channels(png, info);
    return image_check_size(width, height, error) &&
           (width * height * pixel_bits / 8 <= best_ratio * source->rest.size || image_refuse_cut_off(error));
}

static bool decode(png_structp png, png_infop info, arena *memory, image_data *out, kiln_error *error) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);         /* Ours have the better message. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* Skips text and colour profiles. */
    png_read_info(png, info);
    if (!check_claim(png, info, error)) {
        return false;
    }
    bool deep = png_get_bit_depth(png, info) > 8;
    void *pixels =
        image_allocate(png_get_image_width(png, info), png_get_image_height(png, info), deep, memory, out, error);
    if (!pixels) {
        return false;
    }
    out->is_grey = !(png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR);
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t row_values = 4 * (size_t)out->width;
    size_t row_bytes = deep ? row_values * sizeof(float) : row_values;
    for (int pass = 0; pass < passes; pass++) {
        for (size_t y = 0; y < out->height; y++) {
            png_read_row(png, (uint8_t *)pixels + y * row_bytes, NULL);
        }
    }
    png_read_end(png, info); /* Without `info` it would pass over an unknown critical chunk. */
    out->was_srgb = deep;
    return !deep || widen_to_linear(pixels, row_values, out->height, error);
}

static bool try_decode(png_structp png, png_infop info, arena *memory, image_data *out, kiln_error *error) {
    if (setjmp(png_jmpbuf(png))) {
        return false;
    }
    return decode(png, info, memory, out, error);
}

bool image_read_png(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    png_source source = {file, error};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &source, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &source, read_bytes);
    bool ok = info ? try_decode(png, info, memory, out, error) : error_no_memory(error);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}
