/* The CPU's BVH, in each build, against trying every primitive. */
#include "core/device/cpu/walk.h"
#include "tests/unit/core/scenes.h"

enum {
    BATCHES = 3,
    MOST_PROTOTYPES = 8,
};

static const char *scattered(void) {
    vec3 place = random_in_cube();
    vec3 turn = v3_scale(random_in_cube(), 180);
    return text_of("{`scale`: %g, `rotate`: [%g, %g, %g], `translate`: [%g, %g, %g]}", random_between(0.02f, 0.15f),
                   turn.x, turn.y, turn.z, place.x, place.y, place.z);
}

static const char *in_one_place(void) {
    return "{}";
}

static const char *copies(const char *shape, size_t count, const char *(*placement)(void)) {
    return text_of("{%s, `instances`: [%s]}", shape, text_list(count, placement));
}

static void try_shapes(const scene_view *view, const prototype *run, uint32_t placed, ray r, ray_hit *best) {
    for (uint32_t i = run->first; i < run->first + run->triangle_count + run->sphere_count; i++) {
        const primitive *shape = &view->primitives[i];
        vec2 weights = {0, 0};
        float t = shape->tags & TAG_SPHERE ? intersect_sphere(r, shape->a, shape->b.x)
                                           : intersect_triangle(r, shape, &weights);
        if (t > 0 && t < best->t) {
            *best = (ray_hit){.t = t, .weights = weights, .primitive = i, .instance = placed};
        }
    }
}

/* In the order of rank, so that the first of a tie stays. */
static ray_hit try_everything(const test_scene *scene, ray r, float t_end) {
    const prototype *runs = scene->file.prototypes;
    ray_hit best = {.t = t_end, .primitive = NO_INDEX, .instance = NO_INDEX};
    for (int world = 0; world < WORLD_COUNT; world++) {
        try_shapes(&scene->view, &runs[world], NO_INDEX, r, &best);
    }
    for (uint32_t i = 0; i < runs[WORLD_FIXED].instance_count + runs[WORLD_LOOSE].instance_count; i++) {
        const instance *placed = &scene->view.instances[i];
        try_shapes(&scene->view, &runs[placed->prototype], i, ray_transform(&placed->to_object, r), &best);
    }
    return best;
}

/* Returns how many of the rays hit something. */
static int assert_batch_is_right(const test_scene *scene, const ray_scene *trees, ray_walker *walk) {
    ray_query given[RAY_BATCH] = {0}, nearest[RAY_BATCH], any[RAY_BATCH];
    for (int i = 0; i < RAY_BATCH; i++) {
        vec3 direction = i % 8 ? random_direction() : v3(0, -0.0f, i % 16 ? 1 : -1);
        ray r = {v3_step(random_in_cube(), direction, -1), direction};
        ray_query_set(&given[i], &r, i % 2 ? INFINITY : random_between(0, 2), 0);
        nearest[i] = any[i] = given[i];
    }
    walk(trees, nearest, RAY_BATCH, false);
    walk(trees, any, RAY_BATCH, true);
    int hits = 0;
    for (int i = 0; i < RAY_BATCH; i++) {
        ray_hit expected = try_everything(scene, given[i].ray, given[i].hit.t);
        ray_hit found = nearest[i].hit;
        assert_int_equal(found.primitive, expected.primitive);
        assert_int_equal(found.instance, expected.instance);
        assert_int_equal(any[i].hit.primitive == NO_INDEX, expected.primitive == NO_INDEX);
        if (expected.primitive != NO_INDEX) {
            hits++;
            assert_near("t", found.t, expected.t, 1e-4);
            assert_near("first weight", found.weights.x, expected.weights.x, 0.01);
            assert_near("second weight", found.weights.y, expected.weights.y, 0.01);
        }
        walk(trees, &given[i], 1, false);
        assert_memory_equal(&given[i].hit, &found, sizeof found);
    }
    return hits;
}

