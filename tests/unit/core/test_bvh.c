/* The BVH that GPUs walk, walked here beside that of the CPU device. */
#include "core/accel/bvh_file.h"
#include "core/kernel/surface.h"
#include "core/kernel/traverse.h"
#include "tests/unit/core/scenes.h"

#define SPHERE "`type`: `sphere`"
#define BOX "`type`: `box`, `min`: [-1, -1, -1], `max`: [1, 1, 1]"
#define QUAD "`type`: `quad`, `corner`: [-1, 0, -1], `u`: [2, 0, 0], `v`: [0, 0, 2]"
#define TRIANGLE "`type`: `mesh`, `positions`: [-1, -1, 0, 1, -1, 0, 0, 1, 0], `indices`: [0, 1, 2]"
#define SLIVER "`type`: `mesh`, `positions`: [-20, 0, 0, 20, 0, 0, 20, 0.2, 0], `indices`: [0, 1, 2]"
#define MESH "`type`: `mesh`, `file`: `mesh`"

enum {
    RAYS = 20000
};

/* Where a scene stands: its objects are within about one unit of the centre. */
typedef struct {
    const char *name;
    double unit;
    dvec3 center;
} setting;

static const setting SETTINGS[] = {
    {"1 m", 1, {0, 0, 0}},
    {"1 mm", 1e-3, {0, 0, 0}},
    {"1 m at 10 km", 1, {10000.3, -2000.7, 7000.1}},
    {"1 mm at 10 km", 1e-3, {10000.3, -2000.7, 7000.1}},
};

static const setting *here;

typedef struct {
    test_scene flat;
    byte_span file, sections[BVH_SECTION_COUNT];
    scene_view view; /* With the BVH's primitives. */
} bvh_scene;

static bvh_scene bvh_open(const char *objects) {
    bvh_scene scene = {.flat = scene_open(text_of("{`objects`: [%s]}", objects))};
    kiln_error error;
    assert_true(bvh_file_build(SCENE_PATH, "bvh", &error));
    assert_true(bvh_file_map("bvh", &scene.file, scene.sections, &error));
    scene.view = scene.flat.view;
    scene.view.primitives = (const primitive *)scene.sections[BVH_SECTION_PRIMITIVES].data;
    return scene;
}

static void bvh_close(bvh_scene *scene) {
    file_unmap(&scene->file);
    scene_close(&scene->flat);
}

static traversal walk_from(const bvh_scene *scene, walk_order order) {
    return traversal_trace(&scene->view, (const bvh_node *)scene->sections[BVH_SECTION_NODES].data, order);
}

/* Names the primitive and its corners as the scene file does. */
static ray_hit walk(const bvh_scene *scene, ray r, float t_end, bool any_hit) {
    ray_hit hit = walk_from(scene, (walk_order){r, t_end, 0, NO_MARK, any_hit}).hit;
    if (hit.primitive != NO_INDEX) {
        hit.primitive = primitive_as_written(&scene->view, &hit).index;
    }
    return hit;
}

static ray_hit closest(const bvh_scene *scene, ray r, bool by_cpu) {
    return by_cpu ? rays_closest(scene->flat.rays, r, INFINITY, 0) : walk(scene, r, INFINITY, false);
}

static bool same_primitive(ray_hit a, ray_hit b) {
    return a.primitive == b.primitive && a.instance == b.instance;
}

/* Stretched, turned, and mirrored half of the time. */
static const char *placement(double size, double spread) {
    dvec3 scale = dvec3_scale(dvec3_from(v3_step(v3_all(1), random_in_cube(), 0.4f)), size * here->unit);
    vec3 turn = v3_scale(random_in_cube(), 180);
    dvec3 p = dvec3_add(here->center, dvec3_scale(dvec3_from(random_in_cube()), spread * here->unit));
    return text_of("{`scale`: [%g, %g, %g], `rotate`: [%g, %g, %g], `translate`: [%.15g, %.15g, %.15g]}",
                   random_fraction() < 0.5f ? -scale.x : scale.x, scale.y, scale.z, turn.x, turn.y, turn.z, p.x, p.y,
                   p.z);
}

static const char *upright_placement(double size, dvec3 offset) {
    dvec3 p = dvec3_add(here->center, dvec3_scale(offset, here->unit));
    return text_of("{`scale`: %g, `translate`: [%.15g, %.15g, %.15g]}", size * here->unit, p.x, p.y, p.z);
}

static const char *scattered(void) {
    return placement(0.03, 1);
}

