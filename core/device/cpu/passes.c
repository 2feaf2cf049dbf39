#include "core/device/cpu/passes.h"

#include "core/base/parallel.h"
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

static void trace_turn(void *context, size_t turn) {
    const pass_tracer *tracer = context;
    for (size_t i = turn * PIXELS_PER_TURN; i < (turn + 1) * PIXELS_PER_TURN && i < tracer->job->pixel_count; i++) {
        passes_trace_pixel(tracer, tracer->job, (uint32_t)i);
    }
}

void passes_trace(const ray_scene *world, const pass_job *job) {
    parallel_for((job->pixel_count - 1) / PIXELS_PER_TURN + 1, 0, trace_turn, &(pass_tracer){world, job});
}
