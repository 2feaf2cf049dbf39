/* How the 32 lanes of a warp share the work of tracing paths.
 *
 * Each lane holds one path. The warp alternates between walking the BVH, for shadow rays and scattered rays alike, and
 * shading the lanes whose walks have ended; a lane whose path ends takes a new one at once. The order of all this
 * changes no path's result. */
#pragma once

#include "core/device/cuda/kernels.h"
#include "core/device/cuda/launch.cuh"
#include "core/kernel/path.h"
#include "core/kernel/traverse.h"

enum {
    MOST_STEPS = 64, /* Of the walk, between two looks at the clock. */
    PATHS_PER_CLAIM = 128,
    LANES_TO_SHADE = 22, /* In 32 of those that began a spell of walking. */
    PRIMITIVE_VOTES = 3, /* Primitives are tested while one walking lane in this many has one. */
};

enum lane_phase : uint32_t {
    LANE_IDLE,
    LANE_IN_SHADOW_WALK,
    LANE_IN_WALK,
    LANE_TO_SHADE,
    LANE_TO_FOLLOW_SHADOW,
    LANE_TO_FINISH,
};

struct lane_state {
    lane_phase phase;
    path p;
    traversal walk;
    rgb unshadowed_light;
};

/* The paths that a warp has claimed and not begun. The same in all its lanes. */
struct path_claim {
    uint32_t next, end;
};

KERNEL_FN uint32_t lanes_with(bool condition) {
    return __popc(__ballot_sync(ALL_LANES, condition));
}

KERNEL_FN bool lane_walks(const lane_state *lane) {
    return lane->phase == LANE_IN_SHADOW_WALK || lane->phase == LANE_IN_WALK;
}

KERNEL_FN float lane_time(const lane_state *lane, uint32_t features) {
    return features & FEATURE_MOTION ? lane->p.extras.time : 0;
}

KERNEL_FN void lane_follow_path(lane_state *lane, uint32_t features) {
    lane->phase = lane->p.goes_on ? LANE_IN_WALK : LANE_TO_FINISH;
    traversal_begin(&lane->walk, lane->p.next, INFINITY, lane_time(lane, features));
}

KERNEL_FN void lane_go_on(lane_state *lane, uint32_t features, const shadow_ray *shadow) {
    if (features & FEATURE_LIGHTS && shadow->t_end > 0) {
        lane->phase = LANE_IN_SHADOW_WALK;
        lane->unshadowed_light = shadow->light;
        lane->p.extras.shadow_end = shadow->t_end;
        traversal_begin(&lane->walk, shadow->ray, shadow->t_end, lane_time(lane, features));
    } else {
        lane_follow_path(lane, features);
    }
}

KERNEL_FN void lane_follow_shadow(lane_state *lane, const path_batch *batch, uint32_t features) {
    shadow_ray shadow = {lane->walk.ray, lane->p.extras.shadow_end, lane->unshadowed_light};
    if (!shadow_follow(&lane->p, &batch->scene, &batch->frame, features, &shadow, lane->walk.hit)) {
        shadow.t_end = 0;
    }
    lane_go_on(lane, features, &shadow);
}

/* A shadow ray that needs no more than its light added is dealt with at once, and the lane walks on. */
KERNEL_FN void lane_end_walk(lane_state *lane, const path_batch *batch, uint32_t features) {
    bool arrived = lane->walk.hit.primitive == NO_INDEX;
    if (!(features & FEATURE_LIGHTS) || lane->phase == LANE_IN_WALK) {
        lane->phase = LANE_TO_SHADE;
    } else if (features & FEATURE_MATERIALS && !shadow_is_settled(&lane->p, &batch->scene, features, arrived)) {
        lane->phase = LANE_TO_FOLLOW_SHADOW;
    } else {
        if (arrived) {
            path_add_light(&lane->p, lane->unshadowed_light);
        }
        lane_follow_path(lane, features);
    }
}

