/* Rendering on the CPU. A launch is a spell in which threads take pixels, each with all of the work's samples. */
#include "core/device/backend.h"

#include "core/base/parallel.h"
#include "core/device/cpu/launches.h"
#include "core/device/cpu/noise.h"
#include "core/device/cpu/passes.h"
#include "core/device/cpu/scenes.h"
#include "core/kernel/path.h"

#include <stdlib.h>

enum {
    PATHS_PER_TURN = 64
};

static void *cpu_allocate(device_render *render, size_t bytes, kiln_error *error) {
    (void)render;
    void *memory = calloc(1, bytes);
    if (!memory) {
        error_no_memory(error);
    }
    return memory;
}

static void cpu_release(device_render *render, void *memory) {
    (void)render;
    free(memory);
}

static ray_hit trace_shadow(const ray_scene *world, bool nearest, const shadow_ray *shadow, float time) {
    if (nearest) {
        return rays_closest(world, shadow->ray, shadow->t_end, time);
    }
    return (ray_hit){.primitive = rays_blocked(world, shadow->ray, shadow->t_end) ? 0 : NO_INDEX};
}

static inline __attribute__((always_inline)) void trace_samples(const device_render *render, uint32_t features,
                                                                uint32_t pixel, const pixel_work *work) {
    const frame_view *frame = &render->frame;
    const scene_view *scene = &render->scene->view;
    const ray_scene *world = ((const cpu_scene *)render->scene)->world;
    film_pixel sums = render->film[pixel];
    for (uint32_t i = 0; i < work->sample_count; i++) {
        path p;
        path_begin(&p, frame, features, pixel, work->first_sample + i);
        while (p.goes_on) {
            shadow_ray shadow =
                path_shade(&p, scene, frame, features, rays_closest(world, p.next, INFINITY, p.extras.time));
            for (bool goes_on = shadow.t_end > 0; goes_on;) {
                bool nearest = shadow_wants_nearest(&p, scene, features) || frame->features & FEATURE_MOTION;
                ray_hit hit = trace_shadow(world, nearest, &shadow, p.extras.time);
                goes_on = shadow_follow(&p, scene, frame, features, &shadow, hit);
            }
        }
        path_finish(&p, frame, &sums);
    }
    render->film[pixel] = sums;
}

typedef struct {
    const device_render *render;
    const pixel_work *work;
} pixel_task;

static void trace_pixel(void *context, unsigned thread, size_t item) {
    (void)thread;
    const pixel_task *task = context;
    const pixel_work *work = task->work;
    uint32_t pixel = work->list ? work->list[work->first + item] : work->first + (uint32_t)item;
    if (task->render->frame.features & FEATURE_FORMULAS) {
        trace_samples(task->render, FEATURE_ALL, pixel, work);
    } else if (task->render->frame.features & (FEATURE_MATERIALS | FEATURE_MOTION)) {
        trace_samples(task->render, FEATURE_ALL & ~FEATURE_FORMULAS, pixel, work);
    } else {
        trace_samples(task->render, FEATURE_SPHERES | FEATURE_INSTANCES | FEATURE_LIGHTS, pixel, work);
    }
}

static bool cpu_trace(device_render *render, const pixel_work *work, launch_observer observe, void *context,
                      kiln_error *error) {
    (void)error;
    cpu_work pixels = {.item_count = work->count,
                       .items_per_turn = 1 + (PATHS_PER_TURN - 1) / work->sample_count,
                       .paths_per_item = work->sample_count,
                       .threads = parallel_core_count(),
                       .body = trace_pixel,
                       .context = &(pixel_task){render, work}};
    cpu_work_run(&pixels, observe, context);
    return true;
}

static bool cpu_copy(device_render *render, void *to, const void *from, size_t bytes, kiln_error *error) {
    (void)render;
    (void)error;
    memcpy(to, from, bytes);
    return true;
}

static bool cpu_trace_passes(device_render *render, const pass_job *job, launch_observer observe, void *context,
                             kiln_error *error) {
    (void)error;
    passes_trace(((const cpu_scene *)render->scene)->world, job, observe, context);
    return true;
}

static bool cpu_decide(device_render *render, kiln_error *error) {
    (void)error;
    noise_decide_all(&render->noise);
    return true;
}

static bool cpu_list_unfinished(device_render *render, pixel_work *work, kiln_error *error) {
    (void)error;
    work->count = noise_list_unfinished(render->noise.pixels, work->first, work->count, render->unfinished);
    return true;
}

static bool cpu_resolve(device_render *render, const film_level *level, uint32_t columns, uint32_t cells,
                        kiln_error *error) {
    (void)error;
    for (uint32_t cell = 0; cell < cells; cell++) {
        film_level_resolve(level, columns, cell, render->picture);
    }
    return true;
}

static const void *cpu_view_picture(device_render *render, size_t bytes, kiln_error *error) {
    (void)bytes;
    (void)error;
    return render->picture;
}

const render_backend CPU_RENDERING = {
    .render_size = sizeof(device_render),
    .allocate = cpu_allocate,
    .release = cpu_release,
    .copy = cpu_copy,
    .trace = cpu_trace,
    .trace_passes = cpu_trace_passes,
    .decide = cpu_decide,
    .list_unfinished = cpu_list_unfinished,
    .resolve = cpu_resolve,
    .view_picture = cpu_view_picture,
};
