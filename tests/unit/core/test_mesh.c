#include "core/base/limits.h"
#include "core/import/mesh.h"
#include "core/import/polygon.h"
#include "tests/unit/core/file_checks.h"

static arena memory;
static kiln_error error;

static int free_memory(void **state) {
    (void)state;
    arena_free(&memory);
    return 0;
}

/* Triangles that all face the outline's way and add up to its area cover it exactly. */
static void assert_covers(const dvec3 *outline, size_t count, size_t first) {
    uint32_t *corners = arena_alloc(&memory, count, sizeof *corners);
    uint32_t *triangles = arena_alloc(&memory, 3 * count, sizeof *triangles);
    dvec3 whole = {0};
    for (size_t i = 0; i < count; i++) {
        corners[i] = (uint32_t)((first + i) % count);
        whole = dvec3_add(whole, dvec3_cross(outline[i], outline[(i + 1) % count]));
    }
    assert_true(polygon_triangulate(outline, corners, count, triangles, &error));
    double sum = 0;
    for (const uint32_t *t = triangles; t < triangles + 3 * (count - 2); t += 3) {
        dvec3 a = outline[corners[t[0]]];
        dvec3 part = dvec3_cross(dvec3_sub(outline[corners[t[1]]], a), dvec3_sub(outline[corners[t[2]]], a));
        assert_true(dvec3_dot(part, whole) > -1e-12);
        sum += dvec3_length(part);
    }
    assert_true(fabs(sum / dvec3_length(whole) - 1) < 1e-9);
}

static void concave_outlines_are_covered_from_any_corner(void **state) {
    (void)state;
    const dvec3 dart[] = {{0, 0, 0}, {2, 1, 0}, {0, 2, 0}, {1, 1, 0}};
    const dvec3 letter_u[] = {{0, 1, 0}, {1, 1, 0}, {3, 1, 0}, {3, 1, 3}, {2, 1, 3},
                              {2, 1, 1}, {1, 1, 1}, {1, 1, 3}, {0, 1, 3}};
    const dvec3 keyhole[] = {{0, 0, 0}, {0, 3, 0}, {0, 3, 3}, {0, 0, 3}, {0, 0, 0},
                             {0, 1, 1}, {0, 1, 2}, {0, 2, 2}, {0, 2, 1}, {0, 1, 1}};
    for (size_t first = 0; first < 10; first++) {
        assert_covers(dart, 4, first);
        assert_covers(letter_u, 9, first);
        assert_covers(keyhole, 10, first);
    }
}

static void jagged_outlines_are_covered_up_to_the_limit(void **state) {
    (void)state;
    const size_t counts[] = {5, 6, 7, 12, 33, 1000, LIMIT_POLYGON_CORNERS};
    dvec3 *outline = arena_alloc(&memory, LIMIT_POLYGON_CORNERS, sizeof *outline);
    for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
        for (size_t i = 0; i < counts[c]; i++) {
            double angle = 2 * M_PI * (double)i / (double)counts[c];
            double radius = 1.1 + sin((double)(i * i));
            outline[i] = (dvec3){radius * cos(angle), radius * sin(angle), radius * cos(angle) / 2};
        }
        assert_covers(outline, counts[c], 0);
    }
    assert_false(polygon_triangulate(outline, NULL, LIMIT_POLYGON_CORNERS + 1, NULL, &error));
    assert_int_equal(error.code, ERROR_TOO_LARGE);
}

static void outlines_that_cross_or_hold_nan_still_give_triangles(void **state) {
    (void)state;
    const dvec3 points[] = {{0, 3, 0}, {-2, -3, 0}, {3, 1, 0}, {-3, 1, 0}, {2, -3, 0}, {NAN, 0, 0}};
    const uint32_t outlines[][5] = {{0, 1, 2, 3, 4}, {0, 1, 5, 3, 4}, {0, 0, 0, 0, 0}};
    for (size_t i = 0; i < 3; i++) {
        uint32_t triangles[9] = {9, 9, 9, 9, 9, 9, 9, 9, 9};
        assert_true(polygon_triangulate(points, outlines[i], 5, triangles, &error));
        for (size_t k = 0; k < 9; k++) {
            assert_in_range(triangles[k], 0, 4);
        }
    }
}

static void cleaning_drops_what_cannot_be_seen(void **state) {
    (void)state;
    const dvec3 positions[] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {2, 0, 0}, {NAN, 0, 0}, {0, 0, 1e10}, {-0.0, 0, 0}};
    const uint32_t indices[] = {0, 1, 2, 0, 1, 3, 0, 4, 2, 1, 2, 6, 0, 2, 1, 0, 0, 1, 0, 1, 5, 1, 3, 2};
    const uint32_t kept[] = {0, 1, 2, 0, 2, 1, 1, 3, 2};
    mesh_data mesh = {.positions = positions, .vertex_count = 7, .indices = indices, .triangle_count = 8};
    mesh_skipped skipped;
    assert_true(mesh_clean(&mesh, &memory, &skipped, &error));
    assert_int_equal(mesh.triangle_count, 3);
    assert_memory_equal(mesh.indices, kept, sizeof kept);
    assert_int_equal(skipped.not_finite, 2);
    assert_int_equal(skipped.no_area, 2);
    assert_int_equal(skipped.repeated, 1);
}