static const char *scattered_upright(void) {
    return upright_placement(0.04, dvec3_from(random_in_cube()));
}

static const char *set_aside(void) {
    return upright_placement(0.01, dvec3_from(v3_add(random_in_cube(), v3(0, 5, 0))));
}

static const char *object_at(const char *shape, const char *placements) {
    return text_of("{%s, `instances`: [%s]}", shape, placements);
}

static const char *many(const char *shape, size_t count, const char *(*place)(void)) {
    return object_at(shape, text_list(count, place));
}

/* In the flat scene's space. */
static vec3 point_near_center(const bvh_scene *scene, double spread) {
    dvec3 center = dvec3_sub(here->center, scene->flat.file.summary->origin);
    return vec3_from(dvec3_add(center, dvec3_scale(dvec3_from(random_in_cube()), spread * here->unit)));
}

/* A quarter run along an axis and a quarter in the plane of two, with zeros of either sign. */
static ray random_ray(const bvh_scene *scene) {
    vec3 d = random_direction();
    float *parts[3] = {&d.x, &d.y, &d.z};
    int choice = (int)(12 * random_fraction());
    for (int i = 0; i < choice / 3 - 1; i++) {
        *parts[(choice + i) % 3] *= 0;
    }
    d = v3_unit(d);
    vec3 through = point_near_center(scene, 1);
    return (ray){v3_step(through, d, -(float)here->unit * random_between(0, 3)), d};
}

static float distance_by_kernel(const scene_view *scene, ray r, ray_hit hit) {
    const primitive *shape = &scene->primitives[hit.primitive];
    ray local = hit.instance == NO_INDEX ? r : ray_transform(&scene->instances[hit.instance].to_object, r);
    return shape->tags & TAG_SPHERE ? intersect_sphere(local, shape->a, shape->b.x)
                                    : intersect_triangle(local, shape, &hit.weights);
}

/* The CPU device rounds in its own way, so a ray that grazes an edge may differ. The BVH itself may never lose a hit.
 */
static bool agrees_with_cpu(const bvh_scene *scene, ray r, ray_hit own) {
    ray_hit theirs = closest(scene, r, true);
    if (theirs.primitive != NO_INDEX && !same_primitive(own, theirs)) {
        float t = distance_by_kernel(&scene->flat.view, r, theirs);
        if (t > 0 && t < own.t) {
            fail_msg("%s: the walk passed primitive %u at %.9g, and ended at %.9g", here->name, theirs.primitive, t,
                     own.t);
        }
    }
    float t_end = (float)here->unit * random_between(0, 3);
    bool blocked = walk(scene, r, t_end, true).primitive != NO_INDEX;
    assert_int_equal(blocked, own.t < t_end);
    if (blocked != rays_blocked(scene->flat.rays, r, t_end) || !same_primitive(own, theirs)) {
        return false;
    }
    return own.primitive == NO_INDEX ||
           (fabsf(own.t - theirs.t) < 1e-4 * here->unit &&
            hypotf(own.weights.x - theirs.weights.x, own.weights.y - theirs.weights.y) < 0.02f);
}

static void assert_hits_are_the_cpus(const bvh_scene *scene) {
    int hits = 0, differences = 0;
    for (int i = 0; i < RAYS; i++) {
        ray r = random_ray(scene);
        ray_hit own = closest(scene, r, false);
        hits += own.primitive != NO_INDEX;
        differences += !agrees_with_cpu(scene, r, own);
    }
    assert_in_range(hits, RAYS / 20, RAYS);
    assert_near(here->name, differences, 0, RAYS / 1000.0);
}

/* To either side, at any angle down to a grazing one. */
static ray ray_leaving(const surface *at) {
    basis axes = basis_around(at->normal);
    vec3 local = random_direction();
    local.z = copysignf(powf(10, random_between(-4, 1)), local.z);
    vec3 direction = v3_unit(basis_to_world(&axes, local));
    return (ray){surface_exit(at, direction), direction};
}

