/* The path tracer, as stages between which a device traces rays in its own way:
 *
 *   path_begin
 *   while the path goes on:
 *       trace `next`, then path_shade
 *       if that gave a shadow ray, trace it and call shadow_follow, for as long as that asks
 *   path_finish
 *
 * core/device/cpu/groups.c takes the steps of path_begin and path_shade in the same order, for many paths at once.
 */
#pragma once

#include "core/kernel/film.h"
#include "core/kernel/plan.h"
#include "core/kernel/shadow.h"

/* A direction that was drawn with a lower density than this blurs what lies beyond. */
#define SHARP_PDF 20.0f

/* For a path that has its pixel, sample and key. */
KERNEL_FN void path_set_out(path *p, const frame_view *frame, uint32_t features, ray first, float time) {
    path_extras extras = KERNEL_ZEROS;
    extras.time = time;
    p->next = first;
    p->throughput = v3_all(1);
    p->radiance = p->receiver_normal = v3_all(0);
    p->scatter_pdf = 0;
    p->compression = 1;
    p->vertices = 0;
    p->bin = frame_is_lesson(frame, features) ? NO_INDEX : 0;
    p->goes_on = true;
    extras.inside = frame->fog;
    extras.cut_away = NO_INDEX;
    p->extras = extras;
}

KERNEL_FN void path_begin(path *p, const frame_view *frame, uint32_t features, uint32_t pixel, uint32_t sample) {
    p->pixel = pixel;
    p->sample = sample;
    p->key = sampler_pixel_key(frame->seed, pixel);
    vertex_numbers u = numbers_draw(frame->numbers, p->key, sample, 0);
    sample_set on_camera = {u.direction, u.on_light};
    float time = features & frame->features & FEATURE_MOTION ? u.light : 0;
    path_set_out(p, frame, features, frame_camera_ray(frame, pixel, on_camera, time), time);
}

KERNEL_FN void path_add_emission(path *p, const scene_view *scene, uint32_t features, const surface *at, rgb emission,
                                 float distance) {
    bool from_front = v3_dot(at->normal, p->next.direction) < 0;
    receiver before = {p->next.origin, p->receiver_normal};
    if (has_feature(scene, features, FEATURE_MATERIALS)) {
        const material_details *details = &scene->details[at->material];
        emission = v3_mul(emission, material_map(scene, details, MAP_EMISSION, at).xyz);
        if (!from_front && details->glows_on_both_sides) {
            path_add_light(p, v3_mul(p->throughput, emission));
        }
        before.position = p->extras.scattered_at;
        distance += v3_length(v3_sub(p->next.origin, before.position));
    }
    float share = from_front;
    if (features & FEATURE_LIGHTS && from_front && at->light != NO_INDEX && p->scatter_pdf > 0) {
        share = mis_weight(p->scatter_pdf,
                           lights_emitter_pdf(scene, features, &before, at->light, p->next.direction, distance));
    }
    path_add_light(p, v3_mul(p->throughput, v3_scale(emission, share)));
}

/* What a ray is in after it leaves the vertex in this direction. */
KERNEL_FN enclosure path_enclosure_towards(const path *p, const scene_view *scene, uint32_t features, const surface *at,
                                           const path_vertex *vertex, vec3 local) {
    bool crosses = has_feature(scene, features, FEATURE_MEDIA) && local.z < 0 && path_vertex_refracts(vertex, features);
    return crosses ? enclosure_after_crossing(p->extras.inside, at->material, vertex->from_front) : p->extras.inside;
}

KERNEL_FN void path_weigh_light(path *p, const scene_view *scene, uint32_t features, const surface *at,
                                const path_vertex *vertex, const vertex_plan *plan, light_sample light,
                                shadow_ray *shadow) {
    vec3 local = basis_to_local(&vertex->axes, light.direction);
    if (!(light.pdf > 0) || !path_vertex_agrees(vertex, features, local, light.direction)) {
        return;
    }
    bsdf_value scattered = path_vertex_evaluate(vertex, features, local);
    float share = light.has_size ? mis_weight(light.pdf, scattered.pdf_solid_angle) : 1;
    shadow->light =
        v3_mul(v3_mul(p->throughput, scattered.value),
               v3_scale(light.radiance, share * path_vertex_compression(vertex, features, local) / light.pdf));
    float survival = saturate_f(v3_largest(shadow->light) / plan->least_light);
    if (plan->u.shadow_roulette < survival) {
        shadow->light = v3_scale(shadow->light, 1 / survival);
        shadow_aim(shadow, at, &light);
        p->extras.shadow_inside = path_enclosure_towards(p, scene, features, at, vertex, local);
    }
}