static void coincident_triangles_become_one(void **state) {
    (void)state;
    const size_t count = 100000;
    const dvec3 positions[] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
    uint32_t *indices = arena_alloc(&memory, 3 * count, sizeof *indices);
    for (size_t i = 0; i < 3 * count; i++) {
        indices[i] = (uint32_t)((i + i / 3) % 3);
    }
    mesh_data mesh = {.positions = positions, .vertex_count = 3, .indices = indices, .triangle_count = count};
    mesh_skipped skipped;
    assert_true(mesh_clean(&mesh, &memory, &skipped, &error));
    assert_int_equal(mesh.triangle_count, 1);
    assert_int_equal(skipped.repeated, count - 1);
}

static void assert_first_normal_is_diagonal(mesh_data mesh) {
    assert_true(mesh_add_smooth_normals(&mesh, &memory, &error));
    for (size_t i = 0; i < 3; i++) {
        assert_true(fabs(mesh.normals[i] - sqrt(1.0 / 3)) < 1e-6);
    }
}

/* The corner of a long box, with one side in two triangles: weighting by area or by count would tilt its normal. */
static void normals_are_weighted_by_angle(void **state) {
    (void)state;
    const dvec3 positions[] = {{0, 0, 0}, {9, 0, 0}, {0, 1, 0}, {0, 0, 2}, {9, 1, 0}};
    const uint32_t indices[] = {0, 1, 4, 2, 0, 4, 2, 3, 0, 0, 3, 1};
    assert_first_normal_is_diagonal(
        (mesh_data){.positions = positions, .vertex_count = 5, .indices = indices, .triangle_count = 4});
    dvec3 soup[12];
    uint32_t in_order[12];
    for (uint32_t i = 0; i < 12; i++) {
        soup[i] = positions[indices[i]];
        in_order[i] = i;
    }
    assert_first_normal_is_diagonal(
        (mesh_data){.positions = soup, .vertex_count = 12, .indices = in_order, .triangle_count = 4});
}

static void assert_tangent(const mesh_data *mesh, size_t corner, dvec3 wanted, float hand) {
    const float *tangent = &mesh->tangents[4 * (size_t)mesh->indices[corner]];
    assert_true(dvec3_dot(dvec3_unit((dvec3){tangent[0], tangent[1], tangent[2]}), dvec3_unit(wanted)) > 1 - 1e-9);
    assert_true(tangent[3] == hand);
}

#define UPWARDS 0, 0, 1

/* At the origin, a face of 90 degrees has +u along x, and one of 45 along y. They do not share the vertex by index. */
static void tangents_are_weighted_by_angle(void **state) {
    (void)state;
    mesh_data mesh = {.positions = (dvec3[]){{0, 0, 0}, {5, 0, 0}, {0, 5, 0}, {0, 0, 0}, {0, 1, 0}, {-1, 1, 0}},
                      .normals = (float[]){UPWARDS, UPWARDS, UPWARDS, UPWARDS, UPWARDS, UPWARDS},
                      .uvs = (float[]){0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 1, 1},
                      .vertex_count = 6,
                      .indices = (uint32_t[]){0, 1, 2, 3, 4, 5},
                      .triangle_count = 2};
    assert_true(mesh_add_tangents(&mesh, &memory, &error));
    assert_tangent(&mesh, 0, (dvec3){2, 1, 0}, 1);
    assert_tangent(&mesh, 3, (dvec3){2, 1, 0}, 1);
    assert_tangent(&mesh, 1, (dvec3){1, 0, 0}, 1);
    assert_tangent(&mesh, 4, (dvec3){0, 1, 0}, 1);
}

/* The texture is mirrored at x = 0. The last face has no area in it. */
static void a_mirrored_texture_splits_the_vertices_on_its_seam(void **state) {
    (void)state;
    const mesh_data before = {.positions = (dvec3[]){{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {-1, 0, 0}, {0, -1, 0}},
                              .normals = (float[]){UPWARDS, UPWARDS, UPWARDS, UPWARDS, UPWARDS},
                              .uvs = (float[]){0, 0, 0, 1, 1, 0, 1, 0, 0, 0},
                              .values = (float[]){10, 11, 12, 13, 14},
                              .vertex_count = 5,
                              .indices = (uint32_t[]){0, 2, 1, 0, 1, 3, 0, 4, 2},
                              .triangle_count = 3};
    mesh_data mesh = before;
    assert_true(mesh_add_tangents(&mesh, &memory, &error));
    assert_int_equal(mesh.vertex_count, 7);
    for (size_t corner = 0; corner < 3; corner++) {
        assert_tangent(&mesh, corner, (dvec3){1, 0, 0}, 1);
        assert_tangent(&mesh, 3 + corner, (dvec3){-1, 0, 0}, -1);
    }
    for (size_t corner = 0; corner < 9; corner++) {
        assert_true(mesh.values[mesh.indices[corner]] == before.values[before.indices[corner]]);
        assert_memory_equal(&mesh.positions[mesh.indices[corner]], &before.positions[before.indices[corner]],
                            sizeof(dvec3));
    }
    assert_memory_equal(&mesh.tangents[4 * (size_t)mesh.indices[7]], (float[4]){0}, 4 * sizeof(float));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(concave_outlines_are_covered_from_any_corner),
        cmocka_unit_test(jagged_outlines_are_covered_up_to_the_limit),
        cmocka_unit_test(outlines_that_cross_or_hold_nan_still_give_triangles),
        cmocka_unit_test(cleaning_drops_what_cannot_be_seen),
        cmocka_unit_test(coincident_triangles_become_one),
        cmocka_unit_test(normals_are_weighted_by_angle),
        cmocka_unit_test(tangents_are_weighted_by_angle),
        cmocka_unit_test(a_mirrored_texture_splits_the_vertices_on_its_seam),
    };
    return cmocka_run_group_tests(tests, NULL, free_memory);
}
