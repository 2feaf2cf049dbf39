#include "core/device/results.h"

#include "core/device/backend.h"

enum {
    MOST_ALBEDO_SAMPLES = 16,
    ALIGNMENT = 64,
    MOST_PINNED_BYTES = 128 << 20,
};

static size_t aligned(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* Where each pass of a set lies in a block of memory. */
typedef struct {
    uint8_t *memory;
    size_t size;
    size_t starts[PASS_COUNT];
    size_t pixel_bytes[PASS_COUNT]; /* 0 for a pass that is not in the set. */
} pass_block;

/* For this many pixels, and with no memory yet. */
static pass_block lay_out(const device_render *render, uint32_t passes, size_t pixels) {
    pass_block block = {0};
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        picture shape = results_shape(&render->view.render, pass);
        block.starts[pass] = block.size;
        block.pixel_bytes[pass] = passes_have(passes, pass) ? picture_bytes(&shape) / render->pixel_count : 0;
        block.size += aligned(pixels * block.pixel_bytes[pass]);
    }
    return block;
}

static void *plane_of(const pass_block *block, pass_kind pass) {
    return block->pixel_bytes[pass] ? block->memory + block->starts[pass] : NULL;
}

static pass_job job_for(const device_render *render, const pass_block *scratch) {
    dvec3 origin = render->scene->file.summary->origin;
    uint32_t samples = render->view.render.samples;
    pass_job job = {.scene = render->scene->view,
                    .frame = render->frame,
                    .origin = {origin.x, origin.y, origin.z},
                    .out = {plane_of(scratch, PASS_DEPTH), plane_of(scratch, PASS_NORMAL),
                            plane_of(scratch, PASS_ALBEDO), plane_of(scratch, PASS_POSITION),
                            plane_of(scratch, PASS_OBJECT_ID), plane_of(scratch, PASS_INSTANCE_ID),
                            plane_of(scratch, PASS_MATERIAL_ID)}};
    if (job.out.albedo) {
        job.albedo_samples = samples < MOST_ALBEDO_SAMPLES ? samples : MOST_ALBEDO_SAMPLES;
    }
    return job;
}

static bool fetch_run(device_render *render, const pass_job *job, const pass_block *scratch, const pass_block *host,
                      kiln_error *error) {
    bool ok = true;
    for (pass_kind pass = 0; ok && pass < PASS_COUNT; pass++) {
        size_t size = scratch->pixel_bytes[pass];
        ok = !size || backend_of(render)->copy(render, host->memory + host->starts[pass] + job->first_pixel * size,
                                               plane_of(scratch, pass), job->pixel_count * size, error);
    }
    return ok;
}

/* To the caller's observer, all runs of pixels are one piece of work. */
typedef struct {
    launch_observer observe;
    void *context;
    bool is_last_run, is_stopped;
} pass_watch;

static bool watch_launch(void *context, const launch_report *launch) {
    pass_watch *watch = context;
    launch_report report = {.milliseconds = launch->milliseconds, .is_last = launch->is_last && watch->is_last_run};
    watch->is_stopped = watch->observe && !watch->observe(watch->context, &report);
    return !watch->is_stopped;
}

static bool trace_passes(device_render *render, uint32_t passes, const pass_block *host, launch_observer observe,
                         void *context, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    size_t run = render->pixel_count < PASS_RUN_PIXELS ? render->pixel_count : PASS_RUN_PIXELS;
    pass_block scratch = lay_out(render, passes, run);
    scratch.memory = backend->allocate(render, scratch.size, error);
    if (!scratch.memory) {
        return false;
    }
    pass_job job = job_for(render, &scratch);
    bool ok = true;
    for (pass_watch watch = {observe, context, false, false}; ok && !watch.is_stopped && !watch.is_last_run;
         job.first_pixel += run) {
        watch.is_last_run = render->pixel_count - job.first_pixel <= run;
        job.pixel_count = (uint32_t)(watch.is_last_run ? render->pixel_count - job.first_pixel : run);
        ok = backend->trace_passes(render, &job, watch_launch, &watch, error) &&
             fetch_run(render, &job, &scratch, host, error);
    }
    backend->release(render, scratch.memory);
    return ok;
}

static bool fetch_color(device_render *render, void *to, kiln_error *error) {
    picture shape;
    return render_resolve(render, render->frame.width, &shape, error) &&
           backend_of(render)->copy(render, to, render->picture, picture_bytes(&shape), error);
}

/* Empties the results, gives them room for `bytes` of pixels, and copies the roster in after that. Pinning costs more
 * than it saves on one frame, so it waits until the memory is used again. */
static bool prepare(const device_render *render, frame_results *out, size_t bytes, scene_roster roster,
                    kiln_error *error) {
    size_t total = bytes;
    for (int part = 0; part < ROSTER_PART_COUNT; part++) {
        total += aligned(roster.parts[part].size);
    }
    if (bytes && total <= out->capacity && out->capacity <= MOST_PINNED_BYTES && !out->unpin &&
        backend_of(render)->pin) {
        backend_of(render)->pin(out);
    }
    if (!results_reset(out, total, error)) {
        return false;
    }
    for (int part = 0; part < ROSTER_PART_COUNT; part++) {
        byte_span source = roster.parts[part];
        if (source.size) {
            out->roster.parts[part] = (byte_span){memcpy(out->memory + bytes, source.data, source.size), source.size};
        }
        bytes += aligned(source.size);
    }
    return true;
}

bool device_render_results(device_render *render, uint32_t passes, frame_results *out, launch_observer observe,
                           void *context, kiln_error *error) {
    uint32_t traced = passes | (passes & PASSES_OF_IDS ? 1 << PASS_INSTANCE_ID : 0);
    pass_block host = lay_out(render, traced, render->pixel_count);
    scene_roster roster = scene_file_roster(&render->scene->file);
    if (!passes_have(passes, PASS_INSTANCE_ID)) {
        roster.parts[ROSTER_INSTANCES].size = 0;
    }
    if (!prepare(render, out, host.size, roster, error)) {
        return false;
    }
    host.memory = out->memory;
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        out->pictures[pass] = results_shape(&render->view.render, pass);
        out->pictures[pass].pixels = passes_have(passes, pass) ? plane_of(&host, pass) : NULL;
    }
    out->instance_ids = plane_of(&host, PASS_INSTANCE_ID);
    out->camera = camera_facts_of(render->scene->file.summary, &render->view);
    return (!passes_have(passes, PASS_COLOR) || fetch_color(render, plane_of(&host, PASS_COLOR), error)) &&
           (!(traced & PASSES_OF_DATA) ||
            trace_passes(render, traced & PASSES_OF_DATA, &host, observe, context, error));
}

bool device_render_resolve_rows(device_render *render, film_tile rows, picture *out, kiln_error *error) {
    *out = results_shape(&render->view.render, PASS_COLOR);
    size_t first_pixel = (size_t)rows.first_row * out->width, row_bytes = picture_bytes(out) / out->height;
    const film_level level = {render->film + first_pixel,           out->width, rows.row_count, 0, out->channels,
                              device_scene_film_unit(render->scene)};
    const byte_range part = {rows.first_row * row_bytes, (rows.first_row + rows.row_count) * row_bytes};
    return backend_of(render)->resolve(render, &level, out->width, out->width * rows.row_count,
                                       render->picture + first_pixel * out->channels, error) &&
           (out->pixels = backend_of(render)->view_picture(render, picture_bytes(out), part, error));
}
