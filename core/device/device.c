#include "core/device/backend.h"

#include <stdlib.h>

enum {
    TOP_LEVEL = 4 /* One thread adds up a cell, so cells stay small. */
};

static const render_backend *backend_of(const device_render *render) {
    return render->scene->owner->backend->rendering;
}

device_render *device_render_begin(device_scene *scene, const job_view *view, kiln_error *error) {
    device_render *render = calloc(1, scene->owner->backend->rendering->render_size);
    if (!render) {
        error_no_memory(error);
        return NULL;
    }
    *render = (device_render){.scene = scene,
                              .frame = frame_view_of(scene->file.summary, view),
                              .pixel_count = (size_t)view->render.width * view->render.height,
                              .channels = render_channels(&view->render)};
    if (render->frame.features & FEATURE_MEDIA) {
        render->frame.fog = camera_fog(&scene->file, render->frame.eye.origin);
    }
    if (!backend_of(render)->open_render(render, error)) {
        device_render_free(render);
        return NULL;
    }
    return render;
}

void device_render_free(device_render *render) {
    if (render) {
        backend_of(render)->close_render(render);
        free(render);
    }
}

bool device_render_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                         kiln_error *error) {
    return backend_of(render)->trace(render, work, observe, context, error);
}

bool device_render_read(device_render *render, film_pixel *out, kiln_error *error) {
    return backend_of(render)->copy(render, out, render->film, render->pixel_count * sizeof *out, error);
}

bool device_render_write(device_render *render, const film_pixel *pixels, kiln_error *error) {
    return backend_of(render)->copy(render, render->film, pixels, render->pixel_count * sizeof *pixels, error);
}

bool device_render_resolve(device_render *render, uint32_t least_width, picture *out, kiln_error *error) {
    const frame_view *frame = &render->frame;
    film_level level = {
        render->film, frame->width, frame->height, 0, render->channels, device_scene_film_unit(render->scene)};
    while (level.level < TOP_LEVEL && frame->width >> (level.level + 1) >= least_width) {
        level.level++;
    }
    *out = (picture){((frame->width - 1) >> level.level) + 1, ((frame->height - 1) >> level.level) + 1,
                     render->channels, NULL, PIXEL_FLOAT32};
    return backend_of(render)->resolve(render, &level, out, error);
}
