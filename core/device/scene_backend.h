/* What each kind of device supplies to hold scenes. Its own device and scene structs begin with the ones here, which
 * scenes.c allocates, zeroes, fills in and frees. A `close` is also called after an `open` that failed. */
#pragma once

#include "core/device/scenes.h"
#include "core/flatten/scene_file.h"

typedef struct render_backend render_backend;
typedef struct canvas_backend canvas_backend;

typedef struct {
    size_t device_size, scene_size;
    bool (*open)(device *target, device_info *info, kiln_error *error);
    void (*close)(device *target);
    uint64_t (*free_bytes)(void);
    bool (*open_scene)(device_scene *scene, const char *bvh_path, kiln_error *error);
    void (*close_scene)(device_scene *scene);
    const render_backend *rendering;
    const canvas_backend *formulas;
} device_backend;

struct device {
    const device_backend *backend;
};

struct device_scene {
    device *owner;
    scene_file file;
    scene_view view; /* Set by the backend. */
};

extern const device_backend CPU_BACKEND;

/* NULL in a build without CUDA. */
const device_backend *cuda_backend(kiln_error *why_none);
