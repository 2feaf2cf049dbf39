/* Whole paths on the CPU device, against answers that are worked out here without the kernel. */
#include "core/base/srgb.h"
#include "core/device/device.h"
#include "tests/unit/core/scenes.h"

#include <complex.h>
#include <stb_image_write.h>
#include <stdlib.h>

#define FLOOR "`type`: `quad`, `corner`: [-0.5, 0, 0.6], `u`: [1, 0, 0], `v`: [0, 0, -1]"
#define WHITE_SKY "`environment`: {`color`: 1}"
#define GLOW "`material`: {`color`: 0, `emission`: [3, 2, 1]}"
#define NOISE 0.004 /* What SAMPLES samples may leave, as a share. */

enum {
    SAMPLES = 1 << 17
};

static const rgb LIGHT = {3, 2, 1};
static const dvec3 ORIGIN = {0, 0, 0};

static bool go_on(void *context, const launch_report *launch) {
    (void)context;
    (void)launch;
    return true;
}

/* The radiance that comes to `from` from the direction of `at`, in the scene last written. */
static rgb radiance(dvec3 from, dvec3 at, uint32_t bounces, uint32_t samples) {
    job_view view = {.render = {.width = 1, .height = 1, .samples = samples, .bounces = bounces, .filter = FILTER_BOX},
                     .camera = {.has_from = true, .has_at = true, .from = from, .at = at, .up.y = 1, .fov = 1e-4}};
    kiln_error error;
    device_scene *scene = scene_load();
    device_render *render = device_render_begin(scene, &view, &error);
    assert_non_null(render);
    assert_true(device_render_trace(render, &(tile_work){{0, 1}, 0, samples}, go_on, NULL, &error));
    picture image;
    assert_true(device_render_resolve(render, 1, &image, &error));
    const float *pixel = image.pixels;
    rgb result = v3(pixel[0], pixel[1], pixel[2]);
    device_render_free(render);
    scene_unload(scene);
    return result;
}

/* Radiance is 1 from all sides: as an environment that only scattered rays find, or from walls that are sampled. */
static void write_furnace(const char *objects, bool walled) {
    scene_write(walled ? text_of("{`objects`: [%s, %s]}", objects, room("{`color`: 0, `emission`: 1}"))
                       : text_of("{`objects`: [%s], " WHITE_SKY "}", objects));
}

static void what_absorbs_nothing_vanishes_in_a_furnace(void **state) {
    (void)state;
    static const char *const materials[] = {"{`color`: 1}", "{`type`: `glass`}", "{`type`: `glass`, `ior`: 2.4}",
                                            "{`type`: `glass`, `ior`: 0.75}"};
    for (size_t i = 0; i < 2 * COUNT(materials); i++) {
        const char *of = materials[i / 2];
        write_furnace(text_of("{`type`: `sphere`, `radius`: 0.5, `center`: [0, 0.3, 0], `material`: %s}, "
                              "{`type`: `sphere`, `transform`: {`scale`: [0.3, 0.5, -0.6], `translate`: [0.9, 0, 0]}, "
                              "`material`: %s}, "
                              "{`type`: `box`, `min`: [-1, -1, -1], `max`: [1, -0.6, 1], `material`: %s}",
                              of, of, of),
                      i % 2);
        assert_color(of, radiance((dvec3){0.5, 1, 1.8}, (dvec3){0.35, 0.1, 0}, 1024, SAMPLES), v3_all(1), NOISE);
    }
}

static void radiance_inside_glass_is_greater_by_the_square_of_its_index(void **state) {
    (void)state;
    write_furnace("{`type`: `sphere`, `material`: {`type`: `glass`, `ior`: 1.5}}", false);
    assert_color("inside", radiance((dvec3){0.3, 0, 0}, (dvec3){0, 1, 0}, 64, SAMPLES), v3_all(2.25f), NOISE);
}

static double fresnel(double cosine, double complex eta) {
    double complex beyond = csqrt(1 - (1 - cosine * cosine) / (eta * eta));
    double s = cabs((cosine - eta * beyond) / (cosine + eta * beyond));
    double p = cabs((eta * cosine - beyond) / (eta * cosine + beyond));
    return (s * s + p * p) / 2;
}