KERNEL_FN void path_scatter(path *p, const scene_view *scene, uint32_t features, const surface *at,
                            const path_vertex *vertex, const vertex_plan *plan) {
    bsdf_sample scattered = vertex->scattering.kind == BSDF_DIFFUSE && !has_feature(scene, features, FEATURE_LIGHTS)
                                ? path_vertex_draw_upright(vertex, plan->u.direction)
                                : path_vertex_draw(vertex, features, plan->u.direction, plan->u.lobe);
    vec3 direction = v3_unit(basis_to_world(&vertex->axes, scattered.direction));
    if (!path_vertex_agrees(vertex, features, scattered.direction, direction)) {
        if (!path_vertex_is_smooth(vertex, features)) {
            return;
        }
        /* Folding it back keeps the outlines of coarse mirrors and glass from going black. */
        direction = v3_step(direction, at->normal, -2 * v3_dot(direction, at->normal));
    }
    float compression = path_vertex_compression(vertex, features, scattered.direction);
    p->compression *= compression;
    p->throughput = v3_mul(p->throughput, v3_scale(scattered.weight, compression));

    float survival = saturate_f(v3_largest(p->throughput) / (p->compression * plan->least_throughput));
    p->goes_on = plan->u.path_roulette < survival && v3_dot(direction, direction) > 0;
    p->throughput = v3_scale(p->throughput, 1 / (survival * plan->density));
    p->next.origin = p->extras.scattered_at = surface_exit(at, direction);
    p->next.direction = direction;
    p->scatter_pdf = scattered.pdf_solid_angle;
    p->extras.crossings = 0;
    p->extras.is_diffused |= p->scatter_pdf > 0 && p->scatter_pdf < SHARP_PDF;
    p->extras.inside = path_enclosure_towards(p, scene, features, at, vertex, scattered.direction);
}

/* Takes the ray through what it is in, up to its hit. Returns how far it gets, which is less if it meets fog. */
KERNEL_FN float path_travel(path *p, const scene_view *scene, uint32_t features, ray_hit hit) {
    if (!(features & FEATURE_MEDIA) || p->extras.inside.inner == NO_INDEX) {
        return hit.t;
    }
    const material_details *medium = &scene->details[p->extras.inside.inner];
    p->throughput = v3_mul(p->throughput, transmittance_over(medium->absorption, hit.t));
    return medium->density > 0 ? min_f(-logf(1 - path_draw_extra(p).first.x) / medium->density, hit.t) : hit.t;
}

/* The chance that the surface stops the ray. */
KERNEL_FN float path_opacity_at(path *p, const scene_view *scene, uint32_t features, const surface *at) {
    if (!has_feature(scene, features, FEATURE_MATERIALS) || p->extras.crossings == MOST_CROSSINGS) {
        return 1;
    }
    const material_details *details = &scene->details[at->material];
    bool hidden = p->vertices ? at->material == p->extras.cut_away
                              : details->hides_back && v3_dot(at->normal, p->next.direction) > 0;
    p->extras.cut_away = hidden ? at->material : p->extras.cut_away;
    return hidden ? 0 : material_opacity(scene, details, at);
}

/* Sends the ray on unchanged. That is not a bounce. */
KERNEL_FN void path_pass_through(path *p, const scene_view *scene, uint32_t features, const surface *at) {
    if (features & FEATURE_MEDIA && scene->materials[at->material].bsdf == BSDF_FOG) {
        p->extras.inside =
            enclosure_after_crossing(p->extras.inside, at->material, v3_dot(at->normal, p->next.direction) < 0);
    }
    p->next.origin = surface_exit(at, p->next.direction);
    p->extras.crossings++;
    p->goes_on = true;
}

