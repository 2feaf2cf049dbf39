/* The kernel's stages for a group of paths at a time, one in each SIMD lane. They give each path the same bits as
 * path_begin and path_shade do, whatever its group. */
#pragma once

#include "core/device/cpu/builds.h"
#include "core/device/cpu/rays.h"
#include "core/kernel/frame.h"
#include "core/kernel/path_state.h"

enum {
    GROUP_FEATURES = FEATURE_SPHERES | FEATURE_INSTANCES | FEATURE_LIGHTS
};

static inline bool groups_can_trace(const frame_view *frame) {
    return !(frame->features & FEATURE_ALL & ~GROUP_FEATURES) && !frame->steering.tallies;
}

/* What path_begin needs, with what it would work out for the pixel. */
typedef struct {
    uint32_t pixel, sample, key;
    vec2 center;
} path_order;

/* As path_begin, for the paths at `places`. */
void THIS_BUILD(groups_begin)(const frame_view *frame, const path_order *orders, const uint32_t *places, uint32_t count,
                              path *paths);

/* As path_shade, for the paths at `places`, each with its query's hit. Lists the places that have a shadow ray in
 * `lit`, and returns how many do. */
uint32_t THIS_BUILD(groups_shade)(const scene_view *scene, const frame_view *frame, const ray_query *queries,
                                  const uint32_t *places, uint32_t count, path *paths, shadow_ray *shadows,
                                  uint32_t *lit);