static double smith(double cosine, double alpha) {
    return cosine > 0 ? 2 / (1 + sqrt(1 + alpha * alpha * (1 / (cosine * cosine) - 1))) : 0;
}

/* The radiance of a surface in a furnace, as a sum over facets (Walter et al. 2007, equations 35, 36 and 41). */
static float albedo(double view_angle, double alpha, double complex eta, bool transmits) {
    const int steps = 40000;
    double sum = 0;
    for (int i = 0; i < steps; i++) {
        /* Equal steps of GGX's projected area, bunched towards the steep facets. */
        double rest = (i + 0.5) / steps;
        double tilt = atan(alpha * sqrt(1 / (rest * rest) - 1));
        double cosine = cos(view_angle) * cos(tilt) + sin(view_angle) * sin(tilt) * cos(2.399963229728653 * i);
        if (cosine <= 0) {
            continue;
        }
        double reflectance = fresnel(cosine, eta);
        double leaving = reflectance * smith(2 * cosine * cos(tilt) - cos(view_angle), alpha);
        double n = creal(eta);
        if (transmits && 1 - cosine * cosine < n * n) {
            double down = cos(view_angle) / n - (cosine / n - sqrt(1 - (1 - cosine * cosine) / (n * n))) * cos(tilt);
            leaving += (1 - reflectance) * smith(down, alpha) / (n * n);
        }
        sum += 2 * rest * leaving * cosine / cos(tilt);
    }
    return (float)(sum / steps * smith(cos(view_angle), alpha) / cos(view_angle));
}

/* `side` is 1 for the front and -1 for the back, and `eta` holds each channel's relative index from there. */
static void assert_albedo(const char *keys, int side, const double complex eta[3], bool transmits) {
    static const double roughnesses[] = {0, 0.011, 0.3, 0.9};
    for (size_t i = 0; i < 2 * COUNT(roughnesses); i++) {
        double roughness = roughnesses[i / 2];
        write_furnace(text_of("{" FLOOR ", `material`: {%s, `roughness`: %g}}", keys, roughness), i % 2);
        for (int degrees = 20; degrees < 90; degrees += 55) {
            double angle = radians(degrees);
            double alpha = roughness * roughness;
            rgb expected = v3(albedo(angle, alpha, eta[0], transmits), albedo(angle, alpha, eta[1], transmits),
                              albedo(angle, alpha, eta[2], transmits));
            assert_color(text_of("%s, roughness %g, side %d, at %d, walls %zu", keys, roughness, side, degrees, i % 2),
                         radiance((dvec3){sin(angle), side * cos(angle), 0}, ORIGIN, 1, SAMPLES), expected, NOISE);
        }
    }
}

static void metals_have_their_albedo(void **state) {
    (void)state;
    /* A colour c stands for eta = 1 and k = 2 sqrt(c / (1 - c)). */
    assert_albedo("`type`: `metal`, `color`: [0.9, 0.5, 0.2]", 1, (double complex[]){1 + 6 * I, 1 + 2 * I, 1 + I},
                  false);
    assert_albedo("`type`: `metal`, `eta`: [0.2, 0.9, 3], `k`: [3.9, 2.4, 0]", -1,
                  (double complex[]){0.2 + 3.9 * I, 0.9 + 2.4 * I, 3}, false);
}

static void glass_has_its_albedo_from_both_sides(void **state) {
    (void)state;
    assert_albedo("`type`: `glass`", 1, (double complex[]){1.5, 1.5, 1.5}, true);
    assert_albedo("`type`: `glass`", -1, (double complex[]){1 / 1.5, 1 / 1.5, 1 / 1.5}, true);
}

