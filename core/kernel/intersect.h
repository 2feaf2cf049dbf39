/* A ray against one primitive. */
#pragma once

#include "core/kernel/scene.h"

/* Distances along it are in units of `direction`, which need not have length 1. */
typedef struct {
    vec3 origin, direction;
} ray;

typedef struct {
    float t;
    vec2 weights;       /* Of a triangle's corners b and c. */
    uint32_t primitive; /* In the device's `primitives`; NO_INDEX for a miss. */
    uint32_t instance;  /* NO_INDEX in the world. */
    float time;         /* Of the ray, from 0 to 1 while the shutter is open. */
} ray_hit;

/* Of two hits at one distance, the one with the lower rank is seen. */
KERNEL_FN uint64_t hit_rank(uint32_t instance_index, uint32_t primitive_index) {
    return (uint64_t)(instance_index + 1) << 32 | primitive_index;
}

KERNEL_FN ray ray_transform(const transform *t, ray r) {
    ray result = {transform_point(t, r.origin), transform_vector(t, r.direction)};
    return result;
}

KERNEL_FN float edge_function(vec2 from, vec2 to) {
    return unfused(from.x, to.y) - unfused(from.y, to.x);
}

/* Two axes at right angles to a ray.
 *
 * Triangles are watertight in the manner of Woop et al. 2013: a corner is projected along the ray in the same way for
 * every triangle that has it, and an edge's function is exactly the opposite of its neighbour's. */
typedef struct {
    vec3 across, up;
} ray_view;

KERNEL_FN ray_view ray_view_of(vec3 d) {
    vec3 across = fabsf(d.x) > fabsf(d.z) ? v3(-d.y, d.x, 0) : v3(0, -d.z, d.y);
    ray_view result = {across, v3_cross(d, across)};
    return result;
}

KERNEL_FN vec2 ray_view_project(const ray_view *view, vec3 origin, vec3 point) {
    vec3 to_point = v3_sub(point, origin);
    return v2(v3_dot(to_point, view->across), v3_dot(to_point, view->up));
}

/* `areas` are the functions of the edges opposite a, b and c. */
KERNEL_FN bool triangle_is_pierced(vec3 areas) {
    return signs_agree(areas.x, areas.y, areas.z);
}

/* For a triangle that is pierced. Returns t. */
KERNEL_FN float triangle_distance(ray r, vec3 a, vec3 b, vec3 c, vec3 areas, vec2 *weights) {
    float total = areas.x + areas.y + areas.z;
    *weights = v2(areas.y / total, areas.z / total);
    vec3 normal = v3_cross_exact(v3_sub(b, a), v3_sub(c, a));
    return v3_dot(normal, v3_sub(a, r.origin)) / v3_dot(normal, r.direction);
}

/* Where a ray passes a triangle a, b, c and its mate, whose corners are `apex`, c, b. */
typedef struct {
    vec3 areas, mate_areas;
} pair_areas;

KERNEL_FN pair_areas intersect_pair(ray r, const primitive *triangle, vec3 apex) {
    ray_view view = ray_view_of(r.direction);
    vec2 a = ray_view_project(&view, r.origin, triangle->a);
    vec2 b = ray_view_project(&view, r.origin, triangle->b);
    vec2 c = ray_view_project(&view, r.origin, triangle->c);
    vec2 d = ray_view_project(&view, r.origin, apex);
    float shared = edge_function(b, c);
    pair_areas result = {v3(shared, edge_function(c, a), edge_function(a, b)),
                         v3(-shared, edge_function(b, d), edge_function(d, c))};
    return result;
}

/* Returns t, which is not positive for a miss. */
KERNEL_FN float intersect_triangle(ray r, const primitive *triangle, vec2 *weights) {
    vec3 areas = intersect_pair(r, triangle, triangle->a).areas;
    return triangle_is_pierced(areas) ? triangle_distance(r, triangle->a, triangle->b, triangle->c, areas, weights)
                                      : -1;
}

/* Returns t, which is not positive for a miss. Haines et al. 2019, "Precision Improvements for Ray/Sphere
 * Intersection". */
KERNEL_FN float intersect_sphere(ray r, vec3 center, float radius) {
    vec3 from_center = v3_sub(r.origin, center);
    float scale = 1 / v3_dot(r.direction, r.direction);
    float t_closest = -v3_dot(from_center, r.direction) * scale;
    vec3 closest = v3_step(from_center, r.direction, t_closest);
    float depth = square(radius) - v3_dot(closest, closest);
    if (depth < 0) {
        return -1;
    }
    float half_chord = sqrtf(depth * scale);
    float outside = (v3_dot(from_center, from_center) - square(radius)) * scale;
    if (outside > 0) {
        return t_closest > 0 ? outside / (t_closest + half_chord) : -1;
    }
    return t_closest > 0 ? t_closest + half_chord : outside / (t_closest - half_chord);
}
