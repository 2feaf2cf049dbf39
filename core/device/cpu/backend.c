/* Rendering on the CPU. A launch is a spell in which threads take pixels, each with all of the work's samples. */
#include "core/device/backend.h"

#include "core/base/parallel.h"
#include "core/device/cpu/launches.h"
#include "core/device/cpu/noise.h"
#include "core/device/cpu/passes.h"
#include "core/device/cpu/paths.h"
#include "core/device/cpu/scenes.h"

#include <stdlib.h>

enum {
    PATHS_PER_TURN = 256,
    SLOTS_PER_BLOCK = 1024,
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

static bool cpu_trace(device_render *render, const pixel_work *work, launch_observer observe, void *context,
                      kiln_error *error) {
    (void)error;
    cpu_work pixels = {.item_count = work->count,
                       .items_per_turn = 1 + (PATHS_PER_TURN - 1) / work->sample_count,
                       .paths_per_item = work->sample_count,
                       .threads = parallel_core_count(),
                       .body = BEST_BUILD(paths_trace),
                       .context = &(path_job){render, work}};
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

typedef struct {
    const steering_view *steering;
    float film_unit;
} lesson_end;

static void learn_block(void *context, size_t block) {
    const lesson_end *end = context;
    for (size_t slot = block * SLOTS_PER_BLOCK;
         slot < (block + 1) * SLOTS_PER_BLOCK && slot <= end->steering->slot_mask; slot++) {
        steering_learn(end->steering, end->film_unit, slot);
    }
}

static bool cpu_learn(device_render *render, const steering_view *steering, kiln_error *error) {
    (void)error;
    parallel_for(steering->slot_mask / SLOTS_PER_BLOCK + 1, 0, learn_block,
                 &(lesson_end){steering, device_scene_film_unit(render->scene)});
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

static bool cpu_resolve(device_render *render, const film_level *level, uint32_t columns, uint32_t cells, float *out,
                        kiln_error *error) {
    (void)render;
    (void)error;
    for (uint32_t cell = 0; cell < cells; cell++) {
        film_level_resolve(level, columns, cell, out);
    }
    return true;
}

static const void *cpu_view_picture(device_render *render, size_t bytes, byte_range part, kiln_error *error) {
    (void)part;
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
    .learn = cpu_learn,
    .decide = cpu_decide,
    .list_unfinished = cpu_list_unfinished,
    .resolve = cpu_resolve,
    .view_picture = cpu_view_picture,
};
