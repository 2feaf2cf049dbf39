#include "core/base/srgb.h"
#include "core/import/image.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include <jpeglib.h>

#include "tests/unit/core/file_checks.h"

enum {
    WIDTH = 11,
    HEIGHT = 5,
    PIXELS = WIDTH * HEIGHT,
};

static arena memory;

static int free_memory(void **state) {
    (void)state;
    arena_free(&memory);
    return 0;
}

static bool read_image(byte_span file, kiln_error *error) {
    arena scratch = {0};
    bool ok = image_import(file, &scratch, &(image_data){0}, error);
    arena_free(&scratch);
    return ok;
}

static image_data import(byte_span file, uint32_t width, uint32_t height) {
    image_data image = {0};
    kiln_error error;
    if (!image_import(file, &memory, &image, &error)) {
        fail_msg("%s", error.message);
    }
    assert_int_equal(image.width, width);
    assert_int_equal(image.height, height);
    assert_true(!image.srgb != !image.linear);
    return image;
}

typedef struct {
    int color_type, depth;
    int sources[4]; /* The stored channel that gives each of red, green, blue and alpha; -1 for opaque. */
    bool keyed;     /* The first pixel's colour is transparent. */
} png_kind;

static unsigned sample_of(png_kind kind, size_t pixel, size_t channel) {
    return (unsigned)(pixel * 7919 + channel * 1021) % (1U << kind.depth);
}

static void write_png_header(png_structp png, png_infop info, png_kind kind, int interlace) {
    png_set_IHDR(png, info, WIDTH, HEIGHT, kind.depth, kind.color_type, interlace, 0, 0);
    if (kind.color_type == PNG_COLOR_TYPE_PALETTE) {
        png_color greys[256];
        for (int i = 0; i < 1 << kind.depth; i++) {
            uint8_t grey = (uint8_t)(i * 255 / ((1 << kind.depth) - 1));
            greys[i] = (png_color){grey, grey, grey};
        }
        png_set_PLTE(png, info, greys, 1 << kind.depth);
    }
    if (kind.keyed) {
        png_color_16 key = {.green = sample_of(kind, 0, 1), .blue = sample_of(kind, 0, 2)};
        png_set_tRNS(png, info, (uint8_t[]){0}, 1, &key);
    }
    png_write_info(png, info);
}

static byte_span make_png(png_kind kind, int interlace) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, out);
    write_png_header(png, info, kind, interlace);
    png_set_packing(png);
    size_t channels = png_get_channels(png, info);
    uint8_t data[HEIGHT][8 * WIDTH];
    uint8_t *rows[HEIGHT];
    for (size_t y = 0; y < HEIGHT; y++) {
        uint8_t *at = rows[y] = data[y];
        for (size_t i = 0; i < channels * WIDTH; i++) {
            unsigned sample = sample_of(kind, y * WIDTH + i / channels, i % channels);
            if (kind.depth == 16) {
                *at++ = (uint8_t)(sample >> 8);
            }
            *at++ = (uint8_t)sample;
        }
    }
    png_write_image(png, rows);
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    (void)fclose(out);
    return (byte_span){(const uint8_t *)bytes, size};
}

static void check_png(png_kind kind, int interlace) {
    byte_span file = make_png(kind, interlace);
    image_data image = import(file, WIDTH, HEIGHT);
    for (size_t i = 0; i < 4 * (size_t)PIXELS; i++) {
        int source = kind.sources[i % 4];
        double wanted = source < 0 ? !(kind.keyed && sample_of(kind, i / 4, 0) == 0)
                                   : sample_of(kind, i / 4, (size_t)source) / (exp2(kind.depth) - 1);
        if (kind.depth < 16) {
            assert_int_equal(image.srgb[i], lround(255 * wanted));
        } else {
            assert_true(fabs(image.linear[i] - (i % 4 < 3 ? srgb_to_linear(wanted) : wanted)) < 1e-7);
        }
    }
    assert_every_cut_is_refused(read_image, file);
    free((void *)file.data);
}

