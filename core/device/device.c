#include "core/device/backend.h"

#include <stdlib.h>

enum {
    TOP_LEVEL = 4 /* One thread adds up a cell, so cells stay small. */
};

device *device_open(device_kind kind, device_info *info, kiln_error *error) {
    const device_backend *backend = kind == DEVICE_CPU ? &CPU_BACKEND : cuda_backend(error);
    if (!backend) {
        return NULL;
    }
    device *target = calloc(1, backend->device_size);
    if (!target) {
        error_no_memory(error);
        return NULL;
    }
    target->backend = backend;
    if (!backend->open(target, info, error)) {
        device_close(target);
        return NULL;
    }
    return target;
}

void device_close(device *target) {
    if (target) {
        target->backend->close(target);
        free(target);
    }
}

uint64_t device_free_bytes(device *target) {
    return target->backend->free_bytes();
}

device_scene *device_scene_load(device *target, const char *scene_path, const char *bvh_path, kiln_error *error) {
    device_scene *scene = calloc(1, target->backend->scene_size);
    if (!scene) {
        error_no_memory(error);
        return NULL;
    }
    scene->owner = target;
    if (!scene_file_open(scene_path, &scene->file, error) || !target->backend->open_scene(scene, bvh_path, error)) {
        device_scene_free(scene);
        return NULL;
    }
    return scene;
}

float device_scene_film_unit(const device_scene *scene) {
    return scene->view.constants.film_unit;
}

void device_scene_free(device_scene *scene) {
    if (scene) {
        scene->owner->backend->close_scene(scene);
        scene_file_close(&scene->file);
        free(scene);
    }
}

static const device_backend *backend_of(const device_render *render) {
    return render->scene->owner->backend;
}

device_render *device_render_begin(device_scene *scene, const job_view *view, kiln_error *error) {
    device_render *render = calloc(1, scene->owner->backend->render_size);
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