static void a_glowing_room_adds_one_term_for_each_bounce(void **state) {
    (void)state;
    static const uint32_t bounces[] = {0, 1, 2, 5, 40};
    scene_write(text_of("{`objects`: [%s]}", room("{`color`: [0.7, 0.5, 0.1], `emission`: [3, 2, 1]}")));
    for (size_t i = 0; i < COUNT(bounces); i++) {
        float terms = (float)bounces[i] + 1;
        rgb series = v3((1 - powf(0.7f, terms)) / 0.3f, (1 - powf(0.5f, terms)) / 0.5f, (1 - powf(0.1f, terms)) / 0.9f);
        assert_color(text_of("%u bounces", bounces[i]), radiance(ORIGIN, (dvec3){1, 0.5, 2}, bounces[i], SAMPLES),
                     v3_mul(LIGHT, series), NOISE);
    }
    assert_color("from behind", radiance((dvec3){1, 1, 5}, ORIGIN, 5, 1024), v3_all(0), 0);
}

/* At the origin, on a floor that faces +Y. `objects` is empty, or starts with a comma. */
static void assert_irradiance(const char *objects, const char *keys, rgb expected) {
    scene_write(text_of("{`objects`: [{" FLOOR ", `material`: {`color`: [0.2, 0.5, 0.9]}}%s], %s}", objects, keys));
    assert_color(text_of("%.200s %s", objects, keys), radiance((dvec3){0.03, 0.02, 0.04}, ORIGIN, 1, SAMPLES),
                 v3_mul(expected, v3(0.2f / PI_F, 0.5f / PI_F, 0.9f / PI_F)), NOISE);
}

static void assert_glow(const char *objects, double projected_solid_angle) {
    assert_irradiance(text_of(", %s", objects), "`lights`: []", v3_scale(LIGHT, (float)projected_solid_angle));
}

/* Lambert's formula for the projected solid angle. */
static double polygon_angle(const dvec3 *corners, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        dvec3 a = dvec3_unit(corners[i]);
        dvec3 b = dvec3_unit(corners[(i + 1) % count]);
        sum += acos(dvec3_dot(a, b)) * dvec3_unit(dvec3_cross(a, b)).y;
    }
    return fabs(sum) / 2;
}

#define POINT "{`type`: `point`, `position`: [1, 2, -2], `intensity`: [3, 2, 1]}"
#define POINT_SHARE (2.0f / 27)
#define SUN "`type`: `sun`, `direction`: [-3, -4, 0], `irradiance`: [3, 2, 1]"
#define BALL "{`type`: `sphere`, `center`: [-2, 2, 1], `radius`: 1.5, " GLOW "}"
#define BALL_SHARE (PI_F / 6)

static void points_and_suns_give_their_irradiance(void **state) {
    (void)state;
    assert_irradiance("", "`lights`: [" POINT "]", v3_scale(LIGHT, POINT_SHARE));
    static const double angles[] = {0, 0.009, 0.011, 0.53, 100};
    for (size_t i = 0; i < COUNT(angles); i++) {
        assert_irradiance("", text_of("`lights`: [{" SUN ", `angle`: %g}]", angles[i]), v3_scale(LIGHT, 0.8f));
    }
    /* Half the sky, of which the floor hides a part. */
    assert_irradiance("", "`lights`: [{" SUN ", `angle`: 180}]", v3_scale(LIGHT, (1 + 0.8f) / 2));
    assert_irradiance(", {`type`: `sphere`, `center`: [0.75, 1.5, -0.75], `radius`: 1}",
                      "`lights`: [" POINT ", {" SUN "}]", v3_all(0));
}

static const char *under_the_floor(void) {
    return text_of("{`scale`: 0.01, `translate`: [%g, -3, 0]}", random_between(-9, 9));
}

static void flat_emitters_give_their_irradiance(void **state) {
    (void)state;
    assert_glow("{`type`: `quad`, `corner`: [-1, 1, 0], `u`: [2, 1, 0], `v`: [0.5, 0, 2], " GLOW "}",
                polygon_angle((dvec3[]){{-1, 1, 0}, {1, 2, 0}, {1.5, 2, 2}, {-0.5, 1, 2}}, 4));
    assert_glow("{`type`: `quad`, `corner`: [-1, 1, 0], `v`: [2, 1, 0], `u`: [0.5, 0, 2], " GLOW "}", 0);
    assert_glow("{`type`: `mesh`, `positions`: [-1, 1, -1, 2, 1.5, 0, 0, 0.7, 1], `indices`: [0, 1, 2], " GLOW "}",
                polygon_angle((dvec3[]){{-1, 1, -1}, {2, 1.5, 0}, {0, 0.7, 1}}, 3));

    write_cube_mesh(false);
    const char *cube =
        "{`type`: `mesh`, `file`: `mesh`, `transform`: {`scale`: [-1, 0.5, 2], `translate`: [0.5, 2, 0]}, " GLOW "}";
    double underside = polygon_angle((dvec3[]){{-0.5, 1.5, -2}, {1.5, 1.5, -2}, {1.5, 1.5, 2}, {-0.5, 1.5, 2}}, 4);
    assert_glow(cube, underside);
    assert_glow(text_of("%s, %s", cube, crowd_of_meshes(under_the_floor)), underside);
}

