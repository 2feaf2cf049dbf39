/* Points on one emitter: by area on a flat one, and by the solid angle that a sphere fills. */
#pragma once

#include "core/kernel/scene.h"
#include "core/kernel/warp.h"

/* A point on a light, as seen from a shading point. */
typedef struct {
    vec3 direction; /* Unit, towards the light. */
    vec3 target;    /* Where the shadow ray ends, unless the light is distant. */
    rgb radiance;   /* Irradiance for a light of no size. */
    float pdf;      /* By solid angle, or a plain chance for a light of no size. 0 if nothing was sampled. */
    flag is_distant;
    flag has_size; /* A scattered ray could hit it too. */
} light_sample;

KERNEL_FN float flat_emitter_pdf(const emitter *light, vec3 direction, float distance) {
    float projected_area = -v3_dot(v3_cross(light->edge_u, light->edge_v), direction);
    float scale = light->shape == EMITTER_TRIANGLE ? 2 : 1;
    return projected_area > 0 ? scale * square(distance) / projected_area : 0;
}

/* The cone that a sphere fills, in the sphere's own space. */
typedef struct {
    vec3 to_center;
    float versine; /* 0 from inside, where it sends no light. */
} sphere_cone;

KERNEL_FN bool emitter_is_stretched(const emitter *light, uint32_t features) {
    return features & FEATURE_INSTANCES && light->instance != NO_INDEX;
}

KERNEL_FN sphere_cone sphere_emitter_cone(const scene_view *scene, uint32_t features, const emitter *light, vec3 from) {
    if (emitter_is_stretched(light, features)) {
        from = transform_point(&scene->instances[light->instance].to_object, from);
    }
    vec3 to_center = v3_sub(light->origin, from);
    float sine2 = square(light->edge_u.x) / v3_dot(to_center, to_center);
    sphere_cone result = {to_center, sine2 < 1 ? sine2 / (1 + sqrtf(1 - sine2)) : 0};
    return result;
}

KERNEL_FN float sphere_emitter_pdf(const scene_view *scene, uint32_t features, const emitter *light, sphere_cone cone,
                                   vec3 direction) {
    float pdf = cone.versine > 0 ? cone_pdf(cone.versine) : 0;
    if (emitter_is_stretched(light, features)) {
        /* A linear map M scales solid angle around the unit vector d by |det M| / |M d|^3. */
        const transform *to_object = &scene->instances[light->instance].to_object;
        float shrink = 1 / v3_length(transform_vector(to_object, direction));
        vec3 face = v3_cross(v3_scale(to_object->rows[0].xyz, shrink), v3_scale(to_object->rows[1].xyz, shrink));
        pdf *= fabsf(v3_dot(face, to_object->rows[2].xyz) * shrink);
    }
    return pdf;
}

/* The density with which emitter_draw, from `from`, gives the point that lies this way and this far. */
KERNEL_FN float emitter_pdf(const scene_view *scene, uint32_t features, const emitter *light, vec3 from, vec3 direction,
                            float distance) {
    if (features & FEATURE_SPHERES && light->shape == EMITTER_SPHERE) {
        return sphere_emitter_pdf(scene, features, light, sphere_emitter_cone(scene, features, light, from), direction);
    }
    return flat_emitter_pdf(light, direction, distance);
}

typedef struct {
    vec3 position;
    vec3 normal; /* Of any length. */
} emitter_point;

KERNEL_FN emitter_point sphere_emitter_point(const scene_view *scene, uint32_t features, const emitter *light,
                                             vec3 from, vec2 u) {
    sphere_cone cone = sphere_emitter_cone(scene, features, light, from);
    float radius = light->edge_u.x;
    float distance = v3_length(cone.to_center);
    basis axes = basis_around(v3_scale(cone.to_center, 1 / distance));
    /* In radii from the centre: go to the ray's closest approach, then back along it to the surface. */
    vec3 direction = warp_cone(u, cone.versine);
    float sine2 = square(direction.x) + square(direction.y);
    vec3 closest = v3_scale(v3(direction.x * direction.z, direction.y * direction.z, -sine2), distance / radius);
    vec3 normal = basis_to_world(&axes, v3_step(closest, direction, -sqrt_or_zero(1 - v3_dot(closest, closest))));
    emitter_point result = {v3_step(light->origin, normal, radius), normal};
    if (emitter_is_stretched(light, features)) {
        const instance *placed = &scene->instances[light->instance];
        result.position = transform_point(&placed->to_world, result.position);
        result.normal = transform_transposed(&placed->to_object, normal);
    }
    return result;
}

KERNEL_FN light_sample emitter_draw(const scene_view *scene, uint32_t features, const emitter *light, vec3 from,
                                    vec2 u) {
    emitter_point point = {light->origin, v3_sub(from, light->origin)};
    if (features & FEATURE_SPHERES && light->shape == EMITTER_SPHERE) {
        point = sphere_emitter_point(scene, features, light, from, u);
    } else if (light->shape != EMITTER_POINT) {
        vec2 along = light->shape == EMITTER_TRIANGLE ? warp_triangle(u) : u;
        point.position = v3_step(v3_step(light->origin, light->edge_u, along.x), light->edge_v, along.y);
        point.normal = v3_cross(light->edge_u, light->edge_v);
    }
    vec3 to_light = v3_sub(point.position, from);
    float distance = v3_length(to_light);
    vec3 direction = v3_scale(to_light, 1 / distance);
    vec3 target = v3_step(point.position, v3_unit(point.normal), light->clearance + distance * 0x1p-19f);
    light_sample result = {direction, target, light->emission, 1, false, light->shape != EMITTER_POINT};
    if (result.has_size) {
        result.pdf = emitter_pdf(scene, features, light, from, direction, distance);
    } else {
        result.radiance = v3_scale(light->emission,
                                   square(saturate_f(light->edge_v.x - v3_dot(light->edge_u, direction)) / distance));
    }
    return result;
}
