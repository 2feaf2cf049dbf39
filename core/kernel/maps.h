/* A material's values at a point, with all its texture maps and the mesh's own colours applied. */
#pragma once

#include "core/expr/surface.h"
#include "core/kernel/surface.h"
#include "core/kernel/texture.h"

KERNEL_FN texel_pair texels_wrapped(float coordinate, uint32_t size, uint32_t wrap, bool nearest) {
    if (wrap == WRAP_MIRROR) {
        coordinate = fabsf(coordinate - 2 * rintf(coordinate / 2));
    }
    texel_pair pair = wrap == WRAP_REPEAT ? texels_repeating(coordinate, size) : texels_clamped(coordinate, size);
    pair.blend = nearest ? floorf(pair.blend + 0.5f) : pair.blend;
    return pair;
}

KERNEL_FN float srgb_encode(float x) {
    return x <= 0.0031308f ? 12.92f * x : 1.055f * powf(x, 1 / 2.4f) - 0.055f;
}

KERNEL_FN bool material_has_map(const material_details *of, uint32_t slot) {
    return of->map_slots >> slot & 1;
}

/* The slot must have a map. A map of one channel gives it as `w`, and a normal map gives its strength there. */
KERNEL_CALL vec4 map_read(const scene_view *scene, uint32_t index, vec2 uv, vec2 second_uv) {
    const image_map *map = &scene->maps[index];
    vec3 place = map->uv_set ? v3(second_uv.x, second_uv.y, 1) : v3(uv.x, uv.y, 1);
    texel_pair x = texels_wrapped(v3_dot(map->u_row, place), map->image.width, map->wrap[0], map->nearest);
    texel_pair y = texels_wrapped(1 - v3_dot(map->v_row, place), map->image.height, map->wrap[1], map->nearest);
    vec4 texel = texture_bilinear(scene, map->image, x, y);
    if (map->encodes) {
        texel.xyz = v3(srgb_encode(texel.xyz.x), srgb_encode(texel.xyz.y), srgb_encode(texel.xyz.z));
    }
    float from_color = map->channel == 1 ? texel.xyz.y : texel.xyz.x;
    float from_rest = map->channel == 3 ? texel.w : texel.xyz.z;
    texel.w = map->strength * saturate_f(map->channel < 2 ? from_color : from_rest);
    texel.w = map->channel > 3 ? map->strength : texel.w;
    return texel;
}

/* A number is also its `w`. NaN gives the least value. */
KERNEL_CALL vec4 formula_read(const scene_view *scene, uint32_t index, vec2 uv, vec3 position, vec3 normal) {
    const image_map *map = &scene->maps[index];
    vec3 value = expr_surface_value((const expr_word *)&scene->maps[map->image.first], uv,
                                    v3_add(position, scene->constants.origin), normal);
    vec4 result;
    result.xyz = v3_min(v3_max(value, v3_all(map->u_row.x)), v3_all(map->u_row.y));
    result.w = result.xyz.x;
    return result;
}

/* All ones if the slot has no map. */
KERNEL_FN vec4 material_map(const scene_view *scene, const material_details *of, uint32_t slot, const surface *at) {
    vec4 ones = {v3_all(1), 1};
    uint32_t index = of->first_map + count_bits(of->map_slots & ((1u << slot) - 1));
    if (at->has_formulas && material_has_map(of, slot) && scene->maps[index].image.kind == TEXTURE_FORMULA) {
        return formula_read(scene, index, at->uv, at->position, at->shading_normal);
    }
    return material_has_map(of, slot) ? map_read(scene, index, at->uv, at->second_uv) : ones;
}

KERNEL_FN rgb material_tint(const scene_view *scene, const material_details *of, uint32_t slot, const surface *at) {
    return v3_min(material_map(scene, of, slot, at).xyz, v3_all(1));
}

/* The material with the indices of refraction that its formulas give here. */
KERNEL_FN material material_with_indices(const scene_view *scene, const material_details *details, material of,
                                         const surface *at) {
    if (material_has_map(details, MAP_IOR)) {
        /* Rough facets between equal indices have no density. */
        float excess = material_map(scene, details, MAP_IOR, at).w - 1;
        of.ior = 1 + copysignf(max_f(fabsf(excess), 1e-3f), excess);
    }
    of.second = material_has_map(details, MAP_ETA) ? material_map(scene, details, MAP_ETA, at).xyz : of.second;
    of.color = material_has_map(details, MAP_K) ? material_map(scene, details, MAP_K, at).xyz : of.color;
    return of;
}

/* The chance that a ray stops here. A fog's boundary stops none. */
KERNEL_FN float material_opacity(const scene_view *scene, const material_details *of, const surface *at) {
    if (of->alpha_mode == ALPHA_OPAQUE) {
        return 1;
    }
    float alpha = of->alpha * at->color.w * material_map(scene, of, MAP_ALPHA, at).w;
    return of->alpha_mode == ALPHA_MASK ? (float)(alpha >= of->alpha_cutoff) : alpha;
}

/* The shading normal as one of the normal maps tilts it. */
KERNEL_FN vec3 material_normal(const scene_view *scene, const material_details *of, uint32_t slot, const surface *at) {
    vec3 normal = at->shading_normal;
    if (!material_has_map(of, slot)) {
        return normal;
    }
    vec4 texel = material_map(scene, of, slot, at);
    vec3 tangent = v3_unit(v3_step(at->tangent, normal, -v3_dot(at->tangent, normal)));
    basis axes = {tangent, v3_towards(v3_cross(normal, tangent), at->bitangent), normal};
    vec3 tilt = v3((2 * texel.xyz.x - 1) * texel.w, (2 * texel.xyz.y - 1) * texel.w, 2 * texel.xyz.z - 1);
    vec3 tilted = v3_unit(basis_to_world(&axes, tilt));
    /* This also fails for the NaN of a triangle whose texture coordinates have no area. */
    return v3_dot(tilted, at->normal) > 1e-3f ? tilted : normal;
}
