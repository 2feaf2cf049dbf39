/* The passes other than colour. All but albedo come from one ray through the pixel's centre, from the middle of the
 * lens as the shutter opens. Albedo is the mean over the first of the camera rays that colour uses.
 *
 * A device includes this once, and defines pass_tracer and pass_tracer_closest. */
#pragma once

#include "core/kernel/ids.h"
#include "core/kernel/pass_job.h"
#include "core/kernel/path.h"

/* A ray goes on through what is more clear than this. */
#define PASS_LEAST_OPACITY 0.5f

typedef struct pass_tracer pass_tracer;
KERNEL_FN ray_hit pass_tracer_closest(const pass_tracer *tracer, ray r, float time);

/* Zeros, but for the depth, if it meets nothing. */
typedef struct {
    float depth;
    double position[3];
    vec3 normal;
    rgb albedo;
    surface_ids ids;
} pass_sample;

KERNEL_FN pass_sample pass_sample_at(const pass_job *job, const path *p, ray_hit hit, const surface *at) {
    const scene_view *scene = &job->scene;
    path_vertex vertex =
        path_vertex_at(scene, FEATURE_ALL, at, &scene->materials[at->material], v3_negate(p->next.direction));
    pass_sample result = {
        frame_depth_along(&job->frame, p->next, hit.t, hit.time),
        {job->origin[0] + at->position.x, job->origin[1] + at->position.y, job->origin[2] + at->position.z},
        vertex.axes.z,
        path_vertex_albedo(&vertex),
        ids_of_hit(scene, hit)};
    return result;
}

KERNEL_FN pass_sample pass_follow(const pass_tracer *tracer, const pass_job *job, uint32_t features, path *p) {
    for (;;) {
        ray_hit hit = pass_tracer_closest(tracer, p->next, p->extras.time);
        if (path_misses(p, &job->frame, FEATURE_ALL, hit)) {
            pass_sample nothing = KERNEL_ZEROS;
            nothing.depth = INFINITY;
            return nothing;
        }
        surface at = surface_at(&job->scene, features, p->next, hit);
        if (path_opacity_at(p, &job->scene, FEATURE_ALL, &at) >= PASS_LEAST_OPACITY) {
            return pass_sample_at(job, p, hit, &at);
        }
        path_pass_through(p, &job->scene, FEATURE_ALL, &at);
    }
}

KERNEL_FN void pass_store_vector(float *plane, uint32_t index, vec3 value) {
    if (plane) {
        plane[3 * (size_t)index] = value.x;
        plane[3 * (size_t)index + 1] = value.y;
        plane[3 * (size_t)index + 2] = value.z;
    }
}

KERNEL_FN void pass_store_id(int32_t *plane, uint32_t index, uint32_t id) {
    if (plane) {
        plane[index] = (int32_t)id;
    }
}

KERNEL_FN void pass_store_centre(const pass_planes *out, uint32_t index, const pass_sample *seen) {
    if (out->depth) {
        out->depth[index] = seen->depth;
    }
    pass_store_vector(out->position, index,
                      v3((float)seen->position[0], (float)seen->position[1], (float)seen->position[2]));
    pass_store_vector(out->normal, index, seen->normal);
    pass_store_id(out->object_id, index, seen->ids.object);
    pass_store_id(out->instance_id, index, seen->ids.instance);
    pass_store_id(out->material_id, index, seen->ids.material);
}

/* `index` counts from the job's first pixel. One loop takes the centre's ray last, so that the walk is compiled once.
 * `features` is FEATURE_ALL, with or without FEATURE_FORMULAS. */
KERNEL_FN void passes_trace_pixel(const pass_tracer *tracer, const pass_job *job, uint32_t features, uint32_t index) {
    uint32_t pixel = job->first_pixel + index;
    rgb albedo = v3_all(0);
    for (uint32_t sample = 0; sample <= job->albedo_samples; sample++) {
        bool is_centre = sample == job->albedo_samples;
        path p;
        path_begin(&p, &job->frame, FEATURE_ALL, pixel, sample);
        if (is_centre) {
            p.extras.time = 0;
            p.next =
                frame_ray_through(&job->frame, frame_pixel_center(&job->frame, pixel), v2(0, 0), v2(0.5f, 0.5f), 0);
        }
        pass_sample seen = pass_follow(tracer, job, features, &p);
        if (is_centre) {
            pass_store_centre(&job->out, index, &seen);
        } else {
            albedo = v3_add(albedo, seen.albedo);
        }
    }
    pass_store_vector(job->out.albedo, index, v3_scale(albedo, 1 / max_f((float)job->albedo_samples, 1)));
}
