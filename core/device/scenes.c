#include "core/device/scene_backend.h"

#include <stdlib.h>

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

static device_scene *new_scene(device *target, kiln_error *error) {
    device_scene *scene = calloc(1, target->backend->scene_size);
    if (!scene) {
        error_no_memory(error);
        return NULL;
    }
    scene->owner = target;
    return scene;
}

device_scene *device_scene_load(device *target, const char *scene_path, const char *bvh_path, kiln_error *error) {
    device_scene *scene = new_scene(target, error);
    if (scene &&
        !(scene_file_open(scene_path, &scene->file, error) && target->backend->open_scene(scene, bvh_path, error))) {
        device_scene_free(scene);
        return NULL;
    }
    return scene;
}

device_scene *device_scene_open_stock(device *target, const char *folder, uint64_t most_bytes, kiln_error *error) {
    const device_backend *backend = target->backend;
    device_scene *scene = new_scene(target, error);
    if (!scene) {
        return NULL;
    }
    stage_target arrays = {scene, backend->wants_bvh, backend->allocate, backend->write, backend->forget};
    scene->stage = stage_open(folder, &arrays, most_bytes, error);
    if (!scene->stage) {
        device_scene_free(scene);
        return NULL;
    }
    return scene;
}

bool device_scene_set_frame(device_scene *scene, const job_document *frame, kiln_error *error) {
    staged_frame staged;
    if (!stage_show(scene->stage, frame, &staged, error)) {
        return false;
    }
    scene->file = staged.file;
    scene->view = staged_frame_view(&staged, scene->arrays);
    return scene->owner->backend->commit(scene, error);
}

float device_scene_film_unit(const device_scene *scene) {
    return scene->view.constants.film_unit;
}

void device_scene_free(device_scene *scene) {
    if (scene) {
        scene->owner->backend->close_scene(scene);
        stage_free(scene->stage);
        scene_file_close(&scene->file);
        free(scene);
    }
}
