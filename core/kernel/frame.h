/* One picture of a scene: its size, its limits and its camera. */
#pragma once

#include "core/kernel/intersect.h"
#include "core/kernel/medium.h"
#include "core/kernel/numbers.h"
#include "core/kernel/steering.h"
#include "core/kernel/warp.h"

typedef struct {
    vec3 origin;
    vec3 forward;               /* To the middle of the picture, on the plane at distance 1. */
    vec3 pixel_right;           /* One pixel's step on that plane, or of the origin in a parallel view, */
    vec3 pixel_down;            /* and the other. */
    vec3 lens_right, lens_down; /* The lens's radii, */
    float inverse_focus;        /* and 1 over the distance to the plane in focus. */
} camera;

typedef struct {
    camera eye;
    camera closing_eye; /* As the shutter closes. */
    enclosure fog;      /* That the camera is in. */
    uint32_t features;  /* The scene's, and those that the camera needs. */
    uint32_t width, height;
    uint32_t bounces;
    uint32_t seed;
    float film_scale; /* 1 over the scene's film_unit. */
    float film_most;  /* The most that one sample can add to a sum with no risk of overflow. */
    float near, far;  /* Along the axis, or 0. Only the kernels with FEATURE_MOTION heed `far`. */
    const number_row *numbers;
    steering_view steering;
    uint32_t is_parallel; /* As wide as a SIMD lane, like a `flag`. */
    bool gaussian_filter;
    bool keeps_coverage;
} frame_view;

/* A blend of two directions is shorter than either. The picture's own axes are made good for that. */
KERNEL_FN vec3 axis_blend(vec3 a, vec3 b, float time) {
    vec3 blend = v3_mix(a, b, time);
    return v3_scale(blend, sqrtf(v3_dot(a, a) / max_f(v3_dot(blend, blend), 1e-30f)));
}

KERNEL_FN camera camera_at(const camera *a, const camera *b, float time) {
    camera result = {v3_mix(a->origin, b->origin, time),
                     axis_blend(a->forward, b->forward, time),
                     axis_blend(a->pixel_right, b->pixel_right, time),
                     axis_blend(a->pixel_down, b->pixel_down, time),
                     axis_blend(a->lens_right, b->lens_right, time),
                     axis_blend(a->lens_down, b->lens_down, time),
                     mix(a->inverse_focus, b->inverse_focus, time)};
    return result;
}

KERNEL_FN camera frame_camera(const frame_view *frame, float time) {
    return time > 0 ? camera_at(&frame->eye, &frame->closing_eye, time) : frame->eye;
}

/* How far a ray's point at `t` is in front of the camera, along its axis. */
KERNEL_FN float frame_depth_along(const frame_view *frame, ray r, float t, float time) {
    camera eye = frame_camera(frame, time);
    vec3 axis = v3_unit(v3_cross(v3_unit(eye.pixel_right), v3_unit(eye.pixel_down)));
    return v3_dot(v3_sub(r.origin, eye.origin), axis) + t * v3_dot(r.direction, axis);
}

/* In pixels from the middle of the picture. */
KERNEL_FN vec2 frame_pixel_center(const frame_view *frame, uint32_t pixel) {
    uint32_t row = pixel / frame->width;
    uint32_t column = pixel - row * frame->width;
    return v2((float)column - (float)(frame->width - 1) / 2, (float)row - (float)(frame->height - 1) / 2);
}

/* `offset` is from a pixel's centre, and `u_lens` is (0.5, 0.5) for the middle of the lens. */
KERNEL_FN ray frame_ray_through(const frame_view *frame, vec2 center, vec2 offset, vec2 u_lens, float time) {
    camera now = frame_camera(frame, time);
    const camera *eye = &now;
    float x = center.x + offset.x;
    float y = center.y + offset.y;
    vec3 moved =
        v3_step(v3_step(frame->is_parallel ? eye->origin : eye->forward, eye->pixel_right, x), eye->pixel_down, y);
    ray result = {frame->is_parallel ? moved : eye->origin, frame->is_parallel ? eye->forward : moved};
    if (eye->inverse_focus > 0) {
        vec2 disk = warp_disk(u_lens);
        vec3 on_lens = v3_step(v3_scale(eye->lens_right, disk.x), eye->lens_down, disk.y);
        result.origin = v3_add(result.origin, on_lens);
        result.direction = v3_step(result.direction, on_lens, -eye->inverse_focus);
    }
    result.origin = v3_step(result.origin, result.direction, frame->near);
    result.direction = v3_unit(result.direction);
    return result;
}

/* The filter is applied by sampling it, so that each sample belongs to one pixel. */
KERNEL_FN vec2 filter_offset(bool is_gaussian, vec2 u) {
    return is_gaussian ? warp_gaussian(u, 0.5f, 4) : v2(u.x - 0.5f, u.y - 0.5f);
}

KERNEL_FN ray frame_camera_ray(const frame_view *frame, uint32_t pixel, sample_set u, float time) {
    return frame_ray_through(frame, frame_pixel_center(frame, pixel), filter_offset(frame->gaussian_filter, u.first),
                             u.second, time);
}
