/* How the 32 lanes of a warp share the work of tracing its paths.
 *
 * Lanes walk rays, and exchange those that have ended for others from a queue. When that runs dry, the walks wait while
 * all lanes shade the hits that have gathered, or else replace the paths that have ended. The order of all this changes
 * no path's result. */
#pragma once

#include "core/device/cuda/kernels.h"
#include "core/device/cuda/pool.cuh"
#include "core/kernel/path.h"

enum {
    MOST_STEPS = 64, /* Of the walk, between two looks at the clock. */
    SHADING_STEPS = 8,
    PATHS_PER_CLAIM = 128,
    LAST_CLAIMS = 3,     /* Once each warp has about this many left, they shrink, so that all warps end together. */
    MOST_IDLE_LANES = 8, /* That the queue may leave without a ray. */
    PRIMITIVE_VOTES = 3, /* Primitives are tested if one walking lane in this many has one. */
};

struct lane_state {
    uint32_t ticket; /* Of the ray that it walks or has just walked. */
    traversal walk;
};

/* The paths that a warp has claimed and not begun. The same in all its lanes. */
struct path_claim {
    uint32_t next, end;
};

template <uint32_t F> KERNEL_FN open_path path_take_out(const path_pool<F> *pool, uint32_t ticket) {
    open_path open = pool_open_path(pool, ticket);
    if (F & FEATURE_LIGHTS && ticket & TICKET_LIT) {
        path_add_light(&open.p, open.shadow.light);
    }
    return open;
}

/* Returns the path's new ticket. */
template <uint32_t F>
KERNEL_FN uint32_t path_put_back(path_pool<F> *pool, uint32_t ticket, const open_path *open, const scene_view *scene) {
    ticket = (ticket & TICKET_SLOT) | TICKET_HAS_PATH | (open->p.goes_on ? TICKET_GOES_ON : 0);
    if (F & FEATURE_LIGHTS && open->shadow.t_end > 0) {
        ticket |= TICKET_IN_SHADOW;
        if (F & FEATURE_MATERIALS) {
            ticket |= shadow_is_settled(&open->p, scene, F, false) ? 0 : TICKET_FOLLOW_HIT;
            ticket |= shadow_is_settled(&open->p, scene, F, true) ? 0 : TICKET_FOLLOW_ARRIVAL;
        }
    }
    pool_store_path(pool, ticket, open);
    return ticket;
}

template <uint32_t F> KERNEL_FN uint32_t lane_shade(path_pool<F> *pool, uint32_t ticket, const path_batch *batch) {
    open_path open = path_take_out(pool, ticket);
    ray_hit hit = pool_hit(pool, ticket);
    if (F & FEATURE_MATERIALS && ticket & TICKET_IN_SHADOW) {
        walk_order walked = pool_ray(pool, ticket, true);
        open.shadow = {walked.ray, walked.t_end, open.shadow.light};
        open.shadow_mark = walked.mark;
        if (!shadow_follow(&open.p, &batch->scene, &batch->frame, F, &open.shadow, hit)) {
            open.shadow.t_end = 0;
        }
    } else {
        __builtin_assume(hit.primitive != NO_INDEX);
        open.shadow = path_shade(&open.p, &batch->scene, &batch->frame, F, hit);
    }
    return path_put_back(pool, ticket, &open, &batch->scene);
}

template <uint32_t F> KERNEL_FN void warp_shade(path_pool<F> *pool, const path_batch *batch) {
    uint32_t ticket = NO_TICKET;
    bool shades = pool_take(pool, QUEUE_TO_SHADE, true, &ticket);
    if (shades) {
        ticket = lane_shade(pool, ticket, batch);
    }
    bool has_ray = ticket & (TICKET_GOES_ON | TICKET_IN_SHADOW);
    pool_queue_up(pool, QUEUE_TO_WALK, has_ray, ticket);
    pool_queue_up(pool, QUEUE_TO_RENEW, shades && !has_ray, ticket);
}