/* Gives idle lanes the next paths, and returns how many. A pixel's samples follow each other, so that neighbouring
 * lanes start with nearly the same ray. */
KERNEL_FN uint32_t warp_begin_paths(lane_state *lane, path_claim *claim, const path_batch *batch, uint32_t features) {
    uint32_t idle = __ballot_sync(ALL_LANES, lane->phase == LANE_IDLE);
    uint32_t lane_number = threadIdx.x % WARP_LANES;
    uint32_t wanted = __popc(idle);
    uint32_t rank = __popc(idle & ((1u << lane_number) - 1));
    uint32_t left = claim->end - claim->next;
    uint32_t number = claim->next + rank;
    if (wanted > left && claim->end < batch->path_count) {
        uint32_t first =
            __shfl_sync(ALL_LANES, lane_number ? 0 : atomicAdd(batch->terms.next_item, PATHS_PER_CLAIM), 0);
        number = rank < left ? number : first + rank - left;
        claim->end = min(first + PATHS_PER_CLAIM, batch->path_count);
        claim->next = min(first + wanted - left, claim->end);
    } else {
        claim->next += min(wanted, left);
    }
    bool begins = lane->phase == LANE_IDLE && number < claim->end;
    if (begins) {
        uint32_t pixel = number / batch->sample_count;
        uint32_t place = batch->first_pixel + pixel;
        path_begin(&lane->p, &batch->frame, features, batch->pixels ? batch->pixels[place] : place,
                   batch->first_sample + (number - pixel * batch->sample_count));
        lane_follow_path(lane, features);
    }
    return lanes_with(begins);
}

/* Primitives wait until enough lanes have one to test, and shading until enough lanes need it. */
KERNEL_FN void warp_walk(lane_state *lane, bvh_group *stack, const path_batch *batch, uint32_t features) {
    traversal *walk = &lane->walk;
    uint32_t walking = lanes_with(lane_walks(lane));
    uint32_t too_few = walking * (WARP_LANES - LANES_TO_SHADE) / WARP_LANES;
    for (int step = 0; step < MOST_STEPS && walking > too_few; step++) {
        bool walks = lane_walks(lane);
        if (walks && !traversal_has_primitive(walk)) {
            traversal_visit_node(walk, stack, batch->nodes);
        }
        while (PRIMITIVE_VOTES * lanes_with(traversal_has_primitive(walk)) >= walking) {
            if (traversal_has_primitive(walk)) {
                traversal_test_primitive(walk, stack, &batch->scene, features,
                                         features & FEATURE_LIGHTS && lane->phase == LANE_IN_SHADOW_WALK &&
                                             !shadow_wants_nearest(&lane->p, &batch->scene, features));
            }
        }
        if (walks && !traversal_advance(walk, stack, features)) {
            lane_end_walk(lane, batch, features);
        }
        walking = lanes_with(lane_walks(lane));
    }
}

/* One turn of shading and walking. Adds to `paths_begun`, and returns false if there was nothing left to do. */
KERNEL_FN bool warp_work(lane_state *lane, bvh_group *stack, path_claim *claim, const path_batch *batch,
                         uint32_t features, uint32_t *paths_begun) {
    if (lane->phase == LANE_TO_SHADE) {
        shadow_ray shadow = path_shade(&lane->p, &batch->scene, &batch->frame, features, lane->walk.hit);
        lane_go_on(lane, features, &shadow);
    } else if (features & FEATURE_MATERIALS && lane->phase == LANE_TO_FOLLOW_SHADOW) {
        lane_follow_shadow(lane, batch, features);
    }
    __syncwarp();
    if (lane->phase == LANE_TO_FINISH) {
        path_finish(&lane->p, &batch->frame, &batch->film[lane->p.pixel]);
        lane->phase = LANE_IDLE;
    }
    *paths_begun += warp_begin_paths(lane, claim, batch, features);
    if (__all_sync(ALL_LANES, lane->phase == LANE_IDLE)) {
        return false;
    }
    warp_walk(lane, stack, batch, features);
    return true;
}