/* Takes the surface's own light. Returns false if the path does not scatter there. */
KERNEL_FN bool path_meet_surface(path *p, const scene_view *scene, uint32_t features, const surface *at, float distance,
                                 path_vertex *vertex, shadow_ray *shadow) {
    float opacity = path_opacity_at(p, scene, features, at);
    if (opacity < 1 && (opacity <= 0 || path_draw_extra(p).first.x >= opacity)) {
        path_pass_through(p, scene, features, at);
        return false;
    }
    material of = material_at(scene, features, at->material);
    if (features & FEATURE_MATERIALS && of.bsdf == BSDF_SHADOW_CATCHER && !p->vertices) {
        p->extras.shadow_inside = p->extras.inside;
        shadow_aim_for_catcher(p, scene, features, at, shadow);
        return false;
    }
    if (v3_largest(of.emission) > 0) {
        path_add_emission(p, scene, features, at, of.emission, distance);
    }
    *vertex = path_vertex_at(scene, features, at, &of, v3_negate(p->next.direction));
    if (features & FEATURE_MATERIALS && of.bsdf >= BSDF_UNLIT) {
        if (of.bsdf == BSDF_UNLIT && !p->extras.is_diffused) {
            path_add_light(p, v3_mul(p->throughput, vertex->scattering.color));
        }
        vertex->scattering.kind = BSDF_DIFFUSE;
        p->vertices += of.bsdf != BSDF_SHADOW_CATCHER;
        return of.bsdf == BSDF_SHADOW_CATCHER;
    }
    return true;
}

/* What lies past the camera's far plane is hidden from its own rays only. */
KERNEL_FN bool path_misses(const path *p, const frame_view *frame, uint32_t features, ray_hit hit) {
    return hit.primitive == NO_INDEX || (features & FEATURE_MOTION && frame->far > 0 && !p->vertices &&
                                         frame_depth_along(frame, p->next, hit.t, hit.time) > frame->far);
}

/* Takes the light that `next` found. Returns false if the path does not scatter there. */
KERNEL_FN bool path_arrive(path *p, const scene_view *scene, const frame_view *frame, uint32_t features, ray_hit hit,
                           surface *at, path_vertex *vertex, shadow_ray *shadow) {
    if (path_misses(p, frame, features, hit)) {
        if (p->vertices || !frame->keeps_coverage) {
            path_add_light(p, v3_mul(p->throughput, lights_beyond(scene, features, p->next.direction, p->scatter_pdf)));
        }
        return false;
    }
    float distance = path_travel(p, scene, features, hit);
    if (features & FEATURE_MEDIA && distance < hit.t) {
        at->position = v3_step(p->next.origin, p->next.direction, distance);
        *vertex = path_vertex_in_fog(scene, p->extras.inside.inner, v3_negate(p->next.direction));
        return true;
    }
    *at = surface_at(scene, features, p->next, hit);
    return path_meet_surface(p, scene, features, at, hit.t, vertex, shadow);
}

/* Takes what `next` hit. Sets `goes_on`, and returns the shadow ray. */
KERNEL_FN shadow_ray path_shade(path *p, const scene_view *scene, const frame_view *frame, uint32_t features,
                                ray_hit hit) {
    shadow_ray shadow = {p->next, 0, v3_all(0)};
    p->goes_on = false;
    p->extras.shadow_crossings = 0;
    lesson_credit_light_sample(p, frame, features);
    surface at = KERNEL_ZEROS;
    path_vertex vertex;
    if (!path_arrive(p, scene, frame, features, hit, &at, &vertex, &shadow) || p->vertices++ == frame->bounces) {
        lesson_credit_ray(p, frame, features);
        return shadow;
    }
    vertex_plan plan = path_plan(p, scene, frame, features, at.position, &vertex);
    if (has_feature(scene, features, FEATURE_LIGHTS) && !path_vertex_is_smooth(&vertex, features)) {
        p->receiver_normal = path_vertex_lit_side(&vertex, features);
        receiver here = {at.position, p->receiver_normal};
        light_sample light = lights_draw(scene, features, &here, plan.u.on_light, plan.u.light);
        path_weigh_light(p, scene, features, &at, &vertex, &plan, light, &shadow);
        lesson_note_offer(p, frame, features, shadow.light);
    }
    path_scatter(p, scene, features, &at, &vertex, &plan);
    return shadow;
}

/* `sums` is the path's pixel. Rounding is dithered, so that even light far below one unit adds up without bias. */
KERNEL_FN void path_finish(path *p, const frame_view *frame, uint32_t features, film_pixel *sums) {
    if (frame_is_lesson(frame, features)) {
        lesson_credit_light_sample(p, frame, features);
        return;
    }
    float dither = fraction_from_bits(hash_bits(p->key ^ p->sample * 0x9e3779b9));
    const float channels[3] = {p->radiance.x, p->radiance.y, p->radiance.z};
    KERNEL_UNROLL
    for (int i = 0; i < 3; i++) {
        float units = min_f(max_f(channels[i] * frame->film_scale, 0), frame->film_most);
        if (units > 0) {
            film_sum_add(&sums->sums[i], (uint64_t)units + (units - floorf(units) > dither));
        }
    }
    film_sum_add(&sums->counts, 1 | (uint64_t)(p->vertices > 0) << 32);
}
