/* The paths of one warp, which has more of them than it has lanes.
 *
 * A path lives in a slot, and whoever holds the slot's ticket may use it: a lane, or one of the queues. Slots are made
 * of rows of 16 bytes, and `F` is the features of the kernel's variant, which keeps only the rows that it uses. */
#pragma once

#include "core/device/cuda/launch.cuh"
#include "core/device/cuda/shapes.cuh"
#include "core/kernel/path_state.h"
#include "core/kernel/traverse.h"

#include <cuda/ptx>

/* A slot's number, and how its path stands. */
enum : uint32_t {
    TICKET_SLOT = 0xff,
    TICKET_HAS_PATH = 1 << 8,
    TICKET_GOES_ON = 1 << 9,         /* It has a scattered ray, to be walked after any shadow ray. */
    TICKET_IN_SHADOW = 1 << 10,      /* Its shadow ray is still to be walked or followed. */
    TICKET_LIT = 1 << 11,            /* That has arrived, and its light is still to be added. */
    TICKET_FOLLOW_HIT = 1 << 12,     /* shadow_follow needs the shadow ray's nearest hit, */
    TICKET_FOLLOW_ARRIVAL = 1 << 13, /* or to hear that it had none. */
    NO_TICKET = 0,
};

enum pool_queue {
    QUEUE_TO_WALK,
    QUEUE_TO_SHADE,
    QUEUE_TO_RENEW, /* The path has ended or left the scene, or the slot has had none yet. */
    QUEUE_COUNT,
};

/* What every step of the work needs. It is always in shared memory. */
template <uint32_t F> struct pool_rays {
    static constexpr int shadow_row = 2;
    static constexpr int hit_row = F & FEATURE_MATERIALS ? 4 : 2; /* Only shadow_follow needs both. */
    static constexpr int row_count = F & FEATURE_MATERIALS ? 5 : F & FEATURE_LIGHTS ? 4 : 3;
    /* In fog a ray need not start from its hit, and with motion its time takes the place of its mark. No sphere is
     * flat. */
    static constexpr bool keeps_marks = !(F & (FEATURE_MEDIA | FEATURE_MOTION | HINT_NO_TRIANGLES));

    float4 rows[row_count][POOL_PATHS<F>];
    bvh_group stacks[QUICK_LEVELS<F>][WARP_LANES];
    uint16_t queues[QUEUE_COUNT][POOL_PATHS<F>];
};

/* What only shading needs: a path but for `next`, and the light of its shadow ray. */
template <uint32_t F> struct pool_states {
    static constexpr int first_word = sizeof(ray) / 4;
    static constexpr int path_words = (F & FEATURE_MATERIALS ? sizeof(path) : offsetof(path, extras)) / 4 - first_word;
    static constexpr int row_count = (path_words + (F & FEATURE_LIGHTS ? 3 : 0) + 3) / 4;

    uint4 rows[POOL_PATHS<F>][row_count | 1]; /* An odd number spreads the slots over the banks. */
};
static_assert(offsetof(path, next) == 0, "the ray is kept apart from the rest of a path");

/* The same in all lanes. */
template <uint32_t F> struct path_pool {
    pool_rays<F> *rays;
    pool_states<F> *states;
    uint32_t queued[QUEUE_COUNT];
};

KERNEL_FN uint32_t lane_number() {
    return cuda::ptx::get_sreg_laneid();
}

/* The first lane's value. The compiler knows that to be the same in all lanes, and keeps it once for the warp. */
KERNEL_FN uint32_t uniform(uint32_t value) {
    return __shfl_sync(ALL_LANES, value, 0);
}

KERNEL_FN uint32_t lanes_with(bool condition) {
    return __popc(__ballot_sync(ALL_LANES, condition));
}

KERNEL_FN uint32_t rank_among(uint32_t lanes) {
    return __popc(lanes & cuda::ptx::get_sreg_lanemask_lt());
}

/* All lanes call this together, and the next. */
template <uint32_t F> KERNEL_FN void pool_queue_up(path_pool<F> *pool, pool_queue queue, bool puts, uint32_t ticket) {
    uint32_t lanes = __ballot_sync(ALL_LANES, puts);
    if (puts) {
        pool->rays->queues[queue][pool->queued[queue] + rank_among(lanes)] = ticket;
    }
    pool->queued[queue] += __popc(lanes);
}

/* Gives tickets to the first lanes that want one, and returns whether this lane got one. */
template <uint32_t F> KERNEL_FN bool pool_take(path_pool<F> *pool, pool_queue queue, bool wants, uint32_t *ticket) {
    uint32_t lanes = __ballot_sync(ALL_LANES, wants);
    uint32_t rank = rank_among(lanes);
    bool takes = wants && rank < pool->queued[queue];
    __syncwarp();
    if (takes) {
        *ticket = pool->rays->queues[queue][pool->queued[queue] - 1 - rank];
    }
    __syncwarp();
    pool->queued[queue] -= min(pool->queued[queue], __popc(lanes));
    return takes;
}

