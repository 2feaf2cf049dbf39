/* What each kind of device supplies to hold scenes. Its own device and scene structs begin with the ones here, which
 * scenes.c allocates, zeroes, fills in and frees. A `close` is also called after an `open` that failed. */
#pragma once

#include "core/batch/stage.h"
#include "core/device/scenes.h"

typedef struct render_backend render_backend;
typedef struct canvas_backend canvas_backend;

typedef struct {
    size_t device_size, scene_size;
    bool (*open)(device *target, device_info *info, kiln_error *error);
    void (*close)(device *target);
    uint64_t (*free_bytes)(void);
    bool (*open_scene)(device_scene *scene, const char *bvh_path, kiln_error *error);
    void (*close_scene)(device_scene *scene);
    /* For a batch's scene, which has no `open_scene`. The first three are those of a stage_target, on the scene's
     * `arrays`. `commit` makes the frame in `file` and `view` ready to trace. */
    bool (*allocate)(void *scene, int array, size_t bytes, kiln_error *error);
    bool (*write)(void *scene, int array, size_t offset, byte_span source, kiln_error *error);
    void (*forget)(void *scene, size_t first, size_t end);
    bool (*commit)(device_scene *scene, kiln_error *error);
    bool wants_bvh;
    const render_backend *rendering;
    const canvas_backend *formulas;
} device_backend;

struct device {
    const device_backend *backend;
};

struct device_scene {
    device *owner;
    scene_file file;
    scene_view view;                 /* Set by `open_scene`. */
    frame_stage *stage;              /* Of a batch, or NULL. */
    byte_span arrays[SECTION_COUNT]; /* That the backend has allocated, by a stage's numbers. */
};

extern const device_backend CPU_BACKEND;

/* NULL in a build without CUDA. */
const device_backend *cuda_backend(kiln_error *why_none);