static void every_kind_of_png_is_read(void **state) {
    (void)state;
    for (int depth = 1; depth <= 16; depth *= 2) {
        for (int options = 0; options < 4; options++) {
            int interlace = options & 1;
            bool keyed = options & 2;
            check_png((png_kind){PNG_COLOR_TYPE_GRAY, depth, {0, 0, 0, -1}, keyed}, interlace);
            if (depth <= 8) {
                check_png((png_kind){PNG_COLOR_TYPE_PALETTE, depth, {0, 0, 0, -1}, keyed}, interlace);
            }
            if (depth >= 8) {
                check_png((png_kind){PNG_COLOR_TYPE_RGB, depth, {0, 1, 2, -1}, keyed}, interlace);
                check_png((png_kind){PNG_COLOR_TYPE_GRAY_ALPHA, depth, {0, 0, 0, 1}, false}, interlace);
                check_png((png_kind){PNG_COLOR_TYPE_RGB_ALPHA, depth, {0, 1, 2, 3}, false}, interlace);
            }
        }
    }
}

/* A PNG with an empty chunk put in before the one that is named. */
static byte_span png_with_chunk(const char *name, const char *before) {
    uint8_t chunk[12] = {0, 0, 0, 0, name[0], name[1], name[2], name[3]};
    png_save_uint_32(chunk + 8, (uint32_t)crc32(0, chunk + 4, 4));
    byte_span plain = make_png((png_kind){.color_type = PNG_COLOR_TYPE_RGB, .depth = 8}, PNG_INTERLACE_NONE);
    size_t place = (const uint8_t *)memmem(plain.data, plain.size, before, 4) - 4 - plain.data;
    uint8_t *bytes = arena_alloc(&memory, plain.size + sizeof chunk, 1);
    memcpy(mempcpy(mempcpy(bytes, plain.data, place), chunk, sizeof chunk), plain.data + place, plain.size - place);
    free((void *)plain.data);
    return (byte_span){bytes, plain.size + sizeof chunk};
}

static void only_a_critical_unknown_chunk_refuses_a_png(void **state) {
    (void)state;
    static const char *const places[] = {"IDAT", "IEND"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        import(png_with_chunk("kiLn", places[i]), WIDTH, HEIGHT);
        import(png_with_chunk("kiln", places[i]), WIDTH, HEIGHT); /* With the reserved bit. */
        import(png_with_chunk("IDAT", places[i]), WIDTH, HEIGHT);
        assert_refused(read_image, png_with_chunk("KiLn", places[i]), ERROR_INVALID, "critical chunk");
    }
}

typedef struct {
    J_COLOR_SPACE given, stored;
    int channels;
    uint8_t color[4], wanted[4];
} jpeg_kind;

