/* A ray against the eight boxes of a node, two at a time in half precision.
 *
 * Halves suffice because distances are counted in the grid's own cells, from where the ray comes level with the grid.
 * A plane's byte is read as a subnormal half, so it needs no conversion. In cells along an axis, the rounding of the
 * start comes to at most 0.33 and that of the slope to 0.17, which BVH_MARGIN covers. The rounding of the results keeps
 * their order, so it loses no hit. */
#pragma once

#include "core/kernel/bvh.h"
#include "core/kernel/halves.h"

/* The ray's part in the test of one axis. */
typedef struct {
    float inverse; /* Of the unit direction, as rounded for the slope. */
    uint32_t near; /* The slope as the high half, and below it the selector of the planes that the ray enters by. */
    uint32_t far;  /* The selector of the others, and above it a bit for each slot on the side that it comes from. */
} probe_axis;

typedef struct {
    float lead; /* From a grid's origin to the first of its corners, along the ray. */
    probe_axis axes[3];
} box_probe;

/* A byte, read as a half, is this much less than so many cells. */
#define SLOPE_SCALE (BVH_CELL / 0x1p-24f)
/* Exits are delayed by this part of the distance to the grid, which is more than single precision can take from it. */
#define DISTANCE_SLACK 0x1p-20f

/* A slope that is cut short still takes 0.11 cells to the far side of the grid, so the margin covers that too. */
KERNEL_FN probe_axis probe_axis_of(float direction, uint32_t low_slots) {
    float slope = SLOPE_SCALE / copysignf(max_f(fabsf(direction), SLOPE_SCALE / LARGEST_HALF), direction);
    uint32_t backwards = (uint32_t)((int32_t)float_bits(direction) >> 31);
    uint32_t near = half_word(slope) | (0x4140 ^ (backwards & 0x0202));
    probe_axis result = {halves_high(halves_from_word(near)) * (1 / SLOPE_SCALE), near,
                         (low_slots << 16 | 0x4342) ^ (backwards & 0xff0202)};
    return result;
}

KERNEL_FN box_probe box_probe_of(vec3 direction) {
    box_probe result = {
        (min_f(direction.x, 0) + min_f(direction.y, 0) + min_f(direction.z, 0)) * (UINT8_MAX * BVH_CELL),
        {probe_axis_of(direction.x, 0x55), probe_axis_of(direction.y, 0x33), probe_axis_of(direction.z, 0x0f)}};
    return result;
}

/* Of the slots with a bit in the third byte of `waiting`, the bit of the one that the ray comes to first. */
KERNEL_FN uint32_t box_probe_nearest(const box_probe *probe, uint32_t waiting) {
    uint32_t nearest = waiting & 0xff0000;
    KERNEL_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint32_t nearer = nearest & probe->axes[axis].far;
        nearest = nearer ? nearer : nearest;
    }
    return nearest;
}

/* The bits of `contents` whose boxes the ray enters within `distance`. `d` is its unit direction. */
KERNEL_FN uint32_t box_probe_hits(const box_probe *probe, const bvh_node *node, vec3 origin, vec3 d, float distance) {
    vec3 to_grid = v3_step(node->origin, origin, -node->scale);
    float level = max_f(fused(to_grid.x, d.x, fused(to_grid.y, d.y, fused(to_grid.z, d.z, probe->lead))), 0);
    vec3 ahead = v3_step(to_grid, d, -level);
    const float offsets[3] = {ahead.x, ahead.y, ahead.z};
    halves starts[3];
    KERNEL_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float start = unfused(offsets[axis], probe->axes[axis].inverse);
        starts[axis] = halves_of(start, fused(level, DISTANCE_SLACK, start));
    }
    float end = fused(level, DISTANCE_SLACK, fused(distance, node->scale, -level));
    uint32_t hits = 0;
    KERNEL_UNROLL
    for (int pair = 0; pair < BVH_WIDTH / 2; pair++) {
        halves entries[3], exits[3];
        KERNEL_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const probe_axis *along = &probe->axes[axis];
            uint32_t planes = node->planes[axis][pair];
            halves slope = halves_from_word(along->near);
            entries[axis] = halves_fused(halves_from_bytes(planes, along->near), slope, halves_all_low(starts[axis]));
            exits[axis] = halves_fused(halves_from_bytes(planes, along->far), slope, halves_all_high(starts[axis]));
        }
        hits |= halves_overlap(entries, exits, halves_of(end, end)) & (bvh_slot_bits(pair) | bvh_slot_bits(pair + 4));
    }
    return hits & node->contents;
}
