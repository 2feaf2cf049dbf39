/* Colours that vary over a surface. Filtering is done here, not by texture units, so that all devices agree. */
#pragma once

#include "core/kernel/scene.h"

/* The two texels around a coordinate along one axis. */
typedef struct {
    uint32_t low, high;
    float blend;
} texel_pair;

/* The four around a point. */
typedef struct {
    texel_pair x, y;
} texel_square;

KERNEL_FN texel_pair texels_repeating(float coordinate, uint32_t size) {
    float place = saturate_f(coordinate - floorf(coordinate)) * (float)size + 0.5f;
    uint32_t above = (uint32_t)place;
    texel_pair result = {(above ? above : size) - 1, above < size ? above : 0, place - (float)above};
    return result;
}

KERNEL_FN texel_pair texels_clamped(float coordinate, uint32_t size) {
    float place = saturate_f(coordinate) * (float)size + 0.5f;
    uint32_t above = (uint32_t)place;
    texel_pair result = {above ? above - 1 : 0, above < size ? above : size - 1, place - (float)above};
    return result;
}

KERNEL_FN vec4 texture_texel(const scene_view *scene, texture image, uint32_t column, uint32_t row) {
    const vec4 *texels = scene->texels + image.first;
    uint32_t index = row * image.width + column;
    if (image.kind == TEXTURE_LINEAR) {
        return texels[index];
    }
    uint32_t bytes = ((const uint32_t *)texels)[index];
    const float *table = scene->srgb_table;
    vec4 result = {
        v3_scale(v3((float)(bytes & 255), (float)(bytes >> 8 & 255), (float)(bytes >> 16 & 255)), 1.0f / 255),
        (float)(bytes >> 24) / 255};
    if (image.kind != TEXTURE_BYTES) {
        result.xyz = v3(table[bytes & 255], table[bytes >> 8 & 255], table[bytes >> 16 & 255]);
    }
    return result;
}

KERNEL_FN vec4 texel_mix(vec4 a, vec4 b, float t) {
    vec4 result = {v3_mix(a.xyz, b.xyz, t), mix(a.w, b.w, t)};
    return result;
}

/* `corners` are the upper left, upper right, lower left and lower right. */
KERNEL_FN vec4 texels_blend(const vec4 corners[4], float across, float down) {
    return texel_mix(texel_mix(corners[0], corners[1], across), texel_mix(corners[2], corners[3], across), down);
}

KERNEL_FN vec4 texture_bilinear(const scene_view *scene, texture image, texel_pair x, texel_pair y) {
    vec4 corners[4] = {texture_texel(scene, image, x.low, y.low), texture_texel(scene, image, x.high, y.low),
                       texture_texel(scene, image, x.low, y.high), texture_texel(scene, image, x.high, y.high)};
    return texels_blend(corners, x.blend, y.blend);
}

KERNEL_FN texel_square material_texels(texture image, vec2 uv) {
    texel_square result = {texels_repeating(uv.x, image.width), texels_repeating(-uv.y, image.height)};
    return result;
}

KERNEL_FN rgb material_checker(const material *of, vec2 uv) {
    float squares = (floorf(uv.x * of->checker_scale) + floorf(uv.y * of->checker_scale)) / 2;
    return squares == floorf(squares) ? of->color : of->second;
}

KERNEL_FN rgb material_image(const scene_view *scene, texture image, texel_square around) {
    image.kind =
        image.kind == TEXTURE_LINEAR ? TEXTURE_LINEAR : TEXTURE_SRGB; /* So the compiler drops the third kind. */
    return v3_min(texture_bilinear(scene, image, around.x, around.y).xyz, v3_all(1));
}

KERNEL_FN rgb material_color(const scene_view *scene, const material *of, vec2 uv) {
    texture image = of->color_texture;
    if (image.kind == TEXTURE_NONE) {
        return of->color;
    }
    return image.kind == TEXTURE_CHECKER ? material_checker(of, uv)
                                         : material_image(scene, image, material_texels(image, uv));
}
