/* From a hit to the surface around it. */
#pragma once

#include "core/kernel/intersect.h"
#include "core/kernel/motion.h"

typedef struct {
    vec3 position;
    vec3 normal;         /* Unit, of the geometry, on its front. */
    vec3 shading_normal; /* Unit, on the same side as `normal`. */
    vec2 uv;
    float clearance; /* A ray that starts this far along the normal, either way, is clear of rounding errors. */
    uint32_t material;
    uint32_t light; /* Or NO_INDEX. */
    /* With FEATURE_MATERIALS: */
    vec2 second_uv;
    vec4 color;              /* The mesh's own, with alpha. */
    vec3 tangent, bitangent; /* Towards +u and +v, of any length. */
    bool has_formulas;       /* The kernel has FEATURE_FORMULAS, so the compiler knows it. */
} surface;

/* Each of the eight roundings between a hit and the next test against that primitive can cost half a last place.
 * Bounding them axis by axis keeps the clearance of a large floor as small as that of a small one. */
#define ROUNDING_BOUND 0x1p-21f

KERNEL_FN vec2 corners_blend(const vec2 values[3], vec3 shares) {
    return v2(v3_dot(shares, v3(values[0].x, values[1].x, values[2].x)),
              v3_dot(shares, v3(values[0].y, values[1].y, values[2].y)));
}

/* These two return the sizes of the numbers from which each coordinate of the position is computed. */
KERNEL_FN vec3 surface_of_triangle(surface *at, const scene_view *scene, const primitive *triangle, vec2 weights) {
    vec3 edge_b = v3_sub(triangle->b, triangle->a);
    vec3 edge_c = v3_sub(triangle->c, triangle->a);
    vec3 normal = v3_cross_exact(edge_b, edge_c);
    at->position = v3_step(v3_step(triangle->a, edge_b, weights.x), edge_c, weights.y);
    /* The first division keeps the square of a tiny or huge area in range. */
    at->normal = at->shading_normal = v3_unit(v3_scale(normal, 1 / v3_largest(v3_abs(normal))));
    at->uv = weights;

    vec3 shares = v3(1 - weights.x - weights.y, weights.x, weights.y);
    if (triangle->tags & (TAG_NORMALS | TAG_UVS)) {
        triangle_attributes corners = scene->attributes[triangle->index];
        if (triangle->tags & TAG_NORMALS) {
            basis normals = {direction_unpack(corners.normals[0]), direction_unpack(corners.normals[1]),
                             direction_unpack(corners.normals[2])};
            vec3 blend = basis_to_world(&normals, shares);
            if (v3_dot(blend, at->normal) > 1e-3f) {
                at->shading_normal = v3_unit(blend);
            }
        }
        if (triangle->tags & TAG_UVS) {
            at->uv = corners_blend(corners.uvs, shares);
        }
    }
    vec3 extent = v3_add(v3_abs(edge_b), v3_abs(edge_c));
    /* The last term lifts a ray off a plane through the origin, where nothing is rounded. */
    return v3_add(v3_add(v3_abs(triangle->a), extent), v3_all(v3_largest(extent) * 0x1p-12f));
}

/* The longitude from -0.5 to 0.5 turns, with 0 at +X and 0.25 at +Z, and the angle from +Y in half turns. */
KERNEL_FN vec2 direction_angles(vec3 d) {
    return v2(angle_of(d.x, d.z) / (2 * PI_F), angle_of(d.y, sqrtf(square(d.x) + square(d.z))) / PI_F);
}

KERNEL_FN vec3 surface_of_sphere(surface *at, const primitive *sphere, ray r, float t) {
    float radius = sphere->b.x;
    at->normal = at->shading_normal = v3_unit(v3_step(v3_sub(r.origin, sphere->a), r.direction, t));
    at->position = v3_step(sphere->a, at->normal, radius);
    at->uv = v2(0, 0);
    if (sphere->tags & TAG_UVS) {
        vec2 angles = direction_angles(at->normal);
        at->uv = v2(0.5f - angles.x, 1 - angles.y);
    }
    return v3_step(v3_all(1.5f * radius), v3_abs(sphere->a), 0.5f);
}

KERNEL_FN void surface_add_triangle_details(surface *at, const scene_view *scene, const primitive *triangle,
                                            vec2 weights) {
    vec3 shares = v3(1 - weights.x - weights.y, weights.x, weights.y);
    at->tangent = v3_sub(triangle->b, triangle->a);
    at->bitangent = v3_sub(triangle->c, triangle->a);
    if (triangle->tags & TAG_UVS) {
        triangle_attributes corners = scene->attributes[triangle->index];
        vec2 along_b = v2(corners.uvs[1].x - corners.uvs[0].x, corners.uvs[1].y - corners.uvs[0].y);
        vec2 along_c = v2(corners.uvs[2].x - corners.uvs[0].x, corners.uvs[2].y - corners.uvs[0].y);
        float scale = 1 / (along_b.x * along_c.y - along_b.y * along_c.x);
        basis edges = {at->tangent, at->bitangent, at->normal};
        at->tangent = basis_to_world(&edges, v3(along_c.y * scale, -along_b.y * scale, 0));
        at->bitangent = basis_to_world(&edges, v3(-along_c.x * scale, along_b.x * scale, 0));
        if (corners.tangents[0]) {
            basis tangents = {direction_unpack(corners.tangents[0]), direction_unpack(corners.tangents[1]),
                              direction_unpack(corners.tangents[2])};
            at->tangent = basis_to_world(&tangents, shares);
            at->bitangent = v3_scale(v3_cross(at->shading_normal, at->tangent), corners.tangents[0] & 1 ? -1 : 1);
        }
    }
    if (triangle->tags & TAG_COLORS) {
        triangle_extras extras = scene->extras[triangle->index];
        float color[4];
        KERNEL_UNROLL
        for (int i = 0; i < 4; i++) {
            color[i] = v3_dot(shares, v3(extras.colors[0][i], extras.colors[1][i], extras.colors[2][i])) / 65535;
        }
        at->color.xyz = v3(color[0], color[1], color[2]);
        at->color.w = min_f(color[3] + 1e-6f, 1);
        at->second_uv = corners_blend(extras.second_uvs, shares);
    }
}

