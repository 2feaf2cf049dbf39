/* Paths that are shaded in SIMD lanes, against the same paths shaded one at a time. */
#include "core/device/cpu/groups.h"
#include "core/device/cpu/paths.h"
#include "core/device/lessons.h"
#include "tests/unit/core/scenes.h"

#include <stdlib.h>

static bool carry_on(void *context, const launch_report *launch) {
    (void)context;
    (void)launch;
    return true;
}

/* Returns the film, to be freed. */
static film_pixel *trace(device_render *render, cpu_work_body *build, const frame_view *frame) {
    device_render own = *render;
    own.frame = *frame;
    own.film = calloc(render->pixel_count, sizeof *own.film);
    assert_non_null(own.film);
    pixel_work work = {frame, NULL, 0, render->pixel_count, 0, render->view.render.samples};
    cpu_work_run(&(cpu_work){work.count, 1, work.sample_count, 1, build, &(path_job){&own, &work}}, carry_on, NULL);
    return own.film;
}

static void assert_build_agrees(device_render *render, cpu_work_body *build) {
    frame_view singly = render->frame;
    singly.features |= FEATURE_MATERIALS;
    assert_true(groups_can_trace(&render->frame) && !groups_can_trace(&singly));
    film_pixel *expected = trace(render, build, &singly);
    film_pixel *found = trace(render, build, &render->frame);
    size_t lit = 0, wrong = 0;
    for (size_t i = 0; i < render->pixel_count; i++) {
        lit += expected[i].sums[0] > 0;
        wrong += memcmp(&expected[i], &found[i], sizeof *found) != 0;
    }
    assert_true(lit > render->pixel_count / 4);
    assert_int_equal(wrong, 0);
    free(expected);
    free(found);
}

static void assert_groups_agree(const char *settings, const char *rest, bool is_steered) {
    job_view view =
        scene_write(text_of("{`render`: {`width`: 72, `height`: 64, `samples`: 3, %s}, %s}", settings, rest));
    device_scene *scene = scene_load();
    kiln_error error;
    device_render *render = device_render_begin(scene, &view, &error);
    assert_true(render && lessons_take(render, carry_on, NULL, &error));
    assert_int_equal(render->frame.steering.slots != NULL, is_steered);
    assert_build_agrees(render, paths_trace_plain);
#ifdef __x86_64__
    if (RUNS_AVX2) {
        assert_build_agrees(render, paths_trace_avx2);
    }
    if (RUNS_AVX512) {
        assert_build_agrees(render, paths_trace_avx512);
    }
#endif
    device_render_free(render);
    scene_unload(scene);
}

static const char *scattered(void) {
    vec3 place = random_in_cube();
    return text_of("{`scale`: %g, `rotate`: [%g, 20, 0], `translate`: [%g, %g, %g]}", random_between(0.1f, 0.3f),
                   random_between(0, 90), place.x, place.y, place.z);
}

#define BOX "`type`: `box`, `min`: [-0.7, -0.7, -0.7], `max`: [0.7, 0.7, 0.7]"
#define SPHERE "`type`: `sphere`, `center`: [0, 0, 0], `radius`: 0.8"
#define EGG SPHERE ", `transform`: {`scale`: [1, 1.5, 1]}"
#define MESH "`type`: `mesh`, `file`: `mesh`, `smooth`: true"
#define CAMERA "`from`: [0.2, 0.4, 1.9], `at`: [0, 0, 0]"
#define GLOW "{`type`: `diffuse`, `color`: 0.5, `emission`: [3, 2, 1]}"

/* Each of these shapes, in each kind of material. */
static const char *assortment(const char *const *shapes, size_t count, const char *extra_material) {
    const char *materials[] = {"{`type`: `diffuse`, `color`: [0.8, 0.6, 0.4]}",
                               "{`type`: `diffuse`, `color`: {`checker`: [0.8, 0.2], `scale`: 4}}",
                               "{`type`: `diffuse`, `color`: {`image`: `image`}}",
                               "{`type`: `metal`, `color`: [0.9, 0.7, 0.3], `roughness`: 0.4}",
                               "{`type`: `metal`, `eta`: [2.8, 2.1, 1.9], `k`: [3, 2, 1.6], `roughness`: 0}",
                               "{`type`: `glass`, `roughness`: 0.3}",
                               "{`type`: `glass`}",
                               extra_material};
    const char *objects = "";
    for (size_t i = 0; i < count * COUNT(materials); i++) {
        bool lacks_uvs = strstr(shapes[i % count], "mesh") && strstr(materials[i / count], "`color`: {");
        objects = text_of("%s%s{%s, `material`: %s, `instances`: [%s]}", objects, i ? ", " : "", shapes[i % count],
                          materials[lacks_uvs ? 0 : i / count], text_list(2, scattered));
    }
    return objects;
}

static int write_files(void **state) {
    int status = scratch_folder_enter(state);
    write_cube_mesh(true);
    free(write_sky_image(13, 6));
    return status;
}

static void spheres_under_a_gradient_agree(void **state) {
    (void)state;
    assert_groups_agree("`bounces`: 20, `filter`: `box`",
                        text_of("`camera`: {" CAMERA
                                ", `aperture`: 0.1}, `environment`: {`gradient`: [1, 0.3]}, `objects`: [%s]",
                                assortment((const char *[]){SPHERE}, 1, "{`type`: `diffuse`}")),
                        false);
}

static void every_kind_of_light_agrees(void **state) {
    (void)state;
    assert_groups_agree("`bounces`: 2, `transparent`: true",
                        text_of("`camera`: {" CAMERA
                                ", `orthographic`: 2}, `environment`: {`image`: `image`, `rotate`: 20}, `lights`: ["
                                "{`type`: `sun`, `direction`: [1, -2, -1], `irradiance`: 4, `angle`: 20}, "
                                "{`type`: `sun`, `direction`: [-1, -1, -1], `irradiance`: 4}, "
                                "{`type`: `point`, `position`: [1, 1, 1], `intensity`: 4}], `objects`: [%s]",
                                assortment((const char *[]){SPHERE, EGG, BOX, MESH}, 4, GLOW)),
                        false);
}

static void steered_paths_agree(void **state) {
    (void)state;
    assert_groups_agree("`bounces`: 12",
                        text_of("`camera`: {" CAMERA "}, `objects`: [%s, %s]",
                                room("{`type`: `diffuse`, `color`: 0.8}"),
                                assortment((const char *[]){BOX, MESH}, 2, GLOW)),
                        true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spheres_under_a_gradient_agree),
        cmocka_unit_test(every_kind_of_light_agrees),
        cmocka_unit_test(steered_paths_agree),
    };
    return cmocka_run_group_tests(tests, write_files, scratch_folder_leave);
}
