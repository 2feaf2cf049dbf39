#include "core/base/srgb.h"
#include "core/film/film.h"
#include "core/film/picture.h"
#include "core/film/results.h"

#include <glob.h>
#include <png.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/unit/core/file_checks.h"

static kiln_error error;
static const render_settings clipped = {.tonemap = TONEMAP_NONE};

/* Noise, which does not compress, or else slow ramps. */
static uint8_t code_at(size_t index, bool noisy) {
    uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15;
    return (uint8_t)(noisy ? (mixed ^ mixed >> 31) * 0x9e3779b97f4a7c15 >> 56 : index / 1000) | 1;
}

static picture make_picture(uint32_t width, uint32_t height, uint32_t channels, bool noisy) {
    size_t count = (size_t)width * height * channels;
    float *pixels = malloc(count * sizeof *pixels);
    for (size_t i = 0; i < count; i++) {
        double alpha = channels == 4 ? code_at(i | 3, noisy) / 255.0 : 1;
        pixels[i] = (float)(i % channels == 3 ? alpha : alpha * srgb_to_linear(code_at(i, noisy) / 255.0));
    }
    return (picture){width, height, channels, pixels, PIXEL_FLOAT32};
}

static void check_png(uint32_t width, uint32_t height, uint32_t channels, bool noisy) {
    picture image = make_picture(width, height, channels, noisy);
    assert_true(picture_write_png(&image, &clipped, "out.png", false, &error));
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&png, "out.png"));
    assert_int_equal(png.width, width);
    assert_int_equal(png.height, height);
    assert_int_equal(png.format, channels == 4 ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB);
    size_t count = (size_t)width * height * channels;
    uint8_t *codes = malloc(count);
    assert_true(png_image_finish_read(&png, NULL, codes, 0, NULL));
    assert_int_equal(png.warning_or_error, 0);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(codes[i], code_at(i, noisy));
    }
    free(codes);
    free((void *)image.pixels);
}

static void libpng_reads_back_every_pixel(void **state) {
    (void)state;
    const uint32_t sizes[][2] = {{1, 1}, {127, 129}, {1921, 1081}, {16384, 5}, {1, 16384}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (uint32_t channels = 3; channels <= 4; channels++) {
            check_png(sizes[i][0], sizes[i][1], channels, false);
            check_png(sizes[i][0], sizes[i][1], channels, true);
        }
    }
}

static void a_png_is_the_same_on_any_number_of_cores(void **state) {
    (void)state;
    picture image = make_picture(700, 700, 3, false);
    cpu_set_t all;
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    byte_span files[2];
    for (int i = 0; i < 2; i++) {
        assert_int_equal(sched_setaffinity(0, sizeof all, i ? &all : &one), 0);
        assert_true(picture_write_png(&image, &clipped, "out.png", true, &error));
        assert_true(file_map("out.png", &files[i], &error));
    }
    assert_int_equal(files[0].size, files[1].size);
    assert_memory_equal(files[0].data, files[1].data, files[0].size);
    file_unmap(&files[0]);
    file_unmap(&files[1]);
    free((void *)image.pixels);
}

static void assert_no_file(const char *pattern) {
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), GLOB_NOMATCH);
}

static void a_png_that_cannot_be_written_leaves_nothing(void **state) {
    (void)state;
    picture image = make_picture(700, 700, 3, true);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){500000, usual.rlim_max}), 0);
    bool written = picture_write_png(&image, &clipped, "big.png", false, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_false(written);
    assert_non_null(strstr(error.message, "cannot write"));
    assert_no_file("big.png*");
    free((void *)image.pixels);
}

static bool view_npy(byte_span file, kiln_error *fault) {
    return picture_view_npy(file, &(picture){0}, fault);
}

static void npy_has_the_header_that_numpy_writes(void **state) {
    (void)state;
    picture image = make_picture(5, 2, 4, true);
    byte_span file;
    picture view;
    assert_true(results_write(&(frame_results){.pictures[PASS_COLOR] = image}, &clipped, PASS_COLOR, FORMAT_NPY,
                              "out.npy", false, &error));
    assert_true(file_map("out.npy", &file, &error));
    const char header[] = "\x93NUMPY\x01\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 5, 4), }  ";
    assert_memory_equal(file.data, header, sizeof header - 1);
    assert_int_equal(file.data[127], '\n');
    assert_true(picture_view_npy(file, &view, &error));
    assert_true(view.width == 5 && view.height == 2 && view.channels == 4);
    assert_memory_equal(view.pixels, image.pixels, 40 * sizeof(float));
    assert_every_cut_is_refused(view_npy, file);
    file_unmap(&file);
    free((void *)image.pixels);
}

