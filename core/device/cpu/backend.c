/* Rendering on the CPU. A launch is a spell in which threads take pixels, each with all of the work's samples. */
#include "core/device/backend.h"

#include "core/base/parallel.h"
#include "core/device/cpu/noise.h"
#include "core/device/cpu/passes.h"
#include "core/device/cpu/scenes.h"
#include "core/kernel/path.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum {
    LAUNCH_MS = 10, /* Longer than on a GPU, since each launch starts its threads. */
    PATHS_PER_TURN = 64,
    PASS_RAYS = 1 << 15,
};

typedef struct {
    device_render *render;
    const pixel_work *work;
    atomic_size_t next_pixel;
    size_t end_pixel;
    double deadline_ms;
} cpu_launch;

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

static void trace_pixel(const device_render *render, uint32_t pixel, const pixel_work *work) {
    if (render->frame.features & (FEATURE_MATERIALS | FEATURE_MOTION)) {
        trace_samples(render, FEATURE_ALL, pixel, work);
    } else {
        trace_samples(render, FEATURE_SPHERES | FEATURE_INSTANCES | FEATURE_LIGHTS, pixel, work);
    }
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static size_t lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

static void trace_until_deadline(void *context, size_t thread) {
    (void)thread;
    cpu_launch *launch = context;
    size_t turn = 1 + (PATHS_PER_TURN - 1) / launch->work->sample_count;
    size_t first = 0;
    do {
        first = atomic_fetch_add(&launch->next_pixel, turn);
        for (size_t i = first; i < lesser(first + turn, launch->end_pixel); i++) {
            trace_pixel(launch->render, launch->work->list ? launch->work->list[i] : (uint32_t)i, launch->work);
        }
    } while (first < launch->end_pixel && now_ms() < launch->deadline_ms);
}

static bool cpu_trace(device_render *render, const pixel_work *work, launch_observer observe, void *context,
                      kiln_error *error) {
    (void)error;
    size_t done = work->first;
    cpu_launch launch = {render, work, done, done + work->count, 0};
    unsigned threads = parallel_core_count();
    for (bool wanted = true; wanted && done < launch.end_pixel;) {
        double began_ms = now_ms();
        launch.deadline_ms = began_ms + LAUNCH_MS;
        parallel_for(threads, threads, trace_until_deadline, &launch);
        size_t reached = lesser(launch.next_pixel, launch.end_pixel);
        wanted = observe(context, &(launch_report){(reached - done) * work->sample_count, now_ms() - began_ms,
                                                   reached == launch.end_pixel, 0});
        done = reached;
    }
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
    double began_ms = now_ms();
    passes_trace(((const cpu_scene *)render->scene)->world, job);
    observe(context, &(launch_report){.milliseconds = now_ms() - began_ms, .is_last = true});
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
    .pass_rays = PASS_RAYS,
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
