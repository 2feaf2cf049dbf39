/* What lights_draw gives, against what a scattered ray in the same direction is told. Multiple importance sampling is
 * unbiased only if the two agree. */
#include "core/kernel/lights.h"
#include "tests/unit/core/scenes.h"

#include <stdlib.h>

#define GLOW "`material`: {`emission`: [3, 2, 1]}"
#define QUAD "{`type`: `quad`, `corner`: [-1, 1, -0.5], `u`: [2, 0.5, 0], `v`: [0.4, 0, 1.5], " GLOW "}"
#define TURNED "`rotate`: [40, 25, 50], `translate`: [0.3, 2.2, -0.2]"

static const vec3 UP = {0, 1, 0};

typedef struct {
    test_scene scene;
    receiver at;
    int mismatches; /* Draws that a scattered ray does not confirm. */
} lit_point;

typedef struct {
    rgb radiance;
    float pdf;
} found_light;

static found_light find_light(const lit_point *lit, vec3 direction) {
    const scene_view *scene = &lit->scene.view;
    ray r = {lit->at.position, direction};
    ray_hit hit = rays_closest(lit->scene.rays, r, INFINITY, 0);
    if (hit.primitive != NO_INDEX) {
        surface at = surface_at(scene, FEATURE_ALL, r, hit);
        if (at.light == NO_INDEX || v3_dot(at.normal, direction) >= 0) {
            return (found_light){0};
        }
        float pdf = lights_emitter_pdf(scene, FEATURE_ALL, &lit->at, at.light, direction, hit.t);
        assert_true(pdf > 0 || v3_dot(lit->at.normal, direction) < 0);
        return (found_light){scene->materials[at.material].emission, pdf};
    }
    if (!scene->constants.sun_count) {
        sky_sample sky = sky_evaluate(scene, direction);
        return (found_light){sky.radiance, sky.pdf_solid_angle * scene->constants.sky.chance};
    }
    /* A sun's pdf shows in the power heuristic's share for a ray whose own is 1. */
    rgb whole = lights_beyond(scene, FEATURE_ALL, direction, 0);
    return (found_light){whole, sqrt_or_zero(whole.x / lights_beyond(scene, FEATURE_ALL, direction, 1).x - 1)};
}

static bool is_shadowed(const lit_point *lit, const light_sample *light) {
    vec3 from = lit->at.position;
    return light->is_distant ? rays_blocked(lit->scene.rays, (ray){from, light->direction}, INFINITY)
                             : rays_blocked(lit->scene.rays, (ray){from, v3_sub(light->target, from)}, 1);
}

static bool draw(void *context, vec3 *out) {
    lit_point *lit = context;
    vec2 u = random_in_square();
    light_sample light = lights_draw(&lit->scene.view, FEATURE_ALL, &lit->at, u, random_fraction());
    if (!(light.pdf > 0) || !light.has_size || is_shadowed(lit, &light)) {
        return false;
    }
    found_light found = find_light(lit, light.direction);
    lit->mismatches += !(fabsf(found.pdf / light.pdf - 1) < 1e-2f &&
                         v3_length(v3_sub(found.radiance, light.radiance)) < 1e-2f * v3_length(light.radiance));
    *out = light.direction;
    return true;
}

static double pdf(void *context, vec3 direction) {
    return find_light(context, direction).pdf;
}

/* Seen from the document's origin, all light is within `degrees` of +Y. Returns the scene's features. */
static uint32_t assert_samples_follow_pdf(const char *name, float degrees, const char *document) {
    lit_point lit = {.scene = scene_open(document)};
    for (int one_sided = 0; one_sided < 2; one_sided++) {
        lit.at = (receiver){v3_negate(vec3_from(lit.scene.file.summary->origin)), v3_scale(UP, (float)one_sided)};
        lit.mismatches = 0;
        assert_direction_distribution(name, (direction_distribution){draw, pdf, &lit, UP, (float)radians(degrees)});
        /* At an edge, rounding decides what a ray hits. */
        assert_near(name, lit.mismatches, 0, DISTRIBUTION_DRAWS / 2000.0);
        if (lit.scene.file.sections[SECTION_EMITTERS].size <= sizeof(emitter)) {
            break; /* Only the light tree looks at the normal. */
        }
    }
    uint32_t features = lit.scene.view.constants.features;
    scene_close(&lit.scene);
    return features;
}