static void assert_rays_leave_cleanly(const bvh_scene *scene) {
    const scene_view *view = &scene->flat.view;
    int hits = 0;
    for (int i = 0; i < RAYS; i++) {
        ray r = random_ray(scene);
        ray_hit hit = closest(scene, r, i % 2);
        if (hit.primitive == NO_INDEX) {
            continue;
        }
        hits++;
        surface at = surface_at(view, FEATURE_ALL, r, hit);
        ray next = ray_leaving(&at);
        ray_hit again = closest(scene, next, i % 2);
        bool enters_sphere = view->primitives[hit.primitive].tags & TAG_SPHERE && v3_dot(next.direction, at.normal) < 0;
        bool is_clean = enters_sphere ? again.primitive != NO_INDEX : !same_primitive(hit, again);
        if (enters_sphere && same_primitive(hit, again)) {
            is_clean = v3_dot(surface_at(view, FEATURE_ALL, next, again).normal, next.direction) > 0;
        }
        if (!is_clean) {
            fail_msg("%s, %s: a ray leaves primitive %u of instance %d at a cosine of %g and hits %d after %g",
                     here->name, i % 2 ? "the CPU device" : "the walk", hit.primitive, (int)hit.instance,
                     v3_dot(next.direction, at.normal), (int)again.primitive, again.t);
        }
    }
    assert_in_range(hits, RAYS / 50, RAYS);
}

/* Also checks that the clearance, which a gap must exceed to be seen, is a small part of the scene. */
static void assert_traced_everywhere(const char *(*objects)(void), uint32_t features) {
    for (here = SETTINGS; here < SETTINGS + COUNT(SETTINGS); here++) {
        bvh_scene scene = bvh_open(objects());
        assert_int_equal(scene.view.constants.features & features, features);
        assert_hits_are_the_cpus(&scene);
        assert_rays_leave_cleanly(&scene);
        for (int i = 0; i < 1000; i++) {
            ray r = random_ray(&scene);
            ray_hit hit = closest(&scene, r, false);
            assert_true(hit.primitive == NO_INDEX ||
                        surface_at(&scene.flat.view, FEATURE_ALL, r, hit).clearance < 1e-4 * here->unit);
        }
        bvh_close(&scene);
    }
}

static const char *soup(void) {
    const char *triangles = many(TRIANGLE, 5000, scattered);
    return text_of("%s, %s", triangles, many(BOX, 200, scattered_upright));
}

static const char *slivers(void) {
    return many(SLIVER, 2000, scattered);
}

static const char *spheres(void) {
    const char *balls = many(SPHERE, 1000, scattered_upright);
    return text_of("%s, %s", balls, many(SLIVER, 300, scattered));
}

static const char *instances(void) {
    const char *meshes = crowd_of_meshes(scattered);
    const char *stretched = many(SPHERE, 1000, scattered);
    return text_of("%s, %s, %s", meshes, stretched, spheres());
}

static const char *one_triangle(void) {
    return object_at(TRIANGLE, placement(2, 0));
}

static const char *one_sphere(void) {
    return object_at(SPHERE, upright_placement(1, (dvec3){0}));
}

static const char *one_instance(void) {
    return object_at(SPHERE, placement(1, 0));
}

static void triangles_are_traced(void **state) {
    (void)state;
    assert_traced_everywhere(soup, 0);
}

static void split_slivers_are_traced(void **state) {
    (void)state;
    here = SETTINGS;
    bvh_scene scene = bvh_open(slivers());
    assert_true(scene.sections[BVH_SECTION_PRIMITIVES].size > scene.flat.file.sections[SECTION_PRIMITIVES].size);
    bvh_close(&scene);
    assert_traced_everywhere(slivers, 0);
}

static void spheres_are_traced(void **state) {
    (void)state;
    assert_traced_everywhere(spheres, FEATURE_SPHERES);
}

static void instances_are_traced(void **state) {
    (void)state;
    write_cube_mesh(true);
    assert_traced_everywhere(instances, FEATURE_SPHERES | FEATURE_INSTANCES);
}

static void single_primitives_are_traced(void **state) {
    (void)state;
    assert_traced_everywhere(one_triangle, 0);
    assert_traced_everywhere(one_sphere, FEATURE_SPHERES);
    assert_traced_everywhere(one_instance, FEATURE_INSTANCES);
}

static void an_empty_scene_is_missed(void **state) {
    (void)state;
    here = SETTINGS;
    bvh_scene scene = bvh_open("");
    for (int i = 0; i < 100; i++) {
        ray r = random_ray(&scene);
        ray_hit hit = closest(&scene, r, false);
        assert_true(hit.primitive == NO_INDEX && agrees_with_cpu(&scene, r, hit));
    }
    bvh_close(&scene);
}

