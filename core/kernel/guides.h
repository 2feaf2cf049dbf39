/* What guides a denoiser: the albedo and normal at the first surface of a path that is not a perfect mirror or glass.
 * Fog and see-through surfaces are blended in, since drawing them by chance would make guides as noisy as the picture.
 *
 *   guide_begin
 *   while its path goes on: trace `next`, then guide_shade
 */
#pragma once

#include "core/kernel/path.h"

/* A pbr surface is seen in or through if it is at most this rough, with no diffuse base to speak of. */
#define GUIDE_SHARP_ALPHA 0.004f
#define GUIDE_FAINT_DIFFUSE 0.01f
#define GUIDE_LEAST_CLARITY 0.002f

typedef struct {
    path way;
    rgb weight;    /* Of what lies ahead. Unlike the path's throughput it has no compression. */
    float clarity; /* The part that fog and see-through surfaces have not hidden. */
    rgb albedo;    /* May exceed 1, since light counts too: that keeps the detail of skies and of glowing textures. */
    vec3 normal;
} guide_path;

KERNEL_FN void guide_begin(guide_path *g, const frame_view *frame, uint32_t pixel, uint32_t sample) {
    path_begin(&g->way, frame, FEATURE_ALL, pixel, sample);
    g->weight = v3_all(1);
    g->clarity = 1;
    g->albedo = g->normal = v3_all(0);
}

KERNEL_FN void guide_add(guide_path *g, rgb color) {
    g->albedo = v3_add(g->albedo, v3_mul(g->weight, color));
}

KERNEL_FN void guide_travel(guide_path *g, const scene_view *scene, float distance) {
    uint32_t inside = g->way.extras.inside.inner;
    if (inside != NO_INDEX) {
        const material_details *medium = &scene->details[inside];
        float clear = expf(-medium->density * distance);
        guide_add(g, v3_scale(scene->materials[inside].color, 1 - clear));
        g->weight = v3_mul(g->weight, v3_scale(transmittance_over(medium->absorption, distance), clear));
        g->clarity *= clear;
    }
}

KERNEL_FN void guide_add_sky(guide_path *g, const scene_view *scene, const frame_view *frame) {
    if (g->way.vertices || !frame->keeps_coverage) {
        guide_add(g, lights_beyond(scene, FEATURE_ALL, g->way.next.direction, 0));
    }
}

KERNEL_FN bool guide_sees_beyond(const path_vertex *vertex) {
    if (vertex->scattering.kind == BSDF_PBR) {
        return vertex->lobes.alpha <= GUIDE_SHARP_ALPHA && v3_largest(vertex->lobes.diffuse) < GUIDE_FAINT_DIFFUSE;
    }
    return vertex->scattering.kind < BSDF_UNLIT && path_vertex_is_smooth(vertex, FEATURE_ALL);
}

KERNEL_FN rgb guide_emission(path *p, const scene_view *scene, const surface *at) {
    p->radiance = v3_all(0);
    p->throughput = v3_all(1);
    p->compression = 1;
    p->scatter_pdf = 0;
    path_add_emission(p, scene, FEATURE_ALL, at, scene->materials[at->material].emission, 0);
    return p->radiance;
}

/* Adds the part of the surface that is there, unless the path goes on as its reflection or refraction. */
KERNEL_FN void guide_meet_surface(guide_path *g, const scene_view *scene, const frame_view *frame, const surface *at,
                                  float opacity) {
    path *p = &g->way;
    const material *of = &scene->materials[at->material];
    if (of->bsdf == BSDF_SHADOW_CATCHER && !p->vertices) {
        guide_add_sky(g, scene, frame);
        return;
    }
    guide_add(g, v3_scale(guide_emission(p, scene, at), opacity));
    path_vertex vertex = path_vertex_at(scene, FEATURE_ALL, at, of, v3_negate(p->next.direction));
    if (opacity >= 1 && p->vertices++ < frame->bounces && guide_sees_beyond(&vertex)) {
        vertex_plan plan = path_plan_plainly(p, scene, frame, FEATURE_ALL);
        path_scatter(p, scene, FEATURE_ALL, at, &vertex, &plan);
    }
    if (p->goes_on) {
        g->weight = v3_mul(g->weight, v3_scale(p->throughput, 1 / p->compression));
    } else {
        guide_add(g, v3_scale(path_vertex_albedo(&vertex), opacity));
        g->normal = v3_step(g->normal, vertex.axes.z, g->clarity * opacity);
    }
}

KERNEL_FN void guide_shade(guide_path *g, const scene_view *scene, const frame_view *frame, ray_hit hit) {
    path *p = &g->way;
    p->goes_on = false;
    if (path_misses(p, frame, FEATURE_ALL, hit)) {
        guide_add_sky(g, scene, frame);
        return;
    }
    guide_travel(g, scene, hit.t);
    surface at = surface_at(scene, FEATURE_ALL, p->next, hit);
    float opacity = path_opacity_at(p, scene, FEATURE_ALL, &at);
    if (opacity > 0) {
        guide_meet_surface(g, scene, frame, &at, opacity);
    }
    if (opacity < 1) {
        g->weight = v3_scale(g->weight, 1 - opacity);
        g->clarity *= 1 - opacity;
        path_pass_through(p, scene, FEATURE_ALL, &at);
    }
    p->goes_on = p->goes_on && g->clarity > GUIDE_LEAST_CLARITY;
}