static void spheres_and_ellipsoids_give_their_irradiance(void **state) {
    (void)state;
    assert_glow(BALL, BALL_SHARE);
    assert_glow("{`type`: `sphere`, `center`: [0, 1000, 0], `radius`: 0.1, " GLOW "}", M_PI * 1e-8);
    assert_glow("{`type`: `sphere`, `radius`: 5, " GLOW "}", 0);
    /* With semi-axes a, b and c at the height h: pi a c / sqrt((h^2 - b^2 + a^2) (h^2 - b^2 + c^2)). */
    assert_glow("{`type`: `sphere`, " GLOW
                ", `transform`: {`scale`: [-2, 1, 0.5], `rotate`: [0, 30, 0], `translate`: [0, 2, 0]}}",
                M_PI / sqrt(7 * 3.25));
}

/* A shadow ray must clear both the tilted floor and the light itself. */
static void irradiance_is_the_same_for_a_small_or_a_distant_scene(void **state) {
    (void)state;
    const struct {
        const char *shape;
        double projected_solid_angle;
    } lamps[] = {
        {"`type`: `sphere`, `center`: [-2, 2, 1], `radius`: 1.5", BALL_SHARE},
        {"`type`: `sphere`, `transform`: {`scale`: [2, 1, 0.5], `translate`: [0, 2, 0]}", M_PI / sqrt(7 * 3.25)},
        {"`type`: `box`, `min`: [-1, 1, -1], `max`: [1, 2, 1]",
         polygon_angle((dvec3[]){{-1, 1, -1}, {1, 1, -1}, {1, 1, 1}, {-1, 1, 1}}, 4)},
    };
    for (size_t i = 0; i < 4 * COUNT(lamps); i++) {
        double unit = i & 1 ? 1e-3 : 1;
        double away = i & 2 ? 10000.3 : 0;
        dvec3 center = {away, away, away};
        affine moved = affine_from_parts((dvec3){unit, unit, unit}, (dvec3){10, 20, 30}, center);
        const char *placed = text_of("`instances`: [{`scale`: %g, `rotate`: [10, 20, 30], `translate`: [%g, %g, %g]}]",
                                     unit, away, away, away);
        scene_write(text_of("{`objects`: [{" FLOOR ", `material`: {`color`: 1}, %s}, {%s, " GLOW ", %s}]}", placed,
                            lamps[i / 4].shape, placed));
        assert_color(text_of("%s, %s", lamps[i / 4].shape, placed),
                     radiance(affine_point(&moved, (dvec3){0.3, 0.2, 0.4}), center, 1, SAMPLES),
                     v3_scale(LIGHT, (float)(lamps[i / 4].projected_solid_angle / M_PI)), NOISE);
    }
}

static void environments_give_their_irradiance(void **state) {
    (void)state;
    assert_irradiance("", "`environment`: {`color`: [3, 2, 1], `strength`: 2}", v3_scale(LIGHT, 2 * PI_F));
    /* The cosine-weighted mean of y is 2/3, which is 5/6 of the way up. */
    assert_irradiance("", "`environment`: {`gradient`: [[6, 0, 3], [0, 6, 3]]}", v3_scale(v3(1, 5, 3), PI_F));
}

