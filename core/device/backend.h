/* What each kind of device supplies to render. Its own render struct begins with the one here, which device.c
 * allocates, zeroes, fills in and frees. `close_render` is also called after an `open_render` that failed. */
#pragma once

#include "core/device/device.h"
#include "core/device/framing.h"
#include "core/device/scene_backend.h"
#include "core/kernel/pass_job.h"

enum {
    PASS_RUN_PIXELS = 1 << 20 /* The most that a device holds of the data passes at a time. */
};

/* Some samples of a run of pixels, or of those that a run of a list names. */
typedef struct {
    const frame_view *frame; /* The render's, or that of a lesson, which leaves the film alone. */
    const uint32_t *list;    /* On the device, or NULL. */
    uint32_t first, count;
    uint32_t first_sample, sample_count;
} pixel_work;

struct render_backend {
    size_t render_size;
    /* These three may be NULL. The first makes copies to the memory of results quicker, if it can. */
    void (*pin)(frame_results *results);
    bool (*open_render)(device_render *render, kiln_error *error);
    void (*close_render)(device_render *render);
    /* The device's memory, as zeros. `release` takes NULL too. */
    void *(*allocate)(device_render *render, size_t bytes, kiln_error *error);
    void (*release)(device_render *render, void *memory);
    bool (*copy)(device_render *render, void *to, const void *from, size_t bytes, kiln_error *error);
    /* The work is not empty. */
    bool (*trace)(device_render *render, const pixel_work *work, launch_observer observe, void *context,
                  kiln_error *error);
    bool (*trace_passes)(device_render *render, const pass_job *job, launch_observer observe, void *context,
                         kiln_error *error);
    /* Calls steering_learn for each slot. */
    bool (*learn)(device_render *render, const steering_view *steering, kiln_error *error);
    /* Sets which pixels of the render's `noise` rest. */
    bool (*decide)(device_render *render, kiln_error *error);
    /* Lists the pixels of the work's run that do not rest in the render's `unfinished`, and sets `count` to theirs. */
    bool (*list_unfinished)(device_render *render, pixel_work *work, kiln_error *error);
    /* Fills `out`, which is in the render's `picture`, with this many cells of the level. */
    bool (*resolve)(device_render *render, const film_level *level, uint32_t columns, uint32_t cells, float *out,
                    kiln_error *error);
    /* The render's `picture` of `bytes` where the host can read it. Only `part` is brought up to date, and the rest
     * stays as it was for as long as the size does. */
    const void *(*view_picture)(device_render *render, size_t bytes, byte_range part, kiln_error *error);
};

struct device_render {
    device_scene *scene;
    job_view view;
    frame_view frame;
    size_t pixel_count;
    film_course course;
    bool has_learned; /* The frame has its steering, which the render owns, or is to have none. */

    /* On the device. */
    film_pixel *film;
    float *picture;
    noise_map noise; /* Its pointers and the next are NULL without a target. */
    uint32_t *unfinished;
};

static inline const render_backend *backend_of(const device_render *render) {
    return render->scene->owner->backend->rendering;
}

/* Fills the render's `picture` as device_render_resolve says, and gives its shape. */
bool render_resolve(device_render *render, uint32_t least_width, picture *shape, kiln_error *error);
