/* What a path is to do at a vertex: its random numbers, steered by what the render has learned, and how soon Russian
 * roulette ends it. The paths of a lesson do that learning here. */
#pragma once

#include "core/kernel/frame.h"
#include "core/kernel/path_state.h"
#include "core/kernel/vertex.h"

#define NO_ROULETTE 1e-37f

typedef struct {
    vertex_numbers u;
    float density;          /* Of `u.direction`. */
    float least_throughput; /* Roulette raises a lower one to this, or ends the path. */
    float least_light;      /* The same for a shadow ray. */
} vertex_plan;

KERNEL_FN bool frame_is_lesson(const frame_view *frame, uint32_t features) {
    return features & FEATURE_LIGHTS && !(features & HINT_NO_LESSONS) && frame->steering.tallies;
}

/* A lesson's path forgets its throughput at each vertex, and hands its radiance to that vertex's tally: once when its
 * shadow ray has ended, and once when its scattered ray has. */
KERNEL_FN void lesson_credit_light_sample(path *p, const frame_view *frame, uint32_t features) {
    if (frame_is_lesson(frame, features) && p->bin != NO_INDEX) {
        steering_credit(&frame->steering.tallies[p->bin / STEERING_BINS].arrived, p->radiance, frame->film_scale);
        p->radiance = v3_all(0);
    }
}

KERNEL_FN void lesson_credit_ray(path *p, const frame_view *frame, uint32_t features) {
    if (frame_is_lesson(frame, features)) {
        if (p->bin != NO_INDEX) {
            steering_credit(&frame->steering.tallies[p->bin / STEERING_BINS].bins[p->bin % STEERING_BINS], p->radiance,
                            frame->film_scale);
        }
        p->radiance = v3_all(0);
    }
}

KERNEL_FN void lesson_note_offer(const path *p, const frame_view *frame, uint32_t features, rgb light) {
    if (frame_is_lesson(frame, features)) {
        steering_credit(&frame->steering.tallies[p->bin / STEERING_BINS].offered, light, frame->film_scale);
    }
}

KERNEL_FN rgb plan_albedo(const path_vertex *vertex) {
    bool has_color = vertex->scattering.kind != BSDF_GLASS && vertex->scattering.kind != BSDF_METAL;
    return has_color ? vertex->scattering.color : v3_all(1);
}

/* `radiance` is what was last learned of the slot. */
KERNEL_FN void lesson_visit(path *p, const frame_view *frame, uint32_t features, uint32_t slot, float radiance,
                            const path_vertex *vertex, vertex_plan *plan) {
    float albedo = max_f(v3_mean(plan_albedo(vertex)), 0.01f);
    path_add_light(p, v3_scale(p->throughput, albedo * radiance));
    lesson_credit_ray(p, frame, features);
    shared_sum_add(&frame->steering.tallies[slot].visits, VISIT);
    p->bin = slot * STEERING_BINS + steering_bin_of(plan->u.direction);
    p->throughput = v3_all(1 / albedo);
    p->compression = 1;
    /* Paths thin out as their light would, and also in glass and mirrors. */
    plan->least_throughput = p->vertices == 1 ? NO_ROULETTE : max_f(0.7f / albedo, 1.2f);
}

KERNEL_FN vertex_plan path_plan_with(const path *p, const scene_view *scene, uint32_t features, vertex_numbers u) {
    /* Without light samples a vertex costs half as much, so paths are worth following further. */
    float least_throughput = has_feature(scene, features, FEATURE_LIGHTS) ? 0.2f : 0.1f;
    vertex_plan plan = {u, 1, p->vertices == 1 ? 0.02f : least_throughput, NO_ROULETTE};
    return plan;
}

KERNEL_FN vertex_plan path_plan_plainly(const path *p, const scene_view *scene, const frame_view *frame,
                                        uint32_t features) {
    return path_plan_with(p, scene, features, numbers_draw(frame->numbers, p->key, p->sample, p->vertices));
}

KERNEL_FN uint32_t plan_slot_at(const frame_view *frame, vec3 position, const path_vertex *vertex) {
    return steering_slot_at(&frame->steering, v3_sub(position, frame->eye.origin), vertex->axes.z,
                            vertex->scattering.kind);
}

/* Roulette weighs the light that a ray is expected to find against its pixel's (Vorba and Krivanek 2016). Within these
 * limits, a wrong guess makes no fireflies. */
KERNEL_FN void plan_roulette(path *p, uint32_t features, const path_vertex *vertex, steering_facts facts,
                             vertex_plan *plan) {
    if (p->yardstick > 0) {
        plan->least_throughput = min_f(max_f(0.3f * p->yardstick / facts.scattered, 0.06f), 1);
    } else if (!path_vertex_is_smooth(vertex, features)) {
        /* Light that a vertex samples itself has little noise, and counts for less. */
        float radiance = mix(facts.scattered, facts.total, 0.3f);
        p->yardstick = v3_largest(v3_mul(p->throughput, plan_albedo(vertex))) * radiance;
    }
    plan->least_light = max_f(0.45f * p->yardstick / facts.openness, NO_ROULETTE);
}

KERNEL_FN vertex_plan path_plan(path *p, const scene_view *scene, const frame_view *frame, uint32_t features,
                                vec3 position, const path_vertex *vertex) {
    const steering_view *steering = &frame->steering;
    vertex_plan plan = path_plan_plainly(p, scene, frame, features);
    if (!(features & FEATURE_LIGHTS) || !steering->slots) {
        return plan;
    }
    uint32_t index = plan_slot_at(frame, position, vertex);
    steering_facts facts = steering->slots[index].facts;
    if (facts.openness > 0 && path_vertex_draws_diffuse(vertex, features, plan.u.lobe)) {
        plan.density = steering_warp(&steering->slots[index], &plan.u.direction);
    }
    if (frame_is_lesson(frame, features)) {
        lesson_visit(p, frame, features, index, facts.total, vertex, &plan);
    } else if (facts.openness > 0) {
        plan_roulette(p, features, vertex, facts, &plan);
    }
    return plan;
}
