/* Maps from the unit square to other domains. */
#pragma once

#include "core/kernel/angles.h"

/* Uniform, and keeps strata compact (Shirley and Chiu 1997). */
KERNEL_FN vec2 warp_disk(vec2 u) {
    float x = 2 * u.x - 1;
    float y = 2 * u.y - 1;
    bool wide = fabsf(x) > fabsf(y);
    float radius = wide ? x : y;
    vec2 point = polar(radius, radius == 0 ? 0 : (wide ? y : x) / (8 * radius));
    return wide ? point : v2(point.y, point.x);
}

/* About +Z, with a density of z / pi. */
KERNEL_FN vec3 warp_cosine(vec2 u) {
    vec2 point = warp_disk(u);
    return v3(point.x, point.y, sqrt_or_zero(1 - square(point.x) - square(point.y)));
}

/* Uniform over the directions about +Z whose 1 - z is at most `versine`. */
KERNEL_FN vec3 warp_cone(vec2 u, float versine) {
    vec2 point = warp_disk(u);
    float drop = versine * (square(point.x) + square(point.y));
    float scale = sqrt_or_zero(versine * (2 - drop));
    return v3(point.x * scale, point.y * scale, 1 - drop);
}

KERNEL_FN float cone_pdf(float versine) {
    return 1 / (2 * PI_F * versine);
}

/* Uniform barycentric coordinates (Heitz 2019). */
KERNEL_FN vec2 warp_triangle(vec2 u) {
    return u.y > u.x ? v2(u.x / 2, u.y - u.x / 2) : v2(u.x - u.y / 2, u.y / 2);
}

/* On 0 to 1, with a density that runs in a line from `start` to `end`. */
KERNEL_FN float warp_linear(float u, float start, float end) {
    float share = start / (start + end);
    return saturate_f(u / (share + sqrtf(mix(square(share), square(1 - share), u))));
}

/* A Gaussian about 0, cut at `cut` times `sigma`. */
KERNEL_FN vec2 warp_gaussian(vec2 u, float sigma, float cut) {
    return polar(sigma * sqrt_or_zero(-2 * logf(1 - u.x * (1 - expf(-square(cut) / 2)))), u.y - 0.5f);
}
