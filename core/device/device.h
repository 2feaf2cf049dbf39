/* Rendering on one GPU or on the CPU.
 *
 * A device holds scenes, and a render is one job's film on one of them, with a CUDA stream of its own. Any thread may
 * load a scene or begin a render, and renders run at the same time; each render belongs to one thread at a time.
 * Free renders before their scene, and scenes before their device. After ERROR_DEVICE the process should exit. */
#pragma once

#include "core/device/scenes.h"
#include "core/film/film.h"
#include "core/film/picture.h"

/* The memory that a render takes on a device of this kind. It touches no device. */
uint64_t device_measure_render(device_kind kind, const render_settings *render);

typedef struct device_render device_render;

/* Starts with an empty film. */
device_render *device_render_begin(device_scene *scene, const job_view *view, kiln_error *error);
void device_render_free(device_render *render);

typedef struct {
    size_t begin, end;
} byte_range;

typedef struct {
    uint64_t paths; /* Started in this launch. */
    double milliseconds;
    bool is_last;           /* Of this work. */
    uint64_t skipped_paths; /* Of this work, which `noise` or `seconds` has spared since the last report. */
} launch_report;

/* Called after each launch, while the next already runs. It may wait, to leave the device to another render, and may
 * resolve this one. Returns false to stop. */
typedef bool (*launch_observer)(void *context, const launch_report *launch);

/* Adds the work to the film, in launches of about 5 ms. On a GPU it first cuts short those that other renders have
 * queued. If the observer stops it, it still returns true, and the film
 * holds an unknown part of the work: a sound picture, since each pixel counts its samples, but not one to render on.
 *
 * If render_stops_early, it leaves out what is not needed. Each work must then be one sample or the whole frame, and
 * every step of a round must be in the film before any of the next round is traced. */
bool device_render_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                         kiln_error *error);

/* Gives a film that has no pixels those of the render, with their noise and the label's course. A film that lists
 * `rows` gets only those, and no noise. */
bool device_render_read(device_render *render, film *out, kiln_error *error);
/* For a render that has traced nothing: it goes on from this film, */
bool device_render_write(device_render *render, const film *earlier, kiln_error *error);
/* or only learns from it which pixels rest, to trace more of its round into an empty film. */
bool device_render_join(device_render *render, const film *earlier, kiln_error *error);
/* The smallest level of the film's pyramid that is at least this wide, or else the film at its full size. `out` is
 * valid until the render is next used or freed. */
bool device_render_resolve(device_render *render, uint32_t least_width, picture *out, kiln_error *error);