/* Returns the number of a new path to each of the first `wanted` lanes. It is past the claim's end if none is left. */
KERNEL_FN uint32_t claim_paths(path_claim *claim, const path_batch *batch, uint32_t wanted) {
    uint32_t left = claim->end - claim->next;
    uint32_t number = claim->next + lane_number();
    if (wanted > left && claim->end < batch->path_count) {
        uint32_t warps = gridDim.x * (blockDim.x / WARP_LANES);
        uint32_t size =
            batch->path_count - claim->end > warps * LAST_CLAIMS * PATHS_PER_CLAIM ? PATHS_PER_CLAIM : WARP_LANES;
        uint32_t first = uniform(lane_number() ? 0 : atomicAdd(batch->terms.next_item, size));
        number = lane_number() < left ? number : first + lane_number() - left;
        claim->end = min(first + size, batch->path_count);
        claim->next = min(first + wanted - left, claim->end);
    } else {
        claim->next += min(wanted, left);
    }
    return number;
}

/* Returns how many paths it began. A pixel's samples follow each other, so that neighbouring lanes start with nearly
 * the same ray. */
template <uint32_t F> KERNEL_FN uint32_t warp_renew(path_pool<F> *pool, path_claim *claim, const path_batch *batch) {
    uint32_t number = claim_paths(claim, batch, min(pool->queued[QUEUE_TO_RENEW], WARP_LANES));
    uint32_t ticket = NO_TICKET;
    bool begins = pool_take(pool, QUEUE_TO_RENEW, true, &ticket) && number < claim->end;
    if (ticket & TICKET_HAS_PATH) {
        path p = path_take_out(pool, ticket).p;
        if (ticket & TICKET_GOES_ON) {
            path_shade(&p, &batch->scene, &batch->frame, F, {INFINITY, v2(0, 0), NO_INDEX, NO_INDEX, 0});
        }
        path_finish(&p, &batch->frame, F, &batch->film[p.pixel]);
    }
    if (begins) {
        uint32_t sweep = number / batch->sweep_paths;
        uint32_t within = number - sweep * batch->sweep_paths;
        uint32_t done = sweep * batch->sweep_samples;
        uint32_t samples = min(batch->sweep_samples, batch->sample_count - done);
        uint32_t pixel = within / samples;
        uint32_t place = batch->first_pixel + pixel;
        open_path open = {};
        open.mark = NO_MARK;
        path_begin(&open.p, &batch->frame, F, batch->pixels ? batch->pixels[place] : place,
                   batch->first_sample + done + (within - pixel * samples));
        ticket = path_put_back(pool, ticket, &open, &batch->scene);
    }
    pool_queue_up(pool, QUEUE_TO_WALK, begins, ticket);
    return lanes_with(begins);
}

/* Queues the paths whose walks have ended. A lane keeps one that goes on after a shadow ray which needs no following.
 */
template <uint32_t F> KERNEL_FN void warp_hand_in(path_pool<F> *pool, lane_state *lane) {
    uint32_t ticket = lane->ticket;
    bool has_ended = ticket != NO_TICKET && !traversal_has_step(&lane->walk);
    bool missed = lane->walk.hit.primitive == NO_INDEX;
    bool of_shadow = F & FEATURE_LIGHTS && ticket & TICKET_IN_SHADOW;
    bool to_follow = F & FEATURE_MATERIALS && ticket & (missed ? TICKET_FOLLOW_ARRIVAL : TICKET_FOLLOW_HIT);
    bool to_shade = has_ended && (of_shadow ? to_follow : !missed);
    bool to_renew = has_ended && !to_shade && !(of_shadow && ticket & TICKET_GOES_ON);
    __syncwarp();
    if (to_shade) {
        pool_set_hit(pool, ticket, F & FEATURE_MATERIALS && of_shadow, &lane->walk);
    } else if (has_ended && of_shadow) {
        ticket = (ticket & ~(TICKET_IN_SHADOW | TICKET_FOLLOW_HIT | TICKET_FOLLOW_ARRIVAL)) | (missed ? TICKET_LIT : 0);
    }
    pool_queue_up(pool, QUEUE_TO_SHADE, to_shade, ticket);
    pool_queue_up(pool, QUEUE_TO_RENEW, to_renew, ticket);
    lane->ticket = to_shade || to_renew ? NO_TICKET : ticket;
}

