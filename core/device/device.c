#include "core/device/backend.h"

#include <stdlib.h>

enum {
    TOP_LEVEL = 4 /* One thread adds up a cell, so cells stay small. */
};

static bool allocate_noise(device_render *render, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    noise_map *map = &render->noise;
    *map = (noise_map){.film = render->film,
                       .width = render->frame.width,
                       .height = render->frame.height,
                       .film_unit = device_scene_film_unit(render->scene),
                       .target = (float)render->view.render.noise};
    bool ok = (map->pixels = backend->allocate(render, render->pixel_count * sizeof *map->pixels, error)) &&
              (render->unfinished = backend->allocate(render, render->pixel_count * sizeof *render->unfinished, error));
    for (int level = 0; ok && level < NOISE_LEVELS; level++) {
        size_t cells = (size_t)CELLS_ALONG(map->width, level) * CELLS_ALONG(map->height, level);
        ok = (map->levels[level] = backend->allocate(render, cells * sizeof(noise_cell), error)) != NULL;
    }
    return ok;
}

static bool allocate(device_render *render, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    const render_settings *settings = &render->view.render;
    return (render->film = backend->allocate(render, render->pixel_count * sizeof *render->film, error)) &&
           (render->picture =
                backend->allocate(render, render->pixel_count * render_channels(settings) * sizeof(float), error)) &&
           (settings->noise == 0 || allocate_noise(render, error));
}

device_render *device_render_begin(device_scene *scene, const job_view *view, kiln_error *error) {
    device_render *render = calloc(1, scene->owner->backend->rendering->render_size);
    if (!render) {
        error_no_memory(error);
        return NULL;
    }
    *render = (device_render){.scene = scene,
                              .view = *view,
                              .frame = frame_view_of(scene->file.summary, view),
                              .pixel_count = (size_t)view->render.width * view->render.height};
    if (render->frame.features & FEATURE_MEDIA) {
        render->frame.fog = camera_fog(&scene->file, render->frame.eye.origin);
    }
    if ((backend_of(render)->open_render && !backend_of(render)->open_render(render, error)) ||
        !allocate(render, error)) {
        device_render_free(render);
        return NULL;
    }
    return render;
}

void device_render_free(device_render *render) {
    if (!render) {
        return;
    }
    const render_backend *backend = backend_of(render);
    for (int level = 0; level < NOISE_LEVELS; level++) {
        backend->release(render, render->noise.levels[level]);
    }
    backend->release(render, render->frame.steering.slots);
    backend->release(render, render->unfinished);
    backend->release(render, render->noise.pixels);
    backend->release(render, render->picture);
    backend->release(render, render->film);
    if (backend->close_render) {
        backend->close_render(render);
    }
    free(render);
}

static bool copy_pixels(device_render *render, void *to, const void *from, size_t size, kiln_error *error) {
    return backend_of(render)->copy(render, to, from, render->pixel_count * size, error);
}

bool device_render_read(device_render *render, film *out, kiln_error *error) {
    out->label.course = render->course;
    if (render->course.round_start && !out->rows.count &&
        !(out->noise = calloc(render->pixel_count, sizeof *out->noise))) {
        return error_no_memory(error);
    }
    const span_list all = {&(step_span){0, render->frame.height}, 1, 1};
    const span_list *rows = out->rows.count ? &out->rows : &all;
    size_t width = render->frame.width;
    bool ok = film_allocate(out, error);
    film_pixel *next = out->pixels;
    for (const step_span *run = rows->items; ok && run < rows->items + rows->count; run++) {
        size_t count = (run->end - run->begin) * width;
        ok = backend_of(render)->copy(render, next, render->film + run->begin * width, count * sizeof *next, error);
        next += count;
    }
    return ok && (!out->noise || copy_pixels(render, out->noise, render->noise.pixels, sizeof *out->noise, error));
}

bool device_render_write(device_render *render, const film *earlier, kiln_error *error) {
    render->course = earlier->label.course;
    return copy_pixels(render, render->film, earlier->pixels, sizeof *earlier->pixels, error) &&
           (!earlier->noise || !render->noise.pixels ||
            copy_pixels(render, render->noise.pixels, earlier->noise, sizeof *earlier->noise, error));
}

bool render_resolve(device_render *render, uint32_t least_width, picture *shape, kiln_error *error) {
    const frame_view *frame = &render->frame;
    uint32_t channels = render_channels(&render->view.render);
    film_level level = {render->film, frame->width, frame->height, 0, channels, device_scene_film_unit(render->scene)};
    while (level.level < TOP_LEVEL && frame->width >> (level.level + 1) >= least_width) {
        level.level++;
    }
    *shape = (picture){CELLS_ALONG(frame->width, level.level), CELLS_ALONG(frame->height, level.level), channels, NULL,
                       PIXEL_FLOAT32};
    return backend_of(render)->resolve(render, &level, shape->width, shape->width * shape->height, render->picture,
                                       error);
}

bool device_render_resolve(device_render *render, uint32_t least_width, picture *out, kiln_error *error) {
    return render_resolve(render, least_width, out, error) &&
           (out->pixels = backend_of(render)->view_picture(render, picture_bytes(out),
                                                           (byte_range){0, picture_bytes(out)}, error));
}