static uint32_t assert_objects_follow_pdf(const char *name, const char *objects) {
    return assert_samples_follow_pdf(name, 80, text_of("{`objects`: [%s]}", objects));
}

static void flat_emitters_follow_their_pdf(void **state) {
    (void)state;
    assert_objects_follow_pdf("quad", QUAD);
    assert_objects_follow_pdf("mirrored quad",
                              "{`type`: `quad`, `corner`: [-1, 1, 0], `u`: [2, 0, 0], `v`: [1, 1, 1], " GLOW
                              ", `transform`: {`scale`: [-1, 1, 1]}}");
    assert_objects_follow_pdf("triangle", "{`type`: `mesh`, `positions`: [-1, 1, -1, 2, 1.5, 0, 0, 0.7, 1], "
                                          "`indices`: [0, 1, 2], " GLOW "}");
}

static void spheres_follow_their_pdf(void **state) {
    (void)state;
    assert_objects_follow_pdf("near", "{`type`: `sphere`, `center`: [0.1, 1.1, 0], " GLOW "}");
    assert_samples_follow_pdf("far", 0.1f, "{`objects`: [{`type`: `sphere`, `center`: [0.3, 1000, 0], " GLOW "}]}");
    for (int sign = -1; sign <= 1; sign += 2) {
        const char *stretched =
            text_of("{`type`: `sphere`, " GLOW ", `transform`: {`scale`: [%g, 0.4, 0.9], " TURNED "}}", 1.7 * sign);
        assert_true(assert_objects_follow_pdf("stretched", stretched) & FEATURE_INSTANCES);
    }
}

static const char *out_of_sight(void) {
    vec3 p = random_in_cube();
    return text_of("{`scale`: 0.01, `translate`: [%g, %g, %g]}", p.x, p.y - 3, p.z);
}

static void meshes_follow_their_pdf_when_mirrored_and_instanced(void **state) {
    (void)state;
    const char *pair = "{`type`: `mesh`, `file`: `mesh`, " GLOW ", `instances`: [{`scale`: [-0.8, 0.3, 0.6], " TURNED
                       "}, {`scale`: 0.4, `translate`: [-1, 1.5, 1]}]}";
    write_cube_mesh(false);
    assert_objects_follow_pdf("written out", pair);
    assert_true(assert_objects_follow_pdf("instanced", text_of("%s, %s", pair, crowd_of_meshes(out_of_sight))) &
                FEATURE_INSTANCES);
}

static void suns_follow_their_pdf(void **state) {
    (void)state;
    assert_samples_follow_pdf("narrow", 0.5f,
                              "{`objects`: [], `lights`: [{`type`: `sun`, `direction`: [0.002, -1, 0], "
                              "`irradiance`: 2, `angle`: 0.53}]}");
    assert_samples_follow_pdf("several, and a quad", 180,
                              "{`objects`: [" QUAD "], `lights`: ["
                              "{`type`: `sun`, `direction`: [1, -1, 0], `irradiance`: [3, 2, 1], `angle`: 100},"
                              "{`type`: `sun`, `direction`: [0, 1, 0], `irradiance`: 1},"
                              "{`type`: `sun`, `direction`: [-1, 0, 1], `irradiance`: 0.3, `angle`: 40}]}");
}

static void image_environments_follow_their_pdf(void **state) {
    (void)state;
    static const int cases[][3] = {{2, 1, 0}, {1, 5, 0}, {7, 3, 77}, {16, 8, -400}, {37, 19, 180}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        free(write_sky_image(cases[i][0], cases[i][1]));
        assert_samples_follow_pdf(text_of("%d x %d", cases[i][0], cases[i][1]), 180,
                                  text_of("{`objects`: [%s], `environment`: {`image`: `image`, `rotate`: %d}}",
                                          i % 2 ? QUAD : "", cases[i][2]));
    }
}

