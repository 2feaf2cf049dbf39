/* All of a scene's light: one sample of it for a shading point, and what a scattered ray finds of it. The two are
 * combined by multiple importance sampling. */
#pragma once

#include "core/kernel/emitter.h"
#include "core/kernel/environment.h"
#include "core/kernel/light_tree.h"

/* Veach's power heuristic: the share of the technique with the density `own`. */
KERNEL_FN float mis_weight(float own, float other) {
    return 1 / (1 + square(other / own));
}

/* The share of a scattered ray, whose pdf is 0 if light sampling could not have stood in for it. */
KERNEL_FN float scattered_share(float scatter_pdf, float light_pdf) {
    return scatter_pdf > 0 ? mis_weight(scatter_pdf, light_pdf) : 1;
}

KERNEL_FN light_sample sun_draw(const sun *source, vec2 u) {
    light_sample result = {source->direction, v3_all(0), source->emission, source->chance, true, source->versine > 0};
    if (result.has_size) {
        basis axes = basis_around(source->direction);
        result.direction = basis_to_world(&axes, warp_cone(u, source->versine));
        result.pdf *= cone_pdf(source->versine);
    }
    return result;
}

KERNEL_FN light_sample light_from_sky(const environment *sky, sky_sample drawn) {
    light_sample result = {drawn.direction, v3_all(0), drawn.radiance, drawn.pdf_solid_angle * sky->chance, true, true};
    return result;
}

/* The pdf includes the chance of picking that light. */
KERNEL_FN light_sample lights_draw(const scene_view *scene, uint32_t features, const receiver *at, vec2 u,
                                   float u_pick) {
    const scene_constants *all = &scene->constants;
    if (u_pick < all->emitter_chance) {
        float chance = all->emitter_chance;
        uint32_t index = light_tree_pick(scene->light_nodes, at, min_f(u_pick / chance, BELOW_ONE), &chance);
        emitter light = scene->emitters[index];
        light_sample result = emitter_draw(scene, features, &light, at->position, u);
        result.pdf *= chance;
        return result;
    }
    u_pick -= all->emitter_chance;
    KERNEL_ROLLED
    for (uint32_t i = 0; i < all->sun_count; i++) {
        if (u_pick < all->suns[i].chance) {
            return sun_draw(&all->suns[i], u);
        }
        u_pick -= all->suns[i].chance;
    }
    sky_sample none = {v3(0, 0, 1), v3_all(0), 0};
    return light_from_sky(&all->sky, !(features & HINT_MATTE) && all->sky.chance > 0 ? sky_draw(scene, u) : none);
}

/* The density with which lights_draw gives the point of this emitter that lies this way and this far. */
KERNEL_FN float lights_emitter_pdf(const scene_view *scene, uint32_t features, const receiver *at, uint32_t index,
                                   vec3 direction, float distance) {
    emitter light = scene->emitters[index];
    return scene->constants.emitter_chance * light_tree_chance(scene->light_nodes, at, light.trail) *
           emitter_pdf(scene, features, &light, at->position, direction, distance);
}

KERNEL_FN rgb sky_share(const environment *sky, sky_sample seen, float scatter_pdf) {
    return v3_scale(seen.radiance, scattered_share(scatter_pdf, seen.pdf_solid_angle * sky->chance));
}

KERNEL_FN rgb sun_add_share(const sun *source, vec3 direction, float scatter_pdf, rgb radiance) {
    vec3 chord = v3_sub(direction, source->direction);
    if (v3_dot(chord, chord) < 2 * source->versine) {
        return v3_step(radiance, source->emission,
                       scattered_share(scatter_pdf, source->chance * cone_pdf(source->versine)));
    }
    return radiance;
}

/* A scattered ray's share of the radiance from outside the scene. */
KERNEL_FN rgb lights_beyond(const scene_view *scene, uint32_t features, vec3 direction, float scatter_pdf) {
    const scene_constants *all = &scene->constants;
    sky_sample sky = features & HINT_MATTE ? sky_from_gradient(&all->sky, direction) : sky_evaluate(scene, direction);
    if (!(features & FEATURE_LIGHTS)) {
        return sky.radiance;
    }
    rgb radiance = sky_share(&all->sky, sky, scatter_pdf);
    KERNEL_ROLLED
    for (uint32_t i = 0; i < all->sun_count; i++) {
        radiance = sun_add_share(&all->suns[i], direction, scatter_pdf, radiance);
    }
    return radiance;
}