static const film_label tiny = {.width = 2, .height = 1, .unit = 2, .model = "A"};

static void write_film(const char *path, film_label label, step_span steps, film_pixel first) {
    film_pixel pixels[2] = {first};
    assert_true(film_write(&(film){label, {&steps, 1, 1}, .pixels = pixels}, path, true, &error));
}

static void films_add_up_and_pixels_without_samples_are_empty(void **state) {
    (void)state;
    write_film("a.film", tiny, (step_span){3, 4}, (film_pixel){{1, 0, 6}, 1});
    write_film("b.film", tiny, (step_span){0, 3}, (film_pixel){{3, 8, 6}, UINT64_C(1) << 32 | 3});
    film total = {.label = {.width = 2, .height = 1}};
    assert_true(film_allocate(&total, &error));
    assert_true(film_add_file(&total, "a.film", &error) && film_add_file(&total, "b.film", &error));
    assert_int_equal(total.steps.count, 1);
    assert_int_equal(span_list_steps(&total.steps), 4);
    assert_string_equal(total.label.model, "A");
    float *pixels = film_resolve(&total, 4, &error);
    assert_memory_equal(pixels, ((float[8]){2, 4, 6, 0.25f}), 8 * sizeof(float));
    free(pixels);
    film_free(&total);
}

static float *resolve_bands(uint64_t bytes_to_hold, bool holds_all) {
    film total = {.label = {.width = 700, .height = 4}, .bytes_to_hold = bytes_to_hold};
    assert_true(bytes_to_hold || film_allocate(&total, &error));
    assert_true(film_add_file(&total, "0.film", &error) && film_add_file(&total, "1.film", &error));
    assert_false(film_add_file(&total, "0.film", &error));
    assert_int_equal(total.pixels == NULL, holds_all);
    float *pixels = film_resolve(&total, 4, &error);
    film_free(&total);
    return pixels;
}

static void held_files_resolve_as_their_sum_does(void **state) {
    (void)state;
    step_span rows[2][2] = {{{0, 1}, {2, 3}}, {{0, 1}, {3, 4}}};
    for (uint64_t i = 0; i < 2; i++) {
        film part = {{.width = 700, .height = 4, .unit = 2}, {&(step_span){i, i + 1}, 1, 1}, .rows = {rows[i], 2, 2}};
        assert_true(film_allocate(&part, &error));
        for (uint64_t at = 0; at < 1400; at++) {
            part.pixels[at] = (film_pixel){{at, i, 7}, i << 32 | 1};
        }
        assert_true(film_write(&part, i ? "1.film" : "0.film", false, &error));
        free(part.pixels);
    }
    float *sum = resolve_bands(0, false);
    assert_memory_equal(sum + (size_t)4 * 699, ((float[8]){1398, 1, 14, 0.5f}), 8 * sizeof(float));
    const uint64_t limits[] = {1, 60000, UINT64_MAX};
    for (size_t i = 0; i < 3; i++) {
        float *held = resolve_bands(limits[i], limits[i] == UINT64_MAX);
        assert_memory_equal(held, sum, sizeof(float) * 4 * 700 * 4);
        free(held);
    }
    free(sum);
}

static bool add_to_tiny(byte_span file, kiln_error *fault) {
    film total = {.label = tiny}, holder = {.label = tiny, .bytes_to_hold = UINT64_MAX};
    assert_true(file_write("cut.film", &file, 1, false, fault) && film_allocate(&total, fault));
    bool ok = film_add_file(&total, "cut.film", fault);
    assert_int_equal(film_add_file(&holder, "cut.film", fault), ok);
    film_free(&holder);
    film_free(&total);
    return ok;
}

