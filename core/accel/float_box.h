/* Boxes in the flat scene's own precision. */
#pragma once

#include "core/accel/embree.h"
#include "core/kernel/vector.h"

typedef struct {
    vec3 low, high;
} float_box;

static inline float_box float_box_of_piece(const struct RTCBuildPrimitive *piece) {
    return (float_box){v3(piece->lower_x, piece->lower_y, piece->lower_z),
                       v3(piece->upper_x, piece->upper_y, piece->upper_z)};
}

static inline float_box float_box_join(float_box a, float_box b) {
    return (float_box){v3_min(a.low, b.low), v3_max(a.high, b.high)};
}

static inline float float_box_half_area(float_box box) {
    vec3 size = v3_sub(box.high, box.low);
    return size.x * size.y + size.y * size.z + size.z * size.x;
}

static inline float float_box_longest_side(float_box box) {
    return v3_largest(v3_sub(box.high, box.low));
}

static inline float v3_component(vec3 v, unsigned axis) {
    return (const float[]){v.x, v.y, v.z}[axis];
}
