/* How a warp waits from one launch to the next, even in the middle of its rays. All its lanes call these together. */
#pragma once

#include "core/device/cuda/warp.cuh"

struct paused_lane {
    lane_state lane;
    traversal_memory memory;
};

template <uint32_t F> struct paused_warp {
    pool_states<F> states; /* Also during a launch, unless STATES_ARE_SHARED. */
    pool_rays<F> rays;
    uint32_t queued[QUEUE_COUNT];
    path_claim claim;
    uint32_t has_work; /* If not, nothing else was stored. */
    paused_lane lanes[WARP_LANES];
};

template <typename rows> KERNEL_FN void warp_copy(rows *to, const rows *from) {
    __syncwarp();
#pragma unroll 4
    for (uint32_t i = lane_number(); i < sizeof(rows) / sizeof(uint4); i += WARP_LANES) {
        ((uint4 *)to)[i] = ((const uint4 *)from)[i];
    }
    __syncwarp();
}

template <uint32_t F>
KERNEL_FN void copy_walk(traversal_memory *to, const traversal_memory *from, const traversal *walk) {
#pragma unroll 1
    for (uint32_t i = QUICK_LEVELS<F>; i < walk->depth; i++) {
        to->groups[i] = from->groups[i];
    }
    if (F & FEATURE_INSTANCES && walk->instance != NO_INDEX) {
        to->ray = from->ray;
        to->nodes = from->nodes;
        to->primitives = from->primitives;
    }
}

template <uint32_t F> KERNEL_FN void warp_start(path_pool<F> *pool) {
    for (uint32_t slot = lane_number(); slot < POOL_PATHS<F>; slot += WARP_LANES) {
        pool->rays->queues[QUEUE_TO_RENEW][slot] = slot;
    }
    pool->queued[QUEUE_TO_RENEW] = POOL_PATHS<F>;
}

template <uint32_t F>
KERNEL_FN void warp_resume(const paused_warp<F> *paused, path_pool<F> *pool, path_claim *claim, lane_state *lane,
                           traversal_memory *memory) {
    warp_copy(pool->rays, &paused->rays);
    if (STATES_ARE_SHARED<F>) {
        warp_copy(pool->states, &paused->states);
    }
    memcpy(pool->queued, paused->queued, sizeof paused->queued);
    *claim = paused->claim;
    *lane = paused->lanes[lane_number()].lane;
    copy_walk<F>(memory, &paused->lanes[lane_number()].memory, &lane->walk);
}

/* Starts from zeros. `paused` is null in the first launch of the work. */
template <uint32_t F>
KERNEL_FN void warp_take_up(const paused_warp<F> *paused, path_pool<F> *pool, path_claim *claim, lane_state *lane,
                            traversal_memory *memory) {
    lane->walk.instance = NO_INDEX;
    if (!paused) {
        warp_start(pool);
    } else if (uniform(paused->has_work)) {
        warp_resume(paused, pool, claim, lane, memory);
    }
    KERNEL_UNROLL
    for (int i = 0; i < QUEUE_COUNT; i++) {
        pool->queued[i] = uniform(pool->queued[i]);
    }
    *claim = {uniform(claim->next), uniform(claim->end)};
}

/* What is stored stays alive through all shading, so this leaves out whatever warp_hand_out sets. */
template <uint32_t F>
KERNEL_FN void warp_pause(paused_warp<F> *paused, const path_pool<F> *pool, path_claim claim, const lane_state *lane,
                          const traversal_memory *memory) {
    warp_copy(&paused->rays, pool->rays);
    if (STATES_ARE_SHARED<F>) {
        warp_copy(&paused->states, pool->states);
    }
    if (lane_number() == 0) {
        memcpy(paused->queued, pool->queued, sizeof paused->queued);
        paused->claim = claim;
    }
    const traversal *walk = &lane->walk;
    lane_state kept = {lane->ticket};
    kept.walk.nodes = walk->nodes;
    kept.walk.primitives = walk->primitives;
    kept.walk.put_off = LOOKS_AHEAD<F> ? walk->put_off : bvh_leaves{};
    kept.walk.depth = walk->depth;
    kept.walk.hit = {walk->hit.t, walk->hit.weights, walk->hit.primitive};
    kept.walk.hit_mark = pool_rays<F>::keeps_marks ? walk->hit_mark : NO_MARK;
    if (F & FEATURE_INSTANCES) {
        kept.walk.ray = walk->ray;
        kept.walk.instance = walk->instance;
        kept.walk.instance_depth = walk->instance_depth;
        kept.walk.hit.instance = walk->hit.instance;
    }
    paused->lanes[lane_number()].lane = kept;
    copy_walk<F>(&paused->lanes[lane_number()].memory, memory, walk);
}