static const char *random_emitter(void) {
    static const char *const shapes[] = {
        "`type`: `sphere`", "`type`: `sphere`, `transform`: {`scale`: [1, 2, 0.5]}",
        "`type`: `quad`, `corner`: [0, 0, 0], `u`: [3, 0, 0], `v`: [0, 2, 0]",
        "`type`: `mesh`, `positions`: [0, 0, 0, 3, 0, 0, 0, 3, 0], `indices`: [0, 1, 2]"};
    static size_t made;
    vec3 turn = v3_scale(random_in_cube(), 180);
    vec3 p = v3_scale(random_direction(), 2.5f);
    return text_of("{%s, `material`: {`emission`: %g}, "
                   "`instances`: [{`scale`: 0.3, `rotate`: [%g, %g, %g], `translate`: [%g, %g, %g]}]}",
                   shapes[made++ % COUNT(shapes)], random_between(0.1f, 10), turn.x, turn.y, turn.z, p.x, p.y, p.z);
}

static const char *random_point_light(void) {
    vec3 p = v3_scale(random_direction(), 2.5f);
    return text_of("{`type`: `point`, `position`: [%g, %g, %g], `intensity`: %g}", p.x, p.y, p.z,
                   random_between(0.1f, 3));
}

enum {
    SURFACES = 28,
    POINTS = 9,
    EMITTERS = SURFACES + POINTS
};

static const char *mixed_emitters(void) {
    const char *objects = text_list(SURFACES, random_emitter);
    return text_of("{`objects`: [%s], `lights`: [%s]}", objects, text_list(POINTS, random_point_light));
}

static void mixed_emitters_follow_their_pdf(void **state) {
    (void)state;
    assert_samples_follow_pdf("mixed", 180, mixed_emitters());
}

static void assert_picks_follow_chances(const scene_view *scene, const receiver *at) {
    enum {
        PICKS = 20000
    };
    /* The last counts the picks that find that a group gives no light. */
    double observed[EMITTERS + 1] = {0};
    double expected[EMITTERS + 1] = {[EMITTERS] = PICKS};
    for (int i = 0; i < EMITTERS; i++) {
        const emitter *light = &scene->emitters[i];
        expected[i] = PICKS * light_tree_chance(scene->light_nodes, at, light->trail);
        expected[EMITTERS] -= expected[i];
        light_sample seen = emitter_draw(scene, FEATURE_ALL, light, at->position, random_in_square());
        assert_true(expected[i] > 0 || !(seen.pdf > 0) || v3_dot(seen.direction, at->normal) < 0);
    }
    for (int i = 0; i < PICKS; i++) {
        float u = random_fraction();
        float chance = 1;
        uint32_t picked = light_tree_pick(scene->light_nodes, at, u, &chance);
        assert_in_range(picked, 0, EMITTERS - 1);
        observed[chance > 0 ? picked : EMITTERS]++;
        if (chance == 0) {
            continue;
        }
        assert_near("a pick's chance", PICKS * chance / expected[picked], 1, 1e-4);
        if (scene->emitters[picked].shape == EMITTER_POINT) {
            assert_near("a point's pdf", lights_draw(scene, FEATURE_ALL, at, v2(0, 0), u).pdf / chance, 1, 1e-4);
        }
    }
    assert_counts("picks", observed, expected, EMITTERS + 1);
}

static void the_light_tree_picks_as_it_says_and_leaves_out_no_light(void **state) {
    (void)state;
    test_scene scene = scene_open(mixed_emitters());
    assert_int_equal(scene.file.sections[SECTION_EMITTERS].size, EMITTERS * sizeof(emitter));
    for (int i = 0; i < 60; i++) {
        receiver at = {v3_scale(random_in_cube(), i % 2 ? 3 : 30), v3_all(0)};
        at.normal = i % 3 ? random_direction() : at.normal;
        assert_picks_follow_chances(&scene.view, &at);
    }
    scene_close(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat_emitters_follow_their_pdf),
        cmocka_unit_test(spheres_follow_their_pdf),
        cmocka_unit_test(meshes_follow_their_pdf_when_mirrored_and_instanced),
        cmocka_unit_test(suns_follow_their_pdf),
        cmocka_unit_test(image_environments_follow_their_pdf),
        cmocka_unit_test(mixed_emitters_follow_their_pdf),
        cmocka_unit_test(the_light_tree_picks_as_it_says_and_leaves_out_no_light),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