static void lights_of_every_kind_add_up(void **state) {
    (void)state;
    /* The ball hides its share of the sky. */
    assert_irradiance(", " BALL, "`lights`: [" POINT ", {" SUN "}, {" SUN ", `angle`: 20}], " WHITE_SKY,
                      v3_step(v3_all(PI_F - BALL_SHARE), LIGHT, BALL_SHARE + POINT_SHARE + 2 * 0.8f));
}

/* The cosine-weighted mean about `normal` of a panorama that is turned about +Y. */
static rgb panorama_mean(const rgb *pixels, int width, int height, double degrees, dvec3 normal) {
    const int steps = 32; /* For each pixel. */
    dvec3 sum = {0};
    for (int i = 0; i < width * steps * height * steps; i++) {
        div_t place = div(i, width * steps);
        double x = (place.rem + 0.5) / steps;
        double y = (place.quot + 0.5) / steps;
        double longitude = 2 * M_PI * (x / width - 0.5) - radians(degrees);
        double sine = sin(M_PI * y / height);
        dvec3 direction = {sine * cos(longitude), cos(M_PI * y / height), sine * sin(longitude)};
        int left = (int)(x + width - 0.5) % width;
        const rgb *upper = &pixels[(size_t)fmax(y - 0.5, 0) * width];
        const rgb *lower = &pixels[(size_t)fmin(y + 0.5, height - 1) * width];
        float across = (float)fmod(x + 0.5, 1);
        rgb color = v3_mix(v3_mix(upper[left], upper[(left + 1) % width], across),
                           v3_mix(lower[left], lower[(left + 1) % width], across), (float)fmod(y + 0.5, 1));
        sum = dvec3_add(sum, dvec3_scale(dvec3_from(color), sine * fmax(dvec3_dot(direction, normal), 0)));
    }
    return vec3_from(dvec3_scale(sum, 2 * M_PI / (width * steps * height * steps)));
}

static void image_environments_give_their_irradiance(void **state) {
    (void)state;
    static const int cases[][3] = {{1, 1, 0}, {7, 3, 0}, {13, 9, 70}, {16, 8, -500}};
    static const dvec3 normals[] = {{0.6, 0, 0.8}, {0, -1, 0}, {-0.48, 0.6, 0.64}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        rgb *pixels = write_sky_image(cases[i][0], cases[i][1]);
        /* The sun takes a share of the light samples, and lights only the last normal. */
        scene_write(text_of("{`objects`: [{`type`: `sphere`, `material`: {`color`: 1}}], `lights`: [{`type`: `sun`, "
                            "`direction`: [1, 0, 0], `irradiance`: 2}], "
                            "`environment`: {`image`: `image`, `rotate`: %d, `strength`: 0.5}}",
                            cases[i][2]));
        for (const dvec3 *normal = normals; normal < normals + COUNT(normals); normal++) {
            rgb sky = panorama_mean(pixels, cases[i][0], cases[i][1], cases[i][2], *normal);
            assert_color(text_of("%d x %d", cases[i][0], cases[i][1]),
                         radiance(dvec3_scale(*normal, 2), ORIGIN, 1, SAMPLES),
                         v3_step(v3_all((float)(2 * fmax(-normal->x, 0) / M_PI)), sky, 0.5f), NOISE);
        }
        free(pixels);
    }
}

/* A face as seen from outside: its lower left corner and its edges. One with no edges is the unit sphere. */
typedef struct {
    const char *shape;
    dvec3 corner, right, up;
} textured_face;

static rgb color_at(const textured_face *face, double u, double v) {
    dvec3 point = dvec3_add(face->corner, dvec3_add(dvec3_scale(face->right, u), dvec3_scale(face->up, v)));
    dvec3 normal = dvec3_cross(face->right, face->up);
    if (dvec3_length(normal) == 0) {
        /* The middle of the picture faces +X, and reads from left to right. */
        point = normal = (dvec3){-sin(M_PI * v) * cos(2 * M_PI * u), -cos(M_PI * v), sin(M_PI * v) * sin(2 * M_PI * u)};
    }
    return radiance(dvec3_add(point, normal), point, 1, 4);
}

