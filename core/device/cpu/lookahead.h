/* Asks for the memory that shading will read at a batch's hits, so that the waits for it overlap. */
#pragma once

#include "core/device/cpu/rays.h"
#include "core/kernel/surface.h"
#include "core/kernel/texture.h"

/* For something that lies in at most two cache lines. */
KERNEL_FN void lookahead_fetch(const void *start, size_t size) {
    __builtin_prefetch(start);
    __builtin_prefetch((const char *)start + size - 1);
}

KERNEL_FN void lookahead_fetch_texels(const scene_view *scene, texture image, texel_square around) {
    if (image.kind == TEXTURE_SRGB) {
        const uint32_t *texels = (const uint32_t *)&scene->texels[image.first];
        lookahead_fetch(&texels[around.x.low + (size_t)around.y.low * image.width], sizeof *texels + 1);
        lookahead_fetch(&texels[around.x.low + (size_t)around.y.high * image.width], sizeof *texels + 1);
    }
}

KERNEL_FN void lookahead_fetch_hits(const scene_view *scene, uint32_t features, const ray_query *queries,
                                    uint32_t count) {
    uint32_t hits[RAY_BATCH] = {0};
    uint32_t hit_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        hits[hit_count] = i;
        hit_count += queries[i].hit.primitive != NO_INDEX;
    }
    for (uint32_t i = 0; i < hit_count; i++) {
        lookahead_fetch(&scene->primitives[queries[hits[i]].hit.primitive], sizeof(primitive));
    }
    uint32_t mapped_count = 0;
    for (uint32_t i = 0; i < hit_count; i++) {
        const primitive *shape = &scene->primitives[queries[hits[i]].hit.primitive];
        bool is_triangle = !(shape->tags & TAG_SPHERE);
        if (is_triangle && shape->tags & (TAG_NORMALS | TAG_UVS)) {
            lookahead_fetch(&scene->attributes[shape->index], sizeof(triangle_attributes));
        }
        hits[mapped_count] = hits[i];
        mapped_count += is_triangle && shape->tags & TAG_UVS;
    }
    for (uint32_t i = 0; i < mapped_count; i++) {
        const ray_query *query = &queries[hits[i]];
        surface at = surface_at(scene, features & (FEATURE_SPHERES | FEATURE_INSTANCES), query->ray, query->hit);
        texture image = scene->materials[at.material].color_texture;
        lookahead_fetch_texels(scene, image, material_texels(image, at.uv));
    }
}