/* Every lane aims its walk afresh. That costs the warp no more than one lane would, and frees registers for shading. */
template <uint32_t F> KERNEL_FN void warp_hand_out(path_pool<F> *pool, lane_state *lane, const bvh_node *top) {
    traversal *walk = &lane->walk;
    pool_take(pool, QUEUE_TO_WALK, lane->ticket == NO_TICKET, &lane->ticket);
    walk_order order = pool_ray(pool, lane->ticket, F & FEATURE_LIGHTS && lane->ticket & TICKET_IN_SHADOW);
    traversal_start_from(walk, order.mark);
    if (lane->ticket != NO_TICKET && !traversal_has_step(walk)) {
        traversal_begin(walk, top, order.t_end, F);
    }
    bool in_world = !(F & FEATURE_INSTANCES) || walk->instance == NO_INDEX;
    traversal_aim(walk, in_world ? order.ray : walk->ray, in_world);
    walk->hit.time = order.time;
}

/* Primitives wait until enough lanes have one to test. */
template <uint32_t F>
KERNEL_FN void warp_walk(lane_state *lane, const bvh_stack *stack, const path_batch *batch, int *steps_left) {
    constexpr kernel_shape shape = shape_for(F);
    traversal *walk = &lane->walk;
    bool any_hit = F & FEATURE_LIGHTS && (lane->ticket & (TICKET_IN_SHADOW | TICKET_FOLLOW_HIT)) == TICKET_IN_SHADOW;
    uint32_t walking = lanes_with(traversal_has_step(walk));
    uint32_t too_few = walking * (WARP_LANES - shape.lanes_to_exchange) / WARP_LANES;
    while (walking > too_few && --*steps_left >= 0) {
        if (LOOKS_AHEAD<F>) {
            traversal_look_ahead(walk, stack, batch->nodes, F);
        } else if (bvh_group_waits(walk->nodes) && !traversal_has_primitive(walk)) {
            traversal_visit_node(walk, stack, batch->nodes, F);
        }
        bool tests = traversal_has_primitive(walk);
        if (PRIMITIVE_VOTES * lanes_with(tests) >= walking && tests) {
            traversal_test_primitive(walk, stack, &batch->scene, F, any_hit);
            if (LOOKS_AHEAD<F>) {
                traversal_catch_up(walk);
            }
        }
        walking = lanes_with(LOOKS_AHEAD<F> ? traversal_has_step(walk) : traversal_advance(walk, stack, F));
    }
}

/* Works for a short while. Adds to `paths_begun`, and returns false if there was nothing left to do. */
template <uint32_t F>
KERNEL_FN bool warp_work(path_pool<F> *pool, path_claim *claim, lane_state *lane, const bvh_stack *stack,
                         const bvh_node *top, const path_batch *batch, uint32_t *paths_begun) {
    const uint32_t *queued = pool->queued;
    for (int steps_left = MOST_STEPS; steps_left > 0;) {
        warp_hand_in(pool, lane);
        uint32_t idle = lanes_with(lane->ticket == NO_TICKET);
        if (queued[QUEUE_TO_WALK] + MOST_IDLE_LANES < idle) {
            if (queued[QUEUE_TO_SHADE] && queued[QUEUE_TO_SHADE] >= min(queued[QUEUE_TO_RENEW], WARP_LANES)) {
                warp_shade(pool, batch);
                steps_left -= F & FEATURE_FORMULAS ? MOST_STEPS : SHADING_STEPS;
            } else if (queued[QUEUE_TO_RENEW]) {
                *paths_begun += warp_renew(pool, claim, batch);
            } else if (idle == WARP_LANES && !queued[QUEUE_TO_WALK]) {
                return false;
            }
        }
        warp_hand_out(pool, lane, top);
        warp_walk<F>(lane, stack, batch, &steps_left);
    }
    return true;
}
