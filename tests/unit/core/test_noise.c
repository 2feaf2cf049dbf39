/* Adaptive sampling on the CPU device. tests/gpu/primitives.cu has the GPU's pyramid and compaction. */
#include "core/device/cpu/noise.h"
#include "core/device/device.h"
#include "core/kernel/sampler.h"
#include "tests/unit/core/scenes.h"

#include <stdlib.h>

enum {
    WIDTH = 37,
    HEIGHT = 21,
    SAMPLES = 96,
    STEPS = HEIGHT * SAMPLES,
};

static kiln_error error;

static void rounds_are_aligned_powers_of_two(void **state) {
    (void)state;
    unsigned rounds = 0;
    for (uint32_t start = 0; start < LIMIT_SAMPLES; start = round_end(start), rounds++) {
        uint32_t size = round_end(start) - start;
        assert_true(size >= NOISE_FIRST_ROUND && (size & (size - 1)) == 0 && start % size == 0);
        assert_int_equal(round_end(start + size - 1), start + size);
    }
    assert_int_equal(rounds, 36);
}

/* Each pixel's second round moves its mean from 0 to 0.1 or leaves it, so that its cell has a variance of 4 or 0. */
static void check_pyramid_and_list(uint32_t width, uint32_t height) {
    size_t count = (size_t)width * height;
    film_pixel *sums = calloc(count, sizeof *sums);
    noise_map map = {sums, calloc(count, sizeof(noise_pixel)), {0}, width, height, 0.1f, 0.05f};
    for (int level = 0; level < NOISE_LEVELS; level++) {
        map.levels[level] = calloc((size_t)CELLS_ALONG(width, level) * CELLS_ALONG(height, level), sizeof(noise_cell));
    }
    for (uint32_t i = 0; i < count; i++) {
        uint64_t sum = hash_bits(i) % 200 ? 0 : NOISE_LEAST_SAMPLES;
        sums[i] = (film_pixel){{sum, sum, sum}, NOISE_LEAST_SAMPLES};
        map.pixels[i].samples = 6;
    }
    noise_decide_all(&map);
    for (int level = 0; level < NOISE_LEVELS; level++) {
        size_t columns = (width + (1u << level) - 1) >> level;
        size_t cells = columns * ((height + (1u << level) - 1) >> level);
        noise_cell *expected = calloc(cells, sizeof *expected);
        for (size_t i = 0; i < count; i++) {
            noise_cell *cell = &expected[(i / width >> level) * columns + (i % width >> level)];
            *cell = (noise_cell){cell->variance + (sums[i].sums[0] ? 4 : 0), cell->pixels + 1};
        }
        for (size_t i = 0; i < cells; i++) {
            assert_true(map.levels[level][i].pixels == expected[i].pixels);
            assert_true(fabsf(map.levels[level][i].variance - expected[i].variance) < 1e-3f);
        }
        free(expected);
        free(map.levels[level]);
    }
    uint32_t *list = calloc(count, sizeof *list);
    uint32_t listed = noise_list_unfinished(map.pixels, 1, (uint32_t)count - 1, list);
    uint32_t found = 0;
    for (uint32_t i = 1; i < count; i++) {
        assert_false(sums[i].sums[0] && map.pixels[i].rests);
        if (!map.pixels[i].rests) {
            assert_int_equal(list[found++], i);
        }
    }
    assert_int_equal(listed, found);
    assert_true(count < 10000 || (listed > count / 100 && listed < count / 2));
    free(list);
    free(map.pixels);
    free(sums);
}

static void the_pyramid_and_the_list_match_plain_loops(void **state) {
    (void)state;
    const uint32_t sizes[][2] = {{1, 1}, {2, 1}, {128, 1}, {1, 129}, {130, 1}, {3, 3}, {127, 129}, {641, 479}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        check_pyramid_and_list(sizes[i][0], sizes[i][1]);
    }
}

typedef struct {
    device_scene *scene;
    job_view view;
    uint64_t paths, skipped_paths;
} bench;

static bench bench_open(void) {
    bench self = {.view = scene_write("{`camera`: {`from`: [0, 1, 6], `at`: [0, 1.5, 0]}, `objects`: ["
                                      "{`type`: `sphere`, `center`: [-1, 0, 0], `radius`: 0.7},"
                                      "{`type`: `box`, `min`: [-2, -1, -1], `max`: [0, -0.7, 1]}]}")};
    self.view.render =
        (render_settings){.width = WIDTH, .height = HEIGHT, .samples = SAMPLES, .bounces = 4, .noise = 0.03};
    self.scene = scene_load();
    return self;
}

static bool count_paths(void *context, const launch_report *launch) {
    bench *self = context;
    self->paths += launch->paths;
    self->skipped_paths += launch->skipped_paths;
    return true;
}

static film empty_film(void) {
    film result = {.label = {.width = WIDTH, .height = HEIGHT}};
    assert_true(film_allocate(&result, &error));
    return result;
}

