/* Keeps one frame of a batch in a device's arrays, and writes only what the next one changes. It knows nothing of the
 * kind of device but whether that walks our own BVH. One thread at a time.
 *
 * Pieces stay where they were put until the shelves are full. Then all but the fixed world are dropped together. */
#pragma once

#include "core/flatten/scene_file.h"
#include "core/scene/document.h"

/* A device has an array for each section before the roster, and this. With a BVH, its primitives are the BVH's. */
enum {
    STAGE_NODES = SECTION_ROSTER,
    STAGE_ARRAY_COUNT,
};

typedef struct {
    void *context;
    bool wants_bvh;
    /* Frees the array, and makes one of this size unless that is 0. */
    bool (*allocate)(void *context, int array, size_t bytes, kiln_error *error);
    /* The source is free again when it returns. */
    bool (*write)(void *context, int array, size_t offset, byte_span source, kiln_error *error);
    /* These prototypes are about to be replaced. */
    void (*forget)(void *context, size_t first, size_t end);
} stage_target;

typedef struct {
    scene_file file;      /* Lasts until the next frame. */
    uint32_t sky_pyramid; /* It is not in its own array, but here among the texels. */
} staged_frame;

/* `arrays` are the target's. */
static inline scene_view staged_frame_view(const staged_frame *frame, const byte_span arrays[SECTION_COUNT]) {
    scene_view view = scene_file_view(&frame->file, arrays);
    view.sky_pyramid = frame->sky_pyramid ? view.texels + frame->sky_pyramid : NULL;
    return view;
}

typedef struct frame_stage frame_stage;

/* As device_scene_open_stock and device_scene_set_frame describe them. */
frame_stage *stage_open(const char *folder, const stage_target *target, uint64_t most_bytes, kiln_error *error);
bool stage_show(frame_stage *self, const job_document *frame, staged_frame *out, kiln_error *error);
/* Takes NULL. It leaves the target's arrays to the target. */
void stage_free(frame_stage *self);