/* Most objects are 10 km from these, so the flat scene's origin is too, and a float's step is a millimetre. */
static void rays_leave_cleanly_far_from_the_flat_origin(void **state) {
    (void)state;
    write_cube_mesh(true);
    here = &SETTINGS[0];
    const char *crowd = crowd_of_meshes(scattered);
    here = &SETTINGS[2];
    const char *const shapes[] = {TRIANGLE, BOX, SPHERE, MESH};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const char *turned = placement(0.7, 0.5);
        const char *placements = text_of("%s, %s", turned, upright_placement(0.5, (dvec3){0.5, 0.5, 0.5}));
        bvh_scene scene = bvh_open(text_of("%s, %s", object_at(shapes[i], placements), crowd));
        assert_true(v3_length(point_near_center(&scene, 0)) > 1e4f);
        assert_rays_leave_cleanly(&scene);
        bvh_close(&scene);
    }
}

/* A corner lies on its box, where only the margins for rounding keep the ray from passing by. */
static void boxes_lose_no_hit_at_a_corner(void **state) {
    (void)state;
    here = SETTINGS;
    bvh_scene scene = bvh_open(soup());
    int hits = 0;
    for (uint32_t i = 0; i < 20 * RAYS; i++) {
        ray_hit aim = {.primitive = i % scene.flat.file.prototypes[0].triangle_count, .instance = NO_INDEX};
        vec3 corner = scene.flat.view.primitives[aim.primitive].a;
        vec3 direction = random_direction();
        float distance = powf(10, random_between(-2, 4));
        ray r = {v3_step(corner, direction, -distance), direction};
        float t = distance_by_kernel(&scene.flat.view, r, aim);
        hits += t > 0;
        /* At a grazing angle t can fall short of the corner, and a hit between the two is as good. */
        assert_true(t <= 0 || closest(&scene, r, false).t <= max_f(t, distance * (1 + 1e-6f)));
    }
    assert_in_range(hits, RAYS, 20 * RAYS);
    bvh_close(&scene);
}

/* The walls of a room are flat pairs, and its dome has bent ones. */
/* Tests wait for as long as the lanes beside this one might make them. */
static traversal walk_looking_ahead(const bvh_scene *scene, ray r, bool any_hit) {
    const bvh_node *nodes = (const bvh_node *)scene->sections[BVH_SECTION_NODES].data;
    const uint32_t features = FEATURE_SPHERES | HINT_NO_TRIANGLES;
    traversal_memory memory;
    bvh_stack stack = {&memory, memory.groups, 0, 0};
    traversal steps = {0};
    bvh_node top = traversal_top(nodes);
    traversal_aim(&steps, r, true);
    traversal_begin(&steps, &top, INFINITY, features);
    while (traversal_has_step(&steps)) {
        traversal_look_ahead(&steps, &stack, nodes, features);
        if (traversal_has_primitive(&steps) && random_fraction() < 0.3f) {
            traversal_test_primitive(&steps, &stack, &scene->view, features, any_hit);
            traversal_catch_up(&steps);
        }
    }
    assert_int_equal(steps.depth + steps.put_off.waiting, 0);
    return steps;
}

static void looking_ahead_changes_no_hit(void **state) {
    (void)state;
    for (here = SETTINGS; here < SETTINGS + COUNT(SETTINGS); here++) {
        bvh_scene scene = bvh_open(many(SPHERE, 3000, scattered_upright));
        int hits = 0;
        for (int i = 0; i < RAYS; i++) {
            ray r = random_ray(&scene);
            ray_hit plain = walk_from(&scene, (walk_order){r, INFINITY, 0, NO_MARK, false}).hit;
            ray_hit ahead = walk_looking_ahead(&scene, r, false).hit;
            assert_true(same_primitive(plain, ahead) && plain.t == ahead.t);
            assert_true((walk_looking_ahead(&scene, r, true).hit.primitive == NO_INDEX) ==
                        (plain.primitive == NO_INDEX));
            hits += plain.primitive != NO_INDEX;
        }
        assert_in_range(hits, RAYS / 2, RAYS);
        bvh_close(&scene);
    }
}

