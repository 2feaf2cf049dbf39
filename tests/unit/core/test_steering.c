/* What lessons change in a render, and what they must not. */
#include "core/device/backend.h"
#include "tests/unit/core/scenes.h"

#define VIEW "`render`: {`width`: 64, `height`: 64, `bounces`: 6}, `camera`: {`from`: [0, 0, 1.9], `at`: [0, -0.5, 0]}"
#define BALL "{`type`: `sphere`, `center`: [%g, -1.4, -1], `radius`: 0.5, `material`: %s}"
/* It faces the wall beside it, so nearly all light has bounced off that patch. */
#define LAMP                                                                                                           \
    "{`type`: `quad`, `corner`: [1.2, 0.5, 0], `u`: [0, 0.5, 0], `v`: [0, 0, 0.5], "                                   \
    "`material`: {`color`: 0, `emission`: [90, 60, 30]}}"

enum {
    SIDE = 64,
    PIXELS = SIDE * SIDE,
    RUN = 16,
    QUARTERS = 4,
};

static kiln_error error;

typedef struct {
    device_scene *scene;
    job_view view;
} bench;

static bench bench_open(const char *objects) {
    bench self = {.view = scene_write(text_of("{" VIEW ", `objects`: [" LAMP ", %s]}", objects))};
    self.scene = scene_load();
    return self;
}

static bool go_on(void *context, const launch_report *launch) {
    *(uint64_t *)context += launch->paths;
    return true;
}

static void trace(device_render *render, tile_work work) {
    uint64_t paths = 0;
    assert_true(device_render_trace(render, &work, go_on, &paths, &error));
    assert_int_equal(paths, (uint64_t)SIDE * work.tile.row_count * work.sample_count);
}

typedef struct {
    double means[QUARTERS]; /* Of bands of the picture. */
    double variance;
} estimate;

static estimate measure(bench *self, bool steers, uint32_t seeds) {
    estimate result = {0};
    static double before[PIXELS];
    for (uint32_t seed = 0; seed < seeds; seed++) {
        self->view.render.seed = seed;
        device_render *render = device_render_begin(self->scene, &self->view, &error);
        render->has_learned = !steers;
        trace(render, (tile_work){{0, SIDE}, 0, RUN});
        assert_true((render->frame.steering.slots != NULL) == steers);
        for (int i = 0; i < PIXELS; i++) {
            const uint64_t *sums = render->film[i].sums;
            double value = (double)(sums[0] + sums[1] + sums[2]);
            result.means[i * QUARTERS / PIXELS] += value;
            result.variance += seed ? pow(value - before[i], 2) : 0;
            before[i] = value;
        }
        device_render_free(render);
    }
    return result;
}

static void steering_keeps_the_brightness(void **state) {
    (void)state;
    const char *rooms[] = {
        text_of("%s, " BALL ", " BALL, room("{`color`: [0.8, 0.6, 0.3]}"), -0.6, "{`type`: `glass`, `roughness`: 0.5}",
                0.6, "{`type`: `metal`, `roughness`: 0.6}"),
        text_of("%s, " BALL ", " BALL, room("{`type`: `pbr`, `color`: 0.7, `metallic`: 0.2, `roughness`: 0.7}"), -0.6,
                "{`type`: `fog`, `density`: 3}", 0.6, "{`type`: `pbr`, `metallic`: 0, `alpha`: 0.5}"),
    };
    for (size_t i = 0; i < COUNT(rooms); i++) {
        bench self = bench_open(rooms[i]);
        estimate plain = measure(&self, false, 8);
        estimate steered = measure(&self, true, 8);
        for (int band = 0; band < QUARTERS; band++) {
            assert_float_equal(steered.means[band] / plain.means[band], 1, 0.02);
        }
        scene_unload(self.scene);
    }
}

static void steering_lowers_the_noise_of_light_that_has_bounced(void **state) {
    (void)state;
    bench self = bench_open(room("{`color`: 0.7}"));
    double ratio = measure(&self, true, 4).variance / measure(&self, false, 4).variance;
    assert_true(ratio < 0.8);
    scene_unload(self.scene);
}

static bool stop(void *context, const launch_report *launch) {
    (void)context;
    assert_int_equal(launch->paths, 0);
    return false;
}

static void every_render_learns_the_same(void **state) {
    (void)state;
    bench self = bench_open(room("{`color`: 0.7}"));
    device_render *whole = device_render_begin(self.scene, &self.view, &error);
    trace(whole, (tile_work){{0, SIDE}, 0, 2 * RUN});

    self.view.render.samples = 2 * RUN;
    device_render *early = device_render_begin(self.scene, &self.view, &error);
    device_render *late = device_render_begin(self.scene, &self.view, &error);
    assert_true(device_render_trace(late, &(tile_work){{0, SIDE}, RUN, 1}, stop, NULL, &error));
    trace(late, (tile_work){{9, SIDE - 9}, RUN - 1, RUN + 1});
    trace(early, (tile_work){{0, SIDE}, 0, RUN - 1});
    trace(early, (tile_work){{0, 9}, RUN - 1, RUN + 1});
    for (int i = 0; i < PIXELS; i++) {
        film_pixel_add(&early->film[i], late->film[i]);
    }
    assert_memory_equal(early->film, whole->film, sizeof(film_pixel[PIXELS]));
    device_render_free(late);
    device_render_free(early);
    device_render_free(whole);
    scene_unload(self.scene);
}

static void an_open_scene_is_not_steered(void **state) {
    (void)state;
    bench self = bench_open("{`type`: `quad`, `corner`: [-9, -2, 9], `u`: [18, 0, 0], `v`: [0, 0, -18]}");
    device_render *render = device_render_begin(self.scene, &self.view, &error);
    trace(render, (tile_work){{0, SIDE}, RUN, 1});
    assert_true(render->has_learned);
    assert_null(render->frame.steering.slots);
    device_render_free(render);
    scene_unload(self.scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steering_keeps_the_brightness),
        cmocka_unit_test(steering_lowers_the_noise_of_light_that_has_bounced),
        cmocka_unit_test(every_render_learns_the_same),
        cmocka_unit_test(an_open_scene_is_not_steered),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