/* As a seat would: the first takes the earlier film over, and any other joins it. */
static void trace_to_file(bench *self, const film *earlier, bool is_first, step_span steps, const char *path) {
    device_render *render = device_render_begin(self->scene, &self->view, &error);
    film traced = {.label = {.width = WIDTH, .height = HEIGHT, .unit = device_scene_film_unit(self->scene)}};
    assert_true((is_first ? device_render_write : device_render_join)(render, earlier, &error));
    assert_true(!is_first || span_list_add_all(&traced.steps, &earlier->steps, &error));
    assert_true(span_list_add(&traced.steps, steps, &error));
    while (steps.begin < steps.end) {
        tile_work work = step_span_take(&steps, HEIGHT);
        assert_true(device_render_trace(render, &work, count_paths, self, &error));
    }
    assert_true(device_render_read(render, &traced, &error) && film_write(&traced, path, false, &error));
    film_free(&traced);
    device_render_free(render);
}

static void reload(film *total, const char *path, const char *other_path) {
    film_free(total);
    *total = empty_film();
    assert_true(film_add_file(total, path, &error) && (!other_path || film_add_file(total, other_path, &error)));
}

static film trace_at_once(bench *self) {
    film total = empty_film();
    trace_to_file(self, &total, true, (step_span){0, STEPS}, "whole");
    reload(&total, "whole", NULL);
    return total;
}

static void the_sky_rests_and_every_path_is_accounted_for(void **state) {
    (void)state;
    bench self = bench_open();
    film total = trace_at_once(&self);
    uint64_t samples = 0;
    uint32_t most = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        uint32_t own = (uint32_t)total.pixels[i].counts;
        samples += own;
        most = own > most ? own : most;
    }
    assert_int_equal(total.pixels[WIDTH - 1].counts, NOISE_LEAST_SAMPLES);
    assert_int_equal(most, SAMPLES);
    assert_int_equal(self.paths, samples);
    assert_int_equal(self.paths + self.skipped_paths, WIDTH * STEPS);
    assert_int_equal(total.label.course.skipped_paths, self.skipped_paths);
    film_free(&total);
    scene_unload(self.scene);
}

static void stopping_anywhere_and_going_on_gives_the_same_film(void **state) {
    (void)state;
    bench self = bench_open();
    film whole = trace_at_once(&self);
    const uint64_t strides[] = {17, (uint64_t)4 * HEIGHT, 500};
    for (size_t i = 0; i < COUNT(strides); i++) {
        film total = empty_film();
        for (uint64_t step = 0; step < STEPS; step += strides[i]) {
            trace_to_file(&self, &total, true, (step_span){step, step + strides[i] < STEPS ? step + strides[i] : STEPS},
                          "a");
            reload(&total, "a", NULL);
        }
        assert_memory_equal(total.pixels, whole.pixels, sizeof(film_pixel[WIDTH * HEIGHT]));
        film_free(&total);
    }
    film_free(&whole);
    scene_unload(self.scene);
}

static void two_renders_that_share_each_round_give_the_same_film(void **state) {
    (void)state;
    bench self = bench_open();
    film whole = trace_at_once(&self);
    film total = empty_film();
    for (uint64_t sample = 0; sample < SAMPLES; sample = round_end(sample)) {
        uint64_t middle = sample * HEIGHT + 30;
        trace_to_file(&self, &total, true, (step_span){sample * HEIGHT, middle}, "a");
        trace_to_file(&self, &total, false, (step_span){middle, (uint64_t)round_end(sample) * HEIGHT}, "b");
        reload(&total, sample % 8 ? "a" : "b", sample % 8 ? "b" : "a");
    }
    assert_memory_equal(total.pixels, whole.pixels, sizeof(film_pixel[WIDTH * HEIGHT]));
    assert_int_equal(total.label.course.skipped_paths, whole.label.course.skipped_paths);
    film_free(&total);
    film_free(&whole);
    scene_unload(self.scene);
}

static void a_round_out_of_turn_is_refused(void **state) {
    (void)state;
    bench self = bench_open();
    device_render *render = device_render_begin(self.scene, &self.view, &error);
    assert_false(device_render_trace(render, &(tile_work){{0, HEIGHT}, 9, 1}, count_paths, &self, &error));
    assert_int_equal(self.paths, 0);
    device_render_free(render);
    scene_unload(self.scene);
}

static void time_that_is_up_leaves_whole_samples_and_stays_up(void **state) {
    (void)state;
    bench self = bench_open();
    self.view.render.seconds = 1e-9;
    film total = empty_film();
    for (uint64_t step = 0; step < (uint64_t)5 * HEIGHT; step += 8) {
        trace_to_file(&self, &total, true, (step_span){step, step + 8}, "a");
        reload(&total, "a", NULL);
    }
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        assert_int_equal((uint32_t)total.pixels[i].counts, 1);
    }
    film_free(&total);
    scene_unload(self.scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_are_aligned_powers_of_two),
        cmocka_unit_test(the_pyramid_and_the_list_match_plain_loops),
        cmocka_unit_test(the_sky_rests_and_every_path_is_accounted_for),
        cmocka_unit_test(stopping_anywhere_and_going_on_gives_the_same_film),
        cmocka_unit_test(two_renders_that_share_each_round_give_the_same_film),
        cmocka_unit_test(a_round_out_of_turn_is_refused),
        cmocka_unit_test(time_that_is_up_leaves_whole_samples_and_stays_up),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