static void assert_build_is_right(const test_scene *scene, tree_builder *build, ray_walker *walk) {
    kiln_error error;
    RTCDevice embree = embree_open(1, &error);
    tree trees[MOST_PROTOTYPES];
    ray_scene own = {.view = scene->view, .trees = trees};
    assert_in_range(scene->file.prototype_count, WORLD_COUNT, MOST_PROTOTYPES);
    for (size_t i = 0; i < scene->file.prototype_count; i++) {
        assert_true(build(embree, &scene->file.prototypes[i], scene_file_run(&scene->file, i), &trees[i], &error));
        own.stack_size += trees[i].stack_size;
    }
    int hits = 0;
    for (int i = 0; i < BATCHES; i++) {
        own.outgrows_cache = i % 2;
        hits += assert_batch_is_right(scene, &own, walk);
    }
    assert_in_range(hits, BATCHES * RAY_BATCH / 10, BATCHES * RAY_BATCH - 1);
    for (size_t i = 0; i < scene->file.prototype_count; i++) {
        tree_free(&trees[i]);
    }
    rtcReleaseDevice(embree);
}

static void assert_walks_are_right(const char *objects) {
    test_scene scene = scene_open(text_of("{`objects`: [%s]}", objects));
    assert_batch_is_right(&scene, scene.rays, rays_trace);
    assert_build_is_right(&scene, tree_build_plain, walk_rays_plain);
#ifdef __x86_64__
    if (RUNS_AVX2) {
        assert_build_is_right(&scene, tree_build_avx2, walk_rays_avx2);
    }
    if (RUNS_AVX512) {
        assert_build_is_right(&scene, tree_build_avx512, walk_rays_avx512);
    }
#endif
    scene_close(&scene);
}

#define BOX "`type`: `box`, `min`: [-0.7, -0.7, -0.7], `max`: [0.7, 0.7, 0.7]"
#define SPHERE "`type`: `sphere`, `center`: [0, 0, 0], `radius`: 0.8"
#define STRETCHED_SPHERE SPHERE ", `transform`: {`scale`: [1, 1.5, 1]}"

static void mixed_shapes_are_found_in_both_worlds(void **state) {
    (void)state;
    write_cube_mesh(true);
    assert_walks_are_right(text_of("%s, %s, %s, %s, %s", copies(BOX, 150, scattered), copies(SPHERE, 150, scattered),
                                   copies(STRETCHED_SPHERE, 50, scattered),
                                   copies("`name`: `balls`, " SPHERE, 30, scattered),
                                   copies("`name`: `meshes`, `type`: `mesh`, `file`: `mesh`", 5, scattered)));
}

static void ties_go_to_the_lower_rank(void **state) {
    (void)state;
    assert_walks_are_right(copies(BOX, 100, in_one_place));
    assert_walks_are_right(copies(SPHERE, 100, in_one_place));
    assert_walks_are_right(copies(STRETCHED_SPHERE, 100, in_one_place));
}

static void a_scene_of_one_leaf_is_walked(void **state) {
    (void)state;
    assert_walks_are_right("{" SPHERE "}");
}

static void rays_without_a_direction_or_a_place_hit_nothing(void **state) {
    (void)state;
    test_scene scene = scene_open(text_of("{`objects`: [{" BOX "}, %s]}", copies(SPHERE, 50, scattered)));
    const ray rays[] = {{v3_all(NAN), v3(0, 0, 1)},
                        {v3_all(0), v3_all(NAN)},
                        {v3_all(0), v3_all(0)},
                        {v3(0, 0, -INFINITY), v3(0, 0, 1)}};
    for (size_t i = 0; i < sizeof rays / sizeof *rays; i++) {
        assert_int_equal(rays_closest(scene.rays, rays[i], INFINITY, 0).primitive, NO_INDEX);
        assert_false(rays_blocked(scene.rays, rays[i], INFINITY));
    }
    scene_close(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixed_shapes_are_found_in_both_worlds),
        cmocka_unit_test(ties_go_to_the_lower_rank),
        cmocka_unit_test(a_scene_of_one_leaf_is_walked),
        cmocka_unit_test(rays_without_a_direction_or_a_place_hit_nothing),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