template <uint32_t F> KERNEL_FN float4 *pool_row(const path_pool<F> *pool, uint32_t ticket, int row) {
    return &pool->rays->rows[row][ticket & TICKET_SLOT];
}

template <uint32_t F> KERNEL_FN walk_order pool_ray(const path_pool<F> *pool, uint32_t ticket, bool of_shadow) {
    int row = of_shadow ? pool_rays<F>::shadow_row : 0;
    float4 from = *pool_row(pool, ticket, row);
    float4 along = *pool_row(pool, ticket, row + 1);
    return {{v3(from.x, from.y, from.z), v3(along.x, along.y, along.z)},
            from.w,
            F & FEATURE_MOTION ? along.w : 0,
            pool_rays<F>::keeps_marks ? float_bits(along.w) : NO_MARK};
}

template <uint32_t F>
KERNEL_FN void pool_set_ray(path_pool<F> *pool, uint32_t ticket, bool of_shadow, walk_order order) {
    int row = of_shadow ? pool_rays<F>::shadow_row : 0;
    ray r = order.ray;
    float last = pool_rays<F>::keeps_marks ? float_from_bits(order.mark) : order.time;
    *pool_row(pool, ticket, row) = make_float4(r.origin.x, r.origin.y, r.origin.z, order.t_end);
    *pool_row(pool, ticket, row + 1) = make_float4(r.direction.x, r.direction.y, r.direction.z, last);
}

/* The hit's mark replaces that of its ray, and its instance the scattered ray's `t_end`. */
template <uint32_t F>
KERNEL_FN void pool_set_hit(path_pool<F> *pool, uint32_t ticket, bool of_shadow, const traversal *walk) {
    ray_hit hit = walk->hit;
    *pool_row(pool, ticket, pool_rays<F>::hit_row) = {hit.t, hit.weights.x, hit.weights.y,
                                                      float_from_bits(hit.primitive)};
    if (pool_rays<F>::keeps_marks) {
        pool_row(pool, ticket, (of_shadow ? pool_rays<F>::shadow_row : 0) + 1)->w = float_from_bits(walk->hit_mark);
    }
    if (F & FEATURE_INSTANCES) {
        pool_row(pool, ticket, 0)->w = float_from_bits(hit.instance);
    }
}

template <uint32_t F> KERNEL_FN ray_hit pool_hit(const path_pool<F> *pool, uint32_t ticket) {
    float4 row = *pool_row(pool, ticket, pool_rays<F>::hit_row);
    walk_order next = pool_ray(pool, ticket, false);
    return {row.x, v2(row.y, row.z), float_bits(row.w), F & FEATURE_INSTANCES ? float_bits(next.t_end) : NO_INDEX,
            next.time};
}

/* A path as the stages of path.h have it. */
struct open_path {
    path p;
    shadow_ray shadow;
    uint32_t mark, shadow_mark; /* Of the hits that its rays start from. */
};

/* Of the shadow ray, this gives only the light. */
template <uint32_t F> KERNEL_FN open_path pool_open_path(const path_pool<F> *pool, uint32_t ticket) {
    using states = pool_states<F>;
    uint4 rows[states::row_count];
    KERNEL_UNROLL
    for (int row = 0; row < states::row_count; row++) {
        rows[row] = pool->states->rows[ticket & TICKET_SLOT][row];
    }
    walk_order next = pool_ray(pool, ticket, false);
    open_path result = {};
    result.p.next = next.ray;
    result.mark = result.shadow_mark = next.mark;
    memcpy((uint32_t *)&result.p + states::first_word, rows, 4 * states::path_words);
    if (F & FEATURE_LIGHTS) {
        memcpy(&result.shadow.light, (uint32_t *)rows + states::path_words, sizeof(rgb));
    }
    return result;
}

template <uint32_t F> KERNEL_FN void pool_store_path(path_pool<F> *pool, uint32_t ticket, const open_path *open) {
    using states = pool_states<F>;
    uint4 rows[states::row_count] = {};
    memcpy(rows, (const uint32_t *)&open->p + states::first_word, 4 * states::path_words);
    if (F & FEATURE_LIGHTS) {
        memcpy((uint32_t *)rows + states::path_words, &open->shadow.light, sizeof(rgb));
    }
    KERNEL_UNROLL
    for (int row = 0; row < states::row_count; row++) {
        pool->states->rows[ticket & TICKET_SLOT][row] = rows[row];
    }
    float time = open->p.extras.time;
    pool_set_ray(pool, ticket, false, {open->p.next, INFINITY, time, open->mark});
    if (F & FEATURE_LIGHTS && ticket & TICKET_IN_SHADOW) {
        pool_set_ray(pool, ticket, true, {open->shadow.ray, open->shadow.t_end, time, open->shadow_mark});
    }
}
