/* Light from infinitely far, other than suns.
 *
 * An image is sampled by patches, each the square between four texel centres, within which radiance and density are
 * both bilinear. Patch (i, j) has texel (i, j) at its lower right, so there is one more row of patches than of texels.
 * A gradient is not sampled: it is so even that following the BSDF does better. */
#pragma once

#include "core/kernel/pyramid.h"
#include "core/kernel/surface.h"
#include "core/kernel/texture.h"
#include "core/kernel/warp.h"

#define BRIGHTEST_SKY 1e30f /* Keeps a file's largest values, times `strength`, finite. */

typedef struct {
    vec3 direction;
    rgb radiance;
    float pdf_solid_angle; /* Of sky_draw, without the chance that it is called. */
} sky_sample;

KERNEL_FN texture sky_image(const scene_view *scene) {
    texture image = scene->constants.sky.image;
    image.kind = TEXTURE_LINEAR; /* Known here, so the compiler drops the other kind. */
    return image;
}

KERNEL_FN sky_sample sky_from_texel(const environment *sky, vec3 direction, vec4 texel) {
    float sine = sqrtf(square(direction.x) + square(direction.z));
    rgb radiance = v3_min(v3_scale(texel.xyz, sky->strength), v3_all(BRIGHTEST_SKY));
    sky_sample result = {direction, radiance, texel.w / (2 * square(PI_F) * max_f(sine, 1e-9f))};
    return result;
}

KERNEL_FN sky_sample sky_from_gradient(const environment *sky, vec3 direction) {
    sky_sample result = {direction, v3_mix(sky->bottom, sky->top, saturate_f((direction.y + 1) / 2)), 0};
    return result;
}

KERNEL_FN texel_square sky_texels(const environment *sky, vec3 direction) {
    vec2 angles = direction_angles(direction);
    texel_square result = {texels_repeating(angles.x + sky->turn, sky->image.width),
                           texels_clamped(angles.y, sky->image.height)};
    return result;
}

KERNEL_FN sky_sample sky_evaluate(const scene_view *scene, vec3 direction) {
    const environment *sky = &scene->constants.sky;
    if (sky->image.kind == TEXTURE_NONE) {
        return sky_from_gradient(sky, direction);
    }
    texel_square around = sky_texels(sky, direction);
    return sky_from_texel(sky, direction, texture_bilinear(scene, sky_image(scene), around.x, around.y));
}

/* The columns and rows of the texels at a patch's corners. */
typedef struct {
    uint32_t left, right, upper, lower;
} sky_patch;

KERNEL_FN sky_patch sky_patch_at(uint32_t column, uint32_t row, uint32_t width, uint32_t height) {
    sky_patch result = {(column ? column : width) - 1, column, row ? row - 1 : 0, row < height ? row : height - 1};
    return result;
}

/* The pdf is 0 for the halves of patches that hang over a pole. */
KERNEL_FN sky_sample sky_draw_within(const environment *sky, pyramid_cell patch, const vec4 corners[4]) {
    float down = warp_linear(patch.u.y, corners[0].w + corners[1].w, corners[2].w + corners[3].w);
    vec4 left_edge = texel_mix(corners[0], corners[2], down);
    vec4 right_edge = texel_mix(corners[1], corners[3], down);
    float across = warp_linear(patch.u.x, left_edge.w, right_edge.w);

    float longitude = ((float)patch.column - 0.5f + across) / (float)sky->image.width - sky->turn;
    float from_top = ((float)patch.row - 0.5f + down) / (float)sky->image.height;
    vec2 tilt = polar(1, from_top / 2);
    vec2 around = polar(tilt.y, longitude - rintf(longitude));
    sky_sample result = sky_from_texel(sky, v3(around.x, tilt.x, around.y), texel_mix(left_edge, right_edge, across));
    if (from_top <= 0 || from_top >= 1) {
        result.pdf_solid_angle = 0;
    }
    return result;
}

KERNEL_FN sky_sample sky_draw(const scene_view *scene, vec2 u) {
    texture image = sky_image(scene);
    pyramid_cell patch = pyramid_pick(scene->sky_pyramid, image.width, image.height + 1, u);
    sky_patch at = sky_patch_at(patch.column, patch.row, image.width, image.height);
    vec4 corners[4] = {texture_texel(scene, image, at.left, at.upper), texture_texel(scene, image, at.right, at.upper),
                       texture_texel(scene, image, at.left, at.lower), texture_texel(scene, image, at.right, at.lower)};
    return sky_draw_within(&scene->constants.sky, patch, corners);
}