static void damage_shows_in_any_stretch_of_a_large_film(void **state) {
    (void)state;
    const film_label label = {.width = 701, .height = 499, .unit = 2};
    film whole = {.label = label};
    assert_true(film_allocate(&whole, &error) && film_write(&whole, "a.film", false, &error));
    byte_span file;
    assert_true(file_map("a.film", &file, &error));
    uint8_t *copy = memcpy(malloc(file.size), file.data, file.size);
    for (size_t quarter = 0; quarter < 4; quarter++) {
        copy[file.size / 4 * quarter] ^= quarter > 0;
        assert_true(file_write("b.film", &(byte_span){copy, file.size}, 1, false, &error));
        assert_int_equal(film_add_file(&whole, "b.film", &error), quarter == 0);
        copy[file.size / 4 * quarter] ^= quarter > 0;
    }
    free(copy);
    file_unmap(&file);
    film_free(&whole);
}

static void damaged_foreign_and_repeated_films_are_refused(void **state) {
    (void)state;
    const film_pixel pixel = {{0x0123456789, 2, 3}, 1};
    write_film("a.film", tiny, (step_span){0, 2}, pixel);
    byte_span file;
    assert_true(file_map("a.film", &file, &error));
    assert_every_cut_is_refused(add_to_tiny, file);
    uint8_t flipped[1024];
    memcpy(flipped, file.data, file.size);
    *(uint8_t *)memmem(flipped, file.size, &pixel, sizeof pixel) ^= 1;
    assert_false(add_to_tiny((byte_span){flipped, file.size}, &error));
    file_unmap(&file);

    write_film("overlap.film", tiny, (step_span){1, 3}, pixel);
    write_film("size.film", (film_label){.width = 1, .height = 2, .unit = 2}, (step_span){2, 3}, pixel);
    write_film("unit.film", (film_label){.width = 2, .height = 1, .unit = 4}, (step_span){2, 3}, pixel);
    film total = {.label = tiny};
    assert_true(film_add_file(&total, "a.film", &error));
    const char *refused[] = {"overlap.film", "size.film", "unit.film", "missing.film"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        assert_false(film_add_file(&total, refused[i], &error));
        assert_int_equal(error.code, ERROR_NOT_FOUND);
        assert_int_equal(span_list_steps(&total.steps), 2);
    }
    film_free(&total);
}

static void the_tiles_of_a_span_are_its_steps_in_order(void **state) {
    (void)state;
    const uint32_t height = 5;
    for (uint64_t pair = 0; pair < 400; pair++) {
        step_span span = {pair % 20, pair / 20};
        uint64_t next = span.begin;
        for (int tiles = 0; span.begin < span.end; tiles++) {
            tile_work work = step_span_take(&span, height);
            assert_int_equal(work.first_sample * height + work.tile.first_row, next);
            assert_true(tiles < 3 && work.tile.first_row + work.tile.row_count <= height);
            assert_true(work.sample_count == 1 || work.tile.row_count == height);
            next += (uint64_t)work.sample_count * work.tile.row_count;
        }
        assert_true(next == span.end || pair % 20 > pair / 20);
    }
}

static void a_level_of_the_pyramid_averages_the_pixels_that_have_samples(void **state) {
    (void)state;
    const film_pixel pixels[9] = {{{2}, 1}, {{8}, 2}, {{5}, 1}, {{0}, 0}, {{0}, 1},
                                  {{7}, 1}, {{0}, 0}, {{0}, 0}, {{9}, 3}};
    float out[4][3];
    for (uint32_t cell = 0; cell < 4; cell++) {
        film_level_resolve(&(film_level){pixels, 3, 3, 1, 3, 1}, 2, cell, (float *)out);
    }
    assert_memory_equal(out, ((float[4][3]){{2}, {6}, {0}, {3}}), sizeof out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libpng_reads_back_every_pixel),
        cmocka_unit_test(a_png_is_the_same_on_any_number_of_cores),
        cmocka_unit_test(a_png_that_cannot_be_written_leaves_nothing),
        cmocka_unit_test(npy_has_the_header_that_numpy_writes),
        cmocka_unit_test(films_add_up_and_pixels_without_samples_are_empty),
        cmocka_unit_test(held_files_resolve_as_their_sum_does),
        cmocka_unit_test(damage_shows_in_any_stretch_of_a_large_film),
        cmocka_unit_test(damaged_foreign_and_repeated_films_are_refused),
        cmocka_unit_test(the_tiles_of_a_span_are_its_steps_in_order),
        cmocka_unit_test(a_level_of_the_pyramid_averages_the_pixels_that_have_samples),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
