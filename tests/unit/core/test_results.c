/* The files of pictures of each type, read back by libpng and OpenEXR. tests/e2e/test_passes.py has a scene's. */
#include "core/base/srgb.h"
#include "core/film/results.h"
#include "core/import/image.h"
#include "core/kernel/sampler.h"

#include <stdlib.h>

#include "tests/unit/core/file_checks.h"

enum {
    WIDTH = 301,
    HEIGHT = 35,
    PIXELS = WIDTH * HEIGHT,
};

static kiln_error error;
static const render_settings clipped = {.width = WIDTH, .height = HEIGHT, .tonemap = TONEMAP_NONE};

/* From 0 to 1, and exact in a half float. The top rows are noise, and the rest compress. */
static double value_at(size_t index) {
    return (index < PIXELS / 2 ? hash_bits((uint32_t)index) >> 22 : index / 100) / 1024.0;
}

static picture make_picture(uint32_t channels, pixel_type type) {
    static float floats[3 * PIXELS];
    static double doubles[3 * PIXELS];
    for (size_t i = 0; i < (size_t)channels * PIXELS; i++) {
        floats[i] = (float)(doubles[i] = value_at(i));
    }
    return (picture){WIDTH, HEIGHT, channels, type == PIXEL_FLOAT64 ? (const void *)doubles : floats, type};
}

static byte_span write_color(picture image, image_format format) {
    byte_span file;
    frame_results results = {.pictures[PASS_COLOR] = image};
    assert_true(results_write(&results, &clipped, PASS_COLOR, format, "out", false, &error));
    assert_true(file_map("out", &file, &error));
    assert_true(file.size <= results_file_bytes(&image, PASS_COLOR, format));
    return file;
}

static void check_image(picture image, image_format format, double tolerance) {
    byte_span file = write_color(image, format);
    arena memory = {0};
    image_data read;
    assert_true(image_import(file, &memory, &read, &error));
    assert_true(read.width == WIDTH && read.height == HEIGHT);
    assert_true(format == FORMAT_EXR || read.is_grey == (image.channels == 1));
    for (size_t i = 0; i < (size_t)image.channels * PIXELS; i++) {
        size_t place = i / image.channels * 4 + i % image.channels;
        double found = read.srgb ? read.srgb[place] / 255.0 : srgb_from_linear(read.linear[place]);
        assert_true(fabs(found - srgb_from_linear(value_at(i))) <= tolerance);
    }
    arena_free(&memory);
    file_unmap(&file);
}

static void grey_and_colour_of_both_precisions_survive_each_format(void **state) {
    (void)state;
    for (uint32_t channels = 1; channels <= 3; channels += 2) {
        for (pixel_type type = PIXEL_FLOAT32; type <= PIXEL_FLOAT64; type++) {
            picture image = make_picture(channels, type);
            check_image(image, FORMAT_PNG, 0.6 / 255);
            check_image(image, FORMAT_PNG16, 0.6 / 65535);
            check_image(image, FORMAT_EXR, 0);

            byte_span file = write_color(image, FORMAT_NPY);
            picture view;
            assert_true(picture_view_npy(file, &view, &error));
            assert_true(view.width == WIDTH && view.height == HEIGHT && view.channels == channels && view.type == type);
            assert_memory_equal(view.pixels, image.pixels, picture_bytes(&image));
            file_unmap(&file);
        }
    }
}

static void an_exr_that_does_not_compress_is_stored_plain(void **state) {
    (void)state;
    byte_span file = write_color((picture){1, 1, 3, (float[]){0.25f, 3, 0.5f}, PIXEL_FLOAT32}, FORMAT_EXR);
    arena memory = {0};
    image_data read;
    assert_true(image_import(file, &memory, &read, &error));
    assert_memory_equal(read.linear, ((float[]){0.25f, 3, 0.5f, 1}), 4 * sizeof(float));
    arena_free(&memory);
    file_unmap(&file);
}

static bool write_until_full(void *context, const void *data, size_t size, kiln_error *fault) {
    (void)data;
    (void)size;
    int *writes_left = context;
    assert_true(*writes_left >= 0);
    return (*writes_left)-- > 0 || error_set(fault, ERROR_NO_SPACE, "full");
}

static bool encode(const frame_results *results, image_format format, const byte_sink *out) {
    return format == FORMAT_COUNT ? results_encode_facts(results, &clipped, 0, out, &error)
                                  : results_encode(results, &clipped, PASS_COLOR, format, 0, out, &error);
}

static void a_sink_that_fails_at_any_write_gets_no_more(void **state) {
    (void)state;
    frame_results results = {.pictures[PASS_COLOR] = make_picture(3, PIXEL_FLOAT32)};
    for (image_format format = 0; format <= FORMAT_COUNT; format++) {
        int left = 0;
        for (int allowed = 1; !encode(&results, format, &(byte_sink){write_until_full, &left}); left = allowed++) {
            assert_int_equal(error.code, ERROR_NO_SPACE);
        }
        assert_int_equal(left, 0);
    }
}

static void a_preview_of_depth_is_bright_near_and_black_on_a_miss(void **state) {
    (void)state;
    frame_results results = {.pictures[PASS_DEPTH] = {4, 1, 1, (float[]){1, 10, 100, INFINITY}, PIXEL_FLOAT32}};
    assert_true(
        results_write_preview(&results, &(render_settings){.width = 4, .height = 1}, PASS_DEPTH, 9, "out", &error));
    byte_span file;
    arena memory = {0};
    image_data read;
    assert_true(file_map("out", &file, &error));
    assert_true(image_import(file, &memory, &read, &error));
    assert_true(read.srgb[0] == 255 && read.srgb[4] == 140 && abs(read.srgb[8] - 26) <= 1 && read.srgb[12] == 0);
    arena_free(&memory);
    file_unmap(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grey_and_colour_of_both_precisions_survive_each_format),
        cmocka_unit_test(an_exr_that_does_not_compress_is_stored_plain),
        cmocka_unit_test(a_sink_that_fails_at_any_write_gets_no_more),
        cmocka_unit_test(a_preview_of_depth_is_bright_near_and_black_on_a_miss),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