KERNEL_FN void surface_add_details(surface *at, const scene_view *scene, const primitive *shape, vec2 weights) {
    at->second_uv = at->uv;
    at->color.xyz = v3_all(1);
    at->color.w = 1;
    if (shape->tags & TAG_SPHERE) {
        at->color.xyz = shape->tags & TAG_COLORS ? shape->c : at->color.xyz;
        at->tangent = v3(at->normal.z, 0, -at->normal.x);
        at->bitangent = v3_cross(at->normal, at->tangent);
    } else {
        surface_add_triangle_details(at, scene, shape, weights);
    }
}

KERNEL_FN void surface_to_world(surface *at, const instance *placed, vec3 sizes) {
    vec3 world_sizes =
        v3_add(transform_reach(&placed->to_world, sizes), v3_abs(transform_translation(&placed->to_world)));
    vec3 normal = transform_transposed(&placed->to_object, at->normal);
    float shrink = inverse_sqrt(v3_dot(normal, normal));
    vec3 sizes_on_return = transform_reach(&placed->to_object, world_sizes);
    at->clearance = 2 * ROUNDING_BOUND * v3_dot(v3_abs(at->normal), sizes_on_return) * shrink;
    at->position = transform_point(&placed->to_world, at->position);
    at->normal = v3_scale(normal, shrink);
    at->shading_normal = v3_towards(v3_unit(transform_transposed(&placed->to_object, at->shading_normal)), at->normal);
    at->tangent = transform_vector(&placed->to_world, at->tangent);
    at->bitangent = transform_vector(&placed->to_world, at->bitangent);
    at->material = placed->material;
    at->light = placed->first_light == NO_INDEX ? NO_INDEX : placed->first_light + at->light;
}

/* The hit's primitive and weights as the scene file has them. */
KERNEL_FN primitive primitive_as_written(const scene_view *scene, ray_hit *hit) {
    primitive shape = scene->primitives[hit->primitive];
    if (shape.tags & (TAG_FROM_B | TAG_FROM_C)) {
        bool from_b = shape.tags & TAG_FROM_B;
        vec2 w = hit->weights;
        hit->weights = from_b ? v2(1 - w.x - w.y, w.x) : v2(w.y, 1 - w.x - w.y);
        const primitive turned = shape;
        shape.a = from_b ? turned.c : turned.b;
        shape.b = from_b ? turned.a : turned.c;
        shape.c = from_b ? turned.b : turned.a;
    }
    return shape;
}

KERNEL_FN surface surface_at(const scene_view *scene, uint32_t features, ray r, ray_hit hit) {
    primitive shape =
        features & HINT_NO_TRIANGLES ? scene->primitives[hit.primitive] : primitive_as_written(scene, &hit);
    bool instanced = features & FEATURE_INSTANCES && hit.instance != NO_INDEX;
    surface at = KERNEL_ZEROS;
    vec3 sizes;
    if (primitive_is_sphere(&shape, features)) {
        if (instanced) {
            transform to_object = instance_at(scene, features, hit.instance, hit.time).to_object;
            r = ray_transform(&to_object, r);
        }
        sizes = surface_of_sphere(&at, &shape, r, hit.t);
    } else {
        sizes = surface_of_triangle(&at, scene, &shape, hit.weights);
        /* On a triangle far larger than the ray is long, the ray gives the more exact point. */
        if (!instanced && 16 * (v3_largest(v3_abs(r.origin)) + hit.t) < v3_largest(sizes)) {
            vec3 along = v3_step(r.origin, r.direction, hit.t);
            at.position = v3_step(along, at.normal, v3_dot(at.normal, v3_sub(at.position, along)));
        }
    }
    at.clearance = ROUNDING_BOUND * v3_dot(v3_abs(at.normal), sizes);
    at.material = shape.tags & TAG_MATERIAL_MASK;
    at.light = shape.link;
    at.has_formulas = features & FEATURE_FORMULAS;
    if (has_feature(scene, features, FEATURE_MATERIALS)) {
        surface_add_details(&at, scene, &shape, hit.weights);
    }
    if (instanced) {
        instance placed = instance_at(scene, features, hit.instance, hit.time);
        surface_to_world(&at, &placed, sizes);
    }
    return at;
}

/* Where a ray in this direction starts. */
KERNEL_FN vec3 surface_exit(const surface *at, vec3 direction) {
    return v3_step(at->position, at->normal, copysignf(at->clearance, v3_dot(direction, at->normal)));
}