static void textures_lie_the_right_way_up(void **state) {
    (void)state;
#define BOX "`type`: `box`, `min`: [0, 0, 0], `max`: [1, 2, 3]"
#define PANEL "`type`: `mesh`, `positions`: [0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0], `indices`: [0, 1, 2, 2, 3, 0], "
    static const textured_face faces[] = {
        {FLOOR, {-0.5, 0, 0.6}, {1, 0, 0}, {0, 0, -1}},
        {FLOOR ", `transform`: {`scale`: [-1, 1, 1]}", {0.5, 0, 0.6}, {-1, 0, 0}, {0, 0, -1}},
        {BOX, {0, 0, 3}, {1, 0, 0}, {0, 2, 0}},
        {BOX, {1, 0, 0}, {-1, 0, 0}, {0, 2, 0}},
        {BOX, {1, 0, 3}, {0, 0, -3}, {0, 2, 0}},
        {BOX, {0, 0, 0}, {0, 0, 3}, {0, 2, 0}},
        {BOX, {0, 2, 3}, {1, 0, 0}, {0, 0, -3}},
        {BOX, {0, 0, 0}, {1, 0, 0}, {0, 0, 3}},
        {.shape = "`type`: `sphere`"},
        {PANEL "`uvs`: [0, 1, 0, 0, 1, 0, 1, 1]", {1, 0, 0}, {0, 1, 0}, {-1, 0, 0}},
        {PANEL "`uvs`: [-2, -1, 0, -1, 0, 1, -2, 1]", {0, 0, 0}, {0.5, 0, 0}, {0, 0.5, 0}},
    };
    uint8_t texels[2][4][3];
    for (size_t i = 0; i < sizeof texels; i++) {
        ((uint8_t *)texels)[i] = (uint8_t)(140 + 5 * (i * 7 % 24));
    }
    assert_true(stbi_write_png("image", 4, 2, 3, texels, 0));
    float linear[256];
    srgb_fill_table(linear);
    for (size_t i = 0; i < 2 * COUNT(faces); i++) {
        const textured_face *face = &faces[i / 2];
        const char *color = i % 2 ? "{`checker`: [0.9, 0.4], `scale`: 2}" : "{`image`: `image`}";
        write_furnace(text_of("{%s, `material`: {`color`: %s}}", face->shape, color), false);
        for (int cell = 0; cell < 8; cell++) {
            int column = cell % 4;
            int from_bottom = cell / 4;
            const uint8_t *texel = texels[1 - from_bottom][column];
            rgb square = v3_all(column / 2 == from_bottom ? 0.9f : 0.4f);
            assert_color(text_of("face %zu, %s, cell %d", i / 2, color, cell),
                         color_at(face, (column + 0.5) / 4, (from_bottom + 0.5) / 2),
                         i % 2 ? square : v3(linear[texel[0]], linear[texel[1]], linear[texel[2]]), 1e-3);
        }
    }
}

static void a_texture_turns_with_its_sphere(void **state) {
    (void)state;
    write_furnace("{`type`: `sphere`, `material`: {`color`: {`checker`: [0.9, 0.4]}}, "
                  "`transform`: {`rotate`: [0, 180, 0]}}",
                  false);
    assert_color("turned", color_at(&(textured_face){0}, 0.25, 0.25), v3_all(0.4f), 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_absorbs_nothing_vanishes_in_a_furnace),
        cmocka_unit_test(radiance_inside_glass_is_greater_by_the_square_of_its_index),
        cmocka_unit_test(metals_have_their_albedo),
        cmocka_unit_test(glass_has_its_albedo_from_both_sides),
        cmocka_unit_test(a_glowing_room_adds_one_term_for_each_bounce),
        cmocka_unit_test(points_and_suns_give_their_irradiance),
        cmocka_unit_test(flat_emitters_give_their_irradiance),
        cmocka_unit_test(spheres_and_ellipsoids_give_their_irradiance),
        cmocka_unit_test(irradiance_is_the_same_for_a_small_or_a_distant_scene),
        cmocka_unit_test(environments_give_their_irradiance),
        cmocka_unit_test(image_environments_give_their_irradiance),
        cmocka_unit_test(lights_of_every_kind_add_up),
        cmocka_unit_test(textures_lie_the_right_way_up),
        cmocka_unit_test(a_texture_turns_with_its_sphere),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
