#include "core/device/cpu/passes.h"

#include "core/base/parallel.h"
#include "core/device/cpu/launches.h"
#include "core/kernel/passes.h"

enum {
    PIXELS_PER_TURN = 64
};

struct pass_tracer {
    const ray_scene *world;
    const pass_job *job;
};

KERNEL_FN ray_hit pass_tracer_closest(const pass_tracer *tracer, ray r, float time) {
    return rays_closest(tracer->world, r, INFINITY, time);
}

static void trace_pixels(void *context, unsigned thread, cpu_items *pixels) {
    (void)thread;
    const pass_tracer *tracer = context;
    for (size_t index = 0; cpu_items_next(pixels, &index);) {
        passes_trace_pixel(tracer, tracer->job, FEATURE_ALL, (uint32_t)index);
    }
}

void passes_trace(const ray_scene *world, const pass_job *job, launch_observer observe, void *context) {
    cpu_work pixels = {.item_count = job->pixel_count,
                       .items_per_turn = PIXELS_PER_TURN,
                       .threads = parallel_core_count(),
                       .body = trace_pixels,
                       .context = &(pass_tracer){world, job}};
    cpu_work_run(&pixels, observe, context);
}
