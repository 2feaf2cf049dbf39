/* Where a moving instance is at a time from 0, when the shutter opens, to 1. */
#pragma once

#include "core/kernel/scene.h"
#include "core/kernel/warp.h"

/* Rodrigues' formula. `turn` is the cosine and the sine. */
KERNEL_FN vec3 v3_rotate(vec3 v, vec3 axis, vec2 turn) {
    return v3_step(v3_step(v3_scale(v, turn.x), v3_cross(axis, v), turn.y), axis, v3_dot(axis, v) * (1 - turn.x));
}

KERNEL_FN transform transform_of_columns(vec3 x, vec3 y, vec3 z, vec3 w) {
    transform result = {{{{x.x, y.x, z.x}, w.x}, {{x.y, y.y, z.y}, w.y}, {{x.z, y.z, z.z}, w.z}}};
    return result;
}

KERNEL_FN void motion_place(const instance_motion *course, float time, instance *out) {
    vec2 turn = polar(1, course->turns * time);
    vec3 columns[4];
    KERNEL_UNROLL
    for (int i = 0; i < 4; i++) {
        vec3 stretched = v3_mix(course->stretches[0][i], course->stretches[1][i], time);
        columns[i] = transform_vector(&course->after, v3_rotate(stretched, course->axis, turn));
    }
    vec3 place = v3_add(columns[3], v3_mix(course->places[0], course->places[1], time));
    out->to_world = transform_of_columns(columns[0], columns[1], columns[2], place);
    float scale = 1 / v3_dot(columns[0], v3_cross(columns[1], columns[2]));
    KERNEL_UNROLL
    for (int i = 0; i < 3; i++) {
        vec3 row = v3_scale(v3_cross(columns[(i + 1) % 3], columns[(i + 2) % 3]), scale);
        out->to_object.rows[i].xyz = row;
        out->to_object.rows[i].w = -v3_dot(row, place);
    }
}

KERNEL_FN instance instance_at(const scene_view *scene, uint32_t features, uint32_t index, float time) {
    instance placed = scene->instances[index];
    if (features & FEATURE_MOTION && placed.motion != NO_INDEX) {
        motion_place(&scene->motions[placed.motion], time, &placed);
    }
    return placed;
}
