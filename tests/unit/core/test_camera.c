/* Where camera rays go: the pixel filters and the lens. */
#include "core/device/framing.h"
#include "tests/unit/core/scenes.h"

/* Ten pixels high at 90 degrees, so a pixel is 1 wide on the plane z = -5, which is in focus. */
#define VIEW "`from`: [0, 0, 0], `at`: [0, 0, -1], `fov`: 90, `focus`: 5"
#define PIXEL (2 * 7 + 5)
#define PIXEL_X 2
#define PIXEL_Y 2.5f

static frame_view frame_of(const char *filter, double aperture) {
    job_view view = scene_write(text_of("{`objects`: [], `camera`: {" VIEW ", `aperture`: %g}, "
                                        "`render`: {`width`: 7, `height`: 10, `filter`: `%s`}}",
                                        aperture, filter));
    return frame_view_of(&(scene_summary){.constants.film_unit = 1}, &view);
}

static ray random_ray(const frame_view *frame) {
    vec2 first = random_in_square();
    return frame_camera_ray(frame, PIXEL, (sample_set){first, random_in_square()}, 0);
}

/* The unit square spans four pixels around the pixel's centre. */
static bool draw_in_focus(void *frame, vec2 *out) {
    ray r = random_ray(frame);
    assert_near("a direction's length", v3_length(r.direction), 1, 1e-6);
    vec3 point = v3_step(r.origin, r.direction, -5 / r.direction.z);
    *out = v2((point.x - PIXEL_X) / 4 + 0.5f, (point.y - PIXEL_Y) / 4 + 0.5f);
    return true;
}

static double box_density(void *frame, vec2 point) {
    (void)frame;
    return max_f(fabsf(point.x - 0.5f), fabsf(point.y - 0.5f)) < 0.125f ? 16 : 0;
}

static double gaussian_density(void *frame, vec2 point) {
    (void)frame;
    double sigmas = 8 * hypot(point.x - 0.5, point.y - 0.5);
    return sigmas < 4 ? 64 * exp(-sigmas * sigmas / 2) / (2 * M_PI * (1 - exp(-8))) : 0;
}

static void filters_have_their_shape_in_the_plane_of_focus(void **state) {
    (void)state;
    for (int aperture = 0; aperture < 2; aperture++) {
        frame_view frame = frame_of("box", aperture);
        assert_square_distribution("box", (square_distribution){draw_in_focus, box_density, &frame});
        frame = frame_of("gaussian", aperture);
        assert_square_distribution("gaussian", (square_distribution){draw_in_focus, gaussian_density, &frame});
    }
}

static void a_models_camera_is_never_cropped(void **state) {
    (void)state;
    const scene_summary scene = {
        .has_camera = true,
        .camera = {.has_from = true, .has_at = true, .aspect = 2, .at.z = -1, .up.y = 1, .fov = 90, .zoom = 1}};
    const job_view wide = {.render = {.width = 60, .height = 10}}, tall = {.render = {.width = 40, .height = 90}};
    assert_near("the focal length", camera_facts_of(&scene, &wide).intrinsics[0], 5, 1e-9);
    assert_near("the focal length", camera_facts_of(&scene, &tall).intrinsics[0], 10, 1e-9);
}

static bool draw_on_lens(void *frame, vec2 *out) {
    vec3 origin = random_ray(frame).origin;
    assert_near("the lens's plane", origin.z, 0, 1e-7);
    *out = v2(origin.x + 0.5f, origin.y + 0.5f);
    return true;
}

static double lens_density(void *frame, vec2 point) {
    (void)frame;
    return hypot(point.x - 0.5, point.y - 0.5) < 0.4 ? 1 / (M_PI * 0.4 * 0.4) : 0;
}

static void the_lens_is_an_even_disk(void **state) {
    (void)state;
    frame_view frame = frame_of("box", 0.8);
    assert_square_distribution("lens", (square_distribution){draw_on_lens, lens_density, &frame});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_models_camera_is_never_cropped),
        cmocka_unit_test(filters_have_their_shape_in_the_plane_of_focus),
        cmocka_unit_test(the_lens_is_an_even_disk),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