static void skipping_the_leaf_that_a_ray_leaves_changes_no_hit(void **state) {
    (void)state;
    for (here = SETTINGS; here < SETTINGS + COUNT(SETTINGS); here++) {
        write_cube_mesh(true);
        const char *room = object_at(BOX, placement(5, 0));
        const char *dome = object_at(MESH, placement(1, 0));
        bvh_scene scene = bvh_open(text_of("%s, %s, %s", room, dome, many(SPHERE, 300, scattered_upright)));
        int spared = 0;
        for (int i = 0; i < RAYS / 2; i++) {
            ray r = random_ray(&scene);
            traversal first = walk_from(&scene, (walk_order){r, INFINITY, 0, NO_MARK, false});
            if (first.hit.primitive != NO_INDEX) {
                surface at = surface_at(&scene.view, FEATURE_ALL, r, first.hit);
                ray next = ray_leaving(&at);
                traversal plain = walk_from(&scene, (walk_order){next, INFINITY, 0, NO_MARK, false});
                traversal marked = walk_from(&scene, (walk_order){next, INFINITY, 0, first.hit_mark, false});
                assert_true(same_primitive(plain.hit, marked.hit) && plain.hit.t == marked.hit.t);
                spared += marked.steps < plain.steps;
            }
        }
        assert_in_range(spared, RAYS / 20, RAYS);
        bvh_close(&scene);
    }
}

/* Corners of boxes as thin as a sheet or a line, from near and very far, and along axes or nearly so. */
static void halves_lose_no_box(void **state) {
    (void)state;
    for (int i = 0; i < 20 * RAYS; i++) {
        bvh_node node = {.origin = v3_scale(random_in_cube(), powf(10, random_between(-4, 0))),
                         .scale = powf(10, random_between(-8, 2)),
                         .contents = UINT32_MAX};
        int slot = i % BVH_WIDTH;
        double corner[3];
        float d[3];
        for (unsigned axis = 0; axis < 3; axis++) {
            uint32_t low = (uint32_t)(253 * random_fraction());
            uint32_t high = low + 2 + (uint32_t)((float)(253 - low) * powf(random_fraction(), 8));
            node.planes[axis][slot % 4] = (low | high << 16) << 8 * (slot / 4);
            double cells = random_fraction() < 0.5f ? low + BVH_MARGIN : high - BVH_MARGIN;
            corner[axis] =
                ((const float[]){node.origin.x, node.origin.y, node.origin.z}[axis] + cells * BVH_CELL) / node.scale;
            d[axis] = random_between(-1, 1) *
                      ((int)axis == i % 3 || random_fraction() < 0.6f ? 1 : powf(10, random_between(-8, 0)));
        }
        dvec3 target = {corner[0], corner[1], corner[2]};
        double away = pow(10, random_between(0, 9)) * BVH_CELL / node.scale;
        vec3 origin = vec3_from(dvec3_sub(target, dvec3_scale(dvec3_unit((dvec3){d[0], d[1], d[2]}), away)));
        dvec3 to_target = dvec3_sub(target, dvec3_from(origin));
        vec3 direction = vec3_from(dvec3_unit(to_target));
        box_probe probe = box_probe_of(direction);
        uint32_t hits = box_probe_hits(&probe, &node, origin, direction, (float)dvec3_length(to_target));
        assert_int_equal(hits & bvh_slot_bits(slot), bvh_slot_bits(slot));
    }
}

static void rays_leave_huge_and_thin_shapes_cleanly(void **state) {
    (void)state;
    static const char *const shapes[] = {
        SPHERE ", `center`: [0, -1000, 0], `radius`: 1000",
        SPHERE ", `transform`: {`scale`: [1, 0.001, 2], `rotate`: [10, 20, 30]}",
        SPHERE ", `transform`: {`scale`: [1000, 0.3, 0.5], `rotate`: [10, 20, 30]}",
        QUAD ", `transform`: {`scale`: 10000}",
        QUAD ", `transform`: {`scale`: 10000, `rotate`: [10, 20, 30]}",
        MESH ", `transform`: {`scale`: [1, 0.001, -2], `rotate`: [10, 20, 30]}",
        MESH ", `transform`: {`scale`: [1000, 0.3, 0.5], `rotate`: [10, 20, 30]}",
    };
    here = SETTINGS;
    write_cube_mesh(true);
    const char *crowd = crowd_of_meshes(set_aside);
    for (size_t i = 0; i < COUNT(shapes); i++) {
        bvh_scene scene = bvh_open(text_of("{%s}, %s", shapes[i], strstr(shapes[i], MESH) ? crowd : one_triangle()));
        assert_rays_leave_cleanly(&scene);
        bvh_close(&scene);
    }
}

static const char *in_one_place(void) {
    return "{}";
}