static byte_span make_jpeg(jpeg_kind kind, bool progressive) {
    struct jpeg_error_mgr handlers;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&handlers)};
    uint8_t *bytes = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &bytes, &size);
    jpeg.image_width = WIDTH;
    jpeg.image_height = HEIGHT;
    jpeg.input_components = kind.channels;
    jpeg.in_color_space = kind.given;
    jpeg_set_defaults(&jpeg);
    jpeg_set_colorspace(&jpeg, kind.stored);
    if (progressive) {
        jpeg_simple_progression(&jpeg);
    }
    uint8_t row[4 * WIDTH];
    for (size_t i = 0; i < sizeof row; i++) {
        row[i] = kind.color[i % kind.channels];
    }
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < HEIGHT; y++) {
        jpeg_write_scanlines(&jpeg, (uint8_t *[]){row}, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (byte_span){bytes, size};
}

static const jpeg_kind jpeg_kinds[] = {
    {JCS_GRAYSCALE, JCS_GRAYSCALE, 1, {90}, {90, 90, 90, 255}},
    {JCS_RGB, JCS_YCbCr, 3, {200, 100, 50}, {200, 100, 50, 255}},
    {JCS_CMYK, JCS_CMYK, 4, {250, 125, 50, 204}, {200, 100, 40, 255}},
    {JCS_CMYK, JCS_YCCK, 4, {250, 125, 50, 204}, {200, 100, 40, 255}},
};

static void every_kind_of_jpeg_is_read(void **state) {
    (void)state;
    for (size_t k = 0; k < 2 * sizeof jpeg_kinds / sizeof *jpeg_kinds; k++) {
        byte_span file = make_jpeg(jpeg_kinds[k / 2], k % 2);
        image_data image = import(file, WIDTH, HEIGHT);
        for (size_t i = 0; i < 4 * (size_t)PIXELS; i++) {
            assert_in_range(abs(image.srgb[i] - jpeg_kinds[k / 2].wanted[i % 4]), 0, 2);
        }
        assert_every_cut_is_refused(read_image, file);
        free((void *)file.data);
    }
}

static void a_jpeg_that_lacks_pixels_or_has_too_many_is_refused(void **state) {
    (void)state;
    byte_span file = make_jpeg(jpeg_kinds[1], false);
    uint8_t *size = (uint8_t *)memmem(file.data, file.size, "\xff\xc0", 2) + 5;
    size[0] = 1;
    assert_refused(read_image, file, ERROR_INVALID, "premature end");
    size[0] = size[2] = 0x7f;
    assert_refused(read_image, file, ERROR_TOO_LARGE, "32523 x 32517 pixels");
    free((void *)file.data);
}

#define RADIANCE "#?RADIANCE\n# A comment\nFORMAT=32-bit_rle_rgbe\n\n"
/* Eight pixels of (1, 0.5, 0.25), but for a last blue of 0. */
#define PACKED_ROW "\x02\x02\x00\x08\x88\x80\x88\x40\x87\x20\x01\x00\x88\x81"

static void radiance_files_are_read(void **state) {
    (void)state;
    byte_span packed = TEXT_SPAN(RADIANCE "-Y 2 +X 8\n" PACKED_ROW PACKED_ROW);
    const float last_two[] = {1, 0.5f, 0.25f, 1, 1, 0.5f, 0, 1};
    assert_memory_equal(import(packed, 8, 2).linear + 56, last_two, sizeof last_two);
    assert_every_cut_is_refused(read_image, packed);
    assert_damage_is_survived(read_image, packed);

    byte_span upwards = TEXT_SPAN("#?RGBE\r\n\r\n+Y 2 +X 1\r\n\x80\x00\x00\x81\x00\x80\x00\x8b");
    const float column[] = {0, 1024, 0, 1, 1, 0, 0, 1};
    assert_memory_equal(import(upwards, 1, 2).linear, column, sizeof column);
    assert_every_cut_is_refused(read_image, upwards);
}

static void faults_are_named(void **state) {
    (void)state;
    assert_refused(read_image, TEXT_SPAN(RADIANCE "-Y 16384 +X 16384\n"), ERROR_INVALID, "cut off");
    assert_refused(read_image, TEXT_SPAN(RADIANCE "-Y 1 +X 32769\n"), ERROR_TOO_LARGE, "32769 x 1 pixels");
    assert_refused(read_image, TEXT_SPAN(RADIANCE "-Y 0 +X 1\n"), ERROR_INVALID, "no pixels");
    assert_refused(read_image, TEXT_SPAN("#?RADIANCE\nFORMAT=32-bit_rle_xyze\n\n"), ERROR_INVALID, "not RGBE");
    assert_refused(read_image, TEXT_SPAN("GIF89a"), ERROR_INVALID, "a GIF image; send a PNG");
    assert_refused(read_image, TEXT_SPAN("v/1\x01"), ERROR_INVALID, "cut off");
    assert_refused(read_image, TEXT_SPAN("\x89PNG\n\x1a\n\0\0"), ERROR_INVALID, "ASCII conversion");
}

static void sample_files_are_read(void **state) {
    (void)state;
    assert_samples_are_read(read_image, "{assets,scenes}/{*,*/*}/*.{png,jpg,jpeg,hdr}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_png_is_read),
        cmocka_unit_test(only_a_critical_unknown_chunk_refuses_a_png),
        cmocka_unit_test(every_kind_of_jpeg_is_read),
        cmocka_unit_test(a_jpeg_that_lacks_pixels_or_has_too_many_is_refused),
        cmocka_unit_test(radiance_files_are_read),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(sample_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, free_memory);
}
