/* Walks a batch of rays through a scene's trees. */
#pragma once

#include "core/device/cpu/builds.h"
#include "core/device/cpu/rays.h"
#include "core/device/cpu/tree.h"

struct ray_scene {
    scene_view view;
    RTCDevice embree; /* Held, since Embree reads freed memory if a tree is the last to hold it. */
    size_t count;
    tree *trees;         /* For each prototype. */
    uint32_t stack_size; /* Of both worlds and any one other prototype, together. */
    bool outgrows_cache; /* Fetching ahead then pays. */
};

/* As rays_trace. */
typedef void ray_walker(const ray_scene *scene, ray_query *queries, uint32_t count, bool any_hit);
ray_walker EVERY_BUILD(walk_rays);