static void ties_go_to_the_lowest_rank(void **state) {
    (void)state;
    const char *const shapes[] = {TRIANGLE, SPHERE, SPHERE ", `transform`: {`scale`: [1, 2, 1]}"};
    for (size_t shape = 0; shape < COUNT(shapes); shape++) {
        bvh_scene scene = bvh_open(many(shapes[shape], shape ? 5000 : 100000, in_one_place));
        for (int i = 0; i < 40; i++) {
            vec3 from = v3_scale(random_direction(), 3);
            ray r = {from, v3_unit(v3_sub(v3_mul(random_in_cube(), v3(0.2f, 0.2f, 0)), from))};
            ray_hit hit = closest(&scene, r, i % 2);
            assert_int_equal(shape == 2 ? hit.instance : hit.primitive, 0);
        }
        bvh_close(&scene);
    }
}

/* The mesh is the scene's first object. */
static void assert_watertight(const bvh_scene *scene, bool instanced) {
    const scene_view *view = &scene->flat.view;
    const prototype *run = &scene->flat.file.prototypes[instanced ? view->instances[0].prototype : 0];
    assert_int_equal(run->triangle_count, CUBE_TRIANGLES);
    for (int i = 0; i < 6 * CUBE_TRIANGLES; i++) {
        const primitive *triangle = &view->primitives[run->first + i / 6];
        const vec3 corners[4] = {triangle->a, triangle->b, triangle->c, triangle->a};
        bool is_vertex = i % 2 == 0;
        vec3 target = v3_mix(corners[i % 3], corners[i % 3 + 1], is_vertex ? 0 : random_fraction());
        target = instanced ? transform_point(&view->instances[0].to_world, target) : target;
        vec3 from = point_near_center(scene, i / 6 % 2 ? 0.3 : 0);
        ray r = {from, v3_unit(v3_sub(target, from))};
        float distance = v3_length(v3_sub(target, from));
        assert_near(here->name, closest(scene, r, false).t, distance, 1e-4 * here->unit);
        assert_near("the CPU device", closest(scene, r, true).t, distance, 1e-4 * here->unit);
    }
}

static void no_ray_escapes_a_closed_mesh(void **state) {
    (void)state;
    for (here = SETTINGS; here < SETTINGS + COUNT(SETTINGS); here++) {
        for (int kind = 0; kind < 3; kind++) {
            write_cube_mesh(kind > 0);
            const char *mesh = object_at(MESH, kind ? placement(1, 0) : upright_placement(1, (dvec3){0}));
            bvh_scene scene = bvh_open(kind == 2 ? text_of("%s, %s", mesh, crowd_of_meshes(set_aside)) : mesh);
            assert_watertight(&scene, kind == 2);
            bvh_close(&scene);
        }
    }
}

/* Nor the other triangle of the same face. */
static void rays_leaving_a_convex_shape_hit_nothing(void **state) {
    (void)state;
    for (size_t i = 0; i < 4 * COUNT(SETTINGS); i++) {
        here = &SETTINGS[i / 4];
        bvh_scene scene =
            bvh_open(object_at(i % 2 ? BOX : QUAD, i & 2 ? placement(1, 0) : upright_placement(1, (dvec3){0})));
        for (int j = 0; j < RAYS; j++) {
            ray r = random_ray(&scene);
            ray_hit hit = closest(&scene, r, j % 2);
            if (hit.primitive != NO_INDEX) {
                surface at = surface_at(&scene.flat.view, FEATURE_ALL, r, hit);
                ray next = ray_leaving(&at);
                assert_true(v3_dot(next.direction, at.normal) < 0 ||
                            closest(&scene, next, j % 2).primitive == NO_INDEX);
            }
        }
        bvh_close(&scene);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(split_slivers_are_traced),
        cmocka_unit_test(triangles_are_traced),
        cmocka_unit_test(spheres_are_traced),
        cmocka_unit_test(instances_are_traced),
        cmocka_unit_test(single_primitives_are_traced),
        cmocka_unit_test(an_empty_scene_is_missed),
        cmocka_unit_test(rays_leave_cleanly_far_from_the_flat_origin),
        cmocka_unit_test(rays_leave_huge_and_thin_shapes_cleanly),
        cmocka_unit_test(boxes_lose_no_hit_at_a_corner),
        cmocka_unit_test(halves_lose_no_box),
        cmocka_unit_test(skipping_the_leaf_that_a_ray_leaves_changes_no_hit),
        cmocka_unit_test(looking_ahead_changes_no_hit),
        cmocka_unit_test(ties_go_to_the_lowest_rank),
        cmocka_unit_test(no_ray_escapes_a_closed_mesh),
        cmocka_unit_test(rays_leaving_a_convex_shape_hit_nothing),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
