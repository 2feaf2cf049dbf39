#include "core/device/cpu/guides.h"

#include "core/base/parallel.h"
#include "core/device/cpu/scenes.h"
#include "core/device/framing.h"
#include "core/kernel/guides.h"

#include <stdlib.h>

/* A guide's noise shows in the result, so a cleaner picture gets more samples. So does a pixel whose first disagree. */
enum {
    FEWEST_SAMPLES = 4,
    SAMPLES_FOR_CLEAN_PICTURES = 16,
    CLEAN_PICTURE_SAMPLES = 128,
    DISAGREEMENT_FACTOR = 4,
};
#define AGREEMENT 0.05f

typedef struct {
    scene_view scene;
    frame_view frame;
    const ray_scene *world;
    uint32_t samples;
    pixel_guide *out;
} guide_job;

static pixel_guide trace_sample(const guide_job *job, uint32_t pixel, uint32_t sample) {
    guide_path g;
    guide_begin(&g, &job->frame, pixel, sample);
    while (g.way.goes_on) {
        guide_shade(&g, &job->scene, &job->frame, rays_closest(job->world, g.way.next, INFINITY, g.way.extras.time));
    }
    return (pixel_guide){v3(saturate_f(g.albedo.x), saturate_f(g.albedo.y), saturate_f(g.albedo.z)), g.normal};
}

static bool guides_agree(pixel_guide a, pixel_guide b) {
    vec3 albedo = v3_sub(a.albedo, b.albedo);
    vec3 normal = v3_sub(a.normal, b.normal);
    return v3_dot(albedo, albedo) + v3_dot(normal, normal) < square(AGREEMENT);
}

static pixel_guide trace_pixel(const guide_job *job, uint32_t pixel) {
    pixel_guide first = trace_sample(job, pixel, 0);
    pixel_guide sum = first;
    bool agree = true;
    uint32_t count = 1;
    for (; count < job->samples * (agree ? 1 : DISAGREEMENT_FACTOR); count++) {
        pixel_guide next = trace_sample(job, pixel, count);
        agree = agree && guides_agree(first, next);
        sum = (pixel_guide){v3_add(sum.albedo, next.albedo), v3_add(sum.normal, next.normal)};
    }
    return (pixel_guide){v3_scale(sum.albedo, 1 / (float)count), v3_scale(sum.normal, 1 / (float)count)};
}

static void trace_row(void *context, size_t row) {
    const guide_job *job = context;
    for (size_t pixel = row * job->frame.width; pixel < (row + 1) * job->frame.width; pixel++) {
        job->out[pixel] = trace_pixel(job, (uint32_t)pixel);
    }
}

pixel_guide *guides_trace(const device_scene *scene, const job_view *view, kiln_error *error) {
    const render_settings *render = &view->render;
    guide_job job = {.scene = scene->view,
                     .frame = frame_view_of(scene->file.summary, view),
                     .world = ((const cpu_scene *)scene)->world,
                     .samples = render->samples < CLEAN_PICTURE_SAMPLES ? FEWEST_SAMPLES : SAMPLES_FOR_CLEAN_PICTURES,
                     .out = calloc((size_t)render->width * render->height, sizeof(pixel_guide))};
    if (job.out) {
        parallel_for(render->height, 0, trace_row, &job);
    } else {
        error_no_memory(error);
    }
    return job.out;
}
